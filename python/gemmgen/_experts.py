"""A whole layer of experts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gemmgen import (
    _activations,
    _device,
    _general,
    _grouped,
    _native,
    _quantized_layer,
    _settings,
    _steps,
)
from gemmgen._grouped import check_tensor
from gemmgen._packed import Packed


@dataclass(frozen=True)
class Gate:
    """f(g) * (u + offset), where g is first capped at `limit` and u is held to plus or minus that.

    f is `activation`: "gelu_tanh", or "silu", which is g * sigmoid(slope * g). g and u are the
    halves of a row, or alternate if `interleaved`. gpt-oss has Gate("silu", True, 7, 1.702, 1).
    """

    activation: str = "silu"
    interleaved: bool = False
    limit: float | None = None
    slope: float = 1.0
    offset: float = 0.0

    def __post_init__(self) -> None:
        if self.activation not in _activations.GATES:
            known = " or ".join(map(repr, _activations.GATES))
            raise ValueError(f"activation is {self.activation!r}; it takes {known}")
        if self.limit is not None and not self.limit > 0:
            raise ValueError(f"limit is {self.limit}; it must be above 0, or None")
        if self.slope == 0 or (self.slope != 1 and self.activation != "silu"):
            raise ValueError(f"slope is {self.slope}; it cannot be 0, and only 'silu' has one")

    def __call__(self, both: Tensor) -> Tensor:
        g, u = both.unflatten(-1, (-1, 2)).unbind(-1) if self.interleaved else both.chunk(2, -1)
        if self.limit is not None:
            g, u = g.clamp(max=self.limit), u.clamp(-self.limit, self.limit)
        f: Tensor = (
            _activations.STEPS[self.activation](g)
            if self.slope == 1
            else g * torch.sigmoid(self.slope * g)
        )
        return f * (u + self.offset if self.offset else u)


SWIGLU = Gate()


class Projection(NamedTuple):
    weight: Tensor | Packed
    bias: Tensor | None = None
    scale: Tensor | None = None

    def arguments(self) -> tuple[Any, ...]:
        """For the operator. The last is no tensor."""
        weight = self.weight
        if isinstance(weight, Packed):
            return weight.codes, self.bias, None, weight.scales, weight.zero_points, weight.span
        return *self, None, None, 0

    def dense(self, dtype: torch.dtype) -> Tensor:
        return self.weight.dequantize(dtype) if isinstance(self.weight, Packed) else self.weight


def _check_projection(name: str, given: Projection, x: Tensor, *shape: int | str) -> None:
    weight = given.weight
    if isinstance(weight, Packed):  # Its sizes and its type are then checked as a plain one's.
        _quantized_layer.check(x, weight, name)
        weight = x.new_empty(()).expand(weight.shape)
    check_tensor(name, weight, shape, x)
    count, n, k = weight.shape
    if not count * n * k:
        raise ValueError(f"{name} is {[count, n, k]}, which is empty")
    if weight.dtype not in (x.dtype, torch.float8_e4m3fn):
        raise TypeError(f"{name} is {weight.dtype}; it must be x's {x.dtype}, E4M3, or packed")
    if (given.scale is None) == (weight.dtype != x.dtype):
        raise TypeError(f"{name}_scale is for a {name} in E4M3, which needs one")
    for part, tensor, sizes in (
        ("bias", given.bias, (count, n)),
        ("scale", given.scale, (count, -(-n // 128), -(-k // 128))),
    ):
        if tensor is not None:
            check_tensor(f"{name}_{part}", tensor, sizes, x)
            _check_float(f"{name}_{part}", tensor)


def _check_float(name: str, tensor: Tensor) -> None:
    if tensor.dtype not in _settings.LAYER_DTYPES:
        raise TypeError(f"{name} is {tensor.dtype}; it must be float32, bfloat16 or float16")


def _in_parts(
    x: Tensor,
    up: Projection,
    down: Projection,
    index: Tensor,
    weights: Tensor,
    gate: Callable[[Tensor], Tensor],
) -> Tensor:
    """The routing's weights go in before `down`, whose rows then need only be added up."""
    count = up.weight.shape[0]
    order = _grouped.Sorted(*_native.run(_native.sort, index, count))
    inner = _grouped.routed(x, up.dense(x.dtype).mT, order, True)
    if up.bias is not None:
        inner = _grouped.add_bias(inner, up.bias, order.ends)
    inner = gate(inner)
    wanted = (index.numel(), down.weight.shape[2])
    check_tensor("the gate's result", inner, wanted, x)
    # A slot with no expert has the row -1, which here is a spare one.
    by_row = weights.new_zeros(index.numel() + 1).index_put((order.row_of_slot,), weights)[:-1]
    out = _grouped.routed(
        inner.to(x.dtype) * by_row[:, None].to(x.dtype), down.dense(x.dtype).mT, order, False
    )
    if down.bias is None:
        return out
    places = torch.where(order.row_of_slot < 0, count, index.long())
    shares = weights.new_zeros(x.shape[0], count + 1).scatter_add(1, places, weights)[:, :-1]
    return torch.addmm(out, shares.to(x.dtype), down.bias.to(x.dtype))


