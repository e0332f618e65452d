//! Event sets on the CPU.

use std::os::unix::process::CommandExt;

use crate::player::*;
use crate::run::Run;

in_each_language!(
    a_seccomp_filter_is_named_with_the_cure,
    the_system_call_decides_and_not_the_paranoid_setting,
    a_hardware_preset_counts_or_says_why_not,
    the_descriptor_limit_is_named,
    sleeps_give_context_switches_or_the_missing_permission_is_named,
    an_energy_counter_is_unwrapped,
    a_forked_child_cannot_stop_the_parents_set,
    no_descriptor_leaks_into_a_child_program,
    eight_thousand_sets_take_a_few_kib_each,
);
// Fortran calls the same code, and in Python thousands of threads only fight for the interpreter.
in_each_language!(@crowds, C,
    four_thousand_threads_count_at_once
    ten_thousand_short_threads_leave_no_descriptor
);

fn a_seccomp_filter_is_named_with_the_cure(language: Language) {
    let mut command = language.command(&[ADD_FAULTS, "start"]);
    // SAFETY: it only makes system calls.
    unsafe { command.pre_exec(crate::support::deny_perf_event_open) };
    Run::of(&mut command).refused(&["seccomp", "--cap-add PERFMON"]);
}

fn the_system_call_decides_and_not_the_paranoid_setting(language: Language) {
    let acts = [ADD_FAULTS, "start", "pages=1000", "stop"];
    assert_faults(
        Run::of(&mut language.under(after_mounting(PARANOID_3), &acts)).values()[0],
        1000,
    );
}

fn a_hardware_preset_counts_or_says_why_not(language: Language) {
    let run = language.play(&["add=PAPI_TOT_INS", "start", "pages=1000", "stop"]);
    match hwcounters::EventSet::new(["PAPI_TOT_INS"]) {
        Ok(_) => assert!(run.values()[0] > 1000),
        Err(reason) => assert_eq!(run.refused(&[reason.message()]).numbers("value"), [0; 0]),
    }
}

fn the_descriptor_limit_is_named(language: Language) {
    let block = format!("repeat=20|forget|{ADD_FAULTS}|start");
    language.play(&["limit=16", &block]).refused(&["limit of 16", "ulimit -n"]);
}

fn sleeps_give_context_switches_or_the_missing_permission_is_named(language: Language) {
    let run = language.play(&["add=OS_CTX_SWITCHES", "start", "repeat=100|nap", "stop"]);
    match run.said("error").is_empty() {
        // A busy machine adds switches of its own, and can let a short sleep pass without one.
        true => assert!((50..1000).contains(&run.values()[0])),
        false => _ = run.refused(&["perf_event_paranoid"]),
    }
}

fn an_energy_counter_is_unwrapped(language: Language) {
    let acts = [&format!("add={ENERGY}"), "start", &format!("sh={WRAP_ENERGY}"), "stop"];
    let microjoules = Run::of(&mut language.under(after_mounting(ENERGY_ZONE), &acts)).values()[0];
    assert!((1000..1100).contains(&microjoules), "{microjoules}");
}

fn a_forked_child_cannot_stop_the_parents_set(language: Language) {
    let acts = [ADD_FAULTS, "start", "pages=1000", "fork=|stop", "pages=3000", "stop"];
    assert_faults(language.play(&acts).refused(&["forked"]).numbers("value")[0], 4000);
}

fn no_descriptor_leaks_into_a_child_program(language: Language) {
    let list = "sh=ls -l /proc/self/fd /proc/$PPID/fd/ >listing";
    let run = language.play(&[ADD_FAULTS, "start", "push=region", list, "end=region"]).quietly();
    let listing = std::fs::read_to_string(run.path("listing")).unwrap();
    let (parents, childs) = listing.split_once("/proc/self/fd").unwrap();
    assert!(parents.contains("perf_event") && !childs.contains("perf_event"), "{listing}");
}

fn four_thousand_threads_count_at_once(language: Language) {
    let block = format!("together=4000|{ADD_FAULTS}|start|pages=5|meet|stop");
    let values = language.play(&["limit=0", &block]).values();
    assert_eq!(values.len(), 4000);
    values.into_iter().for_each(|count| assert_faults(count, 5));
}

fn ten_thousand_short_threads_leave_no_descriptor(language: Language) {
    let block = format!("fifties=200|{ADD_FAULTS}|start|pages=5|stop");
    let run = language.play(&["held", &block, "held"]);
    let descriptors = run.numbers("descriptors");
    let values = run.values();
    assert_eq!((values.len(), descriptors[1]), (10_000, descriptors[0]));
    values.into_iter().for_each(|count| assert_faults(count, 5));
}

fn eight_thousand_sets_take_a_few_kib_each(language: Language) {
    let block = format!("repeat=8000|forget|{ADD_FAULTS}|start|pages=2|stop");
    let run = language.play(&["limit=0", ADD_FAULTS, "start", "stop", "held", &block, "held"]);
    let memory = run.numbers("KiB");
    assert_eq!(run.values().len(), 8001);
    assert!(memory[1] < memory[0] + 8000 * 4, "{memory:?}");
}
