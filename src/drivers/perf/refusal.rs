//! Turning the kernel's error numbers into a cause and a cure.
//!
//! Settings are read only to explain a refusal. The system call alone decides.

use std::io;

use once_cell::race::OnceBool;

use super::encoding::{Counters, Encoding, Modes};
use super::group::PidCpu;
use super::pmu::Pmu;
use crate::host::process::status_field;
use crate::host::process::{CAP_SYS_ADMIN, has_capability, is_perfmon_capable};
use crate::{Error, ErrorKind, Host};

pub(super) fn explain(
    host: &Host,
    encoding: &Encoding,
    pid_cpu: PidCpu,
    cause: &io::Error,
) -> Error {
    let is_core = matches!(encoding.counters, Counters::Core(_));
    let error = match cause.raw_os_error().unwrap_or(0) {
        libc::EACCES | libc::EPERM => denied(host, encoding, pid_cpu),
        libc::ENOSYS if has_seccomp_filter(host) => seccomp_denial(),
        libc::ENOSYS => Error::unavailable("this kernel has no perf_event_open").with_remedy(
            "use a kernel built with CONFIG_PERF_EVENTS, outside sandboxes such as gVisor",
        ),
        libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP if is_core && lacks_core_pmu(host) => {
            no_pmu()
        }
        libc::ENOENT | libc::ENODEV | libc::ENXIO => {
            Error::unavailable("this machine does not have the event")
        }
        libc::EINVAL | libc::EOPNOTSUPP => Error::unavailable(format!(
            "the kernel does not accept the event as given here: {cause}"
        )),
        libc::EBUSY => Error::new(ErrorKind::Busy, "another program holds the PMU exclusively")
            .with_remedy("stop the other profiler"),
        _ => Error::system("perf_event_open failed", cause),
    };
    error.caused_by(cause)
}

/// A listing asks this of every event, and the answer takes a walk through all PMUs.
pub(crate) fn lacks_core_pmu(host: &Host) -> bool {
    static ON_THIS_MACHINE: OnceBool = OnceBool::new();
    let look = || Pmu::cores(host).is_empty();
    if host.is_system() { ON_THIS_MACHINE.get_or_init(look) } else { look() }
}

fn no_pmu() -> Error {
    Error::unavailable(
        "this machine exposes no CPU hardware counters, as is usual in a virtual machine",
    )
    .with_remedy("turn on the hypervisor's virtual PMU, or use the OS_* events")
}

pub(super) fn does_not_fit(host: &Host, problem: String) -> Error {
    let mut remedy = "count fewer at a time, or turn on multiplexing".to_owned();
    if host.value("/proc/sys/kernel/nmi_watchdog") == Some(1) {
        remedy += "; `sysctl kernel.nmi_watchdog=0` frees the counter that the watchdog holds";
    }
    Error::new(ErrorKind::DoesNotFit, problem).with_remedy(remedy)
}

fn denied(host: &Host, encoding: &Encoding, pid_cpu: PidCpu) -> Error {
    let (needed, counting) = match pid_cpu {
        PidCpu { pid: -1, .. } => (0, "counting a whole CPU or socket"),
        _ if encoding.modes.contains(Modes::KERNEL) => (1, "counting in the kernel"),
        _ => (2, "counting"),
    };
    let is_privileged = is_perfmon_capable(host);
    let denial = |message: String| Error::new(ErrorKind::Permission, message);
    let level: Option<i32> = host.value("/proc/sys/kernel/perf_event_paranoid");
    match level {
        // Levels above 2 are a distribution's own, and Debian's test for them predates CAP_PERFMON.
        Some(level @ 3..) if !has_capability(host, CAP_SYS_ADMIN) => denial(format!(
            "{counting} is not permitted at kernel.perf_event_paranoid = {level}"
        ))
        .with_remedy(format!(
            "run `sudo sysctl kernel.perf_event_paranoid={}`; above 2, CAP_PERFMON may not be enough",
            if is_privileged { 2 } else { needed }
        )),
        Some(level) if level > needed && !is_privileged => denial(format!(
            "{counting} is not permitted at kernel.perf_event_paranoid = {level}"
        ))
        .with_remedy(format!(
            "run `sudo sysctl kernel.perf_event_paranoid={needed}`, or give the program CAP_PERFMON"
        )),
        _ if pid_cpu.pid > 0 && !is_privileged && !is_own_thread(pid_cpu.pid) => {
            denial(format!("counting task {} is not permitted", pid_cpu.pid))
                .with_remedy("run as the user who owns it, or with CAP_PERFMON")
        }
        _ if has_seccomp_filter(host) => seccomp_denial(),
        _ => denial("perf_event_open is denied, probably by a security module".to_owned())
            .with_remedy("allow perf_event in the SELinux or AppArmor policy"),
    }
}

fn is_own_thread(tid: i32) -> bool {
    std::path::Path::new(&format!("/proc/self/task/{tid}")).exists()
}

fn has_seccomp_filter(host: &Host) -> bool {
    status_field(host, "Seccomp").is_some_and(|mode| mode != "0")
}

fn seccomp_denial() -> Error {
    Error::new(
        ErrorKind::Permission,
        "perf_event_open is denied, probably by this container's seccomp filter",
    )
    .with_remedy(
        "start the container with `--cap-add PERFMON`, or a seccomp profile that allows the call",
    )
}
