//! The injected library's entry point, as another copy of this crate calls it.

use crate::Result;
use crate::host::library::Library;

#[derive(Clone, Copy)]
pub(in crate::region) struct Recorder(unsafe extern "C" fn(u32, u64, *const u8, usize) -> u64);

impl Recorder {
    pub(in crate::region) fn of(injected: &Library) -> Result<Self> {
        // SAFETY: the injected library exports `record_for_a_copy` under this name.
        unsafe { injected.symbol("hwcounters_record") }.map(Self)
    }

    pub(in crate::region) fn record(self, call: u32, key: u64, name: &str) -> u64 {
        // SAFETY: the pointer and length are those of a string.
        unsafe { (self.0)(call, key, name.as_ptr(), name.len()) }
    }
}
