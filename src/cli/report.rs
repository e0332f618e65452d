//! `counters-report`: merges result files into one report.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::render::{comparison, csv, folded, html, markdown, text, words};
use super::shell::{self, Failure};
use crate::Registry;
use crate::results::ceilings::Ceilings;
use crate::results::compare::Comparison;
use crate::results::compare::gate::{Direction, Gate};
use crate::results::file::AtomicFile;
use crate::results::merge::Runs;
use crate::results::report::Request;
use crate::results::{Document, REPORT, find};
use crate::trace;

/// Merge the result files of regions and of `counters-stat --json` into one report
///
/// Counters are summed over the ranks, and shown with their least, mean and largest share. Socket
/// and device counters are counted once, however many ranks saw them. A damaged file is named,
/// and the rest are still read. A report that was saved with --json can be opened again.
#[derive(clap::Parser)]
#[command(name = REPORT, version)]
struct Arguments {
    /// Result files, or folders to search for *.json; or one saved report
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Derive only this group's metrics [default: every metric whose events were counted]
    #[arg(short, long = "group", value_name = "GROUP")]
    groups: Vec<String>,
    /// Add up every run [default: where the same ranks were launched again, only the newest]
    #[arg(long, conflicts_with = "last_run")]
    all_runs: bool,
    /// Take the newest run alone
    #[arg(long)]
    last_run: bool,
    /// Take the runs as repeats of the same work, and give each value's mean and deviation
    #[arg(long, conflicts_with_all = ["all_runs", "last_run"])]
    repeats: bool,
    /// Print one JSON document
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print CSV, one row for each value
    #[arg(long)]
    csv: bool,
    /// Print Markdown, as for a pull request
    #[arg(long, conflicts_with_all = ["json", "csv"])]
    markdown: bool,
    /// Show each value's change since OLD: a result file, a saved report or a folder
    #[arg(long, value_name = "OLD")]
    baseline: Option<PathBuf>,
    /// Exit with 1 if this total grew by more, or was not counted. NAME@WHERE=5% is for a region,
    /// kernel or function, and WHERE may have * and ?. With repeats, noise does not fail it
    #[arg(long, value_name = "NAME=5%", requires = "baseline")]
    #[arg(value_parser = |text: &str| Gate::parse(text, Direction::Above))]
    fail_above: Vec<Gate>,
    /// As --fail-above, if it fell by more
    #[arg(long, value_name = "NAME=5%", requires = "baseline")]
    #[arg(value_parser = |text: &str| Gate::parse(text, Direction::Below))]
    fail_below: Vec<Gate>,
    /// Write one self-contained page with plots
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Draw the roofline under the ceilings in FILE [default: those that counters-ceilings saved]
    #[arg(long, value_name = "FILE")]
    ceilings: Option<PathBuf>,
    /// Merge the traces among the paths into one timeline
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Write the sampled stacks, folded, for flamegraph.pl or speedscope
    #[arg(long, value_name = "FILE")]
    folded: Option<PathBuf>,
    /// The event whose stacks are folded [default: the first]
    #[arg(long, value_name = "EVENT", requires = "folded")]
    folded_event: Option<String>,
    /// Exit with 1 if a file is damaged, a rank is missing, or a process lost regions
    #[arg(long)]
    strict: bool,
}

/// Runs the command.
pub fn main() -> ExitCode {
    shell::run(report)
}

