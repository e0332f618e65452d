//! `perf_event`: the CPU's counters and the kernel's own events, for a thread, process or CPU.

mod generic;
mod kernel_names;
mod modes;
mod tracepoint;

use once_cell::race::OnceBox;

use crate::component::{Component, Device, Mapping, Native, Options, Query, Request, Source};
use crate::perf::pmu::Pmu;
use crate::perf::{self, probe};
use crate::{Error, EventInfo, Host, Result};

const GENERIC_PRESETS: &[(&str, &str)] = &[
    ("PAPI_TOT_CYC", "cycles"),
    ("PAPI_TOT_INS", "instructions"),
    ("PAPI_REF_CYC", "{ref-cycles}"),
    ("PAPI_BR_INS", "branches"),
    ("PAPI_BR_MSP", "{branch-misses}"),
    ("OS_TASK_CLOCK", "{task-clock}"),
    ("OS_PAGE_FAULTS", "{page-faults}"),
    ("OS_MINOR_FAULTS", "{minor-faults}"),
    ("OS_MAJOR_FAULTS", "{major-faults}"),
    ("OS_CTX_SWITCHES", "{context-switches}"),
    ("OS_CPU_MIGRATIONS", "{cpu-migrations}"),
];

pub(super) struct PerfEvent {
    host: Host,
    cores: OnceBox<Vec<Pmu>>,
}

impl PerfEvent {
    pub(super) fn new(host: Host) -> Self {
        Self { host, cores: OnceBox::new() }
    }

    fn cores(&self) -> &[Pmu] {
        self.cores.get_or_init(|| Box::new(Pmu::cores(&self.host)))
    }
}

impl Component for PerfEvent {
    fn name(&self) -> &str {
        "perf_event"
    }

    fn description(&self) -> &str {
        "CPU counters, software events and tracepoints, through the Linux kernel"
    }

    fn check(&self) -> Result<()> {
        probe::kernel(&self.host)
    }

    fn list(&self, query: &Query, visit: &mut dyn FnMut(EventInfo)) -> Result<()> {
        if query.model.is_none() {
            self.list_kernel_names(visit);
        }
        Ok(())
    }

    fn resolve(&self, name: &str, options: &Options) -> Result<Option<Native>> {
        self.resolve_kernel_name(name, options)
    }

    fn open(&self, request: &Request<'_>) -> Result<Box<dyn Source>> {
        perf::open(&self.host, request)
    }

    fn offers(&self, preset: &str) -> bool {
        preset.starts_with("OS_")
            || (preset.starts_with("PAPI_") && !preset.starts_with("PAPI_CUDA_"))
    }

    fn map(&self, preset: &str, _qualifiers: &str, _options: &Options) -> Result<Mapping> {
        match GENERIC_PRESETS.iter().find(|(name, _)| *name == preset) {
            Some((_, formula)) => Ok(Mapping::new(*formula)),
            None => probe::hardware(&self.host)
                .and(Err(Error::unavailable("this CPU has no event that measures it"))),
        }
    }

    fn devices(&self) -> Vec<Device> {
        let device = |pmu: &Pmu| {
            let mut device = Device::new("pmu", &pmu.name, format!("type {}", pmu.type_id));
            device.details.extend(pmu.read("cpus").map(|cpus| ("CPUs".to_owned(), cpus)));
            device
        };
        self.cores().iter().map(device).collect()
    }

    fn details(&self) -> Vec<(String, String)> {
        let counters = match probe::hardware(&self.host) {
            Ok(()) => probe::general_counters().to_string(),
            Err(reason) => format!("none: {reason}"),
        };
        let fast_read = if probe::user_reads() { "yes" } else { "no" };
        vec![
            ("Hardware counters".to_owned(), counters),
            ("Fast read".to_owned(), fast_read.to_owned()),
        ]
    }

    fn notifies_overflow(&self) -> bool {
        true
    }
}
