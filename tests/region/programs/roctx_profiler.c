/* A profiler to preload, which prints what libroctx64 reports to it. */
#include <stdint.h>
#include <stdio.h>

struct call {
    const char *message;
    uint64_t range;
};

void roctxRegisterTracerCallback(int (*)(int, uint32_t, struct call *));

static int hear(int domain, uint32_t operation, struct call *call) {
    static uint64_t started;
    switch (operation) {
    case 0: return printf("mark %s\n", call->message);
    case 1: return printf("push %s\n", call->message);
    case 2: return puts("pop");
    case 3: return started = call->range, printf("start %s\n", call->message);
    default: return puts(call->range == started ? "stop" : "stop of another range");
    }
}

__attribute__((constructor)) static void attach(void) { roctxRegisterTracerCallback(hear); }
