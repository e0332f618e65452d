//! Reading a GPU's counters again and again, for regions that do not wait for it.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::event::Event;
use super::selection::total;
use crate::component::kernels::now_ns;
use crate::drivers::amd::sdk::session::Counters;
use crate::host::threads::{Poller, lock};
use crate::{Kind, Result};

/// Each read sends a packet to the GPU, and spins until it is done.
const PERIOD: Duration = Duration::from_millis(2);

pub(super) struct Sampler {
    samples: Arc<Mutex<Samples>>,
    poller: Poller,
}

struct Samples {
    counters: &'static Counters,
    /// Each with its position in the request.
    events: Vec<(usize, Event)>,
    /// Each event's last total, and the time of that.
    previous: Vec<Option<(f64, u64)>>,
    taken: Vec<(usize, Range<u64>, f64)>,
    zero_is_doubtful: bool,
}

impl Sampler {
    pub(super) fn start(
        counters: &'static Counters,
        events: &[(usize, Event)],
        zero_is_doubtful: bool,
    ) -> Result<Self> {
        let (events, previous) = (events.to_vec(), vec![None; events.len()]);
        let mut samples =
            Samples { counters, events, previous, taken: Vec::new(), zero_is_doubtful };
        samples.sample();
        let samples = Arc::new(Mutex::new(samples));
        let polled = Arc::clone(&samples);
        let poller = Poller::start("hwcounters-rocm", PERIOD, move || lock(&polled).sample())?;
        Ok(Self { samples, poller })
    }

    /// Shows the samples since the last call, up to now.
    pub(super) fn take(&self, visit: &mut dyn FnMut(usize, Range<u64>, f64)) {
        let mut samples = lock(&self.samples);
        samples.sample();
        samples.taken.drain(..).for_each(|(at, span, value)| visit(at, span, value));
    }

    pub(super) fn finish(self) {
        self.poller.finish();
    }
}

impl Samples {
    /// A failure leaves a gap.
    fn sample(&mut self) {
        let Self { counters, events, previous, taken, zero_is_doubtful } = self;
        let asked = now_ns();
        let totals = counters.sample(|records| {
            events.iter().map(|(_, event)| total(counters.sdk, event, records)).collect::<Vec<_>>()
        });
        let now = now_ns();
        match totals {
            Ok(Some(totals)) => {
                for (((at, event), previous), total) in events.iter().zip(previous).zip(totals) {
                    if let Some(((before, since), total)) = previous.zip(total) {
                        let value =
                            if event.kind == Kind::Counter { total - before } else { total };
                        let is_counting = total != 0.0 || !*zero_is_doubtful;
                        taken.extend((value >= 0.0 && is_counting).then_some((
                            *at,
                            since..now,
                            value,
                        )));
                    }
                    *previous = total.map(|total| (total, now));
                }
            }
            // Counting has yet to begin, and will begin from zero.
            Ok(None) => previous.fill(Some((0.0, asked))),
            Err(_) => previous.fill(None),
        }
    }
}
