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
pub(crate) struct Section {
    local: NonNull<Local>,
    outer_depth: u32,
}

impl Section {
    #[inline(always)]
    pub(crate) fn enter() -> Self {
        LOCAL.with(|local| {
            // A handler restores the depth before it returns, so this need not be one instruction.
            let outer_depth = local.depth.load(Relaxed);
            local.depth.store(outer_depth + 1, Relaxed);
            compiler_fence(SeqCst);
            Self { local: local.into(), outer_depth }
        })
    }

    /// Ends it with no call, and tells whether overflows are waiting. They wait on until the end
    /// of the next section.
    #[inline(always)]
    pub(crate) fn leave(self) -> bool {
        std::mem::ManuallyDrop::new(self).end()
    }

    #[inline(always)]
    fn end(&self) -> bool {
        compiler_fence(SeqCst);
        self.local().depth.store(self.outer_depth, Relaxed);
        compiler_fence(SeqCst);
        self.local().kinds.load(Relaxed) != 0
    }

    /// Tells this thread from every other living one, and stays the same in a forked child.
    #[inline(always)]
    pub(crate) fn thread(&self) -> NonZeroUsize {
        self.local.addr()
    }

    #[inline(always)]
    fn local(&self) -> &Local {
        // SAFETY: a thread-local with no destructor lasts as long as its thread.
        unsafe { self.local.as_ref() }
    }
}

impl Drop for Section {
    #[inline(always)]
    fn drop(&mut self) {
        if self.end() {
            self.local().catch_up();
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
