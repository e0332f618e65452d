//! Dividing a request into groups, and opening each on every thread or CPU of the target.

use super::encoding::{Counters, Encoding, PerfEvent};
use super::group::{Group, GroupFlags, Member, PidCpu, Refused, UNASKED};
#[cfg(feature = "cli")]
use super::handover::Receiver;
use super::handover::Sender;
use super::{probe, refusal};
use crate::component::Request;
use crate::{Error, ErrorKind, Host, Result, Target};

/// How often to start over when the target makes threads while we attach to it.
const ATTACH_ATTEMPTS: usize = 20;

/// The members of one group, before it is opened anywhere.
struct GroupSpec<'a> {
    members: Vec<Member<'a>>,
    counters: Counters,
    partial: bool,
    /// The braces that its events stand in.
    perf_group: Option<u32>,
    /// If a launcher wants it.
    sender: Option<Sender>,
}

impl<'a> GroupSpec<'a> {
    fn encodings(&self) -> impl ExactSizeIterator<Item = &'a Encoding> {
        self.members.iter().map(|member| member.encoding)
    }

    fn cpu(&self) -> Option<u32> {
        self.members[0].encoding.placement.cpu
    }

    /// Multiplexed events go singly, except for those in one pair of braces, and the top-down ones:
    /// they share the one slots counter.
    fn takes(&self, new: &Encoding, perf_group: Option<u32>, multiplex: bool) -> bool {
        let is_topdown = |event: &Encoding| event.is_topdown_metric() || event.is_slots();
        let completes = |other: &Encoding| {
            is_topdown(other) && other.modes == new.modes && other.config != new.config
        };
        let belongs = || perf_group.is_some() || is_topdown(new) && self.encodings().all(completes);
        let is_alone = multiplex && is_limited(new.counters);
        (self.counters, &self.members[0].encoding.cpus) == (new.counters, &new.cpus)
            && self.cpu() == new.placement.cpu
            && (!is_alone || self.perf_group == perf_group && belongs())
    }

    /// Puts the slots event first if there are top-down metrics, asked for or not.
    fn lead_with_slots(&mut self, spare_slots: &'a [Encoding]) {
        let leads = |slots: &Encoding, metric: &Encoding| {
            slots.is_slots() && (slots.counters, slots.modes) == (metric.counters, metric.modes)
        };
        let spare = |metric: &Encoding| {
            let encoding = spare_slots.iter().find(|slots| leads(slots, metric))?;
            Some(Member { index: UNASKED, encoding, period: 0 })
        };
        let Some(first) = self.encodings().find(|event| event.is_topdown_metric()) else { return };
        let asked = self.encodings().position(|slots| leads(slots, first));
        let leader = asked.map(|at| self.members.remove(at)).or_else(|| spare(first));
        self.members.splice(..0, leader);
        // Metrics count in their leader's modes. One of other modes needs a second slots event,
        // with which the group does not fit.
        let differs = |event: &Encoding| event.is_topdown_metric() && event.modes != first.modes;
        let other = self.encodings().position(differs);
        if let Some(at) = other {
            self.members.splice(at..at, spare(self.members[at].encoding));
        }
    }
}

/// The leaders that the top-down metrics among `events` may need.
pub(super) fn spare_slots(events: &[&PerfEvent]) -> Vec<Encoding> {
    let encodings = events.iter().flat_map(|event| &event.encodings);
    encodings.filter(|encoding| encoding.is_topdown_metric()).map(Encoding::slots).collect()
}

pub(super) struct Grouping<'a> {
    host: &'a Host,
    request: &'a Request<'a>,
    specs: Vec<GroupSpec<'a>>,
}

