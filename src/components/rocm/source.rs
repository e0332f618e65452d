//! Reading: from the SDK's records, one for each instance of a counter, to one sample an event.

use std::ops::Range;

use super::event::{self, Event};
use super::sampler::Sampler;
use super::selection::{select, total};
use crate::component::{Options, Sample, Source};
use crate::drivers::amd::gpus::Gpu;
use crate::drivers::amd::hip;
use crate::drivers::amd::sdk::device_context::Selection;
use crate::drivers::amd::sdk::session::Counters;
use crate::{Error, Kind, Result};

pub(super) struct RocmSource {
    parts: Vec<Part>,
    waits_for_work: bool,
    keeps_samples: bool,
    /// Whether each GPU is counted only from the process's first launch there.
    is_deferred: bool,
}

impl RocmSource {
    pub(super) fn new(parts: Vec<Part>, options: &Options, is_deferred: bool) -> Self {
        let waits_for_work = options.target.is_in_process();
        Self { parts, waits_for_work, keeps_samples: options.keeps_samples, is_deferred }
    }

    fn leave(&mut self) {
        self.parts.iter_mut().for_each(Part::leave);
    }
}

impl Source for RocmSource {
    fn start(&mut self, baseline: &mut [Sample]) -> Result<()> {
        let start = |part: &mut Part| {
            part.start(baseline, self.is_deferred)?;
            let sampler = self
                .keeps_samples
                .then(|| Sampler::start(part.counters, &part.events, part.zero_is_doubtful));
            sampler.transpose().map(|sampler| part.sampler = sampler)
        };
        self.parts.iter_mut().try_for_each(start).inspect_err(|_| self.leave())
    }

    fn read(&mut self, samples: &mut [Sample]) -> Result<()> {
        self.parts.iter_mut().try_for_each(|part| part.read(samples))
    }

    fn stop(&mut self, samples: &mut [Sample]) -> Result<()> {
        let outcome = self.read(samples);
        self.leave();
        outcome?;
        if !self.is_deferred && self.parts.iter().any(|part| part.is_waiting_for_hsa) {
            return Err(Error::unavailable("nothing was counted on the AMD GPU, because HSA has not started in this process")
                .with_remedy("call hipInit(0), or any HIP function, after building the set and before stopping it"));
        }
        Ok(())
    }

    fn rebase(&mut self, baseline: &mut [Sample]) -> Result<()> {
        self.parts.iter_mut().try_for_each(|part| part.rebase(baseline))
    }

    fn settle(&mut self) -> Result<()> {
        // Waiting for a GPU that the program does not use would make HIP set it up.
        let is_used = |part: &&Part| !self.is_deferred || part.counters.is_counting();
        let mut awaited = self.parts.iter().filter(|_| self.waits_for_work).filter(is_used);
        awaited.try_for_each(|part| hip::wait_for(part.device))
    }

    fn take_samples(&mut self, visit: &mut dyn FnMut(usize, Range<u64>, f64)) -> bool {
        self.parts.iter().flat_map(|part| &part.sampler).for_each(|sampler| sampler.take(visit));
        self.keeps_samples
    }
}

/// The part of a set that lies on one GPU.
pub(super) struct Part {
    counters: &'static Counters,
    device: usize,
    selection: Selection,
    /// Each with its position in the request.
    events: Vec<(usize, Event)>,
    zero_is_doubtful: bool,
    has_joined: bool,
    is_waiting_for_hsa: bool,
    reads: u64,
    sampler: Option<Sampler>,
}

impl Part {
    /// `events` is not empty.
    pub(super) fn new(
        counters: &'static Counters,
        gpu: &Gpu,
        events: Vec<(usize, Event)>,
    ) -> Result<Self> {
        let all: Vec<_> = events.iter().map(|(_, event)| event).collect();
        let selection = select(counters, &all)?;
        Ok(Self {
            counters,
            device: all[0].device,
            selection,
            events,
            zero_is_doubtful: event::power_warning(gpu).is_some(),
            has_joined: false,
            is_waiting_for_hsa: false,
            reads: 0,
            sampler: None,
        })
    }

    fn start(&mut self, baseline: &mut [Sample], is_deferred: bool) -> Result<()> {
        let from_zero = self.counters.join(&self.selection, is_deferred)?;
        self.has_joined = true;
        if from_zero { Ok(()) } else { self.read(baseline) }
    }

    fn read(&mut self, samples: &mut [Sample]) -> Result<()> {
        // An interval that ends with this sample was wanted but never counted. One that only
        // begins with it counts from zero.
        self.reads += 1;
        let nothing_yet = |event: &Event| match event.kind {
            Kind::Counter => Sample::count(0).timed(self.reads, 0),
            _ => Sample::MISSING,
        };
        let sampled = self.counters.sample(|records| {
            for (at, event) in &self.events {
                samples[*at] = match total(self.counters.sdk, event, records) {
                    Some(0.0) if self.zero_is_doubtful => nothing_yet(event),
                    total => total.map_or(Sample::MISSING, sample),
                };
            }
        })?;
        if sampled.is_none() {
            self.events.iter().for_each(|(at, event)| samples[*at] = nothing_yet(event));
        }
        self.is_waiting_for_hsa = sampled.is_none();
        Ok(())
    }

    /// The SDK computes ratios from the totals since the counters started.
    fn rebase(&mut self, baseline: &mut [Sample]) -> Result<()> {
        if self.events.iter().any(|(_, event)| event.kind == Kind::Ratio) {
            self.counters.restart(&self.selection)?;
            self.events.iter().for_each(|(at, _)| baseline[*at] = Sample::count(0));
        }
        Ok(())
    }

    fn leave(&mut self) {
        self.sampler.take().into_iter().for_each(Sampler::finish);
        if std::mem::take(&mut self.has_joined) {
            self.counters.leave();
        }
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        self.leave();
    }
}

/// The SDK gives even plain counts as doubles.
fn sample(value: f64) -> Sample {
    if value as u64 as f64 == value { Sample::count(value as u64) } else { Sample::real(value) }
}
