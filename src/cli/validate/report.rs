//! From checks to a verdict on each preset, as a table or JSON.

use std::io::{self, Write};

use serde::Serialize;

use super::expected::Expected;
use crate::event::measure::Number;
use crate::event::table;
use crate::{Error, EventInfo};

/// All that has been learnt of one preset.
#[derive(Default)]
pub(super) struct Subject {
    pub(super) name: String,
    /// Known once a set of it could be built.
    pub(super) info: Option<EventInfo>,
    /// Why no set of it could be built.
    pub(super) refusal: Option<Error>,
    pub(super) checks: Vec<Check>,
    /// Why a kernel could not judge it.
    pub(super) obstacle: Option<String>,
    /// How counting it failed.
    pub(super) error: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Check {
    kernel: String,
    #[serde(flatten)]
    expected: Expected,
    measured: f64,
    passed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Passed,
    Failed,
    Unchecked,
    Unavailable,
}

#[derive(Serialize)]
struct Judged {
    name: String,
    verdict: Verdict,
    reason: Option<String>,
    unit: String,
    caveat: Option<String>,
    checks: Vec<Check>,
}

#[derive(Serialize)]
pub(super) struct Report {
    format: u32,
    passed: usize,
    failed: usize,
    unchecked: usize,
    presets: Vec<Judged>,
    /// Why hardware presets are missing, and which suites could not finish.
    notes: Vec<String>,
}

impl Check {
    pub(super) fn new(kernel: String, expected: Expected, measured: f64) -> Self {
        Self { kernel, expected, measured, passed: expected.accepts(measured) }
    }

    /// Whether a counter that always reads 0 would fail it.
    fn is_telling(&self) -> bool {
        !self.expected.accepts(0.0)
    }

    fn relative_error(&self) -> f64 {
        (self.measured / self.expected.value - 1.0).abs()
    }
}

impl Subject {
    pub(super) fn new(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    fn judge(self) -> Judged {
        let Self { name, info, refusal, checks, obstacle, error } = self;
        let (verdict, reason) = if error.is_some() || checks.iter().any(|check| !check.passed) {
            (Verdict::Failed, error)
        } else if checks.iter().any(Check::is_telling) {
            (Verdict::Passed, obstacle.map(|obstacle| format!("in part: {obstacle}")))
        } else if info.is_none() {
            (Verdict::Unavailable, refusal.map(|refusal| refusal.to_string()))
        } else {
            let lack = "no kernel has a known answer above 0";
            (Verdict::Unchecked, obstacle.or_else(|| Some(lack.to_owned())))
        };
        let EventInfo { unit, caveat, .. } = info.unwrap_or_default();
        Judged { name, verdict, reason, unit, caveat, checks }
    }
}

impl Judged {
    fn shown(&self, detail: bool) -> Vec<&Check> {
        let checks = self.checks.iter();
        match self.verdict {
            _ if detail => checks.collect(),
            Verdict::Passed => {
                let by_error =
                    |a: &&Check, b: &&Check| a.relative_error().total_cmp(&b.relative_error());
                checks.filter(|check| check.is_telling()).max_by(by_error).into_iter().collect()
            }
            _ => checks.filter(|check| !check.passed).collect(),
        }
    }

