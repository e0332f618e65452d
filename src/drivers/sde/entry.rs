//! One published counter, or a group of them.

use std::cmp::Ordering;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use super::sys::{Link, List, Text};

/// What is waited for may never end: it may be the caller's own read, or the work of a thread that
/// a fork left behind.
const MOST_WAIT: Duration = Duration::from_secs(1);
/// Of groups within groups.
const MOST_DEPTH: usize = 16;
/// Of a group written out, which bounds the time that reading it takes.
const MOST_MEMBERS: usize = 1 << 16;

bitflags::bitflags! {
    /// What a counter is. With none of these, it is a whole number that grows.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Form: u32 {
        /// A level.
        const INSTANT = 1;
        /// Its bits are those of an `f64`.
        const REAL = 1 << 1;
        /// PAPI's calls give a pointer for it.
        const POINTER = 1 << 2;
        /// It has no other value than that pointer.
        const NO_NUMBER = 1 << 3;
        /// A group, whose value is the sum of its members'.
        const SUM = 1 << 4;
        /// A group, whose value is the largest of its members'.
        const MAX = 1 << 5;
        /// A group, whose value is the least of its members'.
        const MIN = 1 << 6;
        /// A level that describes all records so far, and so has no mean over time.
        const STATISTIC = 1 << 7;
    }
}

/// The states, beside the form in one word.
const CLAIMED: u32 = 1 << 16;
const LIVE: u32 = 1 << 17;
/// It was withdrawn, and the entry holds its last value.
const FROZEN: u32 = 1 << 18;

/// How a group combines two values.
type Aggregate = fn(Value, Value) -> Value;

/// A counter's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// Of `int` and `long long`.
    Whole(i64),
    /// Of `float` and `double`.
    Real(f64),
}

/// What a [`Reader`] is to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Request {
    /// Give the value's bits.
    Read,
    /// An interval begins.
    Restart,
}

/// The publisher's way to a value that the entry does not hold. Its code is never unloaded.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Reader {
    /// Tells whether it stored a value.
    pub call: extern "C" fn(context: usize, Request, bits: &mut u64) -> bool,
    /// Passed to `call`.
    pub context: usize,
}

/// A name, with whatever is published under it. It is never freed.
#[repr(C)]
pub struct Entry {
    bits: AtomicU64,
    /// What earlier publications have taken from a total.
    carried: AtomicU64,
    /// `bits` at the last reset. They stay, so that a total never depends on two words that change.
    reset_at: AtomicU64,
    state: AtomicU32,
    reads_under_way: AtomicU32,
    /// The process that first published it; 0 until then.
    pub(super) publisher: AtomicU32,
    reader: Link<Reader>,
    members: List<&'static Entry>,
    name: Text,
    description: Link<Text>,
    unit: Link<Text>,
}

impl Value {
    /// As a float.
    pub(crate) fn to_f64(self) -> f64 {
        match self {
            Self::Whole(value) => value as f64,
            Self::Real(value) => value,
        }
    }

    /// As an entry holds it.
    pub fn to_bits(self) -> u64 {
        match self {
            Self::Whole(value) => value as u64,
            Self::Real(value) => value.to_bits(),
        }
    }

    /// NaN is equal to everything, as in C.
    pub fn order(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Whole(a), Self::Whole(b)) => a.cmp(&b),
            _ => self.to_f64().partial_cmp(&other.to_f64()).unwrap_or(Ordering::Equal),
        }
    }

    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Whole(a), Self::Whole(b)) => Self::Whole(a.wrapping_add(b)),
            _ => Self::Real(self.to_f64() + other.to_f64()),
        }
    }

    pub(crate) fn minus(self, other: Self) -> Self {
        self.plus(match other {
            Self::Whole(value) => Self::Whole(value.wrapping_neg()),
            Self::Real(value) => Self::Real(-value),
        })
    }
}

impl Form {
    fn value(self, bits: u64) -> Value {
        match self.contains(Self::REAL) {
            true => Value::Real(f64::from_bits(bits)),
            false => Value::Whole(bits as i64),
        }
    }

    /// `None` unless it is a group.
    pub(crate) fn aggregate(self) -> Option<Aggregate> {
        match self {
            Self::SUM => Some(Value::plus),
            Self::MAX => Some(|a, b| if a.order(b).is_lt() { b } else { a }),
            Self::MIN => Some(|a, b| if a.order(b).is_gt() { b } else { a }),
            _ => None,
        }
    }
}

