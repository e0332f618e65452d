//! One pass: start counting, run the command, follow it, and collect the results.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use super::by_cpu::Samplers;
use super::coverage_check::CoverageCheck;
use super::floor;
use super::functions::FunctionSampler;
use super::gpu::GpuRun;
use super::instrumentation::Instrumentation;
use super::observer::Observer;
use super::sampler::Span;
use super::schedule::{Pass, Planner};
use super::settings::Settings;
use super::workload::{self, Ending, Signals, Workload};
use crate::event::measure::{Measure, Number};
use crate::presets::groups::Group;
use crate::region::variables;
use crate::results::merge::Merger;
use crate::results::{
    CpuPart, Document, Interval, Origin, RUN_ID_VARIABLE, Value, Window, metrics,
    seconds_since_1970,
};
use crate::trace::Trace;
use crate::{Error, Kind, Registry, Result, Scope};

const FOREVER: Duration = Duration::from_secs(86_400);

/// What all passes share.
pub(super) struct Runner<'a> {
    pub(super) settings: &'a Settings,
    pub(super) planner: &'a Planner<'a>,
    pub(super) groups: &'a [&'a Group],
    pub(super) origin: &'a Origin,
    pub(super) signals: Signals,
    pub(super) observer: &'a mut dyn Observer,
    pub(super) trace: Option<Trace>,
    pub(super) gpu: GpuRun,
    /// When the first pass began to count, also in seconds since 1970.
    pub(super) epoch: Option<(Instant, f64)>,
}

pub(super) struct Outcome {
    pub(super) ending: Ending,
    /// `None` if the command could not be run.
    pub(super) document: Option<Document>,
}

/// What follows one pass as it runs.
struct Monitors {
    sampler: Option<Samplers>,
    check: Option<CoverageCheck>,
    inside: Option<Instrumentation>,
}

/// A deadline that recurs without drifting.
struct Timer {
    period: Duration,
    due: Instant,
}

impl Timer {
    fn new(period: Option<Duration>, from: Instant) -> Option<Self> {
        period.map(|period| Self { period, due: from + period })
    }

    /// Periods that were missed, as while stopped by Ctrl-Z, are not made up for.
    fn fires(&mut self, now: Instant) -> bool {
        let Some(late) = now.checked_duration_since(self.due) else { return false };
        self.due = now + self.period
            - Duration::from_nanos((late.as_nanos() % self.period.as_nanos()) as u64);
        true
    }
}

