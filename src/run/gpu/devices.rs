//! Events with no `:device=`, which are counted on every GPU and reported for those in use.

use std::collections::BTreeSet;

use crate::event::label::Labelled;
use crate::event::measure::{Measure, Number};
use crate::event::name::{Qualified, without_all_devices};
use crate::host::process::ProcessStat;
use crate::registry::adds_up_over_gpus;
use crate::results::Value;
use crate::{EventInfo, EventSet, Kind, Preset, Registry, Scope, Target};

/// Deeper trees of processes are not followed.
const MOST_ANCESTORS: usize = 64;

/// One event as the user wrote it, on each GPU that has it.
#[derive(Clone, Debug)]
pub(super) struct OnGpus {
    pub(super) name: String,
    /// Whether the user wrote `:device=all`.
    pub(super) is_all: bool,
    pub(super) members: Vec<Member>,
    /// The ids of the GPUs that should have it, and do not.
    lacking: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) struct Member {
    pub(super) name: String,
    number: usize,
    gpu: String,
    /// Whether it counts kernels, and so stays still while there are none.
    is_of_work: bool,
    /// Whether the program counts it, and only once it has launched a kernel on that GPU.
    starts_with_use: bool,
}

impl OnGpus {
    pub(super) fn has(&self, name: &str) -> bool {
        self.members.iter().any(|member| member.name == name)
    }

    /// `None` for an event of no GPU, of a named one, or of the only one.
    pub(super) fn find(
        written: &Labelled<'_>,
        describe: impl Fn(&str) -> Option<EventInfo>,
    ) -> Option<Self> {
        let all = without_all_devices(&written.event);
        let base = all.as_deref().unwrap_or(&written.event);
        if base.to_lowercase().contains(":device") {
            return None;
        }
        let (on_first, registry) = (describe(base)?, Registry::global());
        let member = |(number, id): (usize, String)| {
            let info = describe(&format!("{base}:device={number}"))?;
            let can =
                registry.component(&info.component).map(|it| it.capabilities()).unwrap_or_default();
            let (is_of_work, starts_with_use) =
                (can.is_gpu_profiler, can.is_gpu_profiler && can.in_process_only);
            Some(Member {
                name: info.name,
                number,
                gpu: info.instance.unwrap_or(id),
                is_of_work,
                starts_with_use,
            })
        };
        let gpus = Some(registry.gpu_ids()).filter(|gpus| gpus.len() > 1)?;
        let members: Vec<_> = gpus.iter().cloned().enumerate().filter_map(member).collect();
        let expected = match Preset::named(Qualified::parse(base).base) {
            Some(_) => gpus,
            None => registry.gpus_of(registry.component(&on_first.component).ok()?.gpu_vendor()?),
        };
        let lacks = |(number, _): &(usize, _)| members.iter().all(|it| it.number != *number);
        let lacking = Vec::from_iter(expected.into_iter().enumerate().filter(lacks).map(|it| it.1));
        // Where the GPUs in use are not known, the first member stands for the name as written.
        let is_sound = members.first()?.number == 0 && members.len() + lacking.len() > 1;
        let (name, is_all) = (written.name.to_owned(), all.is_some());
        is_sound.then_some(Self { name, is_all, members, lacking })
    }
}

/// What is known of which GPUs the command uses.
#[derive(Default)]
pub(super) struct UsedGpus {
    is_watching: bool,
    /// By their ids.
    used: BTreeSet<String>,
    /// Those that anything kept busy.
    busy: BTreeSet<String>,
    load: Option<EventSet>,
}

impl UsedGpus {
    pub(super) fn watch(events: &[OnGpus]) -> Self {
        if events.iter().all(|event| event.is_all) {
            return Self::default();
        }
        let loads =
            (0..Registry::global().gpu_ids().len()).map(|gpu| format!("GPU_BUSY:device={gpu}"));
        let mut load = EventSet::builder().events(loads).target(Target::Launched).build().ok();
        load.take_if(|load| load.start().is_err());
        Self { is_watching: true, load, ..Self::default() }
    }

    pub(super) fn is_watching(&self) -> bool {
        self.is_watching
    }

    pub(super) fn add(&mut self, gpus: &[String]) {
        self.used.extend(gpus.iter().cloned());
    }

    /// Adds the GPUs that the program itself has counted.
    pub(super) fn add_counted(&mut self, events: &[OnGpus], totals: &[Value]) {
        let is_counted = |name: &str| totals.iter().any(|it| it.name == name && it.value.is_some());
        let members = events.iter().flat_map(|event| &event.members);
        let counted = members.filter(|member| member.starts_with_use && is_counted(&member.name));
        self.used.extend(counted.map(|member| member.gpu.clone()));
    }

    pub(super) fn poll(&mut self) {
        if !self.is_watching {
            return;
        }
        for component in Registry::global().components() {
            let ours = component.gpu_processes().into_iter().filter(|(_, pid)| is_descendant(*pid));
            self.used.extend(ours.map(|(gpu, _)| gpu));
        }
        let loads = self.load.as_mut().and_then(|load| load.read().ok()).into_iter().flatten();
        self.busy.extend(
            loads
                .filter(|load| load.value() > Some(0.0))
                .filter_map(|load| load.info().instance.clone()),
        );
    }

    /// How many GPUs belong in the event's sum, and cannot count it.
    fn missed(&self, event: &OnGpus) -> usize {
        event.lacking.iter().filter(|gpu| event.is_all || self.used.contains(*gpu)).count()
    }

