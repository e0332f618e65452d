"""The exceptions that carry the library's errors."""

from __future__ import annotations


class Error(Exception):
    """What went wrong and, where it is known, what to do about it.

    Attributes:
        message: The cause.
        remedy: The cure, or None.
        kind: A finer class than the exception's, such as "permission" or "wrong_thread".
    """

    def __init__(self, message: str, remedy: str | None = None, kind: str = "system") -> None:
        # All three, so that it survives the way back from a worker process.
        super().__init__(message, remedy, kind)
        self.message = message
        self.remedy = remedy
        self.kind = kind

    def __str__(self) -> str:
        return f"{self.message}; {self.remedy}" if self.remedy else self.message


class InvalidInputError(Error, ValueError):
    """An event is unknown, or a name or setting is malformed."""


class UnavailableError(Error):
    """This machine, or this user, cannot count the event now."""


class DoesNotFitError(Error):
    """The events cannot all be counted at once."""


class StateError(Error, RuntimeError):
    """The call came at the wrong time, from the wrong thread or from a forked child."""


# Tracebacks then show the names that users import.
for _exception in Error, *Error.__subclasses__():
    _exception.__module__ = "hwcounters"
