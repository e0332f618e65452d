//! `counters-stat -r`, and reports of repeated runs.

use serde_json::json;

use crate::merging::{job, value};
use crate::workload::assert_faults;
use crate::*;

/// Counts its runs in the file `n`, then does `then`, in which `$ACT` is the workload.
pub fn numbered(folder: &Folder, flags: &str, then: &str) -> Ran {
    let script = format!("{flags} -- sh: echo >>n; n=$(wc -l <n); {then}");
    let act = format!("{} {}", std::env::current_exe().unwrap().display(), workload::FLAG);
    run(folder.command(STAT, &script).env("ACT", act))
}

fn each_run(value: &Value) -> Vec<f64> {
    each(&value["runs"]["values"]).map(|it| it.as_f64().unwrap()).collect()
}

#[test]
fn totals_and_regions_have_the_statistics_of_the_runs_after_the_warm_up() {
    let folder = Folder::new();
    let flags = "-r 3 --warmup 2 --regions -e faults -o a.json";
    numbered(&folder, flags, "exec $ACT push=a pages=${n}000 pop").succeeded();
    assert_eq!(folder.read("n").len(), 5);
    for document in [folder.json("a.json"), folder.report_json("a.json")] {
        assert_eq!((&document["repeats"], &document["complete"]), (&json!(3), &json!(true)));
        let a = region(&document, &["a"]);
        for (faults, slack) in [(&a["values"][0], 50.0), (&document["totals"][0], 1500.0)] {
            assert_eq!(
                (&faults["value"], &faults["status"]),
                (&faults["runs"]["mean"], &json!("exact"))
            );
            for (key, least) in
                [("min", 3000.0), ("mean", 4000.0), ("max", 5000.0), ("stddev", 970.0)]
            {
                let found = faults["runs"][key].as_f64().unwrap();
                assert!((least..least + slack + 30.0).contains(&found), "{key} of {faults}");
            }
            assert_eq!(faults["runs"]["count"], 3);
        }
        assert_eq!((&a["calls"], &a["time"]["runs"]["count"]), (&json!(1), &json!(3)));
        assert_eq!(a["seconds"]["total"], a["time"]["runs"]["mean"]);
        assert_eq!(document["seconds"], document["seconds_runs"]["mean"]);
    }
}

#[test]
fn a_rate_is_derived_in_each_run_also_by_a_report() {
    let folder = Folder::new();
    folder.stat("-r 3 -g TLB -o a.json -- ACT pages=500").succeeded();
    folder.write("saved", folder.report("--json a.json").succeeded().out);
    let reports = ["a.json", "-g TLB saved"].map(|arguments| folder.report_json(arguments));
    for document in reports.iter().chain([&folder.json("a.json")]) {
        let faults = each_run(named(&document["totals"], "OS_PAGE_FAULTS"));
        let rates = faults.iter().zip(each_run(&document["time"])).map(|(n, seconds)| n / seconds);
        assert_eq!(each_run(named(&document["derived"], "Page fault rate")), Vec::from_iter(rates));
    }
}

#[test]
fn every_format_shows_the_noise() {
    let folder = Folder::new();
    let text = folder.stat("-r 2 -e faults -- true").succeeded().err;
    assert_has(&text, &["mean of 2 runs +- standard deviation", "time", "%  (", " to "]);
    folder.stat("-r 2 -e faults -o a.json -- ACT pages=100").succeeded();
    for csv in [
        folder.stat("--csv -r 2 -e faults -- ACT pages=100").succeeded().err,
        folder.report("--csv a.json").succeeded().out,
    ] {
        let faults = &csv_rows(&csv)[1];
        assert_eq!((&*faults["name"], &*faults["runs"]), ("faults", "2"));
        assert_faults(faults["run_max"].parse().ok(), 100);
    }
    folder.report("--html page a.json").succeeded();
    assert_has(&folder.read("page"), &["2 runs", "&plusmn; "]);
}

