"""One decoder layer with the dimensions of Llama 3.2 1B, in prefill and then in decode."""

import torch
from torch.cuda import nvtx
from torch.nn import functional

WIDTH = 2048
HIDDEN_WIDTH = 8192
HEAD_WIDTH = 64
KV_WIDTH = 512


def create_tensor(*shape: int) -> torch.Tensor:
    """Simulated time does not depend on the values, and zeros are quick to simulate."""
    return torch.zeros(shape, dtype=torch.bfloat16, device="cuda")


def apply_rotary(x: torch.Tensor, cosines: torch.Tensor, sines: torch.Tensor) -> torch.Tensor:
    first, second = x.chunk(2, -1)
    return x * cosines + torch.cat([-second, first], -1) * sines


def run_layer(phase: str, batch_size: int, token_count: int, context_length: int) -> None:
    qkv_weight = create_tensor(WIDTH + 2 * KV_WIDTH, WIDTH)
    output_weight = create_tensor(WIDTH, WIDTH)
    gate_up_weight = create_tensor(2 * HIDDEN_WIDTH, WIDTH)
    down_weight = create_tensor(WIDTH, HIDDEN_WIDTH)
    kv_cache = create_tensor(2, batch_size, KV_WIDTH // HEAD_WIDTH, context_length, HEAD_WIDTH)
    # As the other layers of a model would, this evicts the weights and the cache from the L2.
    create_tensor(64 << 20)
    norm_weight = create_tensor(WIDTH)
    cosines, sines = create_tensor(2, token_count, HEAD_WIDTH)
    x = create_tensor(batch_size, token_count, WIDTH)

    with nvtx.range(phase):
        with nvtx.range("norm"):
            normalized = functional.rms_norm(x, [WIDTH], norm_weight)
        with nvtx.range("projections"):
            parts = functional.linear(normalized, qkv_weight).split([WIDTH, KV_WIDTH, KV_WIDTH], -1)
        with nvtx.range("rotary"):
            query, key, value = (p.unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2) for p in parts)
            query = apply_rotary(query, cosines, sines)
            kv_cache[0, :, :, -token_count:] = apply_rotary(key, cosines, sines)
            kv_cache[1, :, :, -token_count:] = value
        with nvtx.range("attention"):
            attended = functional.scaled_dot_product_attention(
                query, *kv_cache, is_causal=token_count > 1, enable_gqa=True
            )
        with nvtx.range("projections"):
            x = x + functional.linear(attended.transpose(1, 2).flatten(2), output_weight)
        with nvtx.range("norm"):
            normalized = functional.rms_norm(x, [WIDTH], norm_weight)
        with nvtx.range("mlp"):
            gate, up = functional.linear(normalized, gate_up_weight).chunk(2, -1)
            x = x + functional.linear(functional.silu(gate) * up, down_weight)
    torch.cuda.synchronize()


run_layer("prefill", batch_size=1, token_count=512, context_length=512)
run_layer("decode", batch_size=8, token_count=1, context_length=2048)
