#!/usr/bin/env python3
"""Times gputlm on the workloads, and optionally a baseline or another simulator beside it."""

import argparse
import shlex
import sys
from collections.abc import Sequence

from comparisons import (
    MAX_TIME_FACTOR,
    WORK_FACTOR,
    check_scaling,
    compare_cycles,
    compare_threads,
)
from simulator import RunError, Simulator, combine_runs
from speed_table import SpeedTable
from workloads import (
    BUILD_DIRECTORY,
    PROGRAM_DIRECTORY,
    PYTORCH_PYTHON,
    SIZE_NAMES,
    WORKLOADS,
    Group,
    Workload,
)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--workloads",
        nargs="+",
        choices=WORKLOADS,
        metavar="NAME",
        help=f"any of {', '.join(WORKLOADS)}; by default all that apply",
    )
    parser.add_argument(
        "--sizes",
        nargs="+",
        choices=SIZE_NAMES,
        help="by default 'default' and 'large', or 'medium' with --scaling",
    )
    parser.add_argument("--mode", choices=["timed", "functional"], default="timed")
    parser.add_argument("--isa", choices=["sass", "ptx"], default="sass")
    parser.add_argument("--repeat", type=int, default=3, help="runs of gputlm; the median counts")
    parser.add_argument(
        "--baseline", metavar="COMMAND", help="also time this gputlm command, and print speed-ups"
    )
    parser.add_argument(
        "--other",
        metavar="COMMAND",
        help="also time this, with {name} and {size} filled in; it must print PASS",
    )
    parser.add_argument(
        "--cycles", action="store_true", help="compare the simulated cycles of SASS and PTX instead"
    )
    parser.add_argument(
        "--threads", type=int, metavar="N", help="compare N threads with one instead"
    )
    parser.add_argument(
        "--scaling",
        action="store_true",
        help=f"instead check that {WORK_FACTOR} times the work takes at most {MAX_TIME_FACTOR} "
        "times the CPU time",
    )
    options = parser.parse_args()
    if options.repeat < 1:
        parser.error(f"--repeat is {options.repeat}; expected at least 1")
    if options.threads is not None and options.threads < 1:
        parser.error(f"--threads is {options.threads}; expected at least 1")
    tables = (options.cycles, options.threads, options.scaling, options.baseline or options.other)
    if sum(map(bool, tables)) > 1:
        parser.error("--cycles, --threads, --scaling and --baseline or --other exclude each other")
    options.sizes = options.sizes or (["medium"] if options.scaling else ["default", "large"])
    return options


def select_workloads(options: argparse.Namespace) -> list[Workload]:
    workloads = [WORKLOADS[name] for name in options.workloads or WORKLOADS]
    native_workloads = [workload for workload in workloads if workload.group is not Group.PYTORCH]
    if len(native_workloads) == len(workloads):
        return workloads
    if options.cycles or options.isa == "ptx":
        reason = "they cannot run from PTX alone"
    elif not PYTORCH_PYTHON.exists():
        reason = f"{PYTORCH_PYTHON} does not exist; run scripts/test-pytorch or set GPUTLM_PYTORCH"
    else:
        return workloads
    print(f"The PyTorch cases are skipped: {reason}", file=sys.stderr)
    return native_workloads


def print_startup_times(
    simulator: Simulator, workloads: Sequence[Workload], repeat_count: int
) -> None:
    program = [str(PROGRAM_DIRECTORY / "empty")]
    runs = [simulator.run_program(program, expected_output="") for _ in range(repeat_count)]
    results = {"An empty kernel": combine_runs(runs)}
    if any(workload.group is Group.PYTORCH for workload in workloads):
        launches = WORKLOADS["torch_launches"]
        runs = [simulator.run_workload(launches, 1) for _ in range(repeat_count)]
        results["PyTorch with one launch"] = combine_runs(runs)
    for title, run in results.items():
        print(f"{title}: {run.cpu_seconds:.3f} CPU seconds and {run.peak_mib:.0f} MiB")


def run_benchmark(options: argparse.Namespace) -> None:
    simulator = Simulator([str(BUILD_DIRECTORY / "bin/gputlm")], options.mode, options.isa)
    workloads = select_workloads(options)
    cases = [(each, each.get_size(size_name)) for each in workloads for size_name in options.sizes]
    if options.cycles:
        compare_cycles(simulator, cases)
    elif options.threads:
        compare_threads(simulator, cases, options.threads, options.repeat)
    elif options.scaling:
        if failures := check_scaling(simulator, cases, options.repeat):
            sys.exit(f"The time factor exceeds {MAX_TIME_FACTOR} for {', '.join(failures)}")
    else:
        baseline = None
        if options.baseline:
            baseline = Simulator(shlex.split(options.baseline), options.mode, options.isa)
        print_startup_times(simulator, workloads, options.repeat)
        table = SpeedTable(simulator, options.repeat, baseline, options.other)
        for size_name in options.sizes:
            table.print_tables(workloads, size_name)


def main() -> None:
    options = parse_options()
    if not (PROGRAM_DIRECTORY / "empty").exists():
        sys.exit("The workloads are not built; run scripts/test with a CUDA compiler first.")
    try:
        run_benchmark(options)
    except RunError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
