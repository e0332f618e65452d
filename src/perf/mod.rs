//! The kernel's perf_event interface, below the components that use it.

mod direct;
mod encoding;
mod group;
mod layout;
mod lease;
pub(crate) mod pmu;
pub(crate) mod probe;
mod refusal;
mod source;
mod sys;

pub use direct::Direct;
pub(crate) use encoding::{Counters, Encoding, Modes, PerfEvent};
pub(crate) use source::open;
