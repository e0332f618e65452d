//! Components by number, and which of them the program has turned off.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use hwcounters::Registry;
use hwcounters::component::Component;

use crate::failure::{Code, Outcome};
use crate::sys::pointer::Text;

/// The number of `perf_event`, which programs take for granted.
pub(crate) const CPU: usize = 0;

pub(crate) const TURNED_OFF: &str =
    "PAPI_disable_component or PAPI_DISABLE_COMPONENTS turned it off";

/// A bit for each component that the program has disabled.
static DISABLED: AtomicU32 = AtomicU32::new(0);
/// A bit for each component that has been loaded for one of its events.
static USED: AtomicU32 = AtomicU32::new(0);

pub(crate) fn all() -> impl ExactSizeIterator<Item = &'static dyn Component> {
    Registry::global().components()
}

/// `at` comes from [`checked`] or [`index`].
pub(crate) fn get(at: usize) -> &'static dyn Component {
    all().nth(at).expect("a component's number is checked on its way in")
}

pub(crate) fn name(at: usize) -> &'static str {
    get(at).name()
}

pub(crate) fn index(name: &str) -> Option<usize> {
    let name = Registry::global().component(name).ok()?.name();
    all().position(|component| component.name() == name)
}

pub(crate) fn checked(at: c_int) -> Outcome<usize> {
    let unknown = || Code::NoComponent.because(format_args!("there is no component {at}"));
    usize::try_from(at).ok().filter(|at| *at < all().len()).ok_or_else(unknown)
}

pub(crate) fn named(name: Text) -> Outcome<usize> {
    let name = name.get()?;
    index(&name).ok_or_else(|| Code::NoComponent.because(format_args!("no component is {name:?}")))
}

pub(crate) fn offering(preset: &str) -> impl Iterator<Item = usize> {
    (0..all().len()).filter(move |at| get(*at).offers(preset))
}

pub(crate) fn is_disabled(at: usize) -> bool {
    DISABLED.load(Relaxed) >> at & 1 != 0
}

/// The registry without the components that the program has disabled.
pub(crate) fn enabled() -> Registry {
    let mut registry = Registry::global().clone();
    if DISABLED.load(Relaxed) != 0 {
        hwcounters::internal::sets::retain(&mut registry, |component| {
            index(component.name()).is_some_and(|at| !is_disabled(at))
        });
    }
    registry
}

pub(crate) fn check_enabled(at: usize) -> Outcome {
    if is_disabled(at) {
        return Err(Code::Disabled.because(format_args!("{}: {TURNED_OFF}", name(at))));
    }
    Ok(())
}

/// Refuses a name whose prefix is that of a disabled component.
pub(crate) fn check_prefix(event: &str) -> Outcome {
    event.split_once(":::").and_then(|(prefix, _)| index(prefix)).map_or(Ok(()), check_enabled)
}

pub(crate) fn note_use(at: usize) {
    USED.fetch_or(1 << at, Relaxed);
}

pub(crate) fn is_used(at: usize) -> bool {
    USED.load(Relaxed) >> at & 1 != 0
}

pub(crate) fn turn_off(at: usize) {
    DISABLED.fetch_or(1 << at, Relaxed);
}

pub(crate) fn apply_environment() {
    let names = std::env::var("PAPI_DISABLE_COMPONENTS").unwrap_or_default();
    names.split([',', ':', ' ']).filter_map(index).for_each(turn_off);
}
