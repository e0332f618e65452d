//! Which model a CPU is.

use std::fmt;

use super::Host;
use super::cpuinfo::Cpuinfo;
use crate::event::name::parse_number;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum CpuId {
    X86(X86),
    Arm(Midr),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct X86 {
    pub(crate) vendor: String,
    pub(crate) family: u32,
    pub(crate) model: u32,
    pub(crate) stepping: u32,
}

/// Arm's main ID register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Midr(pub(crate) u32);

impl Midr {
    /// An offline CPU has none.
    pub(crate) fn of(host: &Host, cpu: u32) -> Option<Self> {
        let file = format!("/sys/devices/system/cpu/cpu{cpu}/regs/identification/midr_el1");
        parse_number(&host.read(file).ok()?)?.try_into().ok().map(Self)
    }

    pub(crate) fn implementer(self) -> u32 {
        self.0 >> 24
    }

    pub(crate) fn part(self) -> u32 {
        self.0 >> 4 & 0xfff
    }

    /// 0x12 for r1p2.
    pub(crate) fn revision(self) -> u32 {
        (self.0 >> 16 & 0xf0) | (self.0 & 0xf)
    }
}

impl CpuId {
    /// The model of these CPUs, which are all of one kind.
    pub(crate) fn of(host: &Host, cpus: &[u32]) -> Option<Self> {
        let midr = |cpu: &u32| Midr::of(host, *cpu);
        first_x86(host).map(Self::X86).or_else(|| cpus.iter().find_map(midr).map(Self::Arm))
    }

    /// Whether RAPL meters a whole package, not each die. Some kernels show it for each die
    /// all the same, so that a sum would be several times too large.
    pub(crate) fn has_one_energy_meter_a_socket(&self) -> bool {
        matches!(self, Self::X86(cpu) if ["AuthenticAMD", "HygonGenuine"].contains(&&*cpu.vendor))
    }
}

fn first_x86(host: &Host) -> Option<X86> {
    let cpuinfo = Cpuinfo::first(host);
    let field = |key| cpuinfo.field(key);
    let number = |key| field(key)?.parse().ok();
    Some(X86 {
        vendor: field("vendor_id")?.to_owned(),
        family: number("cpu family")?,
        model: number("model")?,
        stepping: number("stepping").unwrap_or(0),
    })
}

/// As perf's `mapfile.csv` writes it.
impl fmt::Display for CpuId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::X86(X86 { vendor, family, model, stepping }) => {
                write!(f, "{vendor}-{family}-{model:X}-{stepping:X}")
            }
            Self::Arm(Midr(midr)) => write!(f, "{midr:#018x}"),
        }
    }
}
