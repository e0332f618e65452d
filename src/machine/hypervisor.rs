//! Whether the machine is virtual, and under what.

use super::sys::signature;
use crate::Host;
use crate::host::cpuinfo::Cpuinfo;

/// Text that gives a hypervisor away, in CPUID's signature or in firmware's description.
const MARKS: &[(&str, &str)] = &[
    ("KVM", "KVM"),
    ("QEMU", "QEMU"),
    ("TCGTCG", "QEMU"),
    ("dummy-virt", "QEMU"),
    ("VMware", "VMware"),
    ("Microsoft Hv", "Hyper-V"),
    ("Virtual Machine", "Hyper-V"),
    ("XenVMM", "Xen"),
    ("xen", "Xen"),
    ("VBox", "VirtualBox"),
    ("VirtualBox", "VirtualBox"),
];

/// Not the vendor of a cloud: its bare-metal machines name it too.
const FIRMWARE_FILES: [&str; 4] = [
    "/sys/hypervisor/type",
    "/sys/class/dmi/id/product_name",
    "/sys/class/dmi/id/sys_vendor",
    "/sys/firmware/devicetree/base/compatible",
];

/// Whether there is a hypervisor, and its name. Only an x86 CPU can say that there is none.
pub(super) fn detect(host: &Host, cpuinfo: &Cpuinfo) -> (Option<bool>, Option<String>) {
    let has_flag = |flags: &str| flags.split(' ').any(|flag| flag == "hypervisor");
    let flagged = cpuinfo.field("flags").map(has_flag);
    if flagged == Some(false) {
        return (flagged, None);
    }
    let signature = (flagged.is_some() && host.is_system()).then(signature).flatten();
    let firmware = FIRMWARE_FILES.iter().filter_map(|file| host.read(file).ok());
    let name = |text: String| MARKS.iter().find(|(mark, _)| text.contains(mark));
    let named = signature.clone().into_iter().chain(firmware).find_map(name);
    let hypervisor = named.map(|(_, name)| (*name).to_owned()).or(signature);
    (flagged.or(hypervisor.as_ref().map(|_| true)), hypervisor)
}
