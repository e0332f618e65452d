//! The boundary with C: a failure leaves as a code, and a panic never leaves.

use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::failure::{Code, Outcome};

/// Runs a call that gives `PAPI_OK` or an error code.
#[inline(always)]
pub(crate) fn call(body: impl FnOnce() -> Outcome) -> c_int {
    number(|| body().map(|()| 0))
}

/// Runs a call that gives a number or an error code.
#[inline(always)]
pub(crate) fn number(body: impl FnOnce() -> Outcome<c_int>) -> c_int {
    caught(body).unwrap_or_else(|failure| failure.report())
}

/// Runs a call whose failure is an answer, such as "no more events", and so is never printed.
pub(crate) fn question(body: impl FnOnce() -> Outcome) -> c_int {
    caught(body).map_or_else(|failure| failure.code(), |()| 0)
}

/// Runs a call whose result has no room for an error code.
#[inline(always)]
pub(crate) fn or<T>(fallback: T, body: impl FnOnce() -> Outcome<T>) -> T {
    caught(body).unwrap_or(fallback)
}

#[inline(always)]
fn caught<T>(body: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| {
        Err(Code::Bug.because("hwcounters has a bug: see the panic on standard error"))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_becomes_an_error_code() {
        assert_eq!(super::call(|| panic!("on purpose")), -6);
    }
}
