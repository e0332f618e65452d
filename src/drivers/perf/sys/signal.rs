//! Delivering overflows: the kernel signals the measured thread and names the descriptor.

use std::ffi::{c_int, c_long, c_void};
use std::os::fd::RawFd;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::SeqCst};

use once_cell::race::OnceBox;

use super::descriptor::{Descriptor, checked};
use super::throttle::Throttling;
use crate::component::{Overflow, OverflowRequest};
use crate::host::Uncancellable;
use crate::{Error, ErrorKind, Result};

// From the kernel's asm-generic/fcntl.h; the libc crate lacks them.
const F_SETSIG: c_int = 10;
const F_SETOWN_EX: c_int = 15;
const F_OWNER_TID: c_int = 0;

/// What to do at an overflow.
struct Delivery {
    request: OverflowRequest,
    /// Its buffer is emptied first.
    throttling: Option<Arc<Throttling>>,
}

#[derive(Default)]
struct Slot {
    delivery: AtomicPtr<Delivery>,
    /// The handlers that are looking at `delivery` right now.
    readers: AtomicU32,
}

/// Slots by descriptor number, in blocks made on demand, so that the handler needs no lock.
const BLOCK: usize = 1024;
static SLOTS: [OnceBox<[Slot; BLOCK]>; BLOCK] = [const { OnceBox::new() }; BLOCK];

/// The signal that the library takes for overflows.
pub fn overflow_signal() -> c_int {
    crate::host::signals::ours()
}

/// While this lives, an event's overflows call its handler.
pub(in crate::drivers::perf) struct OverflowSignal {
    slot: &'static Slot,
    /// Kept open, so that no other event can get its number and with that its slot.
    event: Arc<Descriptor>,
    period: u64,
}

impl OverflowSignal {
    /// Directs the overflows of `event` to the calling thread.
    pub(in crate::drivers::perf) fn new(
        event: &Arc<Descriptor>,
        request: &OverflowRequest,
        throttling: Option<Arc<Throttling>>,
    ) -> Result<Self> {
        let signal = overflow_signal();
        install(signal)?;
        let fd = event.raw();
        let too_high =
            || Error::new(ErrorKind::Limit, "overflow needs a descriptor below 1,048,576");
        let block = SLOTS.get(fd as usize / BLOCK).ok_or_else(too_high)?;
        let block = block.get_or_init(|| Box::new(std::array::from_fn(|_| Slot::default())));
        let slot = &block[fd as usize % BLOCK];
        let this = Self { slot, event: Arc::clone(event), period: request.period };
        let delivery = Box::new(Delivery { request: request.clone(), throttling });
        slot.delivery.store(Box::into_raw(delivery), SeqCst);
        let owner = [F_OWNER_TID, nix::unistd::gettid().as_raw()];
        // SAFETY: `owner` has the layout of `struct f_owner_ex`; the other calls take integers.
        let routed = unsafe {
            checked(libc::fcntl(fd, F_SETOWN_EX, owner.as_ptr()))
                .and_then(|_| checked(libc::fcntl(fd, F_SETSIG, signal)))
                .and_then(|_| checked(libc::fcntl(fd, libc::F_SETFL, libc::O_ASYNC)))
        };
        routed.map_err(|cause| Error::system("cannot route the overflow signal", &cause))?;
        Ok(this)
    }

    /// Makes the next overflow come a whole period from now.
    pub(in crate::drivers::perf) fn restart_period(&self) -> std::io::Result<()> {
        self.event.set_period(self.period)
    }
}

impl Drop for OverflowSignal {
    fn drop(&mut self) {
        let delivery = self.slot.delivery.swap(ptr::null_mut(), SeqCst);
        // A handler still at work keeps its closure for good: it may be the one dropping us.
        if self.slot.readers.load(SeqCst) == 0 && !delivery.is_null() {
            // SAFETY: it came from `Box::into_raw`, and no handler can reach it any more.
            drop(unsafe { Box::from_raw(delivery) });
        }
    }
}

/// Takes the signal for good, since one may still be queued after its event is closed.
fn install(signal: c_int) -> Result<()> {
    let ours = deliver as extern "C" fn(_, _, _) as usize;
    // SAFETY: all zeros is a valid `sigaction`, and `deliver` has the form that SA_SIGINFO asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        if ![libc::SIG_DFL, libc::SIG_IGN, ours].contains(&action.sa_sigaction) {
            return Err(Error::new(ErrorKind::Busy, "the program handles SIGRTMIN + 2 itself")
                .with_remedy("leave that signal free for overflow notification"));
        }
        action.sa_sigaction = ours;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        checked(libc::sigaction(signal, &action, ptr::null_mut()))
            .map(drop)
            .map_err(|cause| Error::system("cannot handle the overflow signal", &cause))
    }
}

/// `siginfo_t` as the kernel fills it for a descriptor's signal.
#[repr(C)]
struct PollInfo {
    header: [c_int; 3],
    band: c_long,
    fd: RawFd,
}

extern "C" fn deliver(_: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a whole `siginfo_t`, which is larger than `PollInfo`.
    let PollInfo { header: [_, _, code], fd, .. } = unsafe { info.cast::<PollInfo>().read() };
    let sent_by_kernel = code > 0;
    let block = SLOTS.get(fd as usize / BLOCK).and_then(OnceBox::get);
    let Some(block) = block.filter(|_| sent_by_kernel) else { return };
    let slot = &block[fd as usize % BLOCK];
    // Handlers often print, and a cancellation there would unwind through us.
    let _uncancellable = Uncancellable::enter();
    slot.readers.fetch_add(1, SeqCst);
    // SAFETY: a delivery is freed only after leaving its slot, and only if there is no reader.
    if let Some(delivery) = unsafe { slot.delivery.load(SeqCst).as_ref() } {
        // SAFETY: with SA_SIGINFO the third argument is a `ucontext_t`.
        let address = interrupted_at(unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext });
        delivery.throttling.iter().for_each(|throttling| throttling.drain());
        let OverflowRequest { event, handler, .. } = &delivery.request;
        handler.call(&Overflow { event: *event, address, context });
    }
    slot.readers.fetch_sub(1, SeqCst);
}

fn interrupted_at(registers: &libc::mcontext_t) -> usize {
    #[cfg(target_arch = "x86_64")]
    return registers.gregs[libc::REG_RIP as usize] as usize;
    #[cfg(target_arch = "aarch64")]
    return registers.pc as usize;
}
