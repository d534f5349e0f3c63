#!/usr/bin/env python3
"""Compares the stated error of sampled runs with their true error, on GPUs of eight SMs."""

import argparse
import fnmatch
import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD_DIRECTORY = Path(__file__).resolve().parents[2] / "build"
SMALL_GPU = ["sm.count=8", "gpu.gpcs=2", "dram.channels=12", "l2.size=3MiB"]
MODES = {"sample": ["--sample"], "time-only": ["--sample", "--time-only"]}
# Each case is a preset, a program of build/testbenches/cuda, and its arguments. The thresholds and
# the error terms of the methods were chosen on the tuning set only.
CASE_SETS = {
    "tuning": [
        "a100 vector_add 1048576",
        "a100 reduction 2097152",
        "a100 histogram 4194304",
        "a100 stencil2d 384",
        "a100 sgemm_tiled 320",
        "a100 sgemm_tiled 448",
        "a100 gemm_async 1280",
        "h100 gemm_wgmma 1536",
        "a100 sampling_loops layers 256",
        "a100 sampling_loops layers 768",
        "a100 sampling_loops jacobi 65536",
        "a100 sampling_loops solver 16384",
        "a100 sampling_loops bitonic_sort 32768",
        "a100 sampling_loops particles 16384",
        "a100 sampling_loops time_series 65536",
        "a100 sampling_loops embedding 2048",
        "a100 sampling_loops growing_cache 1024",
        "a100 sampling_grids mandelbrot 393216",
        "a100 sampling_grids gather 393216",
        "a100 sampling_grids triangle 524288",
        "a100 sampling_grids phases 524288",
        "a100 sampling_grids sparse_product 196608",
        "a100 sampling_grids stream 2097152",
        "a100 sampling_grids logistic_map 2048",
    ],
    "held-out": [
        "a100 black_scholes 524288",
        "h100 layer_norm 8192",
        "a100 wmma_gemm 512",
        "a100 transformer 512",
        "h100 vector_add 1572864",
        "h100 sgemm_tiled 384",
        "h100 gemm_wgmma 2048",
        "h100 sampling_loops layers 512",
        "h100 sampling_loops jacobi 98304",
        "a100 sampling_loops page_rank 16384",
        "a100 sampling_loops elimination 32768",
        "h100 sampling_loops n_body 2048",
        "a100 sampling_loops k_means 8192",
        "h100 sampling_loops batches 65536",
        "a100 sampling_loops path_finder 32768",
        "a100 sampling_grids binary_search 196608",
        "h100 sampling_grids transpose 524288",
        "a100 sampling_grids hash_table 262144",
        "h100 sampling_grids monte_carlo 524288",
        "a100 sampling_grids convolution 1048576",
        "a100 sampling_grids pointer_chase 1024",
        "h100 sampling_loops solver 24576",
        "h100 sampling_loops particles 32768",
        "h100 sampling_loops time_series 40960",
        "h100 sampling_loops embedding 8192",
        "h100 sampling_grids mandelbrot 655360",
        "h100 sampling_grids sparse_product 327680",
        "h100 sampling_grids stream 3145728",
        "h100 histogram 6291456",
    ],
}


@dataclass
class Comparison:
    true_error: float
    stated_error: float

    def is_covered(self) -> bool:
        return abs(self.true_error) <= self.stated_error


def run_case(case: str, options: list[str], stats_path: Path) -> Any:
    """Returns the statistics, which an existing file at stats_path provides without a run."""
    if not stats_path.exists():
        preset, program, *arguments = case.split()
        command = [str(BUILD_DIRECTORY / "bin/gputlm"), "run", "--gpu", preset, *options]
        command += [f"--set={setting}" for setting in SMALL_GPU]
        command += ["--stats", str(stats_path), "--"]
        command += [str(BUILD_DIRECTORY / "testbenches/cuda" / program), *arguments]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        # With --time-only, a program's check of its results fails.
        if result.returncode not in ((0, 1) if "--time-only" in options else (0,)):
            stats_path.unlink(missing_ok=True)
            sys.exit(f"{' '.join(command)} failed:\n{result.stdout}{result.stderr}")
    return json.loads(stats_path.read_text(encoding="utf-8"))


def compare_runs(case: str, mode: str, output_directory: Path) -> Comparison | None:
    """Prints one row. Returns None if no launch was sampled."""
    stem = case.replace(" ", "-")
    reference = run_case(case, [], output_directory / f"{stem}.full.json")
    sampled = run_case(case, MODES[mode], output_directory / f"{stem}.{mode}.json")
    totals = sampled["totals"]
    print(f"{case:44} {mode:10}", end="")
    if "kernel_cycles_error" not in totals:
        print("not sampled", flush=True)
        return None
    comparison = Comparison(
        totals["kernel_cycles"] / reference["totals"]["kernel_cycles"] - 1,
        totals["kernel_cycles_error"],
    )
    estimates = [(k["cycles"], k["estimate"]) for k in sampled["kernels"] if k["sampled"]]
    untimed_cycles = sum(cycles * (1 - estimate["timed_share"]) for cycles, estimate in estimates)
    print(
        f"{comparison.true_error:+8.2%}{comparison.stated_error:8.2%}"
        f"{'' if comparison.is_covered() else 'outside':>9}"
        f"{untimed_cycles / totals['kernel_cycles']:9.0%} ",
        ", ".join(sorted({estimate["method"] for _, estimate in estimates})),
        flush=True,
    )
    return comparison


def print_summary(label: str, comparisons: list[Comparison]) -> None:
    if not comparisons:
        return
    true_errors = [abs(comparison.true_error) for comparison in comparisons]
    stated_errors = [comparison.stated_error for comparison in comparisons]
    print(
        f"{label}: {sum(map(Comparison.is_covered, comparisons))} of {len(comparisons)} within the "
        f"stated error; median true error {statistics.median(true_errors):.2%}, "
        f"median stated error {statistics.median(stated_errors):.2%}, "
        f"largest true error {max(true_errors):.2%}"
    )


def validate_cases(set_names: list[str], pattern: str, output_directory: Path) -> None:
    print(f"{'case':44} {'mode':10}{'true':>8}{'stated':>8}{'':9}{'untimed':>9}  methods")
    groups: dict[str, list[Comparison]] = {}
    for set_name in set_names:
        for case in fnmatch.filter(CASE_SETS[set_name], f"*{pattern}*"):
            for mode in MODES:
                if comparison := compare_runs(case, mode, output_directory):
                    groups.setdefault(f"{set_name}, {mode}", []).append(comparison)
    for label, comparisons in sorted(groups.items()):
        print_summary(label, comparisons)
    print_summary("all", [comparison for group in groups.values() for comparison in group])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="runs the cases that contain this")
    parser.add_argument("--sets", nargs="+", choices=list(CASE_SETS), default=list(CASE_SETS))
    parser.add_argument(
        "--out", type=Path, help="keeps the statistics there, and reuses those that exist"
    )
    arguments = parser.parse_args()
    build_command = ["cmake", "--build", str(BUILD_DIRECTORY), "--target", "sampling_programs"]
    subprocess.run(build_command, stdout=sys.stderr, check=True)
    with tempfile.TemporaryDirectory() as temporary_directory:
        output_directory = arguments.out or Path(temporary_directory)
        output_directory.mkdir(parents=True, exist_ok=True)
        validate_cases(arguments.sets, arguments.pattern, output_directory)


if __name__ == "__main__":
    main()
