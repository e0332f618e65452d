//! `sysdetect`: no events, only the processor, its caches and its memory as devices.

use crate::component::{Component, Device, Native, Options, Query, Request, Source};
use crate::{Cache, Error, ErrorKind, EventInfo, Host, Machine, NumaNode, Result};

pub(super) struct Sysdetect {
    host: Host,
}

impl Sysdetect {
    pub(super) fn new(host: Host) -> Self {
        Self { host }
    }
}

impl Component for Sysdetect {
    fn name(&self) -> &str {
        "sysdetect"
    }

    fn description(&self) -> &str {
        "The processor, its caches and its memory; it has no events"
    }

    fn check(&self) -> Result<()> {
        self.host.online_cpus().map(drop).map_err(|error| error.with_remedy("mount sysfs at /sys"))
    }

    fn list(&self, _query: &Query, _visit: &mut dyn FnMut(EventInfo)) -> Result<()> {
        Ok(())
    }

    fn resolve(&self, _name: &str, _options: &Options) -> Result<Option<Native>> {
        Ok(None)
    }

    fn open(&self, _request: &Request<'_>) -> Result<Box<dyn Source>> {
        Err(Error::new(ErrorKind::Unsupported, "sysdetect has no events"))
    }

    fn devices(&self) -> Vec<Device> {
        let machine = Machine::untried(&self.host);
        let (caches, nodes) = (machine.caches.iter(), machine.numa_nodes.iter());
        processor(&machine).into_iter().chain(caches.map(cache)).chain(nodes.map(node)).collect()
    }
}

fn processor(machine: &Machine) -> Option<Device> {
    let topology = &machine.topology;
    let counts =
        [("Sockets", topology.sockets), ("Cores", topology.cores), ("CPUs", topology.cpus)];
    let device = Device::new("cpu", machine.processor.model_name.as_ref()?, "");
    Some(with_details(device, counts.map(|(label, count)| (label, count.map(|n| n.to_string())))))
}

fn cache(cache: &Cache) -> Device {
    let details = [
        ("Size", cache.bytes.map(|bytes| format!("{} KiB", bytes >> 10))),
        ("Line", cache.line_bytes.map(|bytes| format!("{bytes} bytes"))),
        ("Ways", cache.ways.map(|ways| ways.to_string())),
        ("CPUs sharing it", cache.shared_by.map(|cpus| cpus.to_string())),
    ];
    let name = format!("L{} {}", cache.level, cache.kind.name());
    with_details(Device::new("cache", name, ""), details)
}

fn node(node: &NumaNode) -> Device {
    let ranges = Vec::from_iter(crate::host::ranges(&node.cpus));
    let details = [
        ("Size", node.memory_bytes.map(|bytes| format!("{} MiB", bytes >> 20))),
        ("CPUs", (!ranges.is_empty()).then(|| ranges.join(","))),
    ];
    with_details(Device::new("memory", "NUMA node", node.id.to_string()), details)
}

fn with_details<const N: usize>(device: Device, details: [(&str, Option<String>); N]) -> Device {
    let known = details.into_iter().filter_map(|(label, value)| Some((label.to_owned(), value?)));
    Device { details: known.collect(), ..device }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_are_devices_with_their_cpus_as_ranges() {
        let root = crate::testing::tree(&[
            ("sys/devices/system/cpu/online", "0-7"),
            ("sys/devices/system/node/online", "2"),
            ("sys/devices/system/node/node2/cpulist", "0-3,5,6-7,9"),
        ]);
        let component = Sysdetect::new(Host::at(root.path()));
        assert_eq!(component.check(), Ok(()));
        let [node] = &component.devices()[..] else { panic!("one device") };
        assert_eq!((&*node.class, &*node.id), ("memory", "2"));
        assert_eq!(node.details, [("CPUs".to_owned(), "0-3,5-7,9".to_owned())]);
    }

    #[test]
    fn it_is_disabled_without_sysfs() {
        let error = Sysdetect::new(Host::at("/nonexistent")).check().unwrap_err();
        assert_eq!(error.remedy(), Some("mount sysfs at /sys"));
    }
}
