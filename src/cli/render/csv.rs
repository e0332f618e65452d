//! A document as CSV: one row for each value.

use std::io::{self, Write};

use crate::Kind;
use crate::event::measure::{Measure, Number};
use crate::event::table::inert;
use crate::results::functions::Function;
use crate::results::{CpuPart, Document, Metric, Spread, Value};

const COLUMNS: [&str; 12] = [
    "name", "value", "unit", "status", "coverage", "kind", "scope", "min", "max", "region",
    "calls", "seconds",
];
const SPREAD_COLUMNS: [&str; 10] = [
    "ranks",
    "rank_min",
    "rank_mean",
    "rank_max",
    "imbalance",
    "threads",
    "thread_min",
    "thread_mean",
    "thread_max",
    "thread_imbalance",
];
/// The last columns, where functions were sampled.
const FUNCTION_COLUMNS: [&str; 8] =
    ["function", "inlined_into", "library", "file", "line", "part", "samples", "share"];

const KERNEL_COLUMNS: [&str; 2] = ["kernel", "device"];
const RUN_COLUMNS: [&str; 4] = ["runs", "stddev", "run_min", "run_max"];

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
    pub(in crate::cli) kernel: (String, Option<u32>),
    pub(in crate::cli) calls: Option<u64>,
    pub(in crate::cli) seconds: Option<f64>,
    pub(in crate::cli) interval_end: Option<f64>,
    /// The cells from `function` to `part`.
    pub(in crate::cli) function: [String; 6],
}

pub(in crate::cli) struct Rows<W: Write> {
    table: csv::Writer<W>,
    extra: Extra,
    has_kernels: bool,
    has_runs: bool,
    has_functions: bool,
}

impl<W: Write> Rows<W> {
    pub(in crate::cli) fn new(out: W, extra: Extra) -> Self {
        Self {
            table: csv::Writer::from_writer(out),
            extra,
            has_kernels: false,
            has_runs: false,
            has_functions: false,
        }
    }

    pub(in crate::cli) fn with_kernels(self, has_kernels: bool) -> Self {
        Self { has_kernels, ..self }
    }

    /// Ends each row with the statistics of repeated runs.
    pub(in crate::cli) fn with_runs(self, has_runs: bool) -> Self {
        Self { has_runs, ..self }
    }

    pub(in crate::cli) fn with_functions(self, has_functions: bool) -> Self {
        Self { has_functions, ..self }
    }

    pub(in crate::cli) fn header(&mut self) -> io::Result<()> {
        let extra: &[&str] = match self.extra {
            Extra::Spread => &SPREAD_COLUMNS,
            Extra::IntervalEnd => &["interval_end"],
        };
        let last = FUNCTION_COLUMNS.iter().filter(|_| self.has_functions);
        let extra = extra.iter().chain(KERNEL_COLUMNS.iter().filter(|_| self.has_kernels));
        let runs = RUN_COLUMNS.iter().filter(|_| self.has_runs);
        self.table
            .write_record(COLUMNS.iter().chain(extra).chain(runs).chain(last))
            .map_err(io_error)?;
        self.table.flush()
    }

    pub(in crate::cli) fn document(&mut self, document: &Document) -> io::Result<()> {
        let context = Context { seconds: document.seconds, ..Context::default() };
        self.section(&context, document.time_and_totals(), &document.derived)?;
        self.by_cpu(context, &document.by_cpu)?;
        for kernel in &document.kernels {
            let context = Context {
                kernel: (inert(&kernel.name), kernel.device),
                calls: Some(kernel.calls),
                seconds: kernel.seconds,
                ..Context::default()
            };
            self.section(&context, kernel.time.iter().chain(&kernel.values), &kernel.derived)?;
        }
        for region in &document.regions {
            let context = Context {
                region: joined(&region.path),
                calls: Some(region.calls),
                seconds: region.wall().number.map(Number::to_f64),
                ..Context::default()
            };
            let on_gpu = region.gpu_seconds.map(|it| Value {
                name: "gpu_seconds".into(),
                runs: region.gpu_seconds_runs.clone(),
                ..Value::time(it)
            });
            self.section(&context, region.time_and_values().chain(&on_gpu), &region.derived)?;
            self.functions(&context.region, "", &region.functions)?;
        }
        self.functions("", "", &document.functions)
    }

