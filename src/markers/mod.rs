//! NVTX and ROCTX, for showing regions in the vendors' profilers.

mod roctx;
#[allow(unsafe_code)]
mod sys;

use std::ffi::{CStr, c_char, c_int};

use crate::{Host, Result};
pub use roctx::loaded_roctx_function;

/// Names the library to which NVTX sends a program's ranges.
pub(crate) const NVTX_INJECTION: &str = "NVTX_INJECTION64_PATH";

/// The five calls, which both vendors declare alike. A profiler need not take them all.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Profiler {
    push: Option<extern "C" fn(*const c_char) -> c_int>,
    pop: Option<extern "C" fn() -> c_int>,
    start: Option<extern "C" fn(*const c_char) -> u64>,
    stop: Option<extern "C" fn(u64)>,
    mark: Option<extern "C" fn(*const c_char)>,
}

/// The profiler that listens to each format, if any.
pub(crate) fn find_profilers(host: &Host) -> [Result<Option<Profiler>>; 2] {
    [sys::nvtx::attach(host), roctx::attach(host)]
}

impl Profiler {
    pub(crate) fn push(&self, name: &CStr) {
        self.push.map(|push| push(name.as_ptr()));
    }

    pub(crate) fn pop(&self) {
        self.pop.map(|pop| pop());
    }

    pub(crate) fn start(&self, name: &CStr) -> u64 {
        self.start.map_or(0, |start| start(name.as_ptr()))
    }

    pub(crate) fn stop(&self, id: u64) {
        self.stop.inspect(|stop| stop(id));
    }

    pub(crate) fn mark(&self, name: &CStr) {
        self.mark.inspect(|mark| mark(name.as_ptr()));
    }
}
