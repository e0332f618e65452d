/* A profiler, written to NVIDIA's headers, that prints what it hears. */
#include <assert.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

static int push(const char *name) { return printf("push %s\n", name); }
static int pop(void) { return puts("pop"); }
static nvtxRangeId_t start(const char *name) { return printf("start %s\n", name), 77; }
static void stop(nvtxRangeId_t range) { puts(range == 77 ? "stop" : "stop of another range"); }
static void mark(const char *name) { printf("mark %s\n", name); }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
    const NvtxExportTableVersionInfo *version = export_table(NVTX_ETID_VERSIONINFO);
    const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
    assert(version->struct_size == sizeof *version && version->version == NVTX_VERSION);
    assert(callbacks->struct_size == sizeof *callbacks);
    version->SetInjectionNvtxVersion(NVTX_VERSION);

    /* Each of our tables has the size and the gaps of the one that the header makes. */
    NvtxFunctionTable table, theirs;
    for (NvtxCallbackModule module = NVTX_CB_MODULE_SIZE - 1; module > 0; module--) {
        unsigned size, their_size;
        assert(callbacks->GetModuleFunctionTable(module, &table, &size));
        assert(NVTX_VERSIONED_IDENTIFIER(nvtxEtiGetModuleFunctionTable)(module, &theirs, &their_size));
        assert(size == their_size);
        for (unsigned id = 0; id <= size; id++) assert(!table[id] == !theirs[id]);
    }
    *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
    *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
    *table[NVTX_CBID_CORE_RangeStartA] = (NvtxFunctionPointer)start;
    *table[NVTX_CBID_CORE_RangeEnd] = (NvtxFunctionPointer)stop;
    *table[NVTX_CBID_CORE_MarkA] = (NvtxFunctionPointer)mark;
    return 1;
}
