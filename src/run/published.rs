//! Counters that the launched program publishes, which only it can read.

use crate::component::Options;
use crate::{EventInfo, Registry};

/// Whether it is such a counter, or a formula with one.
pub(super) fn is_published(info: &EventInfo) -> bool {
    super::events::components(info).any(|component| component.capabilities().is_published)
}

/// The names that the program is to have published before it begins to count; `None` if no event
/// is published.
pub(super) fn awaited<'a>(events: impl Iterator<Item = &'a EventInfo>) -> Option<Vec<String>> {
    let describe = |it: &EventInfo| Registry::global().describe(&it.name, &Options::default());
    let described = events.filter(|it| is_published(it)).flat_map(describe);
    let natives: Vec<_> = described.flat_map(|event| event.natives).collect();
    // The other operands of a formula cannot be counted afterwards, so nothing is waited for.
    let can_wait = natives.iter().all(is_published);
    let names = natives.iter().filter(|_| can_wait).map(|native| native.name.clone());
    (!natives.is_empty()).then(|| names.collect())
}

pub(super) fn explain_no_value(info: &EventInfo) -> String {
    format!(
        "there is no total of {}: the command did not publish it through hwcounters or its libsde, or was killed, or it is no number that only grows",
        info.name
    )
}
