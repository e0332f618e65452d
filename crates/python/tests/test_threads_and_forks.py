import gc
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import hwcounters
import pytest
from hwcounters import EventSet
from support import FAULTS, is_near, on_another_thread, run_script, touch_pages


def test_the_wrong_thread_is_refused_but_may_see_the_final_values():
    with EventSet(FAULTS) as counters:
        for call in counters.read, counters.stop, counters.reset, counters.start:
            with pytest.raises(hwcounters.StateError) as caught:
                on_another_thread(call)
            assert caught.value.kind == "wrong_thread"
        touch_pages(1000)
    with pytest.raises(hwcounters.StateError):
        on_another_thread(counters.start)
    assert on_another_thread(lambda: counters.readings[0].value) >= 1000


def test_threads_count_their_own_work_at_once():
    together = threading.Barrier(4)

    def count(pages):
        with EventSet(FAULTS) as counters:
            together.wait()
            touch_pages(pages)
        return counters.readings[0].value

    sizes = [1000, 2000, 3000, 4000]
    with ThreadPoolExecutor(4) as pool:
        assert all(map(is_near, pool.map(count, sizes), sizes))


def test_many_threads_may_read_a_set_of_the_process():
    with EventSet("OS_TASK_CLOCK", target="process") as counters, ThreadPoolExecutor(4) as pool:
        series = list(pool.map(lambda _: [counters.read() for _ in range(2000)], range(4)))
    for values in ([readings[0].value for readings in one] for one in series):
        assert values == sorted(values) and values[-1] > values[0]


def test_a_running_set_collected_on_another_thread_gives_its_descriptors_back():
    gc.collect()
    before = os.listdir("/proc/self/fd")
    cycle = [EventSet([FAULTS, "OS_TASK_CLOCK"])]
    cycle.append(cycle)
    cycle[0].start()
    assert len(os.listdir("/proc/self/fd")) > len(before)
    del cycle
    on_another_thread(gc.collect)
    assert os.listdir("/proc/self/fd") == before


def test_a_forked_child_cannot_disturb_its_parents_set(tmp_path):
    source = """
        import os, sys, hwcounters
        from support import FAULTS, touch_pages
        with hwcounters.EventSet(FAULTS) as counters:
            touch_pages(1000)
            if os.fork() == 0:
                try:
                    counters.stop()
                except hwcounters.StateError as error:
                    print(error.kind)
                sys.exit(7)
            print(os.waitstatus_to_exitcode(os.wait()[1]))
            touch_pages(30000)
        print(counters.readings[0].value)
    """
    kind, status, faults = run_script(tmp_path, source).stdout.split()
    assert (kind, status) == ("forked", "7")
    # After a fork, the parent's first write to each of its pages faults too.
    assert is_near(int(faults), 31000, slack=1000)


def test_a_child_forked_in_the_middle_of_a_call_is_refused_and_does_not_hang(tmp_path):
    source = """
        import os, hwcounters
        counters = hwcounters.EventSet("OS_TASK_CLOCK")
        def work():
            if os.fork() == 0:
                try:
                    counters.read()
                except hwcounters.StateError as error:
                    print(error.kind, flush=True)
                os._exit(0)
            os.wait()
        counters.replay(work)
    """
    assert run_script(tmp_path, source).stdout == "forked\n"


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_workers_count_their_own_work_and_return_readings(tmp_path, method):
    source = f"""
        import multiprocessing, hwcounters
        from support import FAULTS, touch_pages
        def count(pages):
            with hwcounters.EventSet(FAULTS) as counters:
                touch_pages(pages)
            return counters.readings
        if __name__ == "__main__":
            with hwcounters.EventSet(FAULTS), multiprocessing.get_context({method!r}).Pool(2) as p:
                print(*(readings[0].value for readings in p.map(count, [2000, 4000])))
    """
    small, large = map(int, run_script(tmp_path, source).stdout.split())
    assert is_near(small, 2000, slack=300) and is_near(large, 4000, slack=300)
