//! One zone's `energy_uj`, which wraps, as a total that does not.

use std::fs::File;
use std::io;
use std::time::Duration;

use super::zones::Zone;
use crate::host::descriptor::PrivateFile;
use crate::host::since_boot;
use crate::{Error, ErrorKind, Host, Result};

/// More than any zone draws. It tells how soon a counter can wrap, and which steps are absurd.
const MAX_WATTS: u64 = 2000;
/// A counter may move in steps that lag the clock.
const LAG: Duration = Duration::from_secs(1);

pub(super) struct EnergyCounter {
    file: PrivateFile,
    accumulator: Accumulator,
}

/// What has been counted since it was opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Total {
    pub(super) microjoules: u64,
    pub(super) elapsed: Duration,
    /// The part of `elapsed` whose energy is known.
    pub(super) watched: Duration,
}

#[derive(Debug)]
struct Accumulator {
    /// The largest reading.
    max: u64,
    last: (u64, Duration),
    total: Total,
}

impl EnergyCounter {
    pub(super) fn open(host: &Host, zone: &Zone) -> Result<Self> {
        let (energy, range) = (zone.file("energy_uj"), zone.file("max_energy_range_uj"));
        let unreadable = |cause: io::Error| {
            match Error::system(format!("cannot read {energy}"), &cause) {
            error if error.kind() == ErrorKind::Permission => error.with_remedy(
                "since Linux 5.10 only root may; run `sudo chmod a+r /sys/class/powercap/intel-rapl:*/energy_uj`",
            ),
            error => error,
        }
        };
        let file = File::open(host.path(&energy)).and_then(PrivateFile::new).map_err(unreadable)?;
        let last = (reading(&file).map_err(unreadable)?, since_boot());
        let max = host.value(&range).filter(|max| *max > 0).ok_or_else(|| {
            Error::unavailable(format!("{range} gives no range, so wraps cannot be undone"))
        })?;
        Ok(Self { file, accumulator: Accumulator { max, last, total: Total::default() } })
    }

    /// The least time in which it can come round to the same reading.
    pub(super) fn min_wrap_time(&self) -> Duration {
        self.accumulator.min_wrap_time()
    }

    /// `None` if the file cannot be read just now. A later reading makes up for it.
    pub(super) fn update(&mut self) -> Option<Total> {
        let reading =
            reading(&self.file).ok().filter(|reading| *reading <= self.accumulator.max)?;
        Some(self.accumulator.advance(reading, since_boot()))
    }
}

fn reading(file: &PrivateFile) -> io::Result<u64> {
    let mut text = [0; 32];
    let length = file.read_at(&mut text, 0)?;
    let number = str::from_utf8(&text[..length]).ok().and_then(|text| text.trim().parse().ok());
    number.ok_or_else(|| io::ErrorKind::InvalidData.into())
}

impl Accumulator {
    fn min_wrap_time(&self) -> Duration {
        Duration::from_micros(self.max / MAX_WATTS)
    }

    /// The energy is unknown after a pause long enough to hide a wrap, as when the process was
    /// stopped, and after a step so large that the counter must have been reset.
    fn advance(&mut self, reading: u64, now: Duration) -> Total {
        let (before, then) = std::mem::replace(&mut self.last, (reading, now));
        // The register has 32 bits, so from the top to 0 is one of its units.
        let unit = (self.max >> 32).max(1);
        let wrapped =
            || self.max.saturating_sub(before).saturating_add(unit).saturating_add(reading);
        let (used, pause) =
            (reading.checked_sub(before).unwrap_or_else(wrapped), now.saturating_sub(then));
        self.total.elapsed += pause;
        if pause < self.min_wrap_time() && Duration::from_micros(used / MAX_WATTS) <= pause + LAG {
            self.total.microjoules = self.total.microjoules.saturating_add(used);
            self.total.watched += pause;
        }
        self.total
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// The kernel's conversion of a register, for a unit in nanojoules.
    fn shown(register: u32, unit: u64) -> u64 {
        u64::from(register) * unit / 1000
    }

    fn accumulator(unit: u64, first: u64) -> Accumulator {
        Accumulator {
            max: shown(u32::MAX, unit),
            last: (first, Duration::ZERO),
            total: Total::default(),
        }
    }

    #[test]
    fn a_long_pause_or_a_reset_is_left_out_and_the_rest_is_kept() {
        let (mut counter, seconds) = (accumulator(61_035, 0), Duration::from_secs);
        counter.advance(100_000_000, seconds(1));
        counter.advance(200_000_000, seconds(3601));
        counter.advance(5, seconds(3602));
        let total = counter.advance(100_000_005, seconds(3603));
        assert_eq!(
            total,
            Total { microjoules: 200_000_000, elapsed: seconds(3603), watched: seconds(2) }
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        /// Up to 500 W for up to eight hours, in the units of Intel's packages and memory and AMD's.
        #[test]
        fn hours_of_wraps_lose_at_most_a_microjoule_each(
            unit in prop::sample::select(vec![61_035u64, 15_300, 15_258]),
            first: u32,
            watts in prop::collection::vec(0u64..500, 1..1000),
        ) {
            let (mut counter, mut ticks) = (accumulator(unit, shown(first, unit)), 0);
            for (step, watts) in (1..).zip(watts) {
                ticks += watts * 30_000_000_000 / unit;
                counter.advance(shown(first.wrapping_add(ticks as u32), unit), Duration::from_secs(30 * step));
            }
            prop_assert!(counter.total.microjoules.abs_diff(ticks * unit / 1000) <= 3 + (ticks >> 32));
            prop_assert_eq!(counter.total.watched, counter.total.elapsed);
        }
    }
}