impl Runner<'_> {
    pub(super) fn run(&mut self, pass: &mut Pass) -> Result<Outcome> {
        let settings = self.settings;
        let inside = self.planner.prepare_inside(pass)?;
        let host = Registry::global().host();
        let overridden = variables::OUTPUT.into_iter().find(|name| host.var_os(name).is_some());
        if let Some(name) = overridden.filter(|_| inside.is_some() && !settings.collects_regions())
        {
            self.observer.note(format!(
                "counting inside the command takes over its regions, so nothing is written to ${name}; add --regions to see them"
            ));
        }
        pass.skipped = self.gpu.begin_pass(&pass.gpu)?;
        let set = self.planner.open(pass, inside.as_ref())?;
        let mut check = CoverageCheck::start(settings.target);
        check
            .iter()
            .flat_map(CoverageCheck::older_children)
            .for_each(|note| self.observer.note(note));
        let mut functions = self.start_functions(pass, inside.as_ref())?;
        let outside = pass
            .events
            .iter()
            .filter(|event| !event.is_inside && !pass.skipped.contains(&event.info.name));
        let outside = outside.map(|event| (event.info.clone(), event.division)).collect();
        let sampler = Samplers::start(set, outside, settings, self.interval_period().is_some())?;
        let (began, started) = (Instant::now(), seconds_since_1970());
        self.epoch.get_or_insert((began, started));

        let workload = match (&settings.command[..], settings.attached_to()) {
            ([], Some(process)) => Workload::Process(process),
            ([], None) => Workload::Interrupt,
            (words, _) => match Workload::launch(words, &self.variables(inside.as_ref())) {
                Ok(workload) => workload,
                Err(cause) => {
                    let doing = format!("cannot run {}", words[0].display());
                    self.observer.launch_failed(&Error::system(doing, &cause));
                    let ending =
                        Ending { status: workload::launch_failure(&cause), cpu_time: None };
                    return Ok(Outcome { ending, document: None });
                }
            },
        };
        if let (Some(check), Workload::Command(command)) = (&mut check, &workload) {
            check.note_launch(*command);
        }
        let mut monitors = Monitors { sampler, check, inside };
        let ending = self.follow(&workload, began, &mut monitors)?;
        let seconds = began.elapsed().as_secs_f64();
        functions.iter_mut().for_each(FunctionSampler::stop);

        self.follow_gpus(&mut monitors.inside);
        let (mut outside, by_cpu) = self.stop(&mut monitors, ending);
        let is_shared =
            |value: &&mut Value| value.scope > Scope::Process && value.kind == Kind::Counter;
        for value in outside.iter_mut().filter(is_shared) {
            value.window = Some(Window::unbroken(started, seconds));
        }
        self.keep_trace(&mut monitors.inside);
        let mut document = monitors.inside.as_ref().map(|it| self.collect(it)).unwrap_or_default();
        for note in functions.map(|it| it.finish(&mut document)).unwrap_or_default() {
            self.observer.note(note);
        }
        for name in floor::raise_to_regions(&mut outside, &document) {
            self.observer.note(format!(
                "the total of {name} is raised to what the program's regions counted, since they had its counters"
            ));
        }
        document.totals = self.totals(pass, outside, &document.totals);
        document.by_cpu = by_cpu;
        self.gpu.end_pass(&pass.skipped, &mut document, self.observer);
        document.seconds = Some(seconds);
        document.origin.machine.clone_from(&self.origin.machine);
        document.derive(self.groups);
        if settings.functions.is_some() && settings.groups.is_empty() {
            document.derive_for_functions(&Registry::global().groups().unwrap_or_default());
        }
        document.notes.drain(..).for_each(|note| self.observer.note(note));
        Ok(Outcome { ending, document: Some(document) })
    }

    fn start_functions(
        &self,
        pass: &Pass,
        inside: Option<&Instrumentation>,
    ) -> Result<Option<FunctionSampler>> {
        let Some(options) = &self.settings.functions else { return Ok(None) };
        let names: Vec<_> = pass.events.iter().map(|event| &*event.info.name).collect();
        let logs = inside.and_then(Instrumentation::path_logs);
        FunctionSampler::start(self.settings, options, self.origin, &names, logs).map(Some)
    }

    /// What is added to the command's environment.
    ///
    /// A process finds its run among its ancestors, but not once it is an orphan or in a container.
    /// So the id goes along where the environment is set up for regions, and any other stays as it is.
    fn variables(&self, inside: Option<&Instrumentation>) -> Vec<(&'static str, OsString)> {
        let mut added = inside.map(Instrumentation::variables).unwrap_or_default().to_vec();
        let mut of_regions = variables::EVENTS.iter().chain(&variables::OUTPUT);
        let host = Registry::global().host();
        if inside.is_some() || of_regions.any(|name| host.var_os(name).is_some()) {
            added.extend(self.origin.run_id.as_ref().map(|id| (RUN_ID_VARIABLE, id.into())));
        }
        added
    }

    /// Writes the last interval, and gives the totals of our own sets, and each CPU's.
    fn stop(&mut self, monitors: &mut Monitors, ending: Ending) -> (Vec<Value>, Vec<CpuPart>) {
        let mut last = None;
        if let Some(sampler) =
            monitors.sampler.as_mut().filter(|_| self.interval_period().is_some())
        {
            self.note_failure(sampler.sample());
            last = sampler.interval();
        }
        let ((mut totals, by_cpu), stopped) =
            monitors.sampler.take().map_or((Default::default(), Ok(())), Samplers::stop);
        self.note_failure(stopped);
        self.write_interval(last, &mut monitors.check);
        let Some(check) = &mut monitors.check else { return (totals, by_cpu) };
        if let Some(loss) = check.loss(ending.cpu_time) {
            loss.mark(&mut totals);
            self.observer.note(loss.note());
        }
        if check.sees_process_left_running() {
            self.observer.note(
                "the command left a process running, which is counted only up to the command's end"
                    .to_owned(),
            );
        }
        (totals, by_cpu)
    }

    /// The length of an interval, if anything wants intervals.
    fn interval_period(&self) -> Option<Duration> {
        let for_trace = self.trace.as_ref().map(|_| self.settings.sample_period);
        self.settings.interval.or(for_trace)
    }

    fn follow(
        &mut self,
        workload: &Workload,
        began: Instant,
        Monitors { sampler, check, inside }: &mut Monitors,
    ) -> Result<Ending> {
        let of_gauges = self.settings.sample_period;
        let samples = sampler.as_ref().and_then(|sampler| sampler.period(of_gauges));
        let drains = self.trace.as_ref().map(|_| of_gauges);
        let mut timers = [samples, self.interval_period(), drains, self.gpu.period()]
            .map(|period| Timer::new(period, began));
        loop {
            let due = timers.iter().flatten().map(|timer| timer.due).min();
            let timeout = due.map_or(FOREVER, |due| due.saturating_duration_since(Instant::now()));
            let waited = workload.wait(&mut self.signals, timeout);
            if let Some(ending) =
                waited.map_err(|cause| Error::system("cannot wait for the command", &cause))?
            {
                return Ok(ending);
            }
            check.iter_mut().for_each(CoverageCheck::refresh);
            let now = Instant::now();
            let [samples, intervals, drains, gpus] =
                timers.each_mut().map(|timer| timer.as_mut().is_some_and(|timer| timer.fires(now)));
            if gpus {
                self.follow_gpus(inside);
            }
            if let Some(sampler) = sampler.as_mut().filter(|_| samples || intervals) {
                self.note_failure(sampler.sample());
                self.write_interval(intervals.then(|| sampler.interval()).flatten(), check);
            }
            if drains {
                self.keep_trace(inside);
            }
            if self.observer.has_failed() && self.settings.command.is_empty() {
                return Ok(Ending::default());
            }
        }
    }

    fn follow_gpus(&mut self, inside: &mut Option<Instrumentation>) {
        let add = |batch| self.gpu.add(batch, self.trace.as_mut());
        let drained = inside.as_mut().map_or(Ok(()), |inside| inside.drain_kernels(add));
        self.note_failure(drained);
        self.gpu.poll();
    }

    fn note_failure(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.observer.note(error.to_string());
        }
    }

    fn write_interval(&mut self, interval: Option<Span>, check: &mut Option<CoverageCheck>) {
        let Some(mut interval) = interval else { return };
        if let Some(loss) = check.as_mut().and_then(CoverageCheck::loss_so_far) {
            loss.mark(&mut interval.values);
        }
        self.gpu.fold(&mut interval.values);
        if let Some(trace) = &mut self.trace {
            draw_tracks(trace, self.origin.pid, &interval);
        }
        if let Some((epoch, _)) = self.epoch.filter(|_| self.settings.interval.is_some()) {
            let (end, seconds) = ((interval.ended - epoch).as_secs_f64(), interval.seconds());
            let (values, wall) = (interval.values, Measure::exact(Number::Real(seconds)));
            let derived = metrics::derive(self.groups, &values, wall, false);
            let mut by_cpu = interval.by_cpu;
            for part in &mut by_cpu {
                part.derived = metrics::derive(self.groups, &part.values, wall, false);
            }
            self.observer.interval(Interval { end, seconds, values, derived, by_cpu });
        }
    }

    fn keep_trace(&mut self, inside: &mut Option<Instrumentation>) {
        let outcome = match (&mut self.trace, inside) {
            (Some(trace), Some(inside)) => inside.drain(trace),
            (Some(trace), None) => trace.flush(),
            (None, _) => Ok(()),
        };
        self.note_failure(outcome);
    }

    /// What the command's processes wrote, as one.
    fn collect(&mut self, inside: &Instrumentation) -> Document {
        let (mut merger, mut failures) =
            (Merger::default(), Vec::from_iter(inside.check_room().err()));
        inside.results(|results| failures.extend(results.map(|results| merger.add(results)).err()));
        let mut merged = merger.into_one();
        merged.lost |= !failures.is_empty();
        let mut notes: Vec<_> = failures.iter().map(Error::to_string).collect();
        if !merged.complete {
            notes.push(
                "a process had not ended normally, so only what had finished is counted".into(),
            );
        }
        notes.append(&mut merged.notes);
        if merged.regions.is_empty() && self.settings.counts_regions() && !merged.lost {
            notes.extend(self.settings.command.first().map(|it| inside.explain_no_regions(it)));
        }
        notes.into_iter().for_each(|note| self.observer.note(note));
        merged
    }

    /// The values from both sides, in the order in which the events were named.
    fn totals(&mut self, pass: &Pass, outside: Vec<Value>, inside: &[Value]) -> Vec<Value> {
        let (mut outside, mut totals, mut lacking) = (outside.into_iter(), Vec::new(), Vec::new());
        for event in &pass.events {
            let written =
                inside.iter().find(|value| value.name.eq_ignore_ascii_case(event.label()));
            let value = match event.is_inside {
                true => written.cloned(),
                false if pass.skipped.contains(&event.info.name) => {
                    Some(Value::new(&event.info, Measure::NOT_COUNTED))
                }
                false => outside.next(),
            };
            let name = pass.gpu.written(event.label());
            if value.is_some() && event.covers_only_regions() {
                self.observer.note(format!(
                    "the total of {name} covers only the time from the first region to the last"
                ));
            }
            let is_published = super::published::is_published(&event.info);
            if is_published && value.as_ref().is_none_or(|value| value.value.is_none()) {
                self.observer.note(super::published::explain_no_value(&event.info));
            }
            lacking.extend(
                (value.is_none() && !is_published && !lacking.contains(&name)).then_some(name),
            );
            totals.push(value.unwrap_or_else(|| Value::new(&event.info, Measure::NOT_COUNTED)));
        }
        if !lacking.is_empty() {
            self.observer.note(format!(
                "there is no total of {}, which the program itself counts: it did not use the GPU, was killed, or is under another profiler",
                lacking.join(", ")
            ));
        }
        totals
    }
}

/// A counter is drawn as its rate, which holds from the interval's beginning.
fn draw_tracks(trace: &mut Trace, pid: u32, interval: &Span) {
    let now = crate::region::now_ns();
    let began = now.saturating_sub(interval.began.elapsed().as_nanos() as u64);
    for value in interval.values.iter().filter(|value| value.name != super::events::RUN_TIME) {
        let Some(number) = value.value.map(Number::to_f64) else { continue };
        let (unit, level) = match value.kind {
            Kind::Counter => (format!("{}/s", value.unit), number / interval.seconds()),
            _ => (value.unit.clone(), number),
        };
        let track =
            if unit.is_empty() { value.name.clone() } else { format!("{} ({unit})", value.name) };
        if level.is_finite() {
            trace.counter(pid, &track, began, level);
        }
    }
}
