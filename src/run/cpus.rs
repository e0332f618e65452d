//! The CPUs that a run counts on, and the parts in which it shows them.

use std::collections::BTreeMap;

use crate::host::parse_cpu_list;
use crate::machine::NumaNode;
use crate::results::CpuPart;
use crate::{Error, Host, Result};

/// What each part is, as in perf's `-A` and `--per-core` to `--per-node`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aggregation {
    Cpu,
    Core,
    Die,
    Socket,
    Node,
}

/// The online CPUs of a list such as `0,4-7`, in order and each once.
pub(crate) fn parse_cpus(host: &Host, list: &str) -> Result<Vec<u32>> {
    let words = list.split_whitespace().collect::<Vec<_>>().join(",");
    let mut cpus = parse_cpu_list(&words).filter(|cpus| !cpus.is_empty()).ok_or_else(|| {
        Error::invalid(format!("{list:?} is no list of CPUs")).with_remedy("write one like 0,4-7")
    })?;
    cpus.sort_unstable();
    cpus.dedup();
    let online = host.online_cpus()?;
    match cpus.iter().find(|cpu| !online.contains(cpu)) {
        Some(cpu) => Err(Error::invalid(format!("there is no online CPU {cpu}"))
            .with_remedy(format!("the online CPUs are {}", cpu_list(&online)))),
        None => Ok(cpus),
    }
}

/// As the kernel writes it: `0,4-7`.
pub(crate) fn cpu_list(cpus: &[u32]) -> String {
    Vec::from_iter(crate::host::ranges(cpus)).join(",")
}

fn topology(host: &Host, cpu: u32, file: &str) -> Option<u32> {
    host.value(format!("/sys/devices/system/cpu/cpu{cpu}/topology/{file}"))
}

/// Under perf's names, and with no values yet.
pub(super) fn parts(host: &Host, cpus: &[u32], aggregation: Aggregation) -> Result<Vec<CpuPart>> {
    let nodes = if aggregation == Aggregation::Node { NumaNode::all(host) } else { Vec::new() };
    let place = |cpu: u32| {
        let socket = || Some(("S", topology(host, cpu, "physical_package_id")?));
        // Arm's kernels give no die.
        let die = || ("D", topology(host, cpu, "die_id").unwrap_or(0));
        Some(match aggregation {
            Aggregation::Cpu => vec![("CPU", cpu)],
            Aggregation::Core => vec![socket()?, die(), ("C", topology(host, cpu, "core_id")?)],
            Aggregation::Die => vec![socket()?, die()],
            Aggregation::Socket => vec![socket()?],
            Aggregation::Node if nodes.is_empty() => vec![("N", 0)],
            Aggregation::Node => vec![("N", nodes.iter().find(|it| it.cpus.contains(&cpu))?.id)],
        })
    };
    let mut places = BTreeMap::<_, Vec<u32>>::new();
    for &cpu in cpus {
        let unknown = || Error::unavailable(format!("/sys does not tell where CPU {cpu} lies"));
        places.entry(place(cpu).ok_or_else(unknown)?).or_default().push(cpu);
    }
    let part = |(place, cpus): (Vec<(&str, u32)>, _)| {
        let words: Vec<_> = place.iter().map(|(letter, id)| format!("{letter}{id}")).collect();
        CpuPart { name: words.join("-"), cpus, values: Vec::new(), derived: Vec::new() }
    };
    Ok(places.into_iter().map(part).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn two_sockets_with_two_threads_a_core_get_perfs_names() {
        let file = |cpu: u32, name| format!("sys/devices/system/cpu/cpu{cpu}/topology/{name}");
        let of_cpu = |cpu| {
            [(file(cpu, "physical_package_id"), cpu / 2 % 2), (file(cpu, "core_id"), cpu % 2 * 10)]
        };
        let files: Vec<_> =
            (0..8).flat_map(of_cpu).map(|(file, id)| (file, id.to_string())).collect();
        let root =
            crate::testing::tree(&files.iter().map(|(a, b)| (&**a, &**b)).collect::<Vec<_>>());
        let shown = |cpus: &[u32], aggregation| {
            let parts = parts(&Host::at(root.path()), cpus, aggregation)?.into_iter();
            Ok(parts.map(|it| format!("{} {}", it.name, cpu_list(&it.cpus))).collect::<Vec<_>>())
        };
        let all: Vec<_> = (0..8).collect();
        let cores = ["S0-D0-C0 0,4", "S0-D0-C10 1,5", "S1-D0-C0 2,6", "S1-D0-C10 3,7"];
        assert_eq!(shown(&all, Aggregation::Core).unwrap(), cores);
        assert_eq!(shown(&all, Aggregation::Socket).unwrap(), ["S0 0-1,4-5", "S1 2-3,6-7"]);
        assert_eq!(shown(&[2, 3], Aggregation::Die).unwrap(), ["S1-D0 2-3"]);
        assert_eq!(shown(&all, Aggregation::Node).unwrap(), ["N0 0-7"]);
        let unknown: Result<_> = shown(&[8], Aggregation::Socket);
        assert!(unknown.unwrap_err().message().contains("CPU 8"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn a_written_list_reads_back(cpus in prop::collection::btree_set(0u32..40, 1..30)) {
            let cpus = Vec::from_iter(cpus);
            prop_assert_eq!(parse_cpu_list(&cpu_list(&cpus)), Some(cpus));
        }
    }
}
