// CUPTI: a handful of metrics, the range profiler and PM sampling.
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <cupti_version.h>

#include <cmath>
#include <cstring>
#include <utility>

#include "timeline.h"

#define MAY_FAIL if (call_fails(__func__)) return CUPTI_ERROR_UNKNOWN
#define CALL(name, type)                                                                   \
    static CUptiResult name(CUpti_##type##_Params *p);                                     \
    extern "C" CUptiResult cupti##name(CUpti_##type##_Params *p) { MAY_FAIL; return name(p); } \
    static CUptiResult name(CUpti_##type##_Params *p)

// In the order of Count. The last patches kernels, so it takes a pass of its own and cannot be sampled.
static const char *COUNTERS[] = {"dram__bytes_read", "dram__bytes_write", "sm__inst_executed",
                                 "sm__sass_thread_inst_executed_op_ffma_pred_on"};
static const char *THROUGHPUTS[] = {"dram__throughput"};
// The share of the traffic that is read.
static const char *RATIOS[] = {"dram__read_share"};

struct CUpti_Profiler_Host_Object {
    bool sampling, patches = false, counts = false;
};
struct Record {
    uint64_t start, end;
    Counts counts;
};
struct Image {
    size_t capacity, used;
    Record records[];
};
struct CUpti_RangeProfiler_Object {
    CUcontext context;
    Image *image;
    int passes, pass;
    bool holds;
    Counts pushed, popped;
    bool is_automatic;
    std::vector<Work> ranges;
};
struct CUpti_PmSampling_Object {
    size_t device;
    bool holds, running;
    uint64_t sampled_until, interval;
    Counts sampled;
};

static CUptiResult obstacle(int device) {
    if (long code = setting("refusal")) return (CUptiResult)code;
    if (setting("forbidden")) return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    return machine.taken[device] || setting("busy") ? CUPTI_ERROR_HARDWARE_BUSY : CUPTI_SUCCESS;
}

static int locks[CARDS];

static CUptiResult take(int device, bool &holds) {
    LOCK;
    if (holds) return CUPTI_SUCCESS;
    if (CUptiResult refusal = obstacle(device)) return refusal;
    if (timeline_file() && (locks[device] = lock_card(machine.visible[device])) < 0) return CUPTI_ERROR_HARDWARE_BUSY;
    machine.settings["sessions"]++, machine.settings["held"]++;
    return holds = machine.taken[device] = true, CUPTI_SUCCESS;
}

static void give_back(int device, bool holds) {
    LOCK;
    if (holds) machine.taken[device] = false, machine.settings["held"]--;
    if (holds && timeline_file()) close(locks[device]);
}

static Counts minus(Counts later, const Counts &earlier) {
    for (int at = 0; at < COUNTS; at++) later[at] -= earlier[at];
    return later;
}

static CUptiResult clear(uint8_t *data, size_t size) {
    *(Image *)data = {(size - sizeof(Image)) / sizeof(Record), 0};
    return CUPTI_SUCCESS;
}

template <class Params> static CUpti_RangeProfiler_Object &profiler(Params *p) {
    if (!p->pRangeProfilerObject->context->alive) abort();
    return *p->pRangeProfilerObject;
}

extern "C" {
CUptiResult cuptiGetVersion(uint32_t *version) { MAY_FAIL; return *version = setting("old cupti") ? 22 : 130001, CUPTI_SUCCESS; }
CUptiResult cuptiGetResultString(CUptiResult, const char **text) { MAY_FAIL; return *text = "MADE_UP", CUPTI_SUCCESS; }
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *, CUpti_CallbackFunc callback, void *listener) {
    MAY_FAIL;
    LOCK;
    if (machine.settings["subscribed"]) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    machine.settings["subscribed"] = 1, machine.listener = listener, machine.callback = callback;
    return CUPTI_SUCCESS;
}
CUptiResult cuptiEnableCallback(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain, CUpti_CallbackId) {
    MAY_FAIL;
    return CUPTI_SUCCESS;
}
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
    MAY_FAIL;
    LOCK;
    return machine.settings["subscribed"] = 0, machine.callback = nullptr, CUPTI_SUCCESS;
}
}

