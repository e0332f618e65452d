//! One event's values from many files, and how they combine.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::num::NonZeroU32;

use super::overlap::{heaviest_apart, least_share};
use super::roster::{Participants, Position, Roster};
use crate::event::extent::Extent;
use crate::event::measure::{Measure, Number};
use crate::results::{Spread, Value, Window};
use crate::{Kind, Scope};

/// Ranks never begin at the very same moment. Above this coverage, that is worth no note.
const NEARLY_ALL: f64 = 0.95;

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
    window: Option<Box<Window>>,
}

pub(super) struct Series {
    /// The first value, with the extremes and the least coverage of all.
    model: Value,
    cells: Vec<Cell>,
    /// The least of the values' extents, and the sum of the shares that they leave out.
    extent: Extent,
    missed: f64,
}

/// The cells of one key are one share: a rank's own activity, or one piece of shared hardware.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Own { member: u32 },
    Shared { host: u32, instance: NonZeroU32 },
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
        Self {
            model: Value {
                coverage: 1.0,
                spread: None,
                thread_spread: None,
                runs: None,
                ..value.clone()
            },
            cells: Vec::with_capacity(1),
            extent: Extent::WHOLE,
            missed: 0.0,
        }
    }

    pub(super) fn takes(&self, value: &Value) -> bool {
        let model = &self.model;
        (model.name == value.name || model.name.eq_ignore_ascii_case(&value.name))
            && (&model.unit, model.kind) == (&value.unit, value.kind)
    }

    pub(super) fn add(&mut self, file: u32, value: &Value, instances: &mut Instances) {
        // An event that was named twice was still counted once.
        if self.cells.last().is_some_and(|last| last.file == file) {
            return;
        }
        let Measure { number, coverage, estimated, extent } = value.measure();
        let instance = (value.scope > Scope::Process).then(|| instances.number(&value.instance));
        let window = value.window.map(Box::new);
        self.cells.push(Cell { file, instance, estimated, number, window });
        let model = &mut self.model;
        if number.is_some() {
            model.coverage = model.coverage.min(coverage.max(0.0));
            self.missed += f64::from(1.0 - extent.share);
            self.extent = self.extent.least(extent);
        }
        model.scope = model.scope.max(value.scope);
        model.instance.take_if(|first| Some(&*first) != value.instance.as_ref());
        model.min = model.min.into_iter().chain(value.min).min_by(Number::compare);
        model.max = model.max.into_iter().chain(value.max).max_by(Number::compare);
    }

    /// A rank that could not resolve an event knows neither its kind nor its unit. Its blanks
    /// belong with the others' values.
    pub(super) fn without_blanks(all: Vec<Self>) -> Vec<Self> {
        let name = |series: &Self| series.model.name.to_ascii_lowercase();
        let is_blank = |series: &Self| series.cells.iter().all(|cell| cell.number.is_none());
        if !all.iter().any(is_blank) {
            return all;
        }
        let valued: HashSet<_> = all.iter().filter(|series| !is_blank(series)).map(name).collect();
        let (blanks, mut kept): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|series| is_blank(series) && valued.contains(&name(series)));
        let positions: HashMap<_, _> = kept.iter().map(name).zip(0..).collect();
        for mut blank in blanks {
            let at: usize = positions[&name(&blank)];
            kept[at].cells.append(&mut blank.cells);
        }
        kept
    }

    /// A participant without a value makes the result partial, as does a missing rank. The name
    /// goes into `lower_bounds` if processes that share the hardware may have seen much more.
    pub(super) fn finish(
        self,
        participants: &Participants<'_>,
        lower_bounds: &mut BTreeSet<String>,
    ) -> Value {
        let (Self { mut model, mut cells, missed, extent }, roster) = (self, participants.roster);
        let position = |cell: &Cell| roster.positions[cell.file as usize];
        let key = |cell: &Cell| match (position(cell), cell.instance) {
            (Position { host, .. }, Some(instance)) => Key::Shared { host, instance },
            (Position { member, .. }, None) => Key::Own { member },
        };
        cells.sort_by_key(|cell| (key(cell), position(cell).member));
        let is_counter = model.kind == Kind::Counter;

        let (mut shares, mut used) = (Vec::new(), Vec::new());
        let (mut wanted, mut counted, mut is_lower_bound) = (0, 0.0, false);
        let mut estimated = cells.iter().any(|cell| cell.estimated);
        for same in cells.chunk_by(|a, b| key(a) == key(b)) {
            let is_shared = same[0].instance.is_some();
            wanted += if is_shared { 1 } else { same.len() };
            let mut parts: Vec<_> = same.iter().filter(|cell| cell.number.is_some()).collect();
            if parts.is_empty() {
                continue;
            }
            counted += if is_shared && is_counter {
                let share = keep_views_apart(&mut parts, same, participants);
                is_lower_bound |= share < NEARLY_ALL;
                share
            } else if is_shared {
                1.0
            } else {
                parts.len() as f64
            };
            // The true mean would weigh each part by its time or its denominator.
            estimated |= !is_counter && parts.iter().any(|part| part.number != parts[0].number);
            let numbers = parts.iter().filter_map(|cell| cell.number);
            shares.push((position(&same[0]).member, total(numbers, is_counter)));
            used.append(&mut parts);
        }

        wanted += if model.scope <= Scope::Process {
            participants.members.saturating_sub(cells.chunk_by(|a, b| key(a) == key(b)).count())
        } else {
            // A rank that never asked for shared hardware leaves it to another on its node.
            let hosts: HashSet<_> = cells.iter().map(|cell| position(cell).host).collect();
            participants.hosts.saturating_sub(hosts.len())
        };
        let share = counted / wanted.max(1) as f64 * roster.share_present();
        let valued = cells.iter().filter(|cell| cell.number.is_some()).count();
        let extent = Extent { share: (1.0 - missed / valued as f64) as f32, ..extent };
        let extent = extent.within(if is_counter { share } else { 1.0 });
        estimated |= share < 1.0 || (model.kind == Kind::Ratio && shares.len() > 1);
        shares.sort_by_key(|(member, _)| *member);
        let whole = total(shares.iter().map(|(_, share)| *share), is_counter);
        model.set(match shares.is_empty() {
            true => Measure::NOT_COUNTED,
            false => Measure::new(whole, model.coverage * share, estimated).over(extent),
        });
        model.window = joint_window(&used, roster);
        model.spread = spread(&shares, is_counter, roster);
        lower_bounds.extend(is_lower_bound.then(|| model.name.clone()));
        model
    }
}

