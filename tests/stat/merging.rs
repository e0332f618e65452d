//! The arithmetic of `counters-report`, on files with known values.

use serde_json::json;

use crate::*;

/// `base` with the keys of `more`.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

pub fn value(name: &str, value: impl Into<Value>) -> Value {
    json!({"name": name, "value": value.into(), "unit": "", "status": "exact", "coverage": 1})
}

pub fn timed(path: &[&str], seconds: f64, values: &[Value]) -> Value {
    let seconds = json!({"total": seconds, "min": seconds / 4.0, "max": seconds * 0.75});
    json!({"path": path, "calls": 2, "threads": 1, "seconds": seconds, "values": values})
}

/// A folder with one file for each rank, two ranks to a host.
pub fn job(ranks: u32, content: impl Fn(u32) -> Value) -> Folder {
    let folder = Folder::new();
    for rank in 0..ranks {
        let origin = json!({
            "format": 1, "host": format!("node{}", rank / 2), "pid": 100 + rank, "rank": rank,
            "world_size": ranks, "started": 1e9, "seconds": 2.0, "totals": [], "regions": [],
        });
        folder.write(&format!("rank{rank}.json"), with(origin, content(rank)).to_string());
    }
    folder
}

fn trust(value: &Value) -> (Option<f64>, &str, f64) {
    (
        value["value"].as_f64(),
        value["status"].as_str().unwrap(),
        value["coverage"].as_f64().unwrap(),
    )
}

#[test]
fn ranks_are_summed_compared_and_derived_from() {
    let report = job(4, |rank| {
        let name = if rank == 3 { "papi_tot_ins" } else { "PAPI_TOT_INS" };
        let values = [
            value(name, 1_000_000_000 * u64::from(rank + 1)),
            value("PAPI_TOT_CYC", 1_000_000_000),
        ];
        json!({"totals": values, "regions": [timed(&["solve"], f64::from(rank + 1), &values)]})
    })
    .report_json(".");
    let solve = region(&report, &["solve"]);
    assert_eq!((&solve["calls"], &solve["ranks"]), (&8.into(), &4.into()));
    assert_eq!(solve["seconds"], json!({"total": 10.0, "min": 0.25, "max": 3.0, "wall": 4.0}));
    for values in [&report["totals"], &solve["values"]] {
        let (value, spread) = (count(values, "PAPI_TOT_INS"), &values[0]["spread"]);
        assert_eq!(
            (value, &spread["min"], &spread["max"]),
            (Some(10_000_000_000), &json!(1e9 as u64), &json!(4e9 as u64))
        );
        assert_eq!((&spread["mean"], &spread["max_rank"]), (&2.5e9.into(), &3.into()));
        assert!((spread["imbalance"].as_f64().unwrap() - 0.6).abs() < 1e-12);
    }
    assert_eq!(real(&solve["derived"], "IPC"), 2.5);
    // A job's rate is its work over the time of its slowest rank.
    assert_eq!(real(&solve["derived"], "Instruction rate"), 2.5);
    assert_eq!(real(&report["derived"], "Instruction rate"), 5.0);
    assert_eq!(report["notes"], json!([]));
}

#[test]
fn sockets_and_devices_count_once_and_gauges_are_averaged() {
    let report = job(4, |rank| {
        let gpu = |at: u32| json!({"scope": "device", "instance": format!("0000:0{at}:00.0")});
        let gauge = json!({"kind": "gauge", "min": 40 + rank, "max": 90 + rank});
        json!({"totals": [
            with(value("CPU_ENERGY", 100 + rank), json!({"scope": "socket"})),
            with(value("GPU_ENERGY", 10), gpu(rank % 2)),
            with(value("GPU_ENERGY:device=1", 10), gpu(7)),
            with(with(value("GPU_TEMP", 50 + 10 * rank), gpu(rank % 2)), gauge),
            with(value("L2CacheHit", 20 * rank), json!({"kind": "ratio"})),
        ]})
    })
    .report_json(".");
    let totals = &report["totals"];
    assert_eq!(
        ["CPU_ENERGY", "GPU_ENERGY", "GPU_ENERGY:device=1"].map(|name| real(totals, name)),
        [204.0, 40.0, 20.0]
    );
    assert_eq!(real(&report["derived"], "Mean CPU power"), 102.0);
    let heat = named(totals, "GPU_TEMP");
    assert_eq!(
        (&heat["value"], &heat["min"], &heat["max"]),
        (&65.0.into(), &40.into(), &93.into())
    );
    assert_eq!(trust(named(totals, "L2CacheHit")), (Some(30.0), "estimated", 1.0));
}

