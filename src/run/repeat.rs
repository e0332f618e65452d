//! Running the command again and again, to learn how much its values vary.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::stat::{SFlag, fstat};

use super::pass::Runner;
use crate::Result;
use crate::results::repeats::Repeats;
use crate::results::{Document, Value};

/// The results, unless the command could not be run, and how it ended.
type Run = (Option<Document>, ExitStatus);

/// Calls `run` for each warm-up and each repeat, until one fails or is interrupted.
pub(super) fn repeat(
    runner: &mut Runner<'_>,
    passes: usize,
    mut run: impl FnMut(&mut Runner<'_>) -> Result<Run>,
) -> Result<Run> {
    let (warmups, wanted) = (runner.settings.warmups, runner.settings.repeats);
    let planned = warmups + wanted.unwrap_or(1);
    let (mut repeats, mut last) = (Repeats::default(), (None, ExitStatus::default()));
    let mut pipe = (planned.max(passes) > 1).then(InputPipe::watch).flatten();
    let mut done = 0;
    let ended = loop {
        if planned > 1 {
            runner.observer.repeating(done, planned, done < warmups);
        }
        if done == planned {
            break Ok(());
        }
        last = match run(runner) {
            Ok(last) => last,
            Err(cause) => break Err(cause),
        };
        if pipe.take_if(|pipe| pipe.has_had_input()).is_some() {
            runner.observer.note(
                "the input is a pipe, so only the first run gets it; redirect it from a file"
                    .into(),
            );
        }
        // A command may answer an interrupt by ending early, with success.
        if let Some(signal) = runner.signals.ending().filter(|_| planned > 1 && last.1.success()) {
            last.1 = ExitStatus::from_raw(signal);
        }
        if !last.1.success() {
            break Ok(());
        }
        if let Some(mut document) = last.0.take_if(|_| wanted.is_some() && done >= warmups) {
            document.time = document.seconds.map(Value::time);
            repeats.add(document);
        }
        done += 1;
    };
    runner.observer.repeating(planned, planned, false);
    if done == planned {
        return Ok((repeats.finish().or(last.0), last.1));
    }

    let which = match done.checked_sub(warmups) {
        Some(at) => format!("run {} of {}", at + 1, planned - warmups),
        None => format!("warm-up run {} of {warmups}", done + 1),
    };
    let Some(mut kept) = repeats.finish() else {
        ended?;
        if let Some(document) = last.0.as_mut().filter(|_| planned > 1) {
            document.complete = false;
            let note = format!("stopped at {which} ({}); the values are that run's alone", last.1);
            runner.observer.note(note);
        }
        return Ok(last);
    };
    // The earlier runs are still worth having, but one that did less work would spoil their mean.
    let (why, status) = match ended {
        Ok(()) => (last.1.to_string(), last.1),
        Err(cause) => (cause.to_string(), ExitStatus::from_raw(1 << 8)),
    };
    runner.observer.note(format!("stopped at {which} ({why}), which is left out of the values"));
    kept.complete = false;
    if let Some(exit) = &mut kept.exit {
        (exit.exit_status, exit.signal) = (status.code(), status.signal());
    }
    Ok((Some(kept), status))
}

/// A launcher's or a CI job's pipe is mostly empty, and then no run misses anything.
struct InputPipe {
    at_first: PollFlags,
}

impl InputPipe {
    fn watch() -> Option<Self> {
        let kind =
            fstat(io::stdin()).map(|it| SFlag::from_bits_truncate(it.st_mode) & SFlag::S_IFMT);
        (kind == Ok(SFlag::S_IFIFO)).then(|| Self { at_first: Self::state(50) })
    }

    /// A slow writer's input may have come and gone during a run, and then only its end shows.
    fn has_had_input(&self) -> bool {
        self.at_first.contains(PollFlags::POLLIN) || Self::state(0) != self.at_first
    }

    fn state(wait_ms: u8) -> PollFlags {
        let input = io::stdin();
        let mut waiting = [PollFd::new(input.as_fd(), PollFlags::POLLIN)];
        let _no_events = poll(&mut waiting, wait_ms);
        waiting[0].revents().unwrap_or(PollFlags::empty())
    }
}
