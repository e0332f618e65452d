//! Opening sampling events on every CPU, for every thread of the target.

use std::io;

use nix::sched::sched_getaffinity;
use nix::unistd::Pid;
use perf_event::events::Software;
use perf_event::{Builder, Clock, Counter, ReadFormat, SampleFlag, Sampler};

use super::budget::Budget;
use super::records::USER_REGISTERS;
use super::request::{CallGraph, Request, is_clock, shows_kernel};
use crate::drivers::perf::group::PidCpu;
use crate::drivers::perf::{Counters, Encoding, Modes, refusal, sys};
use crate::{Error, ErrorKind, Host, Result, Target};

/// How often to start over when the target makes threads while we attach to it.
const ATTACH_ATTEMPTS: usize = 20;
const STACK_BYTES: std::ops::RangeInclusive<u64> = 256..=16_384;
/// A ring holds at least so many samples, which is how many milliseconds its reader may be late.
const SAMPLES_IN_RING: u64 = 64;

pub(super) struct Ring {
    pub(super) buffer: Sampler,
    cpu: u32,
    pub(super) bytes: u64,
    /// How much of the stack each sample copies.
    pub(super) stack_bytes: u32,
    /// Whether the program is expected to run on its CPU.
    pub(super) is_expected: bool,
}

pub(super) struct Opened {
    pub(super) counter: Counter,
    /// A position among the request's events; `None` for one that reports mappings and threads.
    pub(super) event: Option<usize>,
    /// The thread, or the CPU of a whole machine, whose time it divides with its kin.
    pub(super) owner: i32,
}

pub(super) struct Opener<'a> {
    host: &'a Host,
    request: &'a Request<'a>,
    /// What the kernel has not refused yet: build ids came in Linux 5.12, and lost counts in 6.0.
    has_build_ids: bool,
    has_lost_counts: bool,
}

impl<'a> Opener<'a> {
    pub(super) fn new(host: &'a Host, request: &'a Request<'a>) -> Self {
        let opens = |change: fn(&mut Builder<'_>)| {
            let mut builder = Builder::new(Software::DUMMY);
            change(&mut builder);
            builder.build().is_ok()
        };
        let has_build_ids = opens(|it| _ = it.build_id(true));
        let has_lost_counts = opens(|it| _ = it.read_format(ReadFormat::LOST));
        Self { host, request, has_build_ids, has_lost_counts }
    }

    /// Events that follow children can have a ring only if each is bound to a CPU.
    pub(super) fn rings(&self) -> Result<Vec<Ring>> {
        let cpus = self.host.online_cpus()?;
        let allowed = sched_getaffinity(Pid::from_raw(0)).ok();
        let allowed = allowed.filter(|_| self.request.target == Target::Launched);
        let is_expected = |cpu: u32| allowed.is_none_or(|it| it.is_set(cpu as usize) != Ok(false));
        let expected = cpus.iter().filter(|cpu| is_expected(**cpu)).count();
        let budget = Budget::here(self.host, cpus.len(), self.request.ranks);
        let wanted = match self.request.call_graph {
            CallGraph::Dwarf(bytes) => 256 * bytes.map_or(0, u64::from).max(*STACK_BYTES.end()),
            _ => 256 << 10,
        };
        let mut sizes = budget.divide(wanted.next_power_of_two(), expected, cpus.len() - expected);
        loop {
            let ring = |&cpu: &u32| {
                self.ring(cpu, sizes[usize::from(!is_expected(cpu))], is_expected(cpu))
            };
            match cpus.iter().map(ring).collect::<Result<Option<Vec<_>>>>()? {
                Some(rings) => return Ok(rings),
                // Other processes of this user have taken their part.
                None if sizes[0] > budget.page => sizes = sizes.map(|it| budget.page.max(it / 2)),
                None => {
                    let problem = "no locked memory is left for the buffers of samples";
                    return Err(Error::new(ErrorKind::Permission, problem).with_remedy(
                        "raise `ulimit -l`, or the sysctl kernel.perf_event_mlock_kb",
                    ));
                }
            }
        }
    }

    /// `None` past the limit on locked memory. Its own event is ours and never enabled, so that
    /// the ring outlasts any thread of the target.
    fn ring(&self, cpu: u32, bytes: u64, is_expected: bool) -> Result<Option<Ring>> {
        let stack_bytes = match self.request.call_graph {
            CallGraph::Dwarf(Some(asked)) => u64::from(asked).min(bytes / 4) / 8 * 8,
            CallGraph::Dwarf(None) => {
                (bytes / SAMPLES_IN_RING).clamp(*STACK_BYTES.start(), *STACK_BYTES.end())
            }
            _ => 0,
        } as u32;
        let (dummy, place) = (dummy(), PidCpu { pid: 0, cpu: cpu as i32 });
        let mut builder = self.builder(&dummy, place, stack_bytes);
        builder.inherit(false).enable_on_exec(false).wakeup_watermark(bytes as usize / 4);
        let counter = builder.build().map_err(|cause| self.explain(&dummy, place, &cause))?;
        match counter.sampled(bytes as usize) {
            Ok(buffer) => Ok(Some(Ring { buffer, cpu, bytes, stack_bytes, is_expected })),
            Err(cause) if matches!(cause.raw_os_error(), Some(libc::EPERM | libc::ENOMEM)) => {
                Ok(None)
            }
            Err(cause) => Err(Error::system("cannot map a buffer for samples", &cause)),
        }
    }

