"""Latency and bandwidth from the registers to DRAM, and HBM against GDDR."""

import limits

MEMORIES = {"a100": "HBM2e", "h100": "HBM3", "rtx-a6000": "GDDR6", "rtx3090": "GDDR6X"}


def dram(findings, machine):
    """Returns the cycles of a load, and the GB/s of a stream."""
    latency = machine.probe("latency", 3 * machine["l2.size"] // 1024)
    rate = machine.probe("stream", "read", 32 * machine["sm.max_warps"] // 2)
    findings.expect(f"{machine.name}, cycles to DRAM", latency, *limits.dram_latencies(machine))
    # Each block waits for its slowest read, so a real GH200 reaches only 69% in this probe.
    findings.expect_near(f"{machine.name}, GB/s from DRAM", rate, limits.dram_rate(machine) / 1e9, 0.69)
    return latency, rate


def ladder(findings, machine, from_dram):
    l2_kib, to_gb = machine["l2.size"] // 1024, limits.sm_cycles(machine) / 1e9
    # A multiply-add is two operations, on three words.
    levels = {"Registers": (machine.probe("pipe_latency", "fp32"), machine.probe("pipe_rate", "fp32") * 6 * to_gb),
              "Shared": (machine.probe("shared_latency", 1), machine.probe("shared_bandwidth", 32, 1) * to_gb),
              "L1": (machine.probe("latency", 16), machine.probe("l1_bandwidth", 128, 1) * to_gb),
              "L2": (machine.probe("latency", l2_kib // 5), machine.probe("l2_bandwidth", l2_kib // 5)),
              "DRAM": from_dram}

    for level, key in (("Registers", "sm.fp32_latency"), ("Shared", "l1.shared_latency"), ("L1", "l1.hit_latency")):
        findings.expect(f"cycles to {level}", levels[level][0], 0.99 * machine[key], 1.05 * machine[key])
    near = limits.l2_latency(machine)
    findings.expect("cycles to L2", levels["L2"][0], near, near + limits.HANDOVERS)
    findings.expect_near("GB/s from Shared", levels["Shared"][1], limits.shared_bytes_in_cycle(machine) * to_gb, 0.95)
    findings.expect_near("GB/s from L1", levels["L1"][1], limits.LINE * to_gb, 0.9)
    findings.expect_near("GB/s from L2", levels["L2"][1], limits.l2_rate(machine) / 1e9, 0.8)

    findings.table([f"`{machine.name}`", *levels], [["Latency, cycles", *(cycles for cycles, _ in levels.values())],
                                                    ["Bandwidth, TB/s", *(rate / 1e3 for _, rate in levels.values())]])
    findings.chart(f"Latency on {machine.name}", "", "cycles", {"": [(level, cycles) for level, (cycles, _) in levels.items()]})
    findings.chart(f"Bandwidth on {machine.name}", "", "TB/s", {"": [(level, rate / 1e3) for level, (_, rate) in levels.items()]})
    findings.rule("Shared memory takes about 30 cycles", f"{levels['Shared'][0]:.0f} cycles")
    findings.rule("The L2 takes about 100 cycles", f"{levels['L2'][0]:.0f} cycles")
    findings.rule("Global memory takes 400 to 800 cycles", f"{levels['DRAM'][0]:.0f} cycles")
    findings.rule("The L2 gives 4 TB/s", f"{levels['L2'][1] / 1e3:.1f} TB/s")
    findings.rule("HBM2e gives 2 TB/s", f"{levels['DRAM'][1] / 1e3:.2f} TB/s")


def run(lab, findings):
    cards = [lab.machine(name) for name in lab.size(MEMORIES, ["a100", "rtx3090"])]
    cards = [lab.size(card, card.cut_to(14)) for card in cards]
    measured = {card: dram(findings, card) for card in cards}
    ladder(findings, cards[0], measured[cards[0]])

    findings.table(["Memory", "Data pins", "Gb/s per pin", "Peak GB/s", "Read GB/s", "Share of peak", "Latency, ns"],
                   [[f"{MEMORIES[card.name]}, `{card.name}`", 8 * card["dram.channels"] * card["dram.bus_width"],
                     card["dram.data_rate"] / 1e9, limits.dram_rate(card) / 1e9, rate, f"{rate * 1e9 / limits.dram_rate(card):.0%}",
                     1e9 * cycles / card["gpu.clock"]] for card, (cycles, rate) in measured.items()])
    findings.chart("HBM and GDDR", "", "GB/s", {"": [(MEMORIES[card.name], rate) for card, (_, rate) in measured.items()]},
                   {"": [(MEMORIES[card.name], limits.dram_rate(card) / 1e9) for card in cards]})
