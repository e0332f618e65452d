//! The lists and flags of `perf stat`, and LIKWID's groups.

use test_support::{ROOT, assert_near};

use crate::*;

/// The lines of `-x,`, without comments and perf's warnings.
fn fields(text: &str) -> Vec<Vec<&str>> {
    let lines = text.lines().filter(|line| line.contains(',') && !line.starts_with('#'));
    lines.map(|line| line.split(',').collect()).collect()
}

#[test]
fn perfs_spellings_count_under_the_names_that_were_written() {
    let list = "task-clock:u,{page-faults,major-faults}:u,software/config=5,name=soft_faults/,\
        faults:upp,faults/period=9,name='a/b,c'/,cs:u,duration_time";
    let document = Folder::new().stat_json(&format!("-e {list} ACT pages=5000"));
    let totals = &document["totals"];
    let expected =
        "task-clock:u page-faults:u major-faults:u soft_faults faults:upp a/b,c cs:u duration_time";
    assert_eq!(names(totals).join(" "), expected);
    for name in ["page-faults:u", "soft_faults", "faults:upp", "a/b,c"] {
        assert_near(count(totals, name), 5400, 400);
    }
    assert_eq!(count(totals, "cs:u"), Some(0));
    assert!(real(totals, "duration_time") >= document["seconds"].as_f64().unwrap() * 1e9);
    assert_has(
        &document["notes"].to_string(),
        &["task-clock:u: The kernel's clocks", "cs:u: It happens"],
    );
}

#[test]
fn labels_reach_regions_and_an_event_may_be_in_two_groups() {
    let list = "{faults/name=mine/,minor-faults},{minor-faults,faults:pp}";
    let document =
        Folder::new().stat_json(&format!("--regions -e {list} ACT push=a pages=3000 pop"));
    let values = &region(&document, &["a"])["values"];
    assert_eq!(names(values), ["mine", "minor-faults", "minor-faults#2", "faults:pp"]);
    assert_eq!(names(&document["totals"]), names(values));
    names(values).iter().for_each(|name| assert_near(count(values, name), 3020, 20));
}

#[test]
fn user_and_system_time_are_the_kernels_account_of_the_command() {
    let document = Folder::new().stat_json("-e user_time,system_time -I 5 ACT pages=20000");
    for (event, key) in [("user_time", "user_seconds"), ("system_time", "system_seconds")] {
        let seconds = document[key].as_f64().unwrap();
        assert!((real(&document["totals"], event) / 1e9 - seconds).abs() < 1e-5, "{document}");
        assert!(each(&document["intervals"]).all(|it| count(&it["values"], event).is_none()));
    }
}

#[test]
fn separated_fields_are_in_perfs_order() {
    let folder = Folder::new();
    let ran = folder
        .stat("-x, --domain user -e task-clock,faults,duration_time ACT pages=5000")
        .succeeded();
    let [clock, faults, duration] = &fields(&ran.err)[..] else { panic!("{}", ran.err) };
    assert_eq!(
        [clock[1], clock[2], clock[4], clock[6]],
        ["msec", "task-clock:u", "100.00", "CPUs utilized"]
    );
    assert_eq!([faults[1], faults[2], faults[3], faults[4]], ["", "faults:u", clock[3], "100.00"]);
    assert_eq!((duration[1], duration.len()), ("ns", 7));
    assert_near(faults[0].parse().ok(), 5400, 400);
    assert_eq!(clock[0], format!("{:.2}", clock[3].parse::<f64>().unwrap() / 1e6));

    let ran = folder.stat("-x, -r 3 -e faults true").succeeded();
    assert!(
        matches!(fields(&ran.err)[0][..], [_, "", _, spread, _, "100.00", _, _] if spread.ends_with('%'))
    );
    let ran = folder.stat("-x, -I 20 -e faults sleep 0.1").succeeded();
    assert!(
        fields(&ran.err)
            .iter()
            .all(|line| line.len() == 8 && line[0].trim().parse::<f64>().is_ok())
    );
    folder.stat(r"-x \t -o out.csv true").succeeded();
    assert!(folder.read("out.csv").contains("\tmsec\ttask-clock"));
}

