//! The short path: a set whose events are all read in user space, with no call at all.

use std::sync::Arc;

use super::lease::Lease;
use super::sys::Page;
use crate::Reading;
use crate::event::Sample;
use crate::event::measure::Number;
use crate::host::identity::Caller;

/// A source's pages and their counts at the start. Each method that can fail gives `false`,
/// and the set then asks the source itself, which finds out why.
pub struct Direct {
    counters: Box<[(Arc<Page>, u64)]>,
    lease: Arc<Lease>,
}

impl Direct {
    pub(super) fn new(pages: Vec<Arc<Page>>, lease: Arc<Lease>) -> Self {
        Self { counters: pages.into_iter().map(|page| (page, 0)).collect(), lease }
    }

    /// Starts again on counters that stayed armed.
    #[inline(always)]
    pub(crate) fn resume(&mut self) -> bool {
        let caller = Caller::get();
        for (page, baseline) in &mut self.counters {
            let Some(count) = page.read(caller) else { return false };
            *baseline = count;
        }
        self.lease.resume()
    }

    /// The events are pinned, so being on a counter now means having been on one throughout.
    #[inline(always)]
    pub(crate) fn read(&self, readings: &mut [Reading]) -> bool {
        let caller = Caller::get();
        for ((page, baseline), reading) in self.counters.iter().zip(readings) {
            let Some(count) = page.read(caller) else { return false };
            reading.measure.number = Some(Number::Whole(count.wrapping_sub(*baseline)));
        }
        true
    }

    #[inline(always)]
    pub(crate) fn park(&self) {
        self.lease.park();
    }

    pub(crate) fn set_baseline(&mut self, samples: &[Sample]) -> bool {
        for ((_, baseline), sample) in self.counters.iter_mut().zip(samples) {
            let Some(Number::Whole(count)) = sample.number else { return false };
            *baseline = count;
        }
        true
    }

    pub(crate) fn copy_baseline(&self, samples: &mut [Sample]) {
        for ((_, baseline), sample) in self.counters.iter().zip(samples) {
            *sample = Sample::count(*baseline);
        }
    }
}
