//! The mean and deviation of a value over the runs.

use crate::event::measure::Number;
use crate::results::Statistics;

impl Statistics {
    pub(crate) fn of(values: Vec<Option<Number>>) -> Self {
        let numbers = || values.iter().flatten().copied();
        let (min, max) = (numbers().min_by(Number::compare), numbers().max_by(Number::compare));
        let count = numbers().count();
        // From the least, so that equal values give themselves and no deviation at all.
        let least = min.map_or(0.0, Number::to_f64);
        let excesses = || numbers().map(|number| number.to_f64() - least);
        let excess = excesses().sum::<f64>() / count as f64;
        let squares: f64 = excesses().map(|it| (it - excess).powi(2)).sum();
        let finite = |number: f64| number.is_finite().then_some(number);
        Self {
            count: count as u64,
            mean: finite(least + excess),
            stddev: finite((squares / (count as f64 - 1.0)).sqrt()).filter(|_| count > 1),
            min,
            max,
            values,
        }
    }

    /// The mean. A count that never changed stays whole.
    pub(super) fn number(&self) -> Option<Number> {
        if self.min == self.max { self.min } else { self.mean.map(Number::Real) }
    }

    /// The deviation as a share of the mean.
    pub(crate) fn variation(&self) -> Option<f64> {
        let stddev = self.stddev?;
        Some(if stddev == 0.0 { 0.0 } else { stddev / self.mean?.abs() })
            .filter(|share| share.is_finite())
    }

    /// Whether some runs did not count it.
    pub(crate) fn has_gaps(&self) -> bool {
        self.count < self.values.len() as u64
    }
}
