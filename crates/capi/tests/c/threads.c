/* Threads, locks, forks, and many of each. */
#include "check.h"

#include <malloc.h>

static void *misuse(void *argument) {
    int *sets = argument;
    long long value;
    EQUAL(PAPI_read(sets[0], &value), PAPI_EINVAL);
    SAYS("another thread");
    EQUAL(PAPI_stop(sets[0], &value), PAPI_EINVAL);
    EQUAL(PAPI_accum(sets[0], &value), PAPI_EINVAL);
    EQUAL(PAPI_reset(sets[0]), PAPI_EINVAL);
    EQUAL(PAPI_start(sets[1]), PAPI_EINVAL);
    EQUAL(PAPI_add_named_event(sets[1], CLOCK), PAPI_EINVAL);
    return NULL;
}

CASE(the_wrong_thread_gets_an_error) {
    int sets[] = {set_of(FAULTS), set_of(FAULTS)};
    OK(PAPI_start(sets[0]));
    on_a_thread(misuse, sets);
    TRUE(!*hwcounters_last_error());
    OK(PAPI_stop(sets[0], NULL));
    NEAR(count_pages(sets[1], 500), 500);
}

static void *fill_and_count(void *set) {
    OK(PAPI_add_named_event(*(int *)set, FAULTS));
    NEAR(count_pages(*(int *)set, 500), 500);
    return NULL;
}

CASE(one_thread_may_make_and_destroy_anothers_set) {
    int before = open_descriptors(), set = empty_set();
    on_a_thread(fill_and_count, &set);
    EQUAL(open_descriptors(), before);
    OK(PAPI_cleanup_eventset(set));
    OK(PAPI_destroy_eventset(&set));
}

static pthread_key_t tools_key;
static long long at_thread_exit;

static void stop_at_exit(void *set) { OK(PAPI_stop((intptr_t)set - 1, &at_thread_exit)); }

static void *leave_to_destructor(void *unused) {
    intptr_t set = set_of(FAULTS);
    pthread_setspecific(tools_key, (void *)(set + 1));
    OK(PAPI_start(set));
    touch_pages(500);
    return unused;
}

static void stop_main_set(void) { stop_at_exit(pthread_getspecific(tools_key)); }

CASE(destructors_and_exit_handlers_can_still_stop_sets) {
    pthread_key_create(&tools_key, stop_at_exit);
    on_a_thread(leave_to_destructor, NULL);
    NEAR(at_thread_exit, 500);
    atexit(stop_main_set);
    leave_to_destructor(NULL);
}

static void *abandon_a_running_set(void *unused) {
    OK(PAPI_set_thr_specific(PAPI_USR1_TLS, &at_thread_exit));
    OK(PAPI_start(set_of(FAULTS)));
    return unused;
}

static void abandon_sets(int fifties) {
    pthread_t threads[50];
    while (fifties--) {
        for (int i = 0; i < 50; i++) OK(pthread_create(&threads[i], NULL, abandon_a_running_set, NULL));
        for (int i = 0; i < 50; i++) pthread_join(threads[i], NULL);
    }
}

/* The first 2,048 fill the lists of orphaned sets and of resting handles. */
LONG_CASE(threads_that_never_clean_up_leak_nothing) {
    int before = open_descriptors(), threads = 0;
    mallopt(M_ARENA_MAX, 1);
    abandon_sets(45);
    long long settled = mallinfo2().uordblks;
    abandon_sets(80);
    BETWEEN((long long)mallinfo2().uordblks - settled, -64000, 64000);
    EQUAL(open_descriptors(), before);
    OK(PAPI_list_threads(NULL, &threads));
    EQUAL(threads, 1);
}

CASE(a_few_threads_that_never_clean_up) {
    int before = open_descriptors();
    abandon_sets(1);
    EQUAL(open_descriptors(), before);
}

