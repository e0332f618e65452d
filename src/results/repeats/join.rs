//! Adding runs to one document, one at a time.

use std::collections::{HashMap, HashSet};
use std::mem::take;

use super::stacks::MeanStacks;
use crate::Kind;
use crate::event::measure::{Measure, Number};
use crate::results::functions::ranked;
use crate::results::sections::{Fields, HasValues};
use crate::results::{CpuPart, Document, Kernel, Metric, Region, Spread, Statistics, Value};

const ZERO: Option<Number> = Some(Number::Whole(0));

/// Until it is finished, calls and CPU times are sums, and a value's `runs` has only its `values`,
/// with the `count` of those that were measured.
#[derive(Default)]
pub(crate) struct Repeats {
    joint: Option<Document>,
    /// For each run so far, what a counter was in a section that the run lacks. A region that was
    /// not called counted nothing, but one that may have been lost is unknown.
    absent: Vec<Option<Number>>,
    /// Each CPU's values are joined as if they were a run's totals.
    by_cpu: Vec<(CpuPart, Repeats)>,
    stacks: MeanStacks,
}

impl Repeats {
    pub(crate) fn count(&self) -> usize {
        self.absent.len()
    }

    pub(crate) fn add(&mut self, mut run: Document) {
        // Threads have new ids in each run.
        run.regions.iter_mut().for_each(|region| region.by_thread = None);
        let (mut regions, mut kernels) = (take(&mut run.regions), take(&mut run.kernels));
        for (at, mut part) in take(&mut run.by_cpu).into_iter().enumerate() {
            let (totals, derived) = (take(&mut part.values), take(&mut part.derived));
            if at == self.by_cpu.len() {
                self.by_cpu.push((part, Self::default()));
            }
            self.by_cpu[at].1.add(Document { totals, derived, ..Document::default() });
        }
        self.stacks.add(run.stacks.take());
        let absent = ZERO.filter(|_| run.complete && !run.lost);
        let (earlier, is_first) = (&self.absent[..], self.joint.is_none());
        let joint = self.joint.get_or_insert_with(|| begun(&run, earlier));
        add_section(joint.fields(), Some(run.fields()), earlier, absent);

        let known = joint.regions.len();
        add_list(&mut joint.regions, &mut regions, earlier, absent, add_extremes);
        // Newcomers at the end would be parted from the regions around them.
        if known > 0 && joint.regions.len() > known {
            joint.regions.sort_by(|a, b| a.path.cmp(&b.path));
        }
        for kernel in &mut kernels {
            kernel.time = kernel.time.take().or(kernel.seconds.map(Value::time));
        }
        pair_across_gpus(&mut joint.kernels, &mut kernels);
        add_list(&mut joint.kernels, &mut kernels, earlier, absent, |joint, run| {
            joint.ranks = joint.ranks.max(run.ranks);
        });
        if !is_first {
            add_facts(joint, run);
        }
        self.absent.push(absent);
    }

