"""The operations of a Llama-2-7B layer that microsoft/vidur times, each in an NVTX range.

The ranges are named after the columns of its table. As there, the rotary embedding and the gated
activation are one kernel each, and attention is left out. Usage: llama2_layer.py TOKEN_COUNT
"""

import sys

import torch
import triton
import triton.language as tl
from torch.cuda import nvtx
from torch.nn import functional

WIDTH = 4096
HIDDEN_WIDTH = 11008


@triton.jit  # type: ignore[misc]
def rotate_heads(qkv: tl.tensor, table: tl.tensor) -> None:
    """Each block rotates the 64 query and key heads of one token."""
    token = tl.program_id(0)
    columns = tl.arange(0, 64)[None, :]
    first_half = qkv + token * 3 * 4096 + tl.arange(0, 64)[:, None] * 128 + columns
    cosines = tl.load(table + token * 128 + columns)
    sines = tl.load(table + token * 128 + 64 + columns)
    first, second = tl.load(first_half), tl.load(first_half + 64)
    tl.store(first_half, first * cosines - second * sines)
    tl.store(first_half + 64, second * cosines + first * sines)


@triton.jit  # type: ignore[misc]
def apply_gate(gate_up: tl.tensor, output: tl.tensor, width: tl.constexpr) -> None:
    """Each block takes one token."""
    token = tl.program_id(0)
    for start in range(0, width, 1024):
        columns = start + tl.arange(0, 1024)
        row = gate_up + token * 2 * width + columns
        gate = tl.load(row, columns < width).to(tl.float32)
        product = gate * tl.sigmoid(gate) * tl.load(row + width, columns < width)
        tl.store(output + token * width + columns, product, columns < width)


def create_tensor(*shape: int) -> torch.Tensor:
    return torch.empty(shape, dtype=torch.float16, device="cuda")


def run_layer(token_count: int) -> None:
    x, norm_weight = create_tensor(token_count, WIDTH), create_tensor(WIDTH)
    hidden = create_tensor(token_count, HIDDEN_WIDTH)
    shapes = [(3 * WIDTH, WIDTH), (WIDTH, WIDTH), (2 * HIDDEN_WIDTH, WIDTH), (WIDTH, HIDDEN_WIDTH)]
    weights = [create_tensor(*shape) for shape in shapes]
    with nvtx.range("input_layernorm"):
        normalized = functional.rms_norm(x, [WIDTH], norm_weight)
    with nvtx.range("attn_pre_proj"):
        qkv = functional.linear(normalized, weights[0])
    with nvtx.range("attn_rope"):
        rotate_heads[(token_count,)](qkv, create_tensor(token_count, 128), num_warps=16)
    with nvtx.range("attn_post_proj"):
        projected = functional.linear(x, weights[1])
    with nvtx.range("post_attention_layernorm"):
        normalized = functional.rms_norm(projected, [WIDTH], norm_weight)
    with nvtx.range("mlp_up_proj"):
        gate_up = functional.linear(normalized, weights[2])
    with nvtx.range("mlp_act"):
        apply_gate[(token_count,)](gate_up, hidden, HIDDEN_WIDTH, num_warps=32)
    with nvtx.range("mlp_down_proj"):
        output = functional.linear(hidden, weights[3])
    with nvtx.range("add"):
        torch.add(output, projected)
    torch.cuda.synchronize()


run_layer(int(sys.argv[1]))
