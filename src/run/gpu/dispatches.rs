//! The CSV file with a row for each selected launch.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::path::{Path, PathBuf};

use crate::component::kernels::ActivityKind;
use crate::event::measure::{Measure, Number};
use crate::event::table::inert;
use crate::kernels::measure_of_launch;
use crate::kernels::reader::{Names, Report, Work};
use crate::{Error, Plan, Result};

const COLUMNS: [&str; 6] = ["dispatch", "kernel", "device", "rank", "region", "duration_ns"];

/// What makes a launch the same in each pass: its rank, number, GPU and name.
type Key = (Option<u32>, u64, usize, usize);

struct Row {
    kernel: std::rc::Rc<str>,
    region: String,
    duration_ns: Option<u64>,
    natives: Vec<Option<f64>>,
}

pub(super) struct Dispatches {
    table: csv::Writer<File>,
    path: PathBuf,
    failure: Option<csv::Error>,
    plan: Option<Plan>,
    counters: Vec<usize>,
    passes_begun: usize,
    /// How many passes that count are still to begin.
    passes_left: usize,
    /// The rows that wait for a later pass: from earlier ones, and from this.
    earlier: BTreeMap<Key, VecDeque<Row>>,
    present: BTreeMap<Key, VecDeque<Row>>,
    names: Vec<std::rc::Rc<str>>,
}

impl Dispatches {
    pub(super) fn create(path: &Path, plan: Option<Plan>, counting_passes: usize) -> Result<Self> {
        let file = File::create(path).map_err(|cause| unwritable(path, &cause))?;
        let mut table = csv::Writer::from_writer(file);
        let events = plan.iter().flat_map(Plan::events).map(|event| inert(&event.name));
        let failure = table.write_record(COLUMNS.map(String::from).into_iter().chain(events)).err();
        let (counters, earlier, present, names) = Default::default();
        let (path, passes_left) = (path.to_owned(), counting_passes);
        Ok(Self {
            table,
            path,
            failure,
            plan,
            counters,
            passes_begun: 0,
            passes_left,
            earlier,
            present,
            names,
        })
    }

    pub(super) fn begin_pass(&mut self, counters: &[usize]) {
        self.counters = counters.to_vec();
        self.passes_begun += 1;
        self.passes_left -= usize::from(!counters.is_empty());
        self.keep_present();
    }

    fn keep_present(&mut self) {
        for (key, rows) in std::mem::take(&mut self.present) {
            self.earlier.entry(key).or_default().extend(rows);
        }
    }

    pub(super) fn add(&mut self, names: &Names, work: &Work<'_>, report: &Report<'_>) {
        let is_timing =
            self.counters.is_empty() && self.passes_begun == 1 && !work.launch.is_filtered_out;
        let (duration_ns, values) = match report {
            Report::Counted { duration_ns, values } if !work.launch.is_filtered_out => {
                (*duration_ns, *values)
            }
            Report::Ran { kind: ActivityKind::Kernel, span, .. } if is_timing => {
                (Some(span.end - span.start), &[][..])
            }
            _ => return,
        };
        self.names.extend(names.kernels[self.names.len()..].iter().map(|name| inert(name).into()));
        let key = (work.process.rank, work.launch.index, work.gpu, work.name);
        let mut row =
            self.earlier.get_mut(&key).and_then(VecDeque::pop_front).unwrap_or_else(|| Row {
                kernel: self.names[work.name].clone(),
                region: inert(&names.region_of(work)),
                duration_ns,
                natives: vec![None; self.plan.as_ref().map_or(0, |plan| plan.natives().len())],
            });
        self.counters
            .iter()
            .zip(values)
            .for_each(|(at, value)| row.natives[*at] = row.natives[*at].or(*value));
        if self.passes_left > 0 {
            self.present.entry(key).or_default().push_back(row)
        } else {
            self.write(key, &row)
        }
    }

    fn write(&mut self, (rank, index, gpu, _): Key, row: &Row) {
        let values = self.plan.iter().flat_map(|plan| {
            let mut readings = plan.blank_readings();
            plan.evaluate(&mut readings, |at| {
                row.natives[at].map_or(Measure::NOT_COUNTED, |value| {
                    measure_of_launch(&plan.natives()[at], value)
                })
            });
            readings.iter().map(|reading| reading.measure.number).collect::<Vec<Option<Number>>>()
        });
        let cells = (
            index,
            &*row.kernel,
            gpu,
            rank,
            &row.region,
            row.duration_ns,
            values.collect::<Vec<_>>(),
        );
        self.failure = self.failure.take().or_else(|| self.table.serialize(cells).err());
    }

    /// Writes the launches that the last pass did not repeat.
    pub(super) fn finish(mut self) -> Result<()> {
        self.keep_present();
        for (key, rows) in std::mem::take(&mut self.earlier) {
            rows.iter().for_each(|row| self.write(key, row));
        }
        let written =
            self.failure.take().map_or_else(|| self.table.flush(), |error| Err(error.into()));
        written.map_err(|cause| unwritable(&self.path, &cause))
    }
}

fn unwritable(path: &Path, cause: &std::io::Error) -> Error {
    Error::system(format!("cannot write {}", path.display()), cause)
}
