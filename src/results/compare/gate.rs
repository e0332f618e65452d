//! Limits on how much a value may change.

use serde::Serialize;

use super::{Change, Changes, Presence};
use crate::event::name::closest;
use crate::results::Value;
use crate::results::sections::Place;

/// With fewer runs the test finds next to nothing significant, and would excuse any change.
const FEWEST_RUNS: u64 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Direction {
    Above,
    Below,
}

/// `NAME=5%` or `NAME@WHERE=5%`.
#[derive(Clone, Debug)]
pub(crate) struct Gate {
    /// With its flag.
    text: String,
    name: String,
    place: Option<String>,
    direction: Direction,
    /// A share of the old value.
    limit: f64,
}

/// What one gate says of one value.
#[derive(Debug, Serialize)]
pub(crate) struct Verdict {
    pub(crate) gate: String,
    pub(crate) name: String,
    #[serde(flatten)]
    pub(crate) place: Option<Place>,
    pub(crate) passed: bool,
    /// It passed, but nothing shows that it is within the limit.
    pub(crate) is_doubtful: bool,
    pub(crate) reason: String,
}

enum Finding {
    Passed(String),
    Doubtful(String),
    Failed(String),
}

impl Gate {
    pub(crate) fn parse(text: &str, direction: Direction) -> Result<Self, String> {
        const FORM: &str = "write NAME=5% for a total, or NAME@REGION=5%";
        let (subject, limit) = text.rsplit_once('=').ok_or(format!("it has no limit; {FORM}"))?;
        let percent = limit.trim().strip_suffix('%').and_then(|it| it.trim().parse::<f64>().ok());
        let percent = percent.filter(|percent| percent.is_finite());
        let percent = percent.ok_or(format!("the limit must be a percentage; {FORM}"))?;
        let flag = match direction {
            Direction::Above if percent < 0.0 => {
                return Err("the limit is negative; --fail-below limits a fall".to_owned());
            }
            Direction::Above => "--fail-above",
            Direction::Below => "--fail-below",
        };
        let (name, place) = match subject.split_once('@') {
            Some((name, place)) => (name.trim(), Some(place.trim().to_owned())),
            None => (subject.trim(), None),
        };
        if name.is_empty() || place.as_deref() == Some("") {
            return Err(format!("a name is missing; {FORM}"));
        }
        if name.contains('%') && name.contains('=') {
            return Err(format!("give {flag} once for each limit"));
        }
        let (text, name) = (format!("{flag} {text}"), name.to_owned());
        Ok(Self { text, name, place, direction, limit: percent.abs() / 100.0 })
    }

    /// Never empty. `flaw` says why a side is not the whole work.
    pub(super) fn judge(&self, sections: &[Changes], flaw: Option<&str>) -> Vec<Verdict> {
        if let Some(flaw) = flaw {
            return vec![self.verdict(None, Finding::Failed(flaw.to_owned()))];
        }
        let chosen = self.choose(sections);
        // New regions may join those that are watched, but something must have been compared.
        let is_any_compared = chosen.iter().any(|it| it.presence == Presence::Both);
        let judge = |section: &&Changes| {
            let finding = match (section.presence, self.find(section)) {
                (_, None) => Finding::Failed("it was not counted there".to_owned()),
                (Presence::Both, Some(change)) => self.assess(change),
                (Presence::Went, _) => Finding::Failed("it is in the baseline alone".to_owned()),
                (Presence::Appeared, _) => Finding::Doubtful("it is not in the baseline".into()),
            };
            match finding {
                Finding::Doubtful(why) if !is_any_compared => Finding::Failed(why),
                finding => finding,
            }
        };
        if chosen.is_empty() {
            return vec![self.verdict(None, Finding::Failed(self.explain_absence(sections)))];
        }
        chosen.iter().map(|it| self.verdict(Some(it.place.clone()), judge(it))).collect()
    }

