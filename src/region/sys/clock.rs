//! The clock of regions and traces, which all processes of a machine share.

/// Nanoseconds from an origin in the past.
#[cfg(not(target_arch = "aarch64"))]
#[inline(always)]
pub(crate) fn now_ns() -> u64 {
    monotonic_ns()
}

/// Nanoseconds from an origin in the past. It reads the timer behind `clock_gettime`, in a tenth
/// of the instructions.
#[cfg(target_arch = "aarch64")]
#[inline(always)]
pub(crate) fn now_ns() -> u64 {
    use std::arch::asm;
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    /// With 32 bits after the point.
    static NS_PER_TICK: AtomicU64 = AtomicU64::new(0);

    #[cold]
    fn calibrate() -> u64 {
        let hertz: u64;
        // SAFETY: Linux lets programs read this register, or emulates it.
        unsafe { asm!("mrs {}, cntfrq_el0", out(reg) hertz, options(nomem, nostack)) };
        // Firmware can leave it unset.
        let Some(scale) = (1_000_000_000u64 << 32).checked_div(hertz) else {
            return monotonic_ns();
        };
        NS_PER_TICK.store(scale, Relaxed);
        now_ns()
    }

    let ticks: u64;
    let scale = NS_PER_TICK.load(Relaxed);
    if scale == 0 {
        return calibrate();
    }
    // SAFETY: as above. The barrier keeps the read from being done early.
    unsafe { asm!("isb", "mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags)) };
    ((u128::from(ticks) * u128::from(scale)) >> 32) as u64
}

#[inline(always)]
fn monotonic_ns() -> u64 {
    let now = nix::time::clock_gettime(nix::time::ClockId::CLOCK_MONOTONIC);
    now.map_or(0, |now| now.tv_sec() as u64 * 1_000_000_000 + now.tv_nsec() as u64)
}
