import itertools
import os
import pickle
import subprocess
import time

import hwcounters
import pytest
from hwcounters import EventSet
from support import FAULTS, is_near, on_another_thread, touch_pages


def test_a_block_counts_its_page_faults_and_no_later_ones():
    with EventSet([FAULTS]) as counters:
        assert counters.running
        touch_pages(1000)
    touch_pages(500)
    assert not counters.running
    assert is_near(counters.readings[FAULTS].value, 1000)


def test_start_read_reset_and_stop():
    counters = EventSet(name for name in [" os_page_faults ", "task-clock"])
    assert counters.events == ("os_page_faults", "task-clock")
    assert repr(counters) == "EventSet(['os_page_faults', 'task-clock'])"
    counters.start()
    touch_pages(300)
    early = counters.read()
    touch_pages(400)
    assert is_near(counters.readings[0].value, 700)
    assert is_near(early[0].value, 300)
    counters.reset()
    touch_pages(200)
    final = counters.stop()
    assert is_near(final[0].value, 200)
    assert final == counters.read() == counters.readings


def test_a_set_can_be_entered_again_and_stopped_inside():
    counters = EventSet(FAULTS)
    with counters:
        touch_pages(500)
    with counters:
        touch_pages(100)
        counters.stop()
        touch_pages(500)
    assert is_near(counters.readings[0].value, 100)


def test_an_exception_passes_through_and_the_values_remain():
    with pytest.raises(ZeroDivisionError), EventSet(FAULTS) as counters:
        touch_pages(100)
        raise ZeroDivisionError
    assert not counters.running
    assert counters.readings[0].value >= 100


def test_a_process_target_takes_in_other_threads():
    with EventSet(FAULTS, target="Process") as whole, EventSet(FAULTS) as own:
        on_another_thread(lambda: touch_pages(2000))
    assert whole.readings[0].value >= 2000 > own.readings[0].value
    assert whole.readings[0].scope == "process"


def test_launched_programs_and_other_processes_are_counted():
    with EventSet(FAULTS, target="launched") as launched:
        touch_pages(5000)
        subprocess.run("true", check=True)
    assert 0 < launched.readings[0].value < 5000
    with EventSet(FAULTS, pid=os.getpid()) as attached:
        touch_pages(1000)
    assert is_near(attached.readings[0].value, 1000)


@pytest.mark.skipif(os.geteuid() != 0, reason="counting a whole CPU or the kernel needs root")
def test_whole_cpus_and_the_kernel_are_counted():
    cpu = min(os.sched_getaffinity(0))
    with EventSet("cpu-clock", cpu=cpu) as one, EventSet(FAULTS, domain="kernel") as kernel:
        time.sleep(0.05)
        touch_pages(1000)
    assert one.readings[0].value >= 50e6 and one.readings[0].scope == "cpu"
    assert kernel.readings[0].value < 1000


def test_replay_runs_the_work_and_drops_the_values_of_work_that_failed():
    counters = EventSet(FAULTS, replay=True)
    assert counters.passes == 1
    assert is_near(counters.replay(lambda: touch_pages(300))[0].value, 300)
    assert is_near(counters.readings[0].value, 300)
    with pytest.raises(hwcounters.StateError, match="middle of a replay"):
        counters.replay(counters.read)
    with pytest.raises(hwcounters.StateError, match="not running"):
        counters.read()


def test_an_error_has_the_cause_and_the_remedy_and_survives_pickling():
    with pytest.raises(hwcounters.InvalidInputError) as caught:
        EventSet(["PAPI_TOT_CYCL"])
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert isinstance(error, hwcounters.Error) and isinstance(error, ValueError)
        assert (error.kind, error.remedy) == ("unknown_event", "did you mean PAPI_TOT_CYC?")
        assert str(error) == f"{error.message}; {error.remedy}"


@pytest.mark.parametrize(
    ("events", "settings", "exception", "words"),
    [
        ([], {}, hwcounters.InvalidInputError, "1 to 4096 events"),
        (itertools.repeat(FAULTS), {}, hwcounters.InvalidInputError, "1 to 4096 events"),
        ("cycles,faults", {}, hwcounters.InvalidInputError, "a name of its own"),
        ("a\0b", {}, hwcounters.InvalidInputError, "unknown event"),
        ([1], {}, TypeError, "str"),
        (FAULTS, {"target": "world"}, hwcounters.InvalidInputError, "thread, process"),
        (FAULTS, {"domain": "both"}, hwcounters.InvalidInputError, "user, kernel, all"),
        (FAULTS, {"pid": 1, "cpu": 0}, hwcounters.InvalidInputError, "only one"),
        (FAULTS, {"pid": -1}, hwcounters.InvalidInputError, "no process -1"),
        (FAULTS, {"pid": 2**31 - 1}, hwcounters.UnavailableError, "no process"),
        ("GPU_POWER:device=999", {}, hwcounters.UnavailableError, "GPU_POWER"),
    ],
)
def test_bad_input_is_refused(events, settings, exception, words):
    with pytest.raises(exception, match=words):
        EventSet(events, **settings)


def test_a_call_at_the_wrong_time_leaves_the_set_usable():
    counters = EventSet(FAULTS)
    for call in counters.read, counters.stop, lambda: counters.readings:
        with pytest.raises(hwcounters.StateError, match="start it first"):
            call()
    with counters:
        touch_pages(200)
        with pytest.raises(hwcounters.StateError, match="running already"):
            counters.start()
    assert is_near(counters.readings[0].value, 200)
