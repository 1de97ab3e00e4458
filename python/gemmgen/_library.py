"""The C library, and the structs of gemmgen.h."""

import ctypes
import functools
import importlib.util
import os
from ctypes import (
    POINTER,
    c_char_p,
    c_float,
    c_int32,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from pathlib import Path

import torch

DTYPES = {
    torch.float32: 1,
    torch.float16: 2,
    torch.bfloat16: 3,
    torch.float8_e4m3fn: 4,
    torch.float8_e5m2: 5,
}
ROW_MAJOR, COLUMN_MAJOR = 0, 1
PER_TENSOR, PER_LINE, PER_BLOCK = 1, 2, 3
SCALE_BLOCK = 128
CONSTANT_WEIGHTS, BATCH_INVARIANT = 1, 2
COMPUTE_FLAGS = {"exact": 0, "tf32": 8, "guarded_f16": 16, "guarded_bf16": 32, "fast_fp8": 64}


class GemmgenError(RuntimeError):
    """The library refused a call, or the GPU failed it."""


class SpecError(ValueError):
    """A spec could not be compiled. The message points at each mistake."""


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("dtype", c_int32),
        ("layout", c_int32),
        ("ld", c_int64),
        ("batch_stride", c_int64),
    )


class Scales(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("kind", c_int32),
        ("line_stride", c_int64),
        ("k_stride", c_int64),
        ("batch_stride", c_int64),
    )


class Step(ctypes.Structure):
    _fields_ = (("op", c_int32), ("params", c_float * 3), ("input", Tensor))


class Problem(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        *((name, c_int64) for name in ("m", "n", "k", "batch")),
        *((name, Tensor) for name in "abcd"),
        ("alpha", c_float),
        ("beta", c_float),
        ("device_alpha", c_void_p),
        ("device_beta", c_void_p),
        ("steps", POINTER(Step)),
        ("inputs", POINTER(Tensor)),
        ("step_count", c_int32),
        ("input_count", c_int32),
        ("flags", c_uint64),
        ("scratch", c_void_p),
        ("scratch_bytes", c_size_t),
        ("a_scales", Scales),
        ("b_scales", Scales),
        ("d_scale", c_void_p),
        ("geometry", c_int32 * 10),  # Left to the cost model.
    )


@functools.cache
def load() -> ctypes.CDLL:
    path = os.environ.get("GEMMGEN_LIBRARY") or Path(__file__).with_name("libgemmgen_jit.so")
    library = ctypes.CDLL(str(path))
    problem = POINTER(Problem)
    library.gemmgen_launch.argtypes = (c_void_p, problem, c_void_p)
    library.gemmgen_scratch_bytes.argtypes = (c_void_p, problem, POINTER(c_size_t))
    library.gemmgen_select.argtypes = (
        POINTER(c_void_p),
        c_size_t,
        problem,
        POINTER(c_void_p),
        POINTER(c_size_t),
    )
    library.gemmgen_compile_spec.argtypes = (c_char_p, c_char_p, c_char_p, POINTER(c_char_p))
    library.gemmgen_free_text.argtypes = (c_char_p,)
    library.gemmgen_last_error.restype = c_char_p
    return library


@functools.cache
def load_nvrtc() -> list[ctypes.CDLL]:
    """Loads NVIDIA's pip package of NVRTC, which lies where the C library would not look."""
    package = importlib.util.find_spec("nvidia")
    folders = (package.submodule_search_locations or []) if package else []
    patterns = ("*/lib/libnvrtc-builtins.so.13.*", "*/lib/libnvrtc.so.13")
    return [
        ctypes.CDLL(str(path))
        for pattern in patterns
        for folder in folders
        for path in Path(folder).glob(pattern)
    ]


def last_error() -> str:
    message: bytes = load().gemmgen_last_error()
    return message.decode(errors="replace")


def check(status: int) -> None:
    if status:
        raise GemmgenError(last_error())


def dtype_code(name: str, dtype: torch.dtype) -> int:
    if dtype not in DTYPES:
        raise TypeError(f"{name} is {dtype}; gemmgen takes {', '.join(map(str, DTYPES))}")
    return DTYPES[dtype]
