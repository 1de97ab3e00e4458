"""A two-layer block, with the activation and its derivative in the products' epilogues."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from gemmgen import _device, _forms, _layer, _mlp_kernels, _native, _settings, _steps
from gemmgen._mlp_kernels import GATED, SLOPES_FROM_RESULT

_SLOPES: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": lambda result: result > 0,
    "sigmoid": lambda result: result * (1 - result),
    "tanh": lambda result: 1 - result * result,
}


def _activated(sums: Tensor, activation: str) -> Tensor:
    halves = sums.chunk(2, -1) if activation in GATED else (sums,)
    hidden: Tensor = _forms.FUNCTIONS[activation](*halves)
    return hidden


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None, code: int = 0) -> Any:
    return _native.run(_native.linear, input, weight, bias, None, code, False, 0)


def _of_weight(grad: Tensor, input: Tensor, is_turned: bool) -> Tensor:
    """It lies as the weight does, or autograd would copy it."""
    if is_turned:
        return _layer.product(input.t(), grad, True, 0).t()
    return _layer.product(grad.t(), input, True, 0)


def _column_sums(grad: Tensor) -> Tensor:
    """As a product with a row of ones."""
    return _layer.product(grad.new_ones(1, grad.shape[0]), grad, True, 0)[0]


def _differentiate_in_steps(
    grad: Tensor, down_weight: Tensor, kept: Tensor, of_kept: Tensor | None, activation: str
) -> tuple[Tensor, Tensor]:
    """The first layer's gradient and the activation's result, in a way that has derivatives."""
    of_hidden = _layer.product(grad, down_weight, True, 0)
    if activation in SLOPES_FROM_RESULT:
        slope = _SLOPES[activation](kept)
        return (of_hidden if of_kept is None else of_hidden + of_kept) * slope, kept
    is_recording = torch.is_grad_enabled()
    with torch.enable_grad():
        hidden = _activated(kept, activation)
    (of_sums,) = torch.autograd.grad(hidden, kept, of_hidden, create_graph=is_recording)
    return of_sums if of_kept is None else of_sums + of_kept, hidden


class _Recorded(torch.autograd.Function):
    """What it keeps is also an output, as a second derivative passes through that."""

    @staticmethod
    def forward(
        ctx: Any,
        input: Tensor,
        up_weight: Tensor,
        down_weight: Tensor,
        up_bias: Tensor | None,
        down_bias: Tensor | None,
        activation: str,
    ) -> Any:
        needed = ctx.needs_input_grad
        if activation in SLOPES_FROM_RESULT:
            hidden = kept = _linear(input, up_weight, up_bias, _steps.code_of(activation))
        else:
            hidden, kept = _mlp_kernels.activate(input, up_weight, up_bias, activation)
        ctx.activation = activation
        ctx.are_turned = [not each.is_contiguous() for each in (up_weight, down_weight)]
        ctx.save_for_backward(
            input if needed[1] else None,
            up_weight if needed[0] else None,
            down_weight,
            kept,
            hidden if needed[2] and activation not in GATED else None,
        )
        if not torch.compiler.is_compiling():
            ctx.set_materialize_grads(False)
        return _linear(hidden, down_weight, down_bias), kept

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, of_kept: Tensor | None) -> Any:
        input, up_weight, down_weight, kept, hidden = ctx.saved_tensors
        needed = ctx.needs_input_grad
        if grad is None:
            grad = kept.new_zeros(kept.shape[0], down_weight.shape[0])
        if torch.compiler.is_compiling() or (of_kept is None and not torch.is_grad_enabled()):
            of_sums, of_bias, made_again = _mlp_kernels.differentiate(
                grad, down_weight, kept, ctx.activation, needed[3]
            )
            hidden = made_again if hidden is None else hidden
        else:
            of_sums, hidden = _differentiate_in_steps(
                grad, down_weight, kept, of_kept, ctx.activation
            )
            of_bias = of_sums.sum(0)
        return (
            _layer.product(of_sums, up_weight, True, 0) if needed[0] else None,
            _of_weight(of_sums, input, ctx.are_turned[0]) if needed[1] else None,
            _of_weight(grad, hidden, ctx.are_turned[1]) if needed[2] else None,
            of_bias.to(grad.dtype) if needed[3] else None,
            _column_sums(grad) if needed[4] else None,
            None,
        )


def fused(given: list[Any], activation: str) -> Tensor | None:
    """For the tensors of `mlp`, with sound shapes. None if they are not fused."""
    if torch.is_autocast_enabled(_device.KIND):
        given = [_settings.autocast(each) for each in given]
    input, up_weight, down_weight, up_bias, down_bias = given
    if not (
        _layer.takes(input, up_weight, up_bias, False)
        and _layer.takes(input, down_weight, down_bias, False)
        and input.dtype in _settings.NARROW
        and _layer.wins(up_weight, 0)
        and all(each.numel() for each in (input, up_weight, down_weight))
    ):
        return None
    if not _settings.learns(input, up_weight, up_bias):
        hidden = _linear(input, up_weight, up_bias, _steps.code_of(activation))
        return _layer.linear(hidden, down_weight, down_bias)
    output: Tensor = _Recorded.apply(input.reshape(-1, input.shape[-1]), *given[1:], activation)[0]
    return output.view(*input.shape[:-1], output.shape[1])


def _check(
    input: Tensor, up_weight: Tensor, down_weight: Tensor, *biases: Tensor | None, activation: str
) -> None:
    if activation not in _steps.ACTIVATIONS:
        raise ValueError(f"activation is {activation!r}; it takes {', '.join(_steps.ACTIVATIONS)}")
    halves = 2 if activation in GATED else 1
    if (
        input.dim() == 0
        or down_weight.dim() != 2
        or up_weight.shape != (halves * down_weight.shape[1], input.shape[-1])
    ):
        raise ValueError(
            f"with {activation}, an input [..., H] needs an up_weight "
            f"[{'2 * ' * (halves - 1)}I, H] and a down_weight [O, I]; these are "
            f"{tuple(input.shape)}, {tuple(up_weight.shape)} and {tuple(down_weight.shape)}"
        )
    for name, weight, bias in zip(("up", "down"), (up_weight, down_weight), biases, strict=True):
        if bias is not None and bias.shape != weight.shape[:1]:
            raise ValueError(
                f"{name}_bias has the shape {tuple(bias.shape)}, not ({weight.shape[0]},)"
            )


def has_shapes(
    input: Tensor,
    up_weight: Tensor,
    up_bias: Tensor | None,
    down_weight: Tensor,
    down_bias: Tensor | None,
    activation: str,
) -> bool:
    try:
        _check(input, up_weight, down_weight, up_bias, down_bias, activation=activation)
    except ValueError:
        return False
    return True


def mlp(
    input: Tensor,
    up_weight: Tensor,
    down_weight: Tensor,
    up_bias: Tensor | None = None,
    down_bias: Tensor | None = None,
    *,
    activation: str,
) -> Tensor:
    """linear(activation(linear(input, up_weight, up_bias)), down_weight, down_bias).

    With "swiglu" or "geglu", `up_weight` holds the gate's rows and then the up projection's.
    """
    _check(input, up_weight, down_weight, up_bias, down_bias, activation=activation)
    output = fused([input, up_weight, down_weight, up_bias, down_bias], activation)
    if output is not None:
        return output
    hidden = _activated(_layer.linear(input, up_weight, up_bias), activation)
    return _layer.linear(hidden, down_weight, down_bias)
