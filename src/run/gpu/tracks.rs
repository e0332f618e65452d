//! Drawing kernels and copies in a trace: a track for each stream, and an arrow from each launch.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use serde_json::json;

use crate::component::kernels::{self, ActivityKind};
use crate::kernels::reader::{Names, Report, Work};
use crate::region::now_ns;
use crate::trace::{Event, Trace};

/// Above the kernel's ids of threads, and those that a merge gives out.
const FIRST_TRACK: u32 = 1 << 24;
/// A graph's branches run side by side on one stream, and a track cannot show that.
const MOST_LANES: usize = 16;
/// Each launching thread has a buffer of its own, so a stream's records come out of order by as
/// long as one flush is from the next. This is ten times that.
const REMEMBERED_NS: u64 = 1_000_000_000;

/// One track of a stream.
#[derive(Default)]
struct Lane {
    id: u32,
    /// The ends of its recent work, by their starts.
    busy: BTreeMap<u64, u64>,
    forgotten_until: u64,
}

impl Lane {
    fn is_free(&self, span: &Range<u64>) -> bool {
        let before = self.busy.range(..span.end).next_back();
        before.map_or(self.forgotten_until, |(_, end)| *end) <= span.start
    }

    fn occupy(&mut self, span: &Range<u64>) {
        self.busy.entry(span.start).and_modify(|end| *end = span.end.max(*end)).or_insert(span.end);
        let horizon = span.start.saturating_sub(REMEMBERED_NS);
        while let Some(oldest) = self.busy.first_entry().filter(|it| *it.get() < horizon) {
            self.forgotten_until = oldest.remove();
        }
    }
}

#[derive(Default)]
pub(super) struct Tracks {
    /// By process, GPU and stream.
    lanes: HashMap<(u32, usize, u64), Vec<Lane>>,
    tracks: u32,
    launches: u64,
    /// By process, GPU and stream: the last launch's thread and time, and the id of its arrows.
    last_launch: HashMap<(u32, usize, u64), (u32, u64, u64)>,
    named: HashSet<u32>,
    /// From the clock of activities to that of regions.
    shift_ns: Option<u64>,
}

impl Tracks {
    pub(super) fn draw(
        &mut self,
        trace: &mut Trace,
        names: &Names,
        work: &Work<'_>,
        report: &Report<'_>,
    ) {
        let Report::Ran { kind, stream, span, bytes } = report else { return };
        let (pid, launch, name) = (work.process.pid, work.launch, &names.kernels[work.name]);
        let shift = *self.shift_ns.get_or_insert_with(|| kernels::now_ns().wrapping_sub(now_ns()));
        let event = |ph, name, tid, at: u64| Event {
            tid,
            ..Event::new(ph, name, pid, at.wrapping_sub(shift))
        };
        let slice = |tid| Event {
            dur: Some((span.end - span.start) as f64 / 1e3),
            ..event("X", name, tid, span.start)
        };
        if self.named.insert(pid) {
            trace.name_process(work.process, now_ns());
        }
        if *kind == ActivityKind::Call {
            return trace.add(&Event { cat: Some("call"), ..slice(launch.thread) });
        }
        let lanes = self.lanes.entry((pid, work.gpu, *stream)).or_default();
        let free = lanes.iter().position(|lane| lane.is_free(span));
        let lane = free.unwrap_or(lanes.len().min(MOST_LANES - 1));
        if lane == lanes.len() {
            self.tracks += 1;
            lanes.push(Lane { id: FIRST_TRACK + self.tracks, ..Lane::default() });
            let further = if lane > 0 { format!(" ({})", lane + 1) } else { String::new() };
            let label = json!({ "name": format!("GPU {} stream {stream}{further}", work.gpu) });
            trace.add(&event("M", "thread_name", lanes[lane].id, shift).with_args(label));
        }
        let (track, region) = (lanes[lane].id, names.region_of(work));
        lanes[lane].occupy(span);
        let (category, mut args) = match kind {
            ActivityKind::Copy => ("copy", json!({ "bytes": bytes })),
            ActivityKind::GraphKernel => ("kernel", json!({ "graph": true })),
            _ => ("kernel", json!({ "dispatch": launch.index })),
        };
        let mut bind_id = None;
        if !region.is_empty() {
            args["region"] = region.as_str().into();
            let (thread, at_ns, id) = self.last_launch.entry((pid, work.gpu, *stream)).or_default();
            // A graph's kernels share one launch.
            if (*thread, *at_ns) != (launch.thread, launch.at_ns) {
                self.launches += 1;
                (*thread, *at_ns, *id) = (launch.thread, launch.at_ns, self.launches);
                // An arrow must start at a slice, and a worker's thread may have none.
                trace.add(&Event {
                    cat: Some("launch"),
                    dur: Some(0.0),
                    bind_id: Some(*id),
                    flow_out: true,
                    ..event("X", "launch", *thread, *at_ns)
                });
            }
            bind_id = Some(*id);
        }
        let (cat, flow_in) = (Some(category), bind_id.is_some());
        trace.add(&Event { cat, bind_id, flow_in, ..slice(track).with_args(args) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_record_fits_a_gap_in_its_lane_but_no_work_and_no_forgotten_time() {
        let mut lane = Lane::default();
        [10..20, 40..50].iter().for_each(|span| lane.occupy(span));
        let spans = [0..10, 20..40, 50..60, 15..25, 30..45, 42..43, 5..55];
        assert_eq!(
            spans.map(|it| lane.is_free(&it)),
            [true, true, true, false, false, false, false]
        );
        lane.occupy(&(2 * REMEMBERED_NS..3 * REMEMBERED_NS));
        assert_eq!(
            (lane.busy.len(), lane.is_free(&(42..43)), lane.is_free(&(50..60))),
            (1, false, true)
        );
    }
}
