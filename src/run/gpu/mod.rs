//! What a run does for GPUs beyond counting them as a whole: kernels, regions that do not wait, and
//! finding out which GPUs the program uses.

mod devices;
mod dispatches;
mod placement;
mod tracks;

use std::time::Duration;

use super::observer::Observer;
use crate::kernels::record::Batch;
use crate::kernels::{Collector, Sampled};
use crate::presets::groups::Group;
use crate::results::{Document, Metric, Origin, Value, file};
use crate::trace::Trace;
use crate::{ErrorKind, EventSet, Plan, Result, Target};
use devices::UsedGpus;
use dispatches::Dispatches;
pub(super) use placement::{GpuPass, GpuPlanner};
use tracks::Tracks;

const POLL_PERIOD: Duration = Duration::from_millis(100);

/// Follows the GPUs through all the passes of a run.
#[derive(Default)]
pub(super) struct GpuRun {
    /// `None` if no pass traces kernels.
    collector: Option<Collector>,
    shows_kernels: bool,
    is_selective: bool,
    dispatches: Option<Dispatches>,
    tracks: Tracks,
    /// The one that is running.
    pass: GpuPass,
    used: UsedGpus,
    /// Keep the counters of the GPUs that this pass has taken.
    held: Vec<EventSet>,
}

impl GpuRun {
    /// `plan` has the events that are counted for each kernel.
    pub(super) fn new(
        planner: &GpuPlanner<'_>,
        passes: &[&GpuPass],
        plan: Option<Plan>,
        origin: &Origin,
    ) -> Result<Self> {
        let selections: Vec<_> = passes.iter().filter_map(|pass| pass.selection.as_ref()).collect();
        let mut collector = (!selections.is_empty()).then(|| Collector::new(plan.clone()));
        if let Some(collector) = &mut collector {
            collector.select(
                planner.only_gpus(),
                selections.iter().any(|it| it.filter != selections[0].filter),
            );
            if passes.iter().any(|pass| pass.replays_kernels) {
                collector.expect_replays();
            }
        }
        let name = planner.settings().dispatches.as_ref().map(|name| file::expand(name, origin));
        let counting = passes.iter().filter(|pass| !pass.counters.is_empty()).count();
        Ok(Self {
            collector,
            shows_kernels: planner.shows_kernels(),
            is_selective: selections.iter().any(|it| !it.selects_all()),
            dispatches: name.map(|name| Dispatches::create(&name, plan, counting)).transpose()?,
            ..Self::default()
        })
    }

    /// Takes the counters of each GPU. Gives the events that another process holds, where that is
    /// no reason to give up.
    pub(super) fn begin_pass(&mut self, pass: &GpuPass) -> Result<Vec<String>> {
        let (mut sampled, mut taken_by_others) = (Sampled::default(), pass.of_other_ranks.clone());
        self.held.clear();
        for gpu in &pass.exclusive {
            let hold = |held: &mut Vec<EventSet>| {
                let mut set = EventSet::builder().events(gpu).target(Target::Launched).build()?;
                set.start().map(|()| held.push(set))
            };
            match if pass.is_sampled(&gpu[0]) { sampled.start(gpu) } else { hold(&mut self.held) } {
                Err(error) if error.kind() == ErrorKind::Busy => {
                    sampled.lack(gpu.iter().filter(|name| pass.is_sampled(name)));
                    taken_by_others.extend_from_slice(gpu);
                }
                outcome => outcome?,
            }
        }
        sampled.lack(pass.of_other_ranks.iter().filter(|name| pass.is_sampled(name)));
        let is_sensor = |name: &&String| {
            !pass.exclusive.iter().flatten().chain(&pass.of_other_ranks).any(|it| it == *name)
        };
        let sensors: Vec<_> = pass.sampled.iter().filter(is_sensor).cloned().collect();
        if !sensors.is_empty() {
            sampled.start(&sensors)?;
        }
        (self.used, self.pass) = (UsedGpus::watch(&pass.on_gpus), pass.clone());
        self.dispatches.iter_mut().for_each(|dispatches| dispatches.begin_pass(&pass.counters));
        if let Some(collector) = self.collector.as_mut().filter(|_| pass.selection.is_some()) {
            collector.begin_pass(pass.counters.clone(), sampled);
        }
        Ok(taken_by_others)
    }

