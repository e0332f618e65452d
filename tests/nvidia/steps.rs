//! Each call into CUPTI and NVML fails in turn. That may cost a value, but never falsifies one.

use hwcounters::{EventSet, Status};

use crate::stand_in::Machine;
use crate::workload::{BYTES, Context, Direction};
use crate::{DEVICE_READ, READ};

/// Runs `body` on a new machine for each step, until there is no step left to fail.
fn with_each_step_failing(body: impl Fn(&Machine)) {
    for step in 1.. {
        let machine = Machine::new();
        body(machine.set("failing step", step));
        assert!(machine.get("held") == 0 || machine.get("a release failed") == 1, "step {step}");
        if machine.get("steps") < step {
            return assert!(step > 10);
        }
    }
}

fn assert_right(machine: &Machine, set: &mut EventSet, work: impl FnOnce(), expected: &[f64]) {
    let has_failed = || machine.get("steps") >= machine.get("failing step");
    if set.start().is_err() {
        return assert!(has_failed());
    }
    work();
    for outcome in [set.read().cloned(), set.stop()] {
        assert!(outcome.is_ok() || has_failed());
        for (reading, expected) in outcome.iter().flat_map(|all| all.iter()).zip(expected) {
            let is_marked = reading.status() == Status::NotCounted || reading.coverage() < 1.0;
            let is_right = reading.value() == Some(*expected);
            assert!(is_right || (is_marked && has_failed()), "{expected} is expected: {reading:?}");
        }
    }
}

fn count_twice(event: &str, is_context_early: bool) {
    with_each_step_failing(|machine| {
        let _early = is_context_early.then(|| machine.work(0, Context::Primary));
        let Ok(mut set) = machine.builder(&[event]).build() else { return };
        for _ in 0..2 {
            let work = || machine.work(0, Context::Primary).stream(Direction::Read).unwrap();
            assert_right(machine, &mut set, work, &[BYTES as f64]);
        }
    });
}

#[test]
#[ignore = "needs NVIDIA's headers: run .ci/steps/nvidia"]
fn any_call_of_the_range_profiler_may_fail() {
    count_twice(READ, true);
}

#[test]
#[ignore = "needs NVIDIA's headers: run .ci/steps/nvidia"]
fn any_call_may_fail_inside_a_callback() {
    count_twice(READ, false);
}

#[test]
#[ignore = "needs NVIDIA's headers: run .ci/steps/nvidia"]
fn any_call_of_the_sampler_may_fail() {
    count_twice(DEVICE_READ, true);
}

#[test]
#[ignore = "needs NVIDIA's headers: run .ci/steps/nvidia"]
fn any_call_into_nvml_may_fail() {
    with_each_step_failing(|machine| {
        machine.set("millijoules", 9000).set("nvlink KiB", 50).set("cycles", 1000);
        let names = ["GPU_POWER:device=2", "GPU_ENERGY", "nvlink_tx_bytes", "nvml:::sm_activity"];
        let Ok(mut set) = machine.builder(&names).build() else { return };
        let work = || {
            machine.set("millijoules", 11_000).set("nvlink KiB", 53);
            machine.set("busy cycles", 90).set("cycles", 1100);
        };
        assert_right(machine, &mut set, work, &[102.0, 2.0, 3072.0, 90.0]);
    });
}
