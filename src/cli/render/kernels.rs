//! The wording that the text and the page share for GPU kernels.

use super::words::{counted, printable, shortened};
use crate::event::measure::Number;
use crate::event::table;
use crate::results::{Document, Kernel};

impl Kernel {
    /// Without `void` and, if it is long, without its middle.
    pub(super) fn short_name(&self) -> String {
        shortened(self.name.strip_prefix("void ").unwrap_or(&self.name))
    }

    /// Its share of `all` seconds, the time, the calls and the mean in microseconds.
    pub(super) fn cells(&self, all: f64) -> [String; 4] {
        let shown = |number: Option<f64>| number.map(Number::Real).map(table::number);
        let share =
            self.seconds.filter(|_| all > 0.0).map(|it| format!("{:.1}%", 100.0 * it / all));
        // Where only some runs have it, its mean number of calls may have been rounded up.
        let runs = self.time.as_ref().and_then(|time| time.runs.as_ref());
        let is_in_all = runs.and_then(|runs| runs.min).is_none_or(|least| least.to_f64() > 0.0);
        let mean = self.seconds.filter(|_| is_in_all).map(|it| 1e6 * it / self.calls.max(1) as f64);
        let calls = Some(table::number(Number::Whole(self.calls)));
        [share, shown(self.seconds), calls, shown(mean)].map(Option::unwrap_or_default)
    }

    /// What else there is to know of its calls and their time.
    pub(super) fn remarks(&self) -> String {
        let graphs = self.graph_calls.map(|calls| counted(calls, "call by a graph", "by graphs"));
        let bytes = self.bytes.map(|bytes| counted(bytes, "byte", "bytes"));
        let estimate = self.time.as_ref().and_then(|time| table::estimate(&time.measure()));
        let uneven = self.time.as_ref().and_then(|time| {
            let spread = time.rank_comparison()?;
            let [.., imbalance] = spread.cells();
            Some(format!("{} ranks, {imbalance} imbalance", spread.count))
        });
        let noise = self.time.as_ref().map(|time| time.noise().join(" ")).filter(|it| it != " ");
        [noise, graphs, bytes, estimate, uneven]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("; ")
    }
}

impl Document {
    pub(super) fn kernel_seconds(&self) -> f64 {
        self.kernels.iter().filter_map(|kernel| kernel.seconds).sum()
    }
}

/// The longest kernels as text, each with its counts below it.
pub(super) fn text(document: &Document) -> String {
    const MOST_ROWS: usize = 30;
    let (all, kernels) = (document.kernel_seconds(), &document.kernels);
    let head = ["  share", "time, s", "calls", "mean, us", "GPU", "kernel"].map(String::from);
    let mut rows = vec![head.to_vec()];
    for kernel in kernels.iter().take(MOST_ROWS) {
        let device = kernel.device.map(|device| device.to_string()).unwrap_or_default();
        let name = match kernel.remarks().as_str() {
            "" => kernel.short_name(),
            remarks => format!("{}  ({remarks})", kernel.short_name()),
        };
        rows.push(kernel.cells(all).into_iter().chain([device, name]).collect());
    }
    let table = table::layout(&rows, |column| column < 5);
    let indent = " ".repeat(table.find("kernel").unwrap_or(0) + 2);
    let mut lines = table.lines();
    let mut text = format!("GPU kernels\n{}\n", lines.next().unwrap_or_default());
    for (line, kernel) in lines.zip(kernels) {
        text.extend([line, "\n"]);
        let values = kernel.values.iter().chain(kernel.derived.iter().map(|it| &it.value));
        let cells = values.map(|value| {
            let (measure, unit) = (value.measure(), printable(&value.unit));
            let estimate = table::estimate(&measure).unwrap_or_default();
            let [deviation, range] = value.noise();
            vec![printable(&value.name), table::value(&measure), unit, deviation, range, estimate]
        });
        let values = table::layout(&cells.collect::<Vec<_>>(), |column| column == 1);
        text.extend(values.lines().flat_map(|line| [&indent, line, "\n"]));
    }
    if kernels.len() > MOST_ROWS {
        let more = counted((kernels.len() - MOST_ROWS) as u64, "shorter one", "shorter ones");
        text += &format!("  and {more}; --json and --csv have all\n");
    }
    text
}