    pub(super) fn period(&self) -> Option<Duration> {
        (self.collector.is_some() || self.used.is_watching()).then_some(POLL_PERIOD)
    }

    pub(super) fn add(&mut self, batch: Batch, mut trace: Option<&mut Trace>) {
        let Some(collector) = &mut self.collector else { return };
        collector.add(batch, |names, work, report| {
            self.dispatches.iter_mut().for_each(|dispatches| dispatches.add(names, work, report));
            trace.iter_mut().for_each(|trace| self.tracks.draw(trace, names, work, report));
        });
        self.used.add(&collector.used);
    }

    /// Takes in the samples that have come.
    pub(super) fn poll(&mut self) {
        self.used.poll();
        self.collector.iter_mut().for_each(|collector| collector.sampled.poll(false));
    }

    /// Gives the regions their shares, and puts each event that was counted on several GPUs under
    /// the name that the user wrote.
    pub(super) fn end_pass(
        &mut self,
        skipped: &[String],
        document: &mut Document,
        observer: &mut dyn Observer,
    ) {
        let pass = &self.pass;
        self.held.clear();
        if let Some(collector) = self.collector.as_mut().filter(|_| pass.selection.is_some()) {
            collector.stop_sampling();
            let completeness = collector.end_pass(&mut document.regions);
            document.lost |= completeness.lacks_work;
            if !completeness.is_traced && completeness.notes.is_empty() {
                observer.note(
                    "no kernel was traced: the command launched none, or a profiler inside it, such as Nsight Systems, took our place".to_owned(),
                );
            }
            completeness.notes.into_iter().for_each(|note| observer.note(note));
        }
        self.used.add_counted(&pass.on_gpus, &document.totals);
        self.used
            .explain(&pass.on_gpus, skipped, &document.totals)
            .into_iter()
            .for_each(|note| observer.note(note));
        let totals = document.totals.clone();
        self.used.fold(&pass.on_gpus, &totals, &mut document.totals);
        for region in &mut document.regions {
            self.used.fold(&pass.on_gpus, &totals, &mut region.values);
        }
    }

    /// The same for an interval, by what is known so far.
    pub(super) fn fold(&self, values: &mut Vec<Value>) {
        self.used.fold(&self.pass.on_gpus, &values.clone(), values);
    }

    /// Adds the kernels, and what follows from them. Says whether all files were written.
    pub(super) fn finish(
        self,
        document: &mut Document,
        groups: &[&Group],
        observer: &mut dyn Observer,
    ) -> bool {
        let Some(collector) = self.collector else {
            if document.origin.passes.is_some() {
                add_metrics(document, groups);
            }
            return true;
        };
        collector.set_gpu_seconds(&mut document.regions);
        if self.shows_kernels {
            document.kernels = collector.kernels().into_iter().map(|(kernel, _)| kernel).collect();
            collector.add_counts(document).into_iter().for_each(|note| observer.note(note));
            add_metrics(document, groups);
            if self.is_selective {
                let found = if document.kernels.is_empty() {
                    "no launch was selected"
                } else {
                    "the kernels and their counts are those of the selected launches alone"
                };
                observer.note(found.to_owned());
            }
        }
        let written = self.dispatches.map_or(Ok(()), Dispatches::finish);
        written.inspect_err(|error| observer.note(error.to_string())).is_ok()
    }
}

/// Those that one pass could give stay as they are, since its events were counted together.
fn add_metrics(document: &mut Document, groups: &[&Group]) {
    fn lists(document: &mut Document) -> impl Iterator<Item = &mut Vec<Metric>> {
        document.regions.iter_mut().map(|region| &mut region.derived).chain([&mut document.derived])
    }
    let of_passes: Vec<_> = lists(document).map(std::mem::take).collect();
    document.derive(groups);
    for (all, earlier) in lists(document).zip(of_passes) {
        all.retain(|metric| earlier.iter().all(|known| !known.is_like(metric)));
        all.splice(..0, earlier);
    }
}
