//! Counters that all threads see alike, such as a GPU's or a socket's.
//!
//! A path's total covers the time for which at least one of its calls was open, so calls that
//! overlap do not count the same activity twice.

use std::collections::HashMap;

use crate::event::Sample;
use crate::event::measure::{Measure, Number};
use crate::region::now_ns;
use crate::region::tally::summary::Summary;
use crate::region::tally::{Node, Stretch};
use crate::{EventSet, Kind, Plan, Readings, Result};

/// Names an open call.
pub(in crate::region) type Ticket = u64;

pub(in crate::region) struct Shared {
    /// `None` once the process is exiting.
    set: Option<EventSet>,
    plan: Plan,
    latest: Box<[Sample]>,
    latest_ns: u64,
    calls: HashMap<Ticket, Interval>,
    /// For each path with an open call: how many, and the time since the first of them began.
    open: HashMap<usize, (usize, Interval)>,
    accounts: HashMap<usize, Account>,
    tickets: Ticket,
    readings: Readings,
}

#[derive(Clone)]
struct Interval {
    begin: Box<[Sample]>,
    /// For each native event, its part from before `begin`.
    earlier: Box<[Option<Measure>]>,
    began_ns: u64,
    /// The path's calls before that.
    earlier_stretch: Option<Stretch>,
}

struct Account {
    /// For each native event, its total up to the latest end.
    natives: Box<[Option<Measure>]>,
    summaries: Box<[Summary]>,
}

impl Interval {
    /// Ratios of two intervals do not give the ratio of both.
    fn measure(&self, plan: &Plan, at: usize, end: &[Sample]) -> Measure {
        let conversion = &plan.natives()[at].conversion;
        let since = conversion.between(&self.begin[at], &end[at]);
        match (self.earlier[at], conversion.kind) {
            (None, _) | (_, Kind::Gauge) => since,
            (Some(earlier), Kind::Counter) => earlier.combine(since, Number::plus),
            (Some(_), _) => Measure::NOT_COUNTED,
        }
    }
}

impl Shared {
    pub(in crate::region) fn new(set: EventSet) -> Self {
        let plan = set.plan().clone();
        Self {
            set: Some(set),
            latest: vec![Sample::MISSING; plan.natives().len()].into(),
            latest_ns: now_ns(),
            readings: plan.blank_readings(),
            plan,
            calls: HashMap::new(),
            open: HashMap::new(),
            accounts: HashMap::new(),
            tickets: 0,
        }
    }

    /// Waits for the work that the program has queued on the GPUs.
    pub(in crate::region) fn settle(&mut self) -> Result<()> {
        self.set.as_mut().map_or(Ok(()), EventSet::settle)
    }

    /// Takes the snapshot for the next `open`. The energy of a call then leaves out the
    /// milliseconds that reading a GPU's profiler takes.
    pub(in crate::region) fn read_to_open(&mut self) -> Result<()> {
        let outcome = self.read_with(EventSet::snapshot_to_begin);
        self.latest_ns = now_ns();
        outcome
    }

    /// Takes the snapshot for the next `close` or `publish`.
    pub(in crate::region) fn read(&mut self) -> Result<()> {
        self.latest_ns = now_ns();
        self.read_with(EventSet::snapshot)
    }

    fn read_with(
        &mut self,
        snapshot: fn(&mut EventSet, &mut [Sample]) -> Result<()>,
    ) -> Result<()> {
        self.latest.fill(Sample::MISSING);
        let read = self.set.as_mut().map_or(Ok(()), |set| snapshot(set, &mut self.latest));
        read.inspect_err(|_| self.latest.fill(Sample::MISSING))
    }

    /// Opens `root` at the moment that the set was started.
    pub(in crate::region) fn open_at_start(&mut self, root: &Node) {
        self.set.iter().for_each(|set| self.latest.copy_from_slice(set.baseline()));
        self.open.insert(root.id, (1, self.interval(Some(root))));
    }

