//! The wording that the text and the page share.

use super::summary::{Entry, Spread};
use crate::event::measure::Number;
use crate::event::table;
use crate::{Kind, Scope};

/// `1 rank`, `1,024 ranks`.
pub(in crate::cli) fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", table::number(Number::Whole(count)), if count == 1 { one } else { many })
}

pub(in crate::cli) fn real(value: f64) -> String {
    table::number(Number::Real(value))
}

/// A name from a program or a file, which must not break a line or steer the terminal.
pub(in crate::cli) fn printable(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(shown).collect()
}

/// A command as it could be typed again, shortened if it is long.
pub(in crate::cli) fn command_line(words: &[String]) -> String {
    const MOST_CHARACTERS: usize = 200;
    let quoted = |word: &String| {
        let is_plain = |c: char| c.is_alphanumeric() || "_-./:=,+@%".contains(c);
        match !word.is_empty() && word.chars().all(is_plain) {
            true => word.clone(),
            false => format!("'{}'", word.replace('\'', r"'\''")),
        }
    };
    let line = printable(&words.iter().map(quoted).collect::<Vec<_>>().join(" "));
    match line.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{} ...", &line[..end]),
        None => line,
    }
}

/// The processor modes of a result file's `domain`.
pub(in crate::cli) fn modes(domain: Option<&str>) -> &'static str {
    match domain {
        Some("kernel") => "kernel mode",
        Some("all") => "user and kernel mode",
        _ => "user mode",
    }
}

impl Spread {
    /// Min, mean, max and imbalance.
    pub(super) fn cells(&self) -> [String; 4] {
        let imbalance = self.imbalance.map(|excess| format!("{:.1}%", excess * 100.0));
        let (min, max) = (table::number(self.min), table::number(self.max));
        [min, real(self.mean), max, imbalance.unwrap_or_default()]
    }
}

impl Entry {
    /// The spread, if there is more than one share to compare.
    pub(super) fn comparison(&self) -> Option<&Spread> {
        self.spread.as_ref().filter(|spread| spread.count > 1)
    }

    /// What a reader must know beside the value.
    pub(super) fn remarks(&self) -> String {
        let value = &self.value;
        if value.value.is_none() {
            return String::new();
        }
        let mut remarks = Vec::new();
        match (value.kind, value.min.zip(value.max)) {
            (Kind::Gauge, Some((min, max))) => {
                remarks.push(format!(
                    "mean; min {}, max {}",
                    table::number(min),
                    table::number(max)
                ));
            }
            (Kind::Gauge | Kind::Ratio, _) if self.comparison().is_some() => {
                remarks.push("mean".to_owned());
            }
            _ => {}
        }
        remarks.extend(table::estimate(&value.measure()));
        if value.scope > Scope::Process {
            remarks.push(match self.comparison() {
                Some(spread) => format!("whole {}, {} distinct", value.scope.name(), spread.count),
                None => format!("whole {}", value.scope.name()),
            });
        }
        remarks.join("; ")
    }
}