/// Two ranks on one host see one GPU in `solve`, each with its joules and its window.
fn sharing(views: [(u64, [f64; 3]); 2]) -> Value {
    job(2, |rank| {
        let (joules, [from, to, seconds]) = views[rank as usize];
        let window = json!({"from": 1e9 + from, "to": 1e9 + to, "seconds": seconds});
        let gpu = json!({"scope": "device", "instance": "0000:01:00.0", "window": window});
        let values = [with(value("GPU_ENERGY", joules), gpu)];
        json!({"seconds": 10.0, "regions": [timed(&["solve"], seconds, &values)]})
    })
    .report_json(".")
}

#[test]
fn a_shared_device_is_exact_only_where_the_ranks_times_prove_it() {
    let cases = [
        // One after the other, one inside the other, shifted, and in turns or in step.
        ([(200, [0.0, 2.0, 2.0]), (300, [5.0, 9.0, 3.0])], (500.0, "exact", 1.0)),
        ([(800, [0.0, 8.0, 8.0]), (200, [1.0, 7.0, 2.0])], (800.0, "exact", 1.0)),
        ([(600, [0.0, 6.0, 6.0]), (400, [4.0, 8.0, 4.0])], (600.0, "estimated", 0.75)),
        ([(400, [0.0, 7.0, 4.0]), (400, [1.0, 8.0, 4.0])], (400.0, "estimated", 0.5)),
    ];
    for (views, (joules, status, coverage)) in cases {
        let report = sharing(views);
        let solve = region(&report, &["solve"]);
        assert_eq!(trust(&solve["values"][0]), (Some(joules), status, coverage));
        assert_eq!(real(&solve["derived"], "Mean GPU power"), 100.0);
        assert_eq!(report["notes"].to_string().contains("took turns"), status != "exact");
    }
}

#[test]
fn jobs_that_share_a_socket_at_the_same_time_count_it_once() {
    let energy = with(value("CPU_ENERGY", 50), json!({"scope": "socket"}));
    let files =
        |at: u32| json!({"rank": 0, "world_size": 1, "job": at.to_string(), "totals": [energy]});
    assert_eq!(real(&job(2, files).report_json(".")["totals"], "CPU_ENERGY"), 50.0);
}

#[test]
fn a_host_whose_device_was_not_counted_makes_the_sum_an_estimate() {
    let energy = with(value("GPU_ENERGY", 50), json!({"scope": "device", "unit": "J"}));
    let unknown = with(value("GPU_ENERGY", Value::Null), json!({"status": "not_counted"}));
    for lacking in [json!([unknown]), json!([])] {
        let totals = |rank| if rank < 2 { json!([energy]) } else { lacking.clone() };
        let report = job(3, |rank| json!({"totals": totals(rank)})).report_json(".");
        let totals: Vec<_> = each(&report["totals"]).map(trust).collect();
        assert_eq!(totals, [(Some(50.0), "estimated", 0.5)]);
    }
}

#[test]
fn processes_of_one_rank_that_follow_each_other_add_their_times() {
    let values = [value("PAPI_TOT_INS", 1_000_000_000)];
    let report = job(2, |at| {
        let (started, regions) = (1e9 + 5.0 * f64::from(at), [timed(&["a"], 1.0, &values)]);
        json!({"rank": 0, "world_size": 1, "started": started, "regions": regions})
    })
    .report_json(".");
    assert_eq!(report["seconds"], 4.0);
    assert_eq!(real(&region(&report, &["a"])["derived"], "Instruction rate"), 1.0);
}

#[test]
fn counters_stat_holds_the_totals_of_its_command_and_of_nothing_else() {
    let merged = |started: f64| {
        let folder = job(2, |_| json!({"totals": [value("A", 10)]}));
        let stat = json!({
            "tool": "counters-stat", "pid": 1, "rank": null, "started": started, "seconds": 4.0,
            "totals": [value("A", 25)], "notes": ["it was odd"],
        });
        folder.write("stat.json", with(folder.json("rank0.json"), stat).to_string());
        assert_has(&folder.report(".").out, &["2 ranks and 1 process on 1 host"]);
        let report = folder.report_json(".");
        assert_has(&report["notes"].to_string(), &["counters-stat said: it was odd"]);
        (real(&report["totals"], "A"), report["seconds"].as_f64().unwrap())
    };
    assert_eq!([merged(1e9 - 1.0), merged(1e9 - 60.0)], [(25.0, 4.0), (45.0, 6.0)]);
}

#[test]
fn two_files_of_one_process_give_its_totals_once() {
    let twin = |at: u32| {
        let totals = [value("A", 10 + at)];
        json!({"pid": 7, "rank": null, "started": 1e9 - f64::from(at), "seconds": 2 + at, "totals": totals})
    };
    assert_eq!(count(&job(2, twin).report_json(".")["totals"], "A"), Some(11));
}