CALL(ProfilerInitialize, Profiler_Initialize) {
    return setting("under Nsight Systems") ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : CUPTI_SUCCESS;
}
CALL(DeviceGetChipName, Device_GetChipName) {
    if (setting("GPU 1 is too old") && p->deviceIndex == 1) return CUPTI_ERROR_NOT_SUPPORTED;
    return p->pChipName = "GH100", CUPTI_SUCCESS;
}
CALL(ProfilerDeviceSupported, Profiler_DeviceSupported) {
    if (setting("confidential")) p->confidentialCompute = CUPTI_PROFILER_CONFIGURATION_UNSUPPORTED;
    return CUPTI_SUCCESS;
}
CALL(PmSamplingGetCounterAvailability, PmSampling_GetCounterAvailability) {
    return p->counterAvailabilityImageSize = 1, p->pCounterAvailabilityImage ? obstacle(p->deviceIndex) : CUPTI_SUCCESS;
}

CALL(ProfilerHostGetSupportedChips, Profiler_Host_GetSupportedChips) {
    static const char *chips[] = {"GH100"};
    return p->numChips = 1, p->ppChipNames = chips, CUPTI_SUCCESS;
}
CALL(ProfilerHostInitialize, Profiler_Host_Initialize) {
    return p->pHostObject = made(new CUpti_Profiler_Host_Object{p->profilerType == CUPTI_PROFILER_TYPE_PM_SAMPLING}), CUPTI_SUCCESS;
}
CALL(ProfilerHostDeinitialize, Profiler_Host_Deinitialize) { return discard(p->pHostObject), CUPTI_SUCCESS; }
CALL(ProfilerHostGetBaseMetrics, Profiler_Host_GetBaseMetrics) {
    if (p->metricType == CUPTI_METRIC_TYPE_COUNTER) p->ppMetricNames = COUNTERS, p->numMetrics = COUNTS - p->pHostObject->sampling;
    if (p->metricType == CUPTI_METRIC_TYPE_RATIO) p->ppMetricNames = RATIOS, p->numMetrics = 1;
    if (p->metricType == CUPTI_METRIC_TYPE_THROUGHPUT) p->ppMetricNames = THROUGHPUTS, p->numMetrics = 1;
    return CUPTI_SUCCESS;
}
CALL(ProfilerHostGetSubMetrics, Profiler_Host_GetSubMetrics) {
    static const char *suffixes[] = {".sum", ".sum.per_second", ".ratio", ".avg.pct_of_peak_sustained_elapsed"};
    bool is_counter = p->metricType == CUPTI_METRIC_TYPE_COUNTER;
    return p->ppSubMetrics = suffixes + p->metricType + !is_counter, p->numOfSubmetrics = 1 + is_counter, CUPTI_SUCCESS;
}
CALL(ProfilerHostGetMetricProperties, Profiler_Host_GetMetricProperties) { return p->pDescription = "Made up", CUPTI_SUCCESS; }
CALL(ProfilerHostConfigAddMetrics, Profiler_Host_ConfigAddMetrics) {
    for (size_t at = 0; at < p->numMetrics; at++)
        (strstr(p->ppMetricNames[at], "_sass_") ? p->pHostObject->patches : p->pHostObject->counts) = true;
    return CUPTI_SUCCESS;
}
CALL(ProfilerHostGetConfigImageSize, Profiler_Host_GetConfigImageSize) { return p->configImageSize = 1, CUPTI_SUCCESS; }
CALL(ProfilerHostGetConfigImage, Profiler_Host_GetConfigImage) {
    return *p->pConfigImage = p->pHostObject->patches + p->pHostObject->counts, CUPTI_SUCCESS;
}
CALL(ProfilerHostGetNumOfPasses, Profiler_Host_GetNumOfPasses) { return p->numOfPasses = *p->pConfigImage, CUPTI_SUCCESS; }
CALL(ProfilerHostEvaluateToGpuValues, Profiler_Host_EvaluateToGpuValues) {
    const auto &[start, end, counts] = ((Image *)p->pCounterDataImage)->records[p->rangeIndex];
    for (size_t at = 0; at < p->numMetrics; at++) {
        p->pMetricValues[at] = counts[READ_BYTES] / (counts[READ_BYTES] + counts[WRITTEN_BYTES]);
        for (int count = 0; count < COUNTS; count++)
            if (p->ppMetricNames[at] == COUNTERS[count] + std::string(".sum")) p->pMetricValues[at] = counts[count];
        if (strstr(p->ppMetricNames[at], "per_second") || strstr(p->ppMetricNames[at], "pct_of")) p->pMetricValues[at] = 50;
        if (!strcmp(p->ppMetricNames[at], "gpu__time_duration.sum")) p->pMetricValues[at] = end - start;
        if (setting("nan")) p->pMetricValues[at] = NAN;
    }
    return CUPTI_SUCCESS;
}

