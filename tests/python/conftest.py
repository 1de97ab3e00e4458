"""With GEMMGEN_LIBRARY set to the model's library, CPU tensors stand in for a GPU's."""

import contextlib
import ctypes
import os

import pytest
import torch
from gemmgen import _device

ON_MODEL = "GEMMGEN_LIBRARY" in os.environ


@pytest.fixture(autouse=True)
def device(monkeypatch):
    torch.manual_seed(0)
    if not ON_MODEL:
        with torch.device("cuda"):
            yield "cuda"
        return
    # Kernels compiled for the model find its twins among the library's symbols.
    ctypes.CDLL(os.environ["GEMMGEN_LIBRARY"], mode=ctypes.RTLD_GLOBAL)
    monkeypatch.setattr(_device, "serves", lambda device: device.type == "cpu")
    monkeypatch.setattr(_device, "current_stream_on", lambda _: contextlib.nullcontext(0))
    yield "cpu"


@pytest.fixture
def gpu(device):
    if device != "cuda":
        pytest.skip("this needs a GPU")


@pytest.fixture
def integers():
    """Small integers, whose products and sums are exact in FP32."""
    return lambda *shape, dtype=torch.bfloat16: torch.randint(-3, 4, shape).to(dtype)
