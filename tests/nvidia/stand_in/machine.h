// A stand-in for NVIDIA's driver, CUPTI and NVML, with four made-up GPUs, built against NVIDIA's
// headers. It repeats the rules that a real H100 showed, and aborts where the real thing crashes.
// It proves our handling of faults and of several GPUs, and nothing about NVIDIA's libraries.
#pragma once
#include <cuda.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>

#include <array>
#include <cstdio>
#include <map>
#include <mutex>
#include <string>
#include <vector>

constexpr int CARDS = 4;

enum Count { READ_BYTES, WRITTEN_BYTES, INSTRUCTIONS, FMAS, COUNTS };
using Counts = std::array<double, COUNTS>;

struct CUctx_st {
    int device;  // CUDA's ordinal
    unsigned long long id;
    bool alive;
    int references;
    Counts counts;
};

struct Machine {
    std::recursive_mutex mutex;
    std::map<std::string, long> settings;
    std::vector<int> visible{0, 1, 2, 3};  // the card behind each ordinal
    std::array<Counts, CARDS> counts{};    // by ordinal
    bool capturing = false, capture_spoiled = false;
    CUpti_CallbackFunc callback = nullptr;
    void *listener = nullptr;
};

// Never destroyed, so that it outlives exit handlers.
inline Machine &machine = *new Machine;
#define LOCK std::lock_guard<std::recursive_mutex> guard(machine.mutex)

inline long setting(const char *name) {
    LOCK;
    return machine.settings[name];
}

// As the real driver does, anything that waits for the GPU spoils a capture.
inline bool spoils_capture() {
    LOCK;
    return machine.capture_spoiled |= machine.capturing;
}

// Whether this call is the "failing step". Polling repeats a call without end, so only each
// function's first few calls are steps.
inline bool step_fails(const std::string &function) {
    LOCK;
    if (++machine.settings[function] > 5 || ++machine.settings["steps"] != setting("failing step")) return false;
    fprintf(stderr, "stand-in: %s fails\n", function.c_str());
    machine.settings["a release failed"] = function.find("Disable") != function.npos;
    return true;
}
