//! The events that the kernel defines for every CPU, under perf's names and PAPI's.

use perf_event_open_sys::bindings as abi;

/// Where a generic event is counted, and in which modes it can happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Hardware,
    Cache,
    Software,
    /// It only happens in the kernel, so counting user mode alone would always give 0.
    KernelOnly,
    /// It runs in both modes, whatever is asked.
    Clock,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Generic {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) class: Class,
    pub(super) config: u64,
}

use Class::{Clock, Hardware, KernelOnly, Software};

/// Names (perf's first, the kernel's constant last), class, number and description.
#[rustfmt::skip]
const NAMED: &[(&[&str], Class, u32, &str)] = &[
    (&["cycles", "cpu-cycles", "PERF_COUNT_HW_CPU_CYCLES"], Hardware, abi::PERF_COUNT_HW_CPU_CYCLES, "Core clock cycles, at whatever frequency the core ran"),
    (&["instructions", "PERF_COUNT_HW_INSTRUCTIONS"], Hardware, abi::PERF_COUNT_HW_INSTRUCTIONS, "Instructions retired"),
    (&["cache-references", "PERF_COUNT_HW_CACHE_REFERENCES"], Hardware, abi::PERF_COUNT_HW_CACHE_REFERENCES, "Cache accesses; the level differs between CPUs"),
    (&["cache-misses", "PERF_COUNT_HW_CACHE_MISSES"], Hardware, abi::PERF_COUNT_HW_CACHE_MISSES, "Cache misses; the level differs between CPUs"),
    (&["branches", "branch-instructions", "PERF_COUNT_HW_BRANCH_INSTRUCTIONS"], Hardware, abi::PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "Branch instructions retired"),
    (&["branch-misses", "PERF_COUNT_HW_BRANCH_MISSES"], Hardware, abi::PERF_COUNT_HW_BRANCH_MISSES, "Mispredicted branches"),
    (&["bus-cycles", "PERF_COUNT_HW_BUS_CYCLES"], Hardware, abi::PERF_COUNT_HW_BUS_CYCLES, "Bus clock cycles"),
    (&["stalled-cycles-frontend", "idle-cycles-frontend", "PERF_COUNT_HW_STALLED_CYCLES_FRONTEND"], Hardware, abi::PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, "Cycles in which the front end delivered nothing"),
    (&["stalled-cycles-backend", "idle-cycles-backend", "PERF_COUNT_HW_STALLED_CYCLES_BACKEND"], Hardware, abi::PERF_COUNT_HW_STALLED_CYCLES_BACKEND, "Cycles in which the back end accepted nothing"),
    (&["ref-cycles", "PERF_COUNT_HW_REF_CPU_CYCLES"], Hardware, abi::PERF_COUNT_HW_REF_CPU_CYCLES, "Cycles of a fixed-rate clock while the core ran"),
    (&["cpu-clock", "PERF_COUNT_SW_CPU_CLOCK"], Clock, abi::PERF_COUNT_SW_CPU_CLOCK, "Time by the CPU's own timer, in user and kernel mode"),
    (&["task-clock", "PERF_COUNT_SW_TASK_CLOCK"], Clock, abi::PERF_COUNT_SW_TASK_CLOCK, "Time spent on a CPU, in user and kernel mode"),
    (&["page-faults", "faults", "PERF_COUNT_SW_PAGE_FAULTS"], Software, abi::PERF_COUNT_SW_PAGE_FAULTS, "Page faults"),
    (&["minor-faults", "PERF_COUNT_SW_PAGE_FAULTS_MIN"], Software, abi::PERF_COUNT_SW_PAGE_FAULTS_MIN, "Page faults served from memory"),
    (&["major-faults", "PERF_COUNT_SW_PAGE_FAULTS_MAJ"], Software, abi::PERF_COUNT_SW_PAGE_FAULTS_MAJ, "Page faults that waited for storage"),
    (&["context-switches", "cs", "PERF_COUNT_SW_CONTEXT_SWITCHES"], KernelOnly, abi::PERF_COUNT_SW_CONTEXT_SWITCHES, "Times the task left a CPU"),
    (&["cpu-migrations", "migrations", "PERF_COUNT_SW_CPU_MIGRATIONS"], KernelOnly, abi::PERF_COUNT_SW_CPU_MIGRATIONS, "Times the task moved to another CPU"),
    (&["cgroup-switches", "PERF_COUNT_SW_CGROUP_SWITCHES"], KernelOnly, abi::PERF_COUNT_SW_CGROUP_SWITCHES, "Context switches to a task of another control group"),
    (&["alignment-faults", "PERF_COUNT_SW_ALIGNMENT_FAULTS"], Software, abi::PERF_COUNT_SW_ALIGNMENT_FAULTS, "Unaligned accesses that the kernel fixed up"),
    (&["emulation-faults", "PERF_COUNT_SW_EMULATION_FAULTS"], Software, abi::PERF_COUNT_SW_EMULATION_FAULTS, "Instructions that the kernel emulated"),
];

