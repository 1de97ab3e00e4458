"""Where a call runs."""

import functools

import torch

KIND = "cuda"


def serves(tensor: torch.Tensor) -> bool:
    return tensor.is_cuda


@functools.cache
def _is_hopper(index: int) -> bool:
    return torch.cuda.get_device_capability(index) == (9, 0)


def is_fast(tensor: torch.Tensor) -> bool:
    """Whether gemmgen is known to match cuBLAS on this tensor's GPU."""
    if torch.compiler.is_compiling():  # Dynamo warns of a cache.
        return torch.cuda.get_device_capability(tensor.device) == (9, 0)
    return _is_hopper(tensor.get_device())
