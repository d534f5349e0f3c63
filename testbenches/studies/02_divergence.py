"""Throughput against the number of equal paths that a warp's threads take."""

import limits

THREADS = 1024
STEPS_IN_TURN = 64
TURNS = 64


def rate(machine, paths, threads_together):
    """Multiply-adds a cycle in the one SM."""
    return THREADS * STEPS_IN_TURN * TURNS / machine.run("experiments", "paths", paths, threads_together, TURNS).cycles


def run(lab, findings):
    counts = lab.size([1, 2, 3, 4, 8, 16, 32], [1, 2, 5, 32])
    rows, within, between, bounds = [], {}, {}, {}
    for machine in map(lab.machine, ["gtx480", "a100", "rtx4090"]):
        name, lanes = machine.name, limits.lanes(machine, "fp32")
        within[name] = {paths: rate(machine, paths, 1) for paths in counts}
        between[name] = rate(machine, counts[-1], machine["sm.warp_size"])
        rows.append([f"`{name}`", *within[name].values(), between[name]])
        bounds[name] = [(paths, lanes / paths) for paths in counts]
        for paths, most in bounds[name]:
            findings.expect_near(f"{name}, multiply-adds a cycle with paths = {paths}", within[name][paths], most, 0.85)
        findings.expect_near(f"{name}, the same with a path for each warp", between[name], lanes, 0.75)

    findings.table(["FMAs per cycle", "1 path", *counts[1:], f"{counts[-1]} paths, one per warp"], rows)
    findings.chart("Divergence within a warp", "paths per warp", "FMAs per cycle per SM",
                   {name: list(rates.items()) for name, rates in within.items()}, bounds, log="xy")
    newest = within["rtx4090"]
    findings.rule("Branches are free on recent chips",
                  f"On `rtx4090`, two paths per warp reach {newest[2] / newest[1]:.0%} of the single-path throughput, "
                  f"and warp-uniform branches {between['rtx4090'] / newest[1]:.0%}")
