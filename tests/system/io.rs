//! `io`, on the real kernel.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use hwcounters::{ErrorKind, EventSet, Readings, Scope, Status, Target};
use test_support::{assert_near, assert_refused, in_own_process, measure};

fn write(bytes: usize) {
    File::create("/dev/null").unwrap().write_all(&vec![0; bytes]).unwrap();
}

fn counts(readings: &Readings) -> Vec<u64> {
    assert!(readings.iter().all(|it| it.status() == Status::Exact), "{readings}");
    readings.iter().map(|reading| reading.count().unwrap()).collect()
}

#[test]
fn the_librarys_own_reads_are_left_out() {
    let names = ["OS_READ_BYTES", "syscr:thread", "OS_WRITE_BYTES", "io:::SYSCW:thread"];
    let others = ["OS_TASK_CLOCK", "net:::lo:rx:bytes"];
    let mut set = EventSet::new(names.iter().chain(&others)).unwrap();
    let mut another = EventSet::new(["OS_PAGE_FAULTS"]).unwrap();
    another.start().unwrap();
    set.start().unwrap();
    for _ in 0..100 {
        set.read().unwrap();
        another.read().unwrap();
    }
    EventSet::new(["net:::lo:tx:bytes"]).unwrap();
    File::open("/dev/zero").unwrap().read_exact(&mut [0; 777]).unwrap();
    write(4321);
    let readings = set.stop().unwrap();
    assert_eq!(counts(&readings)[..4], [777, 1, 4321, 1]);
    assert_eq!((readings[0].unit(), readings[0].scope()), ("bytes", Scope::Thread));
}

#[test]
fn the_thread_qualifier_can_be_turned_off() {
    let mut set = EventSet::new(["wchar:thread=0", "wchar:thread=1"]).unwrap();
    let readings = measure(&mut set, || ());
    assert_eq!([readings[0].scope(), readings[1].scope()], [Scope::Process, Scope::Thread]);
}

#[test]
fn papis_names_cover_the_process_and_the_presets_follow_the_target() {
    let body = || {
        let work = || {
            write(100);
            std::thread::spawn(|| write(20)).join().unwrap();
        };
        for (target, expected) in [(Target::Thread, [120, 100]), (Target::Process, [120, 120])] {
            let set = EventSet::builder().events(["io:::wchar", "OS_WRITE_BYTES"]).target(target);
            assert_eq!(counts(&measure(&mut set.build().unwrap(), work)), expected);
        }
    };
    in_own_process(|_| (), body);
}

#[test]
fn a_launched_child_counts_while_it_runs_and_once_after_and_the_launcher_never() {
    let body = || {
        let set = EventSet::builder().event("OS_WRITE_BYTES").target(Target::Launched);
        let mut set = set.build().unwrap();
        set.start().unwrap();
        write(50_000);
        let script = "head -c 7000 /dev/zero >/dev/null; (printf 123; read line); true";
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = shell.spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 3]).unwrap();
        // The kernel accounts for a write after the reader can have it.
        let is_seen = |_| counts(set.read().unwrap()) == [7003];
        assert!((0..100_000).any(is_seen));
        child.wait().unwrap();
        assert_eq!(counts(&set.stop().unwrap()), [7003]);
    };
    in_own_process(|_| (), body);
}

#[test]
fn a_process_that_has_gone_leaves_an_estimate() {
    let mut cat = Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut set =
        EventSet::builder().event("OS_WRITE_BYTES").target(Target::Pid(cat.id())).build().unwrap();
    set.start().unwrap();
    cat.stdin.as_mut().unwrap().write_all(&[0; 900]).unwrap();
    cat.stdout.as_mut().unwrap().read_exact(&mut [0; 900]).unwrap();
    assert!((0..100_000).any(|_| counts(set.read().unwrap()) == [900]));
    cat.wait().unwrap();
    let reading = &set.stop().unwrap()[0];
    assert_eq!((reading.count(), reading.status()), (Some(900), Status::Estimated));
}

#[test]
fn cpus_have_no_account() {
    let set = EventSet::builder().event("OS_READ_BYTES").target(Target::Machine).build();
    assert_refused(set, ErrorKind::Unsupported, &["OS_READ_BYTES", "not for CPUs"]);
    assert_refused(EventSet::new(["io:::rchar:u"]), ErrorKind::InvalidInput, &[":thread"]);
}

#[test]
fn a_region_counts_neither_its_inner_regions_nor_our_files() {
    let events = ("HWCOUNTERS_EVENTS", "OS_READ_BYTES,OS_WRITE_BYTES,OS_TASK_CLOCK");
    let run = test_support::run::run(&[events, ("HWCOUNTERS_TRACE", "trace.json")], || {
        let _outer = hwcounters::region("outer");
        for _ in 0..50 {
            let _inner = hwcounters::region("inner");
            write(10);
        }
        hwcounters::region::flush().unwrap();
    });
    let file = run.quietly().file();
    for path in ["outer", "outer/inner"] {
        let values = &file.region(path)["values"];
        assert_eq!([&values[0]["value"], &values[1]["value"]], [0, 500], "{path}");
    }
}

#[cfg(feature = "cli")]
#[test]
fn the_launchers_total_leaves_out_what_the_commands_regions_read() {
    let stat =
        test_support::program::stat("--regions -e OS_READ_BYTES,OS_WRITE_BYTES,OS_TASK_CLOCK");
    let run = test_support::run::run_under(Some(stat), &[], || {
        for _ in 0..5000 {
            let _step = hwcounters::region("step");
            write(10);
        }
    });
    let totals = &run.succeeded().stat_file().0["totals"];
    // The loader and the test harness have some of their own. The regions read over 1 MB.
    assert_near(totals[0]["value"].as_u64(), 0, 50_000);
    assert_near(totals[1]["value"].as_u64(), 50_000, 300);
}

#[cfg(feature = "cli")]
#[test]
fn dd_under_a_shell_gives_its_fifty_mebibytes() {
    let script = "dd if=/dev/zero of=written bs=1M count=50 status=none; true";
    let mut stat = test_support::program::stat("-I 10 -e OS_WRITE_BYTES,OS_READ_BYTES");
    let run = test_support::run::Run::of(stat.args(["sh", "-c", script])).succeeded();
    let result = run.stat_file().0;
    assert_eq!(result["totals"][0]["status"], "exact");
    assert_near(result["totals"][0]["value"].as_u64(), 50 << 20, 0);
    // The loader reads the heads of the programs' libraries.
    assert_near(result["totals"][1]["value"].as_u64(), 50 << 20, 32 << 10);
    let intervals = result["intervals"].as_array().unwrap().iter();
    let written = intervals.map(|it| it["values"][0]["value"].as_u64().unwrap());
    assert_eq!(written.sum::<u64>(), 50 << 20);
}