    /// The members whose sum goes under the event's name, and those that are only shown beside it.
    fn choose<'a>(&self, event: &'a OnGpus, totals: &[Value]) -> [Vec<&'a Member>; 2] {
        let total = |member: &Member| totals.iter().find(|value| value.name == member.name);
        let size = |member: &Member| {
            total(member).and_then(|value| value.value).map_or(0.0, Number::to_f64)
        };
        let is_counter =
            |member: &Member| total(member).is_some_and(|value| value.kind == Kind::Counter);
        let has_own_work = |member: &Member| {
            is_counter(member)
                && size(member) > 0.0
                && total(member).is_some_and(|value| value.scope <= Scope::Process)
        };
        let is_used = |member: &&Member| {
            event.is_all || self.used.contains(&member.gpu) || has_own_work(member)
        };
        let used: Vec<_> = event.members.iter().filter(is_used).collect();
        if !used.is_empty() || self.missed(event) > 0 {
            return [used, Vec::new()];
        }
        let first = &event.members[0];
        let is_busy = |member: &&Member| {
            self.busy.contains(&member.gpu)
                || member.is_of_work && is_counter(member) && size(member) > 2.0 * size(first)
        };
        [vec![first], event.members[1..].iter().filter(is_busy).collect()]
    }

    /// What a reader must know of the choice, and of the events that were `skipped`.
    pub(super) fn explain(
        &self,
        events: &[OnGpus],
        skipped: &[String],
        totals: &[Value],
    ) -> Vec<String> {
        let (mut notes, mut lacking) = (Vec::new(), Vec::new());
        let is_member = |name: &&String| events.iter().any(|event| event.has(name));
        lacking.extend(skipped.iter().filter(|name| !is_member(name)));
        for event in events {
            let [chosen, busy] = self.choose(event, totals);
            lacking.extend(
                chosen.iter().map(|member| &member.name).filter(|name| skipped.contains(name)),
            );
            notes.extend((self.missed(event) > 0).then(|| {
                format!("{} cannot be counted on every GPU that the command used", event.name)
            }));
            notes.extend(busy.first().map(|other| format!(
                "which GPU the command used is not known, so events with no :device= are GPU {}'s; GPU {} was busy too, and is shown beside it",
                chosen[0].number, other.number
            )));
        }
        let lacking: Vec<_> = lacking.into_iter().map(String::as_str).collect();
        notes.extend((!lacking.is_empty()).then(|| format!(
            "there is no count of {} here: one process at a time has a GPU's counters, and these were another's or were left to another rank",
            lacking.join(", ")
        )));
        notes
    }

    /// Replaces each event's members among `values` by their sum. Those worth showing go to the
    /// end, as scripts find an event's value by its position.
    pub(super) fn fold(&self, events: &[OnGpus], totals: &[Value], values: &mut Vec<Value>) {
        for event in events {
            let is_member = |value: &Value| event.has(&value.name);
            let Some(at) = values.iter().position(is_member) else { continue };
            let members: Vec<_> = values.extract_if(.., |value| is_member(value)).collect();
            let [chosen, busy] = self.choose(event, totals).map(|some| {
                let is_among = |value: &&Value| some.iter().any(|member| member.name == value.name);
                // Each partition of a card reads the sensors of all of it.
                let mut seen = BTreeSet::new();
                let is_new =
                    |value: &&Value| value.instance.clone().is_none_or(|it| seen.insert(it));
                members.iter().filter(is_among).filter(is_new).cloned().collect::<Vec<_>>()
            });
            let mut blank =
                Value { instance: None, min: None, max: None, window: None, ..members[0].clone() };
            blank.set(Measure::NOT_COUNTED);
            let sum = sum(&event.name, &[chosen.clone(), vec![blank; self.missed(event)]].concat());
            // A rank's own count on its one GPU would only be missing from all the other ranks.
            let is_worth_showing = |value: &Value| value.scope > Scope::Process;
            let several = chosen.len() > 1;
            let beside = chosen.into_iter().filter(|value| several || is_worth_showing(value));
            values.splice(at..at, sum);
            values.extend(beside.chain(busy));
        }
    }
}

fn sum(name: &str, parts: &[Value]) -> Option<Value> {
    let mut sum = Value { name: name.to_owned(), ..parts.first()?.clone() };
    if parts.len() == 1 {
        return Some(sum);
    }
    let counted: Vec<_> =
        parts.iter().map(Value::measure).filter(|it| it.number.is_some()).collect();
    let mut measure = counted
        .iter()
        .copied()
        .reduce(|a, b| a.combine(b, Number::plus))
        .unwrap_or(Measure::NOT_COUNTED);
    if !adds_up_over_gpus(sum.kind, &sum.unit) {
        measure.number =
            measure.number.map(|all| Number::Real(all.to_f64() / counted.len() as f64));
    }
    if counted.len() < parts.len() {
        let share = counted.len() as f64 / parts.len() as f64;
        measure = Measure { estimated: true, coverage: measure.coverage * share, ..measure }
            .over(measure.extent.within(share));
    }
    sum.set(measure);
    (sum.min, sum.max) = (None, None);
    sum.instance =
        parts.iter().filter_map(|part| part.instance.clone()).reduce(|a, b| format!("{a}+{b}"));
    sum.window =
        parts.iter().filter_map(|part| part.window).max_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Some(sum)
}

/// In a container the driver gives the host's ids, which are none of ours.
fn is_descendant(pid: u32) -> bool {
    let host = Registry::global().host();
    let parent = |pid: &u32| {
        ProcessStat::read(host, pid).map(|stat| stat.parent()).filter(|parent| *parent > 0)
    };
    std::iter::successors(parent(&pid), parent)
        .take(MOST_ANCESTORS)
        .any(|pid| pid == std::process::id())
}
