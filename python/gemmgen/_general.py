"""The general way: broadcasting and flattening, down to the op's three dimensions."""

import math
from dataclasses import dataclass
from typing import Any

import torch

from gemmgen import (
    _batches,
    _broadcast,
    _derivatives,
    _forms,
    _library,
    _op,
    _quantized_layer,
    _settings,
    _steps,
)
from gemmgen._packed import Packed


@dataclass
class Call:
    steps: _steps.Steps
    out_dtype: torch.dtype | None = None
    alpha: float = 1.0
    a_scale: torch.Tensor | None = None
    b_scale: torch.Tensor | None = None  # With a row for each column, or group of columns, of B.
    out_scale: torch.Tensor | None = None
    flags: int = 0
    spec: str = ""
    packed: Packed | None = None  # B then has its sizes, but no data.


def flags_for(compute: str, constant_weights: bool, batch_invariant: bool) -> int:
    if compute not in _library.COMPUTE_FLAGS:
        raise ValueError(f"compute is {compute!r}; it takes {', '.join(_library.COMPUTE_FLAGS)}")
    return (
        _library.COMPUTE_FLAGS[compute]
        | (_library.CONSTANT_WEIGHTS if constant_weights else 0)
        | (_library.BATCH_INVARIANT if batch_invariant else 0)
    )


def row_scales(scale: torch.Tensor | None, leading: tuple[int, ...]) -> torch.Tensor | None:
    if scale is None or scale.numel() == 1:
        return scale
    if scale.shape != leading and scale.shape[:-1] != leading:
        raise ValueError(
            f"the first operand's scale has the shape {tuple(scale.shape)}, "
            f"which must start with {leading}"
        )
    return scale.reshape(math.prod(leading), 1 if scale.shape == leading else scale.shape[-1])


def usual_output(a: torch.Tensor, call: Call) -> torch.dtype:
    scaled = any(each is not None for each in (call.a_scale, call.b_scale, call.out_scale))
    if a.dtype is torch.int8 and not (scaled or call.steps.codes or call.alpha != 1):
        return torch.int32
    return torch.bfloat16 if a.element_size() == 1 else a.dtype


def _run(a: torch.Tensor, b: torch.Tensor, packed: Packed | None, *rest: Any) -> torch.Tensor:
    if packed is None:
        return _derivatives.call(a, b, *rest)
    inputs, *_, codes, params, _, _, out_dtype, _, flags, spec = rest
    if _settings.learns(a, *inputs):
        sums = _quantized_layer.run(a, packed, None, flags)
        return _forms.apply(sums.float(), codes, params, inputs, spec).to(out_dtype)
    spans = {"b_scales": packed.scales, "b_zero_points": packed.zero_points, "b_span": packed.span}
    return _op.launch(a, packed.codes, *rest, **spans)


def multiply(a: torch.Tensor, b: torch.Tensor, call: Call) -> torch.Tensor:
    if a.dim() == 0 or b.dim() == 0 or a.shape[-1] != b.shape[0 if b.dim() == 1 else -2]:
        raise ValueError(f"the shapes {tuple(a.shape)} and {tuple(b.shape)} cannot be multiplied")
    if _steps.has_outputs(call.steps.codes):
        raise ValueError("a step that saves or sums needs a spec of its own; see gemmgen.compile")
    squeezed = b.dim() == 1
    b = b.unsqueeze(1) if squeezed else b
    k, n = b.shape[-2:]
    gated = _steps.is_gated(call.steps.codes)
    if gated and n % 2:
        raise ValueError(f"a gate pairs the two halves of N, but N is {n}")
    if b.dim() != 2 and (call.a_scale is not None or call.b_scale is not None):
        raise ValueError(f"scales need a second operand with 2 dimensions, not {b.dim()}")
    batches = _batches.arrange(a, b, may_fold=not call.spec)
    leading, inputs = batches.leading, []
    for given in call.steps.inputs:
        output = _broadcast.Output(leading, n // 2 if given.after_gate else n, squeezed)
        inputs.append(_broadcast.spread(given, output, may_widen=not call.spec))
    # B gets a dimension of 1 for each of the rows'.
    sizes = [1 if dim in batches.rows else leading[dim] for dim in range(len(leading))]
    b = (b.unsqueeze(-3) if b.dim() > 2 and a.dim() > 1 else b).expand(*sizes, k, n)
    a, outputs = a.expand(*leading, k), []
    # A copy of the weights is written just before it is read.
    may_be_copy = len(batches.batched) > 1
    for_every_call = (
        row_scales(call.a_scale, leading),
        call.b_scale,
        call.out_scale,
        _steps.codes_for(call.steps.codes, inputs),
        call.steps.params,
        [given.extent for given in inputs],
        [given.after_gate for given in inputs],
        call.out_dtype or usual_output(a, call),
        float(call.alpha),
        call.flags & ~_library.CONSTANT_WEIGHTS if may_be_copy else call.flags,
        call.spec,
    )
    for index in batches.indices():
        rows, weights = batches.part(a, index, by_rows=True), batches.part(b, index, by_rows=False)
        tensors = [
            batches.part(given.tensor, index, by_rows=True)
            if given.extent in (_steps.PER_ROW, _steps.MATRIX)
            else given.tensor.expand(weights.shape[0], 1, -1)
            for given in inputs
        ]
        outputs.append(_run(rows, weights, call.packed, tensors, *for_every_call))
    d = batches.join(outputs)
    return d.squeeze(-1) if squeezed else d


def by_columns(scale: torch.Tensor | None) -> torch.Tensor | None:
    """The scales of a B of [K, N], with a row for each column or group of columns."""
    return (
        scale
        if scale is None or scale.dim() == 0
        else scale.unsqueeze(1)
        if scale.dim() == 1
        else scale.mT
    )
