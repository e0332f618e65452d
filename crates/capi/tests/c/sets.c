/* Event sets, their options, and their errors. */
#include "check.h"

CASE(start_read_accum_reset_and_stop) {
    int set = set_of(FAULTS);
    long long values[2], totals[2] = {5000, 0}, cycles = 0;
    OK(PAPI_add_named_event(set, " os_task_clock "));
    count_pages(set, 1);
    OK(PAPI_start(set));
    EQUAL(state_of(set), PAPI_RUNNING);
    touch_pages(1000);
    OK(PAPI_read_ts(set, values, &cycles));
    NEAR(values[0], 1000);
    TRUE(values[1] > 0 && cycles > 0);
    OK(PAPI_accum(set, totals));
    NEAR(totals[0], 6000);
    touch_pages(200);
    OK(PAPI_read(set, values));
    NEAR(values[0], 200);
    OK(PAPI_reset(set));
    touch_pages(300);
    OK(PAPI_stop(set, NULL));
    touch_pages(400);
    OK(PAPI_read(set, values));
    NEAR(values[0], 300);
    OK(PAPI_reset(set));
    OK(PAPI_read(set, values));
    EQUAL(values[0], 0);
}

CASE(a_set_that_never_ran_has_no_values) {
    long long value = 7;
    EQUAL(PAPI_read(set_of(FAULTS), &value), PAPI_ENOTRUN);
    EQUAL(value, 7);
}

CASE(full_readings_tell_status_and_coverage) {
    int set = set_of(FAULTS);
    hwcounters_reading_t reading;
    long long faults = count_pages(set, 100);
    EQUAL(hwcounters_read(set, &reading, 0), PAPI_EBUF);
    OK(hwcounters_read(set, &reading, 1));
    TRUE(reading.count == faults && reading.value == faults && reading.coverage == 1);
    EQUAL(reading.status, HWCOUNTERS_EXACT);
}

CASE(events_are_listed_and_removed) {
    int set = empty_set(), codes[] = {code_of(CLOCK), code_of(FAULTS), PAPI_NATIVE_MASK | 999999};
    int listed[2], number = 0;
    EQUAL(PAPI_add_events(set, codes, 3), 2);
    EQUAL(PAPI_add_event(set, codes[0]), PAPI_ECNFLCT);
    OK(PAPI_list_events(set, NULL, &number));
    EQUAL(number, 2);
    OK(PAPI_list_events(set, listed, &number));
    TRUE(listed[0] == codes[0] && listed[1] == codes[1]);
    OK(PAPI_remove_named_event(set, "PERF::task-clock"));
    EQUAL(PAPI_remove_event(set, codes[0]), PAPI_EINVAL);
    EQUAL(PAPI_num_events(set), 1);
    NEAR(count_pages(set, 500), 500);
}

CASE(a_refused_event_leaves_the_set_usable) {
    int set = set_of(FAULTS);
    EQUAL(PAPI_add_named_event(set, "PAPI_TOT_CYCL"), PAPI_ENOEVNT);
    SAYS("PAPI_TOT_CYC?");
    EQUAL(PAPI_add_named_event(set, "cycles\xff"), PAPI_ENOEVNT);
    SAYS("UTF-8");
    EQUAL(PAPI_attach(set, 0x3fffffff), PAPI_EINVAL);
    SAYS("no thread");
    EQUAL(state_of(set), PAPI_STOPPED);
    NEAR(count_pages(set, 500), 500);
}

CASE(calls_out_of_turn_get_papis_codes) {
    int set = empty_set();
    long long value;
    EQUAL(PAPI_create_eventset(&set), PAPI_EINVAL);
    EQUAL(PAPI_start(set), PAPI_ENOCMP);
    OK(PAPI_add_named_event(set, FAULTS));
    EQUAL(PAPI_stop(set, &value), PAPI_ENOTRUN);
    EQUAL(PAPI_destroy_eventset(&set), PAPI_EINVAL);
    OK(PAPI_start(set));
    EQUAL(PAPI_start(set), PAPI_EISRUN);
    EQUAL(PAPI_add_named_event(set, CLOCK), PAPI_EISRUN);
    EQUAL(PAPI_set_multiplex(set), PAPI_EISRUN);
    EQUAL(PAPI_cleanup_eventset(set), PAPI_EISRUN);
    EQUAL(PAPI_destroy_eventset(&set), PAPI_EISRUN);
    EQUAL(PAPI_write(set, &value), PAPI_ENOSUPP);
    OK(PAPI_stop(set, &value));
}