    fn rows(&self, detail: bool) -> Vec<Vec<String>> {
        let mut rows = Vec::new();
        for Check { kernel, expected, measured, passed } in self.shown(detail) {
            let range = format!("{} to {}", number(expected.low), number(expected.high));
            let mark = if *passed || !detail { "" } else { "FAILED: " };
            let (expected, measured) = (number(expected.value), number(*measured));
            rows.push([expected, measured, range, self.unit.clone(), format!("{mark}{kernel}")]);
        }
        let caveat = self.caveat.as_ref().filter(|_| detail || self.verdict == Verdict::Failed);
        for remark in self.reason.iter().chain(caveat) {
            rows.push(["", "", "", "", &format!("({remark})")].map(str::to_owned));
        }
        let verdict = match self.verdict {
            Verdict::Passed => "passed",
            Verdict::Failed => "FAILED",
            Verdict::Unchecked => "unchecked",
            Verdict::Unavailable => "unavailable",
        };
        let mut head = [self.name.clone(), verdict.to_owned()];
        rows.into_iter()
            .map(|row| std::mem::take(&mut head).into_iter().chain(row).collect())
            .collect()
    }
}

fn number(value: f64) -> String {
    let is_count = value >= 0.0 && value.fract() == 0.0;
    table::number(if is_count { Number::Whole(value as u64) } else { Number::Real(value) })
}

impl Report {
    pub(super) fn new(subjects: Vec<Subject>, named: bool, mut notes: Vec<String>) -> Self {
        let mut presets: Vec<_> = subjects.into_iter().map(Subject::judge).collect();
        if !named {
            let is_missing = |preset: &Judged| preset.verdict == Verdict::Unavailable;
            let cycles = presets.iter().find(|p| p.name == "PAPI_TOT_CYC" && is_missing(p));
            notes.extend(cycles.and_then(|cycles| cycles.reason.clone()));
            presets.retain(|preset| !is_missing(preset));
        }
        let [passed, failed, unchecked] = [Verdict::Passed, Verdict::Failed, Verdict::Unchecked]
            .map(|verdict| presets.iter().filter(|preset| preset.verdict == verdict).count());
        Self { format: 1, passed, failed, unchecked, presets, notes }
    }

    pub(super) fn write(&self, out: &mut impl Write, detail: bool) -> io::Result<()> {
        let titles = ["Preset", "Verdict", "Expected", "Measured", "Accepted", "Unit", "Kernel"];
        let mut rows = vec![titles.map(str::to_owned).to_vec()];
        rows.extend(self.presets.iter().flat_map(|preset| preset.rows(detail)));
        writeln!(out, "{}\n", table::layout(&rows, |column| (2..=4).contains(&column)))?;
        self.notes.iter().try_for_each(|note| writeln!(out, "Note: {note}"))?;
        writeln!(
            out,
            "{} passed, {} failed, {} unchecked",
            self.passed, self.failed, self.unchecked
        )
    }

    /// Why the run as a whole is a failure, if it is.
    pub(super) fn outcome(&self) -> Result<(), String> {
        for (verdict, complaint) in
            [(Verdict::Failed, "failed"), (Verdict::Unavailable, "unavailable")]
        {
            let presets = self.presets.iter().filter(|preset| preset.verdict == verdict);
            let names: Vec<_> = presets.map(|preset| &*preset.name).collect();
            if !names.is_empty() {
                return Err(format!("{complaint}: {}", names.join(", ")));
            }
        }
        if self.passed == 0 { Err("no preset could be checked".to_owned()) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(runs: &[(Expected, f64)], error: Option<&str>) -> Verdict {
        let check =
            |(expected, measured): &(Expected, f64)| Check::new("k".into(), *expected, *measured);
        let (info, error) = (Some(EventInfo::default()), error.map(str::to_owned));
        let checks = runs.iter().map(check).collect();
        Subject { info, checks, error, ..Subject::default() }.judge().verdict
    }

    #[test]
    fn a_preset_passes_only_on_a_check_that_a_dead_counter_would_fail() {
        let (some, none) = (Expected::about(100.0, 0.1), Expected::none(5.0));
        assert_eq!(verdict(&[], None), Verdict::Unchecked);
        assert_eq!(verdict(&[(none, 0.0)], None), Verdict::Unchecked);
        assert_eq!(verdict(&[(none, 0.0), (some, 95.0)], None), Verdict::Passed);
        assert_eq!(verdict(&[(none, 6.0), (some, 100.0)], None), Verdict::Failed);
        assert_eq!(verdict(&[(some, 0.0)], None), Verdict::Failed);
        assert_eq!(verdict(&[(some, 100.0)], Some("cannot read")), Verdict::Failed);
    }
}
