//! The values that an event set gives.

use std::fmt;
use std::ops::Index;
use std::sync::Arc;

use once_cell::race::OnceBox;

use super::info::{EventInfo, Kind, Scope};
use super::list::List;
use super::measure::{Measure, Number, Status};
use super::table;

/// One event's value, with its unit and how far it can be trusted.
#[derive(Clone)]
pub struct Reading {
    pub(crate) info: Arc<EventInfo>,
    pub(crate) measure: Measure,
}

impl Reading {
    pub(crate) fn not_counted(info: Arc<EventInfo>) -> Self {
        Self { info, measure: Measure::NOT_COUNTED }
    }

    /// The event's name, as it was given to the set.
    pub fn name(&self) -> &str {
        &self.info.name
    }

    /// The value as a whole number, or `None` if it was not counted.
    ///
    /// A fractional value, such as joules, is rounded, and a negative one gives `None`:
    /// use [`value`](Self::value) for those.
    #[inline]
    pub fn count(&self) -> Option<u64> {
        match self.measure.number {
            Some(Number::Whole(count)) => Some(count),
            _ => rounded(self),
        }
    }

    /// The value, or `None` if it was not counted. It is never NaN or infinite.
    #[inline]
    pub fn value(&self) -> Option<f64> {
        self.measure.number.map(Number::to_f64)
    }

    /// Whether [`count`](Self::count) gives the value with no rounding.
    #[inline]
    pub fn is_whole(&self) -> bool {
        matches!(self.measure.number, Some(Number::Whole(_)))
    }

    /// Such as `ns`, `J` or `bytes`; empty for a plain count.
    pub fn unit(&self) -> &str {
        &self.info.unit
    }

    /// Whether the value is exact, estimated or missing.
    #[inline]
    pub fn status(&self) -> Status {
        self.measure.status()
    }

    /// The part of the interval for which the event was really counted, from 0 to 1.
    #[inline]
    pub fn coverage(&self) -> f64 {
        self.measure.coverage
    }

    /// Whose activity the value covers.
    pub fn scope(&self) -> Scope {
        self.info.scope
    }

    /// The event's full description.
    pub fn info(&self) -> &EventInfo {
        &self.info
    }
}

/// What a reader must know beside the value; empty for an exact count of the target alone.
fn notes(reading: &Reading) -> String {
    let mut notes = Vec::from_iter(table::estimate(&reading.measure));
    if reading.scope() > Scope::Process {
        notes.push(format!("whole {}", reading.scope().name()));
    }
    if reading.info().slow {
        notes.push("slow: counting it slows the measured code".to_owned());
    }
    notes.join("; ")
}

#[cold]
fn rounded(reading: &Reading) -> Option<u64> {
    let value = reading.value()?;
    (0.0..u64::MAX as f64).contains(&value).then(|| value.round() as u64)
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", self.name(), table::value(&self.measure))?;
        if self.measure.number.is_some() && !self.unit().is_empty() {
            write!(f, " {}", self.unit())?;
        }
        match notes(self).as_str() {
            "" => Ok(()),
            notes => write!(f, " ({notes})"),
        }
    }
}

impl fmt::Debug for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Reading({self})")
    }
}

/// The readings of a set, in the order of its events. It prints as a table.
///
/// Index it by position or by name. Indexing never panics: an event that is not in the set
/// reads as not counted. [`get`](Self::get) tells the two apart.
#[derive(Clone, Debug, Default)]
pub struct Readings(pub(crate) List<Reading>);

impl Readings {
    /// The reading of the event with this name, in any letter case. The very same name comes first.
    pub fn get(&self, name: &str) -> Option<&Reading> {
        let name = name.trim();
        let same = self.iter().find(|reading| reading.name() == name);
        same.or_else(|| self.iter().find(|reading| reading.name().eq_ignore_ascii_case(name)))
    }

    /// The readings in order.
    #[inline]
    pub fn iter(&self) -> std::slice::Iter<'_, Reading> {
        self.0.iter()
    }

    /// The number of events.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no events, as in `Readings::default()`.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has_events_of(&self, other: &Self) -> bool {
        self.iter().map(Reading::name).eq(other.iter().map(Reading::name))
    }

    /// Adds a later interval of the same events. Gauges and ratios take the later value.
    pub(crate) fn add(&mut self, later: &Self) {
        if self.is_empty() {
            return self.clone_from(later);
        }
        for (total, later) in self.0.iter_mut().zip(later) {
            total.measure = match total.info.kind {
                Kind::Counter => total.measure.combine(later.measure, Number::plus),
                Kind::Gauge | Kind::Ratio => later.measure,
            };
        }
    }
}

#[cold]
fn absent() -> &'static Reading {
    static ABSENT: OnceBox<Reading> = OnceBox::new();
    let info = || EventInfo::new("(not in the set)", "");
    ABSENT.get_or_init(|| Box::new(Reading::not_counted(Arc::new(info()))))
}

impl Index<usize> for Readings {
    type Output = Reading;

    #[inline]
    fn index(&self, position: usize) -> &Reading {
        self.0.get(position).unwrap_or_else(|| absent())
    }
}

impl Index<&str> for Readings {
    type Output = Reading;

    fn index(&self, name: &str) -> &Reading {
        self.get(name).unwrap_or_else(|| absent())
    }
}

impl<'a> IntoIterator for &'a Readings {
    type Item = &'a Reading;
    type IntoIter = std::slice::Iter<'a, Reading>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Display for Readings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |reading: &Reading| {
            let value = table::value(&reading.measure);
            vec![reading.name().to_owned(), value, reading.unit().to_owned(), notes(reading)]
        };
        let rows: Vec<_> = self.iter().map(row).collect();
        f.write_str(&table::layout(&rows, |column| column == 1))
    }
}
