//! Open meters, and the thread that reads them often enough to see every wrap.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::meter::{Meter, Total};
use super::zones::Zone;
use crate::component::{Sample, Source};
use crate::host::threads::{Poller, lock};
use crate::{Host, Result};

/// So that the thread may be late many times over.
const READS_A_LAP: u32 = 16;
const LEAST_PERIOD: Duration = Duration::from_millis(10);

/// For each event, the meters that are summed.
type Meters = Mutex<Vec<Vec<Meter>>>;

struct Metering {
    meters: Arc<Meters>,
    watcher: Option<Poller>,
}

pub(super) fn open(host: &Host, events: &[&Vec<Zone>]) -> Result<Box<dyn Source>> {
    let of_event = |zones: &&Vec<Zone>| zones.iter().map(|zone| Meter::open(host, zone)).collect();
    let meters: Vec<Vec<Meter>> = events.iter().map(of_event).collect::<Result<_>>()?;
    let lap = meters.iter().flatten().map(Meter::shortest_lap).min().unwrap_or_default();
    let period = (lap / READS_A_LAP).max(LEAST_PERIOD);

    let meters = Arc::new(Mutex::new(meters));
    let watched = Arc::clone(&meters);
    let watcher = Poller::start("hwc-powercap", period, move || {
        lock(&watched).iter_mut().flatten().for_each(|meter| _ = meter.update());
    })?;
    Ok(Box::new(Metering { meters, watcher: Some(watcher) }))
}

fn sum(meters: &mut [Meter]) -> Option<Sample> {
    let mut sum = Total::default();
    for meter in meters {
        let total = meter.update()?;
        sum.microjoules = sum.microjoules.saturating_add(total.microjoules);
        sum.elapsed += total.elapsed;
        sum.watched += total.watched;
    }
    Some(
        Sample::count(sum.microjoules)
            .timed(sum.elapsed.as_nanos() as u64, sum.watched.as_nanos() as u64),
    )
}

impl Source for Metering {
    fn start(&mut self, baseline: &mut [Sample]) -> Result<()> {
        self.read(baseline)
    }

    fn read(&mut self, samples: &mut [Sample]) -> Result<()> {
        for (sample, meters) in samples.iter_mut().zip(lock(&self.meters).iter_mut()) {
            *sample = sum(meters).unwrap_or(Sample::MISSING);
        }
        Ok(())
    }
}

impl Drop for Metering {
    fn drop(&mut self) {
        if let Some(watcher) = self.watcher.take() {
            watcher.finish();
        }
    }
}
