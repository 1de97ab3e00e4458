"""The two products of a two-layer block that have the activation in their epilogue."""

import functools
import json
from typing import Any

import torch
from torch import Tensor
from torch.utils.flop_counter import register_flop_formula

from gemmgen import _compile, _outputs, _steps

GATED = {"swiglu": "silu", "geglu": "gelu_tanh"}

# These slopes follow from the activation's result, so that nothing else need be kept.
SLOPES_FROM_RESULT = {"relu": "relu_slope(z)", "sigmoid": "(z * (1 - z))", "tanh": "(1 - z * z)"}


def _as_stored(b: Tensor) -> Tensor:
    return b if b.t().is_contiguous() else b.contiguous()


def _traits(b: Tensor) -> tuple[Any, ...]:
    return b.dtype, b.shape, "row" if b.is_contiguous() else "col", b.device


def _compiled(
    rows: int, dtype: torch.dtype, b: torch.Size, layout: str, device: torch.device, **keys: Any
) -> Any:
    """Under pingpong, a tile's steps hide behind the next tile's product."""
    spec = {
        "name": "mlp",
        "dtype": str(dtype),
        "layout": {"b": layout},
        "shape": {"k": b[0], "n": b[1]},
        "swap": True,
        "schedule": "pingpong",
        "tile": f"{rows}x128x64",
        **keys,
    }
    return _compile.compile_for(device, b"mlp", json.dumps(spec).encode(), like_library=False)


@functools.cache
def _forward_kernel(activation: str, biased: bool, *operands: Any) -> _compile.Kernel:
    epilogue = [*["bias"] * biased, "save", activation]
    kernel: _compile.Kernel = _compiled(160, *operands, epilogue=epilogue)
    return kernel


@functools.cache
def _backward_kernel(activation: str, biased: bool, *operands: Any) -> _compile.Kernel:
    epilogue: list[Any]
    if activation in GATED:
        function = GATED[activation]
        halves = f"x * u * {function}_slope(g)", f"x * {function}(g)"
        steps = ["save", *["column_sums"] * biased]
        epilogue = [{step: half} for step in steps for half in halves]
        epilogue.append({"expr": f"{function}(g) * u"})
    else:
        slope = SLOPES_FROM_RESULT.get(activation, f"{activation}_slope(z)")
        epilogue = [{"expr": f"x * {slope}"}, *["column_sums"] * biased]
    inputs = dict.fromkeys("gu" if activation in GATED else "z", "matrix")
    # The inputs take registers from the sums, so the tile is shorter than the forward's.
    kernel: _compile.Kernel = _compiled(128, *operands, inputs=inputs, epilogue=epilogue)
    return kernel


def _describe_activated(input: Tensor, weight: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    rows, columns = input.shape[0], weight.shape[0]
    return input.new_empty(rows, columns // (1 + (rest[1] in GATED))), input.new_empty(
        rows, columns
    )


def _activate(
    input: Tensor, weight: Tensor, bias: Tensor | None, activation: str
) -> tuple[Tensor, Tensor]:
    # TMA could not start at every second half of a gate that is stored [K, N].
    b = weight.contiguous().t() if activation in GATED else _as_stored(weight.t())
    kernel = _forward_kernel(activation, bias is not None, *_traits(b))
    tensors: dict[str, Any] = {} if bias is None else {"bias": bias}
    hidden, kept = kernel(input.contiguous(), b, **tensors)
    return hidden, kept


def _describe_gradients(
    grad: Tensor, weight: Tensor, kept: Tensor, activation: str, biased: bool
) -> tuple[Tensor, Tensor, Tensor]:
    of_bias = grad.new_empty(kept.shape[1] * biased, dtype=torch.float32)
    hidden = grad.new_empty(grad.shape[0], weight.shape[1] * (activation in GATED))
    return grad.new_empty(kept.shape), of_bias, hidden


def _differentiate(
    grad: Tensor, weight: Tensor, kept: Tensor, activation: str, biased: bool
) -> tuple[Tensor, Tensor, Tensor]:
    grad, weight = grad.contiguous(), _as_stored(weight)
    kernel = _backward_kernel(activation, biased, *_traits(weight))
    if activation not in GATED:
        results = kernel(grad, weight, z=kept)
        of_kept, of_bias = results if biased else (results, grad.new_empty(0, dtype=torch.float32))
        return of_kept, of_bias, grad.new_empty(grad.shape[0], 0)
    # Both halves go into one tensor, so that each of the first layer's gradients is one product.
    of_kept, of_bias, _ = _describe_gradients(grad, weight, kept, activation, biased)
    outputs = [*of_kept[None].chunk(2, -1), *(of_bias.view(2, 1, 1, -1) if biased else ())]
    gate, up = kept[None].chunk(2, -1)
    steps = kernel._bind({"g": gate, "u": up})
    hidden = _outputs.launch_into(
        outputs,
        grad[None],
        weight[None],
        [gate, up],
        *[None] * 3,
        steps.codes,
        steps.params,
        [_steps.MATRIX] * 2,
        [False] * 2,
        grad.dtype,
        1.0,
        0,
        kernel._digest,
    )
    return of_kept, of_bias, hidden[0]


_activating = torch.library.custom_op("gemmgen::_mlp_activate", _activate, mutates_args=())
_activating.register_fake(_describe_activated)
_differentiating = torch.library.custom_op(
    "gemmgen::_mlp_differentiate", _differentiate, mutates_args=()
)
_differentiating.register_fake(_describe_gradients)
register_flop_formula([torch.ops.gemmgen._mlp_activate, torch.ops.gemmgen._mlp_differentiate])(
    lambda a, weight, *rest, **keywords: 2 * a[0] * weight[0] * weight[1]
)


def activate(input: Tensor, weight: Tensor, bias: Tensor | None, activation: str) -> Any:
    """The activation's result, and its argument."""
    traced = _outputs.is_traced(input, weight)
    return (_activating if traced else _activate)(input, weight, bias, activation)


def differentiate(grad: Tensor, weight: Tensor, kept: Tensor, activation: str, biased: bool) -> Any:
    """From the second layer's gradient and weight: the gradients of the activation's argument and
    of the first bias, and a gate's result, made again. What is not wanted is empty."""
    traced = _outputs.is_traced(grad, weight)
    return (_differentiating if traced else _differentiate)(grad, weight, kept, activation, biased)