CASE(a_stale_handle_is_an_error) {
    int set = empty_set(), stale = set;
    long long value;
    OK(PAPI_destroy_eventset(&set));
    EQUAL(set, PAPI_NULL);
    OK(PAPI_start(set_of(FAULTS)));
    int bad[] = {stale, PAPI_NULL, 2047, 2048, 1 << 20, INT_MAX, INT_MIN};
    for (int i = 0; i < 7; i++) EQUAL(PAPI_read(bad[i], &value), PAPI_ENOEVST);
}

LONG_CASE(handles_stay_small) {
    for (int i = 0; i < 5000; i++) {
        int set = empty_set();
        BETWEEN(set, 0, 1025);
        OK(PAPI_destroy_eventset(&set));
    }
}

CASE(null_pointers_are_errors) {
    int set = set_of(FAULTS), code = code_of(FAULTS), one = 1;
    long long value;
    void *type;
    OK(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__FIRST, &type));
    int codes[] = {
        PAPI_overflow(set, code, 10, 0, NULL), PAPI_profil(NULL, 8, 0, 2, set, code, 10, 0),
        PAPI_sprofil(NULL, 1, set, code, 10, 0), PAPI_add_named_event(set, NULL),
        PAPI_add_events(set, NULL, 1), PAPI_remove_named_event(set, NULL),
        PAPI_remove_events(set, NULL, 1), PAPI_create_eventset(NULL), PAPI_destroy_eventset(NULL),
        PAPI_enum_event(NULL, 0), PAPI_enum_cmp_event(NULL, 0, 0), PAPI_event_code_to_name(code, NULL),
        PAPI_event_name_to_code(NULL, &one), PAPI_event_name_to_code(FAULTS, NULL),
        PAPI_get_dmem_info(NULL), PAPI_get_event_info(code, NULL), PAPI_get_opt(PAPI_DOMAIN, NULL),
        PAPI_get_cmp_opt(PAPI_COMPONENTINFO, NULL, 0), PAPI_set_opt(PAPI_DOMAIN, NULL),
        PAPI_get_thr_specific(0, NULL), PAPI_get_overflow_event_index(set, 1, NULL, &one),
        PAPI_list_events(set, NULL, NULL), PAPI_list_events(set, NULL, &one), PAPI_list_threads(NULL, NULL),
        PAPI_query_named_event(NULL), PAPI_state(set, NULL), PAPI_thread_init(NULL),
        PAPI_get_component_index(NULL), PAPI_disable_component_by_name(NULL),
        PAPI_ipc(NULL, NULL, NULL, NULL), PAPI_epc(0, NULL, NULL, NULL, NULL, NULL, NULL),
        PAPI_flops_rate(PAPI_FP_OPS, NULL, NULL, NULL, NULL), PAPI_enum_dev_type(1, NULL),
        PAPI_get_dev_type_attr(NULL, 0, &one), PAPI_get_dev_attr(type, 0, 0, NULL),
    };
    for (unsigned i = 0; i < sizeof codes / sizeof *codes; i++) EQUAL(codes[i] * 100LL - i, -100LL - i);
    OK(PAPI_start(set));
    EQUAL(PAPI_read(set, NULL), PAPI_EINVAL);
    EQUAL(PAPI_accum(set, NULL), PAPI_EINVAL);
    EQUAL(PAPI_read_ts(set, &value, NULL), PAPI_EINVAL);
    EQUAL(hwcounters_read(set, NULL, 1), PAPI_EINVAL);
}

BARE_CASE(the_library_starts_and_ends) {
    int set = PAPI_NULL, before = open_descriptors();
    EQUAL(PAPI_create_eventset(&set), PAPI_ENOINIT);
    TRUE(!PAPI_get_hardware_info());
    EQUAL(PAPI_library_init(PAPI_VERSION_NUMBER(6, 0, 0, 0)), PAPI_EINVAL);
    SAYS("7.0 to 7.3");
    for (int minor = 0; minor < 4; minor++) {
        int version = PAPI_VERSION_NUMBER(7, minor, 0, 0);
        EQUAL(PAPI_library_init(version), version);
        EQUAL(PAPI_library_init(PAPI_VERSION_NUMBER(7, minor ^ 2, 0, 0)), PAPI_EINVAL);
        EQUAL(PAPI_is_initialized(), PAPI_LOW_LEVEL_INITED);
        EQUAL(PAPI_get_opt(PAPI_LIB_VERSION, NULL), version);
        OK(PAPI_start(set = set_of(FAULTS)));
        PAPI_shutdown();
        EQUAL(PAPI_is_initialized(), PAPI_NOT_INITED);
        EQUAL(PAPI_stop(set, NULL), PAPI_ENOEVST);
        EQUAL(open_descriptors(), before);
    }
}

