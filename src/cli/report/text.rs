//! Merged results as a table for the terminal.

use super::summary::{Branch, Entry, Figure, Summary};
use super::words::{counted, printable};
use crate::event::measure::Number;
use crate::event::table;

/// Deeper regions are not indented further, or their lines would be mostly spaces.
const MOST_INDENTS: usize = 32;

/// Rows that are aligned with each other, among headings that are not.
#[derive(Default)]
struct Page {
    rows: Vec<Vec<String>>,
    /// Each with the number of rows before it.
    headings: Vec<(usize, String)>,
    compares: bool,
}

impl Page {
    fn heading(&mut self, text: String) {
        self.headings.push((self.rows.len(), text));
    }

    fn entry(&mut self, depth: usize, entry: &Entry) {
        let value = &entry.value;
        let mut row = vec![
            indented(depth, &value.name),
            table::value(&value.measure()),
            printable(&value.unit),
        ];
        row.extend(entry.comparison().map(|spread| spread.cells()).unwrap_or_default());
        row.push(entry.remarks());
        self.rows.push(row);
    }

    fn section<'a>(
        &mut self,
        depth: usize,
        entries: impl Iterator<Item = &'a Entry>,
        figures: &[Figure],
    ) {
        entries.for_each(|entry| self.entry(depth, entry));
        figures.iter().for_each(|figure| self.entry(depth, &figure.value.clone().into()));
    }

    fn title(&mut self, title: &str) {
        if !self.rows.is_empty() || !self.headings.is_empty() {
            self.heading(String::new());
        }
        if self.compares {
            let columns = [title, "sum", "", "min", "mean", "max", "imbalance"];
            self.rows.push(columns.map(String::from).to_vec());
        } else {
            self.heading(title.to_owned());
        }
    }

    fn branch(&mut self, &Branch { depth, name, node }: &Branch<'_>) {
        let name = indented(depth + 1, name);
        let Some(node) = node else { return self.heading(format!("{name}  (never finished)")) };
        let mut facts = vec![counted(node.calls, "call", "calls")];
        let ranks = node.ranks.unwrap_or(1) as u64;
        facts.extend(self.compares.then(|| counted(ranks, "rank", "ranks")));
        let threads = node.threads.filter(|threads| *threads > ranks);
        facts.extend(threads.map(|threads| counted(threads, "thread", "threads")));
        self.heading(format!("{name}  ({})", facts.join(", ")));
        self.section(depth + 2, node.entries(), &node.derived);
    }

    fn finish(self) -> String {
        let table = table::layout(&self.rows, |column| matches!(column, 1 | 3..=6));
        let mut headings = self.headings.into_iter().peekable();
        let mut text = String::new();
        for (at, row) in table.lines().map(Some).chain([None]).enumerate() {
            while let Some((_, heading)) = headings.next_if(|(before, _)| *before <= at) {
                text.extend([&heading, "\n"]);
            }
            text.extend(row.into_iter().flat_map(|row| [row, "\n"]));
        }
        text
    }
}

fn indented(depth: usize, name: &str) -> String {
    "  ".repeat(depth.min(MOST_INDENTS)) + &printable(name)
}

/// A table whose columns stay in place from one interval to the next.
pub(in crate::cli) fn steady_lines(entries: &[Entry], figures: &[Figure]) -> String {
    let mut page = Page::default();
    page.section(0, entries.iter(), figures);
    page.rows.iter_mut().for_each(|row| row[1] = format!("{:>17}", row[1]));
    page.finish()
}

/// The totals, the region tree and the marks.
pub(in crate::cli) fn tables(summary: &Summary) -> String {
    let totals = || summary.time.iter().chain(&summary.totals);
    let mut all = totals().chain(summary.regions.iter().flat_map(|node| node.entries()));
    let mut page =
        Page { compares: all.any(|entry| entry.comparison().is_some()), ..Page::default() };
    if totals().next().is_some() {
        if page.compares || !summary.regions.is_empty() {
            page.title("Totals");
        }
        page.section(1, totals(), &summary.derived);
    }
    if !summary.regions.is_empty() {
        page.title("Regions");
        summary.branches().iter().for_each(|branch| page.branch(branch));
    }
    if !summary.marks.is_empty() {
        page.compares = false;
        page.title("Marks");
        for mark in &summary.marks {
            let calls = table::number(Number::Whole(mark.calls));
            page.rows.push(vec![indented(1, &mark.path.join(" / ")), calls]);
        }
    }
    page.finish()
}
