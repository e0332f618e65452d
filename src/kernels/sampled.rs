//! Events of whole GPUs that are sampled all along, so that regions can have them without waiting.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::reader::Names;
use super::shares::{Gpu, Rule, Share, Track};
use super::table::as_sample;
use crate::component::kernels::now_ns;
use crate::event::Sample;
use crate::event::measure::{Measure, Number};
use crate::event::table;
use crate::results::{Region, Value, Window};
use crate::{Error, EventSet, Kind, Registry, Result, Scope, Target};

/// Samples have gaps of nanoseconds between them.
const NEARLY_ALL: f64 = 0.99;
/// Above this, traffic that no work of the program's accounts for is worth a note.
const MUCH_UNCLAIMED: f64 = 0.2;
const MOST_REGIONS_NAMED: usize = 3;

/// A running set, and where its native events' samples go.
struct Sampling {
    set: EventSet,
    /// The id of each one's GPU, and its track there.
    tracks: Vec<(String, usize)>,
    /// Each one's snapshot at the end of its last sample, and the time of that.
    previous: Vec<(Sample, u64)>,
}

#[derive(Default)]
pub(crate) struct Sampled {
    sets: Vec<Sampling>,
    gpus: HashMap<String, Gpu>,
    next_catch_up_ns: u64,
    /// The events that could not be started, with no value.
    lacking: Vec<Value>,
    /// Whether some events are of GPUs that the program may never use.
    pub(super) tries_all_gpus: bool,
}

impl Sampled {
    /// Starts a set of events that [`check`](Self::check) has passed.
    pub(crate) fn start(&mut self, names: &[String]) -> Result<()> {
        let mut set = Self::build(names, self.tries_all_gpus)?;
        set.start()?;
        let track = |native: &crate::component::Native| {
            let is_of_kernels = Registry::global()
                .component(&native.info.component)
                .is_ok_and(|component| component.capabilities().is_gpu_profiler);
            let id = native.info.instance.clone().unwrap_or_default();
            let tracks = &mut self.gpus.entry(id.clone()).or_default().tracks;
            tracks.push(Track::new(match native.info.kind {
                Kind::Counter if is_of_kernels => Rule::ByWork,
                Kind::Counter => Rule::ByTime,
                _ => Rule::Level,
            }));
            (id, tracks.len() - 1)
        };
        let tracks = set.plan().natives().iter().map(track).collect();
        let previous = set.baseline().iter().map(|sample| (*sample, now_ns())).collect();
        self.sets.push(Sampling { set, tracks, previous });
        Ok(())
    }

    /// Fails unless these can be sampled together, for whole GPUs and with no waiting.
    #[cfg(feature = "cli")]
    pub(crate) fn check(names: &[String]) -> Result<EventSet> {
        Self::build(names, false)
    }

    fn build(names: &[String], tries_all_gpus: bool) -> Result<EventSet> {
        let mut builder = EventSet::builder().events(names).target(Target::Launched);
        (builder.options.keeps_samples, builder.options.tries_all_gpus) = (true, tries_all_gpus);
        let set = builder.build()?;
        for native in set.plan().natives().iter().map(|native| &native.info) {
            let component = Registry::global().component(&native.component)?.capabilities();
            let is_mean_since_start = native.kind == Kind::Ratio && !component.is_gpu_profiler;
            if native.scope != Scope::Device || native.instance.is_none() || is_mean_since_start {
                return Err(Error::unavailable(format!("{} cannot be sampled", native.name)));
            }
        }
        Ok(set)
    }

