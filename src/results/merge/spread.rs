//! Comparing the shares of ranks or threads.

use crate::event::measure::Number;
use crate::results::Spread;

/// With more shares than this, a plot's column stands for several.
const MOST_COLUMNS: usize = 60;

impl Spread {
    /// Of `count` equal shares.
    pub(crate) fn even(count: u64, share: Number) -> Self {
        let (imbalance, max_rank, max_thread, shares, least_shares) = Default::default();
        let (min, mean, max) = (share, share.to_f64(), share);
        Self { count, min, mean, max, imbalance, max_rank, max_thread, shares, least_shares }
    }

    /// Of equal largest shares, the first stays the one that is named.
    pub(super) fn add(&mut self, other: &Self) {
        let sum = self.mean * self.count as f64 + other.mean * other.count as f64;
        self.count = self.count.saturating_add(other.count);
        self.mean = sum / self.count.max(1) as f64;
        self.min = std::cmp::min_by(self.min, other.min, Number::compare);
        if Number::compare(&other.max, &self.max).is_gt() {
            (self.max, self.max_rank, self.max_thread) =
                (other.max, other.max_rank, other.max_thread);
        }
    }

    /// `shares` are by position, among so many `places`.
    pub(super) fn finish(
        mut self,
        is_counter: bool,
        shares: impl Iterator<Item = (usize, f64)>,
        places: usize,
    ) -> Box<Self> {
        let excess = (self.max.to_f64() / self.mean - 1.0).max(0.0);
        self.imbalance = (is_counter && self.mean > 0.0).then_some(excess);
        let columns = if places > 1 { places.min(MOST_COLUMNS) } else { 0 };
        let (mut most, mut least) = (vec![None; columns], vec![None; columns]);
        for (place, share) in shares.filter(|_| columns > 0) {
            let column = place * columns / places;
            most[column] = Some(most[column].map_or(share, |known| share.max(known)));
            least[column] = Some(least[column].map_or(share, |known| share.min(known)));
        }
        self.least_shares = if places > columns { least } else { Vec::new() };
        self.shares = most;
        Box::new(self)
    }
}
