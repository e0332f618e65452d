//! Merged results as CSV: one row for each value.

use std::io::{self, Write};

use super::summary::{Entry, Figure, Summary, plain_value};
use crate::Kind;
use crate::event::measure::{Measure, Number};

const COLUMNS: [&str; 12] = [
    "name", "value", "unit", "status", "coverage", "kind", "scope", "min", "max", "region",
    "calls", "seconds",
];
const SPREAD_COLUMNS: [&str; 5] = ["ranks", "rank_min", "rank_mean", "rank_max", "imbalance"];

/// The columns after those that every table has.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::cli) enum Extra {
    Spread,
    IntervalEnd,
}

/// What the rows of one region, one interval or the totals have in common.
#[derive(Default)]
pub(in crate::cli) struct Context {
    pub(in crate::cli) region: String,
    pub(in crate::cli) calls: Option<u64>,
    pub(in crate::cli) seconds: Option<f64>,
    pub(in crate::cli) interval_end: Option<f64>,
}

pub(in crate::cli) struct Rows<W: Write> {
    table: csv::Writer<W>,
    extra: Extra,
}

impl<W: Write> Rows<W> {
    pub(in crate::cli) fn new(out: W, extra: Extra) -> Self {
        Self { table: csv::Writer::from_writer(out), extra }
    }

    pub(in crate::cli) fn header(&mut self) -> io::Result<()> {
        let extra: &[&str] = match self.extra {
            Extra::Spread => &SPREAD_COLUMNS,
            Extra::IntervalEnd => &["interval_end"],
        };
        self.table.write_record(COLUMNS.iter().chain(extra)).map_err(io_error)?;
        self.table.flush()
    }

    pub(in crate::cli) fn summary(&mut self, summary: &Summary) -> io::Result<()> {
        let context = Context { seconds: summary.seconds, ..Context::default() };
        self.section(&context, summary.time.iter().chain(&summary.totals), &summary.derived)?;
        for node in &summary.regions {
            let context = Context {
                region: joined(&node.path),
                calls: Some(node.calls),
                seconds: node.wall.number.map(Number::to_f64),
                interval_end: None,
            };
            self.section(&context, node.entries(), &node.derived)?;
        }
        Ok(())
    }

    pub(in crate::cli) fn section<'a>(
        &mut self,
        context: &Context,
        entries: impl IntoIterator<Item = &'a Entry>,
        figures: &[Figure],
    ) -> io::Result<()> {
        for entry in entries {
            self.row(context, entry, entry.value.kind.name())?;
        }
        for figure in figures {
            self.row(context, &figure.value.clone().into(), "derived")?;
        }
        self.table.flush()
    }

    /// A sentence in the `name` column, of the kind `note`.
    pub(in crate::cli) fn note(&mut self, note: &str) -> io::Result<()> {
        let value = plain_value(note, "", Kind::Counter, Measure::NOT_COUNTED);
        self.row(&Context::default(), &value.into(), "note")?;
        self.table.flush()
    }

    fn row(&mut self, context: &Context, entry: &Entry, kind: &str) -> io::Result<()> {
        let value = &entry.value;
        let seconds = value.window.map(|window| window.seconds).or(context.seconds);
        let common = (
            (
                inert(&value.name),
                value.value,
                inert(&value.unit),
                value.status.name(),
                value.coverage,
            ),
            (kind, value.scope.name(), value.min, value.max),
            (inert(&context.region), context.calls, seconds),
        );
        let written = match (self.extra, &entry.spread) {
            (Extra::IntervalEnd, _) => self.table.serialize((common, context.interval_end)),
            (Extra::Spread, None) => self.table.serialize((common, [""; SPREAD_COLUMNS.len()])),
            (Extra::Spread, Some(s)) => {
                self.table.serialize((common, s.count, s.min, s.mean, s.max, s.imbalance))
            }
        };
        written.map_err(io_error)
    }
}

/// Keeps the kind, by which a closed pipe is known.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

/// `outer/inner`. A slash or backslash within a name gets a backslash before it.
fn joined(path: &[String]) -> String {
    let escaped = |name: &String| name.replace('\\', r"\\").replace('/', r"\/");
    path.iter().map(escaped).collect::<Vec<_>>().join("/")
}

/// A spreadsheet would run a cell that starts like a formula.
fn inert(text: &str) -> String {
    let guard = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" };
    format!("{guard}{text}")
}
