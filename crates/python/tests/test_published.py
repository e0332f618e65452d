"""Counters that a Python program publishes."""

import json
from pathlib import Path

import hwcounters
import pytest
from support import on_another_thread, run_script


def test_a_set_counts_a_counter_and_a_gauge() -> None:
    tokens = hwcounters.Counter("llm::tokens", unit="tokens", description="Tokens made")
    queue = hwcounters.Gauge("llm::queue")
    tokens.add(1000)
    with hwcounters.EventSet(
        ["sde:::llm::tokens", "sde:::llm::queue", "OS_TASK_CLOCK"]
    ) as counters:
        tokens.add()
        on_another_thread(lambda: hwcounters.Counter("llm::tokens").add(4))
        queue.set(2.5)
    made = counters.readings["sde:::llm::tokens"]
    assert (made.value, made.unit) == (5, "tokens")
    assert counters.readings["sde:::llm::queue"].value == 2.5
    assert "sde:::llm::queue" in [event.name for event in hwcounters.native_events("sde")]


def test_a_taken_name_and_a_negative_count_are_refused() -> None:
    for count in -1, 2**64 - 1:
        with pytest.raises(OverflowError):
            hwcounters.Counter("taken").add(count)
    with pytest.raises(hwcounters.InvalidInputError, match="another kind"):
        hwcounters.Gauge("taken")


def test_names_that_differ_in_case_have_their_own_readings() -> None:
    lower, upper = hwcounters.Counter("case::n"), hwcounters.Counter("case::N")
    with hwcounters.EventSet(["sde:::case::n", "sde:::case::N"]) as counters:
        lower.add(1)
        upper.add(2)
    assert [counters.readings[f"sde:::case::{name}"].value for name in "nN"] == [1, 2]


def test_regions_count_it(tmp_path: Path) -> None:
    source = """
        import hwcounters
        tokens = hwcounters.Counter("tokens")
        for _ in range(3):
            with hwcounters.region("step"):
                tokens.add(7)
    """
    out = tmp_path / "out"
    run_script(tmp_path, source, HWCOUNTERS_EVENTS="sde:::tokens", HWCOUNTERS_OUTPUT=str(out))
    (file,) = out.glob("*.json")
    assert json.loads(file.read_text())["regions"][0]["values"][0]["value"] == 21
