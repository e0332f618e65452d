//! Joining the results of the passes into one document.

use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use super::pass::Outcome;
use super::schedule::Pass;
use crate::event::measure::Measure;
use crate::results::{Document, Exit, Metric, Origin, Value};

#[derive(Default)]
pub(super) struct JoinedPasses {
    /// Calls, marks and the times of regions are those of the first pass that has them.
    document: Document,
    passes: usize,
    seconds: f64,
    cpu_seconds: Option<[f64; 2]>,
    /// The first region that the passes did not enter equally often.
    pub(super) uneven_region: Option<String>,
}

impl JoinedPasses {
    pub(super) fn is_empty(&self) -> bool {
        self.passes == 0
    }

    pub(super) fn add(&mut self, Outcome { ending, document }: Outcome) {
        let Some(later) = document else { return };
        self.passes += 1;
        self.seconds += later.seconds.unwrap_or(0.0);
        if let Some(times) = ending.cpu_time {
            let sums = self.cpu_seconds.get_or_insert_default();
            sums.iter_mut().zip(times).for_each(|(sum, time)| *sum += time.as_secs_f64());
        }
        if self.passes == 1 {
            (self.document.functions, self.document.stacks) = (later.functions, later.stacks);
        }
        let Document { totals, derived, regions, marks, lost, complete, by_cpu, .. } =
            &mut self.document;
        (*lost, *complete) = (*lost || later.lost, *complete && later.complete);
        join(totals, later.totals);
        join_metrics(derived, later.derived);
        for (at, part) in later.by_cpu.into_iter().enumerate() {
            match by_cpu.get_mut(at) {
                Some(first) => {
                    join(&mut first.values, part.values);
                    join_metrics(&mut first.derived, part.derived);
                }
                None => by_cpu.push(part),
            }
        }
        if marks.is_empty() {
            *marks = later.marks;
        }
        let known: HashMap<_, _> =
            regions.iter().map(|region| region.path.clone()).zip(0..).collect();
        for mut region in later.regions {
            match known.get(&region.path).and_then(|at: &usize| regions.get_mut(*at)) {
                Some(first) => {
                    if first.calls != region.calls {
                        self.uneven_region.get_or_insert_with(|| region.path.join("/"));
                        let metrics = region.derived.iter_mut().map(|metric| &mut metric.value);
                        for value in region.values.iter_mut().chain(metrics) {
                            value.set(Measure { estimated: true, ..value.measure() });
                        }
                    }
                    join(&mut first.values, region.values);
                    join_metrics(&mut first.derived, region.derived);
                }
                None => regions.push(region),
            }
        }
        // Newcomers at the end would be parted from the regions around them.
        if !known.is_empty() && regions.len() > known.len() {
            regions.sort_by(|a, b| a.path.cmp(&b.path));
        }
    }

    /// `None` if nothing was run.
    pub(super) fn finish(
        self,
        mut origin: Origin,
        planned: &[Pass],
        status: ExitStatus,
    ) -> Option<Document> {
        let Self { mut document, passes, seconds, cpu_seconds, .. } = self;
        if passes == 0 {
            return None;
        }
        let left_out = planned[passes..].iter().flat_map(|pass| &pass.events);
        let left_out = left_out.map(|event| Value::new(&event.info, Measure::NOT_COUNTED));
        join(&mut document.totals, left_out.collect());
        document.seconds = Some(seconds / passes as f64);
        origin.passes = (passes > 1).then_some(passes);
        document.origin = origin;
        document.complete &= passes == planned.len() && status.signal().is_none();
        let exit = cpu_seconds.map(|sums| {
            let [user_seconds, system_seconds] = sums.map(|sum| Some(sum / passes as f64));
            Exit {
                exit_status: status.code(),
                signal: status.signal(),
                user_seconds,
                system_seconds,
            }
        });
        document.exit = Some(exit.unwrap_or_default());
        Some(document)
    }
}

/// An event that is in several passes keeps the first value that was counted.
fn join(values: &mut Vec<Value>, later: Vec<Value>) {
    for value in later {
        match values.iter_mut().find(|known| known.name.eq_ignore_ascii_case(&value.name)) {
            Some(known) if known.value.is_none() => *known = value,
            Some(_) => {}
            None => values.push(value),
        }
    }
}

fn join_metrics(metrics: &mut Vec<Metric>, mut later: Vec<Metric>) {
    later.retain(|metric| metrics.iter().all(|known| !known.is_like(metric)));
    metrics.append(&mut later);
}
