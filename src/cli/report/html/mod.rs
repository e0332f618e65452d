//! The report as one page that needs no network and no scripts.

mod plots;

use super::Report;
use super::summary::{Branch, Entry, Figure, Node, Spread};
use super::words::{self, counted, printable, real};
use crate::event::measure::Number;
use crate::event::table;

const HOT_IMBALANCE: f64 = 0.2;
/// Browsers labour over more; the longest are shown.
const MOST_REGIONS: usize = 1000;
const MOST_NOTES: usize = 20;
const MOST_INDENTS: usize = 12;

pub(super) fn page(report: &Report) -> String {
    let summary = &report.summary;
    let program = report.command.first().and_then(|path| path.rsplit('/').next());
    let title =
        escaped(&program.map_or("Counters".to_owned(), |name| format!("Counters of {name}")));
    let command = escaped(&words::command_line(&report.command));
    let branches = longest(summary.branches());
    let compares = report.ranks.len() > 1;

    let mut body =
        format!("<h1>{title}</h1><code>{command}</code>{}{}", tiles(report), notes(report));
    if let Some(icicle) = plots::icicle(&branches, compares) {
        let about = "Each region is as wide as its time over all ranks and threads, with the regions inside it below.";
        body += &section("Where the time goes", about, &icicle);
    }
    if summary.time.is_some() || !summary.totals.is_empty() {
        let about = format!("The whole run, counted in {}.", words::modes(Some(&report.domain)));
        let entries = summary.time.iter().chain(&summary.totals);
        body += &section("Totals", &about, &values(report, entries, &summary.derived));
    }
    if !branches.is_empty() {
        let mut about = "A region includes those inside it. Open one for its counts.".to_owned();
        if summary.regions.len() > MOST_REGIONS {
            about += &format!(
                " These are the longest of {}; --json and --csv have all.",
                whole(summary.regions.len() as u64)
            );
        }
        body += &section("Regions", &about, &tree(report, &branches));
    }
    if !summary.marks.is_empty() {
        let rows = summary.marks.iter().take(MOST_REGIONS).map(|mark| {
            format!("<tr><th>{}<td>{}", escaped(&mark.path.join(" / ")), whole(mark.calls))
        });
        let table = format!(r#"<table class="alone">{}</table>"#, rows.collect::<String>());
        body += &section("Marks", "How often each point was passed.", &table);
    }
    let legend = "Imbalance is max / mean &minus; 1. In the plots by rank, bars start at zero and the dashed line is the mean; where a column holds several ranks, it is dark to the least and pale to the largest. Socket and device counters are counted once, however many ranks saw them.";
    format!(
        r#"<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{}</style></head>
<body>{body}
<footer>{} Made by counters-report {} from {}.</footer></body></html>
"#,
        include_str!("page.css"),
        if compares { legend } else { "" },
        env!("CARGO_PKG_VERSION"),
        counted(report.files as u64, "file", "files"),
    )
}

fn escaped(text: &str) -> String {
    let text = printable(text).replace('&', "&amp;");
    text.replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn whole(count: u64) -> String {
    table::number(Number::Whole(count))
}

fn section(title: &str, about: &str, content: &str) -> String {
    format!("\n<section><h2>{title}</h2><p class=\"about\">{about}</p>\n{content}</section>")
}

impl Node {
    fn total_seconds(&self) -> f64 {
        self.seconds.map_or(0.0, |seconds| seconds.total)
    }

    fn time_spread(&self) -> Option<&Spread> {
        self.time.as_ref()?.spread.as_ref()
    }

    fn imbalance(&self) -> Option<f64> {
        self.time.as_ref()?.comparison()?.imbalance
    }
}

/// The longest regions, with those around them.
fn longest(branches: Vec<Branch<'_>>) -> Vec<Branch<'_>> {
    let seconds = |at: &usize| branches[*at].node.map_or(0.0, Node::total_seconds);
    let mut order: Vec<usize> = (0..branches.len()).collect();
    order.sort_by(|a, b| seconds(b).total_cmp(&seconds(a)));
    let mut is_shown = vec![false; branches.len()];
    order.iter().take(MOST_REGIONS).for_each(|at| is_shown[*at] = true);
    let mut needs_parent_above = 0;
    for (branch, is_shown) in branches.iter().zip(&mut is_shown).rev() {
        *is_shown |= branch.depth < needs_parent_above;
        if *is_shown {
            needs_parent_above = branch.depth;
        }
    }
    branches
        .into_iter()
        .zip(is_shown)
        .filter_map(|(branch, is_shown)| is_shown.then_some(branch))
        .collect()
}

/// The region whose slowest rank is furthest behind the mean, which is where balancing gains most.
fn most_uneven(report: &Report) -> Option<&Node> {
    let lost = |node: &Node| node.time_spread().map_or(0.0, |time| time.max.to_f64() - time.mean);
    let compared = report.summary.regions.iter().filter(|node| node.imbalance().is_some());
    compared.max_by(|a, b| lost(a).total_cmp(&lost(b)))
}

fn tiles(report: &Report) -> String {
    let tile = |figure: String, caption: String| {
        format!(r#"<div class="tile"><b>{figure}</b><small>{}</small></div>"#, escaped(&caption))
    };
    let mut place = format!("on {}", counted(report.hosts as u64, "host", "hosts"));
    if !report.missing_ranks.is_empty() {
        place += &format!(", {} missing", report.missing_ranks.len());
    }
    let mut tiles = tile(report.membership(), place);
    let summary = &report.summary;
    tiles.extend(
        summary.seconds.map(|seconds| tile(format!("{} s", real(seconds)), "wall time".into())),
    );
    if !summary.regions.is_empty() {
        let calls = summary.regions.iter().map(|node| node.calls).fold(0, u64::saturating_add);
        let regions = counted(summary.regions.len() as u64, "region", "regions");
        tiles += &tile(regions, counted(calls, "call", "calls"));
    }
    if let Some(node) = most_uneven(report)
        && let Some(time) = node.time_spread()
    {
        let slowest =
            time.max_rank.map(|rank| format!(", rank {rank} slowest")).unwrap_or_default();
        let [.., imbalance] = time.cells();
        tiles += &tile(format!("{imbalance} imbalance"), format!("in {}{slowest}", node.name()));
    }
    format!(r#"<div class="tiles">{tiles}</div>"#)
}

fn notes(report: &Report) -> String {
    let notes = &report.summary.notes;
    if notes.is_empty() {
        return String::new();
    }
    let shown = notes.iter().take(MOST_NOTES).map(|note| format!("<li>{}", escaped(note)));
    let more =
        (notes.len() > MOST_NOTES).then(|| format!("<li>and {} more", notes.len() - MOST_NOTES));
    let items: String = shown.chain(more).collect();
    format!(
        r#"<section class="notes"><h2>Before you trust these numbers</h2><ul>{items}</ul></section>"#
    )
}

fn imbalance_class(spread: &Spread) -> &'static str {
    if spread.imbalance >= Some(HOT_IMBALANCE) { r#" class="hot""# } else { "" }
}

/// A table of events, and the figures that follow from them.
fn values<'a>(
    report: &Report,
    entries: impl Iterator<Item = &'a Entry>,
    figures: &[Figure],
) -> String {
    let mut html = match report.ranks.len() {
        1 => r#"<table class="alone"><thead><tr><th>Event<th>Value<th><tbody>"#,
        _ => r#"<table><thead><tr><th>Event<th>Sum<th><th>Min<th>Mean<th>Max<th>Imbalance<th class="plotted">By rank<tbody>"#,
    }
    .to_owned();
    for entry in entries {
        let value = &entry.value;
        let (name, unit, number) =
            (escaped(&value.name), escaped(&value.unit), table::value(&value.measure()));
        html += &format!(
            "\n<tr><th>{name}<small>{}</small><td>{number}<td class=\"unit\">{unit}",
            entry.remarks()
        );
        if let Some(spread) = entry.comparison() {
            let ([min, mean, max, imbalance], class) = (spread.cells(), imbalance_class(spread));
            let plot = plots::by_rank(spread, &report.ranks, &value.unit);
            html += &format!("<td>{min}<td>{mean}<td>{max}<td{class}>{imbalance}<td>{plot}");
        } else if report.ranks.len() > 1 {
            html += r#"<td colspan="5">"#;
        }
    }
    let figure = |Figure { value, formula, .. }: &Figure| {
        let (formula, name, unit) = (escaped(formula), escaped(&value.name), escaped(&value.unit));
        let estimate = table::estimate(&value.measure()).map(|note| format!(" ({note})"));
        format!(
            r#"<div title="{formula}"><b>{}</b> <span class="unit">{unit}</span><small>{name}{}</small></div>"#,
            table::value(&value.measure()),
            estimate.unwrap_or_default(),
        )
    };
    html += "</table>";
    if !figures.is_empty() {
        html += &format!(
            r#"<div class="figures">{}</div>"#,
            figures.iter().map(figure).collect::<String>()
        );
    }
    html
}

fn tree(report: &Report, branches: &[Branch<'_>]) -> String {
    let compares = report.ranks.len() > 1;
    let times = branches.iter().filter_map(|branch| branch.node?.time_spread());
    let longest = times.map(|time| time.max.to_f64()).fold(0.0, f64::max);
    let opened = most_uneven(report).or_else(|| branches.iter().find_map(|branch| branch.node));
    let (class, columns): (_, &[_]) = match compares {
        true => (
            "tree compares",
            &[
                "Region",
                "Calls",
                "Ranks",
                "Mean, s",
                "Min, mean and max time",
                "Imbalance",
                "Time by rank",
            ],
        ),
        false => ("tree", &["Region", "Calls", "Time, s", ""]),
    };
    let heads: String = columns.iter().map(|column| format!("<span>{column}</span>")).collect();
    let mut html = format!(r#"<div class="{class}"><div class="row head">{heads}</div>"#);
    for (at, &Branch { depth, name, node }) in branches.iter().enumerate() {
        let name = format!(
            r#"<span style="padding-left:{}px">{}</span>"#,
            18 * depth.min(MOST_INDENTS),
            escaped(name)
        );
        let Some(node) = node else {
            html += &format!(
                "\n<div class=\"row open-ended\" id=\"r{at}\">{name}<small>never finished</small></div>"
            );
            continue;
        };
        let mut cells = format!("{name}<span>{}</span>", whole(node.calls));
        if compares {
            cells += &format!("<span>{}</span>", whole(node.ranks.unwrap_or(1) as u64));
        }
        if let Some(time) = node.time_spread() {
            cells += &format!("<span>{}</span>{}", real(time.mean), plots::range(time, longest));
            if compares {
                let [.., imbalance] =
                    if time.count > 1 { time.cells() } else { Default::default() };
                let plot = plots::by_rank(time, &report.ranks, "s");
                cells += &format!("<span{}>{imbalance}</span>{plot}", imbalance_class(time));
            }
        }
        let open =
            if opened.is_some_and(|opened| std::ptr::eq(opened, node)) { " open" } else { "" };
        let counts = values(report, node.entries(), &node.derived);
        html += &format!(
            "\n<details{open}><summary class=\"row\">{cells}</summary><div class=\"inside\" id=\"r{at}\">{counts}</div></details>"
        );
    }
    html + "</div>"
}
