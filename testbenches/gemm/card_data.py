"""What the comparisons of libraries with real cards share."""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
CARDS = {"a100": "A100", "h100": "H100", "h200": "H200"}


def read_rows(path: Path, preset: str) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if row["gpu"].startswith(CARDS[preset])]


def run_sampled(preset: str, arguments: list[str]) -> Any:
    """Returns the statistics of a run from SASS, in which long launches are sampled."""
    with tempfile.TemporaryDirectory() as directory:
        stats_path = Path(directory) / "stats.json"
        command = [str(ROOT / "build/bin/gputlm"), "run", "--gpu", preset, "--isa", "sass"]
        command += ["--sample", "--time-only", "--stats", str(stats_path), *arguments]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            sys.exit(f"{' '.join(command)} failed:\n{result.stderr}")
        return json.loads(stats_path.read_text(encoding="utf-8"))
