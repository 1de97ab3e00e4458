"""Fast, fused matrix multiplication on NVIDIA GPUs."""

from gemmgen import _derivatives  # noqa: F401  (It registers them with the op.)
from gemmgen._compile import Kernel, compile
from gemmgen._functions import linear, matmul
from gemmgen._library import GemmgenError, SpecError
from gemmgen._modules import Linear, swap_linear

__all__ = [
    "GemmgenError",
    "Kernel",
    "Linear",
    "SpecError",
    "compile",
    "linear",
    "matmul",
    "swap_linear",
]
