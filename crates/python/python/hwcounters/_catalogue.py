"""What can be counted: components, presets and native events."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from . import _native
from ._errors import Error


@dataclass(frozen=True)
class Device:
    """A piece of hardware that a component found.

    Attributes:
        kind: Its class, such as "gpu", "pmu" or "cache".
        name: Its product name.
        id: What tells it from others, such as its PCI address.
        details: Further facts, for people to read.
    """

    kind: str
    name: str
    id: str
    details: dict[str, str]


@dataclass(frozen=True)
class Component:
    """A family of events, and whether it was just found to work.

    Attributes:
        name: The prefix of its events: "cuda" in "cuda:::dram__bytes_read.sum".
        description: What it reads.
        active: Whether it works here.
        reason: Why it does not, or None.
        remedy: What to do about that, or None.
        details: Further facts, such as a library's path, for people to read.
        devices: Its hardware; GPUs in the order of ":device=N".
    """

    name: str
    description: str
    active: bool
    reason: str | None
    remedy: str | None
    details: dict[str, str]
    devices: list[Device]


@dataclass(frozen=True)
class Event:
    """A preset or a native event.

    In `presets()`, what depends on the machine is left empty: `describe(name)` has it.

    Attributes:
        name: The name that an EventSet takes.
        description: What it measures.
        unit: Such as "ns", "J" or "bytes"; empty for a plain count.
        kind: A "counter" grows, a "gauge" is a level, and a "ratio" covers the whole interval.
        component: The component that counts it.
        caveat: What to know before trusting the number, or None.
        slow: Whether counting it makes the measured code much slower.
        qualifiers: The suffixes that its name takes, and what each selects.
        code: A preset's number, else None.
        formula: A preset's definition in native events, else None.
    """

    name: str
    description: str
    unit: str
    kind: Literal["counter", "gauge", "ratio"]
    component: str | None
    caveat: str | None
    slow: bool
    qualifiers: dict[str, str]
    code: int | None
    formula: str | None

    @property
    def available(self) -> bool:
        """Whether a set of it can be built now, on this machine. Each use tries again."""
        return self.reason is None

    @property
    def reason(self) -> str | None:
        """Why a set of it cannot be built now, with the remedy; None if it can."""
        try:
            _native.EventSet(self.name)
        except Error as error:
            return str(error)
        return None


def components() -> list[Component]:
    """Try every component. This loads the GPU libraries, and starts CUDA."""

    def device(kind: str, name: str, id: str, details: list[tuple[str, str]]) -> Device:
        return Device(kind, name, id, dict(details))

    def component(fields: dict[str, Any]) -> Component:
        devices = [device(*facts) for facts in fields["devices"]]
        return Component(**{**fields, "details": dict(fields["details"]), "devices": devices})

    return [component(fields) for fields in _native.components()]


def presets() -> list[Event]:
    """List every built-in preset, whether or not it is `available` here. This loads nothing."""
    return [_event(fields) for fields in _native.presets()]


def native_events(
    component: str | None = None, *, model: str | None = None, expand: bool = False
) -> list[Event]:
    """List native events, without trying them.

    Args:
        component: List this one alone, and load no other. By default, all active ones.
        model: A CPU ("zen4") or GPU ("GH100") to list in place of this machine's.
        expand: List every full name, not each base name with its qualifiers.
    """
    return [_event(fields) for fields in _native.native_events(component, model, expand)]


def describe(name: str, *, model: str | None = None) -> Event:
    """Look an event up, on this machine or on the CPU or GPU `model`, without opening it.

    Raises:
        Error: The name is unknown, or has no definition there.
    """
    return _event(_native.describe(name, model))


def _event(fields: dict[str, Any]) -> Event:
    return Event(**{**fields, "qualifiers": dict(fields["qualifiers"])})
