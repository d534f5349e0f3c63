"""FP64 on a card made for it and on one that is not."""

import limits


def peaks(findings, machine):
    rates = {pipe: machine.probe("pipe_rate", pipe) * limits.sm_cycles(machine) / 1e12 for pipe in ("fp32", "fp64")}
    for pipe, rate in rates.items():
        findings.expect_near(f"{machine.name}, TFLOP/s of {pipe}", rate, limits.flops(machine, pipe) / 1e12, 0.95)
    return [f"`{machine.name}`", rates["fp32"], rates["fp64"], f"1/{rates['fp32'] / rates['fp64']:.0f}"]


def roof(machine, steps):
    return min(limits.flops(machine, "fp64"), 2 * steps / 8 * limits.dram_rate(machine)) / 1e9


def roofline(findings, machine, counts):
    kib = 384 * machine["sm.count"]
    rates = {steps: 2 * steps * kib * 128 / machine.run("experiments", "intensity", kib, steps).seconds / 1e9 for steps in counts}
    for steps in (counts[0], counts[-1]):
        findings.expect_near(f"{machine.name}, GFLOP/s with {steps} on each value", rates[steps], roof(machine, steps), 0.75)
    return rates


def run(lab, findings):
    cards = [lab.machine("a100"), lab.machine("rtx3090")]
    findings.table(["TFLOP/s", "FP32", "FP64", "FP64 / FP32"], [peaks(findings, card) for card in cards])

    counts = lab.size([1, 2, 4, 8, 16, 32, 64], [1, 64])
    cards = [lab.size(card, card.cut_to(7)) for card in cards]
    a100, rtx3090 = (roofline(findings, card, counts) for card in cards)
    findings.table(["FMAs per double loaded", *counts],
                   [["`a100`, GFLOP/s", *a100.values()], ["`rtx3090`, GFLOP/s", *rtx3090.values()],
                    ["`a100` / `rtx3090`", *(f"{a100[steps] / rtx3090[steps]:.1f}×" for steps in counts)]])
    findings.chart("FP64 roofline", "FMAs per double loaded", "GFLOP/s",
                   {"a100": list(a100.items()), "rtx3090": list(rtx3090.items())},
                   {card.name: [(steps / 4, roof(card, steps / 4)) for steps in range(4, 4 * counts[-1] + 1)] for card in cards}, log="xy")
