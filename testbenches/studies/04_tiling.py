"""Tiles in GEMM, coalescing and bank conflicts."""

import math

import limits

# The command of each, and how many times it uses a value that it loads from global memory.
GEMMS = {
    "Naive, L1 bypassed": (["experiments", "sgemm", "uncached"], 1),
    "Naive": (["experiments", "sgemm", "naive"], 1),
    "Shared-memory tiling": (["sgemm_tiled"], 16),
    "Shared-memory and register tiling": (["experiments", "sgemm", "registers"], 128),
}
UNCACHED, NAIVE, TILED, IN_REGISTERS = GEMMS


def tiles(lab, findings):
    machine, side = lab.machine("a100").cut_to(lab.size(8, 2)), lab.size(512, 256)
    runs = {name: machine.run(*command, side) for name, (command, _) in GEMMS.items()}
    peak = limits.flops(machine, "fp32")
    shares = {name: 100 * 2 * side**3 / run.seconds / peak for name, run in runs.items()}
    accesses = {name: run.metrics["l1.global_accesses"] for name, run in runs.items()}
    from_l2 = {name: run.metrics["l1.sector_misses"] * limits.SECTOR for name, run in runs.items()}

    def with_two_loads(bytes_in_cycle):
        """The share of the peak that two 32-bit loads for each multiply-add allow."""
        return 100 * bytes_in_cycle / 8 / limits.lanes(machine, "fp32")

    findings.expect_near("% of the peak, naive", shares[NAIVE], with_two_loads(limits.global_bytes_in_cycle(machine)), 0.6)
    findings.expect("% of the peak, tiled", shares[TILED], with_two_loads(limits.shared_bytes_in_cycle(machine)), 100.0)
    findings.expect_near("% of the peak, in registers", shares[IN_REGISTERS], 100.0, 0.75)
    for name in (TILED, IN_REGISTERS):
        findings.expect(f"MB from the L2, {name.lower()}", from_l2[name] / 1e6, most=8 * side**3 / GEMMS[name][1] / 1e6)
    findings.expect("times as many global accesses with no tiles", accesses[NAIVE] / accesses[TILED], 15.0, 16.0)

    findings.table(["SGEMM", "Warp-level global accesses", "MB read from the L2", "Share of FP32 peak", "Speed-up"],
                   [[name, accesses[name], from_l2[name] / 1e6, f"{shares[name]:.0f}%", f"{shares[name] / shares[NAIVE]:.2f}×"]
                    for name in GEMMS])
    findings.chart("SGEMM", "", "% of the FP32 peak",
                   {"": list(zip(["naive,\nno L1", "naive", "shared\ntiles", "register\ntiles"], shares.values()))})
    findings.rule("Tiling makes GEMM 10× as fast",
                  f"{shares[TILED] / shares[NAIVE]:.1f}× with shared-memory tiling, and {shares[IN_REGISTERS] / shares[NAIVE]:.1f}× with register tiling added")
    findings.rule("Tiling cuts global traffic by 90%",
                  f"{1 - accesses[TILED] / accesses[NAIVE]:.0%} fewer global accesses, and {1 - from_l2[TILED] / from_l2[NAIVE]:.0%} fewer bytes from the L2")


def coalescing(lab, findings):
    a100 = lab.machine("a100")
    machine, strides = lab.size(a100, a100.cut_to(4)), lab.size([1, 2, 4, 8, 16, 32], [1, 2, 16])
    blocks, threads = 2 * machine["sm.count"], 1024
    rates, most = {}, {}
    for stride in strides:
        turns = max(16 // stride, 2)
        rates[stride] = blocks * threads * turns * 4 * 4 / machine.run("experiments", "reads", blocks, threads, turns, 4, stride).seconds / 1e9
        most[stride] = limits.dram_rate(machine) / 1e9 / min(stride, machine["l2.fetch_size"] / 4)
        # With one sector of each line, the DRAM's other timings take over.
        if 4 * stride < limits.LINE:
            findings.expect_near(f"useful GB/s at a stride of {stride}", rates[stride], most[stride], 0.75)
    findings.table(["Stride in DRAM, words", *strides], [["Useful GB/s", *rates.values()]])
    findings.chart("Coalescing", "stride between lanes, words", "useful GB/s", {"": list(rates.items())}, {"": list(most.items())}, log="x")


def bank_conflicts(lab, findings):
    machine, strides = lab.machine("a100"), lab.size([1, 2, 3, 4, 8, 16, 32, 33], [1, 2, 32, 33])
    rates = {stride: machine.probe("shared_bandwidth", 32, stride) for stride in strides}
    banks = machine["l1.shared_banks"]
    most = {stride: min(limits.shared_bytes_in_cycle(machine), 4 * banks / math.gcd(stride, banks)) for stride in strides}
    for stride in strides:
        findings.expect_near(f"shared bytes a cycle at a stride of {stride}", rates[stride], most[stride], 0.95)
    findings.table(["Stride in shared memory, words", *strides], [["Bytes per cycle per SM", *rates.values()]])
    findings.chart("Bank conflicts", "stride between lanes, words", "bytes per cycle per SM",
                   {"": [(str(stride), rate) for stride, rate in rates.items()]})


def run(lab, findings):
    tiles(lab, findings)
    coalescing(lab, findings)
    bank_conflicts(lab, findings)
