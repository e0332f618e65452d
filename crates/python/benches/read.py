"""What `EventSet.read()` costs in Python, beyond the same set's `read` in Rust.

Usage: python read.py [EVENT...]
"""

from __future__ import annotations

import statistics
import sys
import timeit

import hwcounters

CALLS = 2_000
ROUNDS = 301


def compare(events: list[str]) -> None:
    """Print the median cost of a read in each language. They take turns, to meet the same load."""
    with hwcounters.EventSet(events) as counters:
        timer = timeit.Timer("counters.read()", globals={"counters": counters})
        rounds = [(counters._time_reads(CALLS), timer.timeit(CALLS)) for _ in range(ROUNDS)]
    rust, python = (statistics.median(times) / CALLS * 1e9 for times in zip(*rounds))
    print(f"{','.join(events)}: Rust {rust:.0f} ns, Python {python:.0f} ns,", end=" ")
    print(f"added {python - rust:.0f} ns")


if __name__ == "__main__":
    several = ["OS_PAGE_FAULTS", "OS_MINOR_FAULTS", "OS_MAJOR_FAULTS", "OS_TASK_CLOCK"]
    for names in [sys.argv[1:]] if sys.argv[1:] else [several[:1], several]:
        compare(names)
