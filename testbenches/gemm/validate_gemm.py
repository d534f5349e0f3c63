#!/usr/bin/env python3
"""Compares the simulated times of gputlm's cuBLAS with NVIDIA's cuBLAS on real cards."""

import argparse
import concurrent.futures
import math
import os
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from card_data import CARDS, ROOT, read_rows, run_sampled

BUFFER_SET_COUNT = 6
# Enough to replace the contents of each of these GPUs' L2.
WARMUP_BYTES = 64 << 20
# Above this time, the cold instruction cache of a first call is a small part of its time.
SINGLE_CALL_MICROSECONDS = 20
SIZE_CLASSES = {"under 10 us": (0, 10), "10 to 100 us": (10, 100), "over 100 us": (100, math.inf)}


@dataclass(frozen=True)
class Measurement:
    preset: str
    name: str
    m: int
    n: int
    k: int
    microseconds: float


def list_gemm_measurements(silicon: Path, preset: str, half: str) -> Iterator[Measurement]:
    """The rows are sorted by operation count. Tiles were chosen on those with an even index."""
    rows = [r for r in read_rows(silicon / "libraries/gemm.csv", preset) if r["timing"] == "graph"]
    for index in range(0 if half == "tuning" else 1, len(rows), 2):
        m, n, k = (int(rows[index][key]) for key in "mnk")
        yield Measurement(preset, f"row {index}", m, n, k, float(rows[index]["time_us"]))


def simulate_microseconds(measurement: Measurement) -> float:
    """The time from the end of one call in a graph to the end of the next."""
    m, n, k = measurement.m, measurement.n, measurement.k
    set_bytes = 2 * (m * k + n * k + m * n)
    # Inputs larger than the L2 leave nothing of the previous call in it.
    is_cold = set_bytes > 2 * WARMUP_BYTES
    warmup_count = 0 if is_cold else min(BUFFER_SET_COUNT, math.ceil(WARMUP_BYTES / set_bytes))
    call_count = 1 if measurement.microseconds > SINGLE_CALL_MICROSECONDS else 2
    program = [str(ROOT / "build/testbenches/cuda/linear_layer")]
    program += map(str, (m, n, k, warmup_count, call_count))
    kernels = run_sampled(measurement.preset, ["--profiler-api", "--", *program])["kernels"]
    first = len(kernels) - len(kernels) // (warmup_count + call_count)
    start_ns = kernels[first - 1]["end_ns"] if call_count > 1 else kernels[first]["start_ns"]
    return float(kernels[-1]["end_ns"] - start_ns) / 1000


def print_summary(label: str, errors: list[float]) -> None:
    if errors:
        mean_error = statistics.mean(abs(error) for error in errors)
        print(f"| {label} | {len(errors)} | {mean_error:.1%} | {statistics.mean(errors):+.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("silicon", type=Path, help="directory with libraries/gemm.csv")
    parser.add_argument("--gpus", nargs="+", choices=list(CARDS), default=list(CARDS))
    parser.add_argument("--half", choices=["held-out", "tuning"], default="held-out")
    parser.add_argument(
        "--every", type=int, default=1, help="use every Nth row, from another one for each GPU"
    )
    parser.add_argument("--max-time", type=float, default=math.inf, help="skip longer rows (us)")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    measurements: list[Measurement] = []
    for preset in arguments.gpus:
        rows = list(list_gemm_measurements(arguments.silicon, preset, arguments.half))
        rows = rows[list(CARDS).index(preset) % arguments.every :: arguments.every]
        measurements += [row for row in rows if row.microseconds <= arguments.max_time]
    errors: dict[Measurement, float] = {}
    with concurrent.futures.ThreadPoolExecutor(arguments.jobs) as pool:
        times = pool.map(simulate_microseconds, measurements)
        for row, time in zip(measurements, times, strict=True):
            errors[row] = time / row.microseconds - 1
            print(
                f"{row.preset} {row.name}: {row.m} x {row.n} x {row.k}: {time:.1f} us, "
                f"card {row.microseconds:.1f} us, {errors[row]:+.1%}",
                flush=True,
            )
    print("| Rows | Count | Mean absolute error | Mean error |\n|---|--:|--:|--:|")
    for preset in arguments.gpus:
        print_summary(preset, [error for row, error in errors.items() if row.preset == preset])
    for label, (low, high) in SIZE_CLASSES.items():
        print_summary(label, [e for row, e in errors.items() if low <= row.microseconds < high])
    print_summary("all", list(errors.values()))


if __name__ == "__main__":
    main()
