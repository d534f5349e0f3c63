"""Runs self-checking Python programs under gputlm, and prints a table of the results."""

import argparse
import fnmatch
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROGRAM_DIRECTORY = Path(__file__).resolve().parent
SHARED_DIRECTORY = PROGRAM_DIRECTORY.parents[2] / "shared/workloads/pytorch"
TRANSFORMERS_ARCHITECTURES = ["llama", "gpt2", "t5", "mixtral"]
HOPPER_CASES = {"triton_kernels.matmul_tma"}
CACHE_VARIABLES = ["TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUPY_CACHE_DIR"]
ROW_FORMAT = "{:<32} {:<6} {:<6} {:>8} {:>12} {:>8}"


@dataclass
class Case:
    name: str
    arguments: list[str]


@dataclass
class Result:
    error: str | None
    kernel_count: int
    kernel_microseconds: float
    cpu_seconds: float
    output: str


def list_own_cases() -> list[Case]:
    cases = []
    for path in sorted(PROGRAM_DIRECTORY.glob("*_test.py")):
        name = path.stem.removesuffix("_test")
        if name == "transformers":
            cases += [
                Case(f"{name}.{architecture}", [str(path), architecture])
                for architecture in TRANSFORMERS_ARCHITECTURES
            ]
        else:
            cases.append(Case(name, [str(path)]))
    return cases


def list_shared_cases() -> list[Case]:
    if not SHARED_DIRECTORY.is_dir():
        print(f"Skipping the cases of {SHARED_DIRECTORY}, which does not exist", file=sys.stderr)
    return [
        Case(f"{path.stem}.{name}", [str(path), name, "--steps", "1"])
        for path in sorted(SHARED_DIRECTORY.glob("*.py"))
        for name in re.findall(r"^@register_case.*\ndef build_(\w+)", path.read_text(), re.M)
    ]


def validate_statistics(statistics: dict[str, Any], mode: str) -> str | None:
    """Returns an error message unless every kernel ran from SASS, and in `mode`."""
    if statistics["partial"] or not statistics["kernels"]:
        return "the statistics are partial, or have no kernel"
    for kernel in statistics["kernels"]:
        if kernel["isa"] != "sass":
            return f"kernel {kernel['name']} ran from {kernel['isa']}; expected sass"
        # Without --sample, only an autotuner's flushes and trials reuse an earlier launch's time.
        is_estimated = kernel["sampled"] and kernel["estimate"]["method"] != "repeated"
        is_timed = kernel["cycles"] > 0 and not is_estimated and not kernel.get("untimed")
        if mode == "timed" and not is_timed:
            return f"kernel {kernel['name']} was not timed in full"
    return None


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_case(case: Case, gpu: str, options: argparse.Namespace) -> Result:
    with tempfile.TemporaryDirectory(prefix="gputlm-pytorch-") as directory:
        # With empty caches, each run compiles and autotunes its kernels.
        environment = os.environ | {name: f"{directory}/{name}" for name in CACHE_VARIABLES}
        statistics_path = Path(directory, "statistics.json")
        command = [options.gputlm, "run", "--gpu", gpu, "--mode", options.mode]
        command += ["--stats", str(statistics_path), "--", sys.executable, "-B", *case.arguments]
        start_seconds = get_child_cpu_seconds()
        process = subprocess.run(
            command, env=environment, capture_output=True, text=True, errors="replace"
        )
        cpu_seconds = get_child_cpu_seconds() - start_seconds
        statistics = json.loads(statistics_path.read_text()) if statistics_path.exists() else {}

    error: str | None
    if process.returncode != 0:
        error = f"exit status {process.returncode}"
    elif "PASS" not in process.stdout.split():
        error = "the program did not print PASS"
    else:
        error = validate_statistics(statistics, options.mode)
    kernels = statistics.get("kernels", [])
    nanoseconds = sum(kernel["end_ns"] - kernel["start_ns"] for kernel in kernels)
    output = process.stdout + process.stderr
    return Result(error, len(kernels), nanoseconds / 1000, cpu_seconds, output)


def print_result(case: Case, gpu: str, result: Result) -> None:
    status = "FAIL" if result.error else "PASS"
    times = f"{result.kernel_microseconds:.1f}", f"{result.cpu_seconds:.1f}"
    print(ROW_FORMAT.format(case.name, gpu, status, result.kernel_count, *times))
    if result.error:
        details = [result.error, *result.output.splitlines()[-60:]]
    else:
        details = sorted(set(re.findall(r"^gputlm: warning:.*", result.output, re.M)))
    for line in details:
        print(f"    {line}")
    sys.stdout.flush()


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/test-pytorch", description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="CASE_PATTERN", help="such as 'models.*'")
    parser.add_argument("--gputlm", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--gpu", action="append", help="repeatable; default: h100 and a100")
    parser.add_argument("--mode", choices=["timed", "functional"], default="timed")
    parser.add_argument("--list", action="store_true", help="print the names of the cases")
    options = parser.parse_args()

    cases = list_own_cases() + list_shared_cases()
    selected_names: set[str] = set()
    for pattern in options.patterns or ["*"]:
        if not (names := fnmatch.filter([case.name for case in cases], pattern)):
            parser.error(f"'{pattern}' matches no case; see --list")
        selected_names.update(names)
    cases = [case for case in cases if case.name in selected_names]
    if options.list:
        print("\n".join(case.name for case in cases))
        return 0

    print(ROW_FORMAT.format("case", "gpu", "result", "kernels", "kernel us", "CPU s"), flush=True)
    passed_count = failed_count = 0
    for case in cases:
        for gpu in options.gpu or ["h100", "a100"]:
            if case.name in HOPPER_CASES and gpu not in ("h100", "h200"):
                print(ROW_FORMAT.format(case.name, gpu, "SKIP", "", "", "") + "needs Hopper")
                continue
            result = run_case(case, gpu, options)
            print_result(case, gpu, result)
            passed_count += result.error is None
            failed_count += result.error is not None
    print(f"{passed_count} passed, {failed_count} failed")
    return 1 if failed_count else 0


if __name__ == "__main__":
    sys.exit(main())