    /// `None` if there was no run.
    pub(crate) fn finish(self) -> Option<Document> {
        let (mut joint, runs) = (self.joint?, self.absent.len() as u64);
        // What happened at all is not rounded away.
        let mean_count =
            |sum: &mut u64| *sum = (sum.saturating_add(runs / 2) / runs).max(u64::from(*sum > 0));
        joint.change_sections(|mut fields| {
            fields.counts.drain(..).flatten().for_each(mean_count);
            for (seconds, runs) in fields.clocks.drain(..) {
                let statistics = Statistics::of(runs.take().unwrap_or_default().values);
                // Zeros alone stand for runs without the section.
                *seconds = seconds.and(statistics.mean);
                *runs = seconds.map(|_| Box::new(statistics));
            }
            if let Some(functions) = fields.functions.take() {
                *functions = ranked(take(functions));
            }
            fields.all_values().for_each(finish_value);
        });
        for (part, repeats) in self.by_cpu {
            let Document { totals, derived, .. } = repeats.finish().unwrap_or_default();
            joint.by_cpu.push(CpuPart { values: totals, derived, ..part });
        }
        joint.stacks = self.stacks.finish();
        joint.origin.repeats = Some(self.absent.len());
        joint.marks.iter_mut().for_each(|mark| mean_count(&mut mark.calls));
        joint.kernels.iter_mut().for_each(Kernel::follow_time);
        Kernel::sort_longest_first(&mut joint.kernels);
        for region in &mut joint.regions {
            region.follow_time();
            let shared = region.seconds.as_mut().and_then(|seconds| seconds.wall_total.as_mut());
            shared.into_iter().for_each(|sum| *sum /= runs as f64);
        }
        if let Some(exit) = &mut joint.exit {
            for sum in [&mut exit.user_seconds, &mut exit.system_seconds].into_iter().flatten() {
                *sum /= runs as f64;
            }
        }
        Some(joint)
    }
}

impl Region {
    /// `seconds` repeats what `time` says.
    pub(super) fn follow_time(&mut self) {
        let total = self.time.as_ref().and_then(|time| time.value);
        if let Some((seconds, total)) = self.seconds.as_mut().zip(total) {
            seconds.total = total.to_f64();
        }
    }
}

impl Kernel {
    pub(super) fn follow_time(&mut self) {
        self.seconds =
            self.time.as_ref().map_or(self.seconds, |time| time.value.map(Number::to_f64));
    }
}

/// A scheduler may give each run another GPU. A kernel that each has on one GPU is still the same.
fn pair_across_gpus(joint: &mut [Kernel], run: &mut [Kernel]) {
    let mut rows: HashMap<String, [Vec<&mut Kernel>; 2]> = HashMap::new();
    for (side, kernels) in [joint, run].into_iter().enumerate() {
        kernels.iter_mut().for_each(|it| rows.entry(it.name.clone()).or_default()[side].push(it));
    }
    for [mut joint, mut run] in rows.into_values() {
        if let ([joint], [run]) = (&mut joint[..], &mut run[..])
            && joint.device != run.device
        {
            (joint.device, run.device) = (None, None);
        }
    }
}

/// A section that is seen for the first time, as the `earlier` runs had it.
fn begun<T: HasValues + Clone>(section: &T, earlier: &[Option<Number>]) -> T {
    let mut section = section.clone();
    let mut fields = section.fields();
    fields.counts.drain(..).flatten().for_each(|count| *count = 0);
    fields.functions.take().into_iter().for_each(Vec::clear);
    fields.clocks.drain(..).for_each(|(_, runs)| *runs = Some(unfinished(earlier.to_vec())));
    for value in fields.all_values() {
        let earlier = earlier.iter().map(|absent| if_absent(value, *absent));
        value.runs = Some(unfinished(earlier.collect()));
    }
    section
}

fn unfinished(values: Vec<Option<Number>>) -> Box<Statistics> {
    Box::new(Statistics { values, ..Statistics::default() })
}

fn if_absent(value: &Value, counter: Option<Number>) -> Option<Number> {
    counter.filter(|_| value.kind == Kind::Counter && value.value.is_some())
}

/// `add_rest` adds what only this kind of section has, to one that an earlier run had.
fn add_list<T: HasValues + Clone>(
    joint: &mut Vec<T>,
    run: &mut [T],
    earlier: &[Option<Number>],
    absent: Option<Number>,
    add_rest: fn(&mut T, &T),
) {
    let mut unmatched: HashMap<_, usize> =
        joint.iter().map(|it| it.section().place).zip(0..).collect();
    let mut seen = HashSet::new();
    for section in run {
        let place = section.section().place;
        let at = match unmatched.remove(&place) {
            Some(at) => {
                add_rest(&mut joint[at], section);
                at
            }
            None if seen.contains(&place) => continue,
            None => {
                joint.push(begun(section, earlier));
                joint.len() - 1
            }
        };
        seen.insert(place);
        add_section(joint[at].fields(), Some(section.fields()), earlier, absent);
    }
    for at in unmatched.into_values() {
        add_section(joint[at].fields(), None, earlier, absent);
    }
}

