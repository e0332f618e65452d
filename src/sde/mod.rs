//! Publishing counters of your own, such as tokens or iterations: software-defined events.
//!
//! ```
//! # fn main() -> hwcounters::Result<()> {
//! let tokens = hwcounters::sde::Counter::new("llm::tokens")?;
//! let mut set = hwcounters::EventSet::new(["sde:::llm::tokens", "OS_TASK_CLOCK"])?;
//! set.start()?;
//! tokens.add(512);
//! assert_eq!(set.stop()?[0].count(), Some(512));
//! # Ok(()) }
//! ```
//!
//! Event sets, regions, `counters-stat` and formulas take it as `sde:::NAME`. It belongs to the
//! process, and lasts as long. C, C++ and Fortran publish through PAPI's `sde_lib.h`.

pub(crate) mod whole_run;

use std::fmt;

use crate::drivers::sde::{self, Entry, Form, Value};
use crate::event::name::MAX_NAME_BYTES;
use crate::{Error, Result};

/// A count that grows. Any thread may add to it, for the cost of one atomic addition.
#[derive(Clone)]
pub struct Counter(&'static Entry);

/// A level, such as the length of a queue. It is 0 until it is set.
#[derive(Clone)]
pub struct Gauge(&'static Entry);

fn published(name: &str, form: Form, unit: &str, about: &str) -> Result<&'static Entry> {
    // Room for the prefix and a qualifier.
    const MOST_BYTES: usize = MAX_NAME_BYTES - 24;
    if name.trim() != name || name.is_empty() || name.len() > MOST_BYTES || name.contains(":::") {
        return Err(Error::invalid(format!("{name:.80?} cannot be a counter's name")).with_remedy(
            format!("give 1 to {MOST_BYTES} bytes, with no `sde:::` and no space at either end"),
        ));
    }
    let entry = sde::entry(name);
    if !sde::publish(entry, form, None) && !entry.is_held_as(form) {
        return Err(Error::invalid(format!(
            "{name} is published already, as another kind of counter"
        ))
        .with_remedy("choose another name"));
    }
    if !unit.is_empty() {
        entry.set_unit(unit);
    }
    if !about.is_empty() {
        entry.describe(about);
    }
    whole_run::after_publishing();
    Ok(entry)
}

impl Counter {
    /// Publishes a counter, or gives the one that has this name already. By custom, the name is
    /// `library::event`.
    pub fn new(name: &str) -> Result<Self> {
        Self::described(name, "", "")
    }

    /// The same, with a unit and a description for results and listings. Either may be empty.
    pub fn described(name: &str, unit: &str, description: &str) -> Result<Self> {
        published(name, Form::empty(), unit, description).map(Self)
    }

    /// Counts so many more. The total is a signed number of 64 bits, as in PAPI, and wraps.
    #[inline]
    pub fn add(&self, count: u64) {
        whole_run::before_counting();
        self.0.add(count as i64);
    }
}

impl Gauge {
    /// Publishes a gauge, or gives the one that has this name already.
    pub fn new(name: &str) -> Result<Self> {
        Self::described(name, "", "")
    }

    /// The same, with a unit and a description for results and listings. Either may be empty.
    pub fn described(name: &str, unit: &str, description: &str) -> Result<Self> {
        published(name, Form::INSTANT | Form::REAL, unit, description).map(Self)
    }

    /// Sets the level. While it is NaN or infinite, the gauge has no value.
    #[inline]
    pub fn set(&self, level: f64) {
        self.0.set(Value::Real(level));
    }
}

impl fmt::Debug for Counter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Counter").field(&self.0.name()).finish()
    }
}

impl fmt::Debug for Gauge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Gauge").field(&self.0.name()).finish()
    }
}