    fn functions(&mut self, region: &str, outer: &str, functions: &[Function]) -> io::Result<()> {
        for function in functions {
            let (file, line) = (function.file.as_deref(), function.line.map(|it| it.to_string()));
            let context = |part| Context {
                region: region.to_owned(),
                function: [
                    &function.name,
                    outer,
                    &function.library,
                    file.unwrap_or(""),
                    line.as_deref().unwrap_or(""),
                    part,
                ]
                .map(inert),
                ..Context::default()
            };
            self.section(&context("self"), &function.values, &function.derived)?;
            self.section(&context("inclusive"), &function.inclusive, &[])?;
            self.functions(region, &function.name, &function.inlined)?;
        }
        Ok(())
    }

    /// Each part's name stands in the column for a region's.
    pub(in crate::cli) fn by_cpu(
        &mut self,
        mut context: Context,
        parts: &[CpuPart],
    ) -> io::Result<()> {
        parts.iter().try_for_each(|part| {
            context.region.clone_from(&part.name);
            self.section(&context, &part.values, &part.derived)
        })
    }

    pub(in crate::cli) fn section<'a>(
        &mut self,
        context: &Context,
        values: impl IntoIterator<Item = &'a Value>,
        metrics: &[Metric],
    ) -> io::Result<()> {
        for value in values {
            self.row(context, value, value.kind.name())?;
        }
        for metric in metrics {
            self.row(context, &metric.value, "derived")?;
        }
        self.table.flush()
    }

    /// A sentence in the `name` column, of the kind `note`.
    pub(in crate::cli) fn note(&mut self, note: &str) -> io::Result<()> {
        let value = Value::plain(note, "", Kind::Counter, Measure::NOT_COUNTED);
        self.row(&Context::default(), &value, "note")?;
        self.table.flush()
    }

    fn row(&mut self, context: &Context, value: &Value, kind: &str) -> io::Result<()> {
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
        let kernel = Vec::from_iter(self.has_kernels.then_some(&context.kernel));
        let cells = |spread: &Option<Box<Spread>>| {
            let it = spread.as_deref();
            let (min, mean, max) = (it.map(|it| it.min), it.map(|it| it.mean), it.map(|it| it.max));
            (it.map(|it| it.count), min, mean, max, it.and_then(|it| it.imbalance))
        };
        let last = Vec::from_iter(self.has_functions.then_some((
            &context.function,
            value.samples,
            value.share,
        )));
        let it = value.runs.as_deref();
        let extremes = (it.and_then(|it| it.min), it.and_then(|it| it.max));
        let runs = [(it.map(|it| it.count), it.and_then(|it| it.stddev), extremes)];
        let runs = &runs[..usize::from(self.has_runs)];
        let written = match self.extra {
            Extra::IntervalEnd => {
                self.table.serialize((common, context.interval_end, kernel, runs, last))
            }
            Extra::Spread => self.table.serialize((
                common,
                cells(&value.spread),
                cells(&value.thread_spread),
                kernel,
                runs,
                last,
            )),
        };
        written.map_err(io_error)
    }
}

/// Keeps the kind, by which a closed pipe is known.
pub(super) fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

/// `outer/inner`. A slash or backslash within a name gets a backslash before it.
pub(super) fn joined(path: &[String]) -> String {
    let escaped = |name: &String| name.replace('\\', r"\\").replace('/', r"\/");
    path.iter().map(escaped).collect::<Vec<_>>().join("/")
}
