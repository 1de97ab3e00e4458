"""Where a call runs."""

import functools

import torch

KIND = "cuda"


def serves(tensor: torch.Tensor) -> bool:
    return tensor.is_cuda


def _is_hopper(index: int) -> bool:
    return int(torch.cuda.get_device_properties(index).major) == 9


_remembered = functools.cache(_is_hopper)


def is_fast(tensor: torch.Tensor) -> bool:
    """Whether gemmgen is known to match cuBLAS on this tensor's GPU."""
    if torch.compiler.is_compiling():  # Dynamo warns of a cache.
        return _is_hopper(tensor.device.index)
    return _remembered(tensor.get_device())
