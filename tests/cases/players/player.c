/* The C interface's part in acts.c. */
#include <hwcounters.h>
#include <papi.h>

#include <stdlib.h>
#include <string.h>

void say(const char *label, const char *text);
void say_number(const char *label, long long number);
void say_reading(long long count, const char *status, double coverage);
void play(void (*player)(const char *, const char *, int *));

static int stop(int set) {
    long long values[16];
    int code = PAPI_stop(set, values);
    for (int at = 0; code == PAPI_OK && at < PAPI_num_events(set); at++) say_number("value", values[at]);
    return code;
}

static int stop_in_full(int set) {
    const char *statuses[] = {[HWCOUNTERS_NOT_COUNTED] = "not_counted", [HWCOUNTERS_EXACT] = "exact", [HWCOUNTERS_ESTIMATED] = "estimated"};
    hwcounters_reading_t readings[16];
    int code = PAPI_stop(set, NULL) ?: hwcounters_read(set, readings, 16);
    for (int at = 0; code == PAPI_OK && at < PAPI_num_events(set); at++)
        say_reading(readings[at].count, statuses[readings[at].status], readings[at].coverage);
    return code;
}

static int list(void) {
    char name[PAPI_MAX_STR_LEN];
    int code = PAPI_PRESET_MASK;
    if (PAPI_query_event(code) == PAPI_OK) say("preset", "PAPI_L1_DCM");
    while (PAPI_enum_event(&code, PAPI_PRESET_ENUM_CPU_AVAIL) == PAPI_OK)
        if (PAPI_event_code_to_name(code, name) == PAPI_OK) say("preset", name);
    return PAPI_OK;
}

/* A GPU component is tried only when its events are asked for. */
static int check(int component) {
    int code = PAPI_NATIVE_MASK;
    PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, component);
    const PAPI_component_info_t *info = PAPI_get_component_info(component);
    if (info->disabled) say("error", info->disabled_reason);
    return PAPI_OK;
}

static int call(const char *verb, const char *text, int *set) {
#define IS(name) (!strcmp(verb, name))
    if ((IS("add") || IS("multiplex") || IS("attach")) && *set == PAPI_NULL && PAPI_create_eventset(set)) return PAPI_EMISC;
    if IS("add") return PAPI_add_named_event(*set, text);
    if IS("multiplex") return PAPI_set_multiplex(*set);
    if IS("attach") return PAPI_attach(*set, atoi(text));
    if IS("start") return PAPI_start(*set);
    if IS("stop") return stop(*set);
    if IS("stop_in_full") return stop_in_full(*set);
    if IS("destroy") return PAPI_cleanup_eventset(*set) ?: PAPI_destroy_eventset(set);
    if IS("list") return list();
    if IS("check") return check(PAPI_get_component_index(text));
    if IS("leave") return PAPI_OK;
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
