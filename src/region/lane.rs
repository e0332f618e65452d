//! One thread's stack of open regions.

use std::cell::Cell;
use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::Relaxed;

use super::listeners::Labels;
use super::meters::own::Meter;
use super::meters::shared::Ticket;
use super::paths::{Paths, Place, ROOT, VOID};
use super::session::{Session, Trouble};
use super::sys::clock::Clock;
use super::tally::thread::Tally;
use super::{bridge, now_ns, sys};
use crate::Readings;
use crate::event::Sample;
use crate::host::Uncancellable;
use crate::host::identity::Thread;

/// Tells apart stacks that nest independently, such as NVTX domains. Each guard has its own.
pub(super) type Tag = u64;

/// The tag of `push` and `pop`.
pub(super) const PUSHED: Tag = 0;
/// Asks `begin` for a tag that nothing else has. Those count up from here.
pub(super) const UNIQUE: Tag = 1 << 62;

const NO_TAG: Tag = Tag::MAX;

const MAX_DEPTH: usize = 128;
const CHORE_PERIOD_NS: u64 = 1_000_000_000;

enum Slot {
    Empty,
    /// A call has taken the lane out.
    Busy,
    // Freed by `retire`, not by a destructor of Rust's: those run before the exit handlers, and
    // in no fixed order with other thread-locals, and all of these may still end regions.
    Ready(ManuallyDrop<Box<Lane>>),
    /// In a forked child. It is never dropped: a daemon may have reused its descriptors' numbers.
    Parents(ManuallyDrop<Box<Lane>>),
}

thread_local!(static LANE: Cell<Slot> = const { Cell::new(Slot::Empty) });

/// Runs `act` on the calling thread's lane. It gives `None`, having done nothing, if another copy
/// of the library records for this one, or if this call interrupts another on the same thread:
/// from a signal handler, or from a vendor's library that we called.
#[inline(always)]
pub(super) fn with<T>(act: impl FnOnce(&mut Lane) -> T) -> Option<T> {
    let mut lane = match LANE.replace(Slot::Busy) {
        Slot::Ready(lane) => lane,
        other => renew(other)?,
    };
    let outcome = act(&mut lane);
    LANE.replace(Slot::Ready(lane));
    Some(outcome)
}

#[cold]
fn renew(old: Slot) -> Option<ManuallyDrop<Box<Lane>>> {
    let _uncancellable = Uncancellable::enter();
    if matches!(old, Slot::Busy) || bridge::recorder().is_some() {
        LANE.set(old);
        return None;
    }
    let mut lane = Box::new(Lane::new(Session::get()));
    if let Slot::Parents(parents) = old {
        // The regions that were open are the parent's, but may still be ended.
        let hollow = |frame: &Frame| Frame { quick_tag: NO_TAG, place: ROOT, nest: ROOT, ..*frame };
        lane.stack.extend(parents.stack.iter().map(hollow));
        (lane.excess, lane.last_tag) = (parents.excess, parents.last_tag);
    }
    sys::hooks::call_at_thread_exit();
    Some(ManuallyDrop::new(lane))
}

/// Whether the calling thread is in the middle of a region call.
pub(super) fn is_busy() -> bool {
    let slot = LANE.replace(Slot::Busy);
    let is_busy = matches!(slot, Slot::Busy);
    LANE.set(slot);
    is_busy
}

/// For the child of a `fork`.
pub(super) fn disown() {
    LANE.set(match LANE.replace(Slot::Busy) {
        Slot::Ready(lane) => Slot::Parents(lane),
        other => other,
    });
}

/// Closes the counters of a thread that is exiting.
pub(super) fn retire() {
    if let Slot::Ready(lane) = LANE.replace(Slot::Empty) {
        let mut lane = ManuallyDrop::into_inner(lane);
        for frame in lane.stack.iter().filter(|frame| frame.is_recorded()) {
            lane.session.abandon(lane.paths[frame.place].node, frame.ticket);
        }
        lane.meter.release();
        lane.paths.hand_back();
    }
}

pub(super) struct Lane {
    pub(super) thread: Thread,
    pub(super) session: &'static Session,
    pub(super) paths: Paths,
    pub(super) meter: Meter,
    pub(super) labels: Labels,
    has_extras: bool,
    /// Places up to this need `begin_extras`: all, or just those that are not recorded.
    last_slow_place: Place,
    clock: Clock,
    stack: Vec<Frame>,
    /// Open regions beyond `MAX_DEPTH`, which are only counted.
    excess: usize,
    last_tag: Tag,
    /// Where each path's latest lap ended.
    laps: HashMap<Place, (u64, Box<[Sample]>)>,
    next_chore_ns: u64,
}

