//! Hardware counters of CPUs and GPUs, in one event set.
//!
//! ```
//! # fn main() -> hwcounters::Result<()> {
//! let mut set = hwcounters::EventSet::new(["OS_TASK_CLOCK", "OS_PAGE_FAULTS"])?;
//! set.start()?;
//! let pages = std::hint::black_box(vec![1u8; 1 << 20]);
//! let so_far: Option<u64> = set.read()?[0].count();
//! let readings = set.stop()?;
//! println!("{readings}");
//! assert!(readings["OS_PAGE_FAULTS"].count() > Some(0));
//! # Ok(()) }
//! ```
//!
//! A value that was not measured is `None`, never 0, and an estimate says so in its [`Status`].
//!
//! - [`EventSet`] counts; its [`Builder`] chooses the [`Target`], the [`Domain`] and multiplexing.
//! - [`region()`] names a part of a program; its counts go to a result file. See [`mod@region`].
//! - [`KernelProfile`] times and counts each GPU kernel of a block of code.
//! - [`Preset`] lists the names that mean the same on every machine.
//! - [`Registry`] tells what this machine can count, and takes your own [`component`]s.
//! - [`sde`] publishes counters of your own, such as tokens, to count beside the hardware's.
//! - [`Machine`] describes the processor, its caches and its counters.
//!
//! Each library, path and system call that is tried goes to the [`log`] crate's logger at the debug
//! level, and with `HWCOUNTERS_LOG=debug` to standard error.
//!
//! The default feature `cli` builds the `counters-*` commands. A program that only counts can turn
//! it off, and so do without their dependencies.

// Only modules called `sys` allow it.
#![deny(unsafe_code)]

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!("hwcounters supports Linux on x86-64 and aarch64");

// First, so that every module has its macro.
#[macro_use]
mod debug_log;

#[cfg(feature = "cli")]
mod avail;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod component;
mod components;
mod demangle;
mod drivers;
mod error;
mod event;
mod event_set;
#[cfg(fuzzing)]
pub mod fuzzing;
mod host;
#[doc(hidden)]
pub mod internal;
mod kernels;
mod machine;
mod markers;
mod presets;
pub mod region;
mod registry;
mod results;
#[cfg(feature = "cli")]
mod run;
pub mod sde;
#[cfg(feature = "cli")]
mod symbols;
#[cfg(test)]
mod testing;
mod trace;
#[cfg(feature = "cli")]
mod validate;

pub use component::{Domain, Overflow, Target};
pub use error::{Error, ErrorKind, Result};
pub use event::{EventInfo, Kind, Qualifier, Reading, Readings, Scope, Status};
pub use event_set::{Builder, EventSet, Plan};
use host::Host;
pub use kernels::{Kernel, KernelProfile, Kernels};
pub use machine::{Cache, CacheKind, Machine, NumaNode, Processor, Topology};
pub use presets::Preset;
pub use region::region;
pub use registry::{Description, Registry};