impl<'a> Grouping<'a> {
    pub(super) fn new(
        host: &'a Host,
        request: &'a Request<'a>,
        events: &[&'a PerfEvent],
        spare_slots: &'a [Encoding],
    ) -> Self {
        let (options, mut specs) = (request.options, Vec::<GroupSpec<'a>>::new());
        for (index, event) in events.iter().enumerate() {
            let overflow = request.overflows.iter().find(|overflow| overflow.native == index);
            let period = overflow.map_or(0, |overflow| overflow.period);
            let perf_group = request.events.get(index).and_then(|native| native.perf_group);
            for encoding in &event.encodings {
                let member = Member { index, encoding, period };
                match specs
                    .iter_mut()
                    .find(|spec| spec.takes(encoding, perf_group, options.multiplex))
                {
                    Some(spec) => {
                        spec.members.push(member);
                        spec.partial |= event.partial;
                    }
                    None => specs.push(GroupSpec {
                        members: vec![member],
                        counters: encoding.counters,
                        partial: event.partial,
                        perf_group,
                        sender: None,
                    }),
                }
            }
        }
        let is_pinned_quietly =
            options.target == Target::Thread && !options.multiplex && request.overflows.is_empty();
        for spec in specs.iter_mut().filter(|spec| matches!(spec.counters, Counters::Core(_))) {
            spec.lead_with_slots(spare_slots);
            let is_for_launcher = is_pinned_quietly && spec.cpu().is_none();
            spec.sender = is_for_launcher.then(|| Sender::find(host, spec.encodings())).flatten();
        }
        // The core's counters are read first, so that they count none of the other reads.
        specs.sort_by_key(|spec| !matches!(spec.counters, Counters::Core(_)));
        Self { host, request, specs }
    }

    /// Whether it uses core counters that the kernel may multiplex.
    pub(super) fn is_multiplexed(&self) -> bool {
        let shares = |spec: &GroupSpec<'_>| !self.flags(spec).contains(GroupFlags::PINNED);
        self.specs.iter().filter(|spec| matches!(spec.counters, Counters::Core(_))).any(shares)
    }

    /// The leaders of the groups that a launcher wants.
    pub(super) fn handed_over(&self) -> impl Iterator<Item = &Encoding> {
        self.specs.iter().filter(|spec| spec.sender.is_some()).map(|spec| spec.members[0].encoding)
    }

    /// The groups that count the target, and those that count shared hardware.
    pub(super) fn open(&self) -> Result<(Vec<Group>, Vec<Group>)> {
        let (shared, own): (Vec<_>, Vec<_>) =
            self.specs.iter().partition(|spec| matches!(spec.counters, Counters::Uncore(_)));
        // A group that overflows is timed, and time on other CPUs would pass for time missed.
        let is_confined = |spec: &&GroupSpec<'_>| {
            spec.cpu().is_some() && spec.members.iter().any(|it| it.period > 0)
        };
        if own.iter().any(is_confined) {
            return Err(Error::new(ErrorKind::Unsupported, "an event with :cpu= cannot overflow"));
        }
        let mut uncore = Vec::new();
        for spec in shared {
            let cpus = spec.members[0].encoding.cpus.as_deref().unwrap_or(&[0]);
            let pid_cpus: Vec<_> =
                cpus.iter().map(|cpu| PidCpu { pid: -1, cpu: *cpu as i32 }).collect();
            uncore.extend(self.open_on(&[spec], &pid_cpus)?);
            // AMD's driver accepts a group of any size.
            if spec.members.len() > 1 {
                self.check_fit(spec)?;
            }
        }
        if own.is_empty() {
            return Ok((Vec::new(), uncore));
        }
        // Their threads begin before there are events for them to inherit.
        #[cfg(feature = "cli")]
        let receivers: Vec<_> = own.iter().map(|spec| self.receiver(spec)).collect();
        #[cfg_attr(not(feature = "cli"), allow(unused_mut))]
        let mut groups = self.attach(&own)?;
        #[cfg(feature = "cli")]
        groups.iter_mut().zip(receivers).for_each(|(group, receiver)| group.receiver = receiver);
        for (at, spec) in own.iter().enumerate() {
            match &spec.sender {
                // The launcher has tried it, and another trial would put its group off the counters.
                Some(sender) => sender.send(&groups[at].descriptors),
                None if self.request.options.multiplex && spec.perf_group.is_none() => {}
                None => self.check_fit(spec)?,
            }
        }
        Ok((groups, uncore))
    }

    /// For a launcher's group that would lose its counters to the same group in the program.
    #[cfg(feature = "cli")]
    fn receiver(&self, spec: &GroupSpec<'_>) -> Option<Receiver> {
        let options = self.request.options;
        let folder = options.handover.as_ref().filter(|_| options.target == Target::Launched)?;
        let is_needed = matches!(spec.counters, Counters::Core(_))
            && spec.members.len() > 1
            && probe::fits_only_once(&spec.members)
            // Linux has `remove_on_exec` since 5.13.
            && Group::open(&spec.members, PidCpu::THIS_THREAD, GroupFlags::HANDED_OVER).is_ok();
        is_needed.then(|| Receiver::listen(folder, spec.encodings()))?
    }

    /// A thread born meanwhile may or may not have inherited the events, so the only way to
    /// count each exactly once is to see the same threads before and after.
    fn attach(&self, specs: &[&GroupSpec<'_>]) -> Result<Vec<Group>> {
        let follows_threads =
            matches!(self.request.options.target, Target::Process | Target::Pid(_));
        for _ in 0..ATTACH_ATTEMPTS {
            let pid_cpus = self.pid_cpus()?;
            let groups = self.open_on(specs, &pid_cpus)?;
            if !follows_threads || self.pid_cpus()?.iter().all(|pid_cpu| pid_cpus.contains(pid_cpu))
            {
                return if groups.is_empty() { Err(self.no_target()) } else { Ok(groups) };
            }
        }
        Err(Error::new(ErrorKind::Busy, "the process makes threads too fast to attach to them all")
            .with_remedy("build the set before it starts them, or launch it under counters-stat"))
    }

    fn pid_cpus(&self) -> Result<Vec<PidCpu>> {
        let task = |pid| PidCpu { pid, cpu: -1 };
        let threads_of = |process: &str| {
            crate::host::process::threads_of(process).into_iter().map(task).collect()
        };
        let on_cpus = |wanted: &dyn Fn(u32) -> bool| {
            let cpus = self.host.online_cpus()?.into_iter().filter(|cpu| wanted(*cpu));
            Ok(cpus.map(|cpu| PidCpu { pid: -1, cpu: cpu as i32 }).collect())
        };
        match self.request.options.target {
            Target::Thread | Target::Launched => Ok(vec![PidCpu::THIS_THREAD]),
            Target::Tid(tid) => {
                let cpu = self.request.options.while_on.map_or(-1, |cpu| cpu as i32);
                let pid_cpu = |pid| PidCpu { pid, cpu };
                Ok(tid.try_into().ok().filter(|tid| *tid > 0).map(pid_cpu).into_iter().collect())
            }
            Target::Process => Ok(threads_of("self")),
            Target::Pid(pid) => Ok(threads_of(&pid.to_string())),
            Target::Cpu(wanted) => on_cpus(&|cpu| cpu == wanted),
            Target::Machine => on_cpus(&|_| true),
        }
    }

    fn no_target(&self) -> Error {
        let message = match self.request.options.target {
            Target::Pid(pid) => format!("there is no process {pid}"),
            Target::Tid(tid) => format!("there is no thread {tid}"),
            Target::Cpu(cpu) => format!("there is no online CPU {cpu} that has these events"),
            _ => "no thread or CPU to count on was found in /proc and /sys".to_owned(),
        };
        Error::new(ErrorKind::NoSuchTarget, message)
    }

    fn flags(&self, spec: &GroupSpec<'_>) -> GroupFlags {
        let options = self.request.options;
        if matches!(spec.counters, Counters::Uncore(_)) {
            return GroupFlags::TIMED;
        }
        // A child's copy of a pinned event could lose its counter unseen, so only a thread that
        // counts itself pins. For the others, the times tell of any multiplexing.
        // They would also take time on other CPUs for that, so a thread counted on one pins too.
        let is_alone = options.target == Target::Thread || options.while_on.is_some();
        let pinned = is_alone && !options.multiplex;
        let inherits =
            matches!(options.target, Target::Process | Target::Pid(_) | Target::Launched)
                || (options.inherit && matches!(options.target, Target::Tid(_)));
        let mut flags = GroupFlags::empty();
        flags.set(GroupFlags::PINNED, pinned);
        flags.set(GroupFlags::TIMED, is_limited(spec.counters) && (!pinned || spec.partial));
        flags.set(GroupFlags::INHERIT, inherits);
        flags.set(GroupFlags::INHERIT_THREAD, inherits && options.without_children);
        flags.set(GroupFlags::ENABLE_ON_EXEC, options.target == Target::Launched);
        flags.set(GroupFlags::HANDED_OVER, spec.sender.is_some());
        flags
    }

    fn open_on(&self, specs: &[&GroupSpec<'_>], pid_cpus: &[PidCpu]) -> Result<Vec<Group>> {
        let mut groups = Vec::new();
        for (pid_cpu, spec) in
            pid_cpus.iter().flat_map(|pid_cpu| specs.iter().map(move |d| (*pid_cpu, d)))
        {
            let pid_cpu = match spec.cpu().map(|cpu| cpu as i32) {
                Some(cpu) if self.request.options.target != Target::Machine => {
                    PidCpu { cpu, ..pid_cpu }
                }
                Some(cpu) if cpu != pid_cpu.cpu => continue,
                _ => pid_cpu,
            };
            let cpus = spec.members[0].encoding.cpus.as_deref();
            if pid_cpu.cpu >= 0 && cpus.is_some_and(|cpus| !cpus.contains(&(pid_cpu.cpu as u32))) {
                continue;
            }
            match Group::open(&spec.members, pid_cpu, self.flags(spec)) {
                Ok(group) => groups.push(group),
                // The thread has ended since it was listed.
                Err(refused) if refused.cause.raw_os_error() == Some(libc::ESRCH) => {}
                Err(refused) => return Err(self.explain(spec, pid_cpu, &refused)),
            }
        }
        Ok(groups)
    }

    fn explain(&self, spec: &GroupSpec<'_>, pid_cpu: PidCpu, refused: &Refused) -> Error {
        let member = spec.members[refused.position];
        let is_crowded =
            matches!(refused.cause.raw_os_error(), Some(libc::EINVAL | libc::ENOSPC | libc::E2BIG));
        let needs_leader = member.encoding.is_topdown_metric();
        let alone = &[spec.members[0], member][usize::from(!needs_leader)..];
        if is_crowded && Group::open(alone, pid_cpu, self.flags(spec)).is_ok() {
            let accepted = &spec.members[..refused.position];
            let fitting = self.fitting(spec.counters, accepted).unwrap_or(accepted.len());
            return self.too_many(spec, fitting);
        }
        let error = refusal::explain(self.host, member.encoding, pid_cpu, &refused.cause);
        self.names(&spec.members[refused.position..]).take(1).fold(error, Error::of_event)
    }

    /// Of the members that were asked for.
    fn names(&self, members: &[Member<'_>]) -> impl Iterator<Item = &str> {
        let events = members.iter().filter_map(|member| self.request.events.get(member.index));
        events.map(|event| &*event.info.name)
    }

    /// The kernel accepts a group that can never run, as when its watchdog holds a counter.
    fn check_fit(&self, spec: &GroupSpec<'_>) -> Result<()> {
        match self.fitting(spec.counters, &spec.members) {
            Some(fitting) if fitting < spec.members.len() => Err(self.too_many(spec, fitting)),
            _ => Ok(()),
        }
    }

    /// Unknown while a running set holds counters, which it may free before this one starts.
    fn fitting(&self, counters: Counters, members: &[Member<'_>]) -> Option<usize> {
        is_limited(counters).then(|| probe::fitting(members)).flatten()
    }

    fn too_many(&self, spec: &GroupSpec<'_>, fitting: usize) -> Error {
        let left_out: Vec<_> = self.names(&spec.members[fitting..]).collect();
        let (wanted, first_out) = (self.names(&spec.members).count(), left_out.first().copied());
        let (fitting, left_out) = (wanted - left_out.len(), left_out.join(", "));
        let problem = format!(
            "only {fitting} of these {wanted} hardware events fit on the counters at once, leaving out {left_out}"
        );
        let mut error = refusal::does_not_fit(self.host, problem);
        if spec.perf_group.is_some() && self.request.options.multiplex {
            error = error.with_remedy("put fewer events in one pair of braces");
        }
        first_out.into_iter().fold(error, Error::blaming)
    }
}

fn is_limited(counters: Counters) -> bool {
    matches!(counters, Counters::Core(_) | Counters::Uncore(_))
}
