//! Notes on what sampling missed.

use super::profile::{MOST_NODES, Profile};
use crate::Target;
use crate::drivers::perf::PerfEvent;
use crate::drivers::perf::sampling::{CallGraph, Totals};
use crate::event::table::counted;

/// A note gives the largest of these that is passed, so that a job's ranks say the same.
const PERCENTAGES: [u64; 5] = [75, 50, 25, 10, 2];
/// Fewer samples would make a note on every short program.
const LEAST_SAMPLES: u64 = 20;
/// Every program spends some time in the kernel, and a short one most of it.
const LONG_RUN_NS: u64 = 100_000_000;

pub(super) struct Flaws {
    pub(super) call_graph: CallGraph,
    pub(super) stack_bytes: u32,
    pub(super) target: Target,
}

impl Flaws {
    pub(super) fn notes(
        &self,
        events: &[&PerfEvent],
        profile: &Profile,
        totals: &[Totals],
    ) -> Vec<String> {
        let sum = |of: fn(&Totals) -> u64| totals.iter().map(of).sum::<u64>();
        let samples: u64 = profile.sampled.iter().map(|it| it.samples).sum();
        let lost = sum(|it| it.lost_samples);
        if samples + lost == 0 {
            return vec![
                "there are no functions, as the run was too short for a sample".to_owned(),
            ];
        }
        let of_lost = over(lost, samples + lost).map(|it| {
            format!("over {it}% of the samples were lost; lower -F, raise `ulimit -l`, or use --call-graph fp")
        });
        let of_throttled = over(sum(|it| it.throttled_ns), sum(|it| it.running_ns)).map(|it| {
            format!("the kernel throttled sampling for over {it}% of the time; lower -F")
        });
        let of_regions =
            profile.regions.as_ref().and_then(|it| over(it.missed, it.lookups)).map(|it| {
                format!("regions changed too fast to tell those of over {it}% of the samples")
            });
        let of_ids = profile.regions.as_ref().filter(|it| it.has_only_foreign_logs()).map(|_| {
            "no sample was of a process with regions, so they have no functions; if the program has a PID namespace of its own, run counters-stat inside it".to_owned()
        });
        let of_time = self.unsampled_time(events, profile, totals);
        [of_lost, of_throttled, self.truncation(profile), of_regions, of_ids, of_time]
            .into_iter()
            .flatten()
            .collect()
    }

    fn truncation(&self, profile: &Profile) -> Option<String> {
        let events = profile.truncated.iter().zip(&profile.sampled);
        let telling = events.filter(|(truncated, _)| truncated.samples >= LEAST_SAMPLES);
        let most =
            telling.filter_map(|(truncated, all)| over(truncated.weight, all.weight)).max()?;
        let cause = match self.call_graph {
            _ if profile.nodes.len() >= MOST_NODES => "there are too many different stacks".into(),
            CallGraph::Dwarf(_) => format!(
                "the code has no unwinding tables, or uses more than {} of stack (--call-graph dwarf,BYTES)",
                counted(self.stack_bytes.into(), "byte", "bytes")
            ),
            _ => "the stacks are too deep".to_owned(),
        };
        Some(format!(
            "over {most}% of an event's samples lack their outer callers, whose inclusive values are too low: {cause}"
        ))
    }

    fn unsampled_time(
        &self,
        events: &[&PerfEvent],
        profile: &Profile,
        totals: &[Totals],
    ) -> Option<String> {
        // A whole machine's clock runs while the CPUs are idle too.
        let clock = events.iter().position(|it| it.is_clock() && self.target != Target::Machine)?;
        let Totals { count, lost_samples, .. } = totals[clock];
        let unsampled = over(count.saturating_sub(profile.sampled[clock].weight), count)?;
        (unsampled >= 25 && count >= LONG_RUN_NS && lost_samples == 0).then(|| format!(
            "over {unsampled}% of the CPU time is in no function: it was in a mode that is not sampled (see --domain), or in threads too short for a sample"
        ))
    }
}

fn over(part: u64, whole: u64) -> Option<u64> {
    PERCENTAGES.into_iter().find(|percent| 100.0 * part as f64 > *percent as f64 * whole as f64)
}
