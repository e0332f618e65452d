//! Regions and their files.

use std::os::unix::process::ExitStatusExt;

use crate::player::*;
use crate::run::Run;

const WORK: &str = "repeat=1|push=work|pages=1000|end=work";

in_each_language!(
    misuse_loses_no_finished_region_and_gives_one_warning,
    a_misspelt_event_is_named,
    a_folder_that_cannot_be_written_is_reported_at_the_first_region,
    finished_regions_survive_sigterm,
    a_quote_in_a_name_gives_valid_json,
    a_forked_child_writes_its_own_regions_alone,
    memory_does_not_grow_with_calls,
    threads_past_the_descriptor_limit_leave_no_partial_sum,
    a_full_disk_is_named_and_the_last_saved_file_stays_whole,
);
// Fortran calls the same code, and in Python thousands of threads only fight for the interpreter.
in_each_language!(@crowds, C,
    four_thousand_threads_are_in_a_region_at_once
    ten_thousand_short_threads_all_count_and_leave_nothing
);

fn misuse_loses_no_finished_region_and_gives_one_warning(language: Language) {
    let overlap = "repeat=1|push=a|push=b|pages=1000|end=a|pages=2000|end=b";
    let acts =
        [overlap, "end=never begun", "push=open", "repeat=30|push=deep", "repeat=30|end=deep"];
    let run = language.play(&acts).succeeded();
    assert_has(run.warning(), &["never ended", "\"open\""]);
    assert_eq!(run.file().regions().len(), 32);
    assert_faults(faults(&run, "a").unwrap(), 1000);
    assert_faults(faults(&run, "a/b").unwrap(), 3000);
}

fn faults(run: &Run, path: &str) -> Option<u64> {
    run.file().region(path)["values"][0]["value"].as_u64()
}

fn a_misspelt_event_is_named(language: Language) {
    let run = Run::of(language.command(&[WORK]).env("HWCOUNTERS_EVENTS", "faults,PAPI_TOT_CYCL"));
    assert_has(run.warning(), &["PAPI_TOT_CYCL", "did you mean"]);
    assert_faults(faults(&run.succeeded(), "work").unwrap(), 1000);
}

fn a_folder_that_cannot_be_written_is_reported_at_the_first_region(language: Language) {
    let mut command = language.command(&["push=work", "sh=echo inside >&2", "end=work"]);
    let run = Run::of(command.env("HWCOUNTERS_OUTPUT", "/proc/self")).succeeded();
    assert!(run.warning().contains("/proc/self") && run.stderr.ends_with("inside\n"));
}

fn finished_regions_survive_sigterm(language: Language) {
    let run = language.play(&[WORK, "push=open", "terminate"]);
    assert_eq!(run.status.signal(), Some(libc::SIGTERM));
    assert_eq!(run.file().regions(), ["work*1"]);
}

fn a_quote_in_a_name_gives_valid_json(language: Language) {
    let run = language.play(&["push=say \"é\" \\", "end=say \"é\" \\"]).quietly();
    assert_eq!(run.file().regions(), ["say \"é\" \\*1"]);
}

fn a_forked_child_writes_its_own_regions_alone(language: Language) {
    let run = language.play(&[WORK, "fork=|push=child|end=child", WORK]).quietly();
    let mut regions: Vec<_> = run.files().iter().map(|file| file.regions()).collect();
    regions.sort();
    assert_eq!(regions, [["child*1"], ["work*2"]]);
}

fn memory_does_not_grow_with_calls(language: Language) {
    let calls = |count| format!("repeat={count}|push=hot|end=hot");
    let run = language.play(&[&calls(1000), "held", &calls(99_000), "held"]).quietly();
    assert_eq!(run.file().regions(), ["hot*100000"]);
    assert!(run.numbers("KiB")[1] < run.numbers("KiB")[0] + 500, "{}", run.stdout);
}

fn assert_every_thread_counted(run: &Run, threads: u64) {
    let (file, faults) = (run.file(), faults(run, "work").unwrap());
    assert!(file.region("work")["calls"] == threads && file.region("work")["threads"] == threads);
    assert!((5 * threads..15 * threads).contains(&faults), "{faults}");
}

fn four_thousand_threads_are_in_a_region_at_once(language: Language) {
    let run = language.play(&["limit=0", "together=4000|push=work|pages=5|meet|end=work"]);
    assert_every_thread_counted(&run.quietly(), 4000);
}

fn ten_thousand_short_threads_all_count_and_leave_nothing(language: Language) {
    let threads = |fifties| format!("fifties={fifties}|push=work|pages=5|end=work");
    let run = language.play(&[&threads(40), "held", &threads(160), "held"]).quietly();
    assert_every_thread_counted(&run, 10_000);
    let (descriptors, memory) = (run.numbers("descriptors"), run.numbers("KiB"));
    assert!(descriptors[1] == descriptors[0] && memory[1] < memory[0] + 4000, "{}", run.stdout);
}

fn threads_past_the_descriptor_limit_leave_no_partial_sum(language: Language) {
    let run = language.play(&[WORK, "limit=16", "together=50|push=many|meet|end=many"]).succeeded();
    assert_has(run.warning(), &["limit of 16", "ulimit -n"]);
    assert_eq!(run.file().regions(), ["many*50", "work*1"]);
    assert_eq!((faults(&run, "many"), faults(&run, "work").is_some()), (None, true));
}

fn a_full_disk_is_named_and_the_last_saved_file_stays_whole(language: Language) {
    let fill = format!("sh={FILL_DISK}");
    let later = "repeat=1000|push=later|end=later";
    let acts = [WORK, "flush", &fill, later, "flush", "sh=cp -a disk/out disk/trace.json ."];
    let mut command = language.under(after_mounting(SMALL_DISK), &acts);
    command.envs([("HWCOUNTERS_OUTPUT", "disk/out"), ("HWCOUNTERS_TRACE", "disk/trace.json")]);
    let run = Run::of(&mut command).refused(&["No space left"]);
    assert_has(&run.stderr, &["No space left", "disk/out", "trace.json"]);
    assert_eq!(run.file().regions(), ["work*1"]);
    assert!(crate::run::File::read(&run.path("trace.json")).0["traceEvents"].is_array());
}

#[test]
#[ignore = "needs `cargo build` and valgrind"]
fn valgrind_finds_no_error_and_no_leak_in_sets_and_regions() {
    let mut valgrind = std::process::Command::new("valgrind");
    valgrind.args(["-q", "--leak-check=full", "--show-leak-kinds=definite,indirect"]);
    valgrind.args(["--errors-for-leak-kinds=definite,indirect", "--error-exitcode=9"]);
    let threads = format!("together=8|{ADD_FAULTS}|start|push=work|meet|end=work|stop");
    let acts = ["add=PAPI_TOT_CYCL", WORK, &threads, "end=never begun", "flush", &threads];
    let mut command = Language::C.under(valgrind, &acts);
    let run = Run::of(command.env("HWCOUNTERS_TRACE", "trace.json")).succeeded();
    assert_eq!((run.numbers("value").len(), run.file().regions()), (16, vec!["work*17".into()]));
}
