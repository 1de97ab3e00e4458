"""Fast, fused matrix multiplication on NVIDIA GPUs."""

from gemmgen._compile import Kernel, compile
from gemmgen._epilogue_functions import kernel_for
from gemmgen._expert_modules import register_experts
from gemmgen._experts import Gate, experts
from gemmgen._functions import linear, matmul
from gemmgen._grouped import grouped_mm
from gemmgen._library import GemmgenError, SpecError, StoreError
from gemmgen._mlp import mlp
from gemmgen._models import optimize, restore, swap_linear
from gemmgen._modules import Linear
from gemmgen._packed import Packed
from gemmgen._quantize import load_quantized, pack, quantize
from gemmgen._quantized_layer import quantize_blocks, quantize_rows
from gemmgen._quantized_modules import QuantizedLinear
from gemmgen._report import Report
from gemmgen._self_test import self_test
from gemmgen._store import close_store, list_store, merge_stores, open_store
from gemmgen._trace import TraceError
from gemmgen._tune import tune
from gemmgen._tuning_table import Tuning

__all__ = [
    "Gate",
    "GemmgenError",
    "Kernel",
    "Linear",
    "Packed",
    "QuantizedLinear",
    "Report",
    "SpecError",
    "StoreError",
    "TraceError",
    "Tuning",
    "close_store",
    "compile",
    "experts",
    "grouped_mm",
    "kernel_for",
    "linear",
    "list_store",
    "load_quantized",
    "matmul",
    "merge_stores",
    "mlp",
    "open_store",
    "optimize",
    "pack",
    "quantize",
    "quantize_blocks",
    "quantize_rows",
    "register_experts",
    "restore",
    "self_test",
    "swap_linear",
    "tune",
]
