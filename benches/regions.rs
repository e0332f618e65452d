//! What a region's begin and end cost together, and the memory of a million calls.
//!
//! ```text
//! cargo bench --bench regions
//! PMU_VM_OPTS='-s kernel.perf_user_access=1' tests/rig/pmu-vm cargo bench --bench regions
//! ```
//! Where there is a PMU it also counts instructions, the caller's loop included, against a limit.

use std::hint::black_box;
use std::process::{Command, ExitCode};
use std::time::Instant;

use hwcounters::{Domain, EventSet, Result, region};
use nix::sys::resource::{UsageWho, getrusage};

const MOST_INSTRUCTIONS: u64 = 400;
const MOST_MEGABYTES: f64 = 20.0;
const EVENTS: &str = "HWCOUNTERS_EVENTS";

/// Inside another region and among siblings, as in a solver's loop.
fn calls(count: u64) {
    for _ in 0..count / 2 {
        drop(region(black_box("assemble")));
        drop(region(black_box("solve")));
    }
}

/// The least of several rounds, since a timer tick may fall into one.
fn instructions() -> Result<u64> {
    const CALLS: u64 = 1000;
    let mut meter = EventSet::builder().event("instructions").domain(Domain::All).build()?;
    let mut least = u64::MAX;
    for _ in 0..8 {
        meter.start()?;
        calls(CALLS);
        least = least.min(meter.stop()?[0].count().unwrap_or(u64::MAX));
    }
    Ok(least / CALLS)
}

fn measure(events: &str) -> bool {
    const CALLS: u64 = 1_000_000;
    let _outer = region("step");
    let is_software = events.starts_with("OS_");
    if let Ok(cost) = instructions() {
        let limit = if is_software { "reads need system calls" } else { "limit 400" };
        println!("{events:<32}{cost:>6} instructions ({limit})");
        return is_software || cost <= MOST_INSTRUCTIONS;
    }
    let began = Instant::now();
    calls(CALLS);
    let ns = began.elapsed().as_nanos() as u64 / CALLS;
    let peak =
        getrusage(UsageWho::RUSAGE_SELF).map_or(f64::NAN, |used| used.max_rss() as f64 / 1024.0);
    println!(
        "{events:<32}{ns:>6} ns, {peak:.1} MB at most after a million (limit {MOST_MEGABYTES})"
    );
    peak < MOST_MEGABYTES
}

fn main() -> std::io::Result<ExitCode> {
    if let Ok(events) = std::env::var(EVENTS) {
        return Ok(ExitCode::from(u8::from(!measure(&events))));
    }
    // A process reads its events once, so each list needs its own.
    let lists =
        ["none", "PAPI_TOT_INS", "PAPI_TOT_CYC,PAPI_TOT_INS", "OS_TASK_CLOCK,OS_PAGE_FAULTS"];
    let can_count = |list: &&str| *list == "none" || EventSet::new(list.split(',')).is_ok();
    let output = tempfile::tempdir()?;
    let mut passed = true;
    for list in lists.into_iter().filter(can_count) {
        let mut child = Command::new(std::env::current_exe()?);
        passed &=
            child.env(EVENTS, list).env("HWCOUNTERS_OUTPUT", output.path()).status()?.success();
    }
    Ok(ExitCode::from(u8::from(!passed)))
}
