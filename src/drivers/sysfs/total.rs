//! A counter that may wrap, saturate or be reset, as a total that only grows.

use std::time::Duration;

use crate::component::Sample;

/// What is known of how a counter grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Growth {
    /// It has so many bits, and then comes round to 0.
    Wraps(u32),
    /// It has 32 bits or 64, and its driver does not tell which.
    UnknownWidth,
    /// It has so many bits, and stays at its top.
    Saturates(u32),
    /// It never wraps, and once above 0 it moves at least this often.
    MovesEvery(Duration),
}

/// What has been counted since the first reading.
#[derive(Debug)]
pub(crate) struct Total {
    growth: Growth,
    /// The last reading, its time, and the time at which the reading last changed.
    last: Option<(u64, Duration, Duration)>,
    count: u64,
    elapsed: Duration,
    /// The part of `elapsed` whose count is known.
    watched: Duration,
}

fn top(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

/// The step over the top. One of more than half the range is more likely a reset.
fn wrapped(from: u64, to: u64, bits: u32) -> Option<u64> {
    Some(to.wrapping_sub(from) & top(bits))
        .filter(|step| from <= top(bits) && *step <= top(bits) / 2)
}

impl Growth {
    /// Whether a counter with this reading has stopped for good.
    pub(crate) fn is_saturated(self, reading: u64) -> bool {
        matches!(self, Self::Saturates(bits) if reading == top(bits))
    }
}

impl Total {
    pub(crate) fn new(growth: Growth) -> Self {
        Self { growth, last: None, count: 0, elapsed: Duration::ZERO, watched: Duration::ZERO }
    }

    /// Takes a reading that was made just now.
    pub(crate) fn update(&mut self, reading: u64) -> &Self {
        self.advance(reading, crate::host::since_boot());
        self
    }

    /// The sum of some totals, times `factor`. Time in which one was reset or stuck is missing from its coverage,
    /// and nothing is made up for it: traffic is not steady.
    pub(crate) fn sample<'a>(totals: impl IntoIterator<Item = &'a Self>, factor: u64) -> Sample {
        let add = |(count, elapsed, watched): (u64, Duration, Duration), it: &Self| {
            (count.saturating_add(it.count), elapsed + it.elapsed, watched + it.watched)
        };
        let (count, elapsed, watched) = totals.into_iter().fold(Default::default(), add);
        Sample::count(count.saturating_mul(factor))
            .timed(elapsed.as_nanos() as u64, watched.as_nanos() as u64)
            .unscalable()
    }

    fn advance(&mut self, reading: u64, now: Duration) {
        const LEAST: Duration = Duration::from_nanos(1);
        let (before, then, moved) = self.last.unwrap_or((reading, now, now));
        let moved = if reading == before { moved } else { now };
        if self.last.replace((reading, now, moved)).is_none() {
            return;
        }
        let pause = now.saturating_sub(then).max(2 * LEAST);
        let (step, watched) = match (reading.checked_sub(before), self.growth) {
            (step, growth) if growth.is_saturated(reading) => (step, Duration::ZERO),
            (Some(0), Growth::MovesEvery(most))
                if reading > 0 && now.saturating_sub(moved) > most =>
            {
                (None, pause)
            }
            (Some(step), _) => (Some(step), pause),
            (None, Growth::Wraps(bits)) => (wrapped(before, reading, bits), pause),
            // It may also have been a reset, so the interval must come out as an estimate.
            (None, Growth::UnknownWidth) if before <= top(32) => {
                (wrapped(before, reading, 32), pause - LEAST)
            }
            (None, Growth::UnknownWidth) => (wrapped(before, reading, 64), pause),
            (None, _) => (None, pause),
        };
        self.elapsed += pause;
        if let Some(step) = step {
            self.count = self.count.saturating_add(step);
            self.watched += watched;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Status::{self, Estimated, Exact, NotCounted};
    use crate::event::measure::{Conversion, Number};
    use proptest::prelude::*;

    /// The value from the first reading to the last, which are a second apart.
    fn counted(growth: Growth, readings: &[u64]) -> (Option<Number>, Status) {
        let mut total = Total::new(growth);
        let begin = Total::sample([&total], 1);
        (0..).zip(readings).for_each(|(at, it)| total.advance(*it, Duration::from_secs(at)));
        let measure = Conversion::default().between(&begin, &Total::sample([&total], 1));
        (measure.number, measure.status())
    }

    fn whole(count: u64, status: Status) -> (Option<Number>, Status) {
        (Some(Number::Whole(count)), status)
    }

    #[test]
    fn a_wrap_of_an_unknown_width_is_an_estimate_and_a_reset_is_left_out() {
        let of = |readings| counted(Growth::UnknownWidth, readings);
        assert_eq!(of(&[(1 << 32) - 10, 5]), whole(15, Estimated));
        assert_eq!(of(&[(1 << 32) - 10, (1 << 32) + 5]), whole(15, Exact));
        assert_eq!(of(&[u64::MAX, 5]), whole(6, Exact));
        assert_eq!(of(&[9000, 5]), (None, NotCounted));
        assert_eq!(of(&[1 << 40, 5]), (None, NotCounted));
        assert_eq!(of(&[9000, 9100, 5, 25]), whole(120, Estimated));
    }

    #[test]
    fn a_counter_at_its_top_has_stopped_counting() {
        let of = |readings| counted(Growth::Saturates(8), readings);
        assert_eq!(of(&[200, 254]), whole(54, Exact));
        assert_eq!(of(&[255, 255]), (None, NotCounted));
        assert_eq!(of(&[200, 255]), (None, NotCounted));
        assert_eq!(of(&[200, 210, 255, 255]), whole(55, Estimated));
        assert_eq!(of(&[250, 3]), (None, NotCounted));
    }

    #[test]
    fn a_meter_that_stands_still_is_not_measuring() {
        let of = |readings| counted(Growth::MovesEvery(Duration::from_millis(500)), readings);
        assert_eq!(of(&[70, 70]), (None, NotCounted));
        assert_eq!(of(&[70, 90, 90]), whole(20, Estimated));
        assert_eq!(of(&[0, 0]), whole(0, Exact));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn wraps_of_a_known_width_lose_nothing(
            bits in 16..=64u32,
            first: u64,
            steps in prop::collection::vec(0..1u64 << 15, 1..50),
        ) {
            let mut readings = vec![first & top(bits) | top(bits) << 18 & top(bits)];
            steps.iter().for_each(|step| readings.push(readings[readings.len() - 1].wrapping_add(*step) & top(bits)));
            prop_assert_eq!(counted(Growth::Wraps(bits), &readings), whole(steps.iter().sum(), Exact));
        }
    }
}