    /// A thread born meanwhile may or may not have inherited the events, so the same threads must
    /// be there before and after.
    pub(super) fn events(&self, rings: &[Ring]) -> Result<Vec<Opened>> {
        let threads = || match self.request.target {
            Target::Pid(pid) => crate::host::process::threads_of(pid),
            Target::Machine => vec![-1],
            _ => vec![0],
        };
        for _ in 0..ATTACH_ATTEMPTS {
            let (before, mut opened) = (threads(), Vec::new());
            for (pid, ring) in before.iter().flat_map(|pid| rings.iter().map(|ring| (*pid, ring))) {
                match self.open_on(pid, ring, &mut opened) {
                    Err(error) if error.kind() == ErrorKind::NoSuchTarget => {}
                    outcome => outcome?,
                }
            }
            if threads().iter().all(|tid| before.contains(tid)) {
                return Ok(opened);
            }
        }
        Err(Error::new(ErrorKind::Busy, "the process makes threads too fast to sample them all")
            .with_remedy("launch it under counters-stat"))
    }

    fn open_on(&self, pid: i32, ring: &Ring, opened: &mut Vec<Opened>) -> Result<()> {
        let (dummy, place) = (dummy(), PidCpu { pid, cpu: ring.cpu as i32 });
        let mut keep = |counter: Counter, event| {
            sys::redirect(&counter, &ring.buffer)
                .map_err(|cause| Error::system("cannot share a buffer of samples", &cause))?;
            opened.push(Opened { counter, event, owner: if pid < 0 { place.cpu } else { pid } });
            Ok::<_, Error>(())
        };
        let mut tracker = self.builder(&dummy, place, ring.stack_bytes);
        tracker.mmap(true).mmap2(true).build_id(self.has_build_ids);
        tracker.comm(true).comm_exec(true).task(true);
        keep(tracker.build().map_err(|cause| self.explain(&dummy, place, &cause))?, None)?;
        for (at, event) in self.request.events.iter().enumerate() {
            let is_here = |it: &&Encoding| it.cpus.as_ref().is_none_or(|it| it.contains(&ring.cpu));
            let Some(encoding) = event.event.encodings.iter().find(is_here) else { continue };
            let mut builder = self.builder(encoding, place, ring.stack_bytes);
            builder.sample_frequency(event.frequency);
            let counter = most_precise(&mut builder, encoding)
                .map_err(|cause| self.explain(encoding, place, &cause).about(event.name))?;
            keep(counter, Some(at))?;
        }
        Ok(())
    }

    /// All events of a ring have one sample type, since one parser reads them.
    fn builder(&self, encoding: &Encoding, place: PidCpu, stack_bytes: u32) -> Builder<'static> {
        let mut builder = Builder::new(Software::DUMMY);
        let size = builder.attrs().size;
        *builder.attrs_mut() = encoding.attributes();
        builder.attrs_mut().size = size;
        match place.pid {
            -1 => builder.any_pid(),
            pid => builder.observe_pid(pid).inherit(true),
        };
        let mut format = ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING;
        format.set(ReadFormat::LOST, self.has_lost_counts);
        builder.one_cpu(place.cpu as usize).read_format(format).enabled(false);
        builder.enable_on_exec(self.request.target == Target::Launched);
        builder.sample(SampleFlag::IDENTIFIER | SampleFlag::IP | SampleFlag::TID);
        builder.sample(SampleFlag::TIME | SampleFlag::PERIOD | SampleFlag::REGS_USER);
        builder.sample_regs_user(USER_REGISTERS).sample_id_all(true).clockid(Clock::MONOTONIC);
        if self.request.call_graph != CallGraph::None {
            builder.sample(SampleFlag::CALLCHAIN).exclude_callchain_kernel(!shows_kernel(encoding));
        }
        if matches!(self.request.call_graph, CallGraph::Dwarf(_)) {
            builder.sample(SampleFlag::STACK_USER).sample_stack_user(stack_bytes);
        }
        // An idle CPU's clock runs, but in no function.
        builder.exclude_idle(is_clock(encoding));
        builder
    }

    fn explain(&self, encoding: &Encoding, place: PidCpu, cause: &io::Error) -> Error {
        match cause.raw_os_error() {
            Some(libc::ESRCH) => Error::new(ErrorKind::NoSuchTarget, "the thread has ended"),
            Some(libc::EOPNOTSUPP) => Error::unavailable("its PMU cannot sample")
                .with_remedy("use OS_TASK_CLOCK, which needs no interrupt from a counter"),
            _ => refusal::explain(self.host, encoding, place, cause),
        }
    }
}

fn dummy() -> Encoding {
    Encoding::software(perf_event_open_sys::bindings::PERF_COUNT_SW_DUMMY, Modes::USER)
}

/// With as little skid as the PMU offers on any of its counters.
fn most_precise(builder: &mut Builder<'_>, encoding: &Encoding) -> io::Result<Counter> {
    let mut precision = if matches!(encoding.counters, Counters::Core(_)) { 2 } else { 0 };
    loop {
        builder.attrs_mut().set_precise_ip(precision);
        match builder.build() {
            Err(_) if precision > 0 => precision -= 1,
            outcome => return outcome,
        }
    }
}