#[test]
fn mistakes_in_perfs_flags_stop_the_launch() {
    let folder = Folder::new();
    for (arguments, complaint) in [
        ("-e {faults,cs", "with no `}`"),
        ("-e faults/name=a/,cs/name=a/", "both named a"),
        ("-e faults:h", "hypervisor"),
        ("-C 3-1", "no list of CPUs"),
        ("-C 8000", "no online CPU 8000"),
        ("-A", "--all-cpus"),
        ("-a -A --per-socket", "cannot be used with"),
        ("-x, --json", "cannot be used with"),
        ("-x, --kernel-name a", "cannot be used with"),
        ("-g likwid:NOTHING", "name the file"),
        ("-g absent.txt", "cannot read absent.txt"),
    ] {
        folder.stat(&format!("{arguments} touch ran")).ended(2, &[complaint]);
    }
    assert!(!folder.path("ran").exists());
}

#[test]
fn detail_adds_each_cache_event_or_says_why_not() {
    let document = Folder::new().stat_json("-dd -e faults true");
    let told = format!("{:?} {}", names(&document["totals"]), document["notes"]);
    assert_has(&told, &["faults", "L1-dcache-loads", "LLC-load-misses", "iTLB-load-misses"]);
    assert!(!told.contains("prefetch"));
}

#[test]
fn a_group_file_of_likwids_gives_its_metrics_in_runs_regions_and_reports() {
    let folder = Folder::new();
    folder.write("my groups/Paging.txt", "SHORT Paging\r\n\r\nEVENTSET\r\nPMC0 MINOR-FAULTS\r\nCBOX0C0 LLC_LOOKUP\r\n\r\n\
        METRICS\r\nRuntime [s] time\r\nTouched [KiB] 4.0E+00*PMC0\r\nLookups CBOX0C0\r\n\r\nLONG\r\nAny text\r\n");
    let mut stat = folder.command(STAT, "--regions -o out.json -g");
    stat.arg("my groups/Paging.txt")
        .args(folder.command(STAT, "ACT push=a pages=3000 pop").get_args());
    run(&mut stat).ended(0, &["leaving out Lookups, CBOX0C0: LIKWID's CBOX counters"]);
    let report = run(folder.command(REPORT, "--json out.json -g").arg("my groups/Paging.txt"));
    for document in [folder.json("out.json"), parse(&report.succeeded().out)] {
        let region = region(&document, &["a"]);
        assert_eq!(names(&region["derived"]), ["Runtime", "Touched"]);
        assert_eq!(
            real(&region["derived"], "Touched"),
            4.0 * real(&region["values"], "MINOR-FAULTS")
        );
        assert_eq!(named(&region["derived"], "Touched")["unit"], "KiB");
    }
}

#[test]
fn a_result_with_each_cpus_values_stays_readable() {
    let sample = format!("{ROOT}/tests/samples/by-cpu/stat.json");
    let (saved, report) =
        (parse(&std::fs::read_to_string(&sample).unwrap()), Folder::new().report_json(&sample));
    assert_eq!(count(&report["totals"], "faults"), count(&saved["totals"], "faults"));
}

/// The last CPU that this process may run on.
fn last_cpu() -> usize {
    let allowed = nix::sched::sched_getaffinity(nix::unistd::Pid::from_raw(0)).unwrap();
    (0..nix::sched::CpuSet::count()).rfind(|cpu| allowed.is_set(*cpu) == Ok(true)).unwrap()
}

#[test]
#[ignore = "root: needs root, two CPUs and tracefs"]
fn each_cpu_has_its_own_count_and_the_total_is_their_sum() {
    // Nothing else on the machine makes this call.
    const CALLS: &str = "syscalls:sys_enter_getpriority";
    let (folder, cpu) = (Folder::new(), last_cpu());
    let work = format!("taskset -c {cpu} sh: for n in 1 2 3 4 5; do nice >/dev/null; done");
    let document =
        folder.stat_json(&format!("-a -A -I 10 -r 2 -e {CALLS},cpu-clock,duration_time {work}"));
    let of = |document: &Value, event| {
        each(&document["by_cpu"]).map(|it| real(&it["values"], event)).collect::<Vec<_>>()
    };
    assert!(real(&named(&document["by_cpu"], &format!("CPU{cpu}"))["values"], CALLS) >= 5.0);
    for (part, key) in
        each(&document["intervals"]).map(|it| (it, "values")).chain([(&document, "totals")])
    {
        for event in [CALLS, "cpu-clock"] {
            assert!((of(part, event).iter().sum::<f64>() - real(&part[key], event)).abs() < 1.0);
        }
    }
    assert_eq!(names(&document["by_cpu"][0]["values"]), [CALLS, "cpu-clock"]);

    let document = folder.stat_json(&format!("-C {cpu} -e {CALLS},cpu-clock,duration_time {work}"));
    let totals = &document["totals"];
    assert!(real(totals, CALLS) >= 5.0);
    assert_eq!(named(totals, "cpu-clock")["instance"], format!("cpu{cpu}"));
    assert_eq!(
        (&named(totals, CALLS)["scope"], &document["cpus"][0]),
        (&"cpu".into(), &cpu.into())
    );
    folder
        .stat(&format!("-C {cpu} --per-core -e faults true"))
        .ended(0, &[&format!("Counters for CPU {cpu}"), "S0-D0-C"]);
}