fn report(arguments: Arguments) -> Result<ExitCode, Failure> {
    let groups = match Registry::global().reported_groups(&arguments.groups)? {
        named if named.is_empty() => Registry::global().groups()?,
        named => named,
    };
    let ceilings = arguments.ceilings.as_deref().map(Ceilings::read).transpose()?;
    let page = arguments.html.as_deref().map(prepare_page).transpose()?;
    let stacks = arguments.folded.as_deref().map(prepare_folded).transpose()?;
    let timeline = arguments.trace.as_deref().map(prepare_trace).transpose()?;
    let runs = match (arguments.all_runs, arguments.last_run) {
        _ if arguments.repeats => Runs::Repeats,
        (true, _) => Runs::All,
        (_, true) => Runs::Last,
        _ => Runs::Distinct,
    };
    let (paths, groups_are_named) = (&arguments.paths, !arguments.groups.is_empty());
    let wants_traces = timeline.is_some();
    let request = Request { paths, runs, groups: &groups, groups_are_named, wants_traces };
    let baseline =
        arguments.baseline.as_ref().map(|old| read_baseline(request, old)).transpose()?;
    let outcome = request.read();
    let mut has_damaged_trace = false;
    if let Some(timeline) = &timeline {
        let merged = trace::merge::merge(&outcome.traces, &outcome.other_runs, timeline)?;
        warn(&merged.notes);
        has_damaged_trace = merged.is_damaged;
        // Traces alone are enough, unless a report is asked for too.
        if let Err(notes) = &outcome.report
            && !(arguments.json || arguments.csv || arguments.markdown)
            && page.is_none()
            && baseline.is_none()
            && stacks.is_none()
        {
            warn(notes);
            let is_flawed = has_damaged_trace || !notes.is_empty();
            return Ok(ExitCode::from(u8::from(arguments.strict && is_flawed)));
        }
    }
    let mut report = outcome.report.map_err(|notes| {
        warn(&notes);
        let cure = "regions write them into $HWCOUNTERS_OUTPUT, and counters-stat with `--json -o FILE.json`";
        Failure::Failed(format!("no result file could be read; {cure}"))
    })?;
    let notes = report.find_ceilings(Registry::global().host(), ceilings);
    report.notes.extend(notes);
    let gates = [&arguments.fail_above[..], &arguments.fail_below].concat();
    let changes = baseline.as_ref().map(|old| Comparison::new(old, &report, &gates));
    if let Some(page) = &page {
        write(page, &html::page(&report, changes.as_ref()))?;
    }
    if let Some(stacks) = &stacks {
        let lines = folded::lines(&report, arguments.folded_event.as_deref());
        write(stacks, &lines.map_err(Failure::Usage)?)?;
    }
    warn(&report.notes);
    changes.iter().for_each(|changes| warn(&changes.warnings));

    let printed = print(&arguments, &report, changes.as_ref());
    changes.iter().for_each(|changes| warn(&Vec::from_iter(changes.objections())));
    let is_flawed = has_damaged_trace || baseline.iter().chain([&report]).any(is_flawed);
    let has_failed = arguments.strict && is_flawed
        || changes.iter().any(|changes| changes.failures().next().is_some());
    // A reader that has gone away must not turn a failure into success.
    printed.or_else(|cause| {
        if has_failed && cause.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(cause) }
    })?;
    Ok(ExitCode::from(u8::from(has_failed)))
}

fn read_baseline(request: Request<'_>, path: &PathBuf) -> Result<Document, Failure> {
    let paths = std::slice::from_ref(path);
    Request { paths, wants_traces: true, ..request }.read().report.map_err(|notes| {
        warn(&notes);
        let path = words::printable(&path.to_string_lossy());
        Failure::Failed(format!("the baseline {path} has no result that could be read"))
    })
}

fn print(arguments: &Arguments, report: &Document, changes: Option<&Comparison>) -> io::Result<()> {
    /// It is still a report, and so can be the next baseline.
    #[derive(serde::Serialize)]
    struct Compared<'a> {
        #[serde(flatten)]
        report: &'a Document,
        comparison: &'a Comparison,
    }
    let mut out = BufWriter::new(io::stdout().lock());
    let writes_file =
        [&arguments.html, &arguments.trace, &arguments.folded].iter().any(|it| it.is_some());
    match changes {
        Some(comparison) if arguments.json => {
            shell::write_json(&mut out, &Compared { report, comparison })?
        }
        Some(changes) if arguments.csv => comparison::write_csv(&mut out, changes)?,
        Some(changes) if arguments.markdown => {
            write!(out, "{}", markdown::comparison(changes, report))?
        }
        None if arguments.json => shell::write_json(&mut out, report)?,
        None if arguments.csv => {
            let rows = csv::Rows::new(&mut out, csv::Extra::Spread);
            let mut rows = rows
                .with_kernels(!report.kernels.is_empty())
                .with_runs(report.origin.repeats.is_some())
                .with_functions(!report.functions.is_empty());
            rows.header()?;
            rows.document(report)?;
        }
        None if arguments.markdown => write!(out, "{}", markdown::report(report))?,
        _ if writes_file => {}
        Some(changes) => write!(out, "{}", comparison::text(changes, &report.origin))?,
        None => write!(out, "{}", text::report(report))?,
    }
    out.flush()
}

