//! Puts a program's own statistic in the same set as the kernel's counters.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hwcounters::component::{Component, Native, Options, Query, Request, Sample, Source};
use hwcounters::{EventInfo, EventSet, Registry, Result, Scope};

static BYTES_SENT: AtomicU64 = AtomicU64::new(0);

struct Example;

fn bytes_sent() -> EventInfo {
    EventInfo::new("bytes_sent", "Bytes that this program has sent")
        .with_unit("bytes")
        .with_scope(Scope::Process)
}

impl Component for Example {
    fn name(&self) -> &str {
        "example"
    }

    fn description(&self) -> &str {
        "This program's own statistics"
    }

    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn list(&self, query: &Query, visit: &mut dyn FnMut(EventInfo)) -> Result<()> {
        if query.model.is_none() {
            visit(bytes_sent());
        }
        Ok(())
    }

    fn resolve(&self, name: &str, _: &Options) -> Result<Option<Native>> {
        // The payload comes back in `open`.
        Ok(name.eq_ignore_ascii_case("bytes_sent").then(|| Native::new(bytes_sent(), &BYTES_SENT)))
    }

    fn open(&self, request: &Request<'_>) -> Result<Box<dyn Source>> {
        Ok(Box::new(Totals(request.payloads()?.into_iter().copied().collect())))
    }
}

/// Gives running totals; the library subtracts.
struct Totals(Vec<&'static AtomicU64>);

impl Source for Totals {
    fn start(&mut self, baseline: &mut [Sample]) -> Result<()> {
        self.read(baseline)
    }

    fn read(&mut self, samples: &mut [Sample]) -> Result<()> {
        for (sample, total) in samples.iter_mut().zip(&self.0) {
            *sample = Sample::count(total.load(Relaxed));
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let mut registry = Registry::new();
    registry.register(Example)?;
    let events = ["example:::bytes_sent", "OS_TASK_CLOCK"];
    let mut set = EventSet::builder().registry(&registry).events(events).build()?;

    BYTES_SENT.fetch_add(999, Relaxed);
    set.start()?;
    BYTES_SENT.fetch_add(4096, Relaxed);
    let readings = set.stop()?;

    println!("{readings}");
    assert_eq!(readings["example:::bytes_sent"].count(), Some(4096));
    Ok(())
}
