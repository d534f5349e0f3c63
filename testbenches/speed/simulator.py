"""Runs a simulator as a process, and measures its time and memory."""

import json
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from workloads import Group, Workload


class RunError(Exception):
    """A process failed, or did not print the expected output."""


@dataclass(frozen=True)
class Measurement:
    """Of a process and its descendants."""

    cpu_seconds: float
    wall_seconds: float
    peak_mib: float
    # The contents of gputlm's --stats file.
    stats: dict[str, Any] = field(default_factory=dict)

    def get_warp_instructions(self) -> int:
        return int(self.stats["totals"]["warp_instructions"])

    def get_counter(self, key: str) -> int:
        return int(self.stats["totals"]["counters"].get(key, 0))

    def get_dram_bytes(self) -> int:
        return self.get_counter("dram.bytes_read") + self.get_counter("dram.bytes_written")


def measure_process(command: Sequence[str], expected_output: str = "PASS") -> Measurement:
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        start = time.perf_counter()
        try:
            process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT)
        except OSError as error:
            raise RunError(f"cannot run {shlex.join(command)}: {error}") from error
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - start
        output.seek(0)
        text = output.read()
    if status != 0 or expected_output not in text:
        raise RunError(f"{shlex.join(command)} failed:\n{text[-2000:]}")
    return Measurement(usage.ru_utime + usage.ru_stime, wall_seconds, usage.ru_maxrss / 1024)


def combine_runs(runs: Sequence[Measurement]) -> Measurement:
    """Returns the median times, the highest memory use and the last run's statistics."""
    return Measurement(
        statistics.median(run.cpu_seconds for run in runs),
        statistics.median(run.wall_seconds for run in runs),
        max(run.peak_mib for run in runs),
        runs[-1].stats,
    )


@dataclass(frozen=True)
class Simulator:
    """A gputlm command, and the options of its runs."""

    command: Sequence[str]
    mode: str
    isa: str
    thread_count: int = 1

    def run_program(
        self, program: Sequence[str], options: Sequence[str] = (), expected_output: str = "PASS"
    ) -> Measurement:
        with tempfile.TemporaryDirectory() as directory:
            stats_path = Path(directory, "stats.json")
            command = [*self.command, "run", "--mode", self.mode, "--isa", self.isa, *options]
            command += ["--threads", str(self.thread_count), "--stats", str(stats_path)]
            measurement = measure_process([*command, "--", *program], expected_output)
            return replace(measurement, stats=json.loads(stats_path.read_text()))

    def run_workload(self, workload: Workload, size: int) -> Measurement:
        # Some kernels of PyTorch and of gputlm's cuBLAS exist in only one instruction set.
        simulator = replace(self, isa="auto") if workload.group is Group.PYTORCH else self
        options = ["--gpu", workload.gpu, *workload.run_options]
        return simulator.run_program(workload.build_command(size), options)
