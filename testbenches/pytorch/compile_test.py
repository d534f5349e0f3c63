"""Runs torch.compile with its defaults, which include compile workers and autotuning."""

import torch
from torch._inductor.runtime.triton_heuristics import CachingAutotuner
from torch.nn import functional


def compute_block(x, weight, bias):
    """Inductor autotunes only the activation's kernel, which keeps the test short."""
    return functional.gelu(functional.layer_norm(x, x.shape[-1:]) @ weight + bias)


def count_benchmark(*arguments, **keywords):
    global benchmark_count
    benchmark_count += 1
    return run_benchmark(*arguments, **keywords)


benchmark_count = 0
run_benchmark, CachingAutotuner.bench = CachingAutotuner.bench, count_benchmark

torch.manual_seed(0)
inputs = [torch.randn(64, 2048), torch.randn(2048, 1024) / 64, torch.randn(1024)]
output = torch.compile(compute_block)(*(tensor.cuda() for tensor in inputs))
torch.testing.assert_close(output.cpu(), compute_block(*inputs), rtol=1e-3, atol=1e-3)
assert benchmark_count > 0, "Inductor autotuned no kernel"
print("PASS")