    pub(in crate::region) fn open(&mut self, node: &Node) -> Ticket {
        if self.plan.natives().iter().any(|native| native.conversion.kind == Kind::Ratio) {
            self.restart_ratios();
        }
        let whole = self.interval(Some(node));
        self.open.entry(node.id).or_insert((0, whole)).0 += 1;
        self.tickets += 1;
        self.calls.insert(self.tickets, self.interval(None));
        self.tickets
    }

    /// Gives the values of this one call.
    pub(in crate::region) fn close(&mut self, node: &Node, ticket: Ticket) -> Readings {
        let mut values = self.plan.blank_readings();
        if let Some(call) = self.calls.get(&ticket) {
            self.plan.evaluate(&mut values, |at| call.measure(&self.plan, at, &self.latest));
            let summaries =
                Self::account(&mut self.accounts, &self.plan, node).summaries.iter_mut();
            summaries.zip(&values).for_each(|(summary, value)| summary.widen(value.value()));
            self.publish(node);
            self.abandon(node, ticket);
        }
        values
    }

    /// Forgets a call that will never end.
    pub(in crate::region) fn abandon(&mut self, node: &Node, ticket: Ticket) {
        if let (Some(_), Some((calls, _))) =
            (self.calls.remove(&ticket), self.open.get_mut(&node.id))
        {
            *calls -= 1;
            if *calls == 0 {
                self.open.remove(&node.id);
            }
        }
    }

    /// Brings an open path's totals up to the latest snapshot.
    pub(in crate::region) fn publish(&mut self, node: &Node) {
        let Some((_, whole)) = self.open.get(&node.id) else { return };
        let account = Self::account(&mut self.accounts, &self.plan, node);
        for (at, total) in account.natives.iter_mut().enumerate() {
            *total = Some(whole.measure(&self.plan, at, &self.latest));
        }
        let total = |at: usize| account.natives[at].unwrap_or(Measure::NOT_COUNTED);
        self.plan.evaluate(&mut self.readings, total);
        for (summary, reading) in account.summaries.iter_mut().zip(&self.readings) {
            summary.measure = reading.measure;
        }
        Summary::publish(&account.summaries, &node.shared);
        Stretch::after(whole.earlier_stretch, whole.began_ns, self.latest_ns).publish(node);
    }

    /// Calls the vendors' libraries no more. They are about to be torn down, so not even to stop.
    pub(in crate::region) fn retire(&mut self) {
        std::mem::forget(self.set.take());
    }

    /// One that begins now, and goes on from the totals of a path if one is given.
    fn interval(&self, after: Option<&Node>) -> Interval {
        let nothing = || vec![None; self.latest.len()].into();
        let account = after.and_then(|node| self.accounts.get(&node.id));
        Interval {
            begin: self.latest.clone(),
            earlier: account.map_or_else(nothing, |account| account.natives.clone()),
            began_ns: self.latest_ns,
            earlier_stretch: after.and_then(Stretch::of),
        }
    }

    fn account<'a>(
        accounts: &'a mut HashMap<usize, Account>,
        plan: &Plan,
        node: &Node,
    ) -> &'a mut Account {
        accounts.entry(node.id).or_insert_with(|| Account {
            natives: vec![None; plan.natives().len()].into(),
            summaries: vec![Summary::NONE; plan.events().len()].into(),
        })
    }

    /// A source gives one ratio, since its last restart. The open intervals lose theirs, and
    /// carry over the counters that restart with it.
    fn restart_ratios(&mut self) {
        let before = self.latest.clone();
        if self.set.as_mut().is_none_or(|set| set.rebase_snapshot(&mut self.latest).is_err()) {
            self.latest.fill(Sample::MISSING);
        }
        let wholes = self.open.values_mut().map(|(_, whole)| whole);
        for interval in self.calls.values_mut().chain(wholes) {
            for (at, native) in self.plan.natives().iter().enumerate() {
                if native.conversion.kind == Kind::Ratio || before[at] != self.latest[at] {
                    interval.earlier[at] = Some(interval.measure(&self.plan, at, &before));
                    interval.begin[at] = self.latest[at];
                }
            }
        }
    }
}
