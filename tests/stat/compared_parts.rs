//! GPU kernels and sampled functions, over repeats and against a baseline.

use serde_json::json;

use crate::merging::{value, with};
use crate::*;

fn kernel(name: &str, seconds: f64, bytes: u64) -> Value {
    json!({"name": name, "device": 0, "calls": 4, "seconds": seconds, "values": [value("GPU_MEM_READ_BYTES", bytes)]})
}

fn function(name: &str, library: &str, faults: u64) -> Value {
    let faults =
        with(value("faults", faults), json!({"status": "estimated", "samples": faults / 10}));
    json!({"name": name, "library": library, "values": [faults], "inclusive": [faults]})
}

/// Writes each as a run of its own, into the folder `side`.
fn write_runs(folder: &Folder, side: &str, runs: impl IntoIterator<Item = Value>) {
    for (at, run) in runs.into_iter().enumerate() {
        let origin = json!({
            "format": 1, "run_id": format!("{side}{at}"), "pid": at + 1, "started": 100 * at, "seconds": 9.0,
            "totals": [], "regions": [],
        });
        folder.write(&format!("{side}/{at}.json"), with(origin, run).to_string());
    }
}

#[test]
fn kernels_have_statistics_changes_and_gates() {
    let folder = Folder::new();
    let run = |gemm: f64, other| {
        let region = json!({"path": ["step"], "calls": 1, "gpu_seconds": gemm, "values": []});
        json!({"kernels": [kernel("gemm<float*>", gemm, 4_000_000_000), kernel(other, 0.5, 1)], "regions": [region]})
    };
    write_runs(&folder, "old", [0.98, 1.0, 1.02].map(|seconds| run(seconds, "relu")));
    write_runs(&folder, "new", [1.98, 2.0, 2.02].map(|seconds| run(seconds, "gelu")));

    folder.write("saved", folder.report("--json --repeats new").succeeded().out);
    for report in [folder.json("saved"), folder.report_json("-g GPU saved")] {
        let gemm = named(&report["kernels"], "gemm<float*>");
        assert_eq!((&gemm["seconds"], &gemm["calls"]), (&json!(2.0), &json!(4)));
        assert_eq!(
            (&gemm["time"]["runs"]["min"], &gemm["time"]["runs"]["max"]),
            (&json!(1.98), &json!(2.02))
        );
        assert_eq!(named(&gemm["derived"], "GPU memory read bandwidth")["runs"]["values"][1], 2.0);
        assert_eq!(report["regions"][0]["gpu_seconds_runs"]["max"], 2.02);
    }
    assert_has(&folder.report("saved").out, &["+- 1.00% (1.980 to 2.020)"]);

    let mut command =
        folder.command(REPORT, "--repeats --baseline old new --fail-above time@gemm*=5%");
    let ran = crate::run(command.args(["--fail-above", "GPU time@step=5%"]));
    let failures = [
        "in kernel gemm<float*>: it grew by 100.00%, beyond",
        "in region step: it grew by 100.00%",
    ];
    assert_has(
        &ran.ended(1, &failures).out,
        &["GPU kernels", "gelu (appeared)", "relu (went)", "-50.0%"],
    );
}

#[test]
fn functions_are_paired_across_programs_and_one_without_samples_counts_as_nothing() {
    let folder = Folder::new();
    let run = |program, hot, rare: bool| {
        let rare = rare.then(|| function("rare", program, 30));
        json!({"functions": Vec::from_iter([function("hot", program, hot)].into_iter().chain(rare))})
    };
    write_runs(
        &folder,
        "old",
        [run("a.out", 990, false), run("a.out", 1000, true), run("a.out", 1010, false)],
    );
    write_runs(&folder, "new", [1190, 1200, 1210].map(|hot| run("b.out", hot, false)));
    let functions = &folder.report_json("--repeats old")["functions"];
    let [hot, rare] = ["hot", "rare"].map(|name| named(functions, name));
    assert_eq!(
        (&hot["inclusive"][0]["runs"]["stddev"], &hot["values"][0]["samples"]),
        (&json!(10.0), &json!(300))
    );
    assert_eq!(rare["values"][0]["runs"]["values"], json!([0, 30, 0]));

    let ran = folder.report("--repeats --baseline old new --fail-above faults@hot=5%");
    let ran = ran.ended(1, &["in function hot in b.out: it grew by 20.00%"]);
    assert_has(&ran.out, &["rare in a.out (went)", "only 3 samples"]);
}

