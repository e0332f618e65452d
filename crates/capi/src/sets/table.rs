//! The handles of event sets. Finding a set takes no shared lock, so threads never meet.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::c_int;

use hwcounters::internal::Uncancellable;
use once_cell::race::OnceBox;

use super::Set;
use crate::failure::{Code, Failure, Outcome};
use crate::section::Section;
use crate::shared::shared;
use crate::sys::pointer::Array;
use crate::sys::{Latch, Latched};
use crate::threads::ThreadKey;

const BLOCK: usize = 2048;
const BLOCKS: usize = 512;

/// Programs use handles as small indices, so they cannot carry a generation. Instead a handle
/// is reused only after this many others were freed, and until then a stale copy is an error.
const QUARANTINE: usize = 1024;

/// The sets of ended threads stay, without counters, for another thread to destroy; this many.
const MOST_ORPHANS: usize = 1024;

/// A cache line of its own, since its thread writes it at every read.
#[repr(align(64))]
struct Slot(Latch<Option<Box<Set>>>);

/// Nearly every program stays within the first block, which is found with no load.
static FIRST_BLOCK: [Slot; BLOCK] = [const { Slot(Latch::new(None)) }; BLOCK];
static LATER_BLOCKS: [OnceBox<Box<[Slot]>>; BLOCKS - 1] = [const { OnceBox::new() }; BLOCKS - 1];

/// The part of the table that is behind the library's lock. A slot is locked first.
pub(crate) struct Handles {
    issued: usize,
    freed: VecDeque<c_int>,
    owned: BTreeSet<(ThreadKey, c_int)>,
    /// By their owners, so those of the oldest threads come first.
    orphans: BTreeSet<(ThreadKey, c_int)>,
}

impl Handles {
    pub(crate) const fn new() -> Self {
        Self { issued: 0, freed: VecDeque::new(), owned: BTreeSet::new(), orphans: BTreeSet::new() }
    }

    fn issue(&mut self) -> Outcome<c_int> {
        let is_exhausted = self.issued == BLOCK * BLOCKS;
        if (self.freed.len() > QUARANTINE || is_exhausted)
            && let Some(handle) = self.freed.pop_front()
        {
            return Ok(handle);
        }
        if is_exhausted {
            return Err(Code::NoMemory.because("a process has at most 1,048,576 event sets"));
        }
        if let Some(later) = (self.issued / BLOCK).checked_sub(1) {
            let block = || (0..BLOCK).map(|_| Slot(Latch::new(None))).collect();
            LATER_BLOCKS[later].get_or_init(|| Box::new(block()));
        }
        self.issued += 1;
        Ok(self.issued as c_int - 1)
    }

    fn disown(&mut self, set: &Set) {
        self.owned.remove(&(set.owner, set.handle));
        self.orphans.remove(&(set.owner, set.handle));
    }
}

#[inline(always)]
fn slot(handle: c_int) -> Option<&'static Slot> {
    let index = handle as u32 as usize;
    match FIRST_BLOCK.get(index) {
        Some(slot) => Some(slot),
        None => LATER_BLOCKS.get(index / BLOCK - 1)?.get()?.get(index % BLOCK),
    }
}

#[inline(always)]
fn lock(handle: c_int, section: &Section) -> Outcome<Latched<'static, Option<Box<Set>>>> {
    let slot = slot(handle).ok_or_else(|| no_set(handle))?;
    slot.0.acquire(section.thread()).ok_or_else(interrupted)
}

/// The short path of a read, with no call and nothing that can panic. When it gives `false`,
/// the long one finds out why.
#[inline(always)]
pub(super) fn read_counts(handle: c_int, mut values: Array<i64>, section: &Section) -> bool {
    if let Some(slot) = slot(handle)
        && let Some(held) = slot.0.try_acquire(section.thread())
        && let Some(set) = &*held
        && let Some(counters) = &set.counters
        && !values.is_null()
    {
        let counts = values.unsigned().or_empty(set.settings.members.len());
        return hwcounters::internal::sets::read_counts(counters, counts);
    }
    false
}

