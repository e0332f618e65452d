//! Which thread and process is calling, without a system call.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

static NEXT_THREAD: AtomicU64 = AtomicU64::new(1);
static FORKS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// Zero until first asked for, and again in the child of a `fork`.
    static THREAD: Cell<u64> = const { Cell::new(0) };
}

/// A thread of a process. A forked child's thread differs from the one that forked it,
/// so one comparison rules out both the wrong thread and the wrong process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Thread(u64);

impl Thread {
    pub(crate) fn current() -> Self {
        if THREAD.get() == 0 {
            watch_forks();
            THREAD.set(NEXT_THREAD.fetch_add(1, Ordering::Relaxed));
        }
        Self(THREAD.get())
    }

    #[inline(always)]
    pub(crate) fn is_current(self) -> bool {
        Caller::get().is(self)
    }
}

/// The calling thread, looked up once for several comparisons. It cannot leave that thread.
#[derive(Clone, Copy)]
pub(crate) struct Caller(u64, PhantomData<*const ()>);

impl Caller {
    #[inline(always)]
    pub(crate) fn get() -> Self {
        Self(THREAD.get(), PhantomData)
    }

    #[inline(always)]
    pub(crate) fn is(self, thread: Thread) -> bool {
        self.0 == thread.0
    }
}

/// This process, as opposed to the children forked from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Process(u64);

impl Process {
    pub(crate) fn current() -> Self {
        watch_forks();
        Self(FORKS.load(Ordering::Relaxed))
    }

    #[inline]
    pub(crate) fn is_current(self) -> bool {
        FORKS.load(Ordering::Relaxed) == self.0
    }
}

/// Registers the fork handler now, so that it runs before any that the program registers later.
pub fn watch_forks() {
    // Not a `Once`: a child forked in the middle of one would wait for ever. Two threads
    // may both register, which is harmless.
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if !WATCHING.load(Ordering::Acquire) {
        super::sys::call_in_forked_children(forked);
        WATCHING.store(true, Ordering::Release);
    }
}

extern "C" fn forked() {
    FORKS.fetch_add(1, Ordering::Relaxed);
    THREAD.set(0);
}
