//! The two traits behind every kind of counter: a [`Component`] names events, and a [`Source`]
//! reads them. Implement both and add the component to a [`Registry`](crate::Registry) to put
//! your own counters in the same sets as the CPU's and the GPU's, as
//! `examples/custom_component.rs` does.

mod capabilities;
pub(crate) mod kernels;
#[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "only the commands make filters"))]
pub(crate) mod launch_filter;
mod native;
mod request;

pub use crate::event::Sample;
pub use capabilities::Capabilities;
pub(crate) use native::Computed;
pub use native::{Device, Mapping, Native};
pub use request::{Domain, Options, Overflow, Query, Request, Target};
pub(crate) use request::{OverflowHandler, OverflowRequest};

use std::any::Any;
use std::ops::Range;

use crate::{Error, EventInfo, Result};

/// A family of events, such as the kernel's or one GPU vendor's.
///
/// Making one must cost nothing. It loads libraries and looks at devices when a method first
/// needs them.
pub trait Component: Send + Sync {
    /// The lower-case prefix of its events: `cuda` in `cuda:::dram__bytes_read.sum`.
    fn name(&self) -> &str;

    /// What it reads, in one line.
    fn description(&self) -> &str;

    /// Finds out, by really trying, whether it works here. The error is the reason and the remedy.
    fn check(&self) -> Result<()>;

    /// Shows each native event to `visit`, named without the component's prefix.
    ///
    /// A component that knows nothing of the [`Query::model`] asked for shows none.
    fn list(&self, query: &Query, visit: &mut dyn FnMut(EventInfo)) -> Result<()>;

    /// Looks up a native event, in any letter case. `name` has no `component:::` prefix.
    ///
    /// A name without a prefix is offered to several components, so give `None` for one that is
    /// not yours, if possible without loading anything.
    fn resolve(&self, name: &str, options: &Options) -> Result<Option<Native>>;

    /// Takes hold of what is needed to count these events, and refuses a set that cannot work.
    fn open(&self, request: &Request<'_>) -> Result<Box<dyn Source>>;

    /// What sets it apart from other components. This loads nothing.
    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    /// Whether opening this event takes so long that a listing should not try it unasked.
    #[doc(hidden)]
    fn is_slow_to_open(&self, _event: &EventInfo) -> bool {
        false
    }

    /// Whether it maps this preset, named in upper case, on any machine. This loads nothing.
    fn offers(&self, _preset: &str) -> bool {
        false
    }

    /// How a preset that it [offers](Self::offers) is counted here, or why it cannot be.
    ///
    /// `qualifiers` is empty or like `:device=1`. The library appends it to each native event.
    fn map(&self, preset: &str, _qualifiers: &str, _options: &Options) -> Result<Mapping> {
        Err(Error::unavailable(format!("{} does not map {preset}", self.name())))
    }

    /// The hardware that it finds. For GPUs, in the order of `:device=N`.
    fn devices(&self) -> Vec<Device> {
        Vec::new()
    }

    /// Facts for reports, as label and value: a library's path, a number of counters.
    fn details(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// For a GPU component, its vendor. Components of one vendor must number GPUs alike;
    /// presets then number all vendors' GPUs in one row, in the order of the registry.
    fn gpu_vendor(&self) -> Option<&str> {
        None
    }

    /// For a GPU profiler, its tracing of kernels. This loads nothing.
    #[doc(hidden)]
    fn kernel_tracing(&self) -> Option<&dyn kernels::KernelTracing> {
        None
    }

    /// Which processes are using its GPUs, as far as it can tell: a device's id and a process's.
    #[doc(hidden)]
    fn gpu_processes(&self) -> Vec<(String, u32)> {
        Vec::new()
    }
}

/// One component's share of an open event set.
///
/// Each slice has one [`Sample`] for every event of the [`Request`], in the same order. A call
/// that fails must leave the source usable. Dropping it releases everything, even while it runs.
pub trait Source: Any + Send {
    /// Begins counting, and writes each counter's present total into `baseline`, which holds
    /// zeros. A source that counts from zero can leave it alone.
    fn start(&mut self, baseline: &mut [Sample]) -> Result<()>;

    /// Writes each counter's running total, each gauge's level, and each ratio since the start.
    fn read(&mut self, samples: &mut [Sample]) -> Result<()>;

    /// Reads for the last time and ends counting. It must end counting even if it fails.
    fn stop(&mut self, samples: &mut [Sample]) -> Result<()> {
        self.read(samples)
    }

    /// Begins a new interval for ratios, right after the `read` that gave `baseline`. A source
    /// that restarts its counters to do so corrects `baseline`.
    fn rebase(&mut self, _baseline: &mut [Sample]) -> Result<()> {
        Ok(())
    }

    /// Waits for work that the program has queued on a device. It is called before any GPU
    /// source starts, reads or stops, so that they all cover the same work.
    fn settle(&mut self) -> Result<()> {
        Ok(())
    }

    /// How often the work must run to collect every event. More than once only if
    /// [`Options::replay`] is set.
    fn passes(&self) -> usize {
        1
    }

    /// Says which pass, from 0, the next `start` and `stop` belong to. Only the samples of the
    /// last are used.
    fn select_pass(&mut self, _pass: usize) {}

    /// If the hardware samples far more often than it is read, shows each sample since the last
    /// call to `visit`, and says so. A sample is an event's position, a span in nanoseconds since
    /// 1970, and a counter's growth or a ratio's value.
    #[doc(hidden)]
    fn take_samples(&mut self, _visit: &mut dyn FnMut(usize, Range<u64>, f64)) -> bool {
        false
    }

    /// Lets go in a forked child, where the source's threads and driver state do not exist.
    fn abandon(self: Box<Self>) {
        std::mem::forget(self);
    }
}
