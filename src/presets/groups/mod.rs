//! Groups: events that are counted together, and the figures that follow from them.

#[cfg(feature = "cli")]
pub(crate) mod apply;

use super::definitions::{Place, SECONDS};
use crate::event::formula::Formula;

/// A built-in group or one of the user's.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "only the commands use groups"))]
pub(crate) struct Group {
    /// In upper case.
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) caveat: Option<String>,
    /// Events that are shown as they are.
    pub(crate) events: Vec<String>,
    pub(crate) figures: Vec<Figure>,
    /// Where the user defined it.
    pub(crate) place: Option<Place>,
}

/// A formula over events and the elapsed seconds.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "only the commands use groups"))]
pub(crate) struct Figure {
    pub(crate) name: String,
    pub(crate) unit: String,
    /// The formula as written.
    pub(crate) text: String,
    pub(super) formula: Formula<String>,
    /// The position of an earlier figure. This one is used only where that one cannot be.
    pub(super) instead_of: Option<usize>,
}

impl Figure {
    pub(crate) fn events(&self) -> impl Iterator<Item = &str> {
        let names = self.formula.operands().into_iter().map(String::as_str);
        names.filter(|name| !name.eq_ignore_ascii_case(SECONDS))
    }
}
