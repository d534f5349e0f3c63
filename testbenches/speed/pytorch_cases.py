"""The benchmark's PyTorch programs. Usage: pytorch_cases.py CASE SIZE"""

import sys

import torch


def run_launches(launch_count: int) -> None:
    """The overhead of a launch: each adds one to 1024 elements."""
    values = torch.zeros(1024).cuda()
    for _ in range(launch_count):
        values += 1
    torch.testing.assert_close(values.cpu(), torch.full((1024,), float(launch_count)))


def run_feed_forward(token_count: int, hidden_size: int, layer_count: int) -> None:
    """Runs bf16 feed-forward layers, and compares the first and last token with the CPU's."""
    layers = []
    for _ in range(layer_count):
        layers += [
            torch.nn.RMSNorm(hidden_size),
            torch.nn.Linear(hidden_size, 4 * hidden_size, bias=False),
            torch.nn.SiLU(),
            torch.nn.Linear(4 * hidden_size, hidden_size, bias=False),
        ]
    model = torch.nn.Sequential(*layers)
    tokens = torch.randn(token_count, hidden_size)
    expected = model(tokens[[0, -1]])
    actual = model.bfloat16().cuda()(tokens.bfloat16().cuda()).cpu()[[0, -1]].float()
    error = (actual - expected).norm() / expected.norm()
    if not error < 0.03:
        sys.exit(f"FAIL: the relative error is {error}; expected less than 0.03")


def run_decode(hidden_size: int) -> None:
    """One token through two layers, whose weights exceed 50 MiB from a hidden size of 1300."""
    run_feed_forward(1, hidden_size, 2)


def run_prefill(token_count: int) -> None:
    run_feed_forward(token_count, 1024, 1)


def run_weights(total_mib: int) -> None:
    """Moves uninitialised tensors of 64 MiB to the GPU, as loading a model does."""
    tensors = [torch.empty(64 << 20, dtype=torch.uint8) for _ in range(total_mib // 64)]
    tensors[-1][-1] = 1
    device_tensors = [tensor.cuda() for tensor in tensors]
    torch.testing.assert_close(device_tensors[-1][-4096:].cpu(), tensors[-1][-4096:])


def main() -> None:
    cases = {
        "launches": run_launches,
        "decode": run_decode,
        "prefill": run_prefill,
        "weights": run_weights,
    }
    if len(sys.argv) != 3 or sys.argv[1] not in cases or not sys.argv[2].isdecimal():
        sys.exit(f"usage: {sys.argv[0]} {'|'.join(cases)} SIZE")
    torch.manual_seed(0)
    # Idle OpenMP threads spin, which would count as CPU time.
    torch.set_num_threads(1)
    with torch.no_grad():
        cases[sys.argv[1]](int(sys.argv[2]))
    print("PASS")


if __name__ == "__main__":
    main()
