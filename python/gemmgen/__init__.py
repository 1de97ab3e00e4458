"""Fast, fused matrix multiplication on NVIDIA GPUs."""

from gemmgen._compile import Kernel, compile
from gemmgen._functions import linear, matmul
from gemmgen._library import GemmgenError, SpecError
from gemmgen._models import optimize, restore, swap_linear
from gemmgen._modules import Linear
from gemmgen._report import Report

__all__ = [
    "GemmgenError",
    "Kernel",
    "Linear",
    "Report",
    "SpecError",
    "compile",
    "linear",
    "matmul",
    "optimize",
    "restore",
    "swap_linear",
]
