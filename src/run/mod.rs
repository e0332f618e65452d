//! Measuring from outside: launching or attaching, in passes and intervals.
//!
//! A run takes over its process's signals and limits, so it is for a launcher's `main`.

mod by_cpu;
pub(crate) mod counter_file;
mod coverage_check;
mod cpus;
pub(crate) mod event_list;
mod events;
mod floor;
mod functions;
mod gpu;
mod instrumentation;
mod join;
mod libraries;
mod library_cache;
mod observer;
mod pass;
mod published;
mod real_papi;
mod repeat;
mod rocprofv3_jobs;
mod sampler;
mod schedule;
mod settings;
mod split;
mod spool;
#[allow(unsafe_code)]
mod sys;
mod workload;

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use nix::unistd::{Whence, lseek};

use crate::results::{Document, Origin, file};
use crate::trace::Trace;
use crate::{Domain, Error, Registry, Result, Target};
pub(crate) use cpus::{Aggregation, cpu_list, parse_cpus};
pub(crate) use event_list::REPEAT_MARK;
pub(crate) use events::RUN_TIME;
use gpu::GpuRun;
use join::JoinedPasses;
pub(crate) use observer::Observer;
use pass::Runner;
use schedule::{Pass, Planner};
pub(crate) use settings::{FunctionSettings, GpuSettings, Settings};
pub use sys::note_inheritance;
use workload::Signals;
pub(crate) use workload::exit_like;

pub(crate) struct Measurement {
    /// `None` if the command could not be run. Its notes are with the observer.
    pub(crate) document: Option<Document>,
    pub(crate) status: ExitStatus,
    /// A further file that could not be written whole.
    pub(crate) incomplete: Option<&'static str>,
}

/// Who is about to measure what.
pub(crate) fn origin(settings: &Settings) -> Origin {
    let host = Registry::global().host();
    let command = match settings.attached_to() {
        Some(pid) => {
            let line = host.read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
            line.split_terminator('\0').map(String::from).collect()
        }
        None => settings.command.iter().map(|word| word.to_string_lossy().into_owned()).collect(),
    };
    let domain = match settings.domain {
        Domain::User => "user",
        Domain::Kernel => "kernel",
        Domain::All => "all",
    };
    Origin {
        command,
        domain: Some(domain.to_owned()),
        attached_to: settings.attached_to(),
        all_cpus: settings.target == Target::Machine && settings.cpus.is_none(),
        cpus: settings.cpus.clone().unwrap_or_default(),
        ..Origin::of_launcher(host)
    }
}

/// Tries every pass, then runs them in turn.
pub(crate) fn measure(
    settings: &Settings,
    origin: &Origin,
    observer: &mut dyn Observer,
) -> Result<Measurement> {
    let signals = Signals::take_over();
    sys::raise_descriptor_limit();

    let planner = Planner::new(settings, origin)?;
    let mut schedule = planner.schedule()?;
    schedule.notes.drain(..).for_each(|note| observer.note(note));
    if planner.gpu.shows_kernels() {
        observer.expect_kernels();
    }
    let trace = settings.trace.as_deref().map(|name| claim_trace(name, origin)).transpose()?;
    let (planner, groups) = (&planner, &schedule.groups[..]);
    let mut runner = Runner {
        settings,
        planner,
        groups,
        origin,
        signals,
        observer,
        trace,
        gpu: GpuRun::default(),
        epoch: None,
    };

    let input_position = lseek(io::stdin(), 0, Whence::SeekCur).ok();
    let (mut lacks_dispatches, passes) = (false, schedule.passes.len());
    let (mut document, status) = repeat::repeat(&mut runner, passes, |runner| {
        let of_gpus: Vec<_> = schedule.passes.iter().map(|pass| &pass.gpu).collect();
        runner.gpu = GpuRun::new(&planner.gpu, &of_gpus, schedule.kernel_plan.clone(), origin)?;
        let (joined, status) = run_passes(runner, &mut schedule.passes, input_position)?;
        if let Some(path) = &joined.uneven_region {
            runner.observer.note(format!(
                "the passes did not enter regions such as {path:?} equally often, so the later passes' values there are estimates"
            ));
        }
        let started = runner.epoch.map(|(_, since_1970)| since_1970);
        let mut document =
            joined.finish(Origin { started, ..origin.clone() }, &schedule.passes, status);
        if let Some(document) = &mut document {
            lacks_dispatches |=
                !std::mem::take(&mut runner.gpu).finish(document, groups, runner.observer);
        }
        Ok((document, status))
    })?;
    let exit = document.as_mut().and_then(|document| document.exit.as_mut());
    if let Some(exit) = exit.filter(|_| !settings.counts_command()) {
        (exit.user_seconds, exit.system_seconds) = (None, None);
    }
    let notes = document.as_mut().and_then(|it| it.find_ceilings(Registry::global().host(), None));
    notes.into_iter().for_each(|note| runner.observer.note(note));
    let trace = runner.trace.filter(|_| document.is_some());
    let is_trace_incomplete = trace.is_some_and(|mut trace| trace.flush().is_err());
    let dispatches = lacks_dispatches.then_some("the file of dispatches");
    let incomplete = is_trace_incomplete.then_some("the trace").or(dispatches);
    Ok(Measurement { document, status, incomplete })
}

