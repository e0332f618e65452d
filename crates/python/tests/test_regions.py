import json

import hwcounters
import pytest
from support import FAULTS, is_near, run_script

HEAD = """
        import asyncio, multiprocessing, os, sys, hwcounters
        from hwcounters import region
        from support import touch_pages
"""


def results_of(folder, source):
    """For each process, its regions' calls and page faults by path."""
    output = folder / "results"
    done = run_script(folder, HEAD + source, HWCOUNTERS_EVENTS=FAULTS, HWCOUNTERS_OUTPUT=output)
    assert "Traceback" not in done.stderr, done.stderr
    return [
        {"/".join(r["path"]): (r["calls"], r["values"][0]["value"]) for r in document["regions"]}
        for document in (json.loads(file.read_text()) for file in output.glob("*.json"))
    ]


def test_blocks_and_functions_nest_and_add_up(tmp_path):
    source = """
        @region
        def step(pages, fail=False):
            "Its own text."
            touch_pages(pages)
            return 1 / (not fail)
        @region('say "hi"')
        def down(levels):
            return levels and down(levels - 1)
        with region("solve"):
            assert step(1000) == step(pages=2000) == 1
            try:
                step(500, fail=True)
            except ZeroDivisionError:
                touch_pages(500)
        down(1)
        assert (step.__name__, step.__doc__) == ("step", "Its own text.")
    """
    [regions] = results_of(tmp_path, source)
    calls = {path: calls for path, (calls, _) in regions.items()}
    assert calls == {"solve": 1, "solve/step": 3, 'say "hi"': 1, 'say "hi"/say "hi"': 1}
    assert is_near(regions["solve/step"][1], 3500) and is_near(regions["solve"][1], 4000)


def test_coroutines_count_their_whole_run_and_do_not_nest_in_each_other(tmp_path):
    source = """
        @region("fetch")
        async def fetch():
            await asyncio.sleep(0.01)
            touch_pages(1000)
            return 5
        async def wait():
            async with region("wait"):
                await asyncio.sleep(0.005)
        async def main():
            assert await asyncio.gather(wait(), fetch(), wait()) == [None, 5, None]
        asyncio.run(main())
    """
    [regions] = results_of(tmp_path, source)
    assert {path: calls for path, (calls, _) in regions.items()} == {"fetch": 1, "wait": 2}
    assert regions["fetch"][1] >= 1000


def test_tasks_that_share_a_region_each_end_their_own_call(tmp_path):
    source = """
        shared = region("shared")
        async def main():
            first_ended = asyncio.Event()
            async def first():
                async with shared:
                    touch_pages(1000)
                    await asyncio.sleep(0)
                first_ended.set()
            async def second():
                async with shared:
                    await first_ended.wait()
                    touch_pages(1000)
            await asyncio.gather(first(), second())
        asyncio.run(main())
    """
    results_of(tmp_path, source)
    [region] = json.loads(next(tmp_path.glob("results/*.json")).read_text())["regions"]
    assert is_near(region["values"][0]["min"], 1000) and is_near(region["values"][0]["max"], 1000)


@pytest.mark.parametrize("ending", ["pool.close(); pool.join()", "pass"], ids=["join", "terminate"])
@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_each_worker_writes_its_own_regions(tmp_path, method, ending):
    source = f"""
        @region
        def task(pages):
            touch_pages(pages)
        if __name__ == "__main__":
            with region("main"), multiprocessing.get_context({method!r}).Pool(2) as pool:
                pool.map(task, [1000] * 6, chunksize=1)
                {ending}
    """
    results = results_of(tmp_path, source)
    assert sorted(map(list, results))[:2] == [["main"], ["task"]]
    calls, faults = map(sum, zip(*(regions["task"] for regions in results if "task" in regions)))
    assert calls == 6 and is_near(faults, 6000, slack=600)


def test_a_worker_writes_its_regions_though_its_parent_has_none(tmp_path):
    source = """
        def work():
            with region("work"):
                touch_pages(1000)
        worker = multiprocessing.get_context("fork").Process(target=work)
        worker.start()
        worker.join()
    """
    [regions] = results_of(tmp_path, source)
    assert is_near(regions["work"][1], 1000, slack=300)


def test_a_forked_child_leaves_its_parents_region_quietly(tmp_path):
    source = """
        with region("parent"):
            child = os.fork()
        assert child == 0 or os.wait()[1] == 0
    """
    assert [list(regions) for regions in results_of(tmp_path, source) if regions] == [["parent"]]


def test_flush_saves_regions_and_marks_before_a_sudden_exit(tmp_path):
    source = """
        with region("kept"):
            hwcounters.mark("passed")
        hwcounters.flush()
        with region("lost"):
            os._exit(0)
    """
    assert [list(regions) for regions in results_of(tmp_path, source)] == [["kept"]]
    assert "passed" in next(tmp_path.glob("results/*.json")).read_text()


def test_generators_and_other_names_than_text_are_refused():
    with pytest.raises(TypeError, match="would count nothing"):
        hwcounters.region(lambda: (yield))
    with pytest.raises(TypeError, match="must be a str, not int"):
        hwcounters.region(7)


@pytest.mark.parametrize("thing", [dict, staticmethod(len), classmethod(len), property(len)])
def test_what_a_wrapper_would_break_is_refused(thing):
    with pytest.raises(TypeError, match="must decorate a function"):
        hwcounters.region("name")(thing)
