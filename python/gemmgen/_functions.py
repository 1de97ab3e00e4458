"""matmul and linear: broadcasting and flattening, down to the op's three dimensions."""

import math
from dataclasses import dataclass

import torch

from gemmgen import (
    _batches,
    _broadcast,
    _derivatives,
    _device,
    _layer,
    _library,
    _native,
    _settings,
    _steps,
)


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


def flags_for(compute: str, constant_weights: bool, batch_invariant: bool) -> int:
    if compute not in _library.COMPUTE_FLAGS:
        raise ValueError(f"compute is {compute!r}; it takes {', '.join(_library.COMPUTE_FLAGS)}")
    return (
        _library.COMPUTE_FLAGS[compute]
        | (_library.CONSTANT_WEIGHTS if constant_weights else 0)
        | (_library.BATCH_INVARIANT if batch_invariant else 0)
    )


def _row_scales(scale: torch.Tensor | None, leading: tuple[int, ...]) -> torch.Tensor | None:
    if scale is None or scale.numel() == 1:
        return scale
    if scale.shape != leading and scale.shape[:-1] != leading:
        raise ValueError(
            f"the first operand's scale has the shape {tuple(scale.shape)}, "
            f"which must start with {leading}"
        )
    return scale.reshape(math.prod(leading), 1 if scale.shape == leading else scale.shape[-1])


def multiply(a: torch.Tensor, b: torch.Tensor, call: Call) -> torch.Tensor:
    if a.dim() == 0 or b.dim() == 0 or a.shape[-1] != b.shape[0 if b.dim() == 1 else -2]:
        raise ValueError(f"the shapes {tuple(a.shape)} and {tuple(b.shape)} cannot be multiplied")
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
        _row_scales(call.a_scale, leading),
        call.b_scale,
        call.out_scale,
        _steps.codes_for(call.steps.codes, inputs),
        call.steps.params,
        [given.extent for given in inputs],
        [given.after_gate for given in inputs],
        call.out_dtype or (torch.bfloat16 if a.element_size() == 1 else a.dtype),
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
        outputs.append(_derivatives.call(rows, weights, tensors, *for_every_call))
    d = batches.join(outputs)
    return d.squeeze(-1) if squeezed else d


def _autocast(
    a: torch.Tensor, b: torch.Tensor, flags: int
) -> tuple[torch.Tensor, torch.Tensor, int]:
    """Unless the caller asked for a way to compute, which is about the types as given."""
    if flags & ~(_library.CONSTANT_WEIGHTS | _library.BATCH_INVARIANT):
        return a, b, flags
    cast = _settings.autocast(b)
    return _settings.autocast(a), cast, flags if cast is b else flags & ~_library.CONSTANT_WEIGHTS


def _by_short_way(
    a: torch.Tensor,
    b: torch.Tensor,
    bias: torch.Tensor | None,
    epilogue: _steps.Epilogue,
    by_rows: bool,
    flags: int,
) -> torch.Tensor | None:
    """Serves a matrix `b` with at most a bias and one activation."""
    if not _layer.takes(a, b, bias, by_rows):
        return None
    if isinstance(epilogue, (tuple, list)) and not epilogue:
        return _layer.run(a, b, bias, by_rows, flags)
    code = _steps.ACTIVATIONS.get(epilogue) if isinstance(epilogue, str) else None
    if code is None or _layer.records_gradient(a, b, bias) or torch.compiler.is_compiling():
        return None
    output: torch.Tensor | None = _native.attempt(
        _native.linear, a, b, bias, None, code, by_rows, flags
    )
    return output


def by_columns(scale: torch.Tensor | None) -> torch.Tensor | None:
    """The scales of a B of [K, N], with a row for each column or group of columns."""
    return (
        scale
        if scale is None or scale.dim() == 0
        else scale.unsqueeze(1)
        if scale.dim() == 1
        else scale.mT
    )


def matmul(
    a: torch.Tensor,
    b: torch.Tensor,
    *,
    epilogue: _steps.Epilogue = (),
    out_dtype: torch.dtype | None = None,
    alpha: float = 1.0,
    a_scale: torch.Tensor | None = None,
    b_scale: torch.Tensor | None = None,
    out_scale: torch.Tensor | None = None,
    compute: str = "exact",
    constant_weights: bool = False,
    batch_invariant: bool = False,
) -> torch.Tensor:
    """epilogue(alpha * a @ b), with the shapes and broadcasting of torch.matmul."""
    flags = flags_for(compute, constant_weights, batch_invariant)
    if torch.is_autocast_enabled(_device.KIND):
        a, b, flags = _autocast(a, b, flags)
    plain = out_dtype is None and a_scale is None and b_scale is None and out_scale is None
    if plain and alpha == 1 and b.dim() == 2:
        output = _by_short_way(a, b, None, epilogue, True, flags)
        if output is not None:
            return output
    steps = _steps.Steps()
    steps.extend(epilogue)
    return multiply(
        a, b, Call(steps, out_dtype, alpha, a_scale, by_columns(b_scale), out_scale, flags)
    )


def linear(
    input: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None = None,
    *,
    epilogue: _steps.Epilogue = (),
    out_dtype: torch.dtype | None = None,
    input_scale: torch.Tensor | None = None,
    weight_scale: torch.Tensor | None = None,
    out_scale: torch.Tensor | None = None,
    compute: str = "exact",
    constant_weights: bool = False,
    batch_invariant: bool = False,
) -> torch.Tensor:
    """epilogue(input @ weight.T + bias), with the shapes of torch.nn.functional.linear."""
    if weight.dim() != 2:
        raise ValueError(
            f"weight has the shape {tuple(weight.shape)}, not (out_features, in_features)"
        )
    flags = flags_for(compute, constant_weights, batch_invariant)
    if torch.is_autocast_enabled(_device.KIND):
        input, weight, flags = _autocast(input, weight, flags)
    if out_dtype is None and input_scale is None and weight_scale is None and out_scale is None:
        output = _by_short_way(input, weight, bias, epilogue, False, flags)
        if output is not None:
            return output
    steps = _steps.Steps()
    if bias is not None:
        steps.add("bias", bias)
    steps.extend(epilogue)
    if weight_scale is not None and weight_scale.dim() == 1:
        weight_scale = weight_scale.unsqueeze(1)
    return multiply(
        input, weight.mT, Call(steps, out_dtype, 1.0, input_scale, weight_scale, out_scale, flags)
    )
