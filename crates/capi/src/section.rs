//! The stretches in which a thread holds one of the library's locks. An overflow that arrives in
//! one is put off until it ends, so that the program's handler can call the library.

use std::cell::Cell;
use std::ffi::c_void;
use std::num::NonZeroUsize;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed, Ordering::SeqCst, compiler_fence};

use crate::overflow::Notice;
use crate::sys;

/// More than the events that can overflow at once on one thread.
const MOST_KINDS: usize = 16;

/// Shared between a thread and its own signal handlers alone.
struct Local {
    depth: AtomicU32,
    /// How many of `waiting` are in use.
    kinds: AtomicU32,
    waiting: [Cell<Option<Waiting>>; MOST_KINDS],
}

#[derive(Clone, Copy)]
struct Waiting {
    notice: Notice,
    address: usize,
    times: u32,
}

thread_local! {
    static LOCAL: Local = const {
        Local {
            depth: AtomicU32::new(0),
            kinds: AtomicU32::new(0),
            waiting: [const { Cell::new(None) }; MOST_KINDS],
        }
    };
}

/// While this lives, the thread's overflow handlers wait. The pointer keeps it on its thread.
pub(crate) struct Section(NonNull<Local>);

impl Section {
    #[inline(always)]
    pub(crate) fn enter() -> Self {
        let section = Self(LOCAL.with(|local| NonNull::from(local)));
        // A handler restores the depth before it returns, so this need not be one instruction.
        let depth = &section.local().depth;
        depth.store(depth.load(Relaxed) + 1, Relaxed);
        compiler_fence(SeqCst);
        section
    }

    /// Tells this thread from every other living one, and stays the same in a forked child.
    #[inline(always)]
    pub(crate) fn thread(&self) -> NonZeroUsize {
        self.0.addr()
    }

    #[inline(always)]
    fn local(&self) -> &Local {
        // SAFETY: a thread-local with no destructor lasts as long as its thread.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Section {
    #[inline(always)]
    fn drop(&mut self) {
        let local = self.local();
        compiler_fence(SeqCst);
        local.depth.store(local.depth.load(Relaxed) - 1, Relaxed);
        compiler_fence(SeqCst);
        if local.kinds.load(Relaxed) != 0 {
            local.catch_up();
        }
    }
}

/// Called by the overflow signal: delivers `notice` now, or at the end of the section.
pub(crate) fn deliver(notice: Notice, address: usize, context: *mut c_void) {
    LOCAL.with(|local| {
        if local.depth.load(Relaxed) == 0 && local.kinds.load(Relaxed) == 0 {
            notice.deliver(address, context);
        } else {
            local.put_off(notice, address);
        }
    });
}

/// For a forked child: what is waiting happened to the parent.
pub(crate) fn forget_waiting() {
    LOCAL.with(|local| _ = local.take());
}

impl Local {
    fn put_off(&self, notice: Notice, address: usize) {
        let is_for_it = |place: &&Cell<Option<Waiting>>| {
            place.get().is_none_or(|waiting| waiting.notice.is_same_event(notice))
        };
        let Some(place) = self.waiting.iter().find(is_for_it) else { return };
        let before = place.get().map_or(0, |waiting| waiting.times);
        place.set(Some(Waiting { notice, address, times: before.saturating_add(1) }));
        self.kinds.fetch_add(u32::from(before == 0), Relaxed);
    }

    fn take(&self) -> [Option<Waiting>; MOST_KINDS] {
        self.kinds.store(0, Relaxed);
        self.waiting.each_ref().map(Cell::take)
    }

    #[cold]
    #[inline(never)]
    fn catch_up(&self) {
        if self.depth.load(Relaxed) == 0 {
            sys::as_if_signalled(|context| {
                for Waiting { notice, address, times } in self.take().into_iter().flatten() {
                    (0..times).for_each(|_| notice.deliver(address, context));
                }
            });
        }
    }
}
