//! The SDK's callbacks for kernels, copies and HIP calls, and for counting single dispatches.
//!
//! Its buffers would do for the times, but only a callback tells of a launch in the launching
//! thread, and so how many results are still to come.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::abi::{
    self, CopyData, CountingData, DispatchData, Id, KernelSymbol, Record, TraceRecord,
};
use super::callbacks::catching_panics;
use crate::host::SavedErrno;

/// One launch of a kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dispatch {
    pub(crate) id: u64,
    pub(crate) kernel: u64,
    pub(crate) agent: Id,
    pub(crate) queue: u64,
}

/// A transfer by a copy engine. HIP makes other copies with kernels of its own.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer {
    pub(crate) id: u64,
    pub(crate) from: Id,
    pub(crate) to: Id,
    pub(crate) bytes: u64,
}

/// Spans are on the clock of [`now_ns`]. What has ended is mostly told on the runtime's one
/// thread for signals, which a read of the device's counters waits for.
#[derive(Clone, Debug)]
pub(crate) enum Traced<'a> {
    /// A kernel's number and its symbol.
    KernelLoaded(u64, &'a CStr),
    Launching(Dispatch),
    Ran(Dispatch, Range<u64>),
    Counted(Dispatch, Range<u64>, &'a [Record]),
    Copying(Transfer),
    Copied(Transfer, Range<u64>),
    /// The number of a HIP function, on the thread that called it.
    Called(c_int, Range<u64>),
}

pub(crate) trait Tracer {
    fn on_traced(traced: Traced<'_>);
    /// The set to count for a dispatch that is being launched.
    fn config_for(dispatch: Dispatch) -> Option<Id>;
}

/// The SDK's clock.
pub(crate) fn now_ns() -> u64 {
    crate::host::since_boot().as_nanos() as u64
}

impl From<&abi::DispatchInfo> for Dispatch {
    fn from(info: &abi::DispatchInfo) -> Self {
        Self { id: info.dispatch_id, kernel: info.kernel_id, agent: info.agent, queue: info.queue }
    }
}

fn tell<T: Tracer>(traced: Traced<'_>) {
    let _errno = SavedErrno::save();
    catching_panics(|| T::on_traced(traced));
}

/// # Safety
/// `record` must be one of the SDK's, and `kept` the word that it keeps from an entry to its exit.
pub(super) unsafe extern "C" fn traced<T: Tracer, const WORDS: usize>(
    record: TraceRecord<WORDS>,
    kept: Option<&mut u64>,
    _: *mut c_void,
) {
    static TRANSFERS: AtomicU64 = AtomicU64::new(1);
    let TraceRecord { kind, operation, phase, payload, .. } = record;
    let Some(kept) = kept.filter(|_| !payload.is_null()) else { return };
    let traced = match (kind, operation, phase) {
        (abi::TRACING_CODE_OBJECT, abi::KERNEL_SYMBOL_REGISTER, abi::PHASE_ENTER) => {
            // SAFETY: that is the payload of this operation, and its name is null or a C string.
            unsafe {
                let KernelSymbol { kernel_id, name, .. } = *payload.cast();
                Traced::KernelLoaded(
                    kernel_id,
                    if name.is_null() { c"" } else { CStr::from_ptr(name) },
                )
            }
        }
        (abi::TRACING_KERNEL_DISPATCH, ..) => {
            // SAFETY: that is the payload of this kind of record.
            let DispatchData { start, end, info, .. } = unsafe { &*payload.cast() };
            match (operation, phase) {
                (abi::DISPATCH_ENQUEUE, abi::PHASE_ENTER) => Traced::Launching(info.into()),
                (abi::DISPATCH_COMPLETE, _) => Traced::Ran(info.into(), *start..*end),
                _ => return,
            }
        }
        (abi::TRACING_MEMORY_COPY, ..) => {
            // SAFETY: that is the payload of this kind of record.
            let CopyData { start, end, to, from, bytes, .. } = unsafe { *payload.cast() };
            if phase == abi::PHASE_ENTER {
                *kept = TRANSFERS.fetch_add(1, Relaxed);
            }
            let transfer = Transfer { id: *kept, from, to, bytes };
            match phase {
                abi::PHASE_ENTER => Traced::Copying(transfer),
                _ => Traced::Copied(transfer, start..end),
            }
        }
        (abi::TRACING_HIP_RUNTIME_API, _, abi::PHASE_ENTER) => return *kept = now_ns(),
        (abi::TRACING_HIP_RUNTIME_API, _, abi::PHASE_EXIT) => {
            Traced::Called(operation, *kept..now_ns())
        }
        _ => return,
    };
    tell::<T>(traced);
}

/// `rocprofiler_dispatch_counting_service_cb_t`.
pub(super) extern "C" fn choose_config<T: Tracer>(
    data: CountingData,
    config: &mut Id,
    _: *mut u64,
    _: *mut c_void,
) {
    let _errno = SavedErrno::save();
    catching_panics(|| *config = T::config_for((&data.info).into()).unwrap_or_default());
}

/// # Safety
/// `records` must hold `count` of them.
pub(super) unsafe extern "C" fn counted<T: Tracer>(
    data: CountingData,
    records: *const Record,
    count: usize,
    _: u64,
    _: *mut c_void,
) {
    // SAFETY: the caller vouches for it.
    let records = (count > 0).then(|| unsafe { std::slice::from_raw_parts(records, count) });
    let records = records.unwrap_or_default();
    tell::<T>(Traced::Counted((&data.info).into(), data.start..data.end, records));
}
