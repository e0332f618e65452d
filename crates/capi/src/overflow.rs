//! `PAPI_overflow`: calling the program every so many events.

use std::ffi::{c_int, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use hwcounters::{Builder, EventSet, Overflow};

use crate::failure::{Code, Outcome};
use crate::profile::Profile;
use crate::sets::counting::whole;
use crate::sets::settings::Settings;
use crate::sets::{Set, table};
use crate::sys::pointer::{Array, required};
use crate::{events, guard, section};

/// The flag has this value for both `PAPI_overflow` and `PAPI_profil`.
pub(crate) const FORCE_SW: c_int = 0x40;

/// An event's position in its set is its bit in the handler's vector.
const VECTOR_BITS: usize = 64;

/// In nanoseconds of the thread's CPU time.
static POLLING_PERIOD: AtomicI32 = AtomicI32::new(10_000_000);

pub(crate) type Handler = extern "C" fn(c_int, *mut c_void, i64, *mut c_void);

/// What happens when one event of a set overflows.
#[derive(Clone)]
pub(crate) struct Watch {
    threshold: i64,
    /// If it is found by polling, the count at which it overflows next.
    deadline: Option<i64>,
    /// Without one, the set's handler is called.
    profile: Option<Arc<Profile>>,
}

/// Work for a signal handler that calls the library or the program, and so may have to wait.
#[derive(Clone, Copy)]
pub(crate) struct Notice {
    handle: c_int,
    /// The handler and its vector; `None` to poll the set.
    call: Option<(Handler, i64)>,
}

impl Watch {
    pub(crate) fn is_polled(&self) -> bool {
        self.deadline.is_some()
    }

    pub(crate) fn is_profile(&self) -> bool {
        self.profile.is_some()
    }

    /// Has the kernel signal the event's overflows, unless they are polled for.
    pub(crate) fn subscribe<'r>(
        &self,
        builder: Builder<'r>,
        name: &str,
        handle: c_int,
        position: usize,
        handler: Option<Handler>,
    ) -> Builder<'r> {
        if self.is_polled() {
            return builder;
        }
        let Self { threshold, profile, .. } = self.clone();
        let react = move |overflow: &Overflow| match (&profile, handler) {
            (Some(profile), _) => profile.record(overflow.address, 0, threshold),
            (None, Some(handler)) => {
                let notice = Notice { handle, call: Some((handler, 1 << position)) };
                section::deliver(notice, overflow.address, overflow.context);
            }
            (None, None) => {}
        };
        // SAFETY: our part neither allocates nor blocks, and PAPI asks the same of a handler.
        unsafe { builder.on_overflow(name, threshold as u64, react) }
    }
}

impl Notice {
    pub(crate) fn is_same_event(self, other: Self) -> bool {
        let key = |notice: Self| (notice.handle, notice.call.map(|(_, vector)| vector));
        key(self) == key(other)
    }

    /// A set that has stopped meanwhile gets no call: its handler might start it again.
    pub(crate) fn deliver(self, address: usize, context: *mut c_void) {
        let due = |set: &mut Set| match self.call {
            _ if !set.is_running() => Ok(None),
            None => poll(set, address),
            call => Ok(call),
        };
        if let Some((handler, vector)) = guard::or(None, || table::with_any(self.handle, due)) {
            handler(self.handle, address as *mut c_void, vector, context);
        }
    }
}

/// Finds the events that have passed their deadlines, and what to call for them.
fn poll(set: &mut Set, address: usize) -> Outcome<Option<(Handler, i64)>> {
    let Some(counters) = &mut set.counters else { return Ok(None) };
    let mut vector = 0;
    for (position, (reading, member)) in
        counters.read()?.iter().zip(&mut set.settings.members).enumerate()
    {
        if let Some(Watch { threshold, deadline: Some(deadline), profile }) = &mut member.watch
            && let Some(count) = whole(reading).filter(|count| count >= deadline)
        {
            match profile {
                Some(profile) => profile.record(address, count - *deadline, *threshold),
                None => vector |= 1 << position,
            }
            *deadline = count.saturating_add(*threshold);
        }
    }
    Ok(set.settings.handler.filter(|_| vector != 0).map(|handler| (handler, vector)))
}

