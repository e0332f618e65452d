//! Telling the program's user about errors.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use hwcounters::internal::Uncancellable;

use crate::failure::{self, Code, Outcome};
use crate::guard;
use crate::sys::abi::Debugging;
use crate::sys::pointer::Text;
use crate::sys::{self, Callback};

const QUIET: c_int = 0;
const VERB_ESTOP: c_int = 2;

static LEVEL: AtomicI32 = AtomicI32::new(QUIET);
static HANDLER: Callback<extern "C" fn(c_int) -> c_int> = Callback::none();

/// By the negated code.
const SUMMARIES: [&CStr; 29] = [
    c"No error",
    c"Invalid argument",
    c"Out of memory",
    c"A system call or a vendor's library failed",
    c"The component cannot do this",
    c"An event was not counted, or its counter was lost",
    c"Internal error in hwcounters",
    c"Event does not exist on this machine",
    c"The events cannot be counted together",
    c"The event set is not running",
    c"The event set is running",
    c"No such event set",
    c"Not the code of a preset",
    c"The hardware has no counters",
    c"Unclassified error",
    c"Permission denied",
    c"The library is not initialized",
    c"No such component, or none chosen yet",
    c"Not supported",
    c"Not implemented",
    c"The buffer is too small",
    c"Cannot count in this domain",
    c"An event's qualifiers are wrong or missing",
    c"Too many events or descriptors",
    c"These settings cannot be combined",
    c"The event's component is disabled",
    c"The component loads when first needed",
    c"The events need several passes over the work",
    c"The component is partly disabled",
];

fn summary(code: c_int) -> Option<&'static CStr> {
    SUMMARIES.get(usize::try_from(code.checked_neg()?).ok()?).copied()
}

pub(crate) fn settings() -> Debugging {
    Debugging { level: LEVEL.load(Relaxed), handler: HANDLER.get() }
}

pub(crate) fn configure(Debugging { level, handler }: Debugging) -> Outcome {
    if !(QUIET..=VERB_ESTOP).contains(&level) {
        return Err(Code::Invalid.because(format_args!("{level} is not a debug level")));
    }
    LEVEL.store(level, Relaxed);
    HANDLER.set(handler);
    Ok(())
}

/// Passes a failed call's code to the program's handler, or prints the message.
pub(crate) fn announce(code: c_int) {
    thread_local! {
        /// A handler's own calls may fail too.
        static IS_ANNOUNCING: Cell<bool> = const { Cell::new(false) };
    }
    let Debugging { level, handler } = settings();
    if level == QUIET || IS_ANNOUNCING.replace(true) {
        return;
    }
    let _uncancellable = Uncancellable::enter();
    match handler {
        Some(handler) => _ = handler(code),
        None => {
            failure::with_last(|_, message| sys::write_error([b"hwcounters: ", message, b"\n"]))
        }
    }
    IS_ANNOUNCING.set(false);
}

#[unsafe(no_mangle)]
pub(crate) extern "C" fn PAPI_set_debug(level: c_int) -> c_int {
    guard::call(|| configure(Debugging { level, ..settings() }))
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_strerror(code: c_int) -> *const c_char {
    summary(code).map_or(std::ptr::null(), CStr::as_ptr)
}

#[unsafe(no_mangle)]
pub(crate) extern "C" fn PAPI_perror(prefix: Text) {
    let _uncancellable = Uncancellable::enter();
    failure::with_last(|code, message| {
        let prefix = prefix.or_empty().to_bytes();
        let summary = summary(code).unwrap_or_default().to_bytes();
        let colon = |beside: &[u8]| if beside.is_empty() { &b""[..] } else { b": " };
        sys::write_error([prefix, colon(prefix), summary, colon(message), message, b"\n"]);
    });
}

#[unsafe(no_mangle)]
extern "C" fn hwcounters_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
