//! The state that all threads share, and keeping it whole across a `fork`.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::components::Components;
use crate::events::Codes;
use crate::machine::Libraries;
use crate::section::{self, Section};
use crate::sets::table::{self, Handles};
use crate::threads::Threads;
use crate::{locks, sys};

/// Its lock is held only to look things up or note them down, never around a component's work.
pub(crate) struct Shared {
    pub(crate) handles: Handles,
    pub(crate) threads: Threads,
    pub(crate) codes: Codes,
    pub(crate) components: Components,
    pub(crate) libraries: Libraries,
}

static SHARED: Mutex<Shared> = Mutex::new(Shared {
    handles: Handles::new(),
    threads: Threads::new(),
    codes: Codes::new(),
    components: Components::new(),
    libraries: Libraries::new(),
});

/// The lock is released before the section ends.
pub(crate) struct SharedGuard {
    shared: MutexGuard<'static, Shared>,
    section: Section,
}

pub(crate) fn shared() -> SharedGuard {
    watch_forks();
    let section = Section::enter();
    SharedGuard { shared: SHARED.lock().unwrap_or_else(PoisonError::into_inner), section }
}

impl Deref for SharedGuard {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
    }
}

impl DerefMut for SharedGuard {
    fn deref_mut(&mut self) -> &mut Shared {
        &mut self.shared
    }
}

/// Registered as the library loads, our fork handlers run nearest to the fork, so that a program's
/// own may call the library.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = watch_forks;

pub(crate) extern "C" fn watch_forks() {
    thread_local! {
        static HELD: Cell<Option<ManuallyDrop<SharedGuard>>> = const { Cell::new(None) };
    }
    fn take_held() -> Option<SharedGuard> {
        HELD.take().map(ManuallyDrop::into_inner)
    }
    extern "C" fn before() {
        HELD.set(Some(ManuallyDrop::new(take_held().unwrap_or_else(shared))));
    }
    extern "C" fn in_parent() {
        take_held();
    }
    extern "C" fn in_child() {
        let Some(mut held) = take_held() else { return };
        section::forget_waiting();
        held.threads.keep_only_caller();
        // SAFETY: a forked child has one thread.
        unsafe {
            table::recover(&held.handles, &held.section);
            locks::recover(&held.section);
        }
    }
    // Not a `Once`, which a fork could leave half done. Registering twice is harmless.
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.load(Relaxed) {
        hwcounters::internal::watch_forks();
        sys::around_fork(before, in_parent, in_child);
        IS_WATCHING.store(true, Relaxed);
    }
}