    /// Has regions show these as not counted.
    #[cfg(feature = "cli")]
    pub(crate) fn lack<'a>(&mut self, names: impl Iterator<Item = &'a String>) {
        for name in names {
            let plan = EventSet::builder().event(name).target(Target::Launched).plan();
            let blanks = plan
                .iter()
                .flat_map(crate::Plan::events)
                .map(|info| Value::new(info, Measure::NOT_COUNTED));
            self.lacking.extend(blanks.map(|blank| Value {
                scope: Scope::Process,
                instance: None,
                ..blank
            }));
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.sets.is_empty()
    }

    pub(super) fn add_work(&mut self, gpu: &str, span: Range<u64>, regions: usize) {
        self.gpus.get_mut(gpu).into_iter().for_each(|gpu| gpu.add_work(span.clone(), regions));
    }

    /// Takes what has been sampled, and reads the sensors. A failure leaves a gap.
    pub(crate) fn poll(&mut self, is_last: bool) {
        for Sampling { set, tracks, previous } in &mut self.sets {
            let mut latest = vec![Sample::MISSING; tracks.len()];
            if set.snapshot(&mut latest).is_err() {
                latest.fill(Sample::MISSING);
            }
            let now = now_ns();
            let mut add = |at: usize, span, value| {
                let (gpu, track) = &tracks[at];
                self.gpus.entry(gpu.clone()).or_default().tracks[*track].add(span, value);
            };
            let is_sampled = set.take_samples(&mut add);
            for (at, native) in
                set.plan().natives().iter().enumerate().filter(|(at, _)| !is_sampled[*at])
            {
                let ((before, since), is_counter) =
                    (previous[at], native.info.kind == Kind::Counter);
                let raw = |sample: &Sample| sample.number.map(Number::to_f64);
                let value = raw(&latest[at])
                    .and_then(|now| Some(if is_counter { now - raw(&before)? } else { now }));
                // A sensor that has not moved yet will show this time in its next step.
                if is_counter && value == Some(0.0) && !is_last {
                    continue;
                }
                value
                    .filter(|value| !is_counter || *value >= 0.0)
                    .inspect(|value| add(at, since..now, *value));
                previous[at] = (latest[at], now);
            }
        }
        let now = now_ns();
        if now >= self.next_catch_up_ns {
            self.next_catch_up_ns = now + 500_000_000;
            self.gpus.values_mut().for_each(|gpu| gpu.catch_up(now));
        }
    }

    /// Stops sampling, and gives the totals of the whole GPUs.
    pub(super) fn stop(&mut self) -> Vec<Value> {
        self.poll(true);
        let readings = self.sets.iter_mut().filter_map(|sampling| sampling.set.stop().ok());
        readings.flat_map(|readings| readings.iter().map(Value::from).collect::<Vec<_>>()).collect()
    }

    /// Gives each region its values, and says what a reader must know of them.
    pub(super) fn share_out(
        mut self,
        names: &Names,
        is_traced: bool,
        regions: &mut [Region],
    ) -> Vec<String> {
        self.gpus.values_mut().for_each(|gpu| gpu.share_out(u64::MAX));
        let mut sets_with: HashMap<usize, Vec<usize>> = HashMap::new();
        for (set, paths) in names.regions.iter().enumerate() {
            paths.iter().for_each(|path| sets_with.entry(*path).or_default().push(set));
        }
        // By the length of a sample: the events, and the regions that are too short for it.
        let mut short: BTreeMap<String, (Vec<String>, Vec<String>)> = BTreeMap::new();
        for region in regions {
            let sets = names.paths.find(&region.path).and_then(|path| sets_with.get(&path));
            self.lacking.iter().for_each(|blank| region.set(blank.clone()));
            for sampling in &self.sets {
                let plan = sampling.set.plan();
                let parts: Vec<_> = (sampling.tracks.iter())
                    .map(|(gpu, track)| {
                        Part::new(&self.gpus[gpu], *track, sets.map_or(&[], |sets| sets))
                    })
                    .collect();
                let mut readings = plan.blank_readings();
                if is_traced {
                    plan.evaluate(&mut readings, |at| {
                        plan.natives()[at]
                            .conversion
                            .between(&Sample::count(0), &parts[at].sample())
                    });
                }
                for (reading, formula) in readings.iter().zip(plan.formulas()) {
                    let part = formula.operands().first().map(|at| &parts[**at]);
                    let mut value = Value::from(reading);
                    value.set(Measure { estimated: true, ..reading.measure });
                    (value.scope, value.instance) = (Scope::Process, None);
                    value.window =
                        part.filter(|_| value.kind == Kind::Counter).and_then(Part::window);
                    if let Some(part) = part.filter(|part| part.is_short(region.calls)) {
                        let (events, paths) = short.entry(part.sample_length()).or_default();
                        events
                            .extend(Some(value.name.clone()).filter(|name| !events.contains(name)));
                        paths.extend(
                            Some(region.path.join("/")).filter(|path| paths.last() != Some(path)),
                        );
                    }
                    region.set(value);
                }
            }
        }
        let mut notes: Vec<_> = short.into_iter().map(too_short).collect();
        notes.extend(self.unclaimed().filter(|_| is_traced));
        notes
    }

    fn unclaimed(&self) -> Option<String> {
        let is_unclaimed = |(gpu, track): &(String, usize)| {
            let (gpu, track) = (&self.gpus[gpu], &self.gpus[gpu].tracks[*track]);
            !gpu.busy.is_empty()
                && track.rule() == Rule::ByWork
                && track.unclaimed() > MUCH_UNCLAIMED
        };
        let mut events = Vec::new();
        for Sampling { set, tracks, .. } in &self.sets {
            for (event, formula) in set.plan().events().zip(set.plan().formulas()) {
                if formula.operands().iter().any(|at| is_unclaimed(&tracks[**at])) {
                    events.push(event.name.as_str());
                }
            }
        }
        (!events.is_empty()).then(|| {
            format!(
                "much of {} fell outside this program's kernels and copies, and is in no region. Starting CUDA causes some; if other programs were using the GPU, the regions have some of theirs",
                events.join(", ")
            )
        })
    }
}