fn add_section(
    mut joint: Fields<'_>,
    mut run: Option<Fields<'_>>,
    earlier: &[Option<Number>],
    absent: Option<Number>,
) {
    if let Some(functions) = joint.functions.take() {
        let sampled = run.as_mut().and_then(|run| run.functions.take());
        add_list(functions, sampled.map_or(&mut [], Vec::as_mut_slice), earlier, absent, |_, _| ());
    }
    let (at, absent) = (earlier.len(), absent.filter(|_| run.is_none()));
    for (clock, (seconds, runs)) in joint.clocks.drain(..).enumerate() {
        let measured = run.as_ref().and_then(|run| *run.clocks.get(clock)?.0);
        *seconds = seconds.or(measured);
        runs.get_or_insert_default().values.push(measured.map(Number::Real).or(absent));
    }
    if let Some(run) = run {
        let counts = joint.counts.drain(..).zip(run.counts).filter_map(|(sum, next)| sum.zip(next));
        counts.for_each(|(sum, next)| *sum = sum.saturating_add(*next));
        if let Some((joint, time)) = joint.time.as_deref_mut().zip(run.time) {
            add_value(joint, time, at);
        }
        let is_same = |a: &Value, b: &Value| a.name.eq_ignore_ascii_case(&b.name);
        add_values(joint.values, run.values, at, is_same, |value| value);
        if let Some((joint, run)) = joint.inclusive.as_deref_mut().zip(run.inclusive) {
            add_values(joint, run, at, is_same, |value| value);
        }
        add_values(joint.derived, run.derived, at, Metric::is_like, |metric| &mut metric.value);
    }
    for value in joint.all_values() {
        let filler = if_absent(value, absent);
        value.runs.get_or_insert_default().values.resize(at + 1, filler);
    }
}

fn add_values<T: Clone>(
    joint: &mut Vec<T>,
    run: &mut [T],
    at: usize,
    is_same: impl Fn(&T, &T) -> bool,
    value: impl Fn(&mut T) -> &mut Value,
) {
    for (position, item) in run.iter_mut().enumerate() {
        let in_place = joint.get(position).filter(|known| is_same(known, item)).map(|_| position);
        let found = in_place.or_else(|| joint.iter().position(|known| is_same(known, item)));
        let found = found.unwrap_or_else(|| {
            joint.push(item.clone());
            joint.len() - 1
        });
        add_value(value(&mut joint[found]), value(item), at);
    }
}

fn add_value(joint: &mut Value, run: &Value, at: usize) {
    let (mut runs, measure) = (joint.runs.take().unwrap_or_default(), run.measure());
    runs.values.resize(at, None);
    runs.values.push(measure.number);
    if measure.number.is_some() {
        runs.count += 1;
        if runs.count == 1 {
            joint.clone_from(run);
        } else {
            joint.set(joint.measure().combine(measure, |first, _| first));
            add_details(joint, run, 1.0 / runs.count as f64);
        }
    }
    joint.runs = Some(runs);
}

/// Extremes are those of all runs. Spreads and windows are means, in which `run` has this `weight`.
fn add_details(joint: &mut Value, run: &Value, weight: f64) {
    joint.min = joint.min.into_iter().chain(run.min).min_by(Number::compare);
    joint.max = joint.max.into_iter().chain(run.max).max_by(Number::compare);
    joint.samples = joint.samples.zip(run.samples).map(|(a, b)| a.saturating_add(b));
    joint.window = joint.window.zip(run.window).map(|(mut joint, run)| {
        joint.seconds += (run.seconds - joint.seconds) * weight;
        joint.to = joint.to.max(run.to);
        joint
    });
    joint.spread = mean_spread(joint.spread.take(), run.spread.as_deref(), weight);
    let threads = mean_spread(joint.thread_spread.take(), run.thread_spread.as_deref(), weight);
    // No thread of one run is a thread of the next.
    let (shares, least_shares) = Default::default();
    joint.thread_spread = threads.map(|it| Box::new(Spread { shares, least_shares, ..*it }));
}

