//! `Counter` and `Gauge`: counters that the program publishes.

use hwcounters::sde;
use pyo3::prelude::*;

use crate::error::Outcome;

/// Publishes a count that grows, such as tokens, as the event `sde:::NAME`.
///
/// A name that is published already gives the same counter. It lasts as long as the process.
#[pyclass(frozen, module = "hwcounters")]
pub(crate) struct Counter(sde::Counter);

/// Publishes a level, such as the length of a queue, as the event `sde:::NAME`. It begins at 0.
#[pyclass(frozen, module = "hwcounters")]
pub(crate) struct Gauge(sde::Gauge);

#[pymethods]
impl Counter {
    #[new]
    #[pyo3(signature = (name, *, unit = "", description = ""))]
    fn new(py: Python<'_>, name: &str, unit: &str, description: &str) -> Outcome<Self> {
        Ok(Self(py.detach(|| sde::Counter::described(name, unit, description))?))
    }

    /// Counts so many more. A negative number raises OverflowError, as does one from 2**63 on.
    #[pyo3(signature = (count = 1))]
    fn add(&self, count: u64) -> PyResult<()> {
        i64::try_from(count)
            .map_err(|_| pyo3::exceptions::PyOverflowError::new_err("the count is too large"))?;
        self.0.add(count);
        Ok(())
    }

    fn __repr__(&self) -> String {
        format!("hwcounters.{:?}", self.0)
    }
}

#[pymethods]
impl Gauge {
    #[new]
    #[pyo3(signature = (name, *, unit = "", description = ""))]
    fn new(py: Python<'_>, name: &str, unit: &str, description: &str) -> Outcome<Self> {
        Ok(Self(py.detach(|| sde::Gauge::described(name, unit, description))?))
    }

    /// Sets the level. While it is NaN or infinite, the gauge has no value.
    fn set(&self, level: f64) {
        self.0.set(level);
    }

    fn __repr__(&self) -> String {
        format!("hwcounters.{:?}", self.0)
    }
}
