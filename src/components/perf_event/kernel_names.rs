//! The names that the kernel itself defines: generic events, raw codes, sysfs PMUs, tracepoints.

use perf_event_open_sys::bindings as abi;

use super::generic::{self, Class, Generic};
use super::{PerfEvent, modes, tracepoint};
use crate::component::{Native, Options};
use crate::event::name::strip_prefix;
use crate::perf::pmu::{self, Pmu};
use crate::perf::{self, Counters, Encoding, Modes};
use crate::{Error, EventInfo, Result};

/// Where a generic event's `config` names its PMU, on a CPU with several kinds of core.
const PMU_TYPE_SHIFT: u32 = 32;

impl PerfEvent {
    pub(super) fn resolve_kernel_name(
        &self,
        name: &str,
        options: &Options,
    ) -> Result<Option<Native>> {
        let name =
            strip_prefix(name, "perf::").or(strip_prefix(name, "perf_raw::")).unwrap_or(name);
        if let Some((pmu, terms, suffix)) = pmu::split_name(name) {
            let pmu = Pmu::named(&self.host, pmu)
                .filter(|pmu| !matches!(pmu.counters, Counters::Uncore(_)));
            return pmu.map(|pmu| sysfs_event(&pmu, terms, suffix, options)).transpose();
        }
        if let Some((generic, suffix)) = generic::find(name) {
            return self.generic_event(generic, suffix, options).map(Some);
        }
        let (base, suffix) = name.split_once(':').unwrap_or((name, ""));
        let (base, suffix) = (base.trim(), suffix.trim());
        if let Some(code) = strip_prefix(base, "r").and_then(raw_code) {
            return self.raw_event(code, suffix, options).map(Some);
        }
        if modes::parse(suffix, options.domain).is_ok() {
            return Ok(None);
        }
        let (event, suffix) = suffix.split_once(':').unwrap_or((suffix, ""));
        let Some((name, id)) = tracepoint::find(&self.host, base, event)? else { return Ok(None) };
        let modes = kernel_only(modes::parse(suffix, options.domain)?)?;
        let encoding = Encoding::new(abi::PERF_TYPE_TRACEPOINT, id, modes, Counters::Software);
        Ok(Some(native(EventInfo::new(name, "Kernel tracepoint"), encoding.into(), options)))
    }

    pub(super) fn list_kernel_names(&self, visit: &mut dyn FnMut(EventInfo)) {
        for generic in generic::all() {
            visit(generic_info(&generic));
        }
        for pmu in
            Pmu::all(&self.host).iter().filter(|pmu| !matches!(pmu.counters, Counters::Uncore(_)))
        {
            for event in pmu.events() {
                let name = format!("{}/{event}/", pmu.name);
                let resolved = sysfs_event(pmu, &event, "", &Options::default());
                visit(
                    resolved.map_or_else(|error| EventInfo::new(name, error.message()), |n| n.info),
                );
            }
        }
        for name in tracepoint::all(&self.host) {
            visit(EventInfo::new(name, "Kernel tracepoint"));
        }
    }

    fn generic_event(&self, generic: Generic, suffix: &str, options: &Options) -> Result<Native> {
        let asked = modes::parse(suffix, options.domain)?;
        let mut info = generic_info(&generic);
        let software = |modes| Encoding::software(generic.config as u32, modes).into();
        let chosen = asked.unwrap_or(options.domain.into());
        let event = match generic.class {
            Class::KernelOnly => return Ok(native(info, software(kernel_only(asked)?), options)),
            // The kernel ignores the modes, and user mode needs the least permission.
            Class::Clock => {
                return both_modes(asked).map(|_| native(info, software(Modes::USER), options));
            }
            Class::Software => software(chosen),
            Class::Hardware => self.on_each_core(abi::PERF_TYPE_HARDWARE, generic.config, chosen),
            Class::Cache => self.on_each_core(abi::PERF_TYPE_HW_CACHE, generic.config, chosen),
        };
        info.name += modes::suffix(chosen, options.domain);
        Ok(native(info, event, options))
    }

    fn on_each_core(&self, type_id: u32, config: u64, modes: Modes) -> perf::PerfEvent {
        let encodings = match self.cores() {
            [] => vec![Encoding::new(type_id, config, modes, Counters::Core(abi::PERF_TYPE_RAW))],
            cores => {
                let on_core = |pmu: &Pmu| {
                    let kind =
                        if cores.len() > 1 { u64::from(pmu.type_id) << PMU_TYPE_SHIFT } else { 0 };
                    Encoding { type_id, ..pmu.encoding([config | kind, 0, 0, 0], modes) }
                };
                cores.iter().map(on_core).collect()
            }
        };
        perf::PerfEvent { encodings, partial: false }
    }

