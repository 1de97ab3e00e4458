"""With GEMMGEN_LIBRARY set to the model's library, CPU tensors stand in for a GPU's."""

import collections
import contextlib
import ctypes
import os

from gemmgen import _device, _native

ON_MODEL = "GEMMGEN_LIBRARY" in os.environ

if ON_MODEL:
    # Kernels compiled for the model find its twins among the library's symbols.
    library = ctypes.CDLL(os.environ["GEMMGEN_LIBRARY"], mode=ctypes.RTLD_GLOBAL)
    _native.implement("CPU")
    _device.KIND = "cpu"
    _device.serves = lambda tensor: tensor.is_cpu
    _device.is_fast = lambda tensor: True

Launch = collections.namedtuple("Launch", "batch m n k flags b")


@contextlib.contextmanager
def watch_launches():
    seen = []
    kind = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 4, ctypes.c_uint64, ctypes.c_void_p)
    watcher = kind(lambda *launch: seen.append(Launch(*launch)))
    slot = ctypes.c_void_p.in_dll(library, "launch_watcher")
    slot.value = ctypes.cast(watcher, ctypes.c_void_p).value
    try:
        yield seen
    finally:
        slot.value = None
