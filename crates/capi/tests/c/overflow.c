/* Overflow handlers and profiles. */
#include "check.h"

static volatile long long calls[2], failures, last_value;

static void count_call(int set, void *address, long long vector, void *context) {
    int position, number = 1;
    failures += PAPI_get_overflow_event_index(set, vector, &position, &number) || !address || !context;
    calls[position]++;
}

CASE(each_event_overflows_at_its_threshold) {
    int set = set_of(FAULTS);
    long long values[2];
    OK(PAPI_overflow(set, code_of(FAULTS), 10, 0, count_call));
    OK(PAPI_add_named_event(set, "perf::MINOR-FAULTS"));
    OK(PAPI_overflow(set, code_of("perf::MINOR-FAULTS"), 100, 0, count_call));
    EQUAL(state_of(set), PAPI_STOPPED | PAPI_OVERFLOWING);
    count_pages(set, 5050);
    OK(PAPI_read(set, values));
    /* The last may have come during PAPI_stop. */
    NATIVELY(BETWEEN(values[0] / 10 - calls[0], 0, 1));
    NATIVELY(EQUAL(calls[1], values[1] / 100));

    OK(PAPI_remove_named_event(set, FAULTS));
    calls[0] = calls[1] = 0;
    count_pages(set, 1010);
    NATIVELY(EQUAL(calls[0], 10));
    TRUE(calls[1] == 0 && failures == 0);
    OK(PAPI_overflow(set, code_of("perf::MINOR-FAULTS"), 0, 0, NULL));
    calls[0] = 0;
    count_pages(set, 1000);
    EQUAL(calls[0], 0);
    EQUAL(state_of(set), PAPI_STOPPED);
}

static void count_call_and_write(int set, void *address, long long vector, void *context) {
    failures += write(STDERR_FILENO, "", 0) != 0;
    count_call(set, address, vector, context);
}

static void *overflow_though_cancelled(void *unused) {
    int set = set_of(FAULTS);
    OK(PAPI_overflow(set, code_of(FAULTS), 10, 0, count_call_and_write));
    pthread_cancel(pthread_self());
    count_pages(set, 105);
    pthread_testcancel();
    return unused;
}

CASE(a_cancelled_thread_ends_outside_its_handler) {
    on_a_thread(overflow_though_cancelled, NULL);
    NATIVELY(EQUAL(calls[0], 10));
    EQUAL(failures, 0);
}

CASE(bad_requests_are_refused) {
    int set = set_of(FAULTS), code = code_of(FAULTS);
    short bucket;
    EQUAL(PAPI_overflow(set, code_of(CLOCK), 10, 0, count_call), PAPI_ENOEVNT);
    EQUAL(PAPI_overflow(set, code, -1, 0, count_call), PAPI_EINVAL);
    EQUAL(PAPI_overflow(set, code, 0, 0, count_call), PAPI_EINVAL);
    EQUAL(PAPI_profil(&bucket, 2, 0, 70000, set, code, 10, 0), PAPI_EINVAL);
    EQUAL(PAPI_profil(&bucket, 2, 0, 2, set, code, 10, PAPI_PROFIL_BUCKETS), PAPI_EINVAL);
    EQUAL(PAPI_profil(&bucket, 2, 0, 2, set, code, 10, PAPI_PROFIL_DATA_EAR), PAPI_ENOSUPP);
    EQUAL(state_of(set), PAPI_STOPPED);
}

static int other_set;

static void read_both(int set, void *address, long long vector, void *context) {
    long long value, other;
    void *data;
    count_call(set, address, vector, context);
    failures += PAPI_read(set, &value) || PAPI_read(other_set, &other) || value < last_value;
    failures += PAPI_get_thr_specific(PAPI_USR1_TLS, &data) || data != &other_set;
    last_value = value;
}

/* Nearly every overflow interrupts a call that the handler makes too. */
LONG_CASE(a_handler_may_interrupt_the_library_and_call_it) {
    int set = set_of(CLOCK);
    long long value;
    OK(PAPI_start(other_set = set_of(FAULTS)));
    OK(PAPI_overflow(set, code_of(CLOCK), 500000, 0, read_both));
    OK(PAPI_set_thr_specific(PAPI_USR1_TLS, &other_set));
    OK(PAPI_start(set));
    while (calls[0] < 300) {
        OK(PAPI_read(set, &value));
        OK(PAPI_read(other_set, &value));
        OK(PAPI_set_thr_specific(PAPI_USR2_TLS, NULL));
    }
    OK(PAPI_stop(set, NULL));
    EQUAL(failures, 0);
}

static void restart(int set, void *address, long long vector, void *context) {
    long long value;
    count_call(set, address, vector, context);
    failures += PAPI_stop(set, &value) || PAPI_start(set);
    NATIVELY(failures += value < 100 || value > 110);
}

CASE(a_handler_may_stop_and_start_its_set) {
    int set = set_of(FAULTS);
    OK(PAPI_overflow(set, code_of(FAULTS), 100, 0, restart));
    count_pages(set, 2050);
    NATIVELY(EQUAL(calls[0], 20));
    EQUAL(failures, 0);
}

