"""The programs that the benchmark times, and their sizes."""

import enum
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SOURCE_DIRECTORY = Path(__file__).resolve().parent
BUILD_DIRECTORY = SOURCE_DIRECTORY.parents[1] / "build"
PROGRAM_DIRECTORY = BUILD_DIRECTORY / "testbenches/cuda"
PYTORCH_PYTHON = Path(os.environ.get("GPUTLM_PYTORCH") or BUILD_DIRECTORY / "pytorch", "bin/python")
SIZE_NAMES = ["default", "medium", "large"]


class Group(enum.Enum):
    """Each group has its own table. Another simulator runs only the general workloads."""

    GENERAL = "general workloads"
    AI = "AI workloads"
    MEMORY = "DRAM-bound workloads"
    PYTORCH = "PyTorch cases"


@dataclass(frozen=True)
class Workload:
    name: str
    group: Group
    # For SIZE_NAMES: the default size, and those with about 4 and 16 times the work.
    sizes: tuple[int, int, int]
    # The work grows with the size to this power.
    exponent: float = 1
    # A valid size is a multiple of this.
    size_step: int = 1
    gpu: str = "a100"
    run_options: tuple[str, ...] = ()
    # If false, the size measures the work, and warp instructions do not.
    is_work_in_kernels: bool = True
    # The multiply-adds of a size that do not use the tensor cores, which have a counter.
    count_scalar_multiply_adds: Callable[[int], int] = lambda size: 0

    def get_size(self, size_name: str) -> int:
        return self.sizes[SIZE_NAMES.index(size_name)]

    def scale_size(self, size: int, work_factor: float) -> int:
        """Returns the valid size that has nearest to work_factor times the work of size."""
        scaled_size: float = size * work_factor ** (1 / self.exponent)
        return round(scaled_size / self.size_step) * self.size_step

    def build_command(self, size: int) -> list[str]:
        if self.group is Group.PYTORCH:
            script = SOURCE_DIRECTORY / "pytorch_cases.py"
            return [str(PYTORCH_PYTHON), str(script), self.name.removeprefix("torch_"), str(size)]
        return [str(PROGRAM_DIRECTORY / self.name), str(size)]


WORKLOADS = {
    workload.name: workload
    for workload in [
        Workload("vector_add", Group.GENERAL, (1 << 19, 1 << 21, 1 << 23)),
        Workload(
            "sgemm_tiled",
            Group.GENERAL,
            (192, 304, 480),
            exponent=3,
            size_step=16,
            count_scalar_multiply_adds=lambda size: size**3,
        ),
        Workload("reduction", Group.GENERAL, (1 << 20, 1 << 22, 1 << 24)),
        Workload("bfs", Group.GENERAL, (1 << 14, 1 << 16, 1 << 18)),
        Workload("stencil2d", Group.GENERAL, (256, 512, 1024), exponent=2),
        Workload("histogram", Group.GENERAL, (1 << 20, 1 << 22, 1 << 24)),
        Workload("black_scholes", Group.GENERAL, (1 << 17, 1 << 19, 1 << 21)),
        Workload("wmma_gemm", Group.GENERAL, (352, 576, 896), exponent=3, size_step=32),
        Workload("gemm_async", Group.AI, (384, 640, 1024), exponent=3, size_step=128),
        Workload("gemm_wgmma", Group.AI, (512, 768, 1280), exponent=3, size_step=256, gpu="h100"),
        Workload("attention", Group.AI, (256, 512, 1024), exponent=2, size_step=64),
        Workload("layer_norm", Group.AI, (2048, 8192, 32768), size_step=8),
        Workload("transformer", Group.AI, (128, 512, 1536), exponent=1.2, size_step=128),
        Workload("dram_stream", Group.MEMORY, (8, 32, 128)),
        Workload(
            "decode_step",
            Group.MEMORY,
            (320, 640, 1280),
            exponent=2,
            size_step=64,
            count_scalar_multiply_adds=lambda size: 84 * size**2,
        ),
        Workload("torch_launches", Group.PYTORCH, (500, 2000, 8000), gpu="h100"),
        Workload("torch_decode", Group.PYTORCH, (512, 1024, 2048), 2, 64, "h100"),
        Workload("torch_prefill", Group.PYTORCH, (64, 256, 1024), gpu="h100"),
        Workload(
            "torch_weights",
            Group.PYTORCH,
            (1024, 4096, 16384),
            size_step=64,
            gpu="h100",
            run_options=("--sample",),
            is_work_in_kernels=False,
        ),
    ]
}
