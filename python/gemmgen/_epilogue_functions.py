"""A Python function as the epilogue: traced at every call, and compiled once for each outcome."""

import functools
import json
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from gemmgen import _compile, _general, _library, _steps, _trace

Function = Callable[[Any], Any]
_EXTENTS = ("", "scalar", "row", "column", "matrix")

# While gemmgen.tune records: each compiled spec's function, if it works for any number of rows.
recorded: dict[str, Function] | None = None


class Operands(NamedTuple):
    """All of a call but its epilogue that decides the kernels."""

    a: torch.dtype
    b: str
    span: int
    out: torch.dtype
    b_layout: str
    has_bias: bool
    scales: str
    compute: str
    device: torch.device


def _dtype_name(dtype: torch.dtype) -> str:
    return ("f32", "f16", "bf16", "e4m3", "e5m2", "i8", "i32")[
        _library.dtype_code("an operand", dtype) - 1
    ]


@functools.cache
def _compiled(traced: _trace.Traced, operands: Operands) -> _compile.Kernel:
    a, b, out = _dtype_name(operands.a), operands.b, _dtype_name(operands.out)
    step = f"{'gate_expr' if traced.gated else 'expr'}: {json.dumps(_trace.expr_of(traced.nodes))}"
    inputs = ", ".join(f"in_{i}: {_EXTENTS[extent]}" for i, extent in enumerate(traced.extents))
    lines = [
        "name: fusion",
        f"dtype: {{a: {a}, b: {b}, out: {out}}}",
        f"layout: {{a: row, b: {operands.b_layout}}}",
        *[f"scales: {operands.scales}"] * bool(operands.scales),
        *[f"scale_span: {operands.span}"] * bool(operands.span),
        *[f"compute: {operands.compute}"] * (operands.compute != "exact"),
        *[f"inputs: {{{inputs}}}"] * bool(inputs),
        f"epilogue: [{'bias, ' * operands.has_bias}{{{step}}}]\n",
    ]
    return _compile.compile_for(operands.device, b"fusion", "\n".join(lines).encode(), True)


def _scales_of(call: _general.Call, dtypes: tuple[torch.dtype, ...]) -> str:
    if call.packed:
        return "" if call.packed.has_spans else "line"
    given = [scale for scale in (call.a_scale, call.b_scale) if scale is not None]
    if call.b_scale is not None and call.b_scale.dim() == 2 and call.b_scale.shape[1] > 1:
        return "block"
    if any(scale.numel() > 1 for scale in given):
        return "line"
    scaled = given or call.out_scale is not None or any(dtype.itemsize == 1 for dtype in dtypes)
    return "tensor" if scaled else ""


def _compute_of(flags: int, dtype: torch.dtype) -> str:
    """A way to compute is a permission, which means nothing for operands of other types."""
    name = next((name for name, flag in _library.COMPUTE_FLAGS.items() if flag & flags), "exact")
    applies = dtype.is_floating_point and dtype.itemsize == (1 if name == "fast_fp8" else 4)
    return name if applies and not flags & _library.BATCH_INVARIANT else "exact"


def prepare(
    a: torch.Tensor, b: torch.Tensor, function: Function, call: _general.Call
) -> tuple[_compile.Kernel, _trace.Traced, list[torch.Tensor]]:
    """`call` has at most a bias for its steps."""
    if b.dim() < 2 or a.dim() < 1:
        raise ValueError("an epilogue that is a function needs a second operand that is a matrix")
    leading = (
        a.shape[:-1]
        if b.dim() == 2
        else (*torch.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *a.shape[-2:-1])
    )
    dtype = torch.bfloat16 if a.element_size() == 1 else a.dtype
    traced, tensors = _trace.trace(function, (*leading, b.shape[-1]), dtype, a.device)
    out = call.out_dtype or traced.dtype
    operands = Operands(
        a.dtype,
        call.packed.format if call.packed else _dtype_name(b.dtype),
        min(call.packed.span or 128, 128) if call.packed and call.packed.has_spans else 0,
        out,
        "col" if b.stride(-2) == 1 or b.stride(-1) != 1 else "row",
        bool(call.steps.codes),
        _scales_of(call, (a.dtype, b.dtype, out)),
        _compute_of(call.flags, a.dtype),
        a.device,
    )
    return _compiled(traced, operands), traced, tensors


def _in_lines(matrix: torch.Tensor) -> torch.Tensor:
    """With rows as the kernels' layout needs them."""
    apart = matrix.dim() < 2 or matrix.shape[-2] == 1 or matrix.stride(-2) >= matrix.shape[-1]
    return matrix if matrix.stride(-1) == 1 and apart else matrix.contiguous()


def _as_input(tensor: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    if tensor.dtype not in (torch.float32, torch.float16, torch.bfloat16):
        tensor = tensor.float()
    return tensor if tensor.dim() else tensor.to(like.device)


def multiply(
    a: torch.Tensor, b: torch.Tensor, function: Function, call: _general.Call
) -> torch.Tensor:
    def unfused() -> torch.Tensor:
        """For PyTorch to differentiate or to compile."""
        out_dtype, out_scale = call.out_dtype, call.out_scale
        call.out_dtype = call.out_scale = None
        if a.dtype is torch.int8:
            call.out_dtype = torch.bfloat16
        result: torch.Tensor = function(_general.multiply(a, b, call))
        result = result if out_scale is None else result * out_scale.reshape(())
        return result if out_dtype is None else result.to(out_dtype)

    learns = torch.is_grad_enabled()
    operands = [a, b, *(given.tensor for given in call.steps.inputs)]
    if torch.compiler.is_compiling() or (learns and any(each.requires_grad for each in operands)):
        return unfused()
    kernel, traced, tensors = prepare(a, b, function, call)
    if learns and any(each.requires_grad for each in tensors):
        return unfused()
    if recorded is not None and not {_steps.PER_ROW, _steps.MATRIX} & set(traced.extents):
        recorded[kernel._digest] = function
    call.steps.add("gate_expr" if traced.gated else "expr", None)
    call.steps.inputs += [
        _steps.Input("a tensor in the epilogue", _as_input(tensor, a), extent, traced.gated)
        for tensor, extent in zip(tensors, traced.extents, strict=True)
    ]
    call.out_dtype = call.out_dtype or traced.dtype
    call.flags |= _library.MAY_SUBSTITUTE
    call.spec = kernel._digest
    by_rows = b.stride(-2) != 1 and b.stride(-1) == 1
    return _general.multiply(_in_lines(a), _in_lines(b) if by_rows else _in_lines(b.mT).mT, call)


def kernel_for(
    input: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None = None,
    *,
    epilogue: Function,
) -> _compile.Kernel:
    """What gemmgen.linear compiles for this call. Print its `spec`, or one of its `sources`."""
    steps = _steps.Steps()
    if bias is not None:
        steps.add("bias", bias)
    return prepare(input, weight.mT, epilogue, _general.Call(steps))[0]
