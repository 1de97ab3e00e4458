"""The op's gradients and tangents. Only the product, `bias` and `residual` have them."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from gemmgen import _library, _steps
from gemmgen._op import gemm


def _obstacle(
    codes: Sequence[int], scales: Sequence[torch.Tensor | None], dtypes: Sequence[torch.dtype]
) -> str | None:
    for code in codes:
        if _steps.NAMES[code - 1] not in ("bias", "residual"):
            return f"the step {_steps.NAMES[code - 1]!r}"
    if any(scale is not None for scale in scales) or any(dtype.itemsize == 1 for dtype in dtypes):
        return "FP8 or scales"
    return None


def _product(
    left: torch.Tensor, right: torch.Tensor, dtype: torch.dtype, alpha: float, flags: int
) -> torch.Tensor:
    flags &= ~_library.CONSTANT_WEIGHTS
    result: torch.Tensor = gemm(
        left, right, [], None, None, None, [], [], [], [], dtype, alpha, flags, ""
    )
    return result


def _for_tensor_cores(
    grad: torch.Tensor, a: torch.dtype, b: torch.dtype, flags: int
) -> tuple[torch.Tensor, int]:
    """An FP32 output's gradient is rounded to the precision that 16-bit operands' gradients have.

    BF16 has FP32's range. FP16 has not, and TF32 has its precision.
    """
    if grad.dtype != torch.float32 or torch.float32 in (a, b):
        return grad, flags
    if a == b == torch.bfloat16:
        return grad.to(a), flags
    return grad, flags | _library.COMPUTE_FLAGS["tf32"]


def _save_for_backward(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    a, b, ctx.step_inputs, *scales, codes, _, _, _, _, ctx.alpha, ctx.flags, _ = inputs
    ctx.step_inputs = [tensor.dtype for tensor in ctx.step_inputs]
    ctx.obstacle = _obstacle(codes, scales, [a.dtype, b.dtype, output.dtype])
    ctx.codes = codes
    ctx.save_for_backward(a, b)


def _backward(ctx: Any, grad: torch.Tensor) -> tuple[Any, ...]:
    if ctx.obstacle:
        raise NotImplementedError(
            f"gemmgen has no gradient for {ctx.obstacle}; "
            "apply that outside the call, or run under torch.no_grad()"
        )
    a, b = ctx.saved_tensors

    factor, flags = _for_tensor_cores(grad, a.dtype, b.dtype, ctx.flags)

    def product(left: torch.Tensor, right: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        return _product(left, right, dtype, ctx.alpha, flags)

    of_a = product(factor, b.mT, a.dtype) if ctx.needs_input_grad[0] else None
    of_b = None
    if ctx.needs_input_grad[1]:  # In the weights' own layout, which spares the optimiser a copy.
        of_b = (
            product(factor.mT, a, b.dtype).mT
            if b.stride(1) == 1
            else product(a.mT, factor, b.dtype)
        )
    of_inputs = [
        (
            grad.sum(1, keepdim=True, dtype=torch.float32)
            if _steps.NAMES[code - 1] == "bias"
            else grad
        ).to(dtype)
        for code, dtype in zip(ctx.codes, ctx.step_inputs, strict=True)
    ]
    # PyTorch takes an empty list of any kind for a list of tensors, and wants one back.
    of_lists: list[Any] = [None if given else [] for given in (ctx.codes,) * 2 + (of_inputs,) * 2]
    return of_a, of_b, of_inputs, None, None, None, *of_lists, None, None, None, None


gemm.register_autograd(_backward, setup_context=_save_for_backward)


def _with_tangent(in_reverse_mode: Any, keys: Any, *arguments: Any) -> torch.Tensor:
    """A custom op's own autograd kernel silently drops tangents, so this one stands before it.

    torch.func.jvp passes here once for each level, which makes tangents of tangents right too.
    """
    a, b, inputs, *scales = arguments[:6]
    tensors = [a, b, *inputs, *(scale for scale in scales if scale is not None)]
    duals = [forward_ad.unpack_dual(tensor) for tensor in tensors]
    if all(dual.tangent is None for dual in duals):
        plain: torch.Tensor = in_reverse_mode.call_boxed(keys, *arguments)
        return plain
    codes, *_, out_dtype, alpha, flags, _ = arguments[6:]
    obstacle = _obstacle(codes, scales, [a.dtype, b.dtype, out_dtype])
    # The backward would see the operands without their tangents.
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        obstacle = obstacle or "a call that also records a gradient; run it under torch.no_grad()"
    if obstacle:
        raise NotImplementedError(f"gemmgen has no forward-mode derivative for {obstacle}")
    (a, of_a), (b, of_b), *step_inputs = duals
    output = gemm(a, b, [dual.primal for dual in step_inputs], *arguments[3:])
    terms = [dual.tangent.expand_as(output) for dual in step_inputs if dual.tangent is not None]
    if of_a is not None:
        terms.append(_product(of_a.to(a.dtype), b, out_dtype, alpha, flags))
    if of_b is not None:
        terms.append(_product(a, of_b.to(b.dtype), out_dtype, alpha, flags))
    tangent = sum((term.float() for term in terms), torch.zeros_like(output, dtype=torch.float32))
    dual: torch.Tensor = forward_ad.make_dual(output, tangent.to(out_dtype))
    return dual


_kernels = torch.library.Library("gemmgen", "IMPL")
for _key in ("AutogradCUDA", "AutogradCPU"):
    _kernels.impl(
        "gemm",
        functools.partial(_with_tangent, torch.library.get_kernel("gemmgen::gemm", _key)),
        _key,
        with_keyset=True,
    )
