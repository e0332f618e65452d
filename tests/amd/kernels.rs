//! `--kernels`, `--dispatches`, `--trace` and regions that do not wait, on the stand-in.

use hwcounters::{ErrorKind, KernelProfile};
use serde_json::{Value, json};
use test_support::perfetto::{self, ARROWS, COMPLAINTS};

use crate::isolate::{assert_says, isolated, set_var};
use crate::launched::{become_model, compile, named, numbers};
use crate::papi_program::run_counted;
use crate::rig::{RIG, file};
use crate::stand_in::{MI300, MI350, RADEON_9070, Runtime, SDKS, rocm_path};

const ADD: &str = "vector_add(float*, float*, int)";
const SCALE: &str = "void scale<2>(float*)";
const INIT: &str = "init(float*)";

fn run(options: &str, program: &str) -> Value {
    run_counted(options, program, "").1
}

/// Each row's name, GPU, calls and values, in that order.
fn table(results: &Value) -> Vec<(&str, u64, u64, Vec<f64>)> {
    let rows = results["kernels"].as_array().unwrap().iter().map(|row| {
        let values = row.get("values").map(numbers).unwrap_or_default();
        let values = values.into_iter().map(|value| value.unwrap_or(-1.0)).collect();
        (
            row["name"].as_str().unwrap(),
            row["device"].as_u64().unwrap(),
            row["calls"].as_u64().unwrap(),
            values,
        )
    });
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|row| (row.0, row.1));
    rows
}

/// The launches that a counter file selects: each one's number and first value.
fn selected(program: &str, counter_file: &str) -> (Vec<(u64, f64)>, Value) {
    std::fs::write(file("pmc"), counter_file).unwrap();
    let (input, output) = (file("pmc"), file("dispatches.csv"));
    let results =
        run(&format!("-i {} --dispatches {}", input.display(), output.display()), program);
    let rows = csv::Reader::from_path(output).unwrap().into_records().map(Result::unwrap);
    let mut rows: Vec<_> =
        rows.map(|row| (row[0].parse().unwrap(), row[6].parse().unwrap_or(-1.0))).collect();
    rows.sort_by_key(|row| row.0);
    (rows, results)
}

#[test]
#[ignore = "amd: needs tests/rig/fake-amdgpu and libhwcounters_inject.so"]
fn each_kernel_gets_its_exact_counts_though_they_come_after_the_program_has_ended() {
    isolated(&SDKS, &[RIG], |sdk| {
        let program = compile("kernels.c", sdk, &[]);
        let results = run(
            "--kernels --markers -e SQ_WAVES,GPU_MEM_READ_BYTES,VALUInsts,TCC_HIT[1]",
            &program,
        );
        let of = |waves: f64| vec![waves, 1024.0 * waves, 10.0, 2.0 * waves];
        let expected = [
            ("copy host to device", 1, 1, vec![]),
            (INIT, 0, 1, of(4096.0)),
            (INIT, 1, 1, of(32.0)),
            (ADD, 1, 3, of(384.0)),
            (SCALE, 1, 3, of(3072.0)),
        ];
        assert_eq!(table(&results), expected);
        let total = named(&results["totals"], "SQ_WAVES");
        assert_eq!(
            (total["value"].as_u64(), total["status"].as_str()),
            (Some(7584), Some("exact"))
        );
        let regions = results["regions"].as_array().unwrap();
        let add = regions.iter().find(|region| region["path"][0] == "add").unwrap();
        assert_eq!(numbers(&add["values"]), of(384.0).into_iter().map(Some).collect::<Vec<_>>());
        assert!(add["gpu_seconds"].as_f64() >= Some(300e-6), "{add}");
    });
}

#[test]
#[ignore = "amd: needs tests/rig/fake-amdgpu and libhwcounters_inject.so"]
fn rocprofs_files_select_the_launches_that_rocprof_would() {
    isolated(&["90010", "90402"], &[RIG], |gfx| {
        become_model(gfx.parse().unwrap());
        let program = compile("kernels.c", SDKS[1], &[]);
        let (launches, results) = selected(&program, include_str!("../samples/pmc-filtered.txt"));
        assert_eq!(launches, [(1, 64.0), (3, 128.0)]);
        assert_eq!(table(&results), [(ADD, 1, 2, vec![192.0, 10.0, 20.0, 2.5, 192.0, 192.0])]);

        let on_gpu_0 = selected(&program, include_str!("../samples/pmc-classic.txt")).0;
        assert_eq!(on_gpu_0, [(7, 4096.0)]);
        let jobs = "jobs:\n- pmc: [SQ_WAVES]\n  kernel_exclude_regex: ^init\n  kernel_iteration_range: '[2-3]'";
        assert_eq!(selected(&program, jobs).0, [(3, 128.0), (4, 1024.0), (5, 192.0), (6, 1024.0)]);
    });
}

