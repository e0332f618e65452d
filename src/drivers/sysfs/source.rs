//! Events that are each one file, or the sum of several.

use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::total::{Growth, Total};
use crate::component::{Request, Sample, Source};
use crate::host::descriptor::PrivateFile;
use crate::host::threads::{Poller, lock};
use crate::{Error, Host, Result};

/// A 32-bit count of packets can be half way round in ten seconds.
const POLL_EVERY: Duration = Duration::from_secs(1);

/// The payload of an event.
#[derive(Clone, Debug)]
pub(crate) struct ValueFile {
    /// Those of a counter are summed. A gauge has one.
    pub(crate) paths: Vec<String>,
    /// `None` for a gauge.
    pub(crate) growth: Option<Growth>,
    /// What one step of a counter is worth, where the value is to stay a whole number.
    pub(crate) factor: u64,
}

impl ValueFile {
    pub(crate) fn new(path: String, growth: Option<Growth>) -> Self {
        Self { paths: vec![path], growth, factor: 1 }
    }
}

struct OpenEvent {
    files: Vec<PrivateFile>,
    /// One for each file of a counter.
    totals: Vec<Total>,
    factor: u64,
}

struct FileSource {
    events: Arc<Mutex<Vec<OpenEvent>>>,
    poller: Option<Poller>,
}

/// The number that a file begins with, as in `-5`, `120 W 1700 us` or `42@1700.5`.
pub(crate) fn leading_number(text: &str) -> Option<i128> {
    text.trim_start().split([' ', '\t', '\n', '@']).next()?.parse().ok()
}

fn reading(file: &PrivateFile) -> io::Result<i128> {
    let mut text = [0; 64];
    let length = file.read_at(&mut text, 0)?;
    let number = str::from_utf8(&text[..length]).ok().and_then(leading_number);
    number.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "it holds no number"))
}

/// Opens events whose payloads are [`ValueFile`]s.
pub(crate) fn open(host: &Host, request: &Request<'_>) -> Result<Box<dyn Source>> {
    let (mut events, mut may_wrap) = (Vec::new(), false);
    for (native, event) in request.events().iter().zip(request.payloads::<ValueFile>()?) {
        let open = |path: &String| {
            let file = File::open(host.path(path)).and_then(PrivateFile::new);
            let file = file.and_then(|file| reading(&file).map(|_| file));
            let refusal = |cause| match Error::system(format!("cannot read {path}"), &cause) {
                // A sensor that is off or unplugged still has its file.
                error if error.kind() == crate::ErrorKind::System => {
                    Error::unavailable(error.message()).caused_by(&cause)
                }
                error => error,
            };
            file.map_err(|cause| refusal(cause).of_event(&native.info.name))
        };
        let files = event.paths.iter().map(open).collect::<Result<Vec<_>>>()?;
        let totals = files.iter().filter_map(|_| event.growth.map(Total::new)).collect();
        may_wrap |= matches!(event.growth, Some(Growth::UnknownWidth | Growth::Wraps(..=32)));
        events.push(OpenEvent { files, totals, factor: event.factor });
    }
    let events = Arc::new(Mutex::new(events));
    let polled = Arc::clone(&events);
    let poll = move || {
        let mut events = lock(&polled);
        events.iter_mut().filter(|it| !it.totals.is_empty()).for_each(|it| _ = it.sample());
    };
    let poller = may_wrap.then(|| Poller::start("hwc-wraps", POLL_EVERY, poll)).transpose()?;
    Ok(Box::new(FileSource { events, poller }))
}

impl OpenEvent {
    fn sample(&mut self) -> Option<Sample> {
        if self.totals.is_empty() {
            let level = reading(self.files.first()?).ok()?;
            return Some(level.try_into().map_or(Sample::real(level as f64), Sample::count));
        }
        for (file, total) in self.files.iter().zip(&mut self.totals) {
            total.update(reading(file).ok()?.try_into().ok()?);
        }
        Some(Total::sample(&self.totals, self.factor))
    }
}

impl Source for FileSource {
    fn start(&mut self, baseline: &mut [Sample]) -> Result<()> {
        self.read(baseline)
    }

    fn read(&mut self, samples: &mut [Sample]) -> Result<()> {
        for (sample, event) in samples.iter_mut().zip(lock(&self.events).iter_mut()) {
            *sample = event.sample().unwrap_or(Sample::MISSING);
        }
        Ok(())
    }
}

impl Drop for FileSource {
    fn drop(&mut self) {
        if let Some(poller) = self.poller.take() {
            poller.finish();
        }
    }
}