static void stop_and_start(int set, void *address, long long vector, void *context) {
    count_call(set, address, vector, context);
    failures += PAPI_stop(set, NULL) != PAPI_OK;
    failures += PAPI_start(set) != PAPI_OK;
}

/* Many of these overflows come during PAPI_stop. */
LONG_CASE(no_handler_is_called_for_a_stopped_set) {
    int set = set_of(CLOCK);
    OK(PAPI_overflow(set, code_of(CLOCK), 100000, 0, stop_and_start));
    for (int run = 0; run < 3000; run++) {
        OK(PAPI_start(set));
        for (long long end = PAPI_get_real_nsec() + 60000 + run * 15; PAPI_get_real_nsec() < end;) {}
        OK(PAPI_stop(set, NULL));
        EQUAL(state_of(set), PAPI_STOPPED | PAPI_OVERFLOWING);
    }
    TRUE(calls[0] > 0 && failures == 0);
}

void *__libc_malloc(size_t);
static volatile int is_in_handler, allocations, idle_set;

void *malloc(size_t bytes) {
    allocations += is_in_handler;
    return __libc_malloc(bytes);
}

static void call_everything(int set, void *address, long long vector, void *context) {
    long long value = 0;
    hwcounters_reading_t reading;
    is_in_handler = 1;
    count_call(set, address, vector, context);
    failures += PAPI_start(set) != PAPI_EISRUN || PAPI_stop(idle_set, NULL) != PAPI_ENOTRUN;
    failures += PAPI_read(idle_set, &value) != PAPI_ENOTRUN || PAPI_accum(idle_set, &value) != PAPI_ENOTRUN;
    failures += hwcounters_read(idle_set, &reading, 1) != PAPI_ENOTRUN;
    failures += PAPI_start(other_set) || PAPI_accum(other_set, &value) || PAPI_reset(other_set);
    failures += PAPI_stop(other_set, &value) || PAPI_stop(set, &value) || PAPI_start(set);
    failures += !PAPI_get_virt_cyc();
    is_in_handler = 0;
}

/* The handler may have interrupted malloc. */
CASE(calls_in_a_handler_allocate_nothing_even_out_of_turn) {
    int set = set_of(FAULTS);
    idle_set = set_of(FAULTS), other_set = set_of(CLOCK);
    OK(PAPI_overflow(set, code_of(FAULTS), 100, 0, call_everything));
    count_pages(set, 550);
    TRUE(calls[0] > 0);
    EQUAL(failures, 0);
    EQUAL(allocations, 0);
}

CASE(software_overflow_polls_even_a_multiplexed_set) {
    int set = set_of(FAULTS);
    OK(PAPI_add_named_event(set, CLOCK));
    OK(PAPI_set_multiplex(set));
    EQUAL(PAPI_overflow(set, code_of(CLOCK), 1000, 0, count_call), PAPI_ENOSUPP);
    OK(PAPI_set_opt(PAPI_DEF_ITIMER_NS, &(PAPI_option_t){.itimer.ns = 1000000}));
    OK(PAPI_overflow(set, code_of(CLOCK), 20000000, PAPI_OVERFLOW_FORCE_SW, count_call));
    long long values[2];
    OK(PAPI_start(set));
    while (calls[1] < 5) spin_microseconds(1000);
    OK(PAPI_stop(set, values));
    TRUE(values[1] >= 5 * 20000000 && calls[0] == 0 && failures == 0);
    long long so_far = calls[1];
    spin_microseconds(50000);
    EQUAL(calls[1], so_far);
}

CASE(a_profile_finds_the_faulting_function) {
    const PAPI_address_map_t *map = &PAPI_get_executable_info()->address_info;
    char *start = map->text_start;
    unsigned length = (char *)map->text_end - start, *buckets = calloc(length, sizeof *buckets);
    int set = set_of(FAULTS);
    OK(PAPI_profil(buckets, length * sizeof *buckets, start, 131072, set, code_of(FAULTS), 10,
                   PAPI_PROFIL_BUCKET_32));
    EQUAL(state_of(set), PAPI_STOPPED | PAPI_OVERFLOWING | PAPI_PROFILING);
    count_pages(set, 5000);
    long long inside = 0;
    for (int at = 0; at < 512; at++) inside += buckets[(char *)touch_pages - start + at];
    NATIVELY(BETWEEN(inside, 495, 505));
    OK(PAPI_profil(NULL, 0, 0, 0, set, code_of(FAULTS), 0, 0));
    EQUAL(state_of(set), PAPI_STOPPED);
    free(buckets);
}

CASE(an_address_goes_to_the_nearest_range_below_it) {
    unsigned short elsewhere = 0, function = 0, above = 0;
    PAPI_sprofil_t ranges[] = {{&above, 2, (char *)touch_pages + 4096, 2}, {&elsewhere, 2, 0, 2},
                               {&function, 2, touch_pages, 2}};
    int set = set_of(FAULTS);
    OK(PAPI_sprofil(ranges, 3, set, code_of(FAULTS), 100, PAPI_PROFIL_POSIX));
    count_pages(set, 2050);
    NATIVELY(TRUE(function == 20 && elsewhere == 0 && above == 0));
}
