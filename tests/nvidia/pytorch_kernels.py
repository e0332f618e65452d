"""Kernels and regions that do not wait, beside torch.profiler and ncu.

pytorch_kernels.py [CHECK...] needs an idle GPU, PyTorch, nvcc, ncu, nsys and counters-stat. It prints
each figure, and fails if one misses its target. Results are left in $KEEP, if that is set.
"""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GIB = 1 << 30
READ, WRITE, INSTRUCTIONS = "GPU_MEM_READ_BYTES", "GPU_MEM_WRITE_BYTES", "sm__inst_executed.sum"
PROGRAMS = Path(__file__).resolve().parent / "programs"
TRAINING = [sys.executable, PROGRAMS / "training.py"]
# Their warps poll barriers or each other's results, so no two runs execute the same instructions.
POLLING = re.compile("nvjet|cudnn|DeviceRadixSortOnesweep|DeviceScanKernel")
missed = []


def run(command, **variables):
    environment = os.environ | variables
    limit = ["timeout", "-k", "1", os.getenv("RUN_LIMIT", "120")]
    done = subprocess.run(limit + command, check=False, capture_output=True, text=True, env=environment)
    print("".join(f"    | {line[:300]}\n" for line in done.stderr.splitlines()[-8:]), end="")
    assert done.returncode == 0, f"{command} ended with {done.returncode}: {done.stdout[-500:]}"
    return done.stdout


def stat(name, flags, command, **variables):
    """The result, and what the command printed."""
    printed = run(["counters-stat", "-o", f"{name}.json", *flags.split(), "--", *command], **variables)
    return json.loads(Path(f"{name}.json").read_text()), printed


def value(row, name, key="values"):
    return next(it["value"] for it in row[key] if it["name"] == name)


def expect(holds, figure):
    print(("  ok    " if holds else "  MISS  ") + figure)
    missed.extend([] if holds else [figure])


def answers():
    flags = f"--kernels -g GPU_ROOFLINE -e GPU_TENSOR_BF16_OPS,GPU_FP32_OPS,{READ} --dispatches d.csv"
    result, _ = stat("answers", flags, ["./known", "answers"])
    rows = {row["name"].split("(")[0]: row for row in result["kernels"] if not row.get("copy")}
    for name, row in rows.items():
        metrics = (f"{it['name']} {it['value']:.4g}" for it in row["derived"] if it["value"])
        print(f"        {name[:40]}, {row['calls']} in {row['seconds']} s:", ", ".join(metrics))
    share = value(rows["stream"], READ) / 2 / GIB
    expect(abs(share - 1) < 0.005, f"a kernel reads {share:.5f} of 1 GiB")
    flops = value(rows["multiply_add"], "GPU_FP32_OPS")
    expect(flops == 3 << 31, f"{flops} FLOPs of {3 << 31}")
    tensor = sum(value(row, "GPU_TENSOR_BF16_OPS") or 0 for row in rows.values())
    expect(tensor == 2 * 4096**3, f"{tensor} tensor operations of {2 * 4096**3}")
    expect(rows["nothing"]["graph_calls"] == 2, f"a graph is captured; {result['passes']} passes")


def selected():
    """The launches before and after the selected one are patched for their times."""
    result, _ = stat("selected", "--kernel-region multiply -e GPU_FP32_OPS", ["./known", "answers"])
    flops = value(result["kernels"][0], "GPU_FP32_OPS")
    expect(flops == 1 << 31, f"{flops} FLOPs of {1 << 31}")
    rate = "lts__t_sector_hit_rate.pct"
    result, _ = stat("replayed", f"--kernels -e {rate}", ["./known", "answers"])
    rows = [(it["name"][:12], it["calls"], it["seconds"], value(it, rate)) for it in result["kernels"] if not it.get("copy")]
    calls, hits = next((row[1], row[3]) for row in rows if row[0].startswith("stream"))
    statuses = {it["status"] for row in result["kernels"] for it in row.get("values", []) if it["value"]}
    expect(statuses == {"estimated"}, f"a replayed ratio is {statuses}")
    expect(calls == 2 and hits is not None and not result.get("lost"), f"replayed: {rows}")


def launches():
    for flags in "--kernels", "--kernels --markers -e GPU_ENERGY":
        result, printed = stat("launches", flags, ["./known", "launches", "1000000"])
        sizes = [[int(kib) / 1024 for kib in line.split()] for line in printed.splitlines()]
        growth = [round(last - second, 1) for second, last in zip(sizes[1], sizes[-1], strict=True)]
        calls = result["kernels"][0]["calls"]
        expect(calls == 10**6 and not result.get("lost"), f"{calls} launches, {result['seconds']:.1f} s")
        expect(max(growth) < 8, f"the last 600,000 add {growth} MiB to the program and the launcher")


