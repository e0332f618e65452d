//! The report as one page that needs no network and no scripts.

mod changes;
mod flame_graph;
mod functions;
mod icicle;
mod kernels;
mod markup;
mod plots;
mod roofline;
mod values;

use super::branches::Branch;
use super::words::{self, counted, real};
use crate::event::measure::Number;
use crate::results::compare::Comparison;
use crate::results::{Document, Inputs, Member, Region, Spread};
use markup::{escaped, imbalance_class, whole};

/// Browsers labour over more; the longest are shown.
const MOST_REGIONS: usize = 1000;
const MOST_NOTES: usize = 20;
const MOST_INDENTS: usize = 12;

pub(in crate::cli) fn page(report: &Document, comparison: Option<&Comparison>) -> String {
    let (origin, no_inputs) = (&report.origin, Inputs::default());
    let inputs = report.inputs.as_ref().unwrap_or(&no_inputs);
    let program = origin.command.first().and_then(|path| path.rsplit('/').next());
    let title =
        escaped(&program.map_or("Counters".to_owned(), |name| format!("Counters of {name}")));
    let command = escaped(&words::command_line(&origin.command));
    let branches = longest(report.branches());
    let compares = most_uneven(report).is_some() || inputs.ranks.len() > 1;
    let machine =
        origin.machine.as_ref().map(|it| format!("<small>{}</small>", escaped(&it.line())));

    let (machine, tiles, notes) =
        (machine.unwrap_or_default(), tiles(report, inputs), notes(report));
    let mut body = format!("<h1>{title}</h1><code>{command}</code>{machine}{tiles}{notes}");
    if let Some((about, changes)) = comparison.map(changes::draw) {
        body += &section("What changed", &about, &changes);
    }
    let run_seconds = report.time.as_ref().and_then(|time| time.value).map(Number::to_f64);
    if let Some(icicle) = icicle::draw(&branches, run_seconds) {
        let about = "Each region is as wide as the time that it took, on however many threads, with the regions inside it below. Regions that ran beside the others, as on worker threads, go on in a further band.";
        body += &section("Where the time goes", about, &icicle);
    }
    for chart in report.rooflines() {
        body += &section(chart.title(), &roofline::about(&chart), &roofline::draw(&chart));
    }
    if report.time.is_some() || !report.totals.is_empty() {
        let about =
            format!("The whole run, counted in {}.", words::modes(origin.domain.as_deref()));
        let totals = Vec::from_iter(report.time_and_totals());
        body += &section(
            "Totals",
            &about,
            &values::table(&totals, &report.derived, &inputs.ranks, &[]),
        );
    }
    if !branches.is_empty() {
        let mut about = "A region includes those inside it. Open one for its counts.".to_owned();
        if report.regions.len() > MOST_REGIONS {
            about += &format!(
                " These are the longest of {}; --json and --csv have all.",
                whole(report.regions.len() as u64)
            );
        }
        body += &section("Regions", &about, &tree(report, &inputs.ranks, &branches));
    }
    if let Some(graphs) = report.stacks.as_ref().and_then(functions::flame_graphs) {
        body += &section("Flame graph", functions::ABOUT_FLAME_GRAPHS, &graphs);
    }
    if !report.functions.is_empty() {
        let table = functions::of_run(&report.functions, &inputs.ranks);
        body += &section("Functions", &functions::about(&report.functions), &table);
    }
    if !report.kernels.is_empty() {
        let table = kernels::table(report, &inputs.ranks);
        body += &section("GPU kernels", &kernels::about(report), &table);
    }
    if !report.marks.is_empty() {
        let rows = report.marks.iter().take(MOST_REGIONS).map(|mark| {
            format!("<tr><th>{}<td>{}", escaped(&mark.path.join(" / ")), whole(mark.calls))
        });
        let table = format!(r#"<table class="alone">{}</table>"#, rows.collect::<String>());
        let more = if report.marks.len() > MOST_REGIONS { " JSON has the rest." } else { "" };
        body += &section("Marks", &format!("How often each point was passed.{more}"), &table);
    }
    let legend = "Imbalance is max / mean &minus; 1. In the plots by rank or thread, bars start at zero and the dashed line is the mean; where a column holds several, it is dark to the least and pale to the largest. Socket and device counters are counted once, however many ranks saw them.";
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
        counted(inputs.files as u64, "file", "files"),
    )
}

fn section(title: &str, about: &str, content: &str) -> String {
    format!("\n<section><h2>{title}</h2><p class=\"about\">{about}</p>\n{content}</section>")
}

