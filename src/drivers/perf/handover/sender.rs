//! The program's side.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Host;
use crate::drivers::perf::encoding::Encoding;
use crate::drivers::perf::sys::{self, Descriptor};

/// The folder of the launcher's sockets. It is no part of the interface.
pub(crate) const VARIABLE: &str = "HWCOUNTERS_HANDOVER";

/// A socket's name is a digest of its group, so that only the very same events are sent to it.
pub(super) fn socket_path<'a>(folder: &Path, group: impl Iterator<Item = &'a Encoding>) -> PathBuf {
    let words = group.flat_map(|event| {
        let sides = [event.placement.without_guests, event.placement.without_host].map(u64::from);
        [event.type_id.into(), event.modes.bits().into()]
            .into_iter()
            .chain(event.config)
            .chain(sides)
    });
    // FNV-1a. The two sides may be built by different compilers, whose own hashers may differ.
    let digest =
        words.flat_map(u64::to_le_bytes).fold(0xcbf2_9ce4_8422_2325, |digest: u64, byte| {
            (digest ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
    folder.join(format!("{digest:016x}.socket"))
}

pub(in crate::drivers::perf) struct Sender(PathBuf);

impl Sender {
    /// `None` unless a launcher waits for a group of these events.
    pub(in crate::drivers::perf) fn find<'a>(
        host: &Host,
        group: impl Iterator<Item = &'a Encoding>,
    ) -> Option<Self> {
        let path = socket_path(&host.var_path(VARIABLE)?, group);
        path.exists().then_some(Self(path))
    }

    /// If this fails, the launcher's total is an estimate.
    pub(in crate::drivers::perf) fn send(&self, group: &[Arc<Descriptor>]) {
        let outcome = sys::send_descriptors(&self.0, group);
        debug!("hand a group over to {}: {outcome:?}", self.0.display());
    }
}
