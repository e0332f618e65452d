//! Ranges: regions outside any stack, which may overlap and may end on another thread.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::bridge::UNRECORDED;
use super::lane::Lane;
use super::listeners::Announced;
use super::meters::shared::Ticket;
use super::now_ns;
use super::paths::{ROOT, VOID};
use super::session::Trouble;
use super::tally::Node;
use crate::Readings;
use crate::event::Sample;
use crate::host::identity::Thread;
use crate::host::threads::lock;

const MAX_OPEN: usize = 100_000;

static NEXT_ID: AtomicU64 = AtomicU64::new(UNRECORDED + 1);

pub(super) struct Ranges {
    open: Mutex<HashMap<u64, Range>>,
    /// Lower ids are those of the process that forked this one.
    first_id: u64,
}

struct Range {
    node: &'static Node,
    thread: Thread,
    began: u64,
    begin: Box<[Sample]>,
    releases: u64,
    ticket: Ticket,
    announced: Announced,
}

impl Ranges {
    pub(super) fn new() -> Self {
        Self { open: Mutex::default(), first_id: NEXT_ID.load(Relaxed) }
    }
}

pub(super) fn start(lane: &mut Lane, name: &str) -> u64 {
    let (session, place) = (lane.session, lane.paths.child(ROOT, name));
    if place == VOID {
        return UNRECORDED;
    }
    if lock(&session.ranges.open).len() >= MAX_OPEN {
        let describe = || format!("ranges beyond {MAX_OPEN} open at once are left out");
        session.note(Trouble::TooManyRanges, describe);
        return UNRECORDED;
    }
    let (path, id) = (lane.paths[place], NEXT_ID.fetch_add(1, Relaxed));
    path.tally.begin();
    let ticket = session.open(path.node);
    let announced =
        session.listeners.as_ref().map(|l| l.start(lane.labels, id, name)).unwrap_or_default();
    let began = now_ns();
    let begin = lane.meter.begin_apart();
    let range = Range {
        node: path.node,
        thread: lane.thread,
        began,
        begin,
        releases: lane.meter.releases,
        ticket,
        announced,
    };
    lock(&session.ranges.open).insert(id, range);
    id
}

/// Whether it was open.
pub(super) fn stop(lane: &mut Lane, id: u64) -> bool {
    lane.meter.end();
    let session = lane.session;
    let Some(range) = lock(&session.ranges.open).remove(&id) else {
        let is_excused = (UNRECORDED..session.ranges.first_id).contains(&id);
        if !is_excused {
            session.note(Trouble::Unmatched, || {
                "the stop of a range that was not open was ignored".into()
            });
        }
        return is_excused;
    };
    session.settle();
    let (now, shared) = (now_ns(), session.close(range.node, range.ticket));
    // One thread's counters say nothing about a range that ends on another.
    let is_comparable = range.thread.is_current() && range.releases == lane.meter.releases;
    let begin = is_comparable.then_some(&*range.begin);
    if let Some(listeners) = &session.listeners {
        let own = begin.map_or_else(Readings::default, |begin| lane.meter.values(begin).clone());
        listeners.stop(lane.labels, id, range.announced, range.node.name, now, &[&own, &shared]);
    }
    let place = lane.paths.child(ROOT, range.node.name);
    lane.meter.book_from(begin, lane.paths[place].tally, range.began, now);
    lane.do_chores(now);
    true
}