/// A set that has `handle` polled at each period of the calling thread's CPU time.
pub(crate) fn ticker(handle: c_int) -> hwcounters::Result<EventSet> {
    const CLOCK: &str = "OS_TASK_CLOCK";
    let tick = move |overflow: &Overflow| {
        section::deliver(Notice { handle, call: None }, overflow.address, overflow.context);
    };
    let builder = EventSet::builder().event(CLOCK);
    // SAFETY: polling reads a set of the kernel's events, which neither allocates nor blocks.
    unsafe { builder.on_overflow(CLOCK, polling_period() as u64, tick) }.build()
}

/// Starts the deadlines afresh, for a set that counts from zero again.
#[inline]
pub(crate) fn rewind(settings: &mut Settings) {
    for watch in settings.members.iter_mut().filter_map(|member| member.watch.as_mut()) {
        watch.deadline = watch.deadline.map(|_| watch.threshold);
    }
}

pub(crate) fn polling_period() -> c_int {
    POLLING_PERIOD.load(Relaxed)
}

pub(crate) fn set_polling_period(nanoseconds: c_int) -> Outcome {
    if nanoseconds < 10_000 {
        return Err(Code::Invalid.because("the polling period is at least 10,000 ns"));
    }
    POLLING_PERIOD.store(nanoseconds, Relaxed);
    Ok(())
}

/// What an overflow is to do.
pub(crate) enum Reaction {
    Call(Handler),
    Record(Profile),
}

/// Watches an event of a set, or with a threshold of 0 ends that.
pub(crate) fn watch(
    handle: c_int,
    code: c_int,
    threshold: c_int,
    flags: c_int,
    reaction: impl FnOnce() -> Outcome<Reaction>,
) -> Outcome {
    let absent = || Code::NoEvent.because(format_args!("event {code:#x} is not in the set"));
    let unwatch = |settings: &mut Settings| {
        let position = settings.position(code).ok_or_else(absent)?;
        let unwatched = || Code::Invalid.because("the event has no threshold to remove");
        settings.members[position].watch.take().map(drop).ok_or_else(unwatched)
    };
    let start_watching = |settings: &mut Settings| {
        let position = settings.position(code).ok_or_else(absent)?;
        let is_polled = flags & FORCE_SW != 0;
        let refusal = if threshold < 0 {
            Some("the threshold is negative")
        } else if settings.tid.is_some() || settings.cpu.is_some() {
            Some("an attached set cannot overflow")
        } else if position >= VECTOR_BITS {
            Some("only the first 64 events of a set can overflow")
        } else if !is_polled && events::describe(&settings.members[position].name)?.derived {
            Some("a derived event has no one counter to overflow; pass PAPI_OVERFLOW_FORCE_SW")
        } else {
            None
        };
        if let Some(refusal) = refusal {
            return Err(Code::Invalid.because(refusal));
        }
        let threshold = i64::from(threshold);
        let mut watch =
            Watch { threshold, deadline: is_polled.then_some(threshold), profile: None };
        match reaction()? {
            Reaction::Call(handler) => settings.handler = Some(handler),
            Reaction::Record(profile) => watch.profile = Some(Arc::new(profile)),
        }
        settings.members[position].watch = Some(watch);
        Ok(())
    };
    table::with(handle, |set| match threshold {
        0 => set.reduce(unwatch),
        _ => set.change(start_watching),
    })
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_overflow(
    handle: c_int,
    code: c_int,
    threshold: c_int,
    flags: c_int,
    handler: Option<Handler>,
) -> c_int {
    guard::call(|| watch(handle, code, threshold, flags, || required(handler).map(Reaction::Call)))
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_get_overflow_event_index(
    handle: c_int,
    vector: i64,
    positions: Array<c_int>,
    number: Option<&mut c_int>,
) -> c_int {
    guard::call(|| {
        let number = required(number)?;
        let events = table::with_any(handle, |set| Ok(set.settings.members.len()))?;
        if vector == 0 || *number < 1 || events == 0 {
            return Err(Code::Invalid.because("the vector, the list or the set is empty"));
        }
        let overflowed = (0..events.min(VECTOR_BITS) as c_int).filter(|bit| vector >> bit & 1 != 0);
        let positions = positions.get(overflowed.clone().count().min(*number as usize))?;
        positions.iter_mut().zip(overflowed).for_each(|(position, bit)| *position = bit);
        *number = positions.len() as c_int;
        Ok(())
    })
}