    fn raw_event(&self, code: u64, suffix: &str, options: &Options) -> Result<Native> {
        let modes = modes::parse(suffix, options.domain)?.unwrap_or(options.domain.into());
        let mut encodings = Vec::new();
        for pmu in self.cores() {
            check_implemented(pmu, code)?;
            encodings.push(pmu.encoding([code, 0, 0, 0], modes));
        }
        if encodings.is_empty() {
            let counters = Counters::Core(abi::PERF_TYPE_RAW);
            encodings.push(Encoding::new(abi::PERF_TYPE_RAW, code, modes, counters));
        }
        let name = format!("r{code:x}{}", modes::suffix(modes, options.domain));
        let mut info = modes::described(EventInfo::new(name, "Raw event code"));
        info.caveat = Some("A code that this CPU does not implement reads 0.".to_owned());
        Ok(native(info, perf::PerfEvent { encodings, partial: false }, options))
    }
}

/// Completes an event's description from its encoding and the target.
pub(super) fn native(mut info: EventInfo, event: perf::PerfEvent, options: &Options) -> Native {
    info.scope = options.target.scope();
    info.config = info.config.or(event.encodings.first().map(|encoding| encoding.config[0]));
    Native::new(info, event)
}

fn generic_info(generic: &Generic) -> EventInfo {
    let mut info = EventInfo::new(&generic.name, &generic.description);
    info.config = Some(generic.config);
    match generic.class {
        Class::Clock => info.with_unit("ns"),
        Class::KernelOnly => info,
        _ => modes::described(info),
    }
}

fn sysfs_event(pmu: &Pmu, terms: &str, suffix: &str, options: &Options) -> Result<Native> {
    let encoded = pmu.encode(terms)?;
    let asked = modes::parse(suffix, options.domain)?;
    let definition = encoded.alias.and_then(|alias| pmu.read(&format!("events/{alias}")));
    let about = format!("Event {} of the {} PMU", definition.as_deref().unwrap_or(terms), pmu.name);
    let terms: String = terms.split_whitespace().collect();
    let mut info = EventInfo::new(format!("{}/{}/", pmu.name, terms.to_lowercase()), about);
    info.unit = encoded.unit.unwrap_or_default();
    let modes = match pmu.counters {
        Counters::FreeRunning(_) => both_modes(asked)?,
        Counters::Software if is_kernel_only(pmu, encoded.config[0]) => kernel_only(asked)?,
        _ => {
            let modes = asked.unwrap_or(options.domain.into());
            info.name += modes::suffix(modes, options.domain);
            info = modes::described(info);
            modes
        }
    };
    check_implemented(pmu, encoded.config[0])?;
    // Named for one kind of core, it misses the time spent on the others.
    let partial = pmu.is_one_kind_of_several();
    let event = perf::PerfEvent { encodings: vec![pmu.encoding(encoded.config, modes)], partial };
    Ok(encoded.scale.into_iter().fold(native(info, event, options), Native::with_scale))
}

fn is_kernel_only(pmu: &Pmu, config: u64) -> bool {
    pmu.type_id == abi::PERF_TYPE_TRACEPOINT
        || generic::all().any(|event| event.class == Class::KernelOnly && event.config == config)
}

fn raw_code(digits: &str) -> Option<u64> {
    let digits = strip_prefix(digits, "0x").unwrap_or(digits);
    digits.bytes().all(|b| b.is_ascii_hexdigit()).then(|| u64::from_str_radix(digits, 16).ok())?
}

/// An Arm PMU accepts any code and reads 0, but lists which of the common ones it has.
pub(super) fn check_implemented(pmu: &Pmu, code: u64) -> Result<()> {
    let is_arm_core = pmu.name.starts_with("arm") && matches!(pmu.counters, Counters::Core(_));
    if !is_arm_core || !(0x01..0x40).contains(&code) {
        return Ok(());
    }
    let code_of = |event: &String| {
        let definition = pmu.read(&format!("events/{event}"))?;
        crate::event::name::parse_number(definition.strip_prefix("event=")?)
    };
    if pmu.events().iter().any(|event| code_of(event) == Some(code)) {
        return Ok(());
    }
    Err(Error::unavailable(format!("the {} PMU does not implement event {code:#x}", pmu.name)))
}

fn kernel_only(asked: Option<Modes>) -> Result<Modes> {
    if asked.is_some_and(|modes| !modes.kernel) {
        return Err(Error::invalid(
            "it only happens in the kernel, so user mode would always read 0",
        )
        .with_remedy("leave out the qualifier"));
    }
    Ok(Modes::ALL)
}

fn both_modes(asked: Option<Modes>) -> Result<Modes> {
    if asked.is_some_and(|modes| modes != Modes::ALL) {
        return Err(Error::invalid("it cannot tell user mode from kernel mode")
            .with_remedy("leave out the qualifier"));
    }
    Ok(Modes::ALL)
}
