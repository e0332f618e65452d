//! From the files and folders that a user names to one report.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::document::Document;
use super::find::{self, Found};
use super::merge::{Merger, Runs};
use super::origin::Origin;
use super::repeats::{MOST_RUNS, Repeats};
use crate::presets::groups::Group;

/// What a report is to show.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) paths: &'a [PathBuf],
    pub(crate) runs: Runs,
    pub(crate) groups: &'a [&'a Group],
    /// Whether the user chose `groups`. Otherwise a saved report keeps the metrics that it has.
    pub(crate) groups_are_named: bool,
    /// Whether traces are of use, and so need no note.
    pub(crate) wants_traces: bool,
}

pub(crate) struct Outcome {
    /// Or, if no file could be read, why not.
    pub(crate) report: Result<Document, Vec<String>>,
    pub(crate) traces: Vec<PathBuf>,
    /// The ids of the runs that were left out.
    pub(crate) other_runs: BTreeSet<String>,
}

/// A result file that may have to be merged again, without the files of other runs.
enum Input {
    File(PathBuf),
    /// A pipe gives its bytes once, and repeats are merged run by run.
    Kept(Box<Document>),
}

/// What reading has found so far.
#[derive(Default)]
struct Reading {
    merger: Merger,
    inputs: Vec<Input>,
    saved_reports: Vec<PathBuf>,
    first_saved_report: Option<Document>,
    traces: Vec<PathBuf>,
    damaged_files: usize,
    notes: Vec<String>,
}

impl Request<'_> {
    /// Merges the result files or, if there are none, opens the one saved report.
    pub(crate) fn read(self) -> Outcome {
        let mut reading = Reading::default();
        find::read(self.paths, |path, found| reading.take(path, found));
        let traces = std::mem::take(&mut reading.traces);
        if !self.wants_traces {
            let notes =
                traces.iter().map(|path| left_out(path, "it is a trace, not a result file"));
            reading.notes.extend(notes);
        }
        let mut other_runs = BTreeSet::new();
        let is_saved = reading.inputs.is_empty();
        let mut report = match is_saved {
            true => reading.into_saved_report(),
            false => Ok(reading.into_merged_report(self.runs, &mut other_runs)),
        };
        if let Some(report) = report.as_mut().ok().filter(|_| !is_saved || self.groups_are_named) {
            report.derive_in_each_run(self.groups);
            if self.groups_are_named {
                report.note_idle_groups(self.groups);
            }
        }
        Outcome { report, traces, other_runs }
    }
}

impl Reading {
    fn take(&mut self, path: &Path, found: Found) {
        match found {
            Found::Results(results) => {
                self.inputs.push(match path.is_file() && results.origin.repeats.is_none() {
                    true => Input::File(path.to_owned()),
                    false => Input::Kept(Box::new(results.clone())),
                });
                self.merger.add(results);
            }
            Found::Report(report) => {
                self.saved_reports.push(path.to_owned());
                self.first_saved_report.get_or_insert(report);
            }
            Found::Trace => self.traces.push(path.to_owned()),
            Found::Copy => self.notes.push(left_out(path, "it is a copy of another")),
            Found::Damaged(why) => self.note_damage(why),
        }
    }

    fn note_damage(&mut self, why: String) {
        self.damaged_files += 1;
        self.notes.push(why);
    }

    fn into_merged_report(mut self, runs: Runs, other_runs: &mut BTreeSet<String>) -> Document {
        let why = "it is a report, not a result file";
        self.notes.extend(self.saved_reports.iter().map(|path| left_out(path, why)));
        let (merger, inputs) = (std::mem::take(&mut self.merger), std::mem::take(&mut self.inputs));
        let report = if runs == Runs::Repeats {
            self.merge_as_repeats(inputs, &merger.files_by_run())
        } else if let Some(selection) = merger.select(runs) {
            // Only once all files are read is it known which run is the newest.
            drop(merger);
            let inputs = inputs.into_iter().zip(selection.is_kept);
            let kept = inputs.filter_map(|(input, is_kept)| is_kept.then_some(input));
            let report = self.merge(kept.collect(), None);
            self.notes.push(selection.note);
            *other_runs = selection.other_runs;
            report
        } else {
            self.merge(inputs, Some(merger))
        };
        with_findings(report, self.damaged_files, self.notes)
    }

