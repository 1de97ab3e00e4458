"""The epilogue's steps as PyTorch computes them. Their gradients come from these."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from gemmgen import _steps


class Node(NamedTuple):
    """Of an expression, as the generator parsed it. The last one is the result."""

    name: str
    operands: Sequence[int]
    input: int
    number: float


# Each compiled spec's expressions, by its digest: one for each step, empty for a named step.
expressions: dict[str, list[list[Node]]] = {}

_gelu_tanh = functools.partial(F.gelu, approximate="tanh")


def _as_number(test: Callable[[Tensor, Tensor], Tensor]) -> Callable[[Tensor, Tensor], Tensor]:
    return lambda a, b: test(a, b).to(a.dtype)


def _slope_of(name: str) -> Callable[[Tensor], Tensor]:
    return lambda x: torch.func.vjp(FUNCTIONS[name], x)[1](torch.ones_like(x))[0]


# By the names of their device functions.
FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    **dict.fromkeys(("bias", "residual", "plus"), torch.add),
    **dict.fromkeys(("scale", "scale_rows", "scale_columns", "times"), torch.mul),
    **{
        name: getattr(torch, name)
        for name in ("abs", "exp", "log", "sqrt", "rsqrt", "erf", "sin", "cos", "pow", "clamp")
    },
    **{name: getattr(torch, name) for name in ("relu", "sigmoid", "tanh")},
    "leaky_relu": F.leaky_relu,
    "gelu_tanh": _gelu_tanh,
    "gelu_erf": F.gelu,
    "silu": F.silu,
    "swiglu": lambda gate, up: F.silu(gate) * up,
    "geglu": lambda gate, up: _gelu_tanh(gate) * up,
    **{f"{name}_slope": _slope_of(name) for name in _steps.ACTIVATIONS if name not in _steps.GATES},
    "negate": torch.neg,
    "minus": torch.sub,
    "over": torch.div,
    "min": torch.minimum,
    "max": torch.maximum,
    "less": _as_number(torch.lt),
    "less_or_equal": _as_number(torch.le),
    "greater": _as_number(torch.gt),
    "greater_or_equal": _as_number(torch.ge),
    "equal": _as_number(torch.eq),
    "unequal": _as_number(torch.ne),
    "where": lambda test, yes, no: torch.where(test != 0, yes, no),
}


def _evaluate(nodes: Sequence[Node], halves: Sequence[Tensor], inputs: Sequence[Tensor]) -> Tensor:
    x = halves[0]
    values: list[Tensor] = []
    for node in nodes:
        if node.name in ("x", "up"):
            values.append(halves[node.name == "up"])
        elif node.name == "input":
            values.append(inputs[node.input].to(x.dtype))
        elif node.name == "number":
            values.append(x.new_full((), node.number))
        else:
            values.append(FUNCTIONS[node.name](*[values[each] for each in node.operands]))
    return values[-1].expand_as(x)


def apply(
    x: Tensor,
    codes: Sequence[int],
    params: Sequence[float],
    inputs: Sequence[Tensor],
    spec: str,
) -> Tensor:
    """The steps may be only the last of a spec's. `inputs` are theirs, then the expressions'."""
    names = [_steps.NAMES[code - 1] for code in codes]
    own = sum(_steps.STEPS[name][1] != _steps.NO_INPUT for name in names)
    waiting = list(inputs[:own])
    for index, name in enumerate(names):
        halves = x.tensor_split(2, -1) if name in _steps.GATES else (x,)
        param_count, extent = _steps.STEPS[name]
        if name not in _steps.BUILT_IN:
            x = _evaluate(expressions[spec][index - len(names)], halves, inputs[own:])
        elif extent != _steps.NO_INPUT:
            x = FUNCTIONS[name](x, waiting.pop(0))
        else:
            x = FUNCTIONS[name](*halves, *params[2 * index : 2 * index + param_count])
    return x
