"""The speed of gputlm on each workload, optionally beside a baseline or another simulator."""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from markdown_table import print_header, print_row
from simulator import Measurement, RunError, Simulator, combine_runs, measure_process
from workloads import Group, Workload

INSTRUCTION_RATE = "M warp instr/s"
BASELINE_SPEEDUP = "Speed-up over baseline"
OTHER_SPEEDUP = "Speed-up over other"
# The format of each column's values. The last row has the geometric mean of AVERAGED_COLUMNS.
OWN_COLUMNS = {
    "Size": "d",
    "CPU seconds": ".3f",
    "Wall seconds": ".3f",
    INSTRUCTION_RATE: ".2f",
    "DRAM MB/s": ".1f",
    "G multiply-adds/s": ".3f",
    "Peak MiB": ".0f",
}
BASELINE_COLUMNS = {"Baseline: CPU seconds": ".3f", BASELINE_SPEEDUP: ".2f"}
OTHER_COLUMNS = {"Other: CPU seconds": ".1f", "Other: peak MiB": ".0f", OTHER_SPEEDUP: ".0f"}
AVERAGED_COLUMNS = (INSTRUCTION_RATE, BASELINE_SPEEDUP, OTHER_SPEEDUP)

Row = dict[str, float]


def make_row(workload: Workload, size: int, run: Measurement) -> Row:
    multiply_adds = run.get_counter("tensor.multiply_adds")
    multiply_adds += workload.count_scalar_multiply_adds(size)
    values = (
        size,
        run.cpu_seconds,
        run.wall_seconds,
        run.get_warp_instructions() / run.cpu_seconds / 1e6,
        run.get_dram_bytes() / run.cpu_seconds / 1e6,
        multiply_adds / run.cpu_seconds / 1e9,
        run.peak_mib,
    )
    return dict(zip(OWN_COLUMNS, values, strict=True))


def print_values(title: str, row: Row, columns: dict[str, str]) -> None:
    """Prints a dash for a value that is absent or zero."""
    print_row(
        [title, *(format(row[key], spec) if row.get(key) else "-" for key, spec in columns.items())]
    )


@dataclass(frozen=True)
class SpeedTable:
    simulator: Simulator
    repeat_count: int
    baseline: Simulator | None
    # A command line with the fields {name} and {size}.
    other_command: str | None

    def print_tables(self, workloads: Sequence[Workload], size_name: str) -> None:
        speedups: list[float] = []
        for group in Group:
            members = [workload for workload in workloads if workload.group is group]
            rows = self.print_group(group, members, size_name) if members else []
            if self.baseline and group in (Group.GENERAL, Group.AI):
                speedups += [row[BASELINE_SPEEDUP] for row in rows]
        if speedups:
            print(
                f"\nSpeed-up over the baseline at the {size_name} size, on {len(speedups)} general "
                f"and AI workloads: geometric mean {geometric_mean(speedups):.2f}, "
                f"minimum {min(speedups):.2f}"
            )

    def print_group(self, group: Group, workloads: Sequence[Workload], size_name: str) -> list[Row]:
        other_command = self.other_command if group is Group.GENERAL else None
        columns = OWN_COLUMNS | (BASELINE_COLUMNS if self.baseline else {})
        columns |= OTHER_COLUMNS if other_command else {}
        isa = "" if group is Group.PYTORCH else f"{self.simulator.isa.upper()}, "
        print(f"\n{self.simulator.mode} mode, {isa}{size_name} size, {group.value}\n")
        print_header(["Workload", *columns])
        rows = []
        for workload in workloads:
            rows.append(self.measure_row(workload, workload.get_size(size_name), other_command))
            print_values(workload.name, rows[-1], columns)
        means = {
            key: geometric_mean(row[key] for row in rows)
            for key in AVERAGED_COLUMNS
            if all(row.get(key) for row in rows)
        }
        print_values("geometric mean", means, columns)
        return rows

    def measure_row(self, workload: Workload, size: int, other_command: str | None) -> Row:
        runs: list[Measurement] = []
        baseline_runs: list[Measurement] = []
        # The two alternate, since the host's speed drifts.
        for index in range(self.repeat_count):
            runs.append(self.simulator.run_workload(workload, size))
            if len(baseline_runs) == index and (result := self.run_baseline(workload, size)):
                baseline_runs.append(result)
        run = combine_runs(runs)
        row = make_row(workload, size, run)
        if baseline_runs:
            seconds = combine_runs(baseline_runs).cpu_seconds
            row.update(zip(BASELINE_COLUMNS, (seconds, seconds / run.cpu_seconds), strict=True))
        if other_command:
            words = shlex.split(other_command)
            other = measure_process([word.format(name=workload.name, size=size) for word in words])
            values = (other.cpu_seconds, other.peak_mib, other.cpu_seconds / run.cpu_seconds)
            row.update(zip(OTHER_COLUMNS, values, strict=True))
        return row

    def run_baseline(self, workload: Workload, size: int) -> Measurement | None:
        """Returns None if there is no baseline, or if it cannot run a PyTorch case."""
        try:
            return self.baseline.run_workload(workload, size) if self.baseline else None
        except RunError as error:
            if workload.group is not Group.PYTORCH:
                raise
            last_line = str(error).strip().splitlines()[-1]
            print(f"The baseline cannot run {workload.name}: {last_line}", file=sys.stderr)
            return None
