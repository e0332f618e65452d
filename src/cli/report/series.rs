//! One event's values from many files, and how they combine.

use std::collections::HashMap;
use std::num::NonZeroU32;

use super::members::{Place, Roster};
use super::summary::{Entry, Share, Spread};
use crate::event::measure::{Measure, Number};
use crate::region::results::Value;
use crate::{Kind, Scope};

/// Numbers the instances of shared hardware, so that each value need not keep a string.
#[derive(Default)]
pub(super) struct Instances(HashMap<Option<String>, NonZeroU32>);

/// A large job has millions of these.
struct Cell {
    file: u32,
    /// Set for hardware that other processes see too.
    instance: Option<NonZeroU32>,
    estimated: bool,
    number: Option<Number>,
}

pub(super) struct Series {
    /// The first value, with the extremes and the least coverage of all.
    model: Value,
    cells: Vec<Cell>,
}

/// The cells of one key are one share: a rank's own activity, or one piece of shared hardware.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Own { member: u32 },
    Shared { run: u32, host: u32, instance: NonZeroU32 },
}

impl Instances {
    fn number(&mut self, instance: &Option<String>) -> NonZeroU32 {
        let next = NonZeroU32::MIN.saturating_add(self.0.len() as u32);
        let known = self.0.get(instance).copied();
        known.unwrap_or_else(|| *self.0.entry(instance.clone()).or_insert(next))
    }
}

impl Series {
    pub(super) fn like(value: &Value) -> Self {
        Self { model: Value { coverage: 1.0, ..value.clone() }, cells: Vec::new() }
    }

    pub(super) fn takes(&self, value: &Value) -> bool {
        let model = &self.model;
        model.name.eq_ignore_ascii_case(&value.name)
            && (&model.unit, model.kind) == (&value.unit, value.kind)
    }

    pub(super) fn add(&mut self, file: u32, value: &Value, instances: &mut Instances) {
        // An event that was named twice was still counted once.
        if self.cells.last().is_some_and(|last| last.file == file) {
            return;
        }
        let Measure { number, coverage, estimated } = value.measure();
        let instance = (value.scope > Scope::Process).then(|| instances.number(&value.instance));
        self.cells.push(Cell { file, instance, estimated, number });
        let model = &mut self.model;
        if number.is_some() {
            model.coverage = model.coverage.min(coverage.max(0.0));
        }
        model.scope = model.scope.max(value.scope);
        model.instance.take_if(|first| Some(&*first) != value.instance.as_ref());
        model.min = model.min.into_iter().chain(value.min).min_by(compare);
        model.max = model.max.into_iter().chain(value.max).max_by(compare);
    }

    /// `members` is how many have the region. Any of them without a value makes the result partial.
    pub(super) fn finish(self, roster: &Roster, members: usize) -> Entry {
        let Self { mut model, mut cells } = self;
        let place = |cell: &Cell| roster.places[cell.file as usize];
        let key = |cell: &Cell| match (place(cell), cell.instance) {
            (Place { run, host, .. }, Some(instance)) => Key::Shared { run, host, instance },
            (Place { member, .. }, None) => Key::Own { member },
        };
        cells.sort_by_key(|cell| (key(cell), place(cell).member));
        let is_counter = model.kind == Kind::Counter;

        let (mut shares, mut estimated) = (Vec::new(), false);
        let (mut wanted, mut counted) = (0, 0);
        for same in cells.chunk_by(|a, b| key(a) == key(b)) {
            let valued = same.iter().filter_map(|cell| Some((cell, cell.number?)));
            let is_shared = same[0].instance.is_some();
            let (parts, found) = (same.len(), valued.clone().count());
            // One view of shared hardware is enough.
            wanted += if is_shared { 1 } else { parts };
            counted += if is_shared { found.min(1) } else { found };
            let Some((largest, most)) = valued.clone().max_by(|a, b| compare(&a.1, &b.1)) else {
                continue;
            };
            let share = if is_shared && is_counter {
                // Each process saw the same activity, and the one that watched longest saw most.
                estimated |= largest.estimated;
                most
            } else {
                estimated |= valued.clone().any(|(cell, _)| cell.estimated);
                total(valued.map(|(_, number)| number), is_counter)
            };
            shares.push((place(if is_shared { &same[0] } else { largest }).member, share));
        }

        // A rank that never asked for shared hardware leaves it to another on its node.
        if model.scope <= Scope::Process {
            wanted += members.saturating_sub(cells.chunk_by(|a, b| key(a) == key(b)).count());
        }
        // The true ratio of the whole would weigh each part by a denominator that is not known.
        estimated |= counted < wanted || (model.kind == Kind::Ratio && shares.len() > 1);
        let coverage = model.coverage * counted as f64 / wanted.max(1) as f64;
        shares.sort_by_key(|(member, _)| *member);
        let whole = total(shares.iter().map(|(_, share)| *share), is_counter);
        model.set(match counted {
            0 => Measure::NOT_COUNTED,
            _ => Measure::new(whole, coverage, estimated),
        });
        Entry { value: model, spread: spread(&shares, is_counter, roster) }
    }
}

fn compare(a: &Number, b: &Number) -> std::cmp::Ordering {
    match (a, b) {
        (Number::Whole(a), Number::Whole(b)) => a.cmp(b),
        _ => a.to_f64().total_cmp(&b.to_f64()),
    }
}

/// The sum of counters, and the mean of anything else.
fn total(numbers: impl Iterator<Item = Number>, is_counter: bool) -> Number {
    let (sum, count) =
        numbers.fold((Number::Whole(0), 0), |(sum, n), next| (sum.plus(next), n + 1));
    if is_counter || count <= 1 { sum } else { Number::Real(sum.to_f64() / f64::from(count)) }
}

fn spread(shares: &[(u32, Number)], is_counter: bool, roster: &Roster) -> Option<Spread> {
    let numbers = || shares.iter().map(|(_, number)| *number);
    let &(top, max) = shares.iter().rev().max_by(|a, b| compare(&a.1, &b.1))?;
    let mean = total(numbers(), false).to_f64();
    let share = |&(member, number): &(u32, Number)| Share { member, value: number.to_f64() };
    Some(Spread {
        count: shares.len(),
        min: numbers().min_by(compare)?,
        mean,
        max,
        imbalance: (is_counter && mean > 0.0).then(|| (max.to_f64() / mean - 1.0).max(0.0)),
        max_rank: roster.members[top as usize].rank,
        shares: shares.iter().map(share).collect(),
    })
}
