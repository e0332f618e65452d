import doctest
import importlib.metadata
import importlib.util
import inspect
import os

import hwcounters
import pytest
from support import run_script


def test_each_component_is_active_or_says_why_not():
    components = {component.name: component for component in hwcounters.components()}
    assert components["perf_event"].active and "Fast read" in components["perf_event"].details
    assert components["sysdetect"].devices[0].details["CPUs"] == str(os.cpu_count())
    for component in components.values():
        assert component.active == (component.reason is None) == (component.remedy is None)


def test_a_preset_is_available_just_if_it_can_be_counted():
    presets = {preset.name: preset for preset in hwcounters.presets()}
    assert presets["PAPI_TOT_CYC"].code == 0x8000003B
    assert (presets["GPU_POWER"].unit, presets["GPU_POWER"].kind) == ("W", "gauge")
    assert presets["OS_PAGE_FAULTS"].available
    for name, preset in presets.items():
        if name.startswith(("GPU_", "PAPI_CUDA_")):
            continue
        if preset.available:
            with hwcounters.EventSet(name) as counters:
                sum(range(1000))
            assert counters.readings[0].value is not None, name
        else:
            assert name in preset.reason


def test_native_events_are_listed_for_here_and_for_another_cpu():
    events = {event.name: event for event in hwcounters.native_events()}
    assert events["task-clock"].unit == "ns" and events["task-clock"].available
    assert events["page-faults"].component == "perf_event"
    assert "u=1" in events["page-faults"].qualifiers
    assert "BR_INST_RETIRED.COND" in [e.name for e in hwcounters.native_events(model="spr")]
    for arguments in {"component": "kuda"}, {"model": "toaster"}:
        with pytest.raises(hwcounters.InvalidInputError, match=next(iter(arguments.values()))):
            hwcounters.native_events(**arguments)


def test_a_component_with_nothing_to_list_says_why():
    for component in hwcounters.components():
        try:
            assert hwcounters.native_events(component.name) or component.active, component.name
        except hwcounters.UnavailableError:
            assert not component.active


def test_describe_gives_a_presets_formula_and_caveat():
    flops = hwcounters.describe("PAPI_FP_OPS", model="zen4")
    assert flops.formula and flops.caveat and flops.code == 0x80000066
    with pytest.raises(hwcounters.UnavailableError, match="left out on zen3"):
        hwcounters.describe("PAPI_FP_INS", model="zen3")


def test_the_environments_own_cupti_is_used_before_a_toolkits(tmp_path):
    wheel = pytest.importorskip("nvidia.cu13", reason="needs the wheel nvidia-cuda-cupti")
    toolkit = tmp_path / "lib64"
    toolkit.mkdir()
    (toolkit / "libcupti.so.13").symlink_to(importlib.util.find_spec("_ctypes").origin)
    source = """
        import hwcounters
        print(len(hwcounters.native_events("cuda", model="GH100")))
        print(*{line.split()[-1] for line in open("/proc/self/maps") if "libcupti" in line})
    """
    count, library = run_script(tmp_path, source, CUDA_HOME=tmp_path).stdout.split()
    assert int(count) > 3000
    assert os.path.samefile(library, os.path.join(*wheel.__path__, "lib/libcupti.so.13"))


def test_every_public_name_is_documented_and_the_example_runs():
    assert hwcounters.__version__ == importlib.metadata.version("hwcounters")
    for name in hwcounters.__all__:
        item = getattr(hwcounters, name)
        members = vars(item) if inspect.isclass(item) else []
        for public in [item, *(getattr(item, m) for m in members if not m.startswith("_"))]:
            assert public.__doc__, public
    failed, attempted = doctest.testmod(hwcounters)
    assert attempted and not failed