CASE(options_come_before_or_after_events) {
    for (int is_after = 0; is_after < 2; is_after++) {
        int set = is_after ? set_of(FAULTS) : empty_set();
        PAPI_option_t option = {.domain = {.eventset = set, .domain = PAPI_DOM_USER}};
        OK(PAPI_set_multiplex(set));
        OK(PAPI_set_opt(PAPI_DOMAIN, &option));
        OK(PAPI_attach(set, gettid()));
        OK(PAPI_assign_eventset_component(set, 0));
        if (!is_after) OK(PAPI_add_named_event(set, FAULTS));
        EQUAL(state_of(set), PAPI_STOPPED | PAPI_MULTIPLEXING | PAPI_ATTACHED);
        EQUAL(PAPI_get_multiplex(set), 1);
        NEAR(count_pages(set, 500), 500);
        OK(PAPI_cleanup_eventset(set));
        EQUAL(state_of(set), PAPI_STOPPED);
    }
}

CASE(a_set_keeps_the_domain_of_its_first_event) {
    int early = set_of(FAULTS), late = empty_set();
    OK(PAPI_set_domain(PAPI_DOM_ALL));
    EQUAL(PAPI_get_opt(PAPI_DEFDOM, NULL), PAPI_DOM_USER | PAPI_DOM_KERNEL);
    PAPI_option_t option = {.domain.eventset = early};
    OK(PAPI_get_opt(PAPI_DOMAIN, &option));
    EQUAL(option.domain.domain, PAPI_DOM_USER);
    option.domain.eventset = late;
    OK(PAPI_get_opt(PAPI_DOMAIN, &option));
    EQUAL(option.domain.domain, PAPI_DOM_USER | PAPI_DOM_KERNEL);
}

CASE(cpu_events_get_the_cpus_defaults_in_a_set_of_another_component) {
    int set = empty_set();
    OK(PAPI_set_granularity(PAPI_GRN_PROC));
    OK(PAPI_assign_eventset_component(set, PAPI_get_component_index("nvml")));
    OK(PAPI_add_named_event(set, FAULTS));
    PAPI_option_t option = {.granularity.eventset = set};
    OK(PAPI_get_opt(PAPI_GRANUL, &option));
    EQUAL(option.granularity.granularity, PAPI_GRN_PROC);
}

CASE(the_available_domains_are_those_that_work) {
    /* Root may count the kernel anywhere; nobody seldom may. */
    if (geteuid() == 0) OK(setuid(65534));
    int has_kernel = PAPI_get_component_info(0)->available_domains & PAPI_DOM_KERNEL;
    OK(PAPI_set_domain(PAPI_DOM_ALL));
    EQUAL(PAPI_add_named_event(empty_set(), FAULTS), has_kernel ? PAPI_OK : PAPI_EPERM);
}

/* As with joules over short steps. */
BARE_CASE(accumulating_loses_no_fractions) {
    static const char preset[] = "[presets.KILOFAULTS]\nformula = '0.001 * OS_PAGE_FAULTS'\n";
    char path[64];
    int file = memfd_create("definitions", 0);
    TRUE(write(file, preset, sizeof preset - 1) > 0);
    sprintf(path, "/proc/self/fd/%d", file);
    setenv("HWCOUNTERS_DEFINITIONS", path, 1);
    EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    int set = set_of("KILOFAULTS");
    long long total = 0;
    OK(PAPI_start(set));
    for (int step = 0; step < 30; step++) {
        OK(PAPI_reset(set));
        touch_pages(300);
        OK(PAPI_accum(set, &total));
    }
    BETWEEN(total, 9, 9 + SLACK / 1000);
}

