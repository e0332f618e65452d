/* Events, components, the machine and timers. It is also built with PAPI's own headers. */
#include "check.h"

#include <time.h>

CASE(event_information_stays_within_the_callers_struct) {
    static struct { PAPI_event_info_t info; char beyond[32768]; } room;
    memset(&room, 0x55, sizeof room);
    OK(PAPI_get_event_info(code_of("OS_TASK_CLOCK"), &room.info));
    for (unsigned i = 0; i < sizeof room.beyond; i++) EQUAL(room.beyond[i], 0x55);
    TRUE(!strcmp(room.info.symbol, "OS_TASK_CLOCK") && !strcmp(room.info.units, "ns"));
    TRUE(room.info.count == 1 && !strcmp(room.info.derived, "NOT_DERIVED") && *room.info.name[0]);
    OK(PAPI_get_event_info(room.info.code[0], &room.info));
#ifdef PAPI_MAX_COMP_QUALS
    OK(PAPI_get_event_info(code_of("GPU_TEMP"), &room.info));
    EQUAL(room.info.timescope, PAPI_TIMESCOPE_POINT);
    BETWEEN(room.info.num_quals, 0, 1);
#endif
    OK(PAPI_get_event_info(PAPI_L1_DCM, &room.info));
    EQUAL(room.info.event_type, PAPI_PRESET_BIT_CACH | PAPI_PRESET_BIT_L1);
    EQUAL(PAPI_get_event_info(PAPI_PRESET_MASK | 127, &room.info), PAPI_ENOTPRESET);
}

CASE(presets_are_available_exactly_if_they_can_be_added) {
    int code = PAPI_PRESET_MASK, available = code, seen = 0;
    char name[PAPI_MAX_STR_LEN];
    PAPI_event_info_t info;
    OK(PAPI_enum_event(&code, PAPI_ENUM_FIRST));
    do {
        int set = empty_set(), can_add = PAPI_add_event(set, code) == PAPI_OK;
        OK(PAPI_cleanup_eventset(set));
        OK(PAPI_get_event_info(code, &info));
        OK(PAPI_event_code_to_name(code, name));
        EQUAL(code_of(name), code);
        EQUAL(info.count > 0, can_add);
        EQUAL(PAPI_query_event(code) == PAPI_OK, can_add);
        if (can_add && seen) {
            OK(PAPI_enum_event(&available, PAPI_PRESET_ENUM_AVAIL));
            EQUAL(available, code);
        }
        seen++;
    } while (PAPI_enum_event(&code, PAPI_ENUM_EVENTS) == PAPI_OK);
    BETWEEN(seen, 108, PAPI_MAX_PRESET_EVENTS);
    code = PAPI_PRESET_MASK;
    OK(PAPI_enum_event(&code, PAPI_PRESET_ENUM_TLB));
    EQUAL(code, PAPI_TLB_DM);
}

CASE(native_events_are_listed_with_their_qualifiers) {
    int code = PAPI_NATIVE_MASK, seen = 0, qualified = 0;
    PAPI_event_info_t info;
    code_of("page-faults");
    OK(PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, 0));
    do {
        OK(PAPI_get_event_info(code, &info));
        EQUAL(code_of(info.symbol), code);
        EQUAL(PAPI_get_event_component(code), 0);
        for (int variant = code; PAPI_enum_event(&variant, PAPI_NTV_ENUM_UMASKS) == PAPI_OK; qualified++) {
            OK(PAPI_get_event_info(variant, &info));
            TRUE(strchr(info.symbol, ':') && strstr(info.long_descr, "masks:"));
        }
        seen++;
    } while (PAPI_enum_cmp_event(&code, PAPI_ENUM_EVENTS, 0) == PAPI_OK);
    EQUAL(seen, PAPI_get_component_info(0)->num_native_events);
    TRUE(seen >= 9 && qualified > 0);
    OK(PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, 0));
    EQUAL(PAPI_enum_cmp_event(&code, PAPI_ENUM_EVENTS, 1), PAPI_ENOCMP);
}

CASE(components_are_described_in_the_callers_layout) {
    for (int at = 0; at < PAPI_num_components(); at++) {
        const PAPI_component_info_t *info = PAPI_get_component_info(at);
        EQUAL(info->CmpIdx, at);
        EQUAL(PAPI_get_component_index(info->name), at);
        EQUAL(!info->disabled, !*info->disabled_reason);
    }
    const PAPI_component_info_t *cpu = PAPI_get_component_info(0);
    TRUE(!strcmp(cpu->name, "perf_event") && cpu->attach && cpu->inherit && !cpu->precise_intr);
    EQUAL(cpu->num_cntrs, PAPI_num_hwctrs());
    OK(PAPI_set_domain(PAPI_DOM_KERNEL));
    EQUAL(cpu->default_domain, PAPI_DOM_KERNEL);
    TRUE(!PAPI_get_component_info(-1) && !PAPI_get_component_info(PAPI_num_components()));
}

