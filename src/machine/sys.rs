//! What the CPU itself says of a hypervisor.

#[cfg(target_arch = "x86_64")]
pub(super) fn signature() -> Option<String> {
    const HYPERVISOR_LEAF: u32 = 0x4000_0000;
    #[allow(unused_unsafe, reason = "the intrinsic is unsafe in older compilers")]
    // SAFETY: every x86-64 CPU has the instruction, and it answers any leaf.
    let leaf = unsafe { std::arch::x86_64::__cpuid(HYPERVISOR_LEAF) };
    let bytes = [leaf.ebx, leaf.ecx, leaf.edx].map(u32::to_le_bytes).concat();
    let text = String::from_utf8(bytes).ok()?.trim_matches(['\0', ' ']).to_owned();
    (!text.is_empty()).then_some(text)
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) fn signature() -> Option<String> {
    None
}
