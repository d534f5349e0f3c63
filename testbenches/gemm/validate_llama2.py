#!/usr/bin/env python3
"""Compares the simulated time of a Llama-2-7B layer in PyTorch with that on real cards."""

import argparse
from pathlib import Path

from card_data import ROOT, read_rows, run_sampled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("silicon", type=Path, help="directory with libraries/llama2_layer_ops.csv")
    parser.add_argument("python", help="an interpreter that has PyTorch and Triton")
    parser.add_argument("--gpus", nargs="+", choices=["a100", "h100"], default=["a100", "h100"])
    parser.add_argument("--tokens", nargs="+", type=int, default=[8, 512])
    arguments = parser.parse_args()
    program = [arguments.python, str(ROOT / "testbenches/gemm/llama2_layer.py")]
    for preset in arguments.gpus:
        for row in read_rows(arguments.silicon / "libraries/llama2_layer_ops.csv", preset):
            if row["model"] != "Llama-2-7b" or int(row["tokens"]) not in arguments.tokens:
                continue
            ranges = run_sampled(preset, ["--", *program, row["tokens"]])["ranges"]
            times = {
                r["name"]: (r["time_ns"] / 1000, float(row[r["name"] + "_us"])) for r in ranges
            }
            times["layer"] = sum(t[0] for t in times.values()), sum(t[1] for t in times.values())
            for name, (simulated, measured) in times.items():
                print(
                    f"{preset}, {row['tokens']} tokens, {name}: {simulated:.1f} us, "
                    f"card {measured:.1f} us, {simulated / measured - 1:+.1%}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