fn by_rank(region: &Region) -> Option<&Spread> {
    region.time.as_ref()?.spread.as_deref()
}

/// The longest regions, with those around them.
fn longest(branches: Vec<Branch<'_>>) -> Vec<Branch<'_>> {
    let seconds = |at: &usize| branches[*at].region.map_or(0.0, Region::clock_seconds);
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

/// The region whose slowest rank or thread is furthest behind the mean, which is where balancing
/// gains most.
fn most_uneven(report: &Document) -> Option<(&Region, &Spread)> {
    let lost = |(_, time): &(&Region, &Spread)| time.max.to_f64() - time.mean;
    let compared = report.regions.iter().filter_map(|it| Some((it, it.most_uneven_time()?)));
    compared.max_by(|a, b| lost(a).total_cmp(&lost(b)))
}

fn tiles(report: &Document, inputs: &Inputs) -> String {
    let tile = |headline: String, caption: String| {
        format!(r#"<div class="tile"><b>{headline}</b><small>{}</small></div>"#, escaped(&caption))
    };
    let hosts = format!("on {}", inputs.places());
    let place = inputs.missing().map_or(hosts.clone(), |missing| format!("{hosts}, {missing}"));
    let mut tiles = tile(inputs.membership(), place);
    tiles.extend(
        report.seconds.map(|seconds| tile(format!("{} s", real(seconds)), "wall time".into())),
    );
    if let Some(count) = report.origin.repeats.filter(|count| *count > 1) {
        tiles +=
            &tile(counted(count as u64, "run", "runs"), "mean \u{b1} standard deviation".into());
    }
    if !report.regions.is_empty() {
        let calls = report.regions.iter().map(|region| region.calls).fold(0, u64::saturating_add);
        let regions = counted(report.regions.len() as u64, "region", "regions");
        tiles += &tile(regions, counted(calls, "call", "calls"));
    }
    if let Some((region, time)) = most_uneven(report) {
        let slowest = time.largest().map(|who| format!(", {who} slowest")).unwrap_or_default();
        let [.., imbalance] = time.cells();
        tiles += &tile(format!("{imbalance} imbalance"), format!("in {}{slowest}", region.name()));
    }
    format!(r#"<div class="tiles">{tiles}</div>"#)
}

fn notes(report: &Document) -> String {
    let notes = &report.notes;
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

fn tree(report: &Document, members: &[Member], branches: &[Branch<'_>]) -> String {
    let compares = members.len() > 1;
    let times = branches.iter().filter_map(|branch| by_rank(branch.region?));
    let longest = times.map(|time| time.max.to_f64()).fold(0.0, f64::max);
    let opened = most_uneven(report)
        .map(|(region, _)| region)
        .or_else(|| branches.iter().find_map(|branch| branch.region));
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
    for (at, &Branch { depth, name, region }) in branches.iter().enumerate() {
        let on_gpu = region.and_then(|region| region.gpu_seconds).map(real);
        let name = format!(
            r#"<span style="padding-left:{}px">{}{}</span>"#,
            18 * depth.min(MOST_INDENTS),
            escaped(name),
            on_gpu
                .map(|seconds| format!("<small>{seconds} s on the GPU</small>"))
                .unwrap_or_default()
        );
        let Some(region) = region else {
            html += &format!(
                "\n<div class=\"row open-ended\" id=\"r{at}\">{name}<small>never finished</small></div>"
            );
            continue;
        };
        let mut cells = format!("{name}<span>{}</span>", whole(region.calls));
        if compares {
            cells += &format!("<span>{}</span>", whole(region.ranks.unwrap_or(1) as u64));
        }
        if let Some(time) = by_rank(region) {
            cells += &format!("<span>{}</span>{}", real(time.mean), plots::range(time, longest));
            if compares {
                let [.., imbalance] =
                    if time.count > 1 { time.cells() } else { Default::default() };
                let plot = plots::by_rank(time, members, "s");
                cells += &format!("<span{}>{imbalance}</span>{plot}", imbalance_class(time));
            }
        }
        let open =
            if opened.is_some_and(|opened| std::ptr::eq(opened, region)) { " open" } else { "" };
        let (all, threads) =
            (Vec::from_iter(region.time_and_values()), region.by_thread.as_deref());
        let counts = values::table(&all, &region.derived, members, threads.unwrap_or_default())
            + &functions::of_region(&region.functions, members);
        html += &format!(
            "\n<details{open}><summary class=\"row\">{cells}</summary><div class=\"inside\" id=\"r{at}\">{counts}</div></details>"
        );
    }
    html + "</div>"
}
