"""Tables that compare two runs of each workload: by instruction set, thread count or size."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from markdown_table import print_header, print_row
from simulator import RunError, Simulator, combine_runs
from workloads import Workload

WORK_FACTOR = 10
MAX_TIME_FACTOR = 12

# Workloads, each with a size.
Cases = Sequence[tuple[Workload, int]]


def compare_cycles(simulator: Simulator, cases: Cases) -> None:
    print_header(["Workload", "Size", "SASS", "PTX", "Difference"])
    for workload, size in cases:
        runs = [
            replace(simulator, mode="timed", isa=isa).run_workload(workload, size)
            for isa in ("sass", "ptx")
        ]
        sass, ptx = (run.stats["totals"]["kernel_cycles"] for run in runs)
        print_row([workload.name, size, sass, ptx, f"{ptx / sass - 1:+.1%}"])


def compare_threads(
    simulator: Simulator, cases: Cases, thread_count: int, repeat_count: int
) -> None:
    """Compares wall times. The two thread counts alternate, since the host's speed drifts."""
    print_header(["Workload", "Size", "Seconds in kernels", "Gain there", "Gain overall"])
    for workload, size in cases:
        rows = []
        for _ in range(repeat_count):
            serial, parallel = (
                replace(simulator, thread_count=count).run_workload(workload, size).stats
                for count in (1, thread_count)
            )
            if any(serial[key] != parallel[key] for key in ("kernels", "totals")):
                raise RunError(
                    f"{workload.name} {size}: the statistics of 1 and {thread_count} threads differ"
                )
            keys = ("kernel_seconds", "wall_seconds")
            gains = [serial["host"][key] / parallel["host"][key] for key in keys]
            rows.append([serial["host"]["kernel_seconds"], *gains])
        medians = [f"{median(column):.2f}" for column in zip(*rows, strict=True)]
        print_row([workload.name, size, *medians])


def check_scaling(simulator: Simulator, cases: Cases, repeat_count: int) -> list[str]:
    """Returns the cases whose CPU time grows by more than MAX_TIME_FACTOR for WORK_FACTOR."""
    columns = ["Workload", "Sizes", "CPU seconds", "DRAM MB", "Work factor", "Time factor"]
    print_header([*columns, f"Time factor per {WORK_FACTOR}x work"])
    failures = []
    for workload, size in cases:
        sizes = (size, workload.scale_size(size, WORK_FACTOR))
        pairs = [
            [simulator.run_workload(workload, each) for each in sizes] for _ in range(repeat_count)
        ]
        small, large = (combine_runs(runs) for runs in zip(*pairs, strict=True))
        # A valid size has only approximately WORK_FACTOR times the work.
        work_factor = sizes[1] / size
        if workload.is_work_in_kernels:
            work_factor = large.get_warp_instructions() / small.get_warp_instructions()
        time_factor = large.cpu_seconds / small.cpu_seconds
        normalized_factor = time_factor * WORK_FACTOR / work_factor
        print_row(
            [
                workload.name,
                f"{size} to {sizes[1]}",
                f"{small.cpu_seconds:.2f} to {large.cpu_seconds:.2f}",
                f"{small.get_dram_bytes() / 1e6:.0f} to {large.get_dram_bytes() / 1e6:.0f}",
                *(f"{factor:.1f}" for factor in (work_factor, time_factor, normalized_factor)),
            ]
        )
        if normalized_factor > MAX_TIME_FACTOR:
            failures.append(f"{workload.name} {size}")
    return failures
