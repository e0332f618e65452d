//! Reading the clock, and the kernel's account of a target's CPU time.

use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::unistd::{SysconfVar, sysconf};

use crate::component::{Options, Request, Sample, Source};
use crate::host::process::ProcessStat;
use crate::{Error, Host, Result, Target};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Time {
    Elapsed,
    User,
    System,
}

pub(super) struct Times {
    host: Host,
    target: Target,
    without_children: bool,
    events: Vec<Time>,
    epoch: Instant,
    children_at_start: [u64; 2],
}

impl Times {
    pub(super) fn new(host: &Host, request: &Request<'_>) -> Result<Self> {
        let events = request.payloads::<Time>()?.into_iter().copied().collect();
        let Options { target, without_children, inherit, while_on, .. } = *request.options();
        let (host, epoch) = (host.clone(), Instant::now());
        let times =
            Self { host, target, without_children, events, epoch, children_at_start: [0; 2] };
        if times.wants_cpu_time() && (inherit || while_on.is_some()) {
            return Err(Error::unavailable(
                "user and system time cannot be inherited or kept to one CPU",
            )
            .with_remedy("use task-clock"));
        }
        if times.wants_cpu_time() && times.cpu_time().is_none() {
            return Err(Error::unavailable("/proc does not give the target's CPU time"));
        }
        Ok(times)
    }

    fn wants_cpu_time(&self) -> bool {
        self.events.iter().any(|time| *time != Time::Elapsed)
    }

    /// User and system time in nanoseconds: the target's own, and that of its children.
    fn cpu_time(&self) -> Option<[[u64; 2]; 2]> {
        let usage = |who| {
            let usage = getrusage(who).ok()?;
            Some([usage.user_time(), usage.system_time()].map(|it| it.num_nanoseconds() as u64))
        };
        let own = match self.target {
            Target::Thread => usage(UsageWho::RUSAGE_THREAD),
            Target::Launched => usage(UsageWho::RUSAGE_CHILDREN),
            Target::Process if self.without_children => usage(UsageWho::RUSAGE_SELF),
            Target::Process => {
                return Some([usage(UsageWho::RUSAGE_SELF)?, usage(UsageWho::RUSAGE_CHILDREN)?]);
            }
            Target::Pid(pid) => return self.of_task(pid),
            Target::Tid(tid) => self.of_task(format!("{tid}/task/{tid}")).map(|[own, _]| own),
            Target::Cpu(cpu) => self.of_cpus(&format!("cpu{cpu} ")),
            Target::Machine => self.of_cpus("cpu "),
        };
        Some([own?, [0; 2]])
    }

    fn of_task(&self, folder: impl std::fmt::Display) -> Option<[[u64; 2]; 2]> {
        let (stat, tick) = (ProcessStat::read(&self.host, folder)?, tick_ns()?);
        Some(
            [[14, 15], [16, 17]]
                .map(|pair| pair.map(|field| stat.number(field).saturating_mul(tick))),
        )
    }

    /// The columns are user, nice, system, idle, iowait, irq and softirq.
    fn of_cpus(&self, label: &str) -> Option<[u64; 2]> {
        let text = self.host.read("/proc/stat").ok()?;
        let (line, tick) = (text.lines().find_map(|line| line.strip_prefix(label))?, tick_ns()?);
        let ticks = |at: &usize| line.split_whitespace().nth(*at)?.parse::<u64>().ok();
        let sum = |columns: &[usize]| {
            columns.iter().try_fold(0u64, |sum, at| sum.checked_add(ticks(at)?))?.checked_mul(tick)
        };
        Some([sum(&[0, 1])?, sum(&[2, 5, 6])?])
    }

    /// Gives the children's time.
    fn sample(&self, samples: &mut [Sample], knows_cpu_time: bool) -> [u64; 2] {
        let elapsed = self.epoch.elapsed().as_nanos() as u64;
        let cpu_time = (knows_cpu_time && self.wants_cpu_time()).then(|| self.cpu_time()).flatten();
        let of_mode = |mode: usize| {
            let Some([own, children]) = cpu_time else { return Sample::MISSING };
            let sample = Sample::count(own[mode].saturating_add(children[mode]));
            // A child's time comes all at once when it is waited for, whenever it was spent.
            if children == self.children_at_start { sample } else { sample.timed(1, 1).estimated() }
        };
        for (time, sample) in self.events.iter().zip(samples) {
            *sample = match time {
                Time::Elapsed => Sample::count(elapsed),
                Time::User => of_mode(0),
                Time::System => of_mode(1),
            };
        }
        cpu_time.map_or([0; 2], |[_, children]| children)
    }
}

fn tick_ns() -> Option<u64> {
    1_000_000_000u64.checked_div(sysconf(SysconfVar::CLK_TCK).ok()?? as u64)
}

impl Source for Times {
    fn start(&mut self, baseline: &mut [Sample]) -> Result<()> {
        self.children_at_start = self.sample(baseline, true);
        Ok(())
    }

    /// A launched command's CPU time is known only once it has ended.
    fn read(&mut self, samples: &mut [Sample]) -> Result<()> {
        self.sample(samples, self.target != Target::Launched);
        Ok(())
    }

    fn stop(&mut self, samples: &mut [Sample]) -> Result<()> {
        self.sample(samples, true);
        Ok(())
    }

    fn abandon(self: Box<Self>) {}
}