    fn find<'a>(&self, section: &'a Changes) -> Option<&'a Change> {
        section.values.iter().find(|value| value.name.eq_ignore_ascii_case(&self.name))
    }

    fn choose<'a>(&self, sections: &'a [Changes]) -> Vec<&'a Changes> {
        let those = |is_it: &dyn Fn(&Changes) -> bool| {
            Some(Vec::from_iter(sections.iter().filter(|it| is_it(it)))).filter(|it| !it.is_empty())
        };
        let in_parts = |it: &Changes| it.place.is_always_seen() && self.find(it).is_some();
        let chosen = match &self.place {
            // PAPI's files have regions, and no totals.
            None => those(&|it| it.place == Place::Totals && self.find(it).is_some())
                .or_else(|| those(&in_parts)),
            // C++ names have stars and brackets of their own.
            Some(name) => those(&|it| it.place.name() == *name).or_else(|| {
                let pattern = glob::Pattern::new(name).ok()?;
                let matches = |it: &Changes| pattern.matches(&it.place.name());
                those(&|it| it.place != Place::Totals && in_parts(it) && matches(it))
            }),
        };
        chosen.unwrap_or_default()
    }

    fn explain_absence(&self, sections: &[Changes]) -> String {
        let hinted = |problem: String, wanted: &str, known: std::collections::BTreeSet<String>| {
            match closest(wanted, known.iter().map(String::as_str)).join(" or ") {
                close if close.is_empty() => problem,
                close => format!("{problem}; did you mean {close}?"),
            }
        };
        match &self.place {
            Some(place) if sections.iter().any(|it| self.find(it).is_some()) => {
                let known = sections.iter().map(|it| it.place.name()).collect();
                hinted(format!("no region or kernel is called {place}"), place, known)
            }
            _ => {
                let known = sections.iter().flat_map(|it| &it.values).map(|it| it.name.clone());
                hinted("it was not counted".to_owned(), &self.name, known.collect())
            }
        }
    }

    fn assess(&self, value: &Change) -> Finding {
        for (side, whose) in [(&value.new, "the new result"), (&value.old, "the baseline")] {
            if let Some(lack) = side.as_ref().map_or(Some("not counted"), lack) {
                return Finding::Failed(format!("it was {lack} in {whose}"));
            }
        }
        let Some(change) = value.change else {
            return Finding::Failed("its units differ".to_owned());
        };
        let said = match change {
            0.0 => "it did not change".to_owned(),
            _ if change.is_infinite() => "it changed from 0".to_owned(),
            0.0.. => format!("it grew by {:.2}%", change * 100.0),
            _ => format!("it fell by {:.2}%", change * -100.0),
        };
        let sign = if self.direction == Direction::Above { 1.0 } else { -1.0 };
        // From 100 to 105 is 5%, whatever the last binary digit says.
        let is_within = |change: f64| sign * change <= self.limit * (1.0 + 1e-12);
        if is_within(change) {
            return Finding::Passed(said);
        }
        match value.noise {
            Some(test) if test.is_significant => {
                Finding::Failed(format!("{said}, beyond the noise"))
            }
            // One wild run must not hide what all the others show.
            Some(_) if value.trimmed_change().is_some_and(|change| !is_within(change)) => {
                Finding::Failed(format!("{said}, beyond the noise of all but the outlying runs"))
            }
            Some(test) if test.runs >= FEWEST_RUNS => Finding::Doubtful(format!(
                "{said}, which is over the limit but within the noise; more runs would tell"
            )),
            Some(_) => {
                Finding::Failed(format!("{said}, in too few runs to put that down to noise"))
            }
            None => Finding::Failed(said),
        }
    }

    fn verdict(&self, place: Option<Place>, finding: Finding) -> Verdict {
        let (passed, is_doubtful, reason) = match finding {
            Finding::Passed(reason) => (true, false, reason),
            Finding::Doubtful(reason) => (true, true, reason),
            Finding::Failed(reason) => (false, false, reason),
        };
        let (gate, name) = (self.text.clone(), self.name.clone());
        Verdict { gate, name, place, passed, is_doubtful, reason }
    }
}

/// How it falls short of the whole work. A multiplexed count that was scaled up does not.
fn lack(value: &Value) -> Option<&'static str> {
    match value.measure().number {
        None => Some("not counted"),
        Some(_) if value.partial.is_some() => Some("counted for only part of the work"),
        Some(_) => value
            .runs
            .as_ref()
            .is_some_and(|it| it.has_gaps())
            .then_some("not counted in every run"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn names_may_have_the_signs_that_part_them(
            name in "[a-z][a-z:=/, ]{0,9}[a-z]", place in "[a-z][a-z@=/*<]{0,9}", percent in 0..999u16,
        ) {
            let gate = Gate::parse(&format!(" {name}@{place} = -{percent} %"), Direction::Below).unwrap();
            prop_assert_eq!((gate.name, gate.place, gate.limit), (name, Some(place), f64::from(percent) / 100.0));
        }
    }
}
