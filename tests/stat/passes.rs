//! `-i`: counter files.

use crate::workload::assert_faults;
use crate::*;

const SAMPLE: &str = include_str!("../samples/pmc-any-machine.txt");
const EVENTS: [&str; 4] = ["OS_PAGE_FAULTS", "OS_TASK_CLOCK", "minor-faults", "major-faults"];

fn with_file(content: impl AsRef<[u8]>) -> Folder {
    let folder = Folder::new();
    folder.write("pmc", content);
    folder
}

#[test]
fn the_command_runs_once_for_each_pass_with_progress() {
    let folder = with_file(SAMPLE);
    let ran = folder.stat("-i pmc --json -o out.json -- ACT say pages=2000");
    assert_eq!(ran.ended(0, &["pass 1 of 2", "pass 2 of 2: minor-faults"]).out, "ready\nready\n");
    let document = folder.json("out.json");
    assert_eq!((names(&document["totals"]), &document["passes"]), (EVENTS.into(), &2.into()));
    assert_faults(count(&document["totals"], "OS_PAGE_FAULTS"), 2000);
    assert_faults(count(&document["totals"], "minor-faults"), 2000);
    assert_eq!(
        named(&folder.report_json("out.json")["derived"], "CPUs in use")["status"],
        "estimated"
    );
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let utf16 = format!("\u{feff}{SAMPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        SAMPLE.replace('\n', "\r\n"),
        format!("\u{feff}{}", SAMPLE.split_once('\n').unwrap().1),
        SAMPLE.replace('\n', "\n\n \t\n"),
        SAMPLE.replace("pmc", "PMC"),
        format!("{SAMPLE}GPU: 1 2\nrange:\nkernel:"),
    ];
    let latin1 = [b"# Z\xe4hler\n", SAMPLE.as_bytes()].concat();
    for content in texts.map(String::into_bytes).into_iter().chain([utf16, latin1]) {
        assert_eq!(names(&with_file(content).stat_json("-i pmc -- true")["totals"]), EVENTS);
    }
}

#[test]
fn empty_filters_select_everything_and_each_job_is_a_pass() {
    let empty = with_file(include_str!("../samples/pmc-empty-filters.txt"));
    assert!(count(&empty.stat_json("-i pmc -- true")["totals"], "OS_PAGE_FAULTS") > Some(0));
    let jobs = with_file(include_str!("../samples/pmc-jobs.yaml")).stat_json("-i pmc -- true");
    assert_eq!(names(&jobs["totals"]), ["OS_PAGE_FAULTS", "OS_MAJOR_FAULTS", "OS_TASK_CLOCK"]);
    assert_eq!(jobs["passes"], 2);
}

#[test]
fn every_pass_is_checked_before_the_first_runs() {
    let cases = [
        ("pmc: faults\n\npmc: page-fault", ["pmc: line 3", "did you mean page-faults"]),
        ("pmc: faults\nrange: 4:1", ["line 2", "holds no launch"]),
        ("jobs:\n- pmc: faults\n- pmc: [page-fault]", ["pmc: job 2", "did you mean page-faults"]),
        (&"#".repeat(2 << 20), ["pmc", "too large"]),
    ];
    for (content, complaints) in cases {
        assert_eq!(with_file(content).stat("-i pmc -- echo ran").ended(2, &complaints).out, "");
    }
    Folder::new().stat("-i absent -- true").ended(2, &["cannot read absent"]);
    with_file(SAMPLE)
        .stat(&format!("-i pmc -p {}", std::process::id()))
        .ended(2, &["need a command"]);
}

#[test]
fn a_failed_pass_is_the_last_and_later_events_have_no_value() {
    let ran = with_file(SAMPLE)
        .stat("-i pmc --json -- sh: echo ran; exit 3")
        .ended(3, &["stopped after pass 1 of 2"]);
    let document = parse(&ran.err);
    assert_eq!((&*ran.out, &document["complete"]), ("ran\n", &false.into()));
    assert!(count(&document["totals"], "OS_PAGE_FAULTS") > Some(0));
    let later = named(&document["totals"], "minor-faults");
    assert_eq!((&later["value"], &later["status"]), (&Value::Null, &"not_counted".into()));
}

#[test]
fn each_pass_reads_a_redirected_file_from_its_start() {
    let folder = with_file(SAMPLE);
    let input = std::fs::File::open(folder.path("pmc")).unwrap();
    assert_eq!(
        run(folder.command(STAT, "-i pmc -- cat").stdin(input)).succeeded().out,
        SAMPLE.repeat(2)
    );
}

/// A command whose workload does `first` in its first run, and `later` from then on.
fn changing(folder: &Folder, flags: &str, first: &str, later: &str) -> Value {
    let act = format!("\"$SELF\" {}", workload::FLAG);
    let script = format!("if mkdir ran 2>&-; then {act} {first}; else {act} {later}; fi; true");
    let mut stat = folder.command(STAT, &format!("--regions -o out.json {flags} -- sh: {script}"));
    run(stat.env("SELF", std::env::current_exe().unwrap())).succeeded();
    folder.json("out.json")
}

#[test]
fn a_region_that_a_later_pass_enters_more_often_has_estimates_from_it() {
    let result = changing(
        &with_file("pmc: faults\npmc: minor-faults"),
        "-i pmc",
        "push=a pop",
        "push=a pop push=a pop",
    );
    let statuses = each(&result["regions"][0]["values"]).map(|value| &value["status"]);
    assert_eq!(Vec::from_iter(statuses), ["exact", "estimated"]);
    assert_has(&result["notes"].to_string(), &["equally often"]);
}

#[test]
fn a_killed_child_makes_a_run_incomplete_and_adds_no_zero_to_a_mean() {
    let result =
        changing(&Folder::new(), "-r 2 -e faults", "push=a pages=2000 pop", "push=a abort");
    assert_eq!(result["complete"], false);
    assert!(real(&result["regions"][0]["values"], "faults") >= 2000.0, "{result}");
}

#[test]
fn piped_input_that_only_the_first_pass_gets_is_told_even_if_it_comes_late() {
    let folder = with_file(SAMPLE);
    let script = "(until [ -e began ]; do sleep 0.01; done; echo x) | \"$STAT\" -i pmc -- sh -c 'touch began; cat'";
    run(folder.command("sh", "-c").arg(script)).ended(0, &["only the first run gets it"]);
}