CALL(RangeProfilerEnable, RangeProfiler_Enable) {
    return p->pRangeProfilerObject = made(new CUpti_RangeProfiler_Object{p->ctx}), CUPTI_SUCCESS;
}
CALL(RangeProfilerDisable, RangeProfiler_Disable) {
    give_back(profiler(p).context->device, profiler(p).holds), profiler(p).context->ranges = nullptr;
    return discard(p->pRangeProfilerObject), CUPTI_SUCCESS;
}
CALL(RangeProfilerGetCounterDataSize, RangeProfiler_GetCounterDataSize) {
    return p->counterDataSize = sizeof(Image) + p->maxNumOfRanges * sizeof(Record), CUPTI_SUCCESS;
}
CALL(RangeProfilerGetCounterDataInfo, RangeProfiler_GetCounterDataInfo) {
    return p->numTotalRanges = ((Image *)p->pCounterDataImage)->used, CUPTI_SUCCESS;
}
CALL(RangeProfilerCounterDataImageInitialize, RangeProfiler_CounterDataImage_Initialize) {
    return profiler(p), clear(p->pCounterData, p->counterDataSize);
}
CALL(RangeProfilerSetConfig, RangeProfiler_SetConfig) {
    profiler(p).is_automatic = p->range == CUPTI_AutoRange;
    profiler(p).passes = p->replayMode == CUPTI_KernelReplay ? 1 : *p->pConfig;
    return profiler(p).image = (Image *)p->pCounterDataImage, CUPTI_SUCCESS;
}
CALL(RangeProfilerStart, RangeProfiler_Start) {
    auto &self = profiler(p);
    if (self.is_automatic && spoils_capture()) return CUPTI_ERROR_UNKNOWN;
    CUptiResult result = take(self.context->device, self.holds);
    if (self.is_automatic && !result) self.ranges.clear(), self.context->ranges = &self.ranges;
    return result;
}
CALL(RangeProfilerPushRange, RangeProfiler_PushRange) {
    LOCK;
    return profiler(p).pushed = profiler(p).context->counts, CUPTI_SUCCESS;
}
CALL(RangeProfilerPopRange, RangeProfiler_PopRange) {
    LOCK;
    profiler(p).popped = profiler(p).context->counts;
    return spoils_capture() || setting("pop fails") ? CUPTI_ERROR_UNKNOWN : CUPTI_SUCCESS;
}
CALL(RangeProfilerStop, RangeProfiler_Stop) {
    profiler(p).context->ranges = nullptr;
    profiler(p).pass = (profiler(p).pass + 1) % profiler(p).passes;
    return p->isAllPassSubmitted = profiler(p).pass == 0, CUPTI_SUCCESS;
}
#ifndef WITHOUT_DECODE
CALL(RangeProfilerDecodeData, RangeProfiler_DecodeData) {
    auto &self = profiler(p);
    if (self.is_automatic) {
        if (setting("extra range")) self.ranges.push_back({});
        for (const Work &work : self.ranges)
            if (self.image->used == self.image->capacity) p->numOfRangeDropped++;
            else self.image->records[self.image->used++] = {work.start, work.end, work.counts};
        return CUPTI_SUCCESS;
    }
    // Each pass collects its own counts, so all of them are needed in the one image.
    self.image->records[0].counts = minus(self.popped, self.pushed);
    if (++self.image->used != (size_t)self.passes) self.image->records[0].counts.fill(NAN);
    return CUPTI_SUCCESS;
}
#endif

