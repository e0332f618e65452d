//! The library's errors as the exceptions of `_errors.py`.

use hwcounters::{Error, ErrorKind};
use pyo3::prelude::*;

/// What a function gives that can fail in the library or in Python.
pub(crate) type Outcome<T> = Result<T, Raised>;

pub(crate) struct Raised(PyErr);

impl From<Raised> for PyErr {
    fn from(raised: Raised) -> Self {
        raised.0
    }
}

impl From<PyErr> for Raised {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Error> for Raised {
    #[cold]
    fn from(error: Error) -> Self {
        let (class, kind) = names(error.kind());
        Self(Python::attach(|py| {
            let class = py.import("hwcounters._errors").and_then(|errors| errors.getattr(class));
            let exception =
                class.and_then(|class| class.call1((error.message(), error.remedy(), kind)));
            exception.map_or_else(|failure| failure, PyErr::from_value)
        }))
    }
}

/// The exception's class and its `kind`.
fn names(kind: ErrorKind) -> (&'static str, &'static str) {
    match kind {
        ErrorKind::UnknownEvent => ("InvalidInputError", "unknown_event"),
        ErrorKind::InvalidInput => ("InvalidInputError", "invalid_input"),
        ErrorKind::Unavailable => ("UnavailableError", "unavailable"),
        ErrorKind::Permission => ("UnavailableError", "permission"),
        ErrorKind::Busy => ("UnavailableError", "busy"),
        ErrorKind::NoSuchTarget => ("UnavailableError", "no_such_target"),
        ErrorKind::Unsupported => ("UnavailableError", "unsupported"),
        ErrorKind::DoesNotFit => ("DoesNotFitError", "does_not_fit"),
        ErrorKind::AlreadyRunning => ("StateError", "already_running"),
        ErrorKind::NotRunning => ("StateError", "not_running"),
        ErrorKind::WrongThread => ("StateError", "wrong_thread"),
        ErrorKind::Forked => ("StateError", "forked"),
        ErrorKind::Limit => ("Error", "limit"),
        _ => ("Error", "system"),
    }
}
