"""The DRAM traffic, tensor-core activity and energy of PyTorch's matrix products."""

import hwcounters
import torch

a = torch.randn(8192, 8192, dtype=torch.bfloat16, device="cuda")
events = ["GPU_MEM_READ_BYTES", "GPU_MEM_WRITE_BYTES", "nvml:::tensor_activity", "GPU_ENERGY"]
with hwcounters.EventSet(events) as counters:
    for _ in range(1000):
        a @ a
print(counters.readings)
