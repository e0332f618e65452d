//! Counter arithmetic: from two raw snapshots to a value with its status.

use super::extent::Extent;
use super::info::Kind;

/// How far a value can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// Counted for the whole interval.
    Exact,
    /// Scaled up from part of the interval, counted on part of the hardware, or taken from a
    /// sensor too slow for so short an interval.
    Estimated,
    /// There is no value.
    NotCounted,
}

impl Status {
    /// The name in JSON output: `exact`, `estimated` or `not_counted`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Estimated => "estimated",
            Self::NotCounted => "not_counted",
        }
    }
}

/// A count keeps all its 64 bits, which a float would not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Whole(u64),
    Real(f64),
}

impl Number {
    /// Whole numbers are compared exactly.
    #[cfg(feature = "cli")]
    pub(crate) fn compare(&self, other: &Self) -> std::cmp::Ordering {
        match (self, other) {
            (Self::Whole(a), Self::Whole(b)) => a.cmp(b),
            _ => self.to_f64().total_cmp(&other.to_f64()),
        }
    }

    pub(crate) fn to_f64(self) -> f64 {
        match self {
            Self::Whole(count) => count as f64,
            Self::Real(value) => value,
        }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Whole(a), Self::Whole(b)) if a.checked_add(b).is_some() => Self::Whole(a + b),
            _ => Self::Real(self.to_f64() + other.to_f64()),
        }
    }
}

/// A raw snapshot of one native event, as a [`Source`](crate::component::Source) gives it.
///
/// A counter's sample is a running total from any origin. The library subtracts two, then scales.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub(crate) number: Option<Number>,
    pub(crate) enabled: u64,
    pub(crate) running: u64,
    pub(crate) partial: bool,
    pub(crate) approximate: bool,
}

impl Sample {
    /// Nothing could be measured.
    pub const MISSING: Self =
        Self { number: None, enabled: 0, running: 0, partial: false, approximate: false };

    /// A whole number.
    #[inline]
    pub const fn count(count: u64) -> Self {
        Self { number: Some(Number::Whole(count)), ..Self::MISSING }
    }

    /// A real number. NaN and infinity become [`Sample::MISSING`].
    pub fn real(value: f64) -> Self {
        Self { number: value.is_finite().then_some(Number::Real(value)), ..Self::MISSING }
    }

    /// Adds running totals of the nanoseconds for which the event was wanted, and for which it
    /// was really counted. Where they grow apart, the value is scaled and marked as an estimate.
    #[must_use]
    #[inline]
    pub const fn timed(self, enabled: u64, running: u64) -> Self {
        Self { enabled, running, ..self }
    }

    /// Says that the time not counted is unlike the rest, so the value must not be scaled up.
    #[must_use]
    pub(crate) const fn unscalable(self) -> Self {
        Self { partial: true, ..self }
    }

    /// Marks a [timed](Self::timed) sample's value as an estimate, though no time was missed.
    pub(crate) const fn estimated(self) -> Self {
        Self { approximate: true, ..self }
    }
}

/// How the samples of one native event become values.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Conversion {
    pub(crate) kind: Kind,
    /// What one raw step is worth in the event's unit.
    pub(crate) scale: Option<f64>,
    /// An interval shorter than this gives an estimate.
    pub(crate) refresh_ns: u64,
    /// As in [`Extent`].
    pub(crate) core_kinds: u8,
    /// Whether it may read 0 without counting, as under a hypervisor. A 0 is then an estimate.
    pub(crate) doubts_zero: bool,
}

impl Conversion {
    /// Whether two untimed counts need nothing but subtracting.
    pub(crate) fn is_plain(&self) -> bool {
        self.kind == Kind::Counter
            && self.scale.is_none()
            && self.refresh_ns == 0
            && !self.doubts_zero
    }

    #[inline]
    pub(crate) fn between(&self, begin: &Sample, end: &Sample) -> Measure {
        if let (Some(Number::Whole(from)), Some(Number::Whole(to))) = (begin.number, end.number)
            && end.enabled == 0
            && to >= from
            && self.is_plain()
        {
            return Measure::exact(Number::Whole(to - from));
        }
        self.between_in_general(begin, end).unwrap_or(Measure::NOT_COUNTED)
    }

    #[inline(never)]
    fn between_in_general(&self, begin: &Sample, end: &Sample) -> Option<Measure> {
        let mut number = end.number?;
        if self.kind == Kind::Counter {
            number = growth(begin.number?, number)?;
        }
        let enabled = end.enabled.saturating_sub(begin.enabled);
        let running = end.running.saturating_sub(begin.running).min(enabled);
        let (mut coverage, mut estimated) = (1.0, end.approximate || enabled < self.refresh_ns);
        estimated |= self.doubts_zero && number == Number::Whole(0);
        let mut extent = Extent::WHOLE;
        if running < enabled && self.kind != Kind::Gauge {
            if running == 0 {
                return None;
            }
            (coverage, estimated) = (running as f64 / enabled as f64, true);
            match (self.kind, end.partial) {
                (Kind::Counter, true) => extent = Extent::part(coverage, self.core_kinds),
                (Kind::Counter, false) => number = scaled_up(number, enabled, running),
                _ => {}
            }
        }
        if let Some(scale) = self.scale {
            number = Number::Real(number.to_f64() * scale);
        }
        Some(Measure::new(number, coverage, estimated).over(extent))
    }
}

