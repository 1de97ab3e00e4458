"""Lays parameters back to back in memory, so that one launch can read them all.

Each keeps a storage of its own, cut from one allocation. So to whatever saves, copies or moves
them, they are as separate as before.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn
from torch.multiprocessing.reductions import StorageWeakRef

from gemmgen import _device, _settings

ALIGNMENT = 16  # That PyTorch's compiled kernels count on.

# The allocations by their addresses. It is their parts that keep them alive.
_wholes: dict[int, StorageWeakRef] = {}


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


def _whole_of(parameters: Sequence[torch.Tensor]) -> torch.UntypedStorage | None:
    """None unless they still lie as `stack` left them. An allocator may put them so by chance."""
    if not are_stacked(parameters) or not all(each.is_contiguous() for each in parameters):
        return None
    if (known := _wholes.get(parameters[0].data_ptr())) is None:
        return None
    whole = torch.UntypedStorage._new_with_weak_ptr(known.cdata)
    return None if whole is None or whole.nbytes() < sum(p.nbytes for p in parameters) else whole


def stack(parameters: Sequence[torch.Tensor]) -> None:
    """Does nothing to parameters that cannot be stacked."""
    if not all(map(_can_move, parameters)) or len(set(map(id, parameters))) < len(parameters):
        return
    kinds = {(each.device, each.dtype, each.is_inference()) for each in parameters}
    if len(kinds) != 1 or _whole_of(parameters) is not None:
        return
    device, _, for_inference = kinds.pop()
    with torch.inference_mode(for_inference), torch.no_grad():
        size = sum(each.nbytes for each in parameters)
        whole, start = torch.empty(size, dtype=torch.uint8, device=device).untyped_storage(), 0
        for address in [address for address, known in _wholes.items() if known.expired()]:
            del _wholes[address]
        _wholes[whole.data_ptr()] = StorageWeakRef(whole)
        for each in parameters:
            part = whole[start : start + each.nbytes]
            each.data = each.new_empty(0).set_(part, 0, each.shape, each.stride()).copy_(each)
            start += each.nbytes


class _Joined(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, whole: torch.UntypedStorage, *parts: torch.Tensor) -> torch.Tensor:
        ctx.save_for_backward(*parts)  # So that a change in place is noticed.
        first = parts[0]
        shape = (sum(map(len, parts)), *first.shape[1:])
        return first.new_empty(0).set_(whole, 0, shape, first.stride())

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> Any:
        return None, *grad.split([len(part) for part in ctx.saved_tensors])


def joined(parameters: Sequence[torch.Tensor]) -> torch.Tensor | None:
    """torch.cat with no copy, where they are stacked."""
    if (whole := _whole_of(parameters)) is None:
        return None
    result: torch.Tensor = _Joined.apply(whole, *parameters)
    return result


def unstack(parameters: Sequence[torch.Tensor]) -> None:
    for each in parameters:
        if _can_move(each) and not each.untyped_storage().resizable():
            with torch.inference_mode(each.is_inference()):
                each.data = each.detach().clone()
