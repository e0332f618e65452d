//! The page's plots, drawn without scripts.

use super::{HOT_IMBALANCE, escaped};
use crate::cli::report::members::Member;
use crate::cli::report::summary::{Branch, Node, Spread};
use crate::cli::report::words::real;

/// With more ranks than this, a column stands for several.
const MOST_SINGLE_BARS: usize = 32;
const MOST_COLUMNS: usize = 60;
const HEIGHT: f64 = 100.0;

const ICICLE_ROW_PIXELS: usize = 30;
const MOST_ICICLE_ROWS: usize = 12;
const NOTICEABLE_IMBALANCE: f64 = 0.05;

/// Each rank's share as a bar from zero, with the mean as a line.
pub(super) fn by_rank(spread: &Spread, members: &[Member], unit: &str) -> String {
    let top = spread.max.to_f64();
    let height = |value: f64| if top > 0.0 { (value / top).max(0.0) * HEIGHT } else { 0.0 };
    let columns = members.len().min(MOST_COLUMNS);
    let mut ranges: Vec<Option<(f64, f64)>> = vec![None; columns];
    for share in &spread.shares {
        let range = &mut ranges[share.member as usize * columns / members.len()];
        let (least, most) = range.unwrap_or((share.value, share.value));
        *range = Some((least.min(share.value), most.max(share.value)));
    }
    let ranges =
        || ranges.iter().enumerate().filter_map(|(column, range)| Some((column, (*range)?)));

    let mut svg = format!(
        r#"<svg viewBox="0 0 {columns} {HEIGHT}" preserveAspectRatio="none" role="img" aria-label="each rank's share">"#
    );
    if members.len() <= MOST_SINGLE_BARS {
        for (column, (_, value)) in ranges() {
            let is_top = value == top && spread.imbalance >= Some(HOT_IMBALANCE);
            let (class, member) = (if is_top { r#" class="top""# } else { "" }, &members[column]);
            let title =
                escaped(&format!("{} on {}: {} {unit}", member.label(), member.host, real(value)));
            svg += &format!(
                r#"<rect{class} x="{column}.08" y="{:.1}" width=".84" height="{HEIGHT}"><title>{title}</title></rect>"#,
                HEIGHT - height(value)
            );
        }
    } else {
        let outline = |side: fn((f64, f64)) -> f64| -> String {
            let bar = |(column, range)| {
                format!("M{column} {HEIGHT}v-{:.0}h1V{HEIGHT}", height(side(range)))
            };
            ranges().map(bar).collect()
        };
        let (most, least) = (outline(|range| range.1), outline(|range| range.0));
        svg += &format!(r#"<path class="most" d="{most}"/><path d="{least}"/>"#);
    }
    let mean = HEIGHT - height(spread.mean);
    svg + &format!(r#"<line x1="0" x2="{columns}" y1="{mean:.1}" y2="{mean:.1}"/></svg>"#)
}

/// The mean as a bar and the extremes as a whisker, on a scale that ends at `longest`.
pub(super) fn range(spread: &Spread, longest: f64) -> String {
    let percent = |value: f64| if longest > 0.0 { 100.0 * value / longest } else { 0.0 };
    let (min, max) = (percent(spread.min.to_f64()), percent(spread.max.to_f64()));
    let whisker = format!(r#"<u style="left:{min:.2}%;width:{:.2}%"></u>"#, max - min);
    let whisker = if spread.count > 1 { &whisker } else { "" };
    format!(
        r#"<div class="range"><i style="width:{:.2}%"></i>{whisker}</div>"#,
        percent(spread.mean)
    )
}

/// The tree from the top down, each region as wide as its time. `None` if there are no times.
pub(super) fn icicle(branches: &[Branch<'_>], compares: bool) -> Option<String> {
    // From the leaves up. A region's threads can take longer together than the region did.
    let mut widths = vec![0.0; branches.len()];
    let mut inside = vec![0.0; branches.iter().map(|branch| branch.depth + 2).max()?];
    for (at, branch) in branches.iter().enumerate().rev() {
        let children = std::mem::take(&mut inside[branch.depth + 1]);
        widths[at] = branch.node.map_or(0.0, Node::total_seconds).max(children);
        inside[branch.depth] += widths[at];
    }
    let whole = Some(inside[0]).filter(|whole| *whole > 0.0)?;

    let outermost = branches.iter().zip(&widths).filter(|(branch, _)| branch.depth == 0);
    let all_seconds: f64 =
        outermost.map(|(branch, width)| branch.node.map_or(*width, Node::total_seconds)).sum();
    let all_seconds = if all_seconds > 0.0 { all_seconds } else { whole };

    let (mut cells, mut rows) = (String::new(), 1);
    let mut next_left = vec![0.0; inside.len()];
    for (at, &Branch { depth, name, node }) in branches.iter().enumerate() {
        let (left, width) = (next_left[depth], 100.0 * widths[at] / whole);
        (next_left[depth], next_left[depth + 1]) = (left + width, left);
        if depth >= MOST_ICICLE_ROWS || width < 0.15 {
            continue;
        }
        rows = rows.max(depth + 1);
        let class = match node.and_then(Node::imbalance) {
            Some(HOT_IMBALANCE..) => "skewed",
            Some(NOTICEABLE_IMBALANCE..) => "uneven",
            _ => "even",
        };
        let share = |node: &Node| format!("{:.1}%", 100.0 * node.total_seconds() / all_seconds);
        let (name, share) = (escaped(name), node.map_or_else(|| "never finished".into(), share));
        cells += &format!(
            r##"<a href="#r{at}" class="{class}" title="{name}: {share}" style="left:{left:.2}%;width:{width:.2}%;top:{}px">{name} <span>{share}</span></a>"##,
            depth * ICICLE_ROW_PIXELS
        );
    }
    let (noticeable, hot) = (NOTICEABLE_IMBALANCE * 100.0, HOT_IMBALANCE * 100.0);
    let legend = format!(
        r#"<div class="legend">Imbalance<i class="even"></i>under {noticeable:.0}%<i class="uneven"></i>{noticeable:.0}% to {hot:.0}%<i class="skewed"></i>over {hot:.0}%</div>"#
    );
    let (pixels, legend) = (rows * ICICLE_ROW_PIXELS, if compares { &*legend } else { "" });
    Some(format!(r#"<div class="icicle" style="height:{pixels}px">{cells}</div>{legend}"#))
}
