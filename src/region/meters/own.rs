//! One thread's own counters, and their snapshots at the start of each region that it has open.

use crate::event::Sample;
use crate::region::tally::thread::Tally;
use crate::{EventSet, Plan, Readings, Result};

pub(in crate::region) struct Meter {
    /// `None` if there are no events, or this thread could not open them.
    set: Option<EventSet>,
    plan: Option<Plan>,
    /// The number of native events.
    width: usize,
    /// Whether `counts` is in use, not `samples`. The first user-space read that fails ends that.
    is_direct: bool,
    counts: Snapshots<u64>,
    samples: Snapshots<Sample>,
    readings: Readings,
    /// Everything from the thread's first region to the end of its latest.
    total: &'static Tally,
    is_released: bool,
    /// Snapshots from before a release cannot be compared with later ones.
    pub(in crate::region) releases: u64,
}

#[derive(Default)]
struct Snapshots<T> {
    /// Up to where `total` has been added.
    last: Box<[T]>,
    end: Box<[T]>,
    /// One after another, for each depth.
    begins: Vec<T>,
}

impl<T: Copy> Snapshots<T> {
    fn new(width: usize, blank: T) -> Self {
        Self { last: vec![blank; width].into(), end: vec![blank; width].into(), begins: Vec::new() }
    }

    #[inline(always)]
    fn begin_at(&mut self, depth: usize, width: usize, blank: T) -> &mut [T] {
        let (from, to) = (depth * width, (depth + 1) * width);
        if self.begins.len() < to {
            self.grow(to, blank);
        }
        &mut self.begins[from..to]
    }

    #[cold]
    fn grow(&mut self, length: usize, blank: T) {
        self.begins.resize(length, blank);
    }

    fn remove(&mut self, depth: usize, width: usize) {
        if self.begins.len() > depth * width {
            self.begins[depth * width..].rotate_left(width);
        }
    }
}

impl Meter {
    /// If the counters cannot be opened, the meter still works, and counts nothing.
    pub(in crate::region) fn open(
        plan: Option<&Plan>,
        total: &'static Tally,
    ) -> (Self, Result<()>) {
        let width = plan.map_or(0, |plan| plan.natives().len());
        let opened = plan.map(start).transpose();
        let outcome = opened.as_ref().map(drop).map_err(Clone::clone);
        let mut meter = Self {
            set: opened.ok().flatten(),
            plan: plan.cloned(),
            width,
            is_direct: false,
            counts: Snapshots::new(width, 0),
            samples: Snapshots::new(width, Sample::MISSING),
            readings: plan.map(Plan::blank_readings).unwrap_or_default(),
            total,
            is_released: false,
            releases: 0,
        };
        snapshot(&mut meter.set, &mut meter.samples.last);
        meter.is_direct = plan.is_none() || direct(&meter.set, &mut meter.counts.last);
        (meter, outcome)
    }

    #[inline(always)]
    pub(in crate::region) fn begin(&mut self, depth: usize) {
        if !(self.is_direct && direct(&self.set, self.counts.begin_at(depth, self.width, 0))) {
            self.begin_in_general(depth);
        }
    }

    #[inline(never)]
    fn begin_in_general(&mut self, depth: usize) {
        self.leave_direct();
        self.resume();
        snapshot(&mut self.set, self.samples.begin_at(depth, self.width, Sample::MISSING));
    }

    /// The first snapshot of a call that is not on the stack.
    pub(in crate::region) fn begin_apart(&mut self) -> Box<[Sample]> {
        self.resume();
        self.end();
        self.end_samples()
    }

    /// Gives the counters back until the next begin. Open calls lose their counts. It tells
    /// whether they were held.
    pub(in crate::region) fn release(&mut self) -> bool {
        self.leave_direct();
        self.samples.begins.fill(Sample::MISSING);
        (self.set, self.releases) = (None, self.releases + 1);
        !std::mem::replace(&mut self.is_released, true)
    }

    fn resume(&mut self) {
        if std::mem::take(&mut self.is_released) {
            self.set = self.plan.as_ref().and_then(|plan| start(plan).ok());
            snapshot(&mut self.set, &mut self.samples.last);
        }
    }

