//! Each fault gives its cause and its cure, and the program runs on.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use hwcounters::internal::Host;
use hwcounters::internal::nvidia_workload::{BYTES, Context, Direction};
use hwcounters::{ErrorKind, EventSet, Registry, Status, Target};

use crate::stand_in::{Machine, compile};
use crate::{DEVICE_READ, READ, WRITE, assert_refused};

fn check(machine: &Machine, component: &str) -> hwcounters::Result<()> {
    machine.registry.component(component)?.check()
}

#[test]
fn without_a_driver_every_place_tried_is_named() {
    let root = tempfile::tempdir().unwrap();
    let registry = Registry::from(Host::at(root.path()));
    for (event, library) in
        [("cuda:::dram__bytes_read.sum", "libcuda.so"), ("nvml:::power", "libnvidia-ml.so")]
    {
        let built = EventSet::builder().registry(&registry).event(event).build();
        assert_refused(
            built,
            ErrorKind::Unavailable,
            &[library, "loader's path", "/usr/local/nvidia", "driver"],
        );
    }
}

#[test]
fn a_preset_with_no_gpu_of_any_vendor_is_refused_in_one_short_line() {
    let root = tempfile::tempdir().unwrap();
    let refusal = |host| {
        let registry = Registry::from(host);
        ["GPU_POWER", READ]
            .map(|name| EventSet::builder().registry(&registry).event(name).build().unwrap_err())
    };
    for error in refusal(Host::at(root.path())) {
        assert!(error.message().ends_with(": found no NVIDIA driver and no AMD GPU"), "{error}");
        assert!(error.to_string().len() < 150, "{error}");
    }
    let [named, _] = refusal(Host::at(root.path()).with_var("PAPI_NVML_MAIN", "/nowhere.so"));
    assert!(named.message().contains("/nowhere.so") && !named.message().contains("AMD"), "{named}");
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn a_library_without_a_gpu_is_disabled_with_its_path() {
    let machine = Machine::new().showing(&[]);
    assert_refused(
        check(&machine, "cuda"),
        ErrorKind::Unavailable,
        &["libcuda.so.1", "no NVIDIA GPU"],
    );
    assert_refused(
        check(machine.set("no cards", 1), "nvml"),
        ErrorKind::Unavailable,
        &["no NVIDIA GPU"],
    );
    assert_refused(
        check(machine.set("no kernel driver", 1), "nvml"),
        ErrorKind::Unavailable,
        &["kernel driver"],
    );
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn lack_of_permission_names_the_drivers_setting_and_spares_nvml() {
    let machine = Machine::new();
    machine.set("forbidden", 1);
    let cure = ["NVreg_RestrictProfilingToAdminUsers=0"];
    assert_refused(check(&machine, "cuda"), ErrorKind::Permission, &cure);
    assert_refused(machine.builder(&[READ]).build(), ErrorKind::Permission, &cure);
    assert_eq!(machine.started(&["GPU_POWER"]).stop().unwrap()[0].value(), Some(100.0));
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn counters_held_by_another_profiler_are_an_error_until_it_lets_go() {
    for (event, has_context) in [(READ, true), (READ, false), (DEVICE_READ, true)] {
        let machine = Machine::new();
        let _early = has_context.then(|| machine.work(0, Context::Primary));
        let mut set = machine.set("busy", 1).builder(&[event]).build().unwrap();
        assert_refused(check(&machine, "cuda"), ErrorKind::Busy, &["another profiler"]);
        assert_refused(set.start(), ErrorKind::Busy, &["another profiler", "dcgmi"]);
        assert_eq!(machine.set("busy", 0).get("subscribed"), 0);
        set.start().unwrap();
        machine.work(0, Context::Primary).stream(Direction::Read).unwrap();
        assert_eq!(set.stop().unwrap()[0].count(), Some(BYTES));
    }
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn nsight_systems_in_the_process_is_named_as_the_cause() {
    let machine = Machine::new();
    let built = machine.set("under Nsight Systems", 1).builder(&[READ]).build();
    let started = built.and_then(|mut set| set.start());
    assert_refused(started, ErrorKind::Busy, &["Nsight Systems", "nvml events work"]);
    assert_eq!(machine.started(&["GPU_POWER"]).stop().unwrap()[0].value(), Some(100.0));
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn counters_taken_before_the_context_appears_are_an_error_and_not_a_zero() {
    let machine = Machine::new();
    let mut set = machine.started(&[READ]);
    let work = machine.set("busy", 1).work(0, Context::Primary);
    work.stream(Direction::Read).unwrap();
    assert_refused(set.stop(), ErrorKind::Busy, &["another profiler"]);
    assert_eq!(set.read().unwrap()[0].status(), Status::NotCounted);
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn a_device_out_of_range_is_refused_with_the_range() {
    let machine = Machine::new();
    for event in
        ["cuda:::dram__bytes_read.sum:device=4", "nvml:::power:device=4", "GPU_POWER:device=4"]
    {
        assert_refused(
            machine.builder(&[event]).build(),
            ErrorKind::NoSuchTarget,
            &["GPU 4", "0 to 3"],
        );
    }
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn an_unfit_cupti_or_gpu_is_disabled_with_the_reason() {
    let lacking = Machine::without_cupti(&compile("WITHOUT_DECODE"));
    lacking.install("usr/local/cuda/lib64/libcupti.so.13");
    assert_refused(
        check(&lacking, "cuda"),
        ErrorKind::Unavailable,
        &["cuptiRangeProfilerDecodeData"],
    );
    assert_refused(
        check(Machine::new().set("old cupti", 1), "cuda"),
        ErrorKind::Unavailable,
        &["CUDA 12.6"],
    );
    assert_refused(
        check(Machine::new().set("confidential", 1), "cuda"),
        ErrorKind::Unavailable,
        &["confidential"],
    );
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn what_a_scope_cannot_count_is_refused_when_built() {
    let machine = Machine::new();
    let launched = |event| machine.builder(&[event]).target(Target::Launched).build();
    assert_refused(
        launched("PAPI_CUDA_FP32_FMA"),
        ErrorKind::Unavailable,
        &["whole device", "inside the program"],
    );
    assert_refused(launched("dram__read_share"), ErrorKind::Unavailable, &["do not add up"]);
    assert_refused(
        launched("dram__bytes_read:scope=process"),
        ErrorKind::Unsupported,
        &["another process"],
    );
    assert_refused(
        launched("cuda:::dram__bytes_read:scope=gpu"),
        ErrorKind::InvalidInput,
        &["process or device"],
    );
    assert_refused(
        machine.builder(&[READ, DEVICE_READ]).build(),
        ErrorKind::DoesNotFit,
        &["both scopes"],
    );
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn nan_and_a_failed_range_are_not_counted_and_counting_goes_on() {
    let machine = Machine::new();
    let work = machine.work(0, Context::Primary);
    let mut set = machine.set("nan", 1).started(&[READ]);
    work.stream(Direction::Read).unwrap();
    assert_eq!(set.read().unwrap()[0].value(), None);
    machine.set("nan", 0).set("pop fails", 1);
    assert_refused(set.read(), ErrorKind::System, &["cuptiRangeProfilerPopRange"]);
    machine.set("pop fails", 0);
    work.stream(Direction::Read).unwrap();
    let readings = set.stop().unwrap();
    assert_eq!((readings[0].count(), readings[0].status()), (Some(BYTES), Status::Estimated));
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn lost_samples_lower_the_coverage_and_are_not_made_up() {
    for (fault, amount) in [("samples to drop", 20), ("overflow", 1)] {
        let machine = Machine::new();
        let (work, mut set) = (machine.work(0, Context::Primary), machine.started(&[DEVICE_READ]));
        machine.set(fault, amount);
        set.read().unwrap();
        work.stream(Direction::Read).unwrap();
        let readings = set.stop().unwrap();
        assert_eq!(
            (readings[0].count(), readings[0].status()),
            (Some(BYTES), Status::Estimated),
            "{fault}"
        );
        assert!(readings[0].coverage() < 1.0);
    }
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn a_sampler_that_falls_silent_is_replaced_without_a_read() {
    let machine = Machine::new();
    let (work, mut set) = (machine.work(0, Context::Primary), machine.started(&[DEVICE_READ]));
    machine.set("silent", 1);
    let is_replaced = |_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        machine.get("sessions") == 2
    };
    assert!((0..3000).any(is_replaced));
    set.read().unwrap();
    work.stream(Direction::Read).unwrap();
    let readings = set.stop().unwrap();
    assert_eq!((readings[0].count(), readings[0].status()), (Some(BYTES), Status::Estimated));
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn a_panic_inside_a_session_does_not_hide_the_threads_later_launches() {
    /// It is the program's own code, and runs while the session is locked.
    struct PanickingLogger;
    thread_local!(static IS_ARMED: Cell<bool> = const { Cell::new(false) });
    impl log::Log for PanickingLogger {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }
        fn log(&self, _: &log::Record<'_>) {
            assert!(!IS_ARMED.take(), "planted");
        }
        fn flush(&self) {}
    }
    let machine = Machine::new();
    let (mut running, mut joining) =
        (machine.started(&[READ]), machine.builder(&[WRITE]).build().unwrap());
    log::set_logger(&PanickingLogger).unwrap();
    log::set_max_level(log::LevelFilter::Debug);
    IS_ARMED.set(true);
    catch_unwind(AssertUnwindSafe(|| joining.start())).unwrap_err();
    log::set_max_level(log::LevelFilter::Off);

    machine.work(0, Context::Created).stream(Direction::Read).unwrap();
    let readings = running.stop().unwrap();
    assert_eq!((readings[0].count(), readings[0].status()), (Some(BYTES), Status::Exact));
}