/// A counter that went backwards was reset under us, so its growth is unknown.
fn growth(from: Number, to: Number) -> Option<Number> {
    match (from, to) {
        (Number::Whole(from), Number::Whole(to)) => to.checked_sub(from).map(Number::Whole),
        _ => Some(to.to_f64() - from.to_f64()).filter(|grown| *grown >= 0.0).map(Number::Real),
    }
}

fn scaled_up(number: Number, enabled: u64, running: u64) -> Number {
    let real = Number::Real(number.to_f64() * enabled as f64 / running as f64);
    let Number::Whole(count) = number else { return real };
    let scaled = u128::from(count) * u128::from(enabled) / u128::from(running);
    u64::try_from(scaled).map_or(real, Number::Whole)
}

/// A value over an interval, apart from the event it belongs to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Measure {
    pub(crate) number: Option<Number>,
    pub(crate) coverage: f64,
    pub(crate) estimated: bool,
    pub(crate) extent: Extent,
}

impl Measure {
    pub(crate) const NOT_COUNTED: Self =
        Self { number: None, coverage: 0.0, estimated: false, extent: Extent::WHOLE };
    /// No value, because a formula's operands stand for different parts of the work.
    pub(crate) const UNSHARED: Self = Self { extent: Extent::UNSHARED, ..Self::NOT_COUNTED };

    #[inline]
    pub(crate) const fn exact(number: Number) -> Self {
        Self { number: Some(number), coverage: 1.0, ..Self::NOT_COUNTED }
    }

    /// NaN and infinity are not counted.
    pub(crate) fn new(number: Number, coverage: f64, estimated: bool) -> Self {
        if number.to_f64().is_finite() {
            Self { number: Some(number), coverage, estimated, extent: Extent::WHOLE }
        } else {
            Self::NOT_COUNTED
        }
    }

    /// Says which part of the work the value stands for.
    pub(crate) fn over(self, extent: Extent) -> Self {
        if self.number.is_some() { Self { extent, ..self } } else { self }
    }

    pub(crate) fn status(&self) -> Status {
        match self.number {
            None => Status::NotCounted,
            Some(_) if self.estimated => Status::Estimated,
            Some(_) => Status::Exact,
        }
    }

    /// A value made from two is as good as the worse of them, and missing if either is.
    pub(crate) fn combine(self, other: Self, with: impl Fn(Number, Number) -> Number) -> Self {
        let (Some(a), Some(b)) = (self.number, other.number) else { return Self::NOT_COUNTED };
        Self::new(with(a, b), self.coverage.min(other.coverage), self.estimated || other.estimated)
            .over(self.extent.least(other.extent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn counter(begin: Sample, end: Sample) -> Measure {
        Conversion::default().between(&begin, &end)
    }

    #[test]
    fn what_was_not_measured_has_no_value() {
        let zero = Sample::count(0);
        for end in [Sample::MISSING, Sample::real(f64::NAN), zero.timed(100, 0)] {
            assert_eq!(counter(zero, end), Measure::NOT_COUNTED);
        }
        assert_eq!(counter(Sample::count(9), Sample::count(3)), Measure::NOT_COUNTED);
        assert_eq!(counter(Sample::MISSING, zero), Measure::NOT_COUNTED);
    }

    #[test]
    fn scaling_uses_the_interval_alone() {
        let measure =
            counter(Sample::count(900).timed(50, 50), Sample::count(1000).timed(450, 150));
        assert_eq!(measure, Measure::new(Number::Whole(400), 0.25, true));
    }

    #[test]
    fn partial_counts_are_marked_and_left_unscaled() {
        let measure = counter(Sample::count(0), Sample::count(10).timed(4, 1).unscalable());
        assert_eq!(
            measure,
            Measure::new(Number::Whole(10), 0.25, true).over(Extent::part(0.25, 0))
        );
    }

    #[test]
    fn only_a_zero_is_doubted() {
        let doubted = Conversion { doubts_zero: true, ..Conversion::default() };
        let status = |end| doubted.between(&Sample::count(7), &Sample::count(end)).status();
        assert_eq!([status(7), status(8)], [Status::Estimated, Status::Exact]);
    }

    #[test]
    fn gauges_and_ratios_are_not_subtracted() {
        for kind in [Kind::Gauge, Kind::Ratio] {
            let conversion = Conversion { kind, ..Conversion::default() };
            let measure = conversion.between(&Sample::count(70), &Sample::count(60));
            assert_eq!(measure, Measure::exact(Number::Whole(60)));
        }
    }

    #[test]
    fn an_interval_shorter_than_the_refresh_is_an_estimate() {
        let sensor = Conversion { scale: Some(0.5), refresh_ns: 100, ..Conversion::default() };
        let after = |ns| sensor.between(&Sample::count(0), &Sample::count(8).timed(ns, ns));
        assert_eq!(after(99), Measure::new(Number::Real(4.0), 1.0, true));
        assert_eq!(after(100), Measure::exact(Number::Real(4.0)));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn differences_keep_every_bit(a: u64, b: u64) {
            let measure = counter(Sample::count(a.min(b)), Sample::count(a.max(b)));
            prop_assert_eq!(measure, Measure::exact(Number::Whole(a.abs_diff(b))));
        }

        #[test]
        fn scaling_never_shrinks_a_count(count: u64, enabled in 1u64.., running in 1u64..) {
            let measure = counter(Sample::count(0), Sample::count(count).timed(enabled, running));
            prop_assert!(measure.number.unwrap().to_f64() >= count as f64);
            prop_assert!(measure.coverage > 0.0 && measure.coverage <= 1.0);
            prop_assert_eq!(measure.estimated, running < enabled);
        }
    }
}
