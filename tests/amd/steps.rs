//! Each call into AMD's libraries fails in turn. That may cost a value, but never falsifies one.

use std::process::Command;

use hwcounters::{EventSet, Result, Status};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork};

use crate::isolate::{isolated, set_var};
use crate::rig::{NEW, OLD, RIG, plant_energy, smi_root};
use crate::stand_in::{MI210, MI300, Machine, SDKS};

/// Runs `body` in a new process for each step, until there is no step left to fail.
fn with_each_step_failing(body: impl Fn() -> Result<()>) {
    const NOTHING_FAILED: i32 = 77;
    for step in 1.. {
        // SAFETY: an isolated test is alone in its process.
        if let ForkResult::Parent { child } = unsafe { fork() }.unwrap() {
            match waitpid(child, None).unwrap() {
                WaitStatus::Exited(_, 0) => continue,
                WaitStatus::Exited(_, NOTHING_FAILED) => return assert!(step > 10),
                status => panic!("step {step}: {status:?}"),
            }
        }
        set_var("STAND_IN_FAILING_STEP", step.to_string());
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(&body));
        std::process::exit(match (outcome, std::env::var("STAND_IN_FAILED")) {
            (Ok(Ok(())), Err(_)) => NOTHING_FAILED,
            (Ok(_), Ok(_)) => 0,
            _ => 1,
        });
    }
}

fn assert_right(set: &mut EventSet, work: impl FnOnce(), expected: &[f64]) -> Result<()> {
    set.start()?;
    work();
    let (read, stopped) = (set.read().cloned(), set.stop());
    for readings in read.iter().chain(&stopped) {
        for (reading, expected) in readings.iter().zip(expected) {
            let is_right = reading.value().is_some_and(|it| (it / expected - 1.0).abs() < 1e-4);
            let is_excused = std::env::var("STAND_IN_FAILED").is_ok()
                && (reading.status() == Status::NotCounted || reading.coverage() < 1.0);
            assert!(is_right || is_excused, "{expected} is expected in {readings}");
        }
    }
    read.and(stopped).map(drop)
}

#[test]
fn any_call_into_the_sdk_may_fail() {
    isolated(&[SDKS[0], SDKS[2]], &[], |sdk| {
        with_each_step_failing(|| {
            let machine = Machine::new(sdk, &[MI210, MI300], &[]);
            let mut set = machine.set("SQ_WAVES SQ_WAVES:device=1 TCC_HIT[1] VALUInsts")?;
            machine.hip.init();
            let work = || (0..2).for_each(|gpu| machine.hip.launch(gpu, 64.0, 10.0));
            let rounds = [(); 2].map(|()| assert_right(&mut set, work, &[64.0, 64.0, 128.0, 10.0]));
            drop(set);
            let failed = std::env::var("STAND_IN_FAILED").unwrap_or_default();
            assert!(machine.hip.gpus_counting() == 0 || failed.ends_with("stop_context"));
            rounds.into_iter().collect()
        });
    });
}

/// With one counter, the first records that the SDK is asked about belong to the sum.
#[test]
fn a_sum_never_lacks_a_record() {
    isolated(&[SDKS[1]], &[], |sdk| {
        with_each_step_failing(|| {
            let machine = Machine::new(sdk, &[MI210], &[]);
            let mut set = machine.set("SQ_WAVES")?;
            machine.hip.init();
            assert_right(&mut set, || machine.hip.launch(0, 64.0, 10.0), &[64.0])
        });
    });
}

#[test]
#[ignore = "needs tests/rig/fake-amdgpu and AMD's packages"]
fn any_call_into_the_smi_library_may_fail() {
    isolated(&[OLD, NEW], &[RIG], |release| {
        let (root, real) = (tempfile::tempdir().unwrap(), smi_root(release));
        std::fs::create_dir(root.path().join("lib")).unwrap();
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", "-o"]).arg(root.path().join("lib/librocm_smi64.so"));
        cc.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/amd/stand_in/smi_steps.c"));
        for folder in ["lib", "lib/x86_64-linux-gnu"].map(|folder| real.join(folder)) {
            cc.arg("-L").arg(&folder).arg(format!("-Wl,-rpath,{}", folder.display()));
        }
        assert!(
            cc.args(["-Wl,--no-as-needed", "-lrocm_smi64", "-ldl"]).status().unwrap().success()
        );
        set_var("PAPI_ROCMSMI_ROOT", root.path());

        with_each_step_failing(|| {
            plant_energy(1_000_000);
            let names = ["GPU_ENERGY", "GPU_POWER:device=1", "temp_current", "gpu_clk_freq_System"];
            let work = || plant_energy(2_000_000);
            assert_right(&mut EventSet::new(names)?, work, &[15.3, 121.0, 45e3, 800e6])
        });
    });
}
