//! NVTX and ROCTX, for showing regions in the vendors' profilers.

mod nvtx;
pub(super) mod roctx;

use std::ffi::{CStr, c_char, c_int};

use super::{variables, warn};
use crate::Host;

/// The five calls, which both vendors declare alike. A profiler need not take them all.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Profiler {
    push: Option<extern "C" fn(*const c_char) -> c_int>,
    pop: Option<extern "C" fn() -> c_int>,
    start: Option<extern "C" fn(*const c_char) -> u64>,
    stop: Option<extern "C" fn(u64)>,
    mark: Option<extern "C" fn(*const c_char)>,
}

/// None under `counters-stat --markers`, where they would lead back to us.
pub(super) fn find_profilers(host: &Host) -> [Option<Profiler>; 2] {
    if host.var_path(variables::MARKERS).is_some() {
        return [None; 2];
    }
    [nvtx::attach(host), roctx::attach(host)].map(|attached| {
        attached
            .inspect_err(|error| warn(format_args!("the profiler will not see regions: {error}")))
            .ok()?
    })
}

impl Profiler {
    pub(super) fn push(&self, name: &CStr) {
        self.push.map(|push| push(name.as_ptr()));
    }

    pub(super) fn pop(&self) {
        self.pop.map(|pop| pop());
    }

    pub(super) fn start(&self, name: &CStr) -> u64 {
        self.start.map_or(0, |start| start(name.as_ptr()))
    }

    pub(super) fn stop(&self, id: u64) {
        self.stop.inspect(|stop| stop(id));
    }

    pub(super) fn mark(&self, name: &CStr) {
        self.mark.inspect(|mark| mark(name.as_ptr()));
    }
}