    /// `merged` has the inputs already, if it is given.
    fn merge(&mut self, inputs: Vec<Input>, merged: Option<Merger>) -> Document {
        let counts: BTreeSet<_> = inputs.iter().map(Input::run_count).collect();
        match Vec::from_iter(counts)[..] {
            [Some(count)] => return merge_run_by_run(inputs, count),
            [_, _, ..] => self.notes.push(
                "the files were not all repeated as often, so their means are merged, and the noise is not known".to_owned(),
            ),
            _ => {}
        }
        let merger = merged.unwrap_or_else(|| {
            let mut merger = Merger::default();
            for input in inputs {
                match input {
                    Input::Kept(results) => merger.add(*results),
                    Input::File(path) => match super::live::read::latest(&path) {
                        Ok(results) => merger.add(results),
                        Err(error) => self.note_damage(error.to_string()),
                    },
                }
            }
            merger
        });
        merger.into_report()
    }

    fn merge_as_repeats(&mut self, inputs: Vec<Input>, runs: &[Vec<usize>]) -> Document {
        let mut inputs: Vec<_> = inputs.into_iter().map(Some).collect();
        let (mut repeats, mut kinds, mut files) = (Repeats::default(), BTreeSet::new(), 0);
        for run in runs {
            let report = self.merge(run.iter().filter_map(|at| inputs[*at].take()).collect(), None);
            if repeats.count() + report.run_count().unwrap_or(1) > MOST_RUNS {
                self.notes.push(format!("runs after the first {} are left out", repeats.count()));
                break;
            }
            files += run.len();
            let ranks = report.inputs.as_ref().map(|inputs| inputs.ranks.len());
            let Origin { command, domain, machine, .. } = report.origin.clone();
            kinds.insert((command, ranks, domain, machine.and_then(|machine| machine.cpu)));
            report.into_runs().for_each(|run| repeats.add(run));
        }
        self.notes.extend((kinds.len() > 1).then(|| {
            "the runs differ in their commands, numbers of ranks, modes or CPUs, yet are taken as repeats".into()
        }));
        let mut report = repeats.finish().unwrap_or_default();
        report.inputs.iter_mut().for_each(|inputs| inputs.files = files);
        report
    }

    fn into_saved_report(mut self) -> Result<Document, Vec<String>> {
        match (&self.saved_reports[..], self.first_saved_report) {
            (_, None) => {}
            ([_], Some(report)) if report.inputs.is_some() => {
                return Ok(with_findings(report, self.damaged_files, self.notes));
            }
            ([path], _) => self.notes.push(format!("{} is a damaged report", path.display())),
            (several, _) => self.notes.push(format!(
                "{} and {} are reports, which cannot be merged; name one, or their result files",
                several[0].display(),
                several[1].display()
            )),
        }
        Err(self.notes)
    }
}

impl Input {
    fn run_count(&self) -> Option<usize> {
        if let Self::Kept(results) = self { results.run_count() } else { None }
    }
}

/// Merges the first run of each file, then the second, and so on.
fn merge_run_by_run(inputs: Vec<Input>, count: usize) -> Document {
    let split = |input| if let Input::Kept(results) = input { Some(results.split()) } else { None };
    let (files, mut repeats) =
        (Vec::from_iter(inputs.into_iter().filter_map(split)), Repeats::default());
    for at in 0..count {
        let mut merger = Merger::default();
        files.iter().for_each(|file| merger.add(file.run(at)));
        repeats.add(merger.into_report());
    }
    repeats.finish().unwrap_or_default()
}

fn with_findings(mut report: Document, damaged_files: usize, notes: Vec<String>) -> Document {
    if let Some(inputs) = &mut report.inputs {
        inputs.damaged_files = inputs.damaged_files.saturating_add(damaged_files);
        // The first release's reports have only the list.
        inputs.missing_rank_count =
            inputs.missing_rank_count.max(inputs.missing_ranks.len() as u64);
    }
    report.notes.splice(..0, notes);
    report
}

fn left_out(path: &Path, why: &str) -> String {
    format!("{} is left out: {why}", path.display())
}