    /// Takes the snapshot that the next `book` ends at.
    #[inline(always)]
    pub(in crate::region) fn end(&mut self) {
        if !(self.is_direct && direct(&self.set, &mut self.counts.end)) {
            self.end_in_general();
        }
    }

    #[inline(never)]
    fn end_in_general(&mut self) {
        self.leave_direct();
        snapshot(&mut self.set, &mut self.samples.end);
    }

    /// Adds the call that began at `depth` to `tally`.
    #[inline(always)]
    pub(in crate::region) fn book(&mut self, depth: usize, tally: &Tally, began: u64, now: u64) {
        let ns = now.saturating_sub(began);
        if !self.is_direct {
            return self.book_in_general(depth, tally, ns, now);
        }
        tally.add_counts(ns, &self.counts.begins[depth * self.width..], &self.counts.end);
        self.total.extend_counts(now, &mut self.counts.last, &self.counts.end);
    }

    #[inline(never)]
    fn book_in_general(&mut self, depth: usize, tally: &Tally, ns: u64, now: u64) {
        let Snapshots { last, end, begins } = &mut self.samples;
        let begin = &begins[depth * self.width..][..self.width];
        self.plan.iter().for_each(|plan| plan.evaluate_between(&mut self.readings, begin, end));
        tally.add(ns, begin, end, &self.readings);
        self.total.add(now, last, end, &self.readings);
        last.copy_from_slice(end);
    }

    /// As `book`, for a call that is not on the stack. With no `begin`, its counts are unknown.
    pub(in crate::region) fn book_from(
        &mut self,
        begin: Option<&[Sample]>,
        tally: &Tally,
        began: u64,
        now: u64,
    ) {
        let (unknown, end) = (vec![Sample::MISSING; self.width], self.end_samples());
        tally.add(
            now.saturating_sub(began),
            begin.unwrap_or(&unknown),
            &end,
            self.values(begin.unwrap_or(&unknown)),
        );
        if self.is_direct {
            self.total.extend_counts(now, &mut self.counts.last, &self.counts.end);
        } else {
            self.total.add(now, &self.samples.last, &end, &self.readings);
            self.samples.last = end;
        }
    }

    /// The events from `begin` to the last `end`.
    pub(in crate::region) fn values(&mut self, begin: &[Sample]) -> &Readings {
        let end = self.end_samples();
        self.plan.iter().for_each(|plan| plan.evaluate_between(&mut self.readings, begin, &end));
        &self.readings
    }

    pub(in crate::region) fn begin_samples(&self, depth: usize) -> Box<[Sample]> {
        let range = depth * self.width..(depth + 1) * self.width;
        match self.is_direct {
            true => as_samples(&self.counts.begins[range]).into(),
            false => self.samples.begins[range].into(),
        }
    }

    pub(in crate::region) fn end_samples(&self) -> Box<[Sample]> {
        if self.is_direct { as_samples(&self.counts.end).into() } else { self.samples.end.clone() }
    }

    /// Moves the snapshots above `depth` down by one.
    pub(in crate::region) fn remove(&mut self, depth: usize) {
        self.counts.remove(depth, self.width);
        self.samples.remove(depth, self.width);
    }

    #[inline(always)]
    fn leave_direct(&mut self) {
        if std::mem::take(&mut self.is_direct) {
            self.samples.last = as_samples(&self.counts.last).into();
            self.samples.begins = as_samples(&self.counts.begins);
        }
    }
}

fn start(plan: &Plan) -> Result<EventSet> {
    plan.open().and_then(|mut set| set.start().map(|()| set))
}

#[inline(always)]
fn direct(set: &Option<EventSet>, counts: &mut [u64]) -> bool {
    set.as_ref().map_or(counts.is_empty(), |set| set.snapshot_direct(counts))
}

#[inline(always)]
fn snapshot(set: &mut Option<EventSet>, samples: &mut [Sample]) {
    if set.as_mut().is_none_or(|set| set.snapshot(samples).is_err()) {
        samples.fill(Sample::MISSING);
    }
}

fn as_samples(counts: &[u64]) -> Vec<Sample> {
    counts.iter().copied().map(Sample::count).collect()
}