fn claim_trace(pattern: &Path, origin: &Origin) -> Result<Trace> {
    let mut trace = Trace::claim(&file::expand(pattern, origin))?;
    let launcher = Origin { command: Vec::from_iter(origin.tool.clone()), ..origin.clone() };
    trace.name_process(&launcher, crate::region::now_ns());
    Ok(trace)
}

/// Stops at the first pass that fails or is interrupted, and gives its status.
fn run_passes(
    runner: &mut Runner<'_>,
    passes: &mut [Pass],
    input_position: Option<libc::off_t>,
) -> Result<(JoinedPasses, ExitStatus)> {
    let (count, mut joined) = (passes.len(), JoinedPasses::default());
    let mut status = ExitStatus::default();
    for (at, pass) in passes.iter_mut().enumerate() {
        if let Some(signal) = runner.signals.ending().filter(|_| status.success()) {
            status = ExitStatus::from_raw(signal);
        }
        if !status.success() {
            if at > 0 {
                runner.observer.note(format!("stopped after pass {at} of {count} ({status}), so the later passes' events are not counted"));
            }
            break;
        }
        if count > 1 {
            let counters = pass.gpu.selection.iter().flat_map(|selection| &selection.counters);
            let counters = counters.map(|name| name.split(":device=").next().unwrap_or(name));
            let mut names: Vec<_> = pass
                .events
                .iter()
                .map(|event| pass.gpu.written(event.label()))
                .chain(counters)
                .collect();
            names.dedup();
            if names.is_empty() {
                names.push("times");
            }
            runner.observer.progress(&format!("pass {} of {count}: {}", at + 1, names.join(" ")));
        }
        if let Some(position) = input_position.filter(|_| runner.epoch.is_some()) {
            // Every pass and repeat must do the same work, so each reads the same input.
            lseek(io::stdin(), position, Whence::SeekSet)
                .map_err(|cause| Error::system("cannot rewind the input", &cause.into()))?;
        }
        for event in pass.events.iter().filter(|event| event.info.slow) {
            runner.observer.note(format!("counting {} slows the measured code", event.info.name));
        }
        match runner.run(pass) {
            Ok(outcome) => {
                status = outcome.ending.status;
                if at > 0 && at + 1 == count && !status.success() {
                    runner.observer.note(format!("the last pass failed ({status}), so it may have done less work than the others"));
                }
                joined.add(outcome);
            }
            // The earlier passes' results are still worth having.
            Err(cause) if at > 0 => {
                runner
                    .observer
                    .note(format!("pass {} of {count} could not start: {cause}", at + 1));
                return Ok((joined, ExitStatus::from_raw(1 << 8)));
            }
            Err(cause) => return Err(cause),
        }
        if joined.is_empty() {
            break;
        }
    }
    Ok((joined, status))
}