#[test]
#[ignore = "root: needs root and a mount namespace"]
fn each_socket_has_its_own_energy_and_metrics() {
    let folder = Folder::new();
    // CPU 1 is put in a socket of its own, and the host's PMUs are hidden.
    folder.write("machine", r#"mount -t tmpfs none /sys/class; mount -t tmpfs none /sys/bus/event_source/devices
        for file in /sys/devices/system/cpu/cpu*/topology/physical_package_id; do mount --bind zero "$file"; done
        mount --bind seven /sys/devices/system/cpu/cpu1/topology/physical_package_id
        for n in 0 1; do
            zone=/sys/class/powercap/intel-rapl:$n; mkdir -p $zone
            echo package-$n >$zone/name; echo 1000000 >$zone/energy_uj; echo 262143328850 >$zone/max_energy_range_uj
        done
        exec "$STAT" --json -a --per-socket -g ENERGY -e faults sh -c 'cd /sys/class/powercap
            printf 3 1<>intel-rapl:0/energy_uj; printf 6 1<>intel-rapl:1/energy_uj'"#);
    folder.write("zero", "0\n");
    folder.write("seven", "7\n");
    let document =
        parse(&run(&mut folder.command("unshare", "--mount sh -e machine")).succeeded().err);
    assert_eq!(names(&document["by_cpu"]), ["S0", "S7"]);
    let energy: Vec<_> =
        each(&document["by_cpu"]).map(|it| real(&it["values"], "CPU_ENERGY")).collect();
    assert_eq!((energy, real(&document["totals"], "CPU_ENERGY")), (vec![2.0, 5.0], 7.0));
    assert_eq!(names(&document["by_cpu"][1]["derived"]), ["Mean CPU power"]);
    assert_eq!(document["by_cpu"][1]["cpus"], serde_json::json!([1]));
}

#[test]
#[ignore = "root: needs root, tracefs and Debian's perf"]
fn the_same_command_line_gives_perfs_own_lines() {
    let (folder, cpu) = (Folder::new(), last_cpu());
    for (flags, varying) in [
        ("-e syscalls:sys_enter_get*id,sched:sched_process_e*".to_owned(), &[3, 5, 6][..]),
        ("-e task-clock:u,{page-faults,major-faults},software/config=5,name=soft/,cs:u,faults:upp".to_owned(), &[0, 3, 5, 6]),
        ("-r 2 -e faults,duration_time".to_owned(), &[0, 3, 4, 6, 7]),
        ("-a -A -e faults,duration_time,cs".to_owned(), &[1, 4, 6, 7]),
        ("-a --per-socket -e faults,cpu-clock".to_owned(), &[2, 5, 7, 8]),
        ("-a --per-core -e faults,cs".to_owned(), &[2, 5, 7, 8]),
        ("-a --per-die -e faults".to_owned(), &[2, 5, 7, 8]),
        (format!("-C {cpu} -A -I 60000 -e faults"), &[0, 2, 5, 7, 8]),
    ] {
        let arguments = format!("-x, {flags} -- id");
        let theirs = run(&mut folder.command("perf", &format!("stat {arguments}"))).succeeded().err;
        let ours = folder.stat(&arguments).succeeded().err;
        let steady = |text| {
            let mut lines = fields(text);
            lines.iter_mut().for_each(|line| varying.iter().for_each(|at| line[*at] = ""));
            // perf takes tracepoints in the order of their folder.
            if flags.contains('*') {
                lines.sort();
            }
            lines
        };
        assert_eq!(steady(&ours), steady(&theirs), "{flags}");
    }
}

#[test]
fn published_names_keep_their_slashes_and_are_not_taken_for_each_other() {
    let folder = Folder::new();
    let listed = folder.stat_json("-e sde:::train/tokens,faults,sde:::n,sde:::N/name=other/ true");
    assert_eq!(names(&listed["totals"]), ["sde:::train/tokens", "faults", "sde:::n", "other"]);
    folder
        .stat("-e sde:::n,sde:::N true")
        .ended(2, &["only in letter case", "sde:::N/name=other/"]);
    folder.stat("-e sde:::n:device=all true").ended(2, &["takes no :device=all"]);
}