/// perf's name, the end of the kernel's constant, number and description.
const CACHES: [(&str, &str, u32, &str); 7] = [
    ("L1-dcache", "L1D", abi::PERF_COUNT_HW_CACHE_L1D, "Level 1 data cache"),
    ("L1-icache", "L1I", abi::PERF_COUNT_HW_CACHE_L1I, "Level 1 instruction cache"),
    ("LLC", "LL", abi::PERF_COUNT_HW_CACHE_LL, "Last-level cache"),
    ("dTLB", "DTLB", abi::PERF_COUNT_HW_CACHE_DTLB, "Data TLB"),
    ("iTLB", "ITLB", abi::PERF_COUNT_HW_CACHE_ITLB, "Instruction TLB"),
    ("branch", "BPU", abi::PERF_COUNT_HW_CACHE_BPU, "Branch predictor"),
    ("node", "NODE", abi::PERF_COUNT_HW_CACHE_NODE, "Local memory"),
];

/// perf's singular and plural, PAPI's name, and number.
const OPERATIONS: [(&str, &str, &str, u32); 3] = [
    ("load", "loads", "READ", abi::PERF_COUNT_HW_CACHE_OP_READ),
    ("store", "stores", "WRITE", abi::PERF_COUNT_HW_CACHE_OP_WRITE),
    ("prefetch", "prefetches", "PREFETCH", abi::PERF_COUNT_HW_CACHE_OP_PREFETCH),
];

/// What Arm's driver counts for the common generic events, as sysfs names it.
const ON_ARM: [(&str, &str); 15] = [
    ("cycles", "cpu_cycles"),
    ("instructions", "inst_retired"),
    ("cache-references", "l1d_cache"),
    ("cache-misses", "l1d_cache_refill"),
    ("branches", "br_retired"),
    ("branch-misses", "br_mis_pred"),
    ("bus-cycles", "bus_cycles"),
    ("stalled-cycles-frontend", "stall_frontend"),
    ("stalled-cycles-backend", "stall_backend"),
    ("L1-dcache-loads", "l1d_cache"),
    ("L1-dcache-load-misses", "l1d_cache_refill"),
    ("L1-icache-loads", "l1i_cache"),
    ("L1-icache-load-misses", "l1i_cache_refill"),
    ("dTLB-load-misses", "l1d_tlb_refill"),
    ("iTLB-load-misses", "l1i_tlb_refill"),
];

impl Generic {
    pub(super) fn arm_name(&self) -> Option<&'static str> {
        ON_ARM.iter().find(|(generic, _)| *generic == self.name).map(|(_, event)| *event)
    }
}

fn named(&(names, class, id, description): &(&[&str], Class, u32, &str)) -> Generic {
    Generic {
        name: names[0].to_owned(),
        description: description.to_owned(),
        class,
        config: id.into(),
    }
}

/// Each cache event, with PAPI's long name for it.
fn cache_events() -> impl Iterator<Item = (Generic, String)> {
    let pairs = CACHES.iter().flat_map(|cache| OPERATIONS.iter().map(move |op| (cache, op)));
    pairs.flat_map(|(&(cache, constant, id, about), &(one, many, papi, operation))| {
        let results = [
            (many.to_owned(), "ACCESS", abi::PERF_COUNT_HW_CACHE_RESULT_ACCESS),
            (format!("{one}-misses"), "MISS", abi::PERF_COUNT_HW_CACHE_RESULT_MISS),
        ];
        results.map(|(ending, result, outcome)| {
            let generic = Generic {
                name: format!("{cache}-{ending}"),
                description: format!(
                    "{about} {}, as the kernel maps them",
                    ending.replace('-', " ")
                ),
                class: Class::Cache,
                config: (id | operation << 8 | outcome << 16).into(),
            };
            (generic, format!("PERF_COUNT_HW_CACHE_{constant}:{papi}:{result}"))
        })
    })
}

pub(super) fn all() -> impl Iterator<Item = Generic> {
    NAMED.iter().map(named).chain(cache_events().map(|(generic, _)| generic))
}

/// The event that `name` starts with, and the qualifiers that follow it.
pub(super) fn find(name: &str) -> Option<(Generic, &str)> {
    let after = |known: &str| {
        let rest = crate::event::name::strip_prefix(name, known)?.trim_start();
        (rest.is_empty() || rest.starts_with(':')).then_some(rest)
    };
    let plain = NAMED
        .iter()
        .find_map(|row| row.0.iter().find_map(|known| after(known)).map(|rest| (named(row), rest)));
    plain.or_else(|| {
        // Every vendor's name passes here, and spelling out all cache events is slow.
        let mut starts = CACHES.iter().map(|cache| cache.0).chain(["PERF_COUNT_HW_CACHE_"]);
        starts.find_map(|start| crate::event::name::strip_prefix(name, start))?;
        cache_events().find_map(|(generic, long)| {
            after(&generic.name).or_else(|| after(&long)).map(|rest| (generic, rest))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_finds_the_same_event() {
        let config = |name| find(name).map(|(generic, rest)| (generic.config, rest));
        assert_eq!(config("PAGE-FAULTS:u"), Some((2, ":u")));
        assert_eq!(config("PERF_COUNT_SW_PAGE_FAULTS_MIN"), Some((5, "")));
        assert_eq!(config("l1-DCACHE-store-misses"), Some((0x1_01_00, "")));
        assert_eq!(config("PERF_COUNT_HW_CACHE_DTLB:READ:MISS:k=1"), Some((0x1_00_03, ":k=1")));
        assert_eq!(config("cyclesx"), None);
    }
}
