"""Traversal on the RT core against software, as the shading grows."""

import limits

# Of an octave of the workload's texture: three multiply-adds, and three waves of three operations.
FP32_IN_OCTAVE = 12
# Of a box: six differences and six products, and as many minima and maxima.
OPERATIONS_IN_BOX = 24


def run(lab, findings):
    side = lab.size(256, 64)
    # All SMs read one hierarchy, so fewer of them keep the whole L2.
    machine = lab.machine("rtx3090").changed(f"sm.count={lab.size(4, 1)}")
    sms, lanes = machine["sm.count"], limits.lanes(machine, "fp32")
    octaves = lab.size([0, 16, 64, 128, 256, 512], [0, 512])
    ways = {"RT core": [], "software": ["software"]}
    runs = {way: {count: machine.run("ray_trace", side, f"octaves={count}", *words) for count in octaves} for way, words in ways.items()}
    gains = {count: runs["software"][count].cycles / runs["RT core"][count].cycles for count in octaves}

    light, heavy = runs["RT core"][0], runs["RT core"][octaves[-1]]
    boxes = light.metrics["rt.box_tests"] / sms
    findings.expect_near("box tests a cycle, with little shading", boxes / light.cycles, machine["rt.box_tests"], 0.6)
    findings.expect("box tests a cycle in software", boxes / runs["software"][0].cycles,
                    most=min(lanes / OPERATIONS_IN_BOX, machine["rt.box_tests"] / 2))
    # At least a half of the picture shows a surface.
    shading = side**2 / 2 * octaves[-1] * FP32_IN_OCTAVE / lanes / sms
    findings.expect("cycles with much shading", float(heavy.cycles), least=shading)
    findings.expect("what the RT core then gains", gains[octaves[-1]], 1, 1.1 + runs["software"][0].cycles / shading)

    rays = light.metrics["rt.rays"]
    findings.table(["Shading octaves", *octaves],
                   [*([f"M rays/s per SM, {way}", *(rays / sms / run.seconds / 1e6 for run in runs[way].values())] for way in ways),
                    ["Speed-up of the RT core", *(f"{gain:.1f}×" for gain in gains.values())],
                    ["RT core utilisation", *(f"{run.metrics['rt_utilization']:.0%}" for run in runs["RT core"].values())]])
    findings.chart("A frame on 4 SMs of rtx3090", "shading octaves", "µs",
                   {way: [(count, run.seconds * 1e6) for count, run in runs[way].items()] for way in ways})
