//! A lock that knows its holder, so that re-entry is an error and a forked child can free it.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

const FREE: usize = 0;

/// Releasing is a plain store and waiters poll, so it suits what threads seldom share.
#[derive(Default)]
pub(crate) struct Latch<T> {
    holder: AtomicUsize,
    value: UnsafeCell<T>,
}

// SAFETY: only the one holder reaches the value.
unsafe impl<T: Send> Sync for Latch<T> {}

pub(crate) struct Latched<'a, T>(&'a Latch<T>);

impl<T> Latch<T> {
    /// Waits for another holder; `None` if `caller` is the holder.
    #[inline(always)]
    pub(crate) fn acquire(&self, caller: std::num::NonZeroUsize) -> Option<Latched<'_, T>> {
        (self.try_take(caller.get()).is_ok() || self.wait(caller.get())).then(|| Latched(self))
    }

    #[inline(always)]
    fn try_take(&self, caller: usize) -> Result<usize, usize> {
        self.holder.compare_exchange_weak(FREE, caller, Acquire, Relaxed)
    }

    #[cold]
    fn wait(&self, caller: usize) -> bool {
        let mut attempts = 0u32;
        loop {
            match self.try_take(caller) {
                Ok(_) => return true,
                Err(holder) if holder == caller => return false,
                Err(_) if attempts < 16 => std::thread::yield_now(),
                Err(_) => std::thread::sleep(Duration::from_micros(1 << (attempts.min(52) / 4))),
            }
            attempts = attempts.saturating_add(1);
        }
    }

    /// Frees a latch that another thread held at a `fork`, and forgets its half-changed value.
    ///
    /// # Safety
    /// `caller` must be the only thread of the process.
    pub(crate) unsafe fn recover(&self, caller: std::num::NonZeroUsize)
    where
        T: Default,
    {
        if ![FREE, caller.get()].contains(&self.holder.load(Relaxed)) {
            // SAFETY: the holder does not exist in this process.
            unsafe { self.value.get().write(T::default()) };
            self.holder.store(FREE, Release);
        }
    }
}

impl Latch<()> {
    pub(crate) const fn unheld() -> Self {
        Self { holder: AtomicUsize::new(FREE), value: UnsafeCell::new(()) }
    }

    /// Releases a latch whose guard was forgotten. It guards no data, so anyone may.
    pub(crate) fn release(&self) {
        self.holder.store(FREE, Release);
    }
}

impl<T> Deref for Latched<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: this guard is the one holder.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Latched<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this guard is the one holder.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Latched<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.holder.store(FREE, Release);
    }
}
