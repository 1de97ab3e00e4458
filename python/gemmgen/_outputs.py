"""Products whose spec also saves a value, sums it over rows or columns, or gives its scales."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import is_in_torch_dispatch_mode
from torch.utils.flop_counter import register_flop_formula

from gemmgen import _general, _library, _native, _op, _settings, _steps


def _shape_of(extent: int, rows: int, columns: int) -> tuple[int, int, int]:
    if extent == _steps.PER_RUN:
        return 1, rows, -(-columns // _library.SCALE_BLOCK)
    by_row, by_column = extent in (_steps.PER_ROW, _steps.MATRIX), extent >= _steps.PER_COLUMN
    return 1, rows if by_row else 1, columns if by_column else 1


def _new_outputs(
    a: torch.Tensor, b: torch.Tensor, codes: Sequence[int], out_dtype: torch.dtype
) -> list[torch.Tensor]:
    """Values are saved in D's type, unless that has too few bits to be of use."""
    saved = out_dtype if out_dtype in _settings.LAYER_DTYPES else torch.bfloat16
    return [
        a.new_empty(
            _shape_of(extent, a.shape[1], b.shape[2] // (1 + _steps.is_gated(codes[:index]))),
            dtype=saved if extent == _steps.MATRIX else torch.float32,
        )
        for index, code in enumerate(codes)
        if (extent := _steps.OUTPUTS.get(_steps.NAMES[code - 1]))
    ]


def launch_into(
    outputs: Sequence[torch.Tensor], a: torch.Tensor, b: torch.Tensor, *rest: Any
) -> torch.Tensor:
    """`rest` is as for gemmgen::gemm. The native operator takes each step's tensor in its turn."""
    inputs, *scales, codes, params, extents, after_gate, out_dtype, alpha, flags, spec = rest
    given = list(zip(inputs, extents, after_gate, strict=True))
    waiting, tensors = list(outputs), []
    for name in (_steps.NAMES[code - 1] for code in codes):
        if name in _steps.OUTPUTS:
            tensors.append((waiting.pop(0), _steps.OUTPUTS[name], False))
        elif _steps.STEPS[name][1] != _steps.NO_INPUT:
            tensors.append(given.pop(0))
    inputs, extents, after_gate = map(list, zip(*tensors, *given, strict=True))
    steps = codes, params, extents, after_gate
    return _op.launch(a, b, inputs, *scales, *steps, out_dtype, alpha, flags, spec)


def _describe(a: torch.Tensor, b: torch.Tensor, *rest: Any) -> list[torch.Tensor]:
    codes, out_dtype = rest[4], rest[8]
    return [_op.describe_output(a, b, *rest), *_new_outputs(a, b, codes, out_dtype)]


def _run(a: torch.Tensor, b: torch.Tensor, *rest: Any) -> list[torch.Tensor]:
    if not a.shape[1] or not b.shape[2]:  # The library would launch nothing to write sums of 0.
        return [each.zero_() for each in _describe(a, b, *rest)]
    outputs = _new_outputs(a, b, rest[4], rest[8])
    return [launch_into(outputs, a, b, *rest), *outputs]


_operator = torch.library.custom_op(
    "gemmgen::gemm_with_outputs",
    _run,
    mutates_args=(),
    schema=torch.library.infer_schema(_op.run, mutates_args=()) + "[]",
)
_operator.register_fake(_describe)
register_flop_formula(torch.ops.gemmgen.gemm_with_outputs)(_native.count_product)


def is_traced(*tensors: torch.Tensor) -> bool:
    """Others are spared a custom op, whose first call takes seconds to import Dynamo."""
    return (
        torch.compiler.is_compiling()
        or is_in_torch_dispatch_mode()
        or _settings.is_transformed()
        or not all(map(_settings.is_ordinary, tensors))
    )


def _as_operand(given: _steps.Input, rows: int, n: int) -> torch.Tensor:
    shape = _shape_of(given.extent, rows, n // 2 if given.after_gate else n)
    tensor = given.tensor
    if tensor.numel() != math.prod(shape) or (shape[2] > 1 and tensor.shape[-1] != shape[2]):
        raise ValueError(
            f"{given.name} has the shape {tuple(tensor.shape)}, not {shape[1]} x {shape[2]}"
        )
    return tensor.reshape(shape)


def multiply(a: torch.Tensor, b: torch.Tensor, call: _general.Call) -> tuple[torch.Tensor, ...]:
    """D, and then each step's output. All of a's leading dimensions count as rows."""
    if a.dim() == 0 or b.dim() != 2 or a.shape[-1] != b.shape[0]:
        raise ValueError(
            "a spec with a second output multiplies [..., K] by [K, N], "
            f"not {tuple(a.shape)} by {tuple(b.shape)}"
        )
    leading, steps = tuple(a.shape[:-1]), call.steps
    rows = math.prod(leading)
    inputs = [_as_operand(given, rows, b.shape[1]) for given in steps.inputs]
    scales = _general.row_scales(call.a_scale, leading), call.b_scale, call.out_scale
    if _settings.learns(a, b, *inputs, *scales):
        raise NotImplementedError(
            "gemmgen has no gradient for a spec with a second output; call it in the forward or "
            "the backward of a torch.autograd.Function"
        )
    d, *outputs = (_operator if is_traced(a, b, *inputs) else _run)(
        a.reshape(1, rows, a.shape[-1]),
        b.unsqueeze(0),
        inputs,
        *scales,
        steps.codes,
        steps.params,
        [given.extent for given in steps.inputs],
        [given.after_gate for given in steps.inputs],
        call.out_dtype or _general.usual_output(a, call),
        float(call.alpha),
        call.flags,
        call.spec,
    )
    names = [_steps.NAMES[code - 1] for code in steps.codes]
    extents = [_steps.MATRIX, *(_steps.OUTPUTS[name] for name in names if name in _steps.OUTPUTS)]
    return tuple(
        each.view(
            (() if extent == _steps.PER_COLUMN else leading)
            + (() if extent == _steps.PER_ROW else (each.shape[2],))
        )
        for each, extent in zip([d, *outputs], extents, strict=True)
    )