#[test]
fn processes_with_no_rank_share_hardware_only_while_they_overlap() {
    let merged = |gap: f64| {
        let energy = with(value("CPU_ENERGY", 50), json!({"scope": "socket"}));
        let report = job(
            2,
            |at| json!({"rank": null, "started": 1e9 + gap * f64::from(at), "totals": [energy]}),
        )
        .report_json(".");
        (real(&report["totals"], "CPU_ENERGY"), report["seconds"].as_f64().unwrap())
    };
    assert_eq!([merged(0.1), merged(60.0)], [(50.0, 2.0), (100.0, 4.0)]);
}

#[test]
fn what_some_ranks_did_not_count_is_never_exact() {
    let absent =
        |name| with(value(name, Value::Null), json!({"status": "not_counted", "coverage": 0}));
    let report = job(4, |rank| match rank {
        0 => json!({"totals": [with(value("A", 1), json!({"status": "estimated", "coverage": 0.5})), absent("B"), absent("C")]}),
        _ => json!({"totals": [value("A", 1), value("B", 1), absent("C"), value("D", 1)]}),
    })
    .report_json(".");
    let expected = [
        (Some(4.0), "estimated", 0.5),
        (Some(3.0), "estimated", 0.75),
        (None, "not_counted", 0.0),
        (Some(3.0), "estimated", 0.75),
    ];
    assert_eq!(each(&report["totals"]).map(trust).collect::<Vec<_>>(), expected);
}

#[test]
fn a_rate_over_several_threads_is_an_estimate() {
    let values = [value("PAPI_TOT_INS", 8_000_000_000u64), value("PAPI_TOT_CYC", 4_000_000_000u64)];
    let report = job(
        1,
        |_| json!({"regions": [with(timed(&["loop"], 8.0, &values), json!({"threads": 4}))]}),
    )
    .report_json(".");
    let derived = &region(&report, &["loop"])["derived"];
    assert_eq!(trust(named(derived, "Instruction rate")), (Some(4.0), "estimated", 1.0));
    assert_eq!(trust(named(derived, "IPC")), (Some(2.0), "exact", 1.0));
}

#[test]
fn a_damaged_file_is_named_and_missing_ranks_are_noted() {
    let folder = job(8, |_| json!({"totals": [value("A", 1)]}));
    folder.write("rank2.json", &folder.read("rank2.json")[..40]);
    folder.write("rank3.json", "[".repeat(100_000));
    folder.write("rank7.json", r#"{"format": 2}"#);
    let complaints = [
        "rank2.json is damaged",
        "rank3.json",
        "rank7.json is not in format 1",
        "ranks 2-3, 7 of 8 are missing",
        "cannot read absent",
    ];
    let report = parse(&folder.report("--json . absent").ended(0, &complaints).out);
    assert_eq!(
        (count(&report["totals"], "A"), &report["missing_ranks"]),
        (Some(5), &json!([2, 3, 7]))
    );
    assert_eq!(trust(&report["totals"][0]), (Some(5.0), "estimated", 0.625));
    assert_has(&report["notes"].to_string(), &complaints);
    assert_has(
        &folder.report("--strict .").ended(1, &[]).out,
        &["5 ranks on 3 hosts, 3 missing, 3 damaged files"],
    );
    Folder::new().report(". /dev/zero").ended(1, &["a device", "no result file"]);
}

#[test]
fn nothing_is_read_twice() {
    let folder = job(2, |_| json!({"totals": [value("A", 1)]}));
    folder.write("report.json", folder.report("--json .").out);
    folder.write("backup/copy.json", format!("\u{feff}{}\r\n", folder.read("rank0.json")));
    std::os::unix::fs::symlink("..", folder.path("backup/up")).unwrap();
    folder.stat("-e faults --trace trace.json -- true").succeeded();
    let ran = folder
        .report("--json --strict rank0.json rank0.json .")
        .ended(0, &["a copy", "a report", "a trace"]);
    assert_eq!(count(&parse(&ran.out)["totals"], "A"), Some(2));
}

#[test]
fn children_belong_to_their_rank_and_other_runs_are_noted() {
    let totals = json!([value("A", 10)]);
    let forked =
        job(3, |at| json!({"rank": at / 2, "world_size": 2, "totals": totals})).report_json(".");
    assert_eq!(
        (&forked["totals"][0]["spread"]["count"], &forked["totals"][0]["spread"]["max"]),
        (&2.into(), &20.into())
    );
    let twice = job(
        4,
        |at| json!({"rank": at % 2, "world_size": 2, "job": (at / 2).to_string(), "complete": at > 0}),
    );
    twice.report(".").ended(0, &["2 separate runs", "1 process had not ended normally"]);
}
