/* Counts the events named on the command line, of any components, around some work.
 *
 *   cc count.c $(pkg-config --cflags --libs hwcounters) -o count
 *   ./count PAPI_TOT_CYC PAPI_L1_DCM GPU_ENERGY
 */
#include <hwcounters.h>
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_EVENTS = 32, LENGTH = 1 << 20 };

static void check(int code) {
    if (code < PAPI_OK) {
        fprintf(stderr, "%s\n", hwcounters_last_error());
        exit(1);
    }
}

static void work(void) {
    static volatile double numbers[LENGTH];
    for (int i = 1; i < LENGTH; i++) numbers[i] = numbers[i - 1] * 0.5 + i;
}

int main(int argc, char **argv) {
    const char *defaults[] = {"OS_TASK_CLOCK", "OS_PAGE_FAULTS"};
    const char **names = argc > 1 ? (const char **)argv + 1 : defaults;
    int number = argc > 1 ? argc - 1 : 2, set = PAPI_NULL;

    check(PAPI_library_init(PAPI_VER_CURRENT));
    check(PAPI_create_eventset(&set));
    for (int i = 0; i < number; i++) check(PAPI_add_named_event(set, names[i]));

    check(PAPI_start(set));
    work();
    check(PAPI_stop(set, NULL));

    /* PAPI_stop could have stored plain numbers. This also tells how far to trust each. */
    hwcounters_reading_t readings[MOST_EVENTS];
    check(hwcounters_read(set, readings, MOST_EVENTS));
    for (int i = 0; i < number; i++) {
        if (readings[i].status == HWCOUNTERS_NOT_COUNTED)
            printf("%-24s not counted\n", names[i]);
        else
            printf("%-24s %.15g%s\n", names[i], readings[i].value,
                   readings[i].status == HWCOUNTERS_ESTIMATED ? " (estimated)" : "");
    }
    PAPI_shutdown();
    return 0;
}
