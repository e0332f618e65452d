//! A process's or thread's `stat` file.

use super::Host;
use super::io_accounting::as_ours;

/// The flag of a process that has forked and not called `exec`.
pub(crate) const PF_FORKNOEXEC: u64 = 0x40;

/// The fields after the name, which may hold brackets, spaces and half a character.
pub(crate) struct ProcessStat(String);

impl ProcessStat {
    /// `folder` is in `/proc`: `self`, `42` or `42/task/43`.
    pub(crate) fn read(host: &Host, folder: impl std::fmt::Display) -> Option<Self> {
        let bytes = as_ours(|| std::fs::read(host.path(format!("/proc/{folder}/stat")))).ok()?;
        Some(Self(String::from_utf8_lossy(&bytes).rsplit_once(") ")?.1.to_owned()))
    }

    /// A field by its number in proc_pid_stat(5), from 4 on; 0 if there is none.
    pub(crate) fn number(&self, field: usize) -> u64 {
        self.0.split(' ').nth(field - 3).and_then(|word| word.parse().ok()).unwrap_or(0)
    }

    pub(crate) fn parent(&self) -> u32 {
        self.number(4) as u32
    }

    /// In ticks since the boot.
    pub(crate) fn start_time(&self) -> u64 {
        self.number(22)
    }

    /// Whether it still runs the program that forked it.
    pub(crate) fn is_fork(&self) -> bool {
        self.number(9) & PF_FORKNOEXEC != 0
    }

    #[cfg(feature = "cli")]
    pub(crate) fn is_runnable(&self) -> bool {
        self.0.starts_with(['R', 'D'])
    }

    /// It stays listed until it is waited for.
    #[cfg(feature = "cli")]
    pub(crate) fn has_ended(&self) -> bool {
        self.0.starts_with(['Z', 'X'])
    }
}

/// Whether this process is a forked child that has not called `exec`, if `/proc` tells.
pub(crate) fn has_forked_without_exec(host: &Host) -> Option<bool> {
    Some(ProcessStat::read(host, "self")?.is_fork())
}

/// Of the calling thread.
pub(crate) fn status_field(host: &Host, name: &str) -> Option<String> {
    let status = host.read("/proc/thread-self/status").ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(value.trim().to_owned())
}

/// The kernel takes these numbers, so they come from the real `/proc`.
pub(crate) fn threads_of<T: std::str::FromStr>(process: impl std::fmt::Display) -> Vec<T> {
    let names = Host::system().entries(format!("/proc/{process}/task"));
    names.iter().filter_map(|tid| tid.parse().ok()).collect()
}

pub(crate) const CAP_SYS_ADMIN: u32 = 21;
const CAP_PERFMON: u32 = 38;

/// Capabilities held in a user namespace, as in a rootless container, count for nothing.
pub(crate) fn has_capability(host: &Host, capability: u32) -> bool {
    let held = status_field(host, "CapEff");
    let held = held.and_then(|hex| u64::from_str_radix(&hex, 16).ok()).unwrap_or(0);
    held & (1 << capability) != 0
        && host.read("/proc/self/uid_map").map_or(true, |map| map.ends_with("4294967295"))
}

pub(crate) fn is_perfmon_capable(host: &Host) -> bool {
    has_capability(host, CAP_SYS_ADMIN) || has_capability(host, CAP_PERFMON)
}