fn write(to: &AtomicFile, text: &str) -> Result<(), Failure> {
    to.write(|file| file.write_all(text.as_bytes()))
        .map_err(|cause| Failure::Failed(format!("cannot write {}: {cause}", to.path().display())))
}

fn warn(notes: &[String]) {
    notes.iter().for_each(|note| shell::warn(REPORT, &words::printable(note)));
}

fn is_flawed(report: &Document) -> bool {
    let mut inputs = report.inputs.iter();
    report.lost || inputs.any(|inputs| inputs.damaged_files > 0 || inputs.missing_rank_count > 0)
}

fn prepare_page(file: &Path) -> Result<AtomicFile, Failure> {
    prepare_text(file, "--html", "name the page first, as in `--html report.html`")
}

fn prepare_folded(file: &Path) -> Result<AtomicFile, Failure> {
    prepare_text(file, "--folded", "name the new file first, as in `--folded stacks.txt`")
}

/// `--html *.json` would write the page over the first rank's results.
fn prepare_text(file: &Path, flag: &str, cure: &str) -> Result<AtomicFile, Failure> {
    if find::is_json(file) {
        return Err(Failure::Usage(format!("{flag} would write over {}; {cure}", file.display())));
    }
    Ok(AtomicFile::prepare(file)?)
}

fn prepare_trace(file: &Path) -> Result<AtomicFile, Failure> {
    if !trace::merge::may_replace(file) {
        let (file, cure) = (file.display(), "name a new file, as in `--trace merged.json`");
        return Err(Failure::Usage(format!("--trace would write over {file}; {cure}")));
    }
    Ok(AtomicFile::prepare(file)?)
}

/// Merges result files and writes the report in every format, for `fuzz/`.
#[cfg(fuzzing)]
pub fn fuzz(paths: &[PathBuf]) {
    let groups = &Registry::global().groups().unwrap();
    let request = Request {
        paths,
        runs: Runs::Distinct,
        groups,
        groups_are_named: false,
        wants_traces: false,
    };
    let Ok(report) = request.read().report else { return };
    let is_text = |text: &str| !text.contains(|c: char| c.is_control() && !"\n\t".contains(c));
    let assert_text = |text: String| assert!(is_text(&text), "{text:?}");
    assert_text(html::page(&report, None) + &text::report(&report) + &markdown::report(&report));
    let gate = Gate::parse("time@*=5%", Direction::Above).unwrap();
    let changes = Comparison::new(&report, &report, &[gate]);
    assert_text(html::page(&report, Some(&changes)) + &markdown::comparison(&changes, &report));
    assert_text(comparison::text(&changes, &report.origin));
    assert_text(folded::lines(&report, None).unwrap_or_default());
    csv::Rows::new(&mut io::sink(), csv::Extra::Spread).document(&report).unwrap();
    serde_json::to_writer(io::sink(), &report).unwrap();
    let regions = report.regions.iter().flat_map(|region| &region.values);
    // A saved report has its values as they were written.
    for value in report.totals.iter().chain(regions).filter(|_| paths.len() > 1) {
        assert!((0.0..=1.0).contains(&value.coverage), "{value:?}");
        assert_eq!(value.value.is_none(), value.status == crate::Status::NotCounted, "{value:?}");
        assert!(value.value.is_none_or(|number| number.to_f64().is_finite()), "{value:?}");
    }
}