def ranks():
    def rank(number):
        time.sleep(1.5 * number)
        command = ["./known", "rank", "0" if number else "3"]
        return stat(f"rank{number}", "--markers -g GPU", command, RANK=str(number), WORLD_SIZE="2")

    results = list(ThreadPoolExecutor().map(rank, [0, 1]))
    seconds = [result["regions"][0]["gpu_seconds"] for result, _ in results]
    report = json.loads(run(["counters-report", "--json", "--all-runs", "rank0.json", "rank1.json"]))
    share = value(report, READ, "totals") / 200 / GIB
    expect(min(seconds) > 0.02 and abs(share - 1) < 0.02, f"two ranks: {seconds} s, {share:.4f} of the bytes")


def reset():
    """The context ends twice, with kernels counted or sampled and not yet read."""
    for flags, rows in (f"--kernels -e {READ}", "kernels"), ("--markers -g GPU", "regions"):
        result, _ = stat("reset", flags, ["./known", "reset"])
        share = value(result[rows][0], READ) / 200 / GIB
        expect(abs(share - 1) < 0.02 and not result.get("lost"), f"{flags} across a reset: {share:.4f} of the bytes")


def no_launcher():
    library = Path(shutil.which("counters-stat")).with_name("libhwcounters_inject.so")
    folder = tempfile.mkdtemp(dir=".")
    variables = {"HWCOUNTERS_EVENTS": READ, "HWCOUNTERS_GPU_WAIT": "0", "HWCOUNTERS_OUTPUT": folder}
    run(["./known", "rank", "0"], NVTX_INJECTION64_PATH=str(library), **variables)
    (region,) = json.loads(run(["counters-report", "--json", folder]))["regions"]
    share, seconds = value(region, READ) / 100 / GIB, region["gpu_seconds"]
    expect(abs(share - 1) < 0.02 and seconds > 0.02, f"with no launcher: {seconds} s, {share:.4f} of the bytes")


def regions():
    waited, printed = stat("waited", "--markers -g GPU --gpu-wait", [*TRAINING, "train", "2"])
    print(f"        with --gpu-wait a step takes {json.loads(printed)['plain'] * 1e3:.0f} ms")
    exact = {tuple(region["path"]): region for region in waited["regions"]}
    for _ in range(int(os.getenv("ROUNDS", "2"))):
        rivals = json.loads(run([*TRAINING, "train", "15", "rival"]))
        flags = "--markers -g GPU"
        result, printed = stat("sampled", flags, [*TRAINING, "train", "15"])
        plain, rival, ours = rivals["plain"], rivals["torch.profiler"], json.loads(printed)["plain"]
        times = f"plain {plain * 1e3:.1f} ms, ours {ours * 1e3:.1f}, torch.profiler {rival * 1e3:.1f}"
        expect(ours <= 1.2 * plain and ours < rival, times)
        for region in (it for it in result["regions"] if it["path"][0] == "step"):
            each, other = region["gpu_seconds"] / region["calls"], exact[tuple(region["path"])]
            ours, theirs = ([value(it, name) / it["calls"] for name in (READ, WRITE)] for it in (region, other))
            errors = [a / b - 1 for a, b in zip([*ours, sum(ours)], [*theirs, sum(theirs)], strict=True)]
            figure = "read {:+.1%}, written {:+.1%}, both {:+.1%}".format(*errors)
            expect(each < 200e-6 or abs(errors[2]) < 0.05, f"{region['path'][-1]}, {each * 1e6:.0f} us: {figure}")


