/* Samples an event on each of two threads. It uses PAPI's interface alone.
 *
 *   cc sample.c -pthread $(pkg-config --cflags --libs papi) -o sample
 *   ./sample PAPI_TOT_CYC
 */
#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { PERIOD = 1000000, THREADS = 2 };

static const char *event = "perf::TASK-CLOCK";
static _Thread_local long samples;
static _Thread_local void *last_address;

static void check(int code) {
    if (code < PAPI_OK) {
        PAPI_perror("sample");
        exit(1);
    }
}

/* This runs in a signal handler. */
static void on_overflow(int set, void *address, long long vector, void *context) {
    (void)set, (void)vector, (void)context;
    samples++;
    last_address = address;
}

static void *measure(void *unused) {
    int set = PAPI_NULL, code;
    long long total;
    check(PAPI_event_name_to_code(event, &code));
    check(PAPI_create_eventset(&set));
    check(PAPI_add_event(set, code));
    check(PAPI_overflow(set, code, PERIOD, 0, on_overflow));

    check(PAPI_start(set));
    for (volatile long i = 0; i < 50000000; i++) {}
    check(PAPI_stop(set, &total));

    printf("%s: %lld, with %ld samples, the last at %p\n", event, total, samples, last_address);
    return unused;
}

int main(int argc, char **argv) {
    pthread_t threads[THREADS];
    if (argc > 1) event = argv[1];
    check(PAPI_library_init(PAPI_VER_CURRENT));
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, measure, NULL);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    return 0;
}
