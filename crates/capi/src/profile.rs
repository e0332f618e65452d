//! `PAPI_profil`: a histogram of the addresses at which an event overflows.

use std::ffi::{c_int, c_uint, c_void};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::failure::{Code, Outcome};
use crate::guard;
use crate::overflow::{self, FORCE_SW, Reaction};
use crate::sys::Buckets;
use crate::sys::abi::ProfileRange;
use crate::sys::pointer::Array;

const RANDOM: c_int = 0x1;
const WEIGHTED: c_int = 0x2;
const COMPRESS: c_int = 0x4;
const BUCKET_16: c_int = 0x8;
const BUCKET_32: c_int = 0x10;
const BUCKET_64: c_int = 0x20;
const ADDRESS_SAMPLING: c_int = 0x80 | 0x100;

/// The scale that gives each address a bucket of its own.
const FULL_SCALE: c_uint = 1 << 17;

pub(crate) struct Profile {
    ranges: Vec<Buckets>,
    flags: c_int,
    random: AtomicU32,
}

impl Profile {
    fn new(ranges: &[ProfileRange], flags: c_int) -> Outcome<Self> {
        if flags & ADDRESS_SAMPLING != 0 {
            return Err(Code::Unsupported.because("only Itanium had event address registers"));
        }
        let bucket_bytes = match flags & !(RANDOM | WEIGHTED | COMPRESS | FORCE_SW) {
            0 | BUCKET_16 => 2,
            BUCKET_32 => 4,
            BUCKET_64 => 8,
            _ => return Err(Code::Invalid.because("unknown profile flags, or two bucket sizes")),
        };
        let lend = |range: &ProfileRange| {
            let is_scaled = matches!(range.scale, 2..=0x10000 | FULL_SCALE);
            Buckets::new(*range, bucket_bytes).filter(|_| is_scaled)
        };
        let lent: Option<Vec<_>> = ranges.iter().map(lend).collect();
        let Some(ranges) = lent.filter(|lent| !lent.is_empty()) else {
            return Err(Code::Invalid
                .because("a profile needs a buffer, and a scale from 2 to 65,536 or of 131,072"));
        };
        Ok(Self { ranges, flags, random: AtomicU32::new(1) })
    }

    /// Counts an overflow that was noticed `excess` events late, in the range that starts nearest
    /// below its address.
    pub(crate) fn record(&self, address: usize, excess: i64, threshold: i64) {
        let below = self.ranges.iter().filter(|buckets| buckets.range().start <= address);
        let Some(buckets) = below.max_by_key(|buckets| buckets.range().start) else { return };
        let ProfileRange { start, scale, .. } = *buckets.range();
        let takes_everything = start == 0 && scale == 2;
        let distance = if takes_everything { 0 } else { (address - start) as u128 };
        let index = distance * u128::from(scale) / u128::from(FULL_SCALE);
        buckets.add(index as usize, |count| self.weight(count, excess, threshold));
    }

    fn weight(&self, count: u64, excess: i64, threshold: i64) -> u8 {
        let is_dropped = (self.flags & RANDOM != 0 && self.draw() < 1 << 14)
            || (self.flags & COMPRESS != 0 && self.draw() < count);
        match (is_dropped, self.flags & WEIGHTED != 0) {
            (true, _) => 0,
            (false, true) => (excess.saturating_mul(255) / threshold).clamp(1, 255) as u8,
            (false, false) => 1,
        }
    }

    /// Sixteen bits of a xorshift generator.
    fn draw(&self) -> u64 {
        let mut state = self.random.load(Relaxed);
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        self.random.store(state, Relaxed);
        (state >> 16).into()
    }
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_sprofil(
    ranges: Array<ProfileRange>,
    count: c_int,
    handle: c_int,
    code: c_int,
    threshold: c_int,
    flags: c_int,
) -> c_int {
    let profile = || Profile::new(ranges.read_only(count.max(0) as usize)?, flags);
    guard::call(|| {
        overflow::watch(handle, code, threshold, flags, || profile().map(Reaction::Record))
    })
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_profil(
    buckets: *mut c_void,
    bytes: c_uint,
    start: usize,
    scale: c_uint,
    handle: c_int,
    code: c_int,
    threshold: c_int,
    flags: c_int,
) -> c_int {
    let range = &mut [ProfileRange { buckets, bytes, start, scale }][..];
    PAPI_sprofil(range.into(), 1, handle, code, threshold, flags)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn over(buckets: &mut [u16], start: usize, scale: c_uint, flags: c_int) -> Profile {
        let (bytes, buckets) = (size_of_val(buckets) as c_uint, buckets.as_mut_ptr().cast());
        Profile::new(&[ProfileRange { buckets, bytes, start, scale }], flags).unwrap()
    }

    #[test]
    fn the_scale_sets_the_addresses_of_a_bucket() {
        for (scale, expected) in
            [(131_072, [1, 1, 1, 1]), (65_536, [2, 2, 2, 2]), (2, [10, 0, 0, 0])]
        {
            let mut buckets = [0; 4];
            let profile = over(&mut buckets, 100, scale, 0);
            (95..110).for_each(|address| profile.record(address, 0, 1));
            assert_eq!(buckets, expected);
        }
    }

    #[test]
    fn a_full_bucket_stays_full() {
        let mut buckets = [u16::MAX];
        over(&mut buckets, 0, 2, 0).record(usize::MAX, 0, 1);
        assert_eq!(buckets, [u16::MAX]);
    }

    #[test]
    fn the_random_flag_drops_a_quarter() {
        let mut buckets = [0];
        let profile = over(&mut buckets, 0, 2, RANDOM);
        (0..10_000).for_each(|address| profile.record(address, 0, 1));
        assert!((7300..7700).contains(&buckets[0]), "{buckets:?}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn nothing_is_written_past_the_buffer(
            start in 0usize..1 << 48, distance in 0usize..4096, scale in 2u32..=65_536, bytes in 0u32..=64,
            flags in prop::sample::select(vec![BUCKET_16, BUCKET_32, BUCKET_64]),
        ) {
            let mut buffer = [0u8; 128];
            let range = ProfileRange { buckets: buffer.as_mut_ptr().cast(), bytes, start, scale };
            Profile::new(&[range], flags).unwrap().record(start + distance, 0, 1);
            prop_assert!(buffer[bytes as usize..].iter().all(|byte| *byte == 0));
        }
    }
}
