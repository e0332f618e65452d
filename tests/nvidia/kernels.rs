//! The table of kernels: their times, their counts, and which are selected.

use serde_json::{Value, json};
use test_support::perfetto::{self, ARROWS, COMPLAINTS};
use test_support::run::File;
use test_support::{assert_has, output_of, write_file};

use crate::READ;
use crate::launched::{Node, assert_value, json_of, named, names};

const ADD: &str = "vector_add(float*, int)";
const MIXED: &str = "gpu=0 kernel=init,1600 kernel=_Z10vector_addPfi,16000,3 copy=4000 kernel=scale,3200 kernel=_Z10vector_addPfi,32000";

/// Each kernel as `NAME*CALLS`.
fn calls(file: &File) -> Vec<String> {
    let kernels = file.0["kernels"].as_array().into_iter().flatten();
    kernels.map(|it| format!("{}*{}", it["name"].as_str().unwrap(), it["calls"])).collect()
}

fn kernel<'a>(file: &'a File, name: &str) -> &'a Value {
    named(&file.0["kernels"], name)
}

fn read(file: &File, name: &str) -> (Value, Value) {
    let value = named(&kernel(file, name)["values"], READ);
    (value["value"].clone(), value["status"].clone())
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn kernels_copies_and_graphs_are_timed_longest_first() {
    let script =
        format!("{MIXED} refused=never,16 capture kernel=scale,3200 captured replay replay");
    let file = Node::with_gpus("0").stat("--kernels -e OS_TASK_CLOCK", &script);
    assert_eq!(calls(&file), [&format!("{ADD}*4"), "scale*3", "copy host to device*1", "init*1"]);
    assert_eq!(
        (&kernel(&file, ADD)["seconds"], &kernel(&file, ADD)["device"]),
        (&json!(80e-6), &json!(0))
    );
    assert_eq!(kernel(&file, "scale")["graph_calls"], 2);
    assert_eq!(kernel(&file, "copy host to device")["bytes"], 4000);
    assert_eq!(file.notes(), "");
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn each_kernel_has_exact_counts_its_own_time_and_metrics() {
    let script = format!("push=all {MIXED} refused=never,16 push=many kernel=tiny,16,2500 pop pop");
    let file = Node::with_gpus("0").stat("--kernels --markers -g GPU", &script);
    assert_eq!(read(&file, ADD), (json!(80_000), json!("exact")));
    assert_eq!(read(&file, "tiny"), (json!(40_000), json!("exact")));
    // Its trace is a millisecond longer for each call.
    assert_eq!(kernel(&file, ADD)["seconds"], 80e-6);
    assert_value(&kernel(&file, ADD)["derived"], "GPU memory read bandwidth", 1.0, "exact");
    assert_value(&file.0["totals"], READ, 124_800.0, "exact");
    let many = file.region("all/many");
    assert_value(&many["values"], READ, 40_000.0, "exact");
    assert_value(&many["derived"], "GPU memory read bandwidth", 1.0, "exact");
    assert_eq!(many["gpu_seconds"], 40e-6);
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn graphs_and_collectives_are_timed_but_not_counted() {
    let script = "gpu=0 kernel=a,160 capture kernel=a,160 captured replay kernel=ncclDevKernel_Sum,320 kernel=b,480";
    let node = Node::with_gpus("0");
    let file = node.stat(&format!("--kernels -e {READ}"), script);
    assert_eq!(read(&file, "b"), (json!(480), json!("exact")));
    assert_eq!(read(&file, "a"), (json!(160), json!("estimated")));
    assert_eq!(read(&file, "ncclDevKernel_Sum"), (json!(null), json!("not_counted")));
    assert_eq!(named(&file.0["totals"], READ)["coverage"], 0.5);
    assert_has(&file.notes(), &["CUDA graphs are timed but not counted", "collectives"]);
    let file = node.stat(&format!("--kernel-name nccl -e {READ}"), script);
    assert_eq!(read(&file, "ncclDevKernel_Sum"), (json!(320), json!("exact")));
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn flags_and_counter_files_select_launches() {
    let node = Node::with_gpus("0");
    write_file(node.path("pmc.txt"), format!("pmc: {READ}\nrange: 2 : 6\nkernel: vector_add\n"));
    let script = format!("push=first {MIXED} pop push=second kernel=scale,16 pop");
    for (flags, calls_of_add, bytes) in [
        ("-i pmc.txt", 3, 64_000),
        ("--launch-range 1:4", 3, 48_000),
        ("--kernel-name vector --kernel-iterations 1,4", 2, 48_000),
        ("--kernel-include ^vec.*int --kernel-region first", 4, 80_000),
        ("--kernel-exclude init|scale", 4, 80_000),
    ] {
        let events = if flags.starts_with("-i") { "" } else { "-e GPU_MEM_READ_BYTES" };
        let file = node.stat(&format!("{events} {flags}"), &script);
        assert_eq!(calls(&file), [format!("{ADD}*{calls_of_add}")], "{flags}");
        assert_eq!(read(&file, ADD), (json!(bytes), json!("exact")), "{flags}");
        assert_has(&file.notes(), &["selected launches alone"]);
    }
    assert_eq!(calls(&node.stat("--kernel-region second", &script)), ["scale*1"]);
    assert_has(&node.stat("--kernel-name none", &script).notes(), &["no launch was selected"]);
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn further_passes_fill_the_same_rows_and_say_if_the_launches_differ() {
    let node = Node::with_gpus("0");
    let flags = format!("--markers --dispatches launches.csv -e PAPI_CUDA_FP32_FMA,{READ}");
    let script = "gpu=0 kernel==sum,320 push=loop kernel=fma_f32,1600,2 pop once=first";
    let file = node.stat(&flags, script);
    assert_eq!(file.0["passes"], 2);
    assert_value(&kernel(&file, "fma_f32")["values"], "PAPI_CUDA_FP32_FMA", 200.0, "exact");
    let rows = format!(
        "dispatch,kernel,device,rank,region,duration_ns,PAPI_CUDA_FP32_FMA,{READ}\n\
         0,'=sum,0,,,320,0,320\n1,fma_f32,0,,loop,1600,100,1600\n2,fma_f32,0,,loop,1600,100,1600\n"
    );
    assert_eq!(std::fs::read_to_string(node.path("launches.csv")).unwrap(), rows);

    write_file(node.path("first"), "");
    let file = node.stat(&flags, script);
    assert_has(&file.notes(), &["did not launch the same kernels", "extra"]);
    assert_eq!(read(&file, "extra").1, "estimated");
    assert!(
        std::fs::read_to_string(node.path("launches.csv"))
            .unwrap()
            .ends_with("3,extra,0,,,16,,16\n")
    );

    // A pass that patches kernels cannot give their times.
    let file = node.stat("--kernels -e PAPI_CUDA_FP32_FMA", script);
    assert_eq!(
        (&file.0["passes"], &kernel(&file, "fma_f32")["seconds"]),
        (&json!(2), &json!(3.2e-6))
    );
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn counts_that_cannot_be_trusted_are_left_out_with_a_reason() {
    for (setting, why) in [("extra range", "one for one"), ("busy", "another profiler holds")] {
        let node = Node::with_gpus("0");
        let mut stat =
            node.stat_command(&format!("--json -o - --kernels -e {READ}"), "gpu=0 kernel=a,160,3");
        let file = json_of(stat.env("STAND_IN_SETTING", setting));
        assert_eq!((calls(&file), read(&file, "a").0), (vec!["a*3".to_owned()], json!(null)));
        assert_has(&file.notes(), &[why]);
    }
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn another_profiler_or_a_kill_never_loses_kernels_unsaid() {
    let node = Node::with_gpus("0");
    let file = node.stat("--kernels", "gpu=0 kernel=a,0,1000 profiler kernel=b,0,7");
    assert_has(&file.notes(), &["launches are missing", "torch.profiler", "hwcounters gave way"]);
    assert_eq!(
        (&file.0["lost"], &kernel(&file, "a")["time"]["status"]),
        (&json!(true), &json!("estimated"))
    );
    let graphs = "gpu=0 capture kernel=g,0 captured replay sleep=300 profiler replay replay replay";
    assert_has(&node.stat("--kernels", graphs).notes(), &["3 of the launches are missing"]);
    let file = node.stat("--kernels", "subscribe gpu=0 kernel=a,0");
    assert_has(&file.notes(), &["kernels are not traced", "hwcounters gives way"]);
    // Nsight Systems starts CUDA in a process of its own, which launches nothing.
    for script in ["sleep=1", "gpu=0"] {
        let notes = node.stat("--kernels --markers", script).notes();
        assert_has(&notes, &["no kernel was traced", "took our place", "took its NVTX ranges"]);
    }

    let killed =
        node.stat_command("--json -o - --kernels", "gpu=0 kernel=a,0,1000 kill").output().unwrap();
    let file = File(serde_json::from_slice(&killed.stdout).unwrap());
    assert!(kernel(&file, "a")["calls"].as_u64() > Some(500));
    assert_has(&file.notes(), &["its last kernels may be missing"]);

    let under_nsight = node
        .stat_command("--kernels", "gpu=0")
        .env("CUDA_INJECTION64_PATH", "/nsight.so")
        .output()
        .unwrap();
    assert_has(&String::from_utf8_lossy(&under_nsight.stderr), &["another profiler", "/nsight.so"]);
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn programs_that_follow_each_other_keep_their_own_rows_over_the_passes() {
    let node = Node::with_gpus("0");
    let mut stat = node.command(test_support::paths::built().join("counters-stat"));
    stat.args([
        "--dispatches",
        "d.csv",
        "-e",
        &format!("PAPI_CUDA_FP32_FMA,{READ}"),
        "--",
        "sh",
        "-c",
    ]);
    stat.arg("$0 gpu=0 kernel=fma_f32,1600; $0 gpu=0 kernel=fma_f32,320");
    output_of(stat.arg(node.program("").get_program()));
    let rows = std::fs::read_to_string(node.path("d.csv")).unwrap();
    assert_has(&rows, &[",1600,100,1600\n", ",320,20,320\n"]);
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn a_device_reset_loses_no_kernel_and_no_count() {
    let script = "gpu=0 kernel=a,1600,3 reset gpu=0 kernel=a,1600,2 reset";
    let file = Node::with_gpus("0").stat(&format!("--kernels -e {READ}"), script);
    assert_eq!(calls(&file), ["a*5"]);
    assert_eq!(read(&file, "a"), (json!(8000), json!("exact")));
    assert!(file.0["lost"].is_null());
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn a_signal_handler_may_exit_in_the_middle_of_a_launch() {
    let node = Node::with_gpus("0");
    for microseconds in (5000..6000).step_by(100) {
        let script = format!("gpu=0 kernel=a,0 alarm={microseconds} kernel=a,0,10000000");
        assert_eq!(node.stat("--kernels", &script).0["exit_status"], 0);
    }
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn a_trace_has_each_stream_and_an_arrow_from_each_region() {
    let node = Node::with_gpus("0");
    node.stat(
        "--markers --trace trace.json",
        "gpu=0 push=outer push=inner kernel=a,16000 pop copy=100 pop kernel=b,16",
    );
    let trace = File::read(&node.path("trace.json")).0;
    let events = &trace["traceEvents"];
    let (kernel, copy, inner) =
        (named(events, "a"), named(events, "copy host to device"), named(events, "inner"));
    assert_eq!((&kernel["dur"], &kernel["args"]["region"]), (&json!(16.0), &json!("outer/inner")));
    assert_eq!(
        (&copy["args"], &copy["tid"]),
        (&json!({"bytes": 100, "region": "outer"}), &kernel["tid"])
    );
    let all =
        |phase: &'static str| events.as_array().unwrap().iter().filter(move |it| it["ph"] == phase);
    assert!(
        all("M").any(|it| it["tid"] == kernel["tid"] && it["args"]["name"] == "GPU 0 stream 7")
    );
    let (launch, end) = (named(events, "launch"), all("E").next().unwrap());
    assert_eq!((&launch["tid"], &launch["bind_id"]), (&inner["tid"], &kernel["bind_id"]));
    // The two clocks are read one after the other.
    let time = |event: &Value| event["ts"].as_f64().unwrap();
    assert!((time(inner) - 1e5..time(end) + 1e5).contains(&time(kernel)));
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers, Node.js and Perfetto's trace processor"]
fn perfetto_draws_each_arrow_from_any_thread_and_after_a_merge() {
    let node = Node::with_gpus("0");
    // A sleep keeps each launch clear of its region's ends, as the two have clocks of their own.
    let script = "gpu=0 capture kernel=g,16,2 captured push=step sleep=50 kernel=a,16 copy=100 replay \
        thread=pool kernel=b,16 join sleep=50 pop kernel=outside,16";
    let arrows = ["step>a", "step>copy host to device", "step>g", "step>g", ">b"];
    for rank in ["0", "1"] {
        let mut stat = node.stat_command("--markers --trace t%r.json --json -o r%r.json", script);
        output_of(stat.envs([("RANK", rank), ("WORLD_SIZE", "2")]));
    }
    node.report("--all-runs --trace all.json .");
    for (trace, ranks) in [("t0.json", 1), ("all.json", 2)] {
        let ask = |query| perfetto::ask(&node.path(trace), query);
        assert_eq!(ask(COMPLAINTS), json!([]));
        assert_eq!(ask(ARROWS), json!(arrows.repeat(ranks)));
        assert_eq!(ask("select count(*) from slice where name = 'launch'"), json!([4 * ranks]));
    }
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn a_report_merges_the_ranks_kernels_in_every_format() {
    let node = Node::with_gpus("0,1");
    for rank in ["0", "1"] {
        let script = format!("gpu={rank} kernel=<b>a,16000 kernel=<b>a,{rank}6000");
        let mut stat = node.stat_command(&format!("--kernels -e {READ} -o rank%r.json"), &script);
        output_of(stat.envs([("RANK", rank), ("WORLD_SIZE", "2")]));
    }
    let report = File(
        serde_json::from_str(&node.report("--json --all-runs rank0.json rank1.json")).unwrap(),
    );
    assert_eq!(names(&report.0["kernels"]), ["<b>a"]);
    let merged = kernel(&report, "<b>a");
    assert_eq!(
        (&merged["calls"], &merged["ranks"], &merged["device"]),
        (&json!(4), &json!(2), &json!(null))
    );
    assert_eq!(read(&report, "<b>a"), (json!(54_000), json!("exact")));
    let show = |format: &str| node.report(&format!("{format}--all-runs rank0.json rank1.json"));
    assert_has(&show(""), &["GPU kernels", "<b>a  (2 ranks, 18.5% imbalance)", "54,000"]);
    assert_has(&show("--csv "), &[",kernel,device", &format!("{READ},54000,"), ",<b>a,\n"]);
    show("--html page.html ");
    let page = std::fs::read_to_string(node.path("page.html")).unwrap();
    assert!(page.contains("&lt;b&gt;a") && !page.contains("<b>a"));
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn a_block_of_code_gets_the_same_table() {
    use hwcounters::internal::nvidia_workload::{Context, Workload};
    use hwcounters::{ErrorKind, KernelProfile};

    let node = Node::with_gpus("0,1");
    let run = test_support::run::run_under(Some(node.command("env")), &[], || {
        let work = Workload::new("libcuda.so.1".as_ref(), 1, Context::Primary).unwrap();
        work.multiply_add("f64").unwrap();
        for events in [&[READ, "PAPI_CUDA_FP32_FMA"][..], &[]] {
            let profile = KernelProfile::start(events).unwrap();
            test_support::assert_refused(KernelProfile::start(&[]), ErrorKind::Busy, &["already"]);
            let patching = hwcounters::EventSet::new(["PAPI_CUDA_FP32_FMA"]);
            test_support::assert_refused(patching, ErrorKind::Busy, &["would be wrong"]);
            (0..3).for_each(|_| work.multiply_add("f32").unwrap());
            let kernels = profile.stop().unwrap();
            let [only] = &Vec::from_iter(&kernels)[..] else { panic!("{kernels}") };
            assert_eq!(
                (only.name(), only.device(), only.calls(), only.seconds()),
                ("fma_f32", 1, 3, Some(4.8e-6))
            );
            assert_eq!(only.readings()[READ].count(), (!events.is_empty()).then_some(4800));
            assert!(kernels.notes().is_empty() && kernels.to_string().ends_with("fma_f32"));
        }
        drop(KernelProfile::start(&[READ]).unwrap());
        work.through_graph(|| work.multiply_add("f32").unwrap()).unwrap();
        test_support::assert_refused(
            KernelProfile::start(&["GPU_ENERGY"]),
            ErrorKind::InvalidInput,
            &["for each kernel"],
        );
    });
    run.succeeded();
}

#[test]
#[ignore = "nvidia: needs NVIDIA's headers"]
fn timing_kernels_never_falsifies_a_count_of_instructions_unsaid() {
    const FMA: &str = "PAPI_CUDA_FP32_FMA";
    let (node, script) = (Node::with_gpus("0"), "gpu=0 push=a kernel=fma_f32,1600,3 pop");
    let file = node.stat(&format!("--launch-range 1:2 -e {FMA}"), script);
    assert_value(&kernel(&file, "fma_f32")["values"], FMA, 100.0, "exact");
    let file = node.stat(&format!("--markers --trace trace.json -e {FMA}"), script);
    assert_value(&file.region("a")["values"], FMA, 300.0, "exact");
    assert_has(&file.notes(), &["not traced, since that would falsify PAPI_CUDA_FP32_FMA"]);
    let file = node.stat("--markers --no-gpu-wait -e sm__inst_executed.sum", script);
    assert_has(&file.notes(), &["includes the instructions that tracing adds"]);
}
