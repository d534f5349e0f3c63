"""Throughput against resident warps."""

import limits

LOADS = {1: "1 outstanding load", 4: "4 outstanding loads"}


def read_rate(machine, warps, loads):
    blocks = 1 if warps <= 32 else 2
    turns = min(max(2048 // (warps * loads), 16), 128)
    run = machine.run("experiments", "reads", blocks * machine["sm.count"], 32 * warps // blocks, turns, loads, 1)
    return machine["sm.count"] * warps * loads * turns * limits.LINE / run.seconds


def littles_law(machine, lines_of_sm, latency):
    return min(lines_of_sm * limits.LINE * limits.sm_cycles(machine) / latency, limits.dram_rate(machine))


def global_loads(lab, findings, machine):
    """Returns what going from 30% occupancy to 80% gains, for each number of loads."""
    most = machine["sm.max_warps"]
    low, high = (2 * round(share * most / 2) for share in (0.3, 0.8))
    counts = sorted({1, 2, low, high, most, *lab.size([4, 8, 12, 26, 32], [])})
    rates = {loads: {warps: read_rate(machine, warps, loads) for warps in counts} for loads in LOADS}

    fastest, slowest = limits.dram_latencies(machine)
    # The loop adds the sum, the next address and a branch.
    slowest += 3 * machine["sm.int_latency"] + machine["sm.branch_latency"]
    for warps in (1, 2):
        findings.expect(f"{machine.name}, GB/s with warps = {warps}", rates[1][warps] / 1e9,
                        littles_law(machine, warps, slowest) / 1e9, littles_law(machine, warps, fastest) / 1e9)
    findings.expect_near(f"{machine.name}, GB/s of all warps", rates[4][most] / 1e9, limits.dram_rate(machine) / 1e9, 0.8)

    findings.table([f"`{machine.name}`, warps per SM", *counts],
                   [[f"GB/s, {LOADS[loads]} per warp", *(rate / 1e9 for rate in rates[loads].values())] for loads in LOADS])
    findings.chart(f"Global loads on {machine.name}", "warps per SM", "GB/s",
                   {f"{label} per warp": [(warps, rate / 1e9) for warps, rate in rates[loads].items()]
                    for loads, label in LOADS.items()},
                   {f"{label} per warp": [(warps, littles_law(machine, warps * loads, fastest) / 1e9) for warps in range(most + 1)]
                    for loads, label in LOADS.items()})
    return {loads: rates[loads][high] / rates[loads][low] for loads in LOADS}


def texture_fetches(lab, findings, machine):
    side = lab.size(512, 128)
    warps_in_block = 4
    blocks = lab.size([1, 2, 3, 4, 6, 8, 12], [1, 2, 12])
    rates = {count * warps_in_block: side**2 / machine.changed(f"sm.max_blocks={count}").run("diffuse_shader", side).seconds / 1e9
             for count in blocks}
    # A warp has one sample under way, and its place is empty while its block is launched.
    life = machine["sm.launch_latency"] + machine["l1.hit_latency"] + machine["texture.latency"]
    peak = machine["texture.rate"] * limits.sm_cycles(machine) / 1e9
    bounds = {warps: min(warps * machine["sm.warp_size"] * limits.sm_cycles(machine) / life / 1e9, peak) for warps in rates}
    for warps, rate in rates.items():
        findings.expect(f"{machine.name}, G fragments/s with warps = {warps}", rate, most=bounds[warps])
    findings.expect_near(f"{machine.name}, the gain from a second block", rates[8] / rates[4], 2, 0.8)

    findings.table([f"`{machine.name}`, warps per SM", *rates], [["Diffuse shader, G fragments/s", *rates.values()]])
    findings.chart(f"The diffuse shader on {machine.name}", "warps per SM", "G fragments/s", {"shader": list(rates.items())})


def run(lab, findings):
    gtx480 = lab.machine("gtx480")
    global_loads(lab, findings, gtx480)
    texture_fetches(lab, findings, lab.size(gtx480, gtx480.cut_to(3)))
    a100 = lab.machine("a100")
    gains = global_loads(lab, findings, lab.size(a100, a100.cut_to(8)))
    findings.rule("Raising occupancy from 30% to 80% doubles the speed",
                  f"{gains[1]:.2f}× with one outstanding load per warp, and {gains[4]:.2f}× with four")
