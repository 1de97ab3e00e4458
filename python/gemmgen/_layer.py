"""The short way for a product with one matrix: straight to the native operator."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch._C._functorch import unwrap_if_dead

from gemmgen import _device, _library, _native, _settings, _sharding
from gemmgen._settings import is_ordinary


def _types_agree(input: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> bool:
    dtype = weight.dtype
    return (
        input.dtype is dtype
        and dtype in _settings.LAYER_DTYPES
        and (bias is None or bias.dtype is dtype)
    )


def takes(
    input: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None, by_rows: bool
) -> bool:
    """With `by_rows`, the weight is [K, N]."""
    if not (is_ordinary(input) and is_ordinary(weight) and (bias is None or is_ordinary(bias))):
        return False
    if _settings.is_transformed() or not _device.serves(weight):
        return False
    # The operator checks these faster, but a graph has no way back when it declines.
    if torch.compiler.is_compiling() and not (
        input.dim() > 0
        and weight.dim() == 2
        and input.device == weight.device
        and (bias is None or bias.shape == (weight.shape[1 if by_rows else 0],))
    ):
        return False
    return _types_agree(input, weight, bias)


def takes_shards(input: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> bool:
    return (
        _sharding.are_sharded(input, weight, bias)
        and _device.serves(weight)
        and not _settings.is_transformed()
        and _types_agree(input, weight, bias)
    )


def wins(weight: torch.Tensor, flags: int) -> bool:
    """PyTorch is not batch-invariant, so it is no match for a layer that must be."""
    return bool(flags & _library.BATCH_INVARIANT) or (
        _device.is_fast(weight) and not (weight.dtype is torch.float32 and _settings.may_use_tf32())
    )


def records_gradient(input: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> bool:
    return torch.is_grad_enabled() and (
        weight.requires_grad or input.requires_grad or (bias is not None and bias.requires_grad)
    )


def run(
    input: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None, by_rows: bool, flags: int
) -> torch.Tensor | None:
    """For operands that it takes. None if the operator declines them after all."""
    output: torch.Tensor | None = (
        _native.attempt(_record, input, weight, bias, by_rows, flags)
        if records_gradient(input, weight, bias)
        else _native.attempt(_native.linear, input, weight, bias, None, 0, by_rows, flags)
    )
    return output


def _record(
    input: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None, by_rows: bool, flags: int
) -> Any:
    if torch.compiler.is_compiling():
        return _Recorded.apply(input, weight, bias, by_rows, flags)
    # Outside a transform this is all that Function.apply does, in a fifth of a small call's time.
    bias = None if bias is None else unwrap_if_dead(bias)
    return _apply_directly(unwrap_if_dead(input), unwrap_if_dead(weight), bias, by_rows, flags)


def product(left: torch.Tensor, right: torch.Tensor, by_rows: bool, flags: int) -> torch.Tensor:
    """Outside a compiled graph, a gradient may be of another kind than the operands were."""
    taken = (
        torch.compiler.is_compiling()
        or takes(left, right, None, by_rows)
        or takes_shards(left, right, None)
    )
    output = run(left, right, None, by_rows, flags) if taken else None
    return F.linear(left, right.t() if by_rows else right) if output is None else output


def linear(input: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """F.linear, on our kernel where that serves."""
    taken = takes(input, weight, bias, False) and wins(weight, 0)
    output = run(input, weight, bias, False, 0) if taken else None
    return F.linear(input, weight, bias) if output is None else output


def _as_matrix(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.reshape(math.prod(tensor.shape[:-1]), tensor.shape[-1])


class _Recorded(torch.autograd.Function):
    """Its forward takes `ctx`, as a Function with `setup_context` costs four times as much."""

    @staticmethod
    def forward(
        ctx: Any,
        input: torch.Tensor,
        weight: torch.Tensor,
        bias: torch.Tensor | None,
        by_rows: bool,
        flags: int,
    ) -> Any:
        # As in PyTorch, a frozen layer keeps no input, which may then be changed in place.
        needed = ctx.needs_input_grad
        ctx.save_for_backward(input if needed[1] else None, weight if needed[0] else None)
        ctx.by_rows, ctx.flags = by_rows, flags
        return _native.linear(input, weight, bias, None, 0, by_rows, flags)

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> Any:
        input, weight = ctx.saved_tensors
        flags = ctx.flags & ~_library.CONSTANT_WEIGHTS
        of_input = of_weight = of_bias = None
        if weight is not None:
            of_input = product(grad, weight, not ctx.by_rows, flags)
        if input is not None:
            left, right = (input, grad) if ctx.by_rows else (grad, input)
            of_weight = product(_as_matrix(left).t(), _as_matrix(right), True, flags)
        if ctx.needs_input_grad[2]:
            of_bias = _as_matrix(grad).sum(0)
        return of_input, of_weight, of_bias, None, None


_apply_directly = super(torch.autograd.Function, _Recorded).apply
