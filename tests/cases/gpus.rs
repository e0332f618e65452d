//! GPUs: the stand-ins for NVIDIA and ROCm, and AMD's real SMI library on made-up cards.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::player::*;
use crate::program::{ROOT, package};
use crate::run::Run;

#[path = "../nvidia/stand_in/build.rs"]
mod nvidia;
#[path = "../amd/stand_in/build.rs"]
mod rocm;

in_each_language!(
    a_library_without_a_gpu_is_named_with_its_path,
    a_failing_sensor_spares_the_others,
    lack_of_permission_names_the_drivers_setting,
    a_set_of_two_passes_is_refused_before_it_counts,
    power_is_that_of_the_visible_device,
    the_programs_own_cupti_is_the_only_one_loaded,
);

/// A CUDA toolkit's folder, with the driver's libraries in it too.
static TOOLKIT: LazyLock<PathBuf> = LazyLock::new(|| {
    let (built, toolkit) = (nvidia::compile("CASES"), crate::program::workshop().join("cuda"));
    let _ = std::fs::remove_dir_all(&toolkit);
    std::fs::create_dir_all(toolkit.join("lib64")).unwrap();
    for name in ["libcuda.so.1", "libnvidia-ml.so.1", "libcupti.so.13"] {
        std::fs::hard_link(&built, toolkit.join("lib64").join(name)).unwrap();
    }
    toolkit
});

/// Runs its further arguments with NVIDIA's stand-in, in which `setting` is on.
pub fn on_nvidia(setting: &str) -> Command {
    let mut command = Command::new("env");
    command.env("LD_LIBRARY_PATH", TOOLKIT.join("lib64")).env("STAND_IN_SETTING", setting);
    command.env("PAPI_CUDA_CUPTI", TOOLKIT.join("lib64/libcupti.so.13"));
    command
}

/// Runs its further arguments with ROCm installed and so many cards, after `script`.
pub fn on_amd(cards: &str, script: &str) -> Command {
    let mut command = Command::new(format!("{ROOT}/tests/rig/fake-amdgpu"));
    command.args(["-n", cards, "sh", "-ec", &format!("{script}; exec \"$@\""), "sh"]);
    command.env("PAPI_ROCMSMI_ROOT", package("deb librocm-smi64-1 librocm-smi-dev").join("usr"));
    command.env("ROCM_PATH", rocm::rocm_path("10000"));
    command
}

pub const BREAK_SENSOR: &str = "rm $FAKE_AMDGPU/gpu0/gpu_busy_percent";
pub const READ_BYTES: &str = "cuda:::dram__bytes_read.sum";
const ADD_READ_BYTES: &str = "add=cuda:::dram__bytes_read.sum";

fn a_library_without_a_gpu_is_named_with_its_path(language: Language) {
    let mut command = language.under(on_amd("0", ":"), &["add=rocm:::SQ_WAVES", "start"]);
    Run::of(&mut command).refused(&["rocm-stand-in", "no AMD GPU"]);
}

fn a_failing_sensor_spares_the_others(language: Language) {
    let working = "repeat=1|forget|add=rocm_smi:::temp_current|start|stop";
    let acts = ["add=rocm_smi:::busy_percent", "start", working];
    let run = Run::of(&mut language.under(on_amd("1", BREAK_SENSOR), &acts));
    assert_eq!(run.refused(&["busy_percent"]).numbers("value"), [45_000]);
}

fn lack_of_permission_names_the_drivers_setting(language: Language) {
    Run::of(&mut language.under(on_nvidia("forbidden"), &[ADD_READ_BYTES, "start"]))
        .refused(&["NVreg_RestrictProfilingToAdminUsers=0"]);
}

fn a_set_of_two_passes_is_refused_before_it_counts(language: Language) {
    let acts = [ADD_READ_BYTES, "add=PAPI_CUDA_FP32_FMA", "start"];
    Run::of(&mut language.under(on_nvidia(""), &acts)).refused(&["2 passes", "dram__bytes_read"]);
}

fn power_is_that_of_the_visible_device(language: Language) {
    let acts = ["add=nvml:::power:device=0", "add=nvml:::power:device=1", "start", "stop"];
    let run = Run::of(language.under(on_nvidia(""), &acts).env("CUDA_VISIBLE_DEVICES", "2,3"));
    assert_eq!(run.values(), [102_000, 103_000]);
}

fn the_programs_own_cupti_is_the_only_one_loaded(language: Language) {
    let folder = tempfile::tempdir().unwrap();
    let own = folder.path().join("libcupti.so.13");
    let acts = [ADD_READ_BYTES, "start", "stop", "sh=cp /proc/$PPID/maps ."];
    // A file apart from the driver's, which would be in the maps anyway.
    let other = folder.path().join("lib64/libcupti.so.13");
    std::fs::create_dir(other.parent().unwrap()).unwrap();
    let copy = |to: &Path| std::fs::copy(TOOLKIT.join("lib64/libcupti.so.13"), to).unwrap();
    _ = (copy(&own), copy(&other));
    let mut command = language.under(on_nvidia(""), &acts);
    command.env_remove("PAPI_CUDA_CUPTI").env("CUDA_HOME", folder.path());
    let run = Run::of(command.env("LD_PRELOAD", &own));
    let maps = std::fs::read_to_string(run.path("maps")).unwrap();
    assert!(maps.contains(own.to_str().unwrap()) && !maps.contains(other.to_str().unwrap()));
    assert_eq!(run.values().len(), 1);
}
