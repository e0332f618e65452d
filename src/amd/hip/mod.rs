//! The program's own GPU runtime: whether it has started, and waiting for its work.

mod sys;

use std::sync::OnceLock;

use super::locations::{self, HIP, HSA};
use crate::{Host, Result};
pub(crate) use sys::Hip;

/// Whether HSA, which lies under HIP and OpenMP offloading, is running. This never starts it.
pub(crate) fn runtime_is_up() -> bool {
    static FOUND: OnceLock<sys::Hsa> = OnceLock::new();
    once_found(&FOUND, || sys::Hsa::bind(&locations::already_loaded(HSA)?).ok())
        .is_some_and(sys::Hsa::is_up)
}

/// Waits for the work that the program has queued on a GPU through HIP, if it uses HIP.
pub(crate) fn wait_for(device: usize) {
    static FOUND: OnceLock<Hip> = OnceLock::new();
    if let Some(hip) = once_found(&FOUND, || Hip::bind(&locations::already_loaded(HIP)?).ok()) {
        // An error is that of the program's own work, which it will meet itself.
        let _ = hip.on_device(device, || hip.synchronize());
    }
}

/// Loads HIP, for a program that has work of its own to give a GPU.
pub(crate) fn load(host: &Host) -> Result<Hip> {
    Hip::bind(&locations::load_hip(host)?)
}

/// The program may load a library at any time, so only success is remembered.
fn once_found<T>(slot: &OnceLock<T>, find: impl FnOnce() -> Option<T>) -> Option<&T> {
    slot.get().or_else(|| find().map(|found| slot.get_or_init(|| found)))
}