#[test]
#[ignore = "amd: needs tests/rig/fake-amdgpu and libhwcounters_inject.so"]
fn the_roofline_and_the_flops_are_counted_in_passes_on_every_instinct() {
    isolated(&["90010", "90402", "90500"], &[RIG], |gfx| {
        let gfx = gfx.parse().unwrap();
        become_model(gfx);
        let program = compile("kernels.c", SDKS[2], &[]);
        let results = run("--kernels -g GPU_ROOFLINE,GPU_FLOPS", &program);
        let kernel = named(&results["kernels"], SCALE);
        let has_fp8 = [MI300, MI350].contains(&gfx);
        let matrix = 14 + 15 + 16 + 17 + if has_fp8 { 18 } else { 0 };
        let flops = f64::from(64 * (13 + 33 + 53) + 512 * matrix);
        let intensity = named(&kernel["derived"], "GPU arithmetic intensity");
        assert_eq!(
            (intensity["value"].as_f64(), results["passes"].as_u64()),
            (Some(flops / 1536.0), Some(if has_fp8 { 3 } else { 2 }))
        );
        assert!(named(&kernel["derived"], "GPU FP64 rate")["value"].as_f64() > Some(0.0));
    });
}

#[test]
#[ignore = "amd: needs tests/rig/fake-amdgpu and libhwcounters_inject.so"]
fn a_trace_has_hips_calls_then_the_kernels_and_copies_that_they_launched() {
    isolated(&[SDKS[0], SDKS[2]], &[RIG], |sdk| {
        let program = compile("kernels.c", sdk, &[]);
        run(
            &format!(
                "--kernels --markers -e OS_TASK_CLOCK --trace {}",
                file("trace.json").display()
            ),
            &program,
        );
        let trace: Value =
            serde_json::from_slice(&std::fs::read(file("trace.json")).unwrap()).unwrap();
        let events = trace.get("traceEvents").unwrap_or(&trace).as_array().unwrap();
        let spans = |name: &str| {
            let slices = events.iter().filter(|event| event["name"] == name && event["ph"] == "X");
            let span = |it: &Value| {
                (
                    it["ts"].as_f64().unwrap(),
                    it["ts"].as_f64().unwrap() + it["dur"].as_f64().unwrap(),
                )
            };
            slices.map(span).collect::<Vec<_>>()
        };
        let (calls, adds, waits) =
            (spans("hipLaunchKernel"), spans(ADD), spans("hipDeviceSynchronize"));
        assert_eq!(
            [calls.len(), adds.len(), waits.len(), spans("copy host to device").len()],
            [8, 3, 1, 1]
        );
        assert!(calls[1].0 <= adds[0].0 && adds[2].1 <= waits[0].1, "{calls:?} {adds:?} {waits:?}");
        // Regions have a clock of their own.
        let region = events.iter().find(|event| event["name"] == "add").unwrap();
        assert!((region["ts"].as_f64().unwrap() - calls[1].0).abs() < 10e6);
        assert_eq!(perfetto::ask(&file("trace.json"), COMPLAINTS), json!([]));
        let arrows = perfetto::ask(&file("trace.json"), ARROWS).to_string();
        assert_eq!(arrows.matches(ADD).count(), 3, "{arrows}");
    });
}

#[test]
#[ignore = "amd: needs tests/rig/fake-amdgpu and libhwcounters_inject.so"]
fn regions_that_do_not_wait_share_the_samples_out_and_leave_a_capture_alone() {
    isolated(&[SDKS[1]], &[RIG], |sdk| {
        let program = compile("kernels.c", sdk, &[]);
        let counted =
            |options: &str| run_counted(&format!("--markers {options}"), &program, "graph");
        assert_eq!(counted("-e SQ_WAVES:device=1").0, "capture: 901");
        assert_eq!(counted("-g GPU").0, "capture: 0");
        assert_eq!(counted("--kernels -e SQ_WAVES").0, "capture: 0");

        for event in ["SQ_WAVES", "SQ_WAVES:device=1"] {
            // A sample can be taken late, and then falls to the wrong kernel.
            let is_close = (0..5).any(|_| {
                let (printed, results) = counted(&format!("--no-gpu-wait -e {event}"));
                assert_eq!(printed, "capture: 0");
                assert_eq!(named(&results["totals"], event)["value"], 160 * 65536, "{results}");
                [("short", 40.0), ("long", 120.0)].iter().all(|(name, millions)| {
                    let mut regions = results["regions"].as_array().unwrap().iter();
                    let value =
                        named(&regions.find(|it| it["path"][0] == *name).unwrap()["values"], event);
                    assert_eq!(value["status"], "estimated");
                    (value["value"].as_f64().unwrap() / (millions * 65536.0) - 1.0).abs() < 0.25
                })
            });
            assert!(is_close, "{event}");
        }
    });
}

