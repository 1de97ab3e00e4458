"""The C library, and its constants."""

import ctypes
import functools
import importlib.util
import os
from ctypes import POINTER, c_char_p
from pathlib import Path

import torch

DTYPES = {
    torch.float32: 1,
    torch.float16: 2,
    torch.bfloat16: 3,
    torch.float8_e4m3fn: 4,
    torch.float8_e5m2: 5,
    torch.int8: 6,
    torch.int32: 7,
}
MAX_STEPS, MAX_INPUTS = 8, 4
PACKING_VERSION = 1
SCALE_BLOCK = 128
CONSTANT_WEIGHTS, BATCH_INVARIANT, MAY_SUBSTITUTE = 1, 2, 128
COMPUTE_FLAGS = {
    "exact": 0,
    "tf32": 8,
    "guarded_f16": 16,
    "guarded_bf16": 32,
    "fast_fp8": 64,
    "split_f16": 256,
}


class GemmgenError(RuntimeError):
    """The library refused a call, or the GPU failed it."""


class SpecError(ValueError):
    """A spec could not be compiled. The message points at each mistake."""


class StoreError(OSError):
    """A store of kernels cannot be read or written."""


def path() -> str:
    return os.environ.get("GEMMGEN_LIBRARY") or str(Path(__file__).with_name("libgemmgen_jit.so"))


@functools.cache
def load() -> ctypes.CDLL:
    library = ctypes.CDLL(path())
    library.gemmgen_implement_operators.restype = c_char_p
    for compiler in library.gemmgen_compile_spec, library.gemmgen_compile_fusion:
        compiler.argtypes = (c_char_p, c_char_p, c_char_p, POINTER(c_char_p))
    for name in "open", "list", "merge":
        getattr(library, f"gemmgen_store_{name}").restype = c_char_p
    library.gemmgen_free_text.argtypes = (c_char_p,)
    return library


def nvrtc_paths() -> list[str]:
    """NVIDIA's pip package of NVRTC, which lies where the C library would not look."""
    package = importlib.util.find_spec("nvidia")
    folders = (package.submodule_search_locations or []) if package else []
    major = load().gemmgen_nvrtc_major()
    patterns = (f"*/lib/libnvrtc-builtins.so.{major}.*", f"*/lib/libnvrtc.so.{major}")
    return [
        str(found)
        for pattern in patterns
        for folder in folders
        for found in Path(folder).glob(pattern)
    ]


@functools.cache
def load_nvrtc() -> list[ctypes.CDLL]:
    return [ctypes.CDLL(each) for each in nvrtc_paths()]


def dtype_code(name: str, dtype: torch.dtype) -> int:
    if dtype not in DTYPES:
        raise TypeError(f"{name} is {dtype}; gemmgen takes {', '.join(map(str, DTYPES))}")
    return DTYPES[dtype]