/// One region's share of one track.
struct Part<'a> {
    track: &'a Track,
    share: Share,
    busy_ns: u64,
    span: Option<Range<u64>>,
}

impl<'a> Part<'a> {
    fn new(gpu: &'a Gpu, track: usize, sets: &[usize]) -> Self {
        let mut part =
            Self { track: &gpu.tracks[track], share: Share::default(), busy_ns: 0, span: None };
        for (set, (ns, span)) in sets.iter().filter_map(|set| Some((set, gpu.busy.get(set)?))) {
            let share = part.track.shares.get(set).copied().unwrap_or_default();
            part.share.amount += share.amount;
            part.share.covered_ns += share.covered_ns;
            part.busy_ns += ns;
            let all = part.span.get_or_insert(span.clone());
            *all = all.start.min(span.start)..all.end.max(span.end);
        }
        part
    }

    fn sample(&self) -> Sample {
        let Share { amount, covered_ns } = self.share;
        let sample = match self.track.rule() {
            Rule::ByWork => as_sample(amount.round()),
            Rule::ByTime => Sample::real(amount),
            Rule::Level => Sample::real(amount / covered_ns as f64),
        };
        let is_whole = covered_ns as f64 >= NEARLY_ALL * self.busy_ns as f64;
        sample.timed(self.busy_ns, if is_whole { self.busy_ns } else { covered_ns }).unscalable()
    }

    /// Rates are by the time on the GPU, which the clock of a region that does not wait says nothing of.
    fn window(&self) -> Option<Window> {
        self.span.as_ref().map(|span| Window::on_gpu(span, self.share.covered_ns))
    }

    fn is_short(&self, calls: u64) -> bool {
        let is_counter = self.track.rule() != Rule::Level;
        is_counter
            && self.busy_ns > 0
            && self.busy_ns / calls.max(1) < 2 * self.track.mean_sample_ns()
    }

    fn sample_length(&self) -> String {
        let ms = self.track.mean_sample_ns() as f64 / 1e6;
        if ms < 10.0 { format!("{ms:.1} ms") } else { format!("{:.1} s", ms / 1e3) }
    }
}

fn too_short((length, (events, paths)): (String, (Vec<String>, Vec<String>))) -> String {
    let more = paths.len().checked_sub(MOST_REGIONS_NAMED).filter(|more| *more > 0);
    let more = more.map(|more| format!(" and {} more", table::number(Number::Whole(more as u64))));
    let named: Vec<_> =
        paths.iter().take(MOST_REGIONS_NAMED).map(|path| format!("{path:?}")).collect();
    format!(
        "a sample of {} lasts {length}, too long to tell a call of {}{} from the work around it",
        events.join(", "),
        named.join(", "),
        more.unwrap_or_default(),
    )
}

impl Region {
    /// In the place of any value of that name.
    pub(super) fn set(&mut self, value: Value) {
        match self.values.iter_mut().find(|known| known.name == value.name) {
            Some(known) => *known = value,
            None => self.values.push(value),
        }
    }
}
