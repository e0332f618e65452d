//! Filling a `PAPI_component_info_t`.

use std::ffi::c_int;

use super::{CPU, Entry, TURNED_OFF, get, is_disabled, name};
use crate::failure::Code;
use crate::library::has_7_2_layouts;
use crate::machine;
use crate::sets::settings::{DOMAINS, GRANULARITIES};
use crate::sys::Plain;
use crate::sys::abi::{AnyComponentInfo, ComponentInfo};
use crate::sys::pointer::fill;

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
const CPU_ATTACH: u32 = 1 << 11;
const INHERIT: u32 = 1 << 12;

impl Entry {
    pub(super) fn publish(&mut self, at: usize) {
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
        fill(&mut info.short_name, if at == CPU { "perf" } else { name(at) });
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
        info.available_domains = abilities.domains;
        info.num_native_events = abilities.natives as c_int;
        info.num_preset_events = abilities.presets as c_int;
        (info.num_cntrs, info.num_mpx_cntrs) = capacity_with(at, abilities.natives);
        let pmus = info.pmu_names.iter_mut().zip(&abilities.pmus);
        pmus.for_each(|(place, pmu)| *place = pmu.as_ptr());
        if at == CPU {
            info.hardware_intr_sig = hwcounters::internal::overflow_signal();
            info.abilities = HARDWARE_INTR | KERNEL_MULTIPLEX | FAST_REAL_TIMER | ATTACH;
            info.abilities |= ATTACH_MUST_PTRACE | CPU_ATTACH | CNTR_UMASKS | INHERIT;
            info.abilities |= if machine::detected().fast_read { FAST_COUNTER_READ } else { 0 };
        }
    }
}

/// How many events a set can hold, without and with multiplexing.
pub(super) fn capacity_with(at: usize, natives: usize) -> (c_int, c_int) {
    match at {
        CPU => (machine::detected().hardware_counters as c_int, MULTIPLEXED_COUNTERS),
        _ => (natives.min(4096) as c_int, natives.min(4096) as c_int),
    }
}
