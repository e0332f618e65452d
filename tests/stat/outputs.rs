//! Where the results of `counters-stat` go.

use crate::*;

#[test]
fn files_that_cannot_be_written_stop_the_launch_and_lose_nothing() {
    let folder = Folder::new();
    folder.write("old", "earlier results");
    for flags in ["-o nowhere/out", "-o .", "-o old --trace nowhere/trace"] {
        assert_eq!(
            folder.stat(&format!("{flags} -- echo ran")).ended(1, &["cannot write"]).out,
            ""
        );
    }
    folder.stat("-e nosuch -o old -- true").ended(2, &[]);
    folder.stat("-o old -- no-such-command").ended(127, &[]);
    assert_eq!(folder.read("old"), "earlier results");
}

#[test]
fn a_longer_file_is_replaced_whole() {
    let folder = Folder::new();
    folder.write("out.json", "x".repeat(100_000));
    assert_eq!(folder.stat("-e faults --json -o out.json -- true").succeeded().err, "");
    assert_eq!(names(&folder.json("out.json")["totals"]), ["faults"]);
}

#[test]
fn the_files_ending_chooses_the_format_unless_a_flag_does() {
    let folder = Folder::new();
    for flags in ["-o a.JSON", "-o b.csv", "--json -o c.csv"] {
        folder.stat(&format!("-e faults {flags} -- true")).succeeded();
    }
    assert_eq!([&folder.json("a.JSON")["format"], &folder.json("c.csv")["format"]], [1, 1]);
    assert_eq!(csv_rows(&folder.read("b.csv"))[0]["name"], "faults");
}

#[test]
fn a_full_disk_still_shows_the_results() {
    Folder::new()
        .stat("-e faults --json -o /dev/full -- true")
        .ended(1, &["faults", "No space left"]);
}

#[test]
fn results_follow_the_commands_own_output() {
    let folder = Folder::new();
    let script = r#" sh: "$STAT" -e faults --csv -o /dev/stdout -- echo first >both"#;
    run(&mut folder.command("env", script)).succeeded();
    assert!(folder.read("both").starts_with("first\nname,value,unit,status,coverage,"));
}

#[test]
fn names_take_the_rank_host_and_process() {
    let folder = Folder::new();
    let mut command =
        folder.command(STAT, "-e faults --json -o %r_%h_%p.json --trace %r.trace -- true");
    let mut stat = command.envs([("SLURM_PROCID", "3"), ("SLURM_NTASKS", "8")]).spawn().unwrap();
    assert!(stat.wait().unwrap().success());
    let host = nix::unistd::gethostname().unwrap().into_string().unwrap();
    let document = folder.json(&format!("3_{host}_{}.json", stat.id()));
    assert_eq!((&document["rank"], &document["world_size"]), (&3.into(), &8.into()));
    assert!(folder.json("3.trace")["traceEvents"].is_array());
}

#[test]
fn ranks_given_one_name_do_not_overwrite_each_other() {
    let folder = Folder::new();
    let flags = "-e faults --json -o out.json --";
    let mut first =
        started(folder.command(STAT, &format!("{flags} ACT say listen")).env("PMI_RANK", "0"));
    run(folder.command(STAT, &format!("{flags} true")).env("PMI_RANK", "1"))
        .ended(0, &["out.rank1.", "%r"]);
    assert!(first.wait().unwrap().success());
    assert_eq!(each(&folder.report_json(".")["ranks"]).count(), 2);
}

#[test]
fn a_write_that_fails_leaves_the_earlier_file() {
    // The limit is in blocks of 512 bytes. The second case fails after some intervals.
    for (blocks, work) in [(1, "-- true"), (4, "-I 1 -- sleep 0.3")] {
        let folder = Folder::new();
        folder.write("old.json", "earlier results");
        let script = format!(r#" sh: ulimit -f {blocks}; "$STAT" -e faults -o old.json {work}"#);
        run(&mut folder.command("env", &script)).ended(1, &["cannot write old.json", "faults"]);
        assert_eq!(folder.read("old.json"), "earlier results");
        assert_eq!(folder.path("").read_dir().unwrap().count(), 1);
    }
}

#[test]
fn a_replaced_file_keeps_its_mode_and_the_link_to_it() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new();
    folder.write("old", "earlier results");
    std::fs::set_permissions(folder.path("old"), PermissionsExt::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink("old", folder.path("link")).unwrap();
    folder.stat("-e faults --json -o link -- true").succeeded();
    assert_eq!(folder.json("old")["format"], 1);
    assert_eq!(folder.path("old").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(folder.path("").read_dir().unwrap().count(), 2);
}

#[test]
fn a_strict_report_fails_even_if_its_reader_has_gone() {
    let folder = Folder::new();
    folder.stat("-e faults -o good.json true").succeeded();
    folder.write("bad.json", "{");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    run(folder.command(REPORT, "--strict good.json bad.json").stdout(writer))
        .ended(1, &["bad.json"]);
}
