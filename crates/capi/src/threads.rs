//! The threads that use the library: their names, their data and their end.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_ulong, c_void};
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use once_cell::race::OnceBox;

use crate::failure::{Code, Outcome};
use crate::guard;
use crate::library::check_initialized;
use crate::sets::table;
use crate::shared::shared;
use crate::sys::abi::AllThreads;
use crate::sys::pointer::{Array, Untyped, required};
use crate::sys::{self, Callback, ExitHook};

const TAGS: usize = 4;
const ALL_THREADS: c_int = 0x10;

/// The C library gives a thread's destructors four rounds. Ours waits for the third, so that a
/// tool's own destructor can still stop the thread's sets.
const EXIT_ROUND: usize = 3;

pub(crate) type IdFunction = extern "C" fn() -> c_ulong;

/// Names a thread for good: no later thread, and no forked child, has the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ThreadKey(NonZeroU64);

pub(crate) struct Threads(BTreeMap<ThreadKey, Record>);

#[derive(Clone, Copy, Default)]
struct Record {
    id: c_ulong,
    data: [usize; TAGS],
}

thread_local! {
    static KEY: Cell<Option<ThreadKey>> = const { Cell::new(None) };
    /// A copy of the thread's data, to read with no lock, and the `SHUTDOWNS` that it is good for.
    static DATA: Cell<Option<(u64, [usize; TAGS])>> = const { Cell::new(None) };
}
static SHUTDOWNS: AtomicU64 = AtomicU64::new(0);
static NEXT_KEY: AtomicU64 = AtomicU64::new(0);
/// Keys below this one were given out before a `fork`.
static FIRST_KEY_HERE: AtomicU64 = AtomicU64::new(0);
static ID_FUNCTION: Callback<IdFunction> = Callback::none();

impl ThreadKey {
    pub(crate) fn current() -> Self {
        KEY.get().unwrap_or_else(|| {
            let key = Self(NonZeroU64::MIN.saturating_add(NEXT_KEY.fetch_add(1, Relaxed)));
            KEY.set(Some(key));
            arm_exit_hook(1);
            key
        })
    }

    /// Whether the thread is, or was, of this process and not of one that forked it.
    #[inline]
    pub(crate) fn is_of_this_process(self) -> bool {
        self.0.get() > FIRST_KEY_HERE.load(Relaxed)
    }
}

impl Threads {
    pub(crate) const fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
        SHUTDOWNS.fetch_add(1, Relaxed);
        ID_FUNCTION.set(None);
    }

    /// For a forked child, whose one thread keeps its data under a new key.
    pub(crate) fn keep_only_caller(&mut self) {
        let record = KEY.take().and_then(|key| self.0.remove(&key));
        FIRST_KEY_HERE.store(NEXT_KEY.load(Relaxed), Relaxed);
        self.0 = record.map(|record| (ThreadKey::current(), record)).into_iter().collect();
    }
}

fn arm_exit_hook(round: usize) {
    extern "C" fn at_exit(round: *mut c_void) {
        if round.addr() < EXIT_ROUND {
            return arm_exit_hook(round.addr() + 1);
        }
        guard::or((), || {
            KEY.take().map(unregister);
            Ok(())
        });
    }
    static HOOK: OnceBox<Option<ExitHook>> = OnceBox::new();
    if let Some(hook) = HOOK.get_or_init(|| Box::new(ExitHook::new(at_exit))) {
        hook.arm(round);
    }
}

pub(crate) fn has_id_function() -> bool {
    ID_FUNCTION.get().is_some()
}

fn with_record<T>(act: impl FnOnce(&mut Record) -> T) -> T {
    let key = ThreadKey::current();
    let act = |record: &mut Record| {
        let result = act(record);
        DATA.set(Some((SHUTDOWNS.load(Relaxed), record.data)));
        result
    };
    if let Some(record) = shared().threads.0.get_mut(&key) {
        return act(record);
    }
    // The program's function is called with no lock held.
    let id = ID_FUNCTION.get().map_or_else(|| sys::thread_number().into(), |function| function());
    act(shared().threads.0.entry(key).or_insert(Record { id, ..Record::default() }))
}

/// Makes the thread known, and gives its data.
pub(crate) fn register() -> [usize; TAGS] {
    let copy = DATA.get().filter(|(shutdowns, _)| *shutdowns == SHUTDOWNS.load(Relaxed));
    copy.map_or_else(|| with_record(|record| record.data), |(_, data)| data)
}

fn unregister(key: ThreadKey) -> Option<Record> {
    table::release_sets_of(key);
    DATA.set(None);
    shared().threads.0.remove(&key)
}

#[unsafe(no_mangle)]
pub(crate) extern "C" fn PAPI_thread_init(function: Option<IdFunction>) -> c_int {
    guard::call(|| {
        check_initialized()?;
        let function = required(function)?;
        if !has_id_function() {
            ID_FUNCTION.set(Some(function));
            let id = function();
            with_record(|record| record.id = id);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub(crate) extern "C" fn PAPI_thread_id() -> c_ulong {
    let unnamed = || Code::Other.because("PAPI_thread_init has not been called").report();
    ID_FUNCTION.get().map_or_else(|| unnamed() as c_ulong, |function| function())
}

#[unsafe(no_mangle)]
pub(crate) extern "C" fn PAPI_register_thread() -> c_int {
    guard::call(|| check_initialized().map(|()| _ = register()))
}

#[unsafe(no_mangle)]
pub(crate) extern "C" fn PAPI_unregister_thread() -> c_int {
    let unknown = || Code::Other.because("this thread is not registered");
    guard::call(|| unregister(ThreadKey::current()).map(drop).ok_or_else(unknown))
}

/// Lists up to `room` threads, or counts them all if there is nowhere to list them.
fn gather(room: c_int, ids: Array<c_ulong>, data: Array<usize>, tag: usize) -> Outcome<c_int> {
    let threads = &shared().threads.0;
    if ids.is_null() && data.is_null() {
        return Ok(threads.len() as c_int);
    }
    if room <= 0 {
        return Err(Code::Invalid.because("the list has room for no thread"));
    }
    let listed = threads.len().min(room as usize);
    let (ids, data) = (ids.or_empty(listed), data.or_empty(listed));
    ids.iter_mut().zip(threads.values()).for_each(|(id, record)| *id = record.id);
    data.iter_mut().zip(threads.values()).for_each(|(data, record)| *data = record.data[tag]);
    Ok(listed as c_int)
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_list_threads(ids: Array<c_ulong>, number: Option<&mut c_int>) -> c_int {
    guard::call(|| {
        let number = required(number)?;
        *number = gather(*number, ids, Array::NULL, 0)?;
        Ok(())
    })
}

fn checked_tag(tag: c_int) -> Outcome<usize> {
    check_initialized()?;
    let known = usize::try_from(tag).ok().filter(|tag| *tag < TAGS);
    known.ok_or_else(|| Code::Invalid.because(format_args!("{tag} is not a PAPI_TLS_* tag")))
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_set_thr_specific(tag: c_int, data: usize) -> c_int {
    guard::call(|| checked_tag(tag).map(|tag| with_record(|record| record.data[tag] = data)))
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_get_thr_specific(request: c_int, answer: Untyped) -> c_int {
    guard::call(|| {
        let tag = checked_tag(request & !ALL_THREADS)?;
        if request & ALL_THREADS == 0 {
            *answer.get()? = register()[tag];
        } else {
            let all: &mut AllThreads = answer.get()?;
            all.num = gather(all.num, all.ids.reborrow(), all.data.reborrow(), tag)?;
        }
        Ok(())
    })
}
