import pickle

import pytest
from hwcounters import EventSet, Reading, Readings
from hwcounters._readings import _Pickled
from support import FAULTS, run_script

ODD_ROWS = [
    ("<b>", None, "", "not_counted", 0.0, "thread"),
    ("GPU_ENERGY", 1234.5, "J", "estimated", 0.25, "device"),
]


@pytest.fixture
def readings():
    with EventSet([FAULTS, "OS_TASK_CLOCK"]) as counters:
        sum(range(100_000))
    return counters.readings


def test_a_reading_has_value_unit_status_and_coverage(readings):
    clock = readings["os_task_clock "]
    assert clock == Reading("OS_TASK_CLOCK", clock.value, "ns", "exact", 1.0, "thread")
    assert isinstance(clock.value, int) and clock.value > 10_000
    assert clock is readings[1] is readings[-1] is readings.get("OS_TASK_CLOCK")
    assert readings.to_dict() == {FAULTS: readings[0].value, "OS_TASK_CLOCK": clock.value}
    assert len(readings) == 2 and FAULTS in readings and readings[1] in readings


def test_an_event_that_is_not_in_the_set_is_an_error(readings):
    assert readings.get("cycles") is None and "cycles" not in readings
    with pytest.raises(KeyError, match="which has OS_PAGE_FAULTS, OS_TASK_CLOCK"):
        readings["cycles"]
    with pytest.raises(IndexError):
        readings[2]


def test_what_was_not_counted_is_none(tmp_path):
    # A ratio over an event that never happens has no value.
    definitions = tmp_path / "definitions.toml"
    definitions.write_text(
        'presets.NOTHING.formula = "OS_TASK_CLOCK / {emulation-faults}"\n'
        'presets.HALF.formula = "OS_TASK_CLOCK * 0.5"\n'
    )
    source = """
        import hwcounters
        with hwcounters.EventSet(["NOTHING", "HALF"]) as counters:
            pass
        nothing, half = counters.readings
        assert (nothing.value, nothing.status, nothing.coverage) == (None, "not_counted", 0)
        assert isinstance(half.value, float)
        print(counters.readings)
    """
    assert "not counted" in run_script(tmp_path, source, HWCOUNTERS_DEFINITIONS=definitions).stdout


def test_they_print_as_a_table_and_survive_pickling(readings):
    copy = pickle.loads(pickle.dumps(readings))
    assert copy == readings and str(copy) == str(readings) == repr(readings)
    assert str(copy).splitlines()[1].split() == ["OS_TASK_CLOCK", f"{copy[1].value:,}", "ns"]


def test_a_notebook_gets_a_table_in_which_names_stay_text():
    html = Readings(_Pickled(ODD_ROWS, ""))._repr_html_()
    assert "<th>coverage</th>" in html and "<td>1,234.5</td><td>J</td><td>estimated</td>" in html
    assert "<td>&lt;b&gt;</td><td></td>" in html


def test_they_go_into_a_frame(readings):
    pytest.importorskip("pandas")
    frame = readings.to_frame()
    assert list(frame.columns) == ["name", "value", "unit", "status", "coverage", "scope"]
    assert dict(zip(frame["name"], frame["value"])) == readings.to_dict()
    assert list(Readings(_Pickled(ODD_ROWS, "")).to_frame()["value"].isna()) == [True, False]


def test_nothing_else_needs_pandas(tmp_path):
    source = """
        import sys
        sys.modules["pandas"] = None
        import hwcounters
        with hwcounters.EventSet("OS_TASK_CLOCK") as counters:
            pass
        print(counters.readings._repr_html_(), counters.readings.to_dict())
    """
    assert "OS_TASK_CLOCK" in run_script(tmp_path, source).stdout
