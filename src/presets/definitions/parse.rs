//! From the text of a file to its definitions, with the line of every mistake.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use toml::Spanned;

use super::user_preset::UserPreset;
use crate::event::formula::Formula;
use crate::presets::groups::{Group, Metric, SECONDS};
use crate::presets::location::Location;
use crate::{Preset, Result};

const MAX_NAME_BYTES: usize = 128;
/// Of a group's metrics and events together.
const MAX_MEMBERS: usize = 256;

type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    presets: BTreeMap<Text, WrittenPreset>,
    #[serde(default)]
    groups: BTreeMap<Text, WrittenGroup>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { formula = \"A + B\" }")]
struct WrittenPreset {
    formula: Text,
    description: Option<String>,
    unit: Option<String>,
    caveat: Option<String>,
    #[serde(default)]
    signed: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `figures` or `events`")]
struct WrittenGroup {
    #[serde(default)]
    description: String,
    caveat: Option<String>,
    #[serde(default)]
    events: Vec<String>,
    #[serde(default, rename = "figures")]
    metrics: Vec<WrittenMetric>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { name = \"N\", formula = \"A / B\" }")]
struct WrittenMetric {
    name: Text,
    formula: Text,
    #[serde(default)]
    unit: String,
    instead_of: Option<Text>,
}

pub(super) fn parse(file: &str, text: &str) -> Result<(Vec<UserPreset>, Vec<Group>)> {
    let reader = Reader { file, newlines: text.match_indices('\n').map(|(at, _)| at).collect() };
    let written: File = toml::from_str(text).map_err(|error| {
        let location = reader.location_at(error.span().map_or(0, |span| span.start));
        location.invalid(error.message()).with_source(error)
    })?;
    let presets = reader.each(written.presets, Reader::preset)?;
    Ok((presets, reader.each(written.groups, Reader::group)?))
}

/// The file's text is shown by every front end, and must not steer a terminal.
pub(super) fn one_line(text: &str) -> String {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    crate::event::table::printable(&Vec::from_iter(lines).join(" ").replace('\t', " "))
}

struct Reader<'a> {
    file: &'a str,
    newlines: Vec<usize>,
}

impl Reader<'_> {
    fn location_at(&self, byte: usize) -> Location {
        Location(format!("{}:{}", self.file, self.newlines.partition_point(|at| *at < byte) + 1))
    }

    fn location(&self, text: &Text) -> Location {
        self.location_at(text.span().start)
    }

    /// Checks the names of a table, and reads its entries in the order of the file.
    fn each<W, T>(
        &self,
        table: BTreeMap<Text, W>,
        read: fn(&Self, String, Location, W) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut entries: Vec<_> = table.into_iter().collect();
        entries.sort_by_key(|(name, _)| name.span().start);
        let mut seen = HashSet::new();
        let entry = |(written, entry): (Text, W)| {
            let (name, location) =
                (written.get_ref().to_ascii_uppercase(), self.location(&written));
            let is_name = name.len() <= MAX_NAME_BYTES
                && name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_name {
                return Err(location.invalid("this is not a name").with_remedy(format!(
                    "use up to {MAX_NAME_BYTES} letters, digits and `_`, starting with a letter"
                )));
            }
            if !seen.insert(name.clone()) {
                return Err(location
                    .invalid(format!("{name} is defined twice"))
                    .with_remedy("letter case does not tell names apart"));
            }
            read(self, name, location, entry)
        };
        entries.into_iter().map(entry).collect()
    }

    fn formula(&self, text: &Text) -> Result<Formula<String>> {
        Formula::parse(&one_line(text.get_ref()))
            .map_err(|cause| self.location(text).invalid(cause))
    }

    fn preset(
        &self,
        name: String,
        location: Location,
        written: WrittenPreset,
    ) -> Result<UserPreset> {
        if name.eq_ignore_ascii_case(SECONDS) {
            return Err(location.invalid("`seconds` is the elapsed time, and cannot be defined"));
        }
        let replaced = Preset::named(&name);
        let unit = replaced.map(|preset| preset.unit);
        if let (Some(fixed), Some(given)) = (unit, &written.unit)
            && fixed != given
        {
            return Err(location
                .invalid(format!("the unit of {name} is {fixed:?} on every machine"))
                .with_remedy("leave out `unit`, and scale the formula to it"));
        }
        let (formula, location) =
            (self.formula(&written.formula)?, self.location(&written.formula));
        let operands = formula.operands();
        if operands.is_empty() {
            return Err(location.invalid("the formula names no event"));
        }
        if operands.iter().any(|operand| operand.eq_ignore_ascii_case(SECONDS)) {
            return Err(location
                .invalid("a preset cannot use `seconds`")
                .with_remedy("make the rate a metric of a group"));
        }
        let text = one_line(written.formula.get_ref());
        let about = replaced.map_or(&*text, |preset| preset.description);
        Ok(UserPreset {
            description: one_line(written.description.as_deref().unwrap_or(about)),
            unit: one_line(written.unit.as_deref().or(unit).unwrap_or_default()),
            caveat: written.caveat.as_deref().map(one_line),
            signed: written.signed,
            keeps_sign: false,
            name,
            text,
            formula,
            location,
        })
    }

    fn group(&self, name: String, location: Location, written: WrittenGroup) -> Result<Group> {
        let WrittenGroup { description, caveat, events, metrics: written } = written;
        let events = events.iter().flat_map(|list| crate::event::name::split_list(list));
        let events: Vec<_> = events.map(one_line).collect();
        if events.len() + written.len() > MAX_MEMBERS {
            return Err(
                location.invalid(format!("{name} has over {MAX_MEMBERS} metrics and events"))
            );
        }
        let mut metrics = Vec::new();
        for metric in written {
            metrics.push(self.metric(metric, &metrics)?);
        }
        if events.is_empty() && metrics.iter().flat_map(Metric::events).next().is_none() {
            return Err(location
                .invalid(format!("{name} names no event"))
                .with_remedy("give it `figures` or `events`"));
        }
        let (description, caveat) = (one_line(&description), caveat.as_deref().map(one_line));
        Ok(Group {
            name,
            description,
            caveat,
            events,
            metrics,
            location: Some(location),
            ..Group::default()
        })
    }

    fn metric(&self, written: WrittenMetric, earlier: &[Metric]) -> Result<Metric> {
        let position = |name: &Text| {
            earlier
                .iter()
                .position(|known| known.name.eq_ignore_ascii_case(&one_line(name.get_ref())))
        };
        let name = one_line(written.name.get_ref());
        if name.is_empty() || position(&written.name).is_some() {
            return Err(self
                .location(&written.name)
                .invalid("each metric needs a name of its own"));
        }
        let stood_for = |other: Text| {
            position(&other).ok_or_else(|| {
                self.location(&other).invalid(format!("no earlier metric is {:?}", other.get_ref()))
            })
        };
        Ok(Metric {
            name,
            unit: one_line(&written.unit),
            formula: self.formula(&written.formula)?,
            text: one_line(written.formula.get_ref()),
            instead_of: written.instead_of.map(stood_for).transpose()?,
        })
    }
}
