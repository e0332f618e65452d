//! Regions that do not wait, and when they still do.

use test_support::run::{File, visible_in};
use test_support::{assert_has, output_of, paths};

use crate::READ;
use crate::launched::{Node, assert_value, json_of, named};

const STEP: &str = "gpu=0 push=step push=forward kernel=a,40000000 pop sleep=2 push=backward thread=pool kernel=b,80000000 join pop \
    sleep=2 push=idle pop pop";

#[track_caller]
fn assert_step_is_shared_out(file: &File) {
    for (path, bytes) in
        [("step", 120e6), ("step/forward", 40e6), ("step/backward", 80e6), ("step/idle", 0.0)]
    {
        let region = file.region(path);
        assert_value(&region["values"], READ, bytes, "estimated");
        assert_eq!(region["gpu_seconds"], bytes / 1e9, "{path}");
    }
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn a_group_is_shared_out_by_the_kernels_that_each_region_launched() {
    let node = Node::with_gpus("0");
    let mut stat = node.stat_command("--json -o - --markers -g GPU", STEP);
    // One wait would outlast the test.
    let file = json_of(stat.env("STAND_IN_WAIT_MS", "3000000"));
    assert_step_is_shared_out(&file);
    assert_value(&file.0["totals"], READ, 120e6, "exact");
    let backward = file.region("step/backward");
    assert_value(&backward["derived"], "GPU memory read bandwidth", 1.0, "estimated");
    let watts = named(&backward["derived"], "Mean GPU power")["value"].as_f64().unwrap();
    assert!((50.0..200.0).contains(&watts), "{watts}");
    assert_has(&file.notes(), &["a sample of GPU_ENERGY lasts", "step/forward"]);
    assert!(!file.notes().contains(READ));
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn samples_are_shared_out_across_a_device_reset() {
    let script = STEP.replace("push=backward", "reset gpu=0 push=backward") + " reset";
    assert_step_is_shared_out(&Node::with_gpus("0").stat("--markers -g GPU", &script));
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn kernels_meet_their_samples_where_cupti_has_another_clock() {
    let node = Node::with_gpus("0");
    let file =
        json_of(node.stat_command("--json -o - --markers -g GPU", STEP).env("STAND_IN_WSL", "1"));
    let backward = file.region("step/backward");
    let bytes = named(&backward["values"], READ)["value"].as_f64().unwrap();
    let watts = named(&backward["derived"], "Mean GPU power")["value"].as_f64().unwrap();
    assert!((bytes / 80e6 - 1.0).abs() < 0.1 && (50.0..200.0).contains(&watts), "{backward}");
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn work_for_another_threads_region_or_a_range_does_not_vanish() {
    let script = "gpu=0 push=step thread=pt_autograd_0 push=recompute kernel=a,16000 pop join \
        thread=loader push=load kernel=b,32000 pop join pop start=upload copy=8000 end kernel=c,160";
    let file = Node::with_gpus("0").stat(&format!("--markers --no-gpu-wait -e {READ}"), script);
    let seconds = ["step", "recompute", "load", "upload"]
        .map(|path| file.region(path)["gpu_seconds"].clone());
    assert_eq!(seconds, [16e-6, 16e-6, 32e-6, 8e-6]);
    assert!(named(&file.region("load")["values"], READ)["value"].as_u64() > Some(0));
    assert_has(&file.notes(), &["a sample of GPU_MEM_READ_BYTES lasts 0.1 ms", "\"step\""]);
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn another_programs_traffic_is_in_no_region_and_its_event_is_named() {
    let node = Node::with_gpus("0");
    let other = "await=idle gpu=0 kernel=b,40000000 sleep=50 touch=done";
    let mut other = node.program(other).spawn().unwrap();
    let script = "gpu=0 push=a kernel=a,8000000 pop sleep=20 touch=idle await=done";
    let file = node.stat("--markers -g GPU", script);
    assert!(other.wait().unwrap().success());
    assert_value(&file.region("a")["values"], READ, 8e6, "estimated");
    assert_has(&file.notes(), &["much of GPU_MEM_READ_BYTES fell outside"]);
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn named_counters_stay_exact_and_the_flags_and_the_variable_choose() {
    let node = Node::with_gpus("0");
    for (flags, variable, event, waits) in [
        ("-e GPU_MEM_READ_BYTES", "", READ, true),
        ("-e GPU_MEM_READ_BYTES -g GPU", "", READ, true),
        ("-e GPU_ENERGY", "", "GPU_ENERGY", false),
        ("-g GPU --gpu-wait", "0", READ, true),
        ("-g GPU", "1", READ, true),
        ("-e GPU_MEM_READ_BYTES", "0", READ, false),
        ("-e GPU_MEM_READ_BYTES --gpu-wait --no-gpu-wait", "1", READ, false),
    ] {
        let mut stat = node.stat_command(
            &format!("--json -o - --markers {flags}"),
            "gpu=0 push=a kernel=a,1600 pop",
        );
        let file = json_of(stat.env("HWCOUNTERS_GPU_WAIT", variable));
        let status = &named(&file.region("a")["values"], event)["status"];
        let has_waited = file.region("a")["gpu_seconds"].is_null();
        assert_eq!((has_waited, status == "exact"), (waits, waits), "{flags}");
    }
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn what_cannot_be_sampled_waits_and_long_waits_are_told() {
    let node = Node::with_gpus("0");
    let flags = "--json -o - --markers --no-gpu-wait --trace trace.json -e PAPI_CUDA_FP32_FMA";
    let mut stat = node.stat_command(flags, "gpu=0 push=a kernel=fma_f32,1600 pop");
    let file = json_of(stat.env("STAND_IN_WAIT_MS", "300"));
    assert_value(&file.region("a")["values"], "PAPI_CUDA_FP32_FMA", 100.0, "exact");
    assert_has(
        &file.notes(),
        &["regions wait for the GPU", "whole device", "regions spent", "--no-gpu-wait"],
    );
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn with_no_records_a_region_has_no_value() {
    let file =
        Node::with_gpus("0").stat("--markers -g GPU", "subscribe gpu=0 push=a kernel=a,1600 pop");
    assert_eq!(named(&file.region("a")["values"], READ)["status"], "not_counted");
    assert!(file.region("a")["gpu_seconds"].is_null());
    assert_value(&file.0["totals"], READ, 1600.0, "exact");
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn the_variable_does_the_same_with_no_launcher() {
    let node = Node::with_gpus("0");
    let mut program = node.program(STEP);
    program.env("NVTX_INJECTION64_PATH", paths::built().join("libhwcounters_inject.so"));
    program.envs([
        ("HWCOUNTERS_EVENTS", READ),
        ("HWCOUNTERS_GPU_WAIT", "0"),
        ("HWCOUNTERS_OUTPUT", "out"),
    ]);
    output_of(program.env("STAND_IN_WAIT_MS", "3000000"));
    assert_step_is_shared_out(&File::read(&visible_in(&node.path("out")).next().unwrap()));
    let report = File(serde_json::from_str(&node.report("--json out")).unwrap());
    assert_step_is_shared_out(&report);
    assert_value(&report.0["totals"], READ, 120e6, "exact");
}