fn mean_spread(
    joint: Option<Box<Spread>>,
    run: Option<&Spread>,
    weight: f64,
) -> Option<Box<Spread>> {
    let (mut joint, run) = joint.zip(run)?;
    let mean = |so_far: f64, next: f64| so_far + (next - so_far) * weight;
    let number =
        |a: Number, b: Number| if a == b { a } else { Number::Real(mean(a.to_f64(), b.to_f64())) };
    (joint.min, joint.max) = (number(joint.min, run.min), number(joint.max, run.max));
    joint.mean = mean(joint.mean, run.mean);
    joint.imbalance = joint.imbalance.zip(run.imbalance).map(|(a, b)| mean(a, b));
    joint.max_rank.take_if(|rank| Some(*rank) != run.max_rank);
    joint.max_thread.take_if(|thread| Some(*thread) != run.max_thread);
    for (shares, next) in
        [(&mut joint.shares, &run.shares), (&mut joint.least_shares, &run.least_shares)]
    {
        let means = shares.iter().zip(next).map(|(a, b)| a.zip(*b).map(|(a, b)| mean(a, b)));
        *shares = if shares.len() == next.len() { means.collect() } else { Vec::new() };
    }
    Some(joint)
}

fn finish_value(value: &mut Value) {
    let runs = Statistics::of(value.runs.take().unwrap_or_default().values);
    if let Some(number) = runs.number() {
        let Measure { coverage, estimated, extent, .. } = value.measure();
        value.set(Measure::new(number, coverage, estimated || runs.has_gaps()).over(extent));
    }
    value.runs = Some(Box::new(runs));
}

fn add_extremes(joint: &mut Region, run: &Region) {
    (joint.threads, joint.ranks) = (joint.threads.max(run.threads), joint.ranks.max(run.ranks));
    if let Some((joint, run)) = joint.seconds.as_mut().zip(run.seconds) {
        (joint.min, joint.max) = (joint.min.min(run.min), joint.max.max(run.max));
        joint.wall_total = joint.wall_total.map(|sum| sum + run.wall_total.unwrap_or(run.total));
    }
}

/// What a later run says about itself.
fn add_facts(joint: &mut Document, mut run: Document) {
    (joint.complete, joint.lost) = (joint.complete && run.complete, joint.lost || run.lost);
    if let Some((joint, run)) = joint.exit.as_mut().zip(run.exit) {
        let sum = |a: Option<f64>, b: Option<f64>| Some(a? + b?);
        joint.user_seconds = sum(joint.user_seconds, run.user_seconds);
        joint.system_seconds = sum(joint.system_seconds, run.system_seconds);
    }
    if let Some((joint, run)) = joint.inputs.as_mut().zip(run.inputs) {
        joint.failed_commands = joint.failed_commands.max(run.failed_commands);
        if run.missing_rank_count > joint.missing_rank_count {
            (joint.missing_rank_count, joint.missing_ranks) =
                (run.missing_rank_count, run.missing_ranks);
        }
    }
    let known: HashMap<_, usize> = joint.marks.iter().map(|it| it.path.clone()).zip(0..).collect();
    for mark in run.marks {
        match known.get(&mark.path).map(|at| &mut joint.marks[*at].calls) {
            Some(sum) => *sum = sum.saturating_add(mark.calls),
            None => joint.marks.push(mark),
        }
    }
    run.notes.retain(|note| !joint.notes.contains(note));
    joint.notes.append(&mut run.notes);
}
