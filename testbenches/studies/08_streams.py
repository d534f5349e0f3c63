"""Copy, compute and copy back, against a pipeline of streams over PCIe."""

import limits

# The kernel's time as a share of one copy's. With the first, it has a fifth of the serial run.
KERNELS = {"0.5× copy time": 0.5, "1× copy time": 1, "2× copy time": 2}


def pipelines(machine, kib, counts, steps):
    """Returns the microseconds, and the percentage of them that the whole kernel needs, by chunks."""
    runs = {chunks: machine.run("experiments", "pipeline", kib, chunks, steps) for chunks in counts}
    times = {chunks: run.numbers[0] for chunks, run in runs.items()}
    return times, {chunks: 100 * 1e6 * runs[1].seconds / time for chunks, time in times.items()}


def run(lab, findings):
    # The links and the memory are whole, and fewer SMs make a kernel of the same time cheaper to simulate.
    preset = lab.machine("a100").changed("sm.count=4", "gpu.gpcs=1")
    # Both this policy and the preset's finish one kernel before the next; greedy-youngest would not.
    machine = preset.changed("scheduler.policy=gto")
    kib, counts = lab.size(8192, 4096), lab.size([1, 2, 4, 8, 16, 32, 64], [1, 8])
    copy, on_wires = machine.probe("copy", "to_device", kib) / 1e6, 1024 * kib / limits.pcie_rate(machine)
    copy_rate = 1024 * kib / copy / 1e9
    findings.expect_near("GB/s to the device", copy_rate, limits.pcie_rate(machine) / 1e9, 0.7)

    step = 256 * kib / (limits.lanes(machine, "sfu") * limits.sm_cycles(machine))
    steps = {name: round(share * copy / step) for name, share in KERNELS.items()}
    times, uses = {}, {}
    for name in KERNELS:
        times[name], uses[name] = pipelines(machine, kib, counts, steps[name])
        # The slowest stage works on every chunk, and the other two on one each.
        stages = [on_wires, steps[name] * step, on_wires]
        for chunks in (1, 8):
            least = 1e6 * (max(stages) + (sum(stages) - max(stages)) / chunks)
            most = 1.5 * least + 1e6 * chunks * (machine["copy_engine.setup"] + 2 * machine["pcie.latency"])
            findings.expect(f"a kernel of {name.lower()}, us with chunks = {chunks}", times[name][chunks], least, most)
    if not lab.small:
        name = f"1× copy time, {preset['scheduler.policy']} policy"
        times[name], uses[name] = pipelines(preset, kib, counts, steps["1× copy time"])

    findings.table(["Kernel duration", "Serial, µs", *(f"{chunks} chunks" for chunks in counts[1:]), "GPU utilisation, serial", "GPU utilisation, best"],
                   [[name, *times[name].values(), f"{use[1]:.0f}%", f"{max(use.values()):.0f}%"] for name, use in uses.items()])
    findings.chart("Total time, by kernel duration", "chunks", "µs", {name.lower(): list(time.items()) for name, time in times.items()}, log="x")
    findings.chart("GPU utilisation", "chunks", "% of the time", {name.lower(): list(use.items()) for name, use in uses.items()}, log="x")
    light, equal = uses["0.5× copy time"], uses["1× copy time"]
    findings.rule("PCIe 4 gives 16 GB/s", f"{copy_rate:.1f} GB/s on {machine['pcie.lanes']} lanes")
    findings.rule("Pipelining raises GPU utilisation from 20% to 80%",
                  f"From {light[1]:.0f}% to {max(light.values()):.0f}%, or from {equal[1]:.0f}% to {max(equal.values()):.0f}%")