impl Entry {
    pub(super) fn new(name: &str) -> Self {
        let (bits, carried, reset_at, state, reads_under_way, publisher) = Default::default();
        let (reader, members, description, unit) = Default::default();
        let name = Text::new(name);
        Self {
            bits,
            carried,
            reset_at,
            state,
            reads_under_way,
            publisher,
            reader,
            members,
            name,
            description,
            unit,
        }
    }

    /// Such as `Library::event`.
    pub fn name(&self) -> &'static str {
        self.name.get()
    }

    /// As it was last published.
    pub fn form(&self) -> Form {
        Form::from_bits_truncate(self.state.load(Acquire))
    }

    /// Whether it is published now.
    pub fn is_live(&self) -> bool {
        self.state.load(SeqCst) & LIVE != 0
    }

    /// Whether it is published in this form, with its value in the entry. If another thread is just
    /// publishing it, this waits to see.
    pub fn is_held_as(&self, form: Form) -> bool {
        wait_while(|| self.state.load(SeqCst) == CLAIMED);
        self.is_live() && self.form() == form && self.reader.get().is_none()
    }

    pub(super) fn is_withdrawn(&self) -> bool {
        !self.is_live() && self.publisher.load(Relaxed) != 0
    }

    /// Whether a fork handed it down, so that some of its total is the parent's.
    pub(crate) fn is_inherited(&self) -> bool {
        self.publisher.load(Relaxed) != std::process::id()
    }

    /// Whether it has a variable or a callback, which the program changes without telling us.
    pub(crate) fn changes_unseen(&self) -> bool {
        self.any(|it| it.is_live() && it.reader.get().is_some())
    }

    pub(crate) fn description(&self) -> &'static str {
        self.description.get().map_or("", Text::get)
    }

    pub(crate) fn unit(&self) -> &'static str {
        self.unit.get().map_or("", Text::get)
    }

    /// Sets what listings say of it.
    pub fn describe(&self, description: &str) {
        set_text(&self.description, description);
    }

    pub(crate) fn set_unit(&self, unit: &str) {
        set_text(&self.unit, unit);
    }

    /// Adds to the whole number that the entry holds.
    #[inline]
    pub fn add(&self, more: i64) {
        self.bits.fetch_add(more as u64, Relaxed);
    }

    /// Replaces the value that the entry holds.
    #[inline]
    pub fn set(&self, value: Value) {
        self.bits.store(value.to_bits().wrapping_add(self.reset_at.load(Relaxed)), Relaxed);
    }

    /// Sets the whole number that the entry holds to 0. Its total goes on from where it was.
    pub fn reset(&self) {
        self.reset_at.store(self.bits.load(Relaxed), Release);
    }

    /// `goes_on` asks that the total continue that of an earlier publication.
    pub(super) fn publish(&self, form: Form, reader: Option<Reader>, goes_on: bool) -> bool {
        let before = goes_on.then(|| self.total()).flatten().filter(|_| self.form() == form);
        if self.state.fetch_or(CLAIMED, SeqCst) & CLAIMED != 0 {
            return false;
        }
        self.state.store(CLAIMED, SeqCst);
        self.reader.set(reader.map(|reader| &*Box::leak(Box::new(reader))));
        self.members.clear();
        if self.publisher.load(Relaxed) != 0 {
            self.bits.store(0, Relaxed);
            self.reset_at.store(0, Relaxed);
        }
        // The variable of a library that starts again may have been cleared, or not.
        let first = || reader.and_then(|it| it.ask(Request::Read)).unwrap_or(0);
        let carried = before.map(|before| before.minus(form.value(first())));
        self.carried.store(carried.map_or(0, Value::to_bits), Relaxed);
        self.state.store(CLAIMED | LIVE | form.bits(), SeqCst);
        let _ = self.publisher.compare_exchange(0, std::process::id(), Release, Relaxed);
        true
    }

    /// Its reader is called once more only if `keeps_value`, and never after this returns.
    pub(super) fn withdraw(&self, keeps_value: bool) {
        if !self.is_live() {
            return;
        }
        let (form, has_reader) = (self.form(), self.reader.get().is_some());
        let is_level = form.contains(Form::INSTANT) && !form.contains(Form::STATISTIC);
        let lasts = !is_level && !form.contains(Form::NO_NUMBER) && (keeps_value || !has_reader);
        let last = lasts.then(|| self.value()).flatten();
        last.filter(|_| has_reader).inspect(|last| self.set(*last));
        self.state.store(CLAIMED | form.bits() | last.map_or(0, |_| FROZEN), SeqCst);
        wait_while(|| self.reads_under_way.load(SeqCst) > 0);
        self.state.fetch_and(!CLAIMED, SeqCst);
    }

    fn ask(&self, request: Request) -> Option<Value> {
        self.reads_under_way.fetch_add(1, SeqCst);
        let state = self.state.load(SeqCst);
        let bits = match self.reader.get() {
            Some(reader) if state & LIVE != 0 => reader.ask(request),
            _ => (state & (LIVE | FROZEN) != 0).then(|| self.bits.load(Relaxed)),
        };
        self.reads_under_way.fetch_sub(1, SeqCst);
        bits.map(|bits| Form::from_bits_truncate(state).value(bits))
    }

    /// What a single counter stands at.
    pub(crate) fn value(&self) -> Option<Value> {
        let reset_at = self.reset_at.load(Acquire);
        Some(self.ask(Request::Read)?.minus(self.form().value(reset_at)))
    }

    /// The same, with what has been taken from it.
    pub(crate) fn total(&self) -> Option<Value> {
        let form = self.form();
        if form.contains(Form::INSTANT) {
            return self.value();
        }
        Some(self.ask(Request::Read)?.plus(form.value(self.carried.load(Relaxed))))
    }

    pub(crate) fn restart(&self) {
        self.ask(Request::Restart);
    }

    /// Puts a counter in this group, unless that makes a circle or too large a group.
    pub fn take_in(&'static self, member: &'static Self) -> bool {
        let mut room = MOST_MEMBERS;
        let fits = !member.contains(self) && member.walk(1, &mut room, &mut |_| ());
        fits.then(|| self.members.find_or_add(|it| std::ptr::eq(*it, member), || member)).is_some()
    }

    /// Shows this entry and all below it to `visit`. It stops with `false` at the limits.
    fn walk(&self, depth: usize, room: &mut usize, visit: &mut dyn FnMut(&Self)) -> bool {
        visit(self);
        *room = room.saturating_sub(1);
        depth < MOST_DEPTH
            && *room > 0
            && self.members.iter().all(|it| it.walk(depth + 1, room, visit))
    }

    /// Whether this entry or any below it passes the test.
    pub fn any(&self, test: impl Fn(&Self) -> bool) -> bool {
        let mut found = false;
        self.walk(0, &mut { MOST_MEMBERS }, &mut |entry| found |= test(entry));
        found
    }

    pub(super) fn contains(&self, other: &Self) -> bool {
        self.any(|entry| std::ptr::eq(entry, other))
    }

    /// Its value, given those of the single counters. A group passes over members that are no
    /// numbers or levels that have gone, and has no value if any other has none.
    pub(crate) fn evaluate(
        &'static self,
        single: &mut dyn FnMut(&'static Self) -> Option<Value>,
    ) -> Option<Value> {
        self.evaluate_within(0, &mut { MOST_MEMBERS }, single)
    }

    fn evaluate_within(
        &'static self,
        depth: usize,
        room: &mut usize,
        single: &mut dyn FnMut(&'static Self) -> Option<Value>,
    ) -> Option<Value> {
        *room = room.checked_sub(1).filter(|_| depth < MOST_DEPTH)?;
        let Some(aggregate) = self.form().aggregate() else { return single(self) };
        let counts = |it: &&&Self| {
            !it.form().contains(Form::POINTER)
                && (it.is_live() || !it.form().contains(Form::INSTANT))
        };
        let members = self.members.iter().filter(counts);
        members
            .map(|it| it.evaluate_within(depth + 1, room, single))
            .reduce(|a, b| Some(aggregate(a?, b?)))?
    }
}

impl Reader {
    fn ask(&self, request: Request) -> Option<u64> {
        let mut bits = 0;
        (self.call)(self.context, request, &mut bits).then_some(bits)
    }
}

fn wait_while(is_busy: impl Fn() -> bool) {
    let began = Instant::now();
    while is_busy() && began.elapsed() < MOST_WAIT {
        std::thread::yield_now();
    }
}

/// The old text is never freed, so the same one is not stored again.
fn set_text(link: &Link<Text>, text: &str) {
    if link.get().map_or("", Text::get) != text {
        link.set(Some(Box::leak(Box::new(Text::new(text)))));
    }
}
