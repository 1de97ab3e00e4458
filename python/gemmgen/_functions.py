"""matmul and linear: broadcasting and flattening, down to the op's three dimensions."""

import math
from dataclasses import dataclass

import torch

from gemmgen import _broadcast, _library, _op, _steps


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
    gated, flags = _steps.is_gated(call.steps.codes), call.flags
    if gated and n % 2:
        raise ValueError(f"a gate pairs the two halves of N, but N is {n}")
    if b.dim() == 2:  # One B for all, so the leading dimensions are just more rows.
        leading, batch, rows = tuple(a.shape[:-1]), 1, math.prod(a.shape[:-1])
    elif call.a_scale is not None or call.b_scale is not None:
        raise ValueError(f"scales need a second operand with 2 dimensions, not {b.dim()}")
    else:
        batches = tuple(torch.broadcast_shapes(a.shape[:-2], b.shape[:-2]))
        leading, batch, rows = (
            (*batches, *a.shape[-2:-1]),
            math.prod(batches),
            math.prod(a.shape[-2:-1]),
        )
        a, b = a.expand(*leading, k), b.expand(*batches, k, n)
        if len(batches) > 1:  # Flattening may copy B, which is then no longer constant.
            flags &= ~_library.CONSTANT_WEIGHTS
    columns, inputs = n // 2 if gated else n, []
    for given in call.steps.inputs:
        output = _broadcast.Output(
            leading, batch, rows, columns if given.after_gate else n, squeezed
        )
        inputs.append(_broadcast.flatten(given, output, may_widen=not call.spec))
    d: torch.Tensor = _op.gemm(
        a.reshape(batch, rows, k),
        b.reshape(batch, k, n),
        [given.tensor for given in inputs],
        _row_scales(call.a_scale, leading),
        call.b_scale,
        call.out_scale,
        _steps.codes_for(call.steps.codes, inputs),
        call.steps.params,
        [given.extent for given in inputs],
        [given.after_gate for given in inputs],
        call.out_dtype or (torch.bfloat16 if a.element_size() == 1 else a.dtype),
        float(call.alpha),
        flags,
        call.spec,
    )
    return d.reshape(leading if squeezed else (*leading, columns))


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
    steps = _steps.Steps()
    steps.extend(epilogue)
    flags = flags_for(compute, constant_weights, batch_invariant)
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
    steps = _steps.Steps()
    if bias is not None:
        steps.add("bias", bias)
    steps.extend(epilogue)
    if weight_scale is not None and weight_scale.dim() == 1:
        weight_scale = weight_scale.unsqueeze(1)
    flags = flags_for(compute, constant_weights, batch_invariant)
    return multiply(
        input, weight.mT, Call(steps, out_dtype, 1.0, input_scale, weight_scale, out_scale, flags)
    )
