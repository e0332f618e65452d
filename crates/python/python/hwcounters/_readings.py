"""The values that an event set gives."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pandas

    from ._native import Snapshot


@dataclass(frozen=True)
class Reading:
    """One event's value, with its unit and how far it can be trusted.

    Attributes:
        name: The event's name, as it was given to the set.
        value: An int for a count, else a float. None if it was not counted.
        unit: Such as "ns", "J" or "bytes"; empty for a plain count.
        status: Whether the value is exact, an estimate, or missing.
        coverage: The part of the interval for which the event was really counted, from 0 to 1.
        scope: Whose activity it covers: "thread", "process", "cpu", "device", "socket", "machine".
    """

    name: str
    value: int | float | None
    unit: str
    status: Literal["exact", "estimated", "not_counted"]
    coverage: float
    scope: str


@dataclass
class _Pickled:
    """What a snapshot held, for another process."""

    saved_rows: list[tuple[Any, ...]]
    saved_table: str

    def rows(self) -> list[tuple[Any, ...]]:
        return self.saved_rows

    def table(self) -> str:
        return self.saved_table


class Readings:
    """The readings of a set at one moment, in the order of its events.

    Index it by position, or by name in any letter case; iterate over it for each Reading.
    It prints as a table, and can be pickled. Only an EventSet makes one.
    """

    # Reading a set costs only this object: the rest is made when first looked at.
    __slots__ = ("_made", "_snapshot")
    _made: list[Reading]

    def __init__(self, snapshot: Snapshot | _Pickled) -> None:
        self._snapshot = snapshot

    def _all(self) -> list[Reading]:
        if not hasattr(self, "_made"):
            self._made = [Reading(*row) for row in self._snapshot.rows()]
        return self._made

    def get(self, name: str) -> Reading | None:
        """Return the reading with this name, or None if the set has no such event."""
        wanted = name.strip()
        alike = (reading for reading in self if reading.name.lower() == wanted.lower())
        return min(alike, key=lambda reading: reading.name != wanted, default=None)

    def to_dict(self) -> dict[str, int | float | None]:
        """Return each event's value, by name."""
        return {reading.name: reading.value for reading in self}

    def to_frame(self) -> pandas.DataFrame:
        """Return a pandas frame with a row for each event and a column for each attribute.

        Only this needs pandas, which shows a value that was not counted as missing.
        """
        import pandas

        return pandas.DataFrame(self._all())

    def __getitem__(self, key: int | str) -> Reading:
        if not isinstance(key, str):
            return self._all()[key]
        reading = self.get(key)
        if reading is None:
            raise KeyError(f"{key} is not in the set, which has {', '.join(self.to_dict())}")
        return reading

    def __contains__(self, item: object) -> bool:
        return self.get(item) is not None if isinstance(item, str) else item in self._all()

    def __iter__(self) -> Iterator[Reading]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._all())

    def __eq__(self, other: object) -> bool:
        return self._all() == other._all() if isinstance(other, Readings) else NotImplemented

    def __reduce__(self) -> tuple[type[Readings], tuple[_Pickled]]:
        return Readings, (_Pickled(self._snapshot.rows(), self._snapshot.table()),)

    def __repr__(self) -> str:
        return self._snapshot.table()

    def _repr_html_(self) -> str:
        from html import escape

        def row(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        def cells(r: Reading) -> list[str]:
            digits = "," if isinstance(r.value, int) else ",.12g"
            value = "" if r.value is None else format(r.value, digits)
            return [r.name, value, r.unit, r.status, f"{r.coverage:.4g}", r.scope]

        head = row("th", [field.name for field in fields(Reading)])
        body = "".join(row("td", cells(reading)) for reading in self)
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
