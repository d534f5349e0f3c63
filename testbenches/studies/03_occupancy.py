"""Registers and block size against occupancy, and the cost of spilling."""

import limits

BOUNDED_THREADS = 256


def launch_bounds(lab, findings, machine):
    # 120 blocks are whole waves under every bound.
    blocks, turns = 120 * machine["sm.count"], 16
    runs = {least: machine.run("experiments", "registers", least, blocks, turns) for least in lab.size([1, 4, 5, 6, 8], [1, 4, 8])}
    registers = {least: run.kernel["registers_per_thread"] for least, run in runs.items()}
    warps = {least: run.kernel["blocks_per_sm"] * BOUNDED_THREADS // 32 for least, run in runs.items()}
    speeds = {least: runs[1].cycles / run.cycles for least, run in runs.items()}
    spilled = {least: int(run.numbers[0]) for least, run in runs.items()}

    for least in runs:
        expected = limits.resident_warps(machine, BOUNDED_THREADS, registers[least])
        findings.expect(f"warps of {registers[least]} registers", warps[least], expected, expected)
    # While it waits for memory, its speed is at most in proportion to its warps.
    findings.expect("speed with a small spill", speeds[4], 1.05, warps[4] / warps[1])
    # What of the spills does not fit in the L1 comes from the L2 in every turn.
    beyond_l1 = spilled[8] * warps[8] * 32 - machine["l1.size"]
    findings.expect("sectors from the L2 with a large spill, in millions", runs[8].metrics["l1.sector_misses"] / 1e6,
                    beyond_l1 / limits.SECTOR * turns * blocks / runs[8].kernel["blocks_per_sm"] / 1e6)
    findings.expect("speed with a large spill", speeds[8], most=1.0)

    findings.table(["`__launch_bounds__`", "Registers", "Bytes spilled", "Warps per SM", "L1 hit rate", "Speed-up"],
                   [[f"({BOUNDED_THREADS}, {least})", registers[least], spilled[least], warps[least],
                     f"{run.metrics['l1_hit_rate']:.0%}", f"{speeds[least]:.2f}×"] for least, run in runs.items()])
    findings.chart("Registers under __launch_bounds__", "registers per thread", "%",
                   {"theoretical occupancy": [(registers[least], 100 * warps[least] / machine["sm.max_warps"]) for least in runs],
                    "speed relative to no spills": [(registers[least], 100 * speeds[least]) for least in runs]})


def block_sizes(lab, findings, machine):
    sizes = lab.size(range(32, 1025, 32), [32, 256, 704])
    allowed, measured = {}, {}
    for threads in sizes:
        blocks = 8 * machine["sm.count"] * machine["sm.max_warps"] * 32 // threads
        run = machine.run("experiments", "reads", blocks, threads, 32, 1, 1)
        allowed[threads] = 100 * limits.resident_warps(machine, threads, run.kernel["registers_per_thread"]) / machine["sm.max_warps"]
        measured[threads] = 100 * run.metrics["occupancy"]
        findings.expect_near(f"% occupancy in blocks of {threads}", measured[threads], allowed[threads], 0.85)

    shown = lab.size([32, 64, 128, 256, 416, 512, 704, 768, 1024], sizes)
    findings.table(["Threads per block", *shown],
                   [[label, *(f"{shares[threads]:.0f}%" for threads in shown)]
                    for label, shares in (("Theoretical occupancy", allowed), ("Achieved occupancy", measured))])
    findings.chart("Block size", "threads per block", "% occupancy", {"": list(measured.items())}, {"": list(allowed.items())})


def run(lab, findings):
    a100 = lab.machine("a100")
    launch_bounds(lab, findings, a100.cut_to(lab.size(4, 1)))
    block_sizes(lab, findings, a100.cut_to(1))
