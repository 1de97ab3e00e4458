"""A two-layer block, with the activation and its derivative in the products' epilogues."""

from typing import Any

import torch
from torch import Tensor

from gemmgen import _device, _forms, _layer, _mlp_kernels, _native, _settings, _steps
from gemmgen._mlp_kernels import GATED, SLOPES_FROM_RESULT


def _unfused(
    input: Tensor,
    up_weight: Tensor,
    down_weight: Tensor,
    up_bias: Tensor | None,
    down_bias: Tensor | None,
    activation: str,
) -> Tensor:
    sums = _layer.linear(input, up_weight, up_bias)
    hidden = _forms.FUNCTIONS[activation](*(sums.chunk(2, -1) if activation in GATED else (sums,)))
    return _layer.linear(hidden, down_weight, down_bias)


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None, code: int = 0) -> Any:
    return _native.run(_native.linear, input, weight, bias, None, code, False, 0)


class _Recorded(torch.autograd.Function):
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
        ctx.save_for_backward(
            input if needed[1] else None,
            up_weight if needed[0] else None,
            down_weight,
            kept,
            hidden if needed[2] and activation not in GATED else None,
        )
        return _linear(hidden, down_weight, down_bias)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Any:
        input, up_weight, down_weight, kept, hidden = ctx.saved_tensors
        needed = ctx.needs_input_grad
        of_kept, of_bias, made_again = _mlp_kernels.differentiate(
            grad, down_weight, kept, ctx.activation, needed[3]
        )
        hidden = made_again if hidden is None else hidden
        return (
            _layer.product(of_kept, up_weight, True, 0) if needed[0] else None,
            _layer.product(of_kept.t(), input, True, 0) if needed[1] else None,
            _layer.product(grad.t(), hidden, True, 0) if needed[2] else None,
            of_bias.to(grad.dtype) if needed[3] else None,
            grad.sum(0) if needed[4] else None,
            None,
        )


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
    given: list[Any] = [input, up_weight, down_weight, up_bias, down_bias]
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
        return _unfused(input, up_weight, down_weight, up_bias, down_bias, activation)
    if not _settings.learns(input, up_weight, up_bias):
        hidden = _linear(input, up_weight, up_bias, _steps.code_of(activation))
        return _layer.linear(hidden, down_weight, down_bias)
    output: Tensor = _Recorded.apply(input.reshape(-1, input.shape[-1]), *given[1:], activation)
    return output.view(*input.shape[:-1], output.shape[1])
