//! With Open MPI, and with made-up AMD GPUs.

use test_support::assert_near;
use test_support::stand_in::rocm::rocm_path;
use test_support::{ROOT, package};

use crate::*;

/// Runs a script with two made-up GPUs.
fn with_gpus(folder: &Folder, script: &str) -> Command {
    let mut rig =
        folder.command(&format!("{ROOT}/tests/rig/fake-amdgpu"), &format!(" sh: {script}"));
    rig.env("PAPI_ROCMSMI_ROOT", package("deb librocm-smi64-1 librocm-smi-dev").join("usr"));
    rig
}

#[test]
#[ignore = "programs: needs Open MPI"]
fn four_ranks_give_one_report() {
    let folder = Folder::new();
    let mut mpirun = folder
        .command("mpirun", "--allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo -n 4");
    let stat = folder.command(
        STAT,
        "--regions -e faults --json -o %r.json -- ACT push=solve pages-by-rank=1000 pop",
    );
    run(mpirun.arg(STAT).args(stat.get_args())).succeeded();
    let report = folder.report_json(".");
    let faults = named(&region(&report, &["solve"])["values"], "faults");
    assert_near(faults["value"].as_u64(), 10_000, 80);
    assert_near(faults["spread"]["min"].as_u64(), 1000, 20);
    assert_eq!(
        (&faults["spread"]["max_rank"], &report["notes"]),
        (&3.into(), &serde_json::json!([]))
    );
    std::fs::remove_file(folder.path("3.json")).unwrap();
    folder.report(".").ended(0, &["rank 3 of 4 is missing"]);
}

#[test]
#[ignore = "amd: needs AMD's SMI library and a mount namespace"]
fn a_gauge_is_sampled_through_the_run() {
    let folder = Folder::new();
    folder.write("heat", r#"for degrees in 90 20 50; do
        for sensor in "$FAKE_AMDGPU"/gpu0/hwmon/hwmon0/temp?_input; do printf ${degrees}000 1<>"$sensor"; done
        sleep 0.5
    done"#);
    let ran = run(&mut with_gpus(
        &folder,
        r#""$STAT" -e GPU_TEMP --sample 20 --json -o out.json --trace t.json sh heat"#,
    ));
    ran.succeeded();
    let document = folder.json("out.json");
    let heat = &document["totals"][0];
    assert_eq!([&heat["min"], &heat["max"]].map(Value::as_f64), [Some(20.0), Some(90.0)]);
    assert!((45.0..62.0).contains(&heat["value"].as_f64().unwrap()), "{heat}");
    assert_has(&folder.read("t.json"), &["GPU_TEMP (°C)"]);
}

#[test]
#[ignore = "amd: needs the injected libraries, and a mount namespace"]
fn counter_files_are_counted_inside_a_hip_program() {
    let (folder, rocm) = (Folder::new(), rocm_path("10000"));
    let mut cc = folder.command("cc", "-o hip -Wl,--no-as-needed");
    cc.arg(format!("{ROOT}/tests/stat/hip.c"))
        .arg(format!("-Wl,-rpath,{}", rocm.join("lib").display()));
    run(cc.arg(rocm.join("lib/libhsa-runtime64.so.1")).arg(rocm.join("lib/libamdhip64.so")))
        .succeeded();
    let stat = |arguments: &str| {
        let script = format!(r#""$STAT" --json -o out.json {arguments}"#);
        let topology = ("STAND_IN_TOPOLOGY", "/sys/class/kfd/kfd/topology/nodes");
        run(with_gpus(&folder, &script).env("ROCM_PATH", &rocm).envs([topology])).succeeded();
        folder.json("out.json")
    };

    let classic = stat(&format!("-i '{ROOT}/tests/samples/pmc-classic.txt' ./hip"));
    assert_eq!(
        ["Wavefronts", "VALUInsts"].map(|name| real(&classic["totals"], name)),
        [4000.0, 8.0]
    );
    assert!(each(&classic["totals"]).all(|value| value["value"].is_number()), "{classic}");

    folder.write("both", "gpu: 0, 1\npmc: SQ_WAVES faults");
    let both = stat("-i both ./hip");
    assert_eq!(names(&both["totals"]), ["SQ_WAVES:device=0", "SQ_WAVES:device=1", "faults"]);
    assert_eq!(real(&both["totals"], "SQ_WAVES:device=1"), 500.0);

    let idle = stat("-e SQ_WAVES true");
    assert_eq!(idle["totals"][0]["status"], "not_counted");
    assert_has(&idle["notes"].to_string(), &["did not use the GPU"]);
}

#[test]
#[ignore = "programs: needs PAPI's package, and our C library"]
fn a_program_of_the_real_papi_is_told_how_to_use_ours() {
    let (folder, papi) = (Folder::new(), package("conda papi=7.2.0"));
    let source = "#include <papi.h>\nint main(void) { PAPI_hl_region_begin(\"a\"); PAPI_hl_region_end(\"a\"); }";
    folder.write("app.c", source);
    let flags =
        format!("app.c -o app -I{0}/include -L{0}/lib -Wl,-rpath,{0}/lib -lpapi", papi.display());
    run(&mut folder.command("cc", &flags)).succeeded();
    // Through a script, only its output shows it.
    for command in ["./app", "env PAPI_EVENTS=perf::PAGE-FAULTS ./app"] {
        let told =
            folder.stat(&format!("--regions -e faults -- {command}")).ended(0, &["real PAPI"]).err;
        let cure = told.split_once("... ").unwrap().1.split_once(" CMD").unwrap().0;
        assert_eq!(
            region(&folder.stat_json(&format!("--regions -e faults {cure} ./app")), &["a"])["calls"],
            1
        );
    }
}

#[test]
#[ignore = "root: needs a mount namespace"]
fn a_full_temporary_folder_is_named_and_fails_a_strict_report() {
    let folder = Folder::new();
    let program = std::env::current_exe().unwrap();
    let script = format!(
        r#"mkdir full; mount -t tmpfs -o size=4k none full; head -c 4096 /dev/zero >full/all
        TMPDIR=full "$STAT" --regions -e faults -o out.json -- '{}' --act push=a pop"#,
        program.display()
    );
    run(&mut folder.command("unshare", &format!("--mount sh: {script}"))).succeeded();
    assert_has(&folder.json("out.json")["notes"].to_string(), &["No space left", "TMPDIR"]);
    folder.report("--strict out.json").ended(1, &["No space left"]);
}

#[test]
#[ignore = "root: needs a PID namespace"]
fn regions_in_a_pid_namespace_are_said_to_have_no_functions() {
    let flags = "--functions --regions -e faults --";
    for (prefix, is_told) in [("unshare --pid --fork", true), ("", false)] {
        let result =
            Folder::new().stat_json(&format!("{flags} {prefix} ACT push=a pages=20000 pop"));
        assert_eq!(result["notes"].to_string().contains("PID namespace"), is_told, "{result}");
    }
}
