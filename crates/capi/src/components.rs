//! Components by number, their defaults, and their `PAPI_component_info_t`.

use std::collections::BTreeMap;
use std::ffi::{CString, c_int};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use hwcounters::component::Component;
use hwcounters::{Preset, Registry};

use crate::abi::{AnyComponentInfo, ComponentInfo};
use crate::failure::{Code, Outcome};
use crate::library::{check_initialized, has_7_2_layouts, is_initialized, shared};
use crate::pointer::{Text, fill};
use crate::sets::settings::{DOM_USER, DOMAINS, GRANULARITIES, GRN_THR};
use crate::sys::{self, ForC, Plain};
use crate::{events, guard, machine};

/// What PAPI's perf_event reports, and programs size their arrays by. A set can hold more.
const MULTIPLEXED_COUNTERS: c_int = 384;

// Bits of `ComponentInfo::abilities`.
const HARDWARE_INTR: u32 = 1 << 0;
const KERNEL_MULTIPLEX: u32 = 1 << 4;
const FAST_COUNTER_READ: u32 = 1 << 5;
const FAST_REAL_TIMER: u32 = 1 << 6;
const ATTACH: u32 = 1 << 8;
/// Attaching needs no `ptrace`, but programs written for Linux hang if they are told so.
const ATTACH_MUST_PTRACE: u32 = 1 << 9;
const CNTR_UMASKS: u32 = 1 << 10;
const CPU: u32 = 1 << 11;
const INHERIT: u32 = 1 << 12;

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

impl Entry {
    fn publish(&mut self, at: usize) {
        let mut info = AnyComponentInfo::zeroed();
        if has_7_2_layouts() {
            self.describe(at, info.since_7_2());
        } else {
            self.describe(at, info.before_7_2());
        }
        self.info.0 = info;
    }

    fn describe<Added>(&self, at: usize, info: &mut ComponentInfo<Added>) {
        fill(&mut info.name, name(at));
        fill(&mut info.short_name, if at == 0 { "perf" } else { name(at) });
        fill(&mut info.description, get(at).description());
        fill(&mut info.version, env!("CARGO_PKG_VERSION"));
        info.index = at as c_int;
        (info.default_domain, info.available_domains) = (self.defaults.domain, DOMAINS);
        info.default_granularity = self.defaults.granularity;
        info.available_granularities = GRANULARITIES;
        let mut disable = |code: Code, reason| {
            info.disabled = code as c_int;
            fill(&mut info.disabled_reason, reason);
        };
        let abilities = match &self.status {
            _ if is_disabled(at) => return disable(Code::Disabled, TURNED_OFF),
            None => {
                return disable(Code::Delayed, "it loads when one of its events is first needed");
            }
            Some(Err(reason)) => return disable(Code::Component, reason),
            Some(Ok(abilities)) => abilities,
        };
        info.initialized = 1;
        info.num_native_events = abilities.natives as c_int;
        info.num_preset_events = abilities.presets as c_int;
        (info.num_cntrs, info.num_mpx_cntrs) = capacity_with(at, abilities.natives);
        let pmus = info.pmu_names.iter_mut().zip(&abilities.pmus);
        pmus.for_each(|(place, pmu)| *place = pmu.as_ptr());
        if at == 0 {
            info.hardware_intr_sig = sys::overflow_signal();
            info.abilities = HARDWARE_INTR | KERNEL_MULTIPLEX | FAST_REAL_TIMER | ATTACH | CPU;
            info.abilities |= ATTACH_MUST_PTRACE | CNTR_UMASKS | INHERIT;
            info.abilities |= if machine::detected().fast_read { FAST_COUNTER_READ } else { 0 };
        }
    }
}

/// How many events a set can hold, without and with multiplexing.
fn capacity_with(at: usize, natives: usize) -> (c_int, c_int) {
    match at {
        0 => (machine::detected().hardware_counters as c_int, MULTIPLEXED_COUNTERS),
        _ => (natives.min(4096) as c_int, natives.min(4096) as c_int),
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
            pmus: pmus.filter_map(|pmu| CString::new(pmu.name).ok()).collect(),
        }
    });
    let mut shared = shared();
    let entry = shared.components.entry(at);
    let outcome = outcome(entry.status.get_or_insert(status));
    entry.publish(at);
    outcome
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
        0 if !is_disabled(at) => capacity_with(at, 0),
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
