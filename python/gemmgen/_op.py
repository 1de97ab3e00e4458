"""The custom op through which every call goes. Its tensors are [batch, rows, columns]."""

import ctypes
from typing import Any

import torch

from gemmgen import _device, _library, _steps
from gemmgen._operands import Operands

# The handles of each compiled spec's kernels, by a digest of the spec. An op can only take text.
compiled: dict[str, list[int]] = {}


def _output_shape(a: torch.Tensor, b: torch.Tensor, codes: list[int]) -> tuple[int, int, int]:
    return a.shape[0], a.shape[1], b.shape[2] // (2 if _steps.is_gated(codes) else 1)


def _set_epilogue(
    problem: _library.Problem,
    operands: Operands,
    codes: list[int],
    params: list[float],
    inputs: list[torch.Tensor],
    extents: list[int],
    columns: list[int],
) -> None:
    described = []
    for index, (tensor, extent, width) in enumerate(zip(inputs, extents, columns, strict=True)):
        rows = problem.m if extent in (_steps.PER_ROW, _steps.MATRIX) else 1
        shape = (problem.batch, rows, width if extent >= _steps.PER_COLUMN else 1)
        described.append(operands.matrix(f"epilogue input {index}", tensor, shape))
    steps = (_library.Step * len(codes))()
    for index, code in enumerate(codes):
        steps[index].op = code
        steps[index].params[:2] = params[2 * index : 2 * index + 2]
        if _steps.STEPS[_steps.NAMES[code - 1]][1] != _steps.NO_INPUT:
            steps[index].input = described.pop(0)
    problem.steps, problem.step_count = steps, len(codes)
    problem.inputs, problem.input_count = (
        (_library.Tensor * len(described))(*described),
        len(described),
    )


def _choose(spec: str, problem: _library.Problem) -> tuple[int | None, int]:
    """The kernel, or None for the library's own choice, and the bytes of scratch that it takes."""
    library, kernel, size = _library.load(), ctypes.c_void_p(), ctypes.c_size_t()
    if not spec:
        _library.check(library.gemmgen_scratch_bytes(None, problem, size))
    elif spec in compiled:
        variants = (ctypes.c_void_p * len(compiled[spec]))(*compiled[spec])
        _library.check(library.gemmgen_select(variants, len(variants), problem, kernel, size))
    else:
        raise _library.GemmgenError("this process has not compiled the spec that the call needs")
    return kernel.value, size.value


@torch.library.custom_op("gemmgen::gemm", mutates_args=())
def gemm(
    a: torch.Tensor,
    b: torch.Tensor,
    inputs: list[torch.Tensor],
    a_scale: torch.Tensor | None,
    b_scale: torch.Tensor | None,
    out_scale: torch.Tensor | None,
    codes: list[int],
    params: list[float],
    extents: list[int],
    after_gate: list[bool],
    out_dtype: torch.dtype,
    alpha: float,
    flags: int,
    spec: str,
) -> torch.Tensor:
    library, operands = _library.load(), Operands(a.device)
    (batch, m, k), n = a.shape, b.shape[2]
    shape = _output_shape(a, b, codes)
    d = torch.empty(shape, dtype=out_dtype, device=a.device)
    problem = _library.Problem(ctypes.sizeof(_library.Problem), m, n, k, batch, alpha=alpha)
    problem.a = operands.matrix("a", a, (batch, m, k), turnable=True)
    problem.b = operands.matrix("b", b, (batch, k, n), layout=_library.COLUMN_MAJOR, turnable=True)
    problem.d = operands.matrix("the output", d, shape)
    problem.a_scales = operands.scales("the first operand's scale", a_scale, m, k, 1)
    problem.b_scales = operands.scales(
        "the second operand's scale", b_scale, n, k, _library.SCALE_BLOCK
    )
    problem.d_scale = None if out_scale is None else operands.scalar("out_scale", out_scale)
    _set_epilogue(
        problem,
        operands,
        codes,
        params,
        inputs,
        extents,
        [shape[2] if after else n for after in after_gate],
    )
    # A copy of the weights is written just before it is read.
    problem.flags = flags & ~_library.CONSTANT_WEIGHTS if "b" in operands.copies else flags

    with _device.current_stream_on(a.device) as stream:
        kernel, size = _choose(spec, problem)
        if size:
            scratch = torch.empty(size, dtype=torch.uint8, device=a.device)
            problem.scratch, problem.scratch_bytes = scratch.data_ptr(), size
        _library.check(library.gemmgen_launch(kernel, problem, stream))
    return d


@gemm.register_fake
def _describe_output(a: torch.Tensor, b: torch.Tensor, *rest: Any) -> torch.Tensor:
    *_, codes, _, _, _, out_dtype, _, _, _ = rest
    return a.new_empty(_output_shape(a, b, codes), dtype=out_dtype)
