"""counters-stat on an unmodified PyTorch script: its DRAM bytes, its joules, and its slowdown.

Needs a GPU, PyTorch, and counters-stat on the PATH.
"""

import json
import statistics
import subprocess
import sys
import tempfile

GIB = 1 << 30
SUMS = 2000
ROUNDS = 3


def train():
    import torch

    def milliseconds(step, times):
        begin, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        begin.record()
        for _ in range(times):
            step()
        end.record()
        end.synchronize()
        return begin.elapsed_time(end)

    large, tiny = torch.ones(GIB // 4, device="cuda"), torch.ones(1024, device="cuda")
    # Replayed from a graph, tiny kernels take the GPU's time and not the interpreter's.
    tiny.add_(1)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(1000):
            tiny.add_(1)
    large.sum()
    graph.replay()
    times = {"large": milliseconds(large.sum, SUMS), "tiny": milliseconds(graph.replay, 200)}
    print(json.dumps(times))


def run(*prefix):
    command = [*prefix, sys.executable, __file__, "train"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main():
    plain, counted = [], []
    with tempfile.NamedTemporaryFile(suffix=".json") as result:
        stat = ["counters-stat", "-e", "GPU_MEM_READ_BYTES,GPU_ENERGY", "--json", "-o", result.name]
        for _ in range(ROUNDS):
            plain.append(run())
            counted.append(run(*stat, "--"))
        with open(result.name) as file:
            read, energy = json.load(file)["totals"]
    share = read["value"] / ((SUMS + 1) * GIB)
    print(f"read {share:.4f} of {SUMS + 1} GiB ({read['status']}), {energy['value']:.0f} J")
    assert abs(share - 1) < 0.01 and read["status"] == "exact"
    assert energy["value"] > 100 and energy["status"] == "exact"
    for size in "large", "tiny":
        before, after = (statistics.median(one[size] for one in runs) for runs in (plain, counted))
        print(f"{size} kernels: {before:.1f} ms alone, {after:.1f} ms counted ({after / before - 1:+.2%})")
        assert after < 1.02 * before


if __name__ == "__main__":
    train() if sys.argv[1:] == ["train"] else main()
