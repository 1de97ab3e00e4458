"""Lays parameters back to back in memory, so that one launch can read them all.

Each keeps a storage of its own, cut from one allocation. So to whatever saves, copies or moves
them, they are as separate as before.
"""

import itertools
from collections.abc import Sequence

import torch
from torch import nn

from gemmgen import _device, _settings

ALIGNMENT = 16  # That PyTorch's compiled kernels count on.


def _can_move(parameter: torch.Tensor) -> bool:
    """Not one that is a view of someone else's buffer."""
    return (
        type(parameter) is nn.Parameter
        and _settings.is_ordinary(parameter)
        and _device.serves(parameter)
        and parameter.dtype in _settings.LAYER_DTYPES
        and parameter.is_contiguous()
        and parameter.untyped_storage().nbytes() == parameter.nbytes
        and parameter.nbytes % ALIGNMENT == 0
    )


def are_stacked(parameters: Sequence[torch.Tensor]) -> bool:
    return all(map(_settings.is_ordinary, parameters)) and all(
        earlier.data_ptr() + earlier.nbytes == later.data_ptr()
        for earlier, later in itertools.pairwise(parameters)
    )


def stack(parameters: Sequence[torch.Tensor]) -> None:
    """Does nothing to parameters that cannot be stacked."""
    if not all(map(_can_move, parameters)) or len(set(map(id, parameters))) < len(parameters):
        return
    kinds = {(each.device, each.dtype, each.is_inference()) for each in parameters}
    if len(kinds) != 1 or are_stacked(parameters):
        return
    device, _, for_inference = kinds.pop()
    with torch.inference_mode(for_inference), torch.no_grad():
        size = sum(each.nbytes for each in parameters)
        whole, start = torch.empty(size, dtype=torch.uint8, device=device).untyped_storage(), 0
        for each in parameters:
            part = whole[start : start + each.nbytes]
            each.data = each.new_empty(0).set_(part, 0, each.shape, each.stride()).copy_(each)
            start += each.nbytes


def unstack(parameters: Sequence[torch.Tensor]) -> None:
    for each in parameters:
        if _can_move(each) and not each.untyped_storage().resizable():
            with torch.inference_mode(each.is_inference()):
                each.data = each.detach().clone()