static void allow_descriptors(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static pthread_barrier_t all_running;

static void *count_among_many(void *unused) {
    int set = set_of(FAULTS);
    NEAR(count_pages(set, 3), 3);
    pthread_barrier_wait(&all_running);
    return unused;
}

LONG_CASE(four_thousand_threads_count_at_once) {
    static pthread_t threads[4000];
    pthread_attr_t small;
    allow_descriptors();
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    pthread_barrier_init(&all_running, NULL, 4000);
    for (int i = 0; i < 4000; i++) OK(pthread_create(&threads[i], &small, count_among_many, NULL));
    for (int i = 0; i < 4000; i++) pthread_join(threads[i], NULL);
}

LONG_CASE(eight_thousand_sets_take_a_few_kib_each) {
    static int sets[8000];
    allow_descriptors();
    long long before = mallinfo2().uordblks;
    for (int i = 0; i < 8000; i++) {
        sets[i] = set_of(FAULTS);
        /* Not every machine allows 8,000 descriptors, and a removed event holds none. */
        if (i % 4) OK(PAPI_remove_named_event(sets[i], FAULTS));
    }
    BETWEEN(mallinfo2().uordblks - before, 0, 8000 * 2048);
    for (int i = 0; i < 8000; i += 4) NEAR(count_pages(sets[i], 2), 2);
}

static unsigned long own_id(void) { return pthread_self(); }

static void *list_from_a_second_thread(void *main_data) {
    unsigned long ids[4];
    void *data[4] = {main_data};
    PAPI_all_thr_spec_t all = {4, ids, data};
    OK(PAPI_get_thr_specific(PAPI_USR1_TLS, data));
    TRUE(!data[0]);
    OK(PAPI_get_thr_specific(PAPI_USR1_TLS | PAPI_TLS_ALL_THREADS, (void **)&all));
    TRUE(all.num == 2 && data[0] == main_data && ids[1] == PAPI_thread_id() && ids[1] == own_id());
    OK(PAPI_unregister_thread());
    EQUAL(PAPI_unregister_thread(), PAPI_EMISC);
    return NULL;
}

CASE(threads_have_names_and_data) {
    EQUAL(PAPI_thread_id(), PAPI_EMISC);
    OK(PAPI_thread_init(own_id));
    EQUAL(PAPI_is_initialized(), PAPI_LOW_LEVEL_INITED | PAPI_THREAD_LEVEL_INITED);
    EQUAL(PAPI_set_thr_specific(9, NULL), PAPI_EINVAL);
    OK(PAPI_set_thr_specific(PAPI_USR1_TLS, &tools_key));
    on_a_thread(list_from_a_second_thread, &tools_key);
    void *data;
    PAPI_shutdown();
    EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    OK(PAPI_get_thr_specific(PAPI_USR1_TLS, &data));
    TRUE(!data);
}

static volatile long guarded, is_done;

static void *add_under_lock(void *unused) {
    for (int i = 0; i < 20000; i++) {
        OK(PAPI_lock(PAPI_LOCK_USR1));
        long before = guarded;
        if (i % 1000 == 0) sched_yield();
        guarded = before + 1;
        OK(PAPI_unlock(PAPI_LOCK_USR1));
    }
    return unused;
}

CASE(locks_exclude) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, add_under_lock, NULL);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    EQUAL(guarded, 80000);
    EQUAL(PAPI_lock(PAPI_LOCK_NUM), PAPI_EINVAL);
    OK(PAPI_lock(PAPI_LOCK_USR2));
    EQUAL(PAPI_lock(PAPI_LOCK_USR2), PAPI_EINVAL);
}

static void *count_though_cancelled(void *is_finished) {
    pthread_cancel(pthread_self());
    int set = set_of(FAULTS);
    NEAR(count_pages(set, 100), 100);
    OK(PAPI_cleanup_eventset(set));
    OK(PAPI_get_dmem_info(&(PAPI_dmem_info_t){0}));
    *(int *)is_finished = 1;
    pthread_testcancel();
    _exit(1);
}

/* The library opens and closes files, where the C library would unwind a cancelled thread. */
CASE(a_cancelled_thread_ends_outside_the_library) {
    int is_finished = 0;
    on_a_thread(count_though_cancelled, &is_finished);
    TRUE(is_finished);
    NEAR(count_pages(set_of(FAULTS), 100), 100);
}

CASE(a_forked_child_has_its_own_counts) {
    int set = set_of(FAULTS);
    long long faults;
    OK(PAPI_start(set));
    touch_pages(1000);
    pid_t child = fork();
    if (child == 0) {
        EQUAL(PAPI_stop(set, &faults), PAPI_ENOEVST);
        SAYS("forked");
        EQUAL(state_of(set), PAPI_STOPPED);
        NEAR(count_pages(set, 500), 500);
        PAPI_shutdown();
        _exit(0);
    }
    OK(status_of(child));
    touch_pages(3000);
    OK(PAPI_stop(set, &faults));
    NEAR(faults, 4000);
}

static void use_the_library(void) { NEAR(count_pages(set_of(FAULTS), 100), 100); }

static void start_afresh(void) {
    PAPI_shutdown();
    EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    use_the_library();
}

BARE_CASE(a_programs_fork_handlers_may_call_the_library) {
    pthread_atfork(use_the_library, use_the_library, start_afresh);
    EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    int set = set_of(FAULTS);
    long long faults;
    OK(PAPI_start(set));
    pid_t child = fork();
    if (child == 0) _exit(0);
    OK(status_of(child));
    touch_pages(3000);
    OK(PAPI_stop(set, &faults));
    BETWEEN(faults, 3200, 3340 + SLACK);
}

static void *keep_the_library_busy(void *unused) {
    while (!is_done) {
        OK(PAPI_lock(PAPI_LOCK_USR1));
        int set = set_of(FAULTS);
        count_pages(set, 1);
        OK(PAPI_cleanup_eventset(set));
        OK(PAPI_destroy_eventset(&set));
        OK(PAPI_unlock(PAPI_LOCK_USR1));
    }
    return unused;
}

LONG_CASE(a_forked_child_finds_no_lock_held) {
    pthread_t busy;
    pthread_create(&busy, NULL, keep_the_library_busy, NULL);
    for (int i = 0; i < 100; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            OK(PAPI_lock(PAPI_LOCK_USR1));
            NEAR(count_pages(set_of(FAULTS), 100), 100);
            PAPI_shutdown();
            _exit(0);
        }
        OK(status_of(child));
    }
    is_done = 1;
    pthread_join(busy, NULL);
}
