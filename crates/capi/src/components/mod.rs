//! Components by number: which are turned off, what they were found to have, and their defaults.

mod info;

use std::collections::BTreeMap;
use std::ffi::{CString, c_int};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use hwcounters::component::Component;
use hwcounters::{Domain, EventSet, Preset, Registry};

use crate::failure::{Code, Outcome};
use crate::library::{check_initialized, is_initialized};
use crate::sets::settings::{DOM_USER, DOMAINS, GRN_THR};
use crate::shared::shared;
use crate::sys::abi::AnyComponentInfo;
use crate::sys::pointer::Text;
use crate::sys::{ForC, Plain};
use crate::{events, guard, machine};
use info::capacity_with;

/// The number of `perf_event`, which programs take for granted.
pub(crate) const CPU: usize = 0;

const TURNED_OFF: &str = "PAPI_disable_component or PAPI_DISABLE_COMPONENTS turned it off";

/// A bit for each component that the program has disabled.
static DISABLED: AtomicU32 = AtomicU32::new(0);
/// A bit for each component that has been loaded for one of its events.
static USED: AtomicU32 = AtomicU32::new(0);

pub(crate) struct Components(BTreeMap<usize, Entry>);

struct Entry {
    defaults: Defaults,
    /// `None` until it has been tried.
    status: Option<Result<Abilities, String>>,
    /// Programs keep this address, and expect to see changes through it.
    info: Box<ForC<AnyComponentInfo>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Defaults {
    pub(crate) domain: c_int,
    pub(crate) granularity: c_int,
}

const DEFAULTS: Defaults = Defaults { domain: DOM_USER, granularity: GRN_THR };

struct Abilities {
    natives: usize,
    presets: usize,
    domains: c_int,
    pmus: Vec<CString>,
}

impl Components {
    pub(crate) const fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub(crate) fn forget_defaults(&mut self) {
        self.0.values_mut().for_each(|entry| entry.defaults = DEFAULTS);
    }

    fn entry(&mut self, at: usize) -> &mut Entry {
        self.0.entry(at).or_insert_with(|| {
            let info = Box::new(ForC(AnyComponentInfo::zeroed()));
            let mut entry = Entry { defaults: DEFAULTS, status: None, info };
            entry.publish(at);
            entry
        })
    }
}

fn all() -> impl ExactSizeIterator<Item = &'static dyn Component> {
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
    all().position(|component| component.name().eq_ignore_ascii_case(name.trim()))
}

pub(crate) fn checked(at: c_int) -> Outcome<usize> {
    let unknown = || Code::NoComponent.because(format_args!("there is no component {at}"));
    usize::try_from(at).ok().filter(|at| *at < all().len()).ok_or_else(unknown)
}

fn named(name: Text) -> Outcome<usize> {
    let name = name.get()?;
    index(&name).ok_or_else(|| Code::NoComponent.because(format_args!("no component is {name:?}")))
}

pub(crate) fn offering(preset: &str) -> impl Iterator<Item = usize> {
    (0..all().len()).filter(move |at| get(*at).offers(preset))
}

fn is_disabled(at: usize) -> bool {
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

/// Tries the component, once. The error is the reason that it is disabled.
pub(crate) fn load(at: usize) -> Result<(), String> {
    if is_disabled(at) {
        return Err(TURNED_OFF.to_owned());
    }
    let outcome =
        |status: &Result<Abilities, String>| status.as_ref().map(drop).map_err(String::clone);
    if let Some(status) = &shared().components.entry(at).status {
        return outcome(status);
    }
    let component = get(at);
    machine::detected();
    let status = component.check().map_err(|reason| reason.to_string()).map(|()| {
        let is_counted = |preset: &&Preset| {
            let name = format!("{}:::{}", component.name(), preset.name);
            component.offers(preset.name) && events::try_out(&name).is_ok()
        };
        let pmus = component.devices().into_iter().filter(|device| device.class == "pmu");
        Abilities {
            natives: events::listing(at).1,
            presets: Preset::all().iter().filter(is_counted).count(),
            domains: if at != CPU || may_count_kernel() { DOMAINS } else { DOM_USER },
            pmus: pmus.filter_map(|pmu| CString::new(pmu.name).ok()).collect(),
        }
    });
    let mut shared = shared();
    let entry = shared.components.entry(at);
    let outcome = outcome(entry.status.get_or_insert(status));
    entry.publish(at);
    outcome
}

fn may_count_kernel() -> bool {
    EventSet::builder().event("page-faults").domain(Domain::Kernel).build().is_ok()
}

/// Tools look at every component as they start, which must not load a GPU vendor's libraries.
pub(crate) fn info(at: usize) -> *const AnyComponentInfo {
    if is_initialized() && (get(at).gpu_vendor().is_none() || USED.load(Relaxed) >> at & 1 != 0) {
        let _ = load(at);
    }
    &raw const shared().components.entry(at).info.0
}

/// Writes again what programs can see, in the layout that they have now asked for.
pub(crate) fn publish() {
    shared().components.0.iter_mut().for_each(|(at, entry)| entry.publish(*at));
}

pub(crate) fn capacity(at: usize) -> (c_int, c_int) {
    match at {
        CPU if !is_disabled(at) => capacity_with(at, 0),
        _ => load(at).map_or((0, 0), |()| capacity_with(at, events::listing(at).1)),
    }
}

pub(crate) fn defaults(at: usize) -> Defaults {
    shared().components.0.get(&at).map_or(DEFAULTS, |entry| entry.defaults)
}

pub(crate) fn change_defaults(at: c_int, edit: impl FnOnce(&mut Defaults)) -> Outcome {
    check_initialized()?;
    let (at, mut shared) = (checked(at)?, shared());
    let entry = shared.components.entry(at);
    edit(&mut entry.defaults);
    entry.publish(at);
    Ok(())
}

pub(crate) fn apply_environment() {
    let names = std::env::var("PAPI_DISABLE_COMPONENTS").unwrap_or_default();
    for at in names.split([',', ':', ' ']).filter_map(index) {
        DISABLED.fetch_or(1 << at, Relaxed);
    }
}

fn disable(at: usize) -> Outcome {
    if is_initialized() {
        return Err(Code::NotInitialized.because("disable components before PAPI_library_init"));
    }
    DISABLED.fetch_or(1 << at, Relaxed);
    publish();
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_num_components() -> c_int {
    guard::number(|| Ok(all().len() as c_int))
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_get_component_info(at: c_int) -> *const AnyComponentInfo {
    guard::or(std::ptr::null(), || checked(at).map(info))
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_get_component_index(name: Text) -> c_int {
    guard::number(|| Ok(named(name)? as c_int))
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_disable_component(at: c_int) -> c_int {
    guard::call(|| disable(checked(at)?))
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_disable_component_by_name(name: Text) -> c_int {
    guard::call(|| disable(named(name)?))
}
