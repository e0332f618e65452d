/* Each file here is a program of cases. Every case runs in a process of its own, with the library
 * initialized unless it is a BARE_CASE. A LONG_CASE is too slow for Valgrind. Arguments choose
 * cases by name. */
#define _GNU_SOURCE
#include <hwcounters.h>
#include <papi.h>

#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define FAULTS "perf::PAGE-FAULTS"
#define CLOCK "perf::TASK-CLOCK"

#ifndef UNDER_VALGRIND
#define UNDER_VALGRIND 0
#endif
/* The page faults that a case may take beyond its own. */
#define SLACK (UNDER_VALGRIND ? 100000 : 60)
/* For a check that Valgrind's own faults and addresses would upset. */
#define NATIVELY(check) if (!UNDER_VALGRIND) check

#define BETWEEN(value, low, high) between(value, low, high, #value, __LINE__)
#define EQUAL(value, expected) BETWEEN(value, expected, expected)
#define NEAR(value, expected) BETWEEN(value, expected, (expected) + SLACK)
#define OK(call) EQUAL(call, PAPI_OK)
#define TRUE(condition) between(!!(condition), 1, 1, #condition, __LINE__)
#define SAYS(text) TRUE(strstr(hwcounters_last_error(), text))

static inline void between(long long value, long long low, long long high, const char *text, int line) {
    if (value >= low && value <= high) return;
    fprintf(stderr, "line %d: %s is %lld, not %lld to %lld\n  last error: %s\n", line, text, value,
            low, high, hwcounters_last_error());
    _exit(1);
}

enum kind { BARE, PLAIN, LONG };
static struct { const char *name; void (*run)(void); enum kind kind; } cases[64];
static int case_count;

#define DEFINE_CASE(title, its_kind)                               \
    static void title(void);                                       \
    __attribute__((constructor)) static void add_##title(void) {   \
        cases[case_count].name = #title;                           \
        cases[case_count].run = title;                             \
        cases[case_count++].kind = its_kind;                       \
    }                                                              \
    static void title(void)
#define CASE(title) DEFINE_CASE(title, PLAIN)
#define BARE_CASE(title) DEFINE_CASE(title, BARE)
#define LONG_CASE(title) DEFINE_CASE(title, LONG)

static inline int status_of(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

/* Takes exactly this many page faults. */
__attribute__((noinline, unused)) static void touch_pages(long count) {
    long size = sysconf(_SC_PAGESIZE);
    volatile char *pages = mmap(0, count * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)pages, count * size, MADV_NOHUGEPAGE);
    for (long page = 0; page < count; page++) pages[page * size] = 1;
    munmap((void *)pages, count * size);
}

static inline void spin_microseconds(long long time) {
    for (long long end = PAPI_get_virt_usec() + time; PAPI_get_virt_usec() < end;)
        for (volatile int i = 0; i < 20000; i++) {}
}

static inline int empty_set(void) {
    int set = PAPI_NULL;
    OK(PAPI_create_eventset(&set));
    return set;
}

static inline int set_of(const char *name) {
    int set = empty_set();
    OK(PAPI_add_named_event(set, name));
    return set;
}

static inline int code_of(const char *name) {
    int code;
    OK(PAPI_event_name_to_code(name, &code));
    return code;
}

static inline int state_of(int set) {
    int state;
    OK(PAPI_state(set, &state));
    return state;
}

/* The first event's value while `pages` pages are touched. */
static inline long long count_pages(int set, long pages) {
    long long values[16];
    OK(PAPI_start(set));
    touch_pages(pages);
    /* Valgrind holds signals back until a call that may block. */
    if (UNDER_VALGRIND) sched_yield();
    OK(PAPI_stop(set, values));
    return values[0];
}

static inline void on_a_thread(void *(*run)(void *), void *argument) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, run, argument));
    OK(pthread_join(thread, NULL));
}

static inline int open_descriptors(void) {
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

static int passes(int number) {
    pid_t child = fork();
    if (child == 0) {
        alarm(300);
        if (cases[number].kind != BARE) EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
        cases[number].run();
        exit(0);
    }
    int status = status_of(child);
    printf("%s %s\n", status ? "FAILED" : "ok", cases[number].name);
    return !status;
}

/* Valgrind would otherwise translate the same code again for each case. */
static void warm_up(void) {
    EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    count_pages(set_of(FAULTS), 1);
    PAPI_shutdown();
}

int main(int argc, char **argv) {
    int failed = 0, ran = 0;
    setlinebuf(stdout);
    for (enum kind kind = BARE; kind <= (UNDER_VALGRIND ? PLAIN : LONG); kind++) {
        if (UNDER_VALGRIND && kind == PLAIN) warm_up();
        for (int i = 0; i < case_count; i++) {
            int is_chosen = argc == 1;
            for (int at = 1; at < argc; at++) is_chosen |= !strcmp(argv[at], cases[i].name);
            if (is_chosen && cases[i].kind == kind) failed |= !passes(i), ran++;
        }
    }
    return failed || ran < argc - 1;
}
