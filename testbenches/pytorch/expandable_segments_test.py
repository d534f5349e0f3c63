"""Grows and shrinks a segment of PyTorch's allocator, which maps it with cuMemMap."""

import os

import torch

os.environ["PYTORCH_ALLOC_CONF"] = "expandable_segments:True"
MIB = 1 << 20
STRIDE = 64 << 10


def allocate_marked(size, value):
    """Writes `value` to one byte in each STRIDE, which keeps the simulation short."""
    tensor = torch.empty(size, dtype=torch.uint8, device="cuda")
    tensor[::STRIDE] = value
    return tensor


tensors = {value: allocate_marked(30 * MIB, value) for value in (1, 2, 3)}
segments = torch.cuda.memory_snapshot()
assert segments and all(segment["is_expandable"] for segment in segments)

reserved_size = torch.cuda.memory_reserved()
free_size = torch.cuda.mem_get_info()[0]
del tensors[2]
torch.cuda.empty_cache()
released_size = reserved_size - torch.cuda.memory_reserved()
assert released_size > 0
assert torch.cuda.mem_get_info()[0] - free_size == released_size

tensors[4] = allocate_marked(25 * MIB, 4)
tensors[5] = allocate_marked(50 * MIB, 5)
for value, tensor in tensors.items():
    assert tensor[::STRIDE].cpu().eq(value).all(), f"tensor {value} was overwritten"
print("PASS")