#[test]
#[ignore = "amd: needs tests/rig/fake-amdgpu and libhwcounters_inject.so"]
fn results_that_never_come_are_reported_as_missing() {
    isolated(&[SDKS[1]], &[RIG], |sdk| {
        let program = compile("program.c", sdk, &[]);
        set_var("STAND_IN_LOSES_RESULTS", "1");
        let results = run("--kernels -e SQ_WAVES", &program);
        assert!(
            results["notes"].to_string().contains("1 of the launches are missing"),
            "{results}"
        );
        assert_ne!(named(&results["totals"], "SQ_WAVES")["status"], "exact");
    });
}

#[test]
#[ignore = "amd: needs a mount namespace for tests/rig/fake-amdgpu"]
fn a_profile_counts_a_block_of_code_and_gives_way_to_an_event_set() {
    isolated(&SDKS, &[RIG], |sdk| {
        set_var("ROCM_PATH", rocm_path(sdk));
        let hip = Runtime::load(&rocm_path(sdk));
        let too_many = KernelProfile::start(&["GPU_FP_OPS"]).unwrap_err();
        assert_says(&too_many, ErrorKind::DoesNotFit, &["counters-stat --kernels"]);
        hip.launch(1, 4.0, 1.0);

        let profile = KernelProfile::start(&["SQ_WAVES"]).unwrap();
        assert_eq!(KernelProfile::start(&["TCC_HIT"]).unwrap_err().kind(), ErrorKind::Busy);
        hip.launch(1, 64.0, 1.0);
        let mut set = hwcounters::EventSet::new(["SQ_WAVES"]).unwrap();
        set.start().unwrap();
        hip.launch(0, 32.0, 1.0);
        assert_eq!(set.stop().unwrap()[0].count(), Some(32));
        let kernels = profile.stop().unwrap();
        let mut rows: Vec<_> =
            kernels.iter().map(|it| (it.device(), it.calls(), it.readings()[0].count())).collect();
        rows.sort();
        assert_eq!(rows, [(0, 1, None), (1, 1, Some(64))]);
        assert!(kernels.notes().concat().contains("an event set has their GPU's counters"));
        assert_eq!(hip.function::<extern "C" fn() -> i32>("stand_in_is_serializing")(), 0);
    });
}

#[test]
#[ignore = "amd: needs tests/rig/fake-amdgpu and libhwcounters_inject.so"]
fn of_two_processes_on_one_gpu_the_second_is_only_timed() {
    isolated(&[SDKS[1]], &[RIG], |sdk| {
        let program = compile(
            "program.c",
            sdk,
            &["-DTHEN=(getenv(\"CHILD\") ? 0 : system(getenv(\"THEN\")))"],
        );
        set_var("THEN", format!("CHILD=1 {program}"));
        let results = run("--kernels -e SQ_WAVES", &program);
        let kernel = named(&results["kernels"], "kernel()");
        assert!(kernel["calls"] == 4 && kernel["values"][0]["status"] != "exact", "{kernel}");
        assert!(results["notes"].to_string().contains("another process is counting"), "{results}");
    });
}

#[test]
#[ignore = "amd: needs tests/rig/fake-amdgpu and libhwcounters_inject.so"]
fn a_forked_child_exits_and_its_parent_counts_on() {
    isolated(&SDKS, &[RIG], |sdk| {
        let then = "-DTHEN=({ int status; if (!fork()) exit(0); wait(&status); \
            stand_in_launch(8, 1, 0, 0); status; })";
        let program = compile("program.c", sdk, &[then, "-includeunistd.h", "-includesys/wait.h"]);
        assert_eq!(
            table(&run("--kernels -e SQ_WAVES", &program)),
            [("kernel()", 1, 3, vec![264.0])]
        );
    });
}

#[test]
#[ignore = "amd: needs tests/rig/fake-amdgpu and libhwcounters_inject.so"]
fn a_radeons_narrow_counters_give_estimates_for_kernels_too() {
    isolated(&[SDKS[2]], &[RIG], |sdk| {
        become_model(RADEON_9070);
        let results = run("--kernels -e SQ_WAVES,TCC_HIT", &compile("kernels.c", sdk, &[]));
        let values = &named(&results["kernels"], SCALE)["values"];
        assert_eq!([&values[0]["status"], &values[1]["status"]], ["estimated", "exact"]);
    });
}
