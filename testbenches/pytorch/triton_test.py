"""Runs a Triton kernel, whose launcher Triton compiles and links with libcuda.so.1."""

import torch
import triton
import triton.language as tl


@triton.jit
def compute_softmax(inputs, outputs, column_count, block_size: tl.constexpr):
    columns = tl.arange(0, block_size)
    offsets = tl.program_id(0) * column_count + columns
    row = tl.load(inputs + offsets, mask=columns < column_count, other=-float("inf"))
    exponentials = tl.exp(row - tl.max(row, 0))
    tl.store(outputs + offsets, exponentials / tl.sum(exponentials, 0), mask=columns < column_count)


torch.manual_seed(0)
inputs = torch.randn(32, 200)
outputs = torch.empty_like(inputs, device="cuda")
compute_softmax[(32,)](inputs.cuda(), outputs, 200, 256)
torch.testing.assert_close(outputs.cpu(), inputs.softmax(-1))
print("PASS")
