"""CUDA cores against tensor cores, and sizes that do not fit the tile."""

import math

import limits

# A block of gemm_async has TILE x TILE results, and takes DEPTH values of k in a step.
TILE = 128
DEPTH = 32


def peaks(findings, machine):
    """Returns multiply-adds a cycle in an SM."""
    to_flops = 2 * limits.sm_cycles(machine)
    measured = {"FP32": (machine.probe("pipe_rate", "fp32") / 2, limits.flops(machine, "fp32")),
                "TF32": (machine.probe("mma_rate", "tf32"), limits.tensor_flops(machine, "tf32")),
                "BF16": (machine.probe("mma_rate", "bf16"), limits.tensor_flops(machine, "bf16")),
                "FP16, 2:4 sparse": (machine.probe("mma_rate", "sparse"), 2 * limits.tensor_flops(machine, "fp16"))}
    for name, (rate, most) in measured.items():
        findings.expect_near(f"TFLOP/s of {name}", rate * to_flops / 1e12, most / 1e12, 0.95)
    return {name: rate for name, (rate, _) in measured.items()}


def rate_of(machine, side, seconds):
    return side**3 / seconds / limits.sm_cycles(machine)


def rate_that_l1_feeds(machine):
    """In a step the L1 looks up a line for each row of two tiles and stores it, and eight warps each
    load 64 rows of one and 32 of the other."""
    shared_cycles = (2 * TILE + 8 * (64 + 32)) * 2 * DEPTH / (4 * machine["l1.shared_banks"])
    return TILE * TILE * DEPTH / (2 * TILE + shared_cycles)


def gemms(findings, machine, side):
    commands = {"FP32, register tiling": ["experiments", "sgemm", "registers"],
                "`wmma`, from global memory": ["wmma_gemm"], "`mma`, fed by `cp.async`": ["gemm_async"]}
    rates = {name: rate_of(machine, side, machine.run(*command, side).seconds) for name, command in commands.items()}
    most = limits.tensor_flops(machine, "bf16") / 2 / limits.sm_cycles(machine)
    findings.expect("multiply-adds a cycle in gemm_async", list(rates.values())[-1], min(most, rate_that_l1_feeds(machine)) / 2, most)
    return rates


def padding(findings, machine, most_tiles):
    seconds = {tiles: machine.run("gemm_async", TILE * tiles).seconds for tiles in range(2, most_tiles + 1)}

    def useful_rate(side):
        return rate_of(machine, side, seconds[math.ceil(side / TILE)])

    def most_useful_rate(side):
        """The SM that has the most tiles takes this long at its peak."""
        tiles = math.ceil(side / TILE)
        work = math.ceil(tiles**2 / machine["sm.count"]) * machine["sm.count"] * tiles * TILE**3
        return rate_of(machine, side, 2 * work / limits.tensor_flops(machine, "bf16"))

    sides = [TILE * tiles + extra for tiles in (most_tiles // 2, most_tiles - 1) for extra in (0, 1)] + [TILE * most_tiles]
    for side in sides[1::2]:
        expected = most_useful_rate(side) / most_useful_rate(side - 1)
        findings.expect(f"share of the useful rate that is left from a side of {side - 1} to {side}",
                        useful_rate(side) / useful_rate(side - 1), 0.8 * expected, 1.25 * expected)
    findings.table(["Matrix dimension", *sides], [["Useful FMAs per cycle per SM", *map(useful_rate, sides)]])
    every_side = range(TILE + 1, TILE * most_tiles + 1)
    findings.chart("Matrices padded to whole tiles", "matrix dimension", "useful FMAs per cycle per SM",
                   {"": [(side, useful_rate(side)) for side in every_side]},
                   {"": [(side, most_useful_rate(side)) for side in every_side]})


def run(lab, findings):
    a100 = lab.machine("a100")
    part = a100.cut_to(lab.size(8, 2))
    alone, in_gemm = peaks(findings, a100), gemms(findings, part, lab.size(1024, 512))
    for title, rates in (("Peak throughput", alone), ("GEMM", in_gemm)):
        first = next(iter(rates.values()))
        findings.table([title, "FMAs per cycle per SM", "Speed-up"],
                       [[name, rate, f"{rate / first:.1f}×"] for name, rate in rates.items()])
    cuda_cores, _, staged = in_gemm.values()
    labels = ["FP32", "wmma from\nglobal memory", "mma with\ncp.async"]
    findings.chart("CUDA cores and tensor cores", "", "FMAs per cycle per SM", {"": list(zip(labels, in_gemm.values()))},
                   {"": list(zip(labels, [alone["FP32"], alone["BF16"], alone["BF16"]]))})
    padding(findings, part, lab.size(8, 4))
    findings.rule("Tensor cores are 20× as fast",
                  f"{alone['BF16'] / alone['FP32']:.0f}× at peak throughput, and {staged / cuda_cores:.1f}× in a GEMM")
