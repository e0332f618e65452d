"""PyTorch workloads for pytorch_kernels.py: `training.py WORKLOAD ARGUMENT...`. Each prints JSON."""

import fcntl
import json
import os
import statistics
import sys
import time
from pathlib import Path

import torch
from torch import nn
from torch.cuda import nvtx
from torch.nn import functional
from torch.profiler import ProfilerActivity, profile
from torch.utils.data import DataLoader, TensorDataset

LAYERS, WIDTH, HEADS, WORDS, BATCH, LENGTH = 12, 768, 12, 50304, 8, 1024


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norms = nn.ModuleList([nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)])
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        with nvtx.range("block"):
            with nvtx.range("attention"):
                parts = self.qkv(self.norms[0](x)).view(BATCH, LENGTH, 3, HEADS, -1)
                heads = functional.scaled_dot_product_attention(
                    *parts.permute(2, 0, 3, 1, 4), is_causal=True
                )
                x = x + self.out(heads.transpose(1, 2).reshape(x.shape))
            with nvtx.range("mlp"):
                return x + self.down(functional.gelu(self.up(self.norms[1](x))))


def gpt2_step():
    """A training step of GPT-2's smallest size, warmed up."""
    torch.manual_seed(0)
    with torch.device("cuda"):
        words, places = nn.Embedding(WORDS, WIDTH), nn.Embedding(LENGTH, WIDTH)
        body = nn.Sequential(*(Block() for _ in range(LAYERS)), nn.LayerNorm(WIDTH))
        text = torch.randint(WORDS, (BATCH, LENGTH))
    optimizer = torch.optim.AdamW(nn.ModuleList([words, places, body]).parameters())

    def step(name):
        began = time.perf_counter()
        with nvtx.range(name):
            with nvtx.range("forward"), torch.autocast("cuda", torch.bfloat16):
                x = body(words(text) + places.weight)
                with nvtx.range("loss"):
                    scores = functional.linear(x, words.weight).flatten(0, 1)
                    loss = functional.cross_entropy(scores, text.flatten())
            with nvtx.range("backward"):
                loss.backward()
            with nvtx.range("optimizer"):
                optimizer.step()
                optimizer.zero_grad()
        torch.cuda.synchronize()
        return time.perf_counter() - began

    step("warm-up")
    return step


def train(steps, rival=""):
    step = gpt2_step()

    def seconds():
        return [step("step") for _ in range(int(steps))]

    torch.cuda.profiler.start()
    plain = seconds()
    times = {"plain": statistics.median(plain), "first": plain[0]}
    torch.cuda.profiler.stop()
    if rival:
        with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]):
            times["torch.profiler"] = statistics.median(seconds())
    return times


def loaded(epochs):
    """Each epoch forks two loader workers, after CUDA has started."""
    torch.manual_seed(0)
    data = TensorDataset(torch.randn(10 * 256, 4096), torch.randint(10, (10 * 256,)))
    model = nn.Sequential(nn.Linear(4096, 8192), nn.GELU(), nn.Linear(8192, 10)).cuda()
    optimizer, losses = torch.optim.AdamW(model.parameters()), []
    for _ in range(int(epochs)):
        for inputs, labels in DataLoader(data, 256, shuffle=True, num_workers=2, pin_memory=True):
            with nvtx.range("step"):
                scores = model(inputs.cuda(non_blocking=True))
                loss = functional.cross_entropy(scores, labels.cuda(non_blocking=True))
                with nvtx.range("backward"):
                    loss.backward()
                optimizer.step()
                optimizer.zero_grad()
            losses.append(loss.item())
    return losses


def mixed(folder, processes, rival=""):
    """Eager, compiled and captured kernels. Several processes compile at once, then take turns."""
    x = torch.ones(4096, 4096, device="cuda")
    compiled = torch.compile(lambda x: (x.sin() * 2).softmax(1))
    compiled(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x.cos().exp()

    def work():
        with nvtx.range("work"):
            for _ in range(200):
                x.cumsum(1)
                compiled(x)
                graph.replay()
        torch.cuda.synchronize()

    def wait_for_all(stage):
        Path(folder, f"{stage}{os.getpid()}").touch()
        while len(list(Path(folder).glob(f"{stage}*"))) < int(processes):
            time.sleep(0.01)

    torch.cuda.synchronize()
    wait_for_all("ready")
    events = []
    with Path(folder, "lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if rival:
            with profile(activities=[ProfilerActivity.CUDA]) as profiler:
                work()
            events = profiler.key_averages()
        else:
            work()
    wait_for_all("done")
    return {it.key: [it.count, it.device_time_total / 1e6] for it in events if it.device_time_total}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
