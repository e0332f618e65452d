//! What this process is for, where that changes what components may take hold of.

use std::sync::atomic::{AtomicBool, Ordering};

static RUNS_GPU_WORK: AtomicBool = AtomicBool::new(true);

/// Says that this process gives no GPU any work: it only describes events, or launches the
/// program that does. Components then hold nothing that such a program may need.
#[cfg(feature = "cli")]
pub(crate) fn declare_no_gpu_work() {
    RUNS_GPU_WORK.store(false, Ordering::Relaxed);
}

pub(crate) fn may_run_gpu_work() -> bool {
    RUNS_GPU_WORK.load(Ordering::Relaxed)
}