def counters():
    flags = f"--kernel-region step -e {READ},{WRITE},{INSTRUCTIONS} --dispatches counted.csv"
    _, printed = stat("counted", flags, [*TRAINING, "train", "5"])
    ours = json.loads(printed)
    with open("counted.csv") as file:
        counted = [int(row[INSTRUCTIONS]) for row in csv.DictReader(file)]
    metrics = f"dram__bytes_read.sum,dram__bytes_write.sum,{INSTRUCTIONS}"
    ncu = f"ncu --clock-control none --profile-from-start off --csv --log-file ncu.csv --metrics {metrics}"
    rival = json.loads(run([*ncu.split(), *TRAINING, "train", "2"]))
    table = "".join(line for line in Path("ncu.csv").read_text().splitlines(True) if line.startswith('"'))
    rows = [row for row in csv.DictReader(io.StringIO(table)) if row["Metric Name"] == INSTRUCTIONS]
    theirs = [int(row["Metric Value"].replace(",", "")) for row in rows]
    first, usual = (f"{ours[key]:.3f} s, and {rival[key]:.1f} s under ncu: {rival[key] / ours[key]:.1f} times" for key in ("first", "plain"))
    print(f"        the first step, which starts our profiler, takes {first}")
    expect(rival["plain"] >= 20 * ours["plain"], f"a step takes {usual}")
    del counted[len(counted) * 2 // 5 :]

    def errors(some, others, polling):
        triples = zip(some, others, rows[: len(some)], strict=True)
        return [abs(a / b - 1) for a, b, row in triples if bool(POLLING.search(row["Kernel Name"])) == polling]

    def told(errors):
        return f"{sum(map(bool, errors))} of {len(errors)} differ, at most by {max(errors):.2%}"

    steady, polling = errors(counted, theirs, False), errors(counted, theirs, True)
    expect(not any(steady), f"instruction counts against ncu's: {told(steady)}")
    step = len(theirs) // 2
    own = errors(theirs[:step], theirs[step:], True)
    expect(max(polling) < 0.1, f"of kernels that poll: {told(polling)}; between ncu's own steps {told(own)}")
    share = sum(counted) / sum(theirs)
    expect(abs(share - 1) < 1e-4, f"in all, {share:.6f} of ncu's instructions")


def times():
    mixed = [*TRAINING, "mixed", tempfile.mkdtemp(dir="."), "3"]
    with ThreadPoolExecutor() as pool:
        both = pool.submit(stat, "both", "--kernels", [*mixed, "rival"])
        rival = pool.submit(run, [*mixed, "rival"])
        result, _ = stat("mixed", "--kernel-region work --trace mixed.trace", mixed)
    ours = sorted((row["seconds"], row["calls"], row["name"]) for row in result["kernels"])
    theirs = sorted((seconds, calls, name) for name, (calls, seconds) in json.loads(rival.result()).items())
    for (a, calls, name), (b, their_calls, _) in zip(ours, theirs, strict=True):
        expect(calls == their_calls and abs(a / b - 1) < 0.03, f"{calls} of {their_calls} calls, {a / b:.3f} of the time: {name[:70]}")
    result, printed = both.result()
    print(f"        beside torch.profiler: {len(result['kernels'])} kernels for us, {len(json.loads(printed))} for it")
    is_whole = sum(row["calls"] for row in result["kernels"]) >= sum(calls for _, calls, _ in theirs)
    expect(is_whole or "torch.profiler" in str(result["notes"]), "we keep every kernel, or say that we gave way")


def nsight():
    """Nsight Systems takes CUPTI and NVTX, whether it is around the launcher or inside it."""
    nsys = shutil.which("nsys") or next(Path("/opt/nvidia").glob("nsight-*/*/host/target-linux-x64/nsys"))
    nsys = [nsys, "profile", "-t", "cuda,nvtx", "-s", "none", "--cpuctxsw=none", "-f", "true", "-o", "nsight"]
    program = ["./known", "rank", "0"]
    for flags, told in (f"--kernels -e {READ}", "took our place"), ("--markers -g GPU", "took its NVTX"):
        result, _ = stat("nsight", flags, nsys + program)
        expect(told in str(result["notes"]) and not result.get("kernels"), f"{flags} says that it gave way")
    run([*nsys, "counters-stat", "-o", "nsight.json", "-e", READ, "--", *program])
    share = value(json.loads(Path("nsight.json").read_text()), READ, "totals") / 100 / GIB
    expect(abs(share - 1) < 0.005, f"under Nsight Systems the whole device reads {share:.4f} of the bytes")


def loader():
    """Forked workers inherit the tracer, and must neither hang nor add to the counts."""
    command = [*TRAINING, "loaded", "3"]
    losses = run(command)
    for name, flags in ("loaded", "-e GPU_ENERGY --trace loaded.trace"), ("loaded-exact", "-g GPU"):
        result, printed = stat(name, f"--kernels --markers {flags}", command)
        expect(printed == losses and not result.get("lost"), f"{flags}: the losses are those of a plain run")
        calls = [row["calls"] for row in result["kernels"] if "GeluBackward" in row["name"]]
        steps = [row["calls"] for row in result["regions"] if row["gpu_seconds"]]
        expect(calls == [30] and steps == [30, 30], f"of 30 steps, the kernels have {calls} and the regions {steps}")
        run(["counters-report", f"{name}.json", "--html", f"{name}.html"])
        expect("GeluBackward" in Path(f"{name}.html").read_text(), "the page has the kernels")
    events = json.loads(Path("loaded.trace").read_text())["traceEvents"]
    tracks = {event["tid"] for event in events if event.get("cat") == "kernel"}
    expect(len(tracks) == 1, f"two threads launch on one stream, which has {len(tracks)} track(s)")


def main():
    every = [answers, selected, launches, ranks, reset, no_launcher, regions, counters, times, nsight, loader]
    checks = [globals()[name] for name in sys.argv[1:]] or every
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(os.getenv("KEEP", folder))
        if not Path("known").exists():
            run(["nvcc", "-w", "-arch=native", "-o", "known", PROGRAMS / "known.cu", "-lcublas"])
        for check in checks:
            began = time.time()
            try:
                check()
            except Exception:  # noqa: BLE001 - the other checks must still run
                traceback.print_exc(limit=-1, file=sys.stdout)
                missed.append(check.__name__)
            print(f"{check.__name__}: {time.time() - began:.0f} s")
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