CASE(a_gpu_component_loads_only_when_listed) {
    int cuda = PAPI_get_component_index("cuda"), code = PAPI_NATIVE_MASK;
    EQUAL(PAPI_get_component_index("rocp_sdk"), PAPI_get_component_index("rocm"));
    const PAPI_component_info_t *info = PAPI_get_component_info(cuda);
    EQUAL(info->disabled, PAPI_EDELAY_INIT);
    int listed = PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, cuda);
    EQUAL(info->disabled, listed == PAPI_OK ? 0 : PAPI_ECMP);
}

BARE_CASE(a_disabled_component_counts_nothing) {
    setenv("PAPI_DISABLE_COMPONENTS", "nvml, CUDA", 1);
    const PAPI_component_info_t *cpu = PAPI_get_component_info(0);
    OK(PAPI_disable_component_by_name("perf_event"));
    EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    EQUAL(PAPI_disable_component(1), PAPI_ENOINIT);
    TRUE(cpu->disabled && cpu->default_domain == PAPI_DOM_USER);
    EQUAL(PAPI_add_named_event(empty_set(), "OS_PAGE_FAULTS"), PAPI_ENOEVNT);
    EQUAL(PAPI_add_named_event(empty_set(), "cuda:::dram__bytes_read.sum"), PAPI_ECMP_DISABLED);
}

CASE(the_machine_and_its_devices_agree) {
    const PAPI_hw_info_t *machine = PAPI_get_hardware_info();
    EQUAL(machine->totalcpus, sysconf(_SC_NPROCESSORS_ONLN));
    TRUE(*machine->vendor_string && machine->clock_mhz == machine->cpu_max_mhz);
    void *type;
    int id, types = 0, count;
    for (; PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__ALL, &type) == PAPI_OK; types++) {
        OK(PAPI_get_dev_type_attr(type, PAPI_DEV_TYPE_ATTR__INT_PAPI_ID, &id));
        EQUAL(id, types);
    }
    EQUAL(types, 3);
    const char *name;
    OK(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__CPU, &type));
    OK(PAPI_get_dev_attr(type, 0, PAPI_DEV_ATTR__CPU_CHAR_NAME, &name));
    TRUE(!strcmp(name, machine->model_string));
    OK(PAPI_get_dev_attr(type, 0, PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT, &count));
    EQUAL(count, machine->totalcpus);
    OK(PAPI_get_dev_attr(type, 0, PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_SIZE, &count));
    EQUAL(count, machine->mem_hierarchy.level[1].cache[0].size);
    EQUAL(PAPI_get_dev_attr(type, 0, PAPI_DEV_ATTR__CUDA_UINT_WARP_SIZE, &count), PAPI_ENOSUPP);
    EQUAL(PAPI_get_dev_attr(type, 9999, PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE, &count), PAPI_EINVAL);
}

static int in_data = 1, in_bss;

static int is_within(void *address, void *start, void *end) { return start <= address && address < end; }

CASE(the_process_is_mapped) {
    const PAPI_address_map_t *map = &PAPI_get_executable_info()->address_info;
    TRUE(strstr(PAPI_get_executable_info()->fullname, map->name));
    TRUE(is_within(main, map->text_start, map->text_end));
    TRUE(is_within(&in_data, map->data_start, map->data_end));
    TRUE(is_within(&in_bss, map->bss_start, map->bss_end));
    const PAPI_shlib_info_t *libraries = PAPI_get_shared_lib_info();
    int holders = 0;
    for (map = libraries->map; map < libraries->map + libraries->count; map++)
        holders += strstr(map->name, "libc.so") && map->text_start < map->text_end;
    EQUAL(holders, 1);

    PAPI_dmem_info_t before, after;
    OK(PAPI_get_dmem_info(&before));
    mmap(0, 16 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    OK(PAPI_get_dmem_info(&after));
    BETWEEN(after.size - before.size, 16 << 10, 17 << 10);
    BETWEEN(after.resident - before.resident, 8 << 10, 32 << 10);
    EQUAL(after.pagesize, sysconf(_SC_PAGESIZE));
}

CASE(sleeping_takes_real_time_alone) {
    long long real = PAPI_get_real_usec(), cpu = PAPI_get_virt_nsec();
    long long real_cycles = PAPI_get_real_cyc(), cpu_cycles = PAPI_get_virt_cyc();
    usleep(100000);
    TRUE(PAPI_get_real_usec() - real >= 100000);
    BETWEEN(PAPI_get_virt_nsec() - cpu, 1, 50000000);
    TRUE(PAPI_get_real_cyc() > real_cycles && PAPI_get_virt_cyc() > cpu_cycles);
    BETWEEN(PAPI_get_real_nsec() / 1000000000 - time(NULL), -60, 60);
}
