//! `counters-stat` on a program that uses the stand-in.

use std::process::Command;

use serde_json::Value;

use crate::isolate::{isolated, set_var};
use crate::papi_program::run_counted;
use crate::rig::{OLD, RIG, file, smi_root};
use crate::stand_in::{SDKS, rocm_path};

/// Builds a program of `stand_in/` for this SDK, and makes that the ROCm in use.
pub fn compile(source: &str, sdk: &str, options: &[&str]) -> String {
    let (lib, program) = (rocm_path(sdk).join("lib"), file("program"));
    let mut cc = Command::new("cc");
    cc.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/amd/stand_in"));
    cc.args([source, "-Wl,--no-as-needed", "-o"]).arg(&program).args(options);
    cc.args(["libamdhip64.so", "libhsa-runtime64.so.1"].map(|name| lib.join(name)));
    assert!(cc.arg(format!("-Wl,-rpath,{}", lib.display())).status().unwrap().success());
    set_var("ROCM_PATH", rocm_path(sdk));
    program.to_str().unwrap().to_owned()
}

/// The results, from a run that must print nothing else.
pub fn stat(arguments: &[&str]) -> Value {
    let results = file("results.json");
    let mut command = Command::new(env!("CARGO_BIN_EXE_counters-stat"));
    let output = command.arg("--json").arg("-o").arg(&results).args(arguments).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    serde_json::from_slice(&std::fs::read(results).unwrap()).unwrap()
}

pub fn numbers(values: &Value) -> Vec<Option<f64>> {
    values.as_array().unwrap().iter().map(|value| value["value"].as_f64()).collect()
}

#[test]
#[ignore = "amd: needs tests/rig/fake-amdgpu and libhwcounters_inject.so"]
fn an_unmodified_program_gets_totals_and_roctx_regions() {
    isolated(&SDKS, &[RIG], |sdk| {
        let program = &compile("program.c", sdk, &[]);
        set_var("HIP_VISIBLE_DEVICES", "1,0");

        let events =
            "SQ_WAVES:device=0,SQ_WAVES:device=1,VALUInsts:device=1,GPU_MEM_READ_BYTES:device=1";
        let whole = [0.0, 256.0, 40.0, 8192.0].map(Some);
        assert_eq!(numbers(&stat(&["-e", events, "--", program])["totals"]), whole);
        let marked = stat(&["--markers", "-e", events, "--", program]);
        assert_eq!(numbers(&marked["totals"]), whole);
        assert_eq!(marked["regions"][0]["path"][0], "solve");
        assert_eq!(numbers(&marked["regions"][0]["values"]), [0.0, 64.0, 10.0, 4096.0].map(Some));
    });
}

#[test]
#[ignore = "amd: needs tests/rig/fake-amdgpu and AMD's packages"]
fn looking_a_name_up_leaves_the_programs_environment_alone() {
    isolated(&[OLD], &[RIG], |release| {
        set_var("PAPI_ROCMSMI_ROOT", smi_root(release));
        set_var("ROCM_PATH", rocm_path("10000"));
        let results =
            stat(&["-e", "busy_percent:device=0", "--", "sh", "-c", "! env | grep ^ROCP"]);
        assert_eq!(numbers(&results["totals"]), [Some(37.0)]);
    });
}

/// Makes the rig's GPUs another model, for the SDK and for us.
pub fn become_model(gfx: u32) {
    for node in std::fs::read_dir("/sys/class/kfd/kfd/topology/nodes").unwrap() {
        let file = node.unwrap().path().join("properties");
        let properties = std::fs::read_to_string(&file).unwrap();
        std::fs::write(file, properties.replace("version 90010", &format!("version {gfx}")))
            .unwrap();
    }
}

pub fn named<'a>(values: &'a Value, name: &str) -> &'a Value {
    let found = values.as_array().unwrap().iter().find(|value| value["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {values}"))
}

