/* The C interface's part in acts.c. */
#include <hwcounters.h>
#include <papi.h>

#include <stdlib.h>
#include <string.h>

void say(const char *label, const char *text);
void say_number(const char *label, long long number);
void play(void (*player)(const char *, const char *, int *));

static int stop(int set) {
    long long values[8];
    int code = PAPI_stop(set, values);
    for (int at = 0; code == PAPI_OK && at < PAPI_num_events(set); at++) say_number("value", values[at]);
    return code;
}

static int call(const char *verb, const char *text, int *set) {
#define IS(name) (!strcmp(verb, name))
    if (IS("add") && *set == PAPI_NULL && PAPI_create_eventset(set)) return PAPI_EMISC;
    if IS("add") return PAPI_add_named_event(*set, text);
    if IS("start") return PAPI_start(*set);
    if IS("stop") return stop(*set);
    if IS("push") return hwcounters_region_push(text);
    if IS("end") return hwcounters_region_end(text);
    if IS("flush") return hwcounters_region_flush();
    abort();
}

static void player(const char *verb, const char *text, int *set) {
    if (call(verb, text, set) != PAPI_OK) say("error", hwcounters_last_error());
}

int main(void) {
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT) return 1;
    play(player);
}
