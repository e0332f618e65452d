/* Regions, as far as the calls' results go. The result files have their own tests. */
#include "check.h"

BARE_CASE(regions_nest_and_overlap) {
    OK(hwcounters_region_push("outer"));
    OK(PAPI_hl_region_begin("inner \xff"));
    uint64_t range = hwcounters_region_start("range");
    OK(PAPI_hl_read("inner \xff"));
    OK(hwcounters_region_mark("mark"));
    EQUAL(hwcounters_region_depth(), 2);
    OK(hwcounters_region_end("outer"));
    OK(hwcounters_region_stop(range));
    OK(hwcounters_region_pop());
    OK(hwcounters_region_flush());
    EQUAL(hwcounters_region_depth(), 0);
}

BARE_CASE(mistakes_get_error_codes) {
    EQUAL(PAPI_hl_stop(), PAPI_ENOEVNT);
    EQUAL(hwcounters_region_push(NULL), PAPI_EINVAL);
    EQUAL(hwcounters_region_start(NULL), 0);
    EQUAL(hwcounters_region_pop(), PAPI_EINVAL);
    EQUAL(hwcounters_region_stop(12345), PAPI_EINVAL);
    EQUAL(PAPI_hl_region_end("never begun"), PAPI_EINVAL);
    SAYS("never begun");
}

CASE(regions_outlast_a_shutdown) {
    OK(PAPI_hl_region_begin("across"));
    NEAR(count_pages(set_of(FAULTS), 100), 100);
    PAPI_shutdown();
    OK(PAPI_hl_region_end("across"));
    OK(PAPI_hl_stop());
}

static void *leave_one_open(void *is_cancelled) {
    if (is_cancelled) pthread_cancel(pthread_self());
    OK(hwcounters_region_push("left open"));
    OK(hwcounters_region_push("ended"));
    OK(hwcounters_region_pop());
    OK(hwcounters_region_flush());
    if (is_cancelled) ++*(int *)is_cancelled;
    pthread_testcancel();
    return NULL;
}

BARE_CASE(threads_may_end_or_be_cancelled_in_a_region) {
    int finished = 0;
    on_a_thread(leave_one_open, &finished);
    int before = open_descriptors();
    for (int i = 0; i < 10; i++) on_a_thread(leave_one_open, i % 2 ? &finished : NULL);
    EQUAL(finished, 6);
    EQUAL(open_descriptors(), before);
}