#[test]
#[ignore = "amd: needs tests/rig/fake-amdgpu and libhwcounters_inject.so"]
fn a_group_runs_in_two_passes_where_the_l2_cache_cannot_count_it_at_once() {
    isolated(&["90010", "90402", "90500"], &[RIG], |gfx| {
        become_model(gfx.parse().unwrap());
        let program = compile("program.c", SDKS[1], &["-DGPU=0"]);
        let (_, results) = run_counted("-g GPU", &program, "");
        let value = |name| named(&results["totals"], name)["value"].as_f64();
        assert_eq!(
            [value("GPU_MEM_READ_BYTES"), value("GPU_MEM_WRITE_BYTES")],
            [8192.0, 2048.0].map(Some)
        );
        assert_eq!(results["passes"].as_u64(), (gfx != "90010").then_some(2));
        assert!(
            named(&results["derived"], "GPU memory write bandwidth")["value"].as_f64() > Some(0.0)
        );
    });
}

#[test]
#[ignore = "amd: needs tests/rig/fake-amdgpu and libhwcounters_inject.so"]
fn a_counter_file_counts_the_gpus_in_use_or_those_of_its_list_that_are_there() {
    isolated(&[SDKS[1]], &[RIG], |sdk| {
        let program = compile("program.c", sdk, &[]);
        let counted = |text: &str, name| {
            std::fs::write(file("pmc"), text).unwrap();
            let (_, results) = run_counted(&format!("-i {}", file("pmc").display()), &program, "");
            let waves = named(&results["totals"], name);
            assert_eq!(
                (waves["value"].as_u64(), waves["status"].as_str()),
                (Some(256), Some("exact"))
            );
            results["notes"].to_string()
        };
        assert!(
            !counted(include_str!("../samples/pmc-no-gpu-line.txt"), "SQ_WAVES").contains("GPU")
        );
        assert!(
            counted("pmc: SQ_WAVES\ngpu: 0 1 2 3", "SQ_WAVES:device=1")
                .contains("from 2 on are not there")
        );
    });
}

#[test]
#[ignore = "amd: needs tests/rig/fake-amdgpu and libhwcounters_inject.so"]
fn processes_that_see_all_gpus_each_count_the_one_that_they_use() {
    isolated(&[SDKS[1]], &[RIG], |sdk| {
        let (first, second) = (
            file("first"),
            compile("program.c", sdk, &["-DGPU=0", "-DTHEN=system(getenv(\"THEN\"))"]),
        );
        std::fs::rename(&second, &first).unwrap();
        set_var("THEN", compile("program.c", sdk, &[]));
        let (_, results) = run_counted("-e SQ_WAVES", first.to_str().unwrap(), "");
        let waves = ["SQ_WAVES", "SQ_WAVES:device=0", "SQ_WAVES:device=1"];
        assert_eq!(
            waves.map(|name| named(&results["totals"], name)["value"].as_u64()),
            [512, 256, 256].map(Some),
            "{results}"
        );
    });
}

#[test]
#[ignore = "amd: needs tests/rig/fake-amdgpu and AMD's packages"]
fn a_sum_over_two_partitions_has_their_cards_sensor_once() {
    isolated(&[OLD], &[RIG, "-n", "2"], |release| {
        set_var("PAPI_ROCMSMI_ROOT", smi_root(release));
        let [first, second] =
            [1, 2].map(|node| format!("/sys/class/kfd/kfd/topology/nodes/{node}/properties"));
        let location = |file: &str| {
            let text = std::fs::read_to_string(file).unwrap();
            text.lines()
                .find_map(|line| line.strip_prefix("location_id ")?.parse::<u32>().ok())
                .unwrap()
        };
        let [old, new] =
            [location(&second), location(&first) + 1].map(|id| format!("location_id {id}"));
        std::fs::write(&second, std::fs::read_to_string(&second).unwrap().replace(&old, &new))
            .unwrap();

        let watts = |name| crate::rig::read(name).unwrap()[0].value();
        assert_eq!(watts("GPU_POWER:device=all"), watts("GPU_POWER:device=1"));
        let launched = stat(&["-e", "GPU_POWER:device=all", "true"]);
        assert_eq!(numbers(&launched["totals"])[0], watts("GPU_POWER:device=0"));
    });
}