#[test]
fn sampled_runs_give_mean_functions_and_mean_stacks() {
    let folder = Folder::new();
    let flags = "-r 2 --functions -e faults -o a.json";
    let ran = crate::repeats::numbered(&folder, flags, "exec $ACT pages=$((n * n))0000");
    ran.succeeded();
    for document in [folder.json("a.json"), folder.report_json("a.json")] {
        let runs = &document["functions"][0]["values"][0]["runs"];
        let stacks =
            each(&document["stacks"]["nodes"]).filter_map(|node| node["values"][0].as_f64());
        let all = each(&document["functions"]).map(|it| real(&it["values"], "faults")).sum::<f64>();
        assert!((stacks.sum::<f64>() / all - 1.0).abs() < 0.01, "{document}");
        for (key, faults) in [("min", 10_000.0), ("mean", 25_000.0), ("max", 40_000.0)] {
            assert!((runs[key].as_f64().unwrap() / faults - 1.0).abs() < 0.25, "{runs}");
        }
    }
    assert_has(&folder.report("a.json").out, &["deviation"]);
}

#[test]
fn a_kernel_keeps_its_time_whichever_gpus_the_ranks_and_runs_had() {
    let folder = Folder::new();
    let on = |gpu: u32, seconds| with(kernel("k", seconds, 1), json!({"device": gpu}));
    let rows = |side| {
        let report = folder.report_json(&format!("--repeats {side}"));
        Vec::from_iter(
            each(&report["kernels"]).map(|it| (it["device"].as_u64(), it["seconds"].as_f64())),
        )
    };
    write_runs(&folder, "moved", [0, 1, 0].map(|gpu| json!({"kernels": [on(gpu, 1.0)]})));
    assert_eq!(rows("moved"), [(None, Some(1.0))]);

    let rank = |rank, kernels| json!({"run_id": "job", "started": 0, "rank": rank, "world_size": 2, "kernels": kernels});
    write_runs(
        &folder,
        "ranks",
        [rank(0, vec![on(0, 1.0), on(1, 2.0)]), rank(1, vec![on(0, 4.0)])],
    );
    assert_eq!(rows("ranks"), [(None, Some(4.0)), (Some(1), Some(2.0)), (Some(0), Some(1.0))]);
}

#[test]
fn a_kernel_that_few_runs_have_shows_no_false_mean_call() {
    let folder = Folder::new();
    let once = json!({"kernels": [with(kernel("rare", 1.0, 1), json!({"calls": 1}))]});
    write_runs(&folder, "runs", [once, json!({}), json!({}), json!({})]);
    let text = folder.report("--repeats runs").succeeded().out;
    assert!(text.contains("rare") && !text.contains("250,000"), "{text}");
}

#[test]
fn files_that_do_not_belong_in_one_mean_or_sum_are_told() {
    let folder = Folder::new();
    write_runs(&folder, "modes", ["user", "all"].map(|domain| json!({"domain": domain})));
    folder.report("--repeats modes").ended(0, &["modes or CPUs, yet are taken as repeats"]);
    for (other, is_told) in [
        (json!({"cpus": [0]}), true),
        (json!({"all_cpus": true}), true),
        (json!({"cpus": [2]}), false),
    ] {
        let runs = [json!({"cpus": [0, 1]}), other].map(|run| with(run, json!({"started": 0})));
        write_runs(&folder, "cpus", runs);
        let said = folder.report("--all-runs cpus").succeeded().err;
        assert_eq!(said.contains("overlapping sets of CPUs"), is_told, "{said}");
    }
    let mut repeated = folder.command(STAT, "-r 2 -e faults -o own/stat.json ACT push=a pop");
    folder.write("own/.keep", "");
    run(repeated.env("HWCOUNTERS_OUTPUT", "own")).succeeded();
    folder.report("own").ended(0, &["the regions in the program's own files are added over all"]);
}
