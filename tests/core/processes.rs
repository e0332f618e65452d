//! Threads, children, `fork` and `exec`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::Barrier;

use hwcounters::{ErrorKind, EventSet, Scope, Status, Target};
use test_support::{assert_near, in_own_process, touch_pages};

use crate::{in_forked_child, measure};

fn faults_of(target: Target) -> EventSet {
    EventSet::builder().events(["OS_PAGE_FAULTS", "OS_TASK_CLOCK"]).target(target).build().unwrap()
}

#[test]
fn a_forked_child_cannot_disturb_the_parent_s_counts() {
    in_own_process(
        |_| (),
        || {
            let mut set = Some(faults_of(Target::Thread));
            set.as_mut().unwrap().start().unwrap();
            touch_pages(1000);
            in_forked_child(|| {
                let refused = set.take().unwrap().stop().unwrap_err().kind() == ErrorKind::Forked;
                assert_near(
                    measure(&mut faults_of(Target::Thread), || touch_pages(500))[0].count(),
                    500,
                    50,
                );
                refused
            });
            touch_pages(3000);
            assert_near(set.unwrap().stop().unwrap()[0].count(), 4000, 50);
        },
    );
}

#[test]
fn no_descriptor_leaks_into_a_child_program() {
    let mut set = faults_of(Target::Process);
    set.start().unwrap();
    let listing = Command::new("ls").args(["-l", "/proc/self/fd"]).output().unwrap().stdout;
    let listing = String::from_utf8(listing).unwrap();
    assert!(listing.contains("pipe:") && !listing.contains("perf_event"), "{listing}");
}

#[test]
fn a_process_set_counts_old_threads_new_threads_and_children() {
    in_own_process(
        |_| (),
        || {
            let started = Barrier::new(2);
            std::thread::scope(|threads| {
                let old = threads.spawn(|| {
                    started.wait();
                    touch_pages(1000);
                });
                let (mut process, mut thread) =
                    (faults_of(Target::Process), faults_of(Target::Thread));
                thread.start().unwrap();
                let readings = measure(&mut process, || {
                    started.wait();
                    old.join().unwrap();
                    threads.spawn(|| touch_pages(2000)).join().unwrap();
                    in_forked_child(|| {
                        touch_pages(4000);
                        true
                    });
                });
                assert_near(readings[0].count(), 7100, 100);
                assert_eq!(readings[0].scope(), Scope::Process);
                assert_near(thread.stop().unwrap()[0].count(), 0, 100);
            });
        },
    );
}

#[test]
fn one_thread_can_be_counted_from_another() {
    let (send, tid) = std::sync::mpsc::channel();
    let started = Barrier::new(2);
    std::thread::scope(|threads| {
        let worker = threads.spawn(|| {
            send.send(nix::unistd::gettid().as_raw() as u32).unwrap();
            started.wait();
            touch_pages(1000);
        });
        let readings = measure(&mut faults_of(Target::Tid(tid.recv().unwrap())), || {
            started.wait();
            touch_pages(500);
            worker.join().unwrap();
        });
        assert_near(readings[0].count(), 1000, 50);
    });
}

/// A shell command whose one big read takes at least this many faults, at any page size up to 64 KB.
const FILL: (&str, u64) = ("x=$(head -c 4000000 /dev/zero | tr '\\0' a)", 60);

#[test]
fn another_process_keeps_its_counts_when_it_dies_mid_run() {
    let script = format!("echo ready; read go; {}; kill -9 $$", FILL.0);
    let mut command = Command::new("sh");
    command.args(["-c", &script]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let mut set = faults_of(Target::Pid(child.id()));
    let readings = measure(&mut set, || {
        child.stdin.take().unwrap().write_all(b"\n").unwrap();
        child.wait().unwrap();
    });
    assert!(readings[0].count() > Some(FILL.1) && readings[1].count() > Some(0), "{readings}");
}

#[test]
fn launched_programs_count_each_time_and_the_launcher_never() {
    let mut set = faults_of(Target::Launched);
    assert_eq!(measure(&mut set, || touch_pages(100))[0].count(), Some(0));
    for _ in 0..5 {
        let run = || assert!(Command::new("sh").args(["-c", FILL.0]).status().unwrap().success());
        assert!(measure(&mut set, run)[0].count() > Some(FILL.1));
    }
}

#[test]
fn a_childs_cpu_time_from_before_the_start_is_never_exact() {
    let body = || {
        let mut set =
            EventSet::builder().event("user_time").target(Target::Process).build().unwrap();
        assert_eq!(measure(&mut set, || ())[0].status(), Status::Exact);
        let mut child = Command::new("head")
            .args(["-c", "1000000", "/dev/zero"])
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        assert_eq!(measure(&mut set, || _ = child.wait())[0].status(), Status::Estimated);
    };
    in_own_process(|_| (), body);
}