def run(
    x: Tensor,
    up: Projection,
    down: Projection,
    index: Tensor,
    weights: Tensor,
    gate: Callable[[Tensor], Tensor],
    flags: int,
) -> Tensor:
    """For arguments that are sound, with one row of `x` for each token."""
    first, second = up.arguments(), down.arguments()
    if isinstance(gate, Gate) and not _settings.learns(x, weights, *first[:3], *second[:3]):
        out: Tensor = _native.run(
            _native.experts,
            x,
            *first,
            *second,
            index,
            weights,
            _steps.code_of(_activations.GATES[gate.activation]),
            gate.interleaved,
            gate.limit or 0.0,
            gate.slope if gate.activation == "silu" else 0.0,
            gate.offset,
            flags,
        )
        return out
    if up.scale is not None or down.scale is not None:
        raise NotImplementedError("FP8 experts have no gradient, and take only a gemmgen.Gate")
    return _in_parts(x, up, down, index, weights, gate)


def experts(
    x: Tensor,
    gate_up: Tensor | Packed,
    down: Tensor | Packed,
    top_k_index: Tensor,
    top_k_weights: Tensor,
    *,
    gate: Callable[[Tensor], Tensor] = SWIGLU,
    gate_up_bias: Tensor | None = None,
    down_bias: Tensor | None = None,
    gate_up_scale: Tensor | None = None,
    down_scale: Tensor | None = None,
    batch_invariant: bool = False,
) -> Tensor:
    """Each token's sum of weight * down[e](gate(gate_up[e](x))), over the experts e that it picked.

    `x` is [..., H], `gate_up` [E, 2 * I, H] and `down` [E, H, I], with any strides. The indices and
    their weights are [..., k]; an index outside 0 to E - 1 adds nothing. `gate` is a gemmgen.Gate,
    or any function of [rows, N]. Weights in E4M3 come with a scale for each 128 x 128. Others
    come from gemmgen.pack.
    """
    if isinstance(x, Tensor) and torch.is_autocast_enabled(_device.KIND):
        x = _settings.autocast(x)
        gate_up, down = (
            each.to(dtype=x.dtype) if isinstance(each, Packed) else _settings.autocast(each)
            for each in (gate_up, down)
        )
    leading = x.shape[:-1] if isinstance(x, Tensor) else ()
    check_tensor("x", x, (*leading, "H"), x)
    if x.dtype not in _settings.NARROW:
        raise TypeError(f"x is {x.dtype}; it must be bfloat16 or float16")
    if not callable(gate):
        raise TypeError(f"gate is {gate!r}; it must be a gemmgen.Gate, or a function")
    second = Projection(down, down_bias, down_scale)
    _check_projection("down", second, x, "E", x.shape[-1], "I")
    count, hidden, inner = down.shape
    first = Projection(gate_up, gate_up_bias, gate_up_scale)
    _check_projection(
        "gate_up", first, x, count, 2 * inner if isinstance(gate, Gate) else "N", hidden
    )
    check_tensor("top_k_index", top_k_index, (*leading, "k"), x)
    if top_k_index.dtype not in (torch.int32, torch.int64):
        raise TypeError(f"top_k_index is {top_k_index.dtype}; it must be int32 or int64")
    if not (top_k := top_k_index.shape[-1]):
        raise ValueError(f"top_k_index is {list(top_k_index.shape)}, so no token picks an expert")
    check_tensor("top_k_weights", top_k_weights, tuple(top_k_index.shape), x)
    _check_float("top_k_weights", top_k_weights)
    first, second = (
        each if each.scale is None else each._replace(scale=each.scale.float())
        for each in (first, second)
    )
    index, weights = top_k_index.reshape(-1, top_k), top_k_weights.reshape(-1, top_k)
    flags = _general.flags_for("exact", False, batch_invariant)
    return run(x.reshape(-1, hidden), first, second, index, weights, gate, flags).view(x.shape)
