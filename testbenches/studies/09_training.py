"""A data-parallel training step on eight GPUs, over NVLink and over PCIe."""

import limits

LAYERS = 4
FABRICS = {"NVLink": "nvswitch", "PCIe": "pcie"}


def layer_bytes(width):
    return 4 * width**2


def step_time(machine, width):
    return machine.run("data_parallel", width).numbers[0]


def with_best_all_reduce(machine, width):
    """nccl.tree_limit suits NVLink, and would hold PCIe back."""
    choices = [machine.changed(f"nccl.algorithm={name}") for name in ("ring", "tree")]
    return min(choices, key=lambda choice: choice.run("links", "all_reduce", 1, layer_bytes(width)).numbers[1])


def narrow_pcie(findings, server):
    """With so little PCIe, its wires set the time of even a step that is quick to simulate."""
    narrow, width, gpus = server.changed("pcie.generation=3", "pcie.lanes=1"), 128, server["system.gpus"]
    # No all-reduce sends less from each GPU.
    on_wires = 1e6 * 2 * (gpus - 1) / gpus * LAYERS * layer_bytes(width) / limits.pcie_rate(narrow)
    findings.expect("us of a step over one lane of PCIe 3",
                    step_time(narrow.changed("system.fabric=pcie", "nccl.algorithm=ring"), width), on_wires, 3 * on_wires)
    findings.expect("us of that step over NVLink", step_time(narrow, width), most=on_wires)


def peer_copy(findings, server, size):
    rate = size / server.run("links", "peer", 1, size).numbers[1] / 1e3
    findings.expect_near("GB/s of a copy between peers", rate, limits.nvlink_rate(server) / 1e9, 0.85)
    findings.rule("NVLink 3 gives 50 GB/s", f"{rate / server['nvlink.ports']:.1f} GB/s per link and direction, and {rate:.0f} GB/s on all links")


def run(lab, findings):
    server = lab.machine("dgx-a100")
    narrow_pcie(findings, server)
    peer_copy(findings, server, lab.size(64, 16) << 20)

    widths = lab.size([128, 256, 384], [16])
    steps = {"Single GPU": {width: step_time(server.changed("system.gpus=1"), width) for width in widths}}
    for name, fabric in FABRICS.items():
        machine = server.changed(f"system.fabric={fabric}")
        steps[name] = {width: step_time(with_best_all_reduce(machine, width), width) for width in widths}
    gains = [steps["PCIe"][width] / steps["NVLink"][width] for width in widths]

    findings.table(["Layer width", *widths],
                   [["Gradients, KiB", *(LAYERS * layer_bytes(width) // 1024 for width in widths)],
                    *([f"{name}, µs", *times.values()] for name, times in steps.items()),
                    ["Speed-up of NVLink over PCIe", *(f"{gain:.2f}×" for gain in gains)]])
    findings.chart(f"A training step on {server['system.gpus']} GPUs", "layer width", "µs",
                   {name: [(str(width), time) for width, time in times.items()] for name, times in steps.items()})
    findings.rule("Training is 40% faster over NVLink", f"From {min(gains) - 1:.0%} to {max(gains) - 1:.0%} faster")