/// Of the `valued` views of one piece of hardware, keeps those that saw most and cannot have seen
/// the same activity. Gives the least share that they have of the time that `all` were open.
fn keep_views_apart(valued: &mut Vec<&Cell>, all: &[Cell], participants: &Participants<'_>) -> f64 {
    let window = |cell: &Cell| {
        cell.window.as_deref().copied().unwrap_or_else(|| participants.window(cell.file))
    };
    let mut views: Vec<_> = valued.iter().map(|cell| (*cell, window(cell))).collect();
    let kept = heaviest_apart(&mut views, |(cell, _)| cell.number.map_or(0.0, Number::to_f64));
    *valued = kept.iter().map(|(cell, _)| *cell).collect();
    if kept.len() == all.len() {
        return 1.0;
    }
    let seconds = kept.iter().map(|(_, window)| window.seconds).sum();
    least_share(seconds, all.iter().map(window).collect())
}

/// `None` unless each has one.
fn joint_window(cells: &[&Cell], roster: &Roster) -> Option<Window> {
    let windows = cells.iter().map(|cell| Some((cell.file, **cell.window.as_ref()?)));
    let windows: Vec<_> = windows.collect::<Option<_>>()?;
    let from = windows.iter().map(|(_, window)| window.from).reduce(f64::min)?;
    let to = windows.iter().map(|(_, window)| window.to).reduce(f64::max)?;
    Some(Window { from, to, seconds: roster.elapsed(windows)? })
}

/// The sum of counters, and the mean of anything else.
fn total(numbers: impl Iterator<Item = Number>, is_counter: bool) -> Number {
    let (sum, count) =
        numbers.fold((Number::Whole(0), 0), |(sum, n), next| (sum.plus(next), n + 1));
    if is_counter || count <= 1 { sum } else { Number::Real(sum.to_f64() / f64::from(count)) }
}

fn spread(shares: &[(u32, Number)], is_counter: bool, roster: &Roster) -> Option<Box<Spread>> {
    let numbers = || shares.iter().map(|(_, number)| *number);
    let &(top, max) = shares.iter().rev().max_by(|a, b| Number::compare(&a.1, &b.1))?;
    let spread = Spread {
        min: numbers().min_by(Number::compare)?,
        mean: total(numbers(), false).to_f64(),
        max_rank: roster.members[top as usize].rank,
        ..Spread::even(shares.len() as u64, max)
    };
    let shares = shares.iter().map(|(member, number)| (*member as usize, number.to_f64()));
    Some(spread.finish(is_counter, shares, roster.members.len()))
}