#[derive(Clone, Copy)]
#[repr(align(64))] // Finding one then takes a shift, not a multiplication.
struct Frame {
    tag: Tag,
    /// The same, if ending it involves nothing but its tally.
    quick_tag: Tag,
    tally: &'static Tally,
    place: Place,
    /// The parent of what begins inside it: `place`, unless an outer region has ended first.
    nest: Place,
    began: u64,
    ticket: Ticket,
}

impl Frame {
    #[inline(always)]
    fn is_recorded(&self) -> bool {
        self.place > VOID
    }
}

impl Lane {
    fn new(session: &'static Session) -> Self {
        let paths = Paths::new(session);
        let labels = session.listeners.as_ref().map(|l| l.name_thread()).unwrap_or_default();
        let (meter, opened) = Meter::open(session.own.as_ref(), paths[ROOT].tally, MAX_DEPTH);
        if let Err(error) = opened {
            session.note(Trouble::OwnCounters, || format!("a thread was not counted: {error}"));
        }
        Self {
            thread: Thread::current(),
            session,
            paths,
            meter,
            labels,
            has_extras: session.has_extras(),
            last_slow_place: if session.has_extras() { Place::MAX } else { VOID },
            clock: Clock::new(),
            stack: Vec::new(),
            excess: 0,
            last_tag: UNIQUE,
            laps: HashMap::new(),
            next_chore_ns: 0,
        }
    }

    #[inline(always)]
    fn nest(&self) -> Place {
        self.stack.last().map_or(ROOT, |frame| frame.nest)
    }

    /// Gives the tag that ends it. The thread's counters are read last.
    #[inline(always)]
    pub(super) fn begin(&mut self, mut tag: Tag, name: &str) -> Tag {
        if tag == UNIQUE {
            self.last_tag += 1;
            tag = self.last_tag;
        }
        let depth = self.stack.len();
        if depth == MAX_DEPTH {
            self.skip();
            return tag;
        }
        let (place, tally) = self.paths.enter(self.nest(), name);
        let mut frame =
            Frame { tag, quick_tag: tag, tally, place, nest: place, began: 0, ticket: 0 };
        tally.begin();
        if place <= self.last_slow_place {
            (frame.quick_tag, frame.ticket) = (NO_TAG, self.begin_extras(place));
        }
        frame.began = self.clock.now_ns();
        self.stack.push(frame);
        self.meter.begin(depth);
        tag
    }

    #[cold]
    fn skip(&mut self) {
        self.excess += 1;
        self.stack.last_mut().into_iter().for_each(|top| top.quick_tag = NO_TAG);
        let describe = || format!("regions nested over {MAX_DEPTH} deep are left out");
        self.session.note(Trouble::TooDeep, describe);
    }

    #[inline(never)]
    fn begin_extras(&mut self, place: Place) -> Ticket {
        if place == VOID {
            return 0;
        }
        let _uncancellable = Uncancellable::enter();
        let node = self.paths[place].node;
        let ticket = self.session.open(node);
        self.session.listeners.iter().for_each(|listeners| listeners.push(self.labels, node.name));
        ticket
    }

    /// Ends the innermost region with this tag, and tells whether there was one. The thread's
    /// counters are read first.
    #[inline(always)]
    pub(super) fn end(&mut self, tag: Tag) -> bool {
        self.meter.end();
        let Some(top) = self.stack.pop_if(|top| top.quick_tag == tag) else {
            return self.end_tagged(tag);
        };
        self.book(top, self.stack.len(), self.clock.now_ns());
        true
    }

    #[inline(never)]
    fn end_tagged(&mut self, tag: Tag) -> bool {
        let found = self.end_at(self.stack.iter().rposition(|frame| frame.tag == tag));
        if !found && tag < UNIQUE {
            self.session
                .note(Trouble::Unmatched, || "a pop with no region open was ignored".into());
        }
        found
    }

    /// Ends the innermost pushed region with this name.
    #[inline(always)]
    pub(super) fn end_named(&mut self, name: &str) -> bool {
        match self.stack.last() {
            Some(top) if self.is_named(top, name) => self.end(PUSHED),
            _ => self.end_named_further_out(name),
        }
    }

    #[inline(always)]
    fn is_named(&self, frame: &Frame, name: &str) -> bool {
        frame.tag == PUSHED && frame.is_recorded() && self.paths[frame.place].node.name == name
    }

