/* Plays a script of acts. What is not a workload or a control goes to the
 * front end's player, so every language faces the same cases. `VERB=N|act|act` is a block. */
#define _GNU_SOURCE
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* `set` is the thread's own, and begins as PAPI_NULL. */
typedef void player(const char *verb, const char *text, int *set);

static player *front_end;
static pthread_barrier_t meeting;
static __thread int set = -1;

/* One write for each line, whatever the language, thread or process. */
void say(const char *label, const char *text) { dprintf(1, "%s %s\n", label, text); }
void say_number(const char *label, long long number) { dprintf(1, "%s %lld\n", label, number); }

static void touch_pages(long count) {
    long size = sysconf(_SC_PAGESIZE);
    volatile char *pages = mmap(0, count * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)pages, count * size, MADV_NOHUGEPAGE);
    for (long page = 0; page < count; page++) pages[page * size] = 1;
    munmap((void *)pages, count * size);
}

static void say_what_is_held(void) {
    long descriptors = 0, pages = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder)) descriptors++;
    closedir(folder);
    FILE *memory = fopen("/proc/self/statm", "r");
    if (fscanf(memory, "%*d %ld", &pages) != 1) abort();
    fclose(memory);
    say_number("descriptors", descriptors);
    say_number("KiB", pages * sysconf(_SC_PAGESIZE) / 1024);
}

/* 0 is as many as may be. */
static void limit_descriptors(long count) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = count ? (rlim_t)count : limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static void *play_block(void *acts);

static void play_on_threads(long count, const char *block) {
    pthread_t *threads = calloc(count, sizeof *threads);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 512 << 10);
    pthread_barrier_init(&meeting, NULL, count);
    for (long at = 0; at < count; at++)
        if (pthread_create(&threads[at], &small, play_block, (void *)block)) abort();
    for (long at = 0; at < count; at++) pthread_join(threads[at], NULL);
    free(threads);
}

static void play_in_child(const char *block) {
    int status;
    pid_t child = fork();
    if (child == 0) play_block((void *)block), exit(0);
    if (waitpid(child, &status, 0) < 0 || status) abort();
}

static void play_act(const char *act, size_t length) {
    char verb[1024] = {0}, *text = memcpy(verb, act, length);
    strsep(&text, "=");
    text = text ?: "";
    const char *block = strchr(text, '|');
    long number = atol(text);
#define IS(name) (!strcmp(verb, name))
    if IS("pages") touch_pages(number);
    else if IS("nap") usleep(1000);
    else if IS("sh") say_number("status", system(text));
    else if IS("terminate") kill(getpid(), SIGTERM), sleep(60);
    else if IS("held") say_what_is_held();
    else if IS("limit") limit_descriptors(number);
    else if IS("meet") pthread_barrier_wait(&meeting);
    else if IS("repeat") while (number--) play_block((void *)block);
    else if IS("together") play_on_threads(number, block);
    else if IS("fifties") while (number--) play_on_threads(50, block);
    else if IS("fork") play_in_child(block);
    else if IS("forget") set = -1;
    else front_end(verb, text, &set);
}

static void *play_block(void *acts) {
    for (const char *act = acts; *act == '|'; act = strchrnul(act + 1, '|'))
        play_act(act + 1, strcspn(act + 1, "|"));
    return NULL;
}

/* The script is in $ACTS, one act a line. */
void play(player *chosen) {
    alarm(240);
    front_end = chosen;
    for (const char *act = getenv("ACTS"); *act; act = strchr(act, '\n') + 1) play_act(act, strcspn(act, "\n"));
}