CASE(what_is_not_supported_says_so) {
    PAPI_option_t option = {.multiplex = {.eventset = empty_set(), .flags = PAPI_MULTIPLEX_FORCE_SW}};
    int options[] = {PAPI_MULTIPLEX, PAPI_DEF_MPX_NS, PAPI_DEF_ITIMER, PAPI_DATA_ADDRESS,
                     PAPI_INSTR_ADDRESS, PAPI_USER_EVENTS_FILE};
    for (int i = 0; i < 6; i++) EQUAL(PAPI_set_opt(options[i], &option), PAPI_ENOSUPP);
    EQUAL(PAPI_set_opt(999, &option), PAPI_EINVAL);
    EQUAL(PAPI_set_domain(PAPI_DOM_OTHER), PAPI_ENOSUPP);
    EQUAL(PAPI_set_granularity(PAPI_GRN_PROCG), PAPI_EINVAL);
}

CASE(attach_counts_another_process) {
    int go[2], ready[2], set = set_of(FAULTS);
    long long faults;
    char byte;
    OK(pipe(go) || pipe(ready));
    pid_t child = fork();
    if (child == 0) {
        EQUAL(write(ready[1], "", 1), 1);
        EQUAL(read(go[0], &byte, 1), 1);
        touch_pages(3000);
        _exit(0);
    }
    EQUAL(read(ready[0], &byte, 1), 1);
    OK(PAPI_attach(set, child));
    OK(PAPI_start(set));
    EQUAL(write(go[1], "", 1), 1);
    touch_pages(1000);
    OK(status_of(child));
    OK(PAPI_stop(set, &faults));
    NEAR(faults, 3000);
    OK(PAPI_detach(set));
    NEAR(count_pages(set, 500), 500);
}

static pthread_barrier_t turn;

static void *touch_in_turn(void *unused) {
    pthread_barrier_wait(&turn);
    touch_pages(1000);
    return unused;
}

static void *touch_now(void *unused) {
    touch_pages(2000);
    return unused;
}

CASE(inherit_takes_later_threads_and_a_process_takes_all) {
    pthread_t earlier;
    pthread_barrier_init(&turn, NULL, 2);
    pthread_create(&earlier, NULL, touch_in_turn, NULL);
    int sets[] = {set_of(FAULTS), set_of(FAULTS), set_of(FAULTS)};
    OK(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {sets[1], PAPI_INHERIT_ALL}}));
    OK(PAPI_set_opt(PAPI_GRANUL, &(PAPI_option_t){.granularity = {0, sets[2], PAPI_GRN_PROC}}));
    for (int i = 0; i < 3; i++) OK(PAPI_start(sets[i]));
    pthread_barrier_wait(&turn);
    pthread_join(earlier, NULL);
    on_a_thread(touch_now, NULL);
    long long faults, expected[] = {0, 2000, 3000};
    for (int i = 0; i < 3; i++) {
        OK(PAPI_stop(sets[i], &faults));
        NEAR(faults, expected[i]);
    }
}

CASE(a_cpu_attached_set_counts_its_thread_on_that_cpu) {
    int here = sched_getcpu();
    cpu_set_t only = {0};
    CPU_SET(here, &only);
    OK(sched_setaffinity(0, sizeof only, &only));
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
        int set = set_of(FAULTS);
        OK(PAPI_set_opt(PAPI_CPU_ATTACH, &(PAPI_option_t){.cpu = {set, cpu}}));
        NEAR(count_pages(set, 500), cpu == here ? 500 : 0);
    }
}

static int handled;
static int note_error(int code) { return handled = code; }

CASE(a_debug_handler_hears_of_errors_but_not_of_queries) {
    OK(PAPI_set_opt(PAPI_DEBUG, &(PAPI_option_t){.debug = {PAPI_VERB_ESTOP, note_error}}));
    EQUAL(PAPI_query_named_event("NO_SUCH_EVENT"), PAPI_ENOEVNT);
    EQUAL(handled, 0);
    EQUAL(PAPI_start(99), PAPI_ENOEVST);
    EQUAL(handled, PAPI_ENOEVST);
    EQUAL(PAPI_add_events(empty_set(), (int[]){code_of(FAULTS), code_of(FAULTS)}, 2), 1);
    EQUAL(handled, PAPI_ECNFLCT);
    for (int code = 0; code > -28; code--) TRUE(*PAPI_strerror(code));
    TRUE(!PAPI_strerror(1) && !PAPI_strerror(-29) && !PAPI_strerror(INT_MIN));
}