    #[inline(never)]
    fn end_named_further_out(&mut self, name: &str) -> bool {
        self.meter.end();
        let named = self.stack.iter().rposition(|frame| self.is_named(frame, name));
        // The name of one that is not recorded is not kept.
        let nameless = self.stack.iter().rposition(|f| f.tag == PUSHED && !f.is_recorded());
        let inner =
            named.and_then(|depth| self.stack[depth + 1..].iter().find(|f| f.tag == PUSHED));
        if let Some(inner) = inner.filter(|inner| inner.is_recorded() && self.excess == 0) {
            let inner = self.paths[inner.place].node.name;
            self.session.note(Trouble::Overlap, || {
                format!("{inner:?} is listed inside {name:?}, but ended after it")
            });
        }
        let found = self.end_at(named.or(nameless));
        if !found {
            let describe = || format!("the end of {name:?}, which was not open, was ignored");
            self.session.note(Trouble::Unmatched, describe);
        }
        found
    }

    fn end_at(&mut self, depth: Option<usize>) -> bool {
        self.meter.stamp(now_ns());
        let _uncancellable = Uncancellable::enter();
        if self.excess > 0 {
            self.excess -= 1;
            return true;
        }
        let Some(depth) = depth else { return false };
        let frame = self.stack.remove(depth);
        if frame.is_recorded() {
            self.session.settle();
            let now = now_ns();
            if self.has_extras {
                let shared = self.session.close(self.paths[frame.place].node, frame.ticket);
                self.announce_end(frame, depth, now, &shared);
            }
            self.book(frame, depth, now);
        }
        if depth < self.stack.len() {
            self.close_gap(depth);
        }
        true
    }

    /// Listeners need strict nesting, so regions that outlive this one are cut in two for them.
    fn announce_end(&mut self, frame: Frame, depth: usize, now: u64, shared: &Readings) {
        let Some(listeners) = &self.session.listeners else { return };
        let name = |frame: &Frame| self.paths[frame.place].node.name;
        let inner = self.stack[depth..].iter().filter(|frame| frame.is_recorded()).map(name);
        inner.clone().rev().for_each(|name| listeners.pop(self.labels, name, now, &[]));
        let own = self.meter.values(&self.meter.begin_samples(depth));
        listeners.pop(self.labels, name(&frame), now, &[own, shared]);
        inner.for_each(|name| listeners.push(self.labels, name));
    }

    /// After an end out of order: what begins from now on is no longer inside the ended region.
    fn close_gap(&mut self, depth: usize) {
        self.meter.remove(depth);
        let mut nest = self.stack[..depth].last().map_or(ROOT, |frame| frame.nest);
        for frame in &mut self.stack[depth..] {
            if frame.is_recorded() {
                frame.nest = self.paths.child(nest, self.paths[frame.place].node.name);
            }
            nest = frame.nest;
        }
    }

    #[inline(always)]
    fn book(&mut self, frame: Frame, depth: usize, now: u64) {
        self.meter.book(depth, frame.tally, frame.began, now);
        self.paths.leave(frame.place);
        self.do_chores(now);
    }

    #[inline(always)]
    pub(super) fn do_chores(&mut self, now: u64) {
        #[cold]
        fn due(lane: &mut Lane, now: u64) {
            if !lane.session.is_forked {
                sys::signals::guard();
                lane.next_chore_ns = now + CHORE_PERIOD_NS;
            } else if lane.nest() == ROOT {
                let _uncancellable = Uncancellable::enter();
                lane.next_chore_ns = lane.session.saver.save_if_affordable(lane.session);
            }
        }
        if now >= self.next_chore_ns {
            due(self, now);
        }
    }

    /// Records the time since the named region began, or since its last lap, as a child of it.
    pub(super) fn lap(&mut self, name: &str, child: &str) -> bool {
        self.meter.end();
        let now = now_ns();
        let Some(depth) = self.stack.iter().rposition(|frame| self.is_named(frame, name)) else {
            return false;
        };
        let frame = self.stack[depth];
        let previous = self.laps.insert(frame.place, (now, self.meter.end_samples()));
        let previous = previous.filter(|(ended, _)| *ended > frame.began);
        let (began, begin) =
            previous.unwrap_or_else(|| (frame.began, self.meter.begin_samples(depth)));
        let place = self.paths.child(frame.place, child);
        if place > VOID {
            self.paths[place].tally.begin();
            self.meter.book_from(Some(&begin), self.paths[place].tally, began, now);
        }
        true
    }

    pub(super) fn release(&mut self) -> bool {
        self.laps.clear();
        self.meter.release()
    }

    pub(super) fn mark(&mut self, name: &str) {
        let place = self.paths.child(self.nest(), name);
        if place > VOID {
            self.paths[place].node.marks.fetch_add(1, Relaxed);
        }
        self.session.listeners.iter().for_each(|listeners| listeners.mark(self.labels, name));
    }

    /// How many regions with this tag are open.
    pub(super) fn depth(&self, tag: Tag) -> usize {
        self.stack.iter().filter(|frame| frame.tag == tag).count() + self.excess
    }
}
