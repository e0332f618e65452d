//! Reading sensors. One that stops answering has no value, and the others go on.

use std::time::{Duration, Instant};

use super::card::Card;
use super::sensors::Probe;
use crate::Result;
use crate::component::{Sample, Source};

/// Some GPUs keep energy in 32 bits, which hold 65 kJ. Nothing in the reading tells which, but a
/// wide counter passes that within minutes of starting.
pub(super) const NARROW_RANGE: u64 = 1 << 32;
/// At 650 W, more than any such GPU draws.
pub(super) const SHORTEST_WRAP: Duration = Duration::from_secs(100);

#[derive(Clone)]
pub(super) struct Event {
    pub(super) card: Card,
    pub(super) probe: Probe,
}

pub(super) struct SmiSource {
    events: Vec<(Event, Option<Energy>)>,
    epoch: Instant,
}

impl SmiSource {
    pub(super) fn new(events: &[&Event]) -> Self {
        Self {
            events: events.iter().map(|&event| (event.clone(), None)).collect(),
            epoch: Instant::now(),
        }
    }
}

impl Source for SmiSource {
    fn start(&mut self, baseline: &mut [Sample]) -> Result<()> {
        self.events.iter_mut().for_each(|(_, energy)| *energy = None);
        self.read(baseline)
    }

    fn read(&mut self, samples: &mut [Sample]) -> Result<()> {
        for ((Event { card, probe }, energy), sample) in self.events.iter_mut().zip(samples) {
            *sample = match card.read(*probe) {
                None => Sample::MISSING,
                Some(raw) if *probe == Probe::Energy => {
                    let (raw, now) = (raw as u64, self.epoch.elapsed());
                    let total =
                        energy.get_or_insert(Energy { raw, at: now, total: 0 }).advance(raw, now);
                    let nanoseconds = now.as_nanos() as u64;
                    total.map_or(Sample::MISSING, |total| {
                        Sample::count(total).timed(nanoseconds, nanoseconds)
                    })
                }
                Some(value) => {
                    u64::try_from(value).map_or(Sample::real(value as f64), Sample::count)
                }
            };
        }
        Ok(())
    }
}

/// An energy counter, unwrapped.
struct Energy {
    raw: u64,
    at: Duration,
    total: u64,
}

impl Energy {
    /// The total, or `None` from the moment that it can no longer be known.
    fn advance(&mut self, raw: u64, now: Duration) -> Option<u64> {
        let gap = now - self.at;
        let is_narrow = raw.max(self.raw) < NARROW_RANGE;
        let wrapped = || {
            let grown = raw + NARROW_RANGE - self.raw;
            // A counter that was reset looks like a wrap, but at an impossible power.
            let possible =
                (gap.as_secs_f64() + 0.1) / SHORTEST_WRAP.as_secs_f64() * NARROW_RANGE as f64;
            (grown as f64 <= possible).then_some(grown)
        };
        let grown = match raw.checked_sub(self.raw) {
            _ if is_narrow && gap > SHORTEST_WRAP => None,
            None if is_narrow => wrapped(),
            grown => grown,
        };
        let total = grown.map_or(u64::MAX, |grown| self.total.saturating_add(grown));
        *self = Self { raw, at: now, total };
        (total != u64::MAX).then_some(total)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn after(first: u64, readings: &[(u64, u64)]) -> Option<u64> {
        let mut energy = Energy { raw: first, at: Duration::ZERO, total: 0 };
        readings
            .iter()
            .fold(None, |_, &(raw, second)| energy.advance(raw, Duration::from_secs(second)))
    }

    #[test]
    fn energy_that_cannot_be_known_has_no_value() {
        assert_eq!(
            after(5 << 32, &[(9 << 32, 5000)]),
            Some(4 << 32),
            "a wide counter needs no watching"
        );
        assert_eq!(after(5 << 32, &[(7, 1)]), None, "a wide counter was reset");
        assert_eq!(after(1 << 31, &[(7, 1), (8, 2)]), None, "a narrow counter was reset");
        assert_eq!(after(7, &[(8, 101)]), None, "a narrow counter may have wrapped unseen");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn a_narrow_counter_is_right_across_wraps(
            first: u32,
            spells in prop::collection::vec((1u64..=100, 0u64..600), 1..50),
        ) {
            let (mut total, mut now, mut readings) = (0, 0, Vec::new());
            for (seconds, watts) in spells {
                (total, now) = (total + seconds * watts * 65_536, now + seconds);
                readings.push(((u64::from(first) + total) % NARROW_RANGE, now));
            }
            prop_assert_eq!(after(first.into(), &readings), Some(total));
        }
    }
}
