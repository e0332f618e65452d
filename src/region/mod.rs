//! Named regions of a program, with their counts in a result file.

#[cfg(feature = "cli")]
pub(crate) mod launch;
pub(crate) mod results;
pub(crate) mod trace;
mod variables;

/// The clock of regions and traces, which all processes of a machine share.
pub(crate) fn now_ns() -> u64 {
    let now = nix::time::clock_gettime(nix::time::ClockId::CLOCK_MONOTONIC);
    now.map_or(0, |now| now.tv_sec() as u64 * 1_000_000_000 + now.tv_nsec() as u64)
}
