//! The locks that PAPI offers to programs.

use std::ffi::c_int;

use crate::failure::{Code, Outcome};
use crate::section::Section;
use crate::sys::Latch;
use crate::{guard, shared};

static LOCKS: [Latch<()>; 2] = [const { Latch::new(()) }; 2];

/// Frees, for a forked child, those that other threads held.
///
/// # Safety
/// The caller must be the only thread of the process.
pub(crate) unsafe fn recover(section: &Section) {
    // SAFETY: the caller's promise.
    LOCKS.iter().for_each(|lock| unsafe { lock.recover(section.thread()) });
}

fn lock(number: c_int) -> Outcome<&'static Latch<()>> {
    let unknown = || Code::Invalid.because(format_args!("{number} is not a PAPI_LOCK_* lock"));
    LOCKS.get(number as usize).ok_or_else(unknown)
}

#[unsafe(no_mangle)]
pub(crate) extern "C" fn PAPI_lock(number: c_int) -> c_int {
    guard::call(|| {
        shared::watch_forks();
        let held = lock(number)?.acquire(Section::enter().thread());
        held.map(std::mem::forget)
            .ok_or_else(|| Code::Invalid.because("this thread holds the lock already"))
    })
}

#[unsafe(no_mangle)]
pub(crate) extern "C" fn PAPI_unlock(number: c_int) -> c_int {
    guard::call(|| lock(number).map(Latch::release))
}