CALL(PmSamplingEnable, PmSampling_Enable) {
    return p->pPmSamplingObject = made(new CUpti_PmSampling_Object{p->deviceIndex}), CUPTI_SUCCESS;
}
CALL(PmSamplingDisable, PmSampling_Disable) {
    LOCK;
    give_back(p->pPmSamplingObject->device, p->pPmSamplingObject->holds);
    return machine.settings["overflow"] = machine.settings["silent"] = 0, discard(p->pPmSamplingObject), CUPTI_SUCCESS;
}
CALL(PmSamplingSetConfig, PmSampling_SetConfig) {
    p->pPmSamplingObject->interval = p->samplingInterval;
    return take(p->pPmSamplingObject->device, p->pPmSamplingObject->holds);
}
CALL(PmSamplingGetCounterDataSize, PmSampling_GetCounterDataSize) {
    return p->counterDataSize = sizeof(Image) + p->maxSamples * sizeof(Record), CUPTI_SUCCESS;
}
CALL(PmSamplingCounterDataImageInitialize, PmSampling_CounterDataImage_Initialize) {
    return clear(p->pCounterData, p->counterDataSize);
}
CALL(PmSamplingStart, PmSampling_Start) {
    return p->pPmSamplingObject->running = true, p->pPmSamplingObject->sampled_until = now(), CUPTI_SUCCESS;
}
CALL(PmSamplingStop, PmSampling_Stop) { return p->pPmSamplingObject->running = false, CUPTI_SUCCESS; }
CALL(PmSamplingDecodeData, PmSampling_DecodeData) {
    LOCK;
    if (setting("overflow")) return p->overflow = 1, CUPTI_ERROR_OUT_OF_MEMORY;
    if (setting("silent")) return CUPTI_SUCCESS;
    auto &self = *p->pPmSamplingObject;
    auto &image = *(Image *)p->pCounterDataImage;
    long &to_drop = machine.settings["samples to drop"];
    // A fast clock runs this many intervals ahead at each decode, to fill images quickly.
    machine.settings["clock ahead"] += setting("fast clock") * self.interval;
    uint64_t end = now() + setting("clock ahead");
    for (const auto &shared = all_work(); self.running && self.sampled_until + self.interval <= end;) {
        const Counts &counts = machine.counts[self.device];
        Record record{self.sampled_until, self.sampled_until += self.interval, minus(counts, std::exchange(self.sampled, counts))};
        if (timeline_file()) record.counts = counts_between(machine.visible[self.device], record.start, record.end, shared);
        if (to_drop > 0) to_drop--;
        else if (image.used < image.capacity) image.records[image.used++] = record;
    }
    return CUPTI_SUCCESS;
}
CALL(PmSamplingGetCounterDataInfo, PmSampling_GetCounterDataInfo) {
    return p->numPopulatedSamples = p->numCompletedSamples = ((Image *)p->pCounterDataImage)->used, CUPTI_SUCCESS;
}
CALL(PmSamplingCounterDataGetSampleInfo, PmSampling_CounterData_GetSampleInfo) {
    const Record &record = ((Image *)p->pCounterDataImage)->records[p->sampleIndex];
    // Real timestamps jitter a little, too.
    p->startTimestamp = on_cuptis_clock(record.start) + p->sampleIndex % 3 * 100;
    return p->endTimestamp = on_cuptis_clock(record.end), CUPTI_SUCCESS;
}