#[cold]
fn no_set(handle: c_int) -> Failure {
    Code::NoSet.because(format_args!(
        "{handle} is not an event set: PAPI_create_eventset did not give it, or it was destroyed"
    ))
}

#[cold]
fn interrupted() -> Failure {
    Code::Other.because("this signal handler interrupted another call on the same event set")
}

/// Runs `act` on a set as it is, even one that a forked child has from its parent.
#[inline(always)]
pub(crate) fn with_any<T>(handle: c_int, act: impl FnOnce(&mut Set) -> Outcome<T>) -> Outcome<T> {
    let section = Section::enter();
    let mut slot = lock(handle, &section)?;
    let set = slot.as_mut().ok_or_else(|| no_set(handle))?;
    let _uncancellable = set.may_block.then(Uncancellable::enter);
    act(set)
}

/// Runs `act` on a set. A forked child finds its copy stopped, and free to count the child.
#[inline(always)]
pub(crate) fn with<T>(handle: c_int, act: impl FnOnce(&mut Set) -> Outcome<T>) -> Outcome<T> {
    with_any(handle, |set| {
        if !set.owner.is_of_this_process() {
            set.close();
            adopt(set);
        }
        act(set)
    })
}

pub(crate) fn create() -> Outcome<c_int> {
    let (section, owner) = (Section::enter(), ThreadKey::current());
    let handle = shared().handles.issue()?;
    *lock(handle, &section)? = Some(Box::new(Set::new(handle, owner)));
    shared().handles.owned.insert((owner, handle));
    Ok(handle)
}

/// Makes the calling thread the one whose end releases the set.
#[cold]
pub(super) fn adopt(set: &mut Set) {
    let caller = ThreadKey::current();
    let handles = &mut shared().handles;
    handles.disown(set);
    handles.owned.insert((caller, set.handle));
    (set.owner, set.is_orphan) = (caller, false);
}

/// Destroys the set if `check` has nothing against it.
pub(crate) fn destroy(handle: c_int, check: impl FnOnce(&mut Set) -> Outcome) -> Outcome {
    let section = Section::enter();
    let mut slot = lock(handle, &section)?;
    let set = slot.as_mut().ok_or_else(|| no_set(handle))?;
    check(set)?;
    {
        let handles = &mut shared().handles;
        handles.disown(set);
        handles.freed.push_back(handle);
    }
    *slot = None;
    Ok(())
}

pub(crate) fn destroy_all() {
    let issued = shared().handles.issued as c_int;
    let section = Section::enter();
    for handle in 0..issued {
        if lock(handle, &section).is_ok_and(|slot| slot.is_some()) {
            let _ = destroy(handle, |_| Ok(()));
        }
    }
}

/// Gives back the counters of the sets that count `thread`, which has ended or signed off.
pub(crate) fn release_sets_of(thread: ThreadKey) {
    let its_own = (thread, 0)..=(thread, c_int::MAX);
    let owned: Vec<_> = shared().handles.owned.range(its_own).copied().collect();
    for key @ (_, handle) in owned {
        let _ = with_any(handle, |set| {
            if set.owner == thread && set.settings.counts_caller() {
                set.close();
                set.is_orphan = true;
                shared().handles.orphans.insert(key);
            }
            Ok(())
        });
        shared().handles.owned.remove(&key);
    }
    let surplus = || {
        let orphans = &mut shared().handles.orphans;
        (orphans.len() > MOST_ORPHANS).then(|| orphans.pop_first()).flatten()
    };
    while let Some((owner, handle)) = surplus() {
        let is_unclaimed = |set: &Set| set.is_orphan && set.owner == owner;
        let _ =
            destroy(handle, |set| is_unclaimed(set).then_some(()).ok_or_else(|| no_set(handle)));
    }
}

/// Drops, for a forked child, the sets that other threads were in the middle of using.
///
/// # Safety
/// The caller must be the only thread of the process.
pub(crate) unsafe fn recover(handles: &Handles, section: &Section) {
    let slots = (0..handles.issued as c_int).filter_map(slot);
    // SAFETY: the caller's promise.
    slots.for_each(|slot| unsafe { slot.0.recover(section.thread()) });
}