#[test]
fn a_run_that_fails_is_the_last_and_does_not_spoil_the_mean() {
    let folder = Folder::new();
    numbered(&folder, "-r 5 -e faults -o a.json", "[ $n = 3 ] && exit 7; exec $ACT pages=3000")
        .ended(7, &["stopped at run 3 of 5", "left out"]);
    let document = folder.json("a.json");
    assert_eq!((&document["complete"], &document["exit_status"]), (&json!(false), &json!(7)));
    let faults = each_run(&document["totals"][0]);
    assert!(faults.len() == 2 && faults.iter().all(|it| *it > 3000.0), "{faults:?}");
    folder.stat("--warmup 2 -e faults -- false").ended(1, &["warm-up run 1 of 2", "faults"]);
    folder.stat("-r 3 -e faults -- ./none").ended(127, &["cannot run"]);
}

#[test]
fn an_interrupt_keeps_the_finished_runs_and_not_one_that_ended_early_with_success() {
    let folder = Folder::new();
    let ran = numbered(
        &folder,
        "-r 9 -e faults -o a.json",
        "trap exit TERM; [ $n != 3 ] || { (kill -TERM $PPID); while sleep 0.1; do :; done; }",
    );
    assert_eq!(std::os::unix::process::ExitStatusExt::signal(&ran.status), Some(15));
    assert_eq!(folder.json("a.json")["totals"][0]["runs"]["count"], 2);
}

#[test]
fn each_run_reads_the_same_input() {
    let folder = Folder::new();
    folder.write("input", "word\n");
    let input = std::fs::File::open(folder.path("input")).unwrap();
    let ran = run(folder.command(STAT, "-r 2 --warmup 1 -e faults -- cat").stdin(input));
    assert_eq!(ran.succeeded().out, "word\n".repeat(3));
    let script = " sh: cat input | { sleep 0.2; $STAT -r 2 -e faults -- cat; }";
    run(&mut folder.command("env", script)).ended(0, &["only the first run gets it"]);
}

#[test]
fn what_cannot_be_repeated_is_refused() {
    for flags in ["-r 0 -- true", "-r 10001 -- true", "-r x -- true", "-r 2 -p 1"] {
        Folder::new().stat(flags).ended(2, &[]);
    }
}

/// The keys of a file whose runs took a second each, and counted this much of `A`.
pub fn repeated(counts: &[u64]) -> Value {
    let mut total = value("A", counts.iter().sum::<u64>() as f64 / counts.len() as f64);
    total["runs"] = json!({"values": counts});
    json!({"repeats": counts.len(), "seconds_runs": {"values": vec![1.0; counts.len()]}, "totals": [total]})
}

#[test]
fn ranks_are_added_run_by_run() {
    // Each rank is noisy, and their sum is not.
    let folder = job(2, |rank| repeated(if rank == 0 { &[10, 20, 30] } else { &[90, 80, 70] }));
    let total = &folder.report_json(".")["totals"][0];
    assert_eq!((each_run(total), &total["runs"]["stddev"]), (vec![100.0; 3], &json!(0.0)));
    assert_eq!((&total["spread"]["max"], &total["spread"]["max_rank"]), (&json!(80.0), &json!(1)));

    let uneven = job(2, |rank| repeated(if rank == 0 { &[10, 20, 30] } else { &[90, 80] }));
    uneven.report(".").ended(0, &["the noise is not known"]);
    let total = &uneven.report_json(".")["totals"][0];
    assert_eq!((&total["value"], &total["runs"]), (&json!(105.0), &Value::Null));
}

#[test]
fn a_job_that_was_launched_several_times_can_be_taken_as_repeats() {
    let folder = Folder::new();
    for (launch, pages) in [1000, 2000, 6000].into_iter().enumerate() {
        for rank in ["0", "1"] {
            let flags =
                format!("--regions -e faults -o {launch}.%r.json -- ACT push=a pages={pages} pop");
            let variables =
                [("PMI_RANK", rank), ("PMI_SIZE", "2"), ("FLUX_JOB_ID", &pages.to_string())];
            run(folder.command(STAT, &flags).envs(variables)).succeeded();
        }
    }
    let report = folder.report_json("--repeats .");
    assert_eq!(
        (&report["repeats"], &report["files"], &report["notes"]),
        (
            &json!(3),
            &json!(6),
            &json!([
                "the runs differ in their commands, numbers of ranks, modes or CPUs, yet are taken as repeats"
            ])
        )
    );
    let thousands =
        each_run(&region(&report, &["a"])["values"][0]).into_iter().map(|it| it as u64 / 1000);
    assert_eq!(Vec::from_iter(thousands), [2, 4, 12]);
}
