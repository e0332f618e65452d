//! Levels such as watts: their mean over the time that a path was open, and their extremes.

use std::collections::HashMap;
use std::time::Duration;

use crate::event::measure::{Measure, Number};
use crate::region::now_ns;
use crate::region::tally::Node;
use crate::region::tally::summary::Summary;
use crate::{EventSet, Readings};

/// Between the samples at each begin and end, a thread takes one this often.
pub(in crate::region) const PERIOD: Duration = Duration::from_millis(50);

pub(in crate::region) struct Gauges {
    /// `None` once the process is exiting.
    set: Option<EventSet>,
    latest: Readings,
    latest_ns: u64,
    /// For each path with an open call, how many it has.
    open: HashMap<usize, usize>,
    levels: HashMap<usize, Box<[Level]>>,
}

#[derive(Clone, Copy)]
struct Level {
    /// The integral over time, by straight lines between the samples.
    area: f64,
    covered_ns: f64,
    open_ns: f64,
    extremes: Summary,
}

impl Level {
    const NONE: Self = Self { area: 0.0, covered_ns: 0.0, open_ns: 0.0, extremes: Summary::NONE };

    fn extend(&mut self, from: Option<f64>, to: Option<f64>, ns: f64) {
        self.open_ns += ns;
        if let (Some(from), Some(to)) = (from, to) {
            self.area += (from + to) / 2.0 * ns;
            self.covered_ns += ns;
        }
        self.extremes.widen(to);
    }

    fn summary(&self) -> Summary {
        let Summary { least, most, .. } = self.extremes;
        // Rounding must not put the mean outside the samples.
        let mean = (self.area / self.covered_ns).max(least).min(most);
        let coverage = self.covered_ns / self.open_ns;
        let measure = match coverage > 0.0 {
            true => Measure::new(Number::Real(mean), coverage, coverage < 1.0),
            false => Measure::NOT_COUNTED,
        };
        Summary { measure, least, most }
    }
}

impl Gauges {
    pub(in crate::region) fn new(set: EventSet) -> Self {
        let latest = set.plan().blank_readings();
        Self { set: Some(set), latest, latest_ns: 0, open: HashMap::new(), levels: HashMap::new() }
    }

    /// Reads the gauges into every open path. `None` once retired.
    pub(in crate::region) fn sample(&mut self) -> Option<&Readings> {
        let set = self.set.as_mut()?;
        let blank = set.plan().blank_readings();
        let (new, now) = (set.read().cloned().unwrap_or(blank), now_ns());
        for path in self.open.keys() {
            for (at, level) in self.levels.get_mut(path).into_iter().flatten().enumerate() {
                level.extend(
                    self.latest[at].value(),
                    new[at].value(),
                    (now - self.latest_ns) as f64,
                );
            }
        }
        (self.latest, self.latest_ns) = (new, now);
        Some(&self.latest)
    }

    pub(in crate::region) fn open(&mut self, node: &Node) {
        self.sample();
        *self.open.entry(node.id).or_default() += 1;
        let levels = self
            .levels
            .entry(node.id)
            .or_insert_with(|| vec![Level::NONE; self.latest.len()].into());
        levels
            .iter_mut()
            .zip(&self.latest)
            .for_each(|(level, now)| level.extremes.widen(now.value()));
    }

    pub(in crate::region) fn publish(&self, node: &Node) {
        if let Some(levels) = self.levels.get(&node.id) {
            Summary::publish(&levels.iter().map(Level::summary).collect::<Vec<_>>(), &node.gauges);
        }
    }

    /// One call of the path is no longer open.
    pub(in crate::region) fn leave(&mut self, node: &Node) {
        if let Some(calls @ 2..) = self.open.remove(&node.id) {
            self.open.insert(node.id, calls - 1);
        }
    }

    /// Calls the vendors' libraries no more.
    pub(in crate::region) fn retire(&mut self) {
        std::mem::forget(self.set.take());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mean_is_weighted_by_time_and_gaps_lower_the_coverage() {
        let mut level = Level::NONE;
        assert_eq!(level.summary().measure, Measure::NOT_COUNTED);
        level.extend(Some(100.0), Some(100.0), 9.0);
        level.extend(Some(100.0), Some(300.0), 1.0);
        level.extend(Some(300.0), None, 10.0);
        let measure = Measure::new(Number::Real(110.0), 0.5, true);
        assert_eq!(level.summary(), Summary { measure, least: 100.0, most: 300.0 });
    }
}
