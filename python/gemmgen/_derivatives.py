"""The op's gradients and tangents. Of the steps, only `bias` and `residual` have tangents."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.autograd import forward_ad
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from gemmgen import _library, _op, _settings, _step_gradients, _steps
from gemmgen._op import gemm


def _obstacle_to_gradient(
    scales: Sequence[torch.Tensor | None], columns: int, dtypes: Sequence[torch.dtype]
) -> str | None:
    if any(dtype.itemsize == 1 for dtype in dtypes):
        return "FP8 or INT8"
    by_blocks = any(s is not None and s.dim() == 2 and s.shape[1] != 1 for s in scales[:2]) or (
        scales[1] is not None and scales[1].numel() != 1 and scales[1].numel() != columns
    )
    return "scales by blocks" if by_blocks else None


def _obstacle_to_tangent(
    codes: Sequence[int], scales: Sequence[torch.Tensor | None], dtypes: Sequence[torch.dtype]
) -> str | None:
    for code in codes:
        if code not in _step_gradients.ADDITIONS:
            return f"the step {_steps.NAMES[code - 1]!r}"
    if any(scale is not None for scale in scales) or any(dtype.itemsize == 1 for dtype in dtypes):
        return "FP8 or scales"
    return None


def _product(
    left: torch.Tensor, right: torch.Tensor, dtype: torch.dtype, alpha: float, flags: int
) -> torch.Tensor:
    flags &= ~_library.CONSTANT_WEIGHTS
    return call(left, right, [], None, None, None, [], [], [], [], dtype, alpha, flags, "")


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


def _remember(ctx: Any, arguments: Sequence[Any], output: torch.Tensor) -> list[Any]:
    """Returns the tensors that the backward needs."""
    a, b, inputs, *scales, ctx.codes, params, _, _, _, ctx.alpha, ctx.flags, spec = arguments
    ctx.tail = tail = _step_gradients.tail_of(ctx.codes, params, scales, spec)
    ctx.added_dtypes = [tensor.dtype for tensor in inputs[: tail.start]]
    ctx.a_dtype, ctx.b_dtype, ctx.b_by_columns = a.dtype, b.dtype, b.stride(1) == 1
    ctx.obstacle = _obstacle_to_gradient(scales, b.shape[2], [a.dtype, b.dtype, output.dtype])
    transformed = _settings.is_transformed()
    if tail.needs_sums and not ctx.obstacle:
        others = [*inputs[tail.start :], *scales]
        ctx.wanted = [True, *(t is not None and (t.requires_grad or transformed) for t in others)]
        return [a, b, *inputs, *scales]
    # A frozen operand's partner is not kept, and may then be changed in place.
    return [
        a if b.requires_grad or transformed else None,
        b if a.requires_grad or transformed else None,
        *[output] * tail.needs_result,
    ]


def _save_for_backward(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    ctx.save_for_backward(*_remember(ctx, inputs, output))


def _back_through_tail(ctx: Any, grad: torch.Tensor, saved: Sequence[Any]) -> list[Any]:
    """The gradients of the sums, of the tail's inputs and of the three scales."""
    a, b, *kept = saved
    tail = ctx.tail
    if not tail.needs_sums:
        return [tail.from_result(grad, *kept) if tail.needs_result else grad, None, None, None]
    # The forward has stored no value from before a step, so the sums are made again.
    codes = list(ctx.codes[: tail.start])
    extents = [_steps.STEPS[_steps.NAMES[code - 1]][1] for code in codes]
    steps = codes, [0.0] * (2 * len(codes)), extents, [False] * len(codes)
    dtype = tail.sums_dtype([a.dtype, b.dtype, grad.dtype])
    flags = ctx.flags & ~_library.CONSTANT_WEIGHTS
    sums = call(a, b, kept[: tail.start], None, None, None, *steps, dtype, ctx.alpha, flags, "")
    grads: list[Any] = tail.from_sums(grad, [sums, *kept[tail.start :]], ctx.wanted)
    return grads


def _backward(ctx: Any, grad: torch.Tensor) -> tuple[Any, ...]:
    if ctx.obstacle:
        raise NotImplementedError(
            f"gemmgen has no gradient for {ctx.obstacle}; run the call under torch.no_grad()"
        )
    a, b, *_ = saved = ctx.saved_tensors
    grad, *of_tail = _back_through_tail(ctx, grad, saved)
    factor, flags = _for_tensor_cores(grad, ctx.a_dtype, ctx.b_dtype, ctx.flags)

    def product(left: torch.Tensor, right: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        return _product(left, right, dtype, ctx.alpha, flags)

    of_a = product(factor, b.mT, ctx.a_dtype) if ctx.needs_input_grad[0] else None
    of_b = None
    if ctx.needs_input_grad[1]:  # In the weights' own layout, which spares the optimiser a copy.
        of_b = (
            product(factor.mT, a, ctx.b_dtype).mT
            if ctx.b_by_columns
            else product(a.mT, factor, ctx.b_dtype)
        )
    of_inputs = [
        (
            grad.sum(1, keepdim=True, dtype=torch.float32)
            if _steps.NAMES[code - 1] == "bias"
            else grad
        ).to(dtype)
        for code, dtype in zip(ctx.codes, ctx.added_dtypes, strict=False)
    ] + of_tail[:-3]
    # PyTorch takes an empty list of any kind for a list of tensors, and wants one back.
    of_lists: list[Any] = [None if given else [] for given in (ctx.codes,) * 2 + (of_inputs,) * 2]
    return of_a, of_b, of_inputs, *of_tail[-3:], *of_lists, None, None, None, None


gemm.register_autograd(_backward, setup_context=_save_for_backward)


def _tensors_in(arguments: Sequence[Any]) -> list[torch.Tensor]:
    a, b, inputs, *scales = arguments[:6]
    return [a, b, *inputs, *(scale for scale in scales if scale is not None)]


def _refuse_tangent(obstacle: str | None) -> None:
    if obstacle:
        raise NotImplementedError(f"gemmgen has no forward-mode derivative for {obstacle}")


def _tangent(
    a: torch.Tensor,
    b: torch.Tensor,
    tangents: Sequence[torch.Tensor | None],
    dtype: torch.dtype,
    alpha: float,
    flags: int,
) -> torch.Tensor:
    of_a, of_b, *of_steps = tangents
    terms = [tangent for tangent in of_steps if tangent is not None]
    if of_a is not None:
        terms.append(_product(of_a.to(a.dtype), b, dtype, alpha, flags))
    if of_b is not None:
        terms.append(_product(a, of_b.to(b.dtype), dtype, alpha, flags))
    zeros = torch.zeros((*a.shape[:2], b.shape[2]), dtype=torch.float32, device=a.device)
    return sum((term.float() for term in terms), zeros).to(dtype)


def _with_tangent(in_reverse_mode: Any, keys: Any, *arguments: Any) -> torch.Tensor:
    """A custom op's own autograd kernel silently drops tangents, so this one stands before it.

    torch.func.jvp passes here once for each level, which makes tangents of tangents right too.
    """
    a, b, _, *scales = arguments[:6]
    tensors = _tensors_in(arguments)
    duals = [forward_ad.unpack_dual(tensor) for tensor in tensors]
    if all(dual.tangent is None for dual in duals):
        plain: torch.Tensor = in_reverse_mode.call_boxed(keys, *arguments)
        return plain
    codes, *_, out_dtype, alpha, flags, _ = arguments[6:]
    obstacle = _obstacle_to_tangent(codes, scales, [a.dtype, b.dtype, out_dtype])
    # The backward would see the operands without their tangents.
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        obstacle = obstacle or "a call that also records a gradient; run it under torch.no_grad()"
    _refuse_tangent(obstacle)
    a, b, *step_inputs = (dual.primal for dual in duals)
    output = gemm(a, b, step_inputs, *arguments[3:])
    tangent = _tangent(a, b, [dual.tangent for dual in duals], out_dtype, alpha, flags)
    dual: torch.Tensor = forward_ad.make_dual(output, tangent)
    return dual


_kernels = torch.library.Library("gemmgen", "IMPL")
for _key in ("AutogradCUDA", "AutogradCPU"):
    _kernels.impl(
        "gemm",
        functools.partial(_with_tangent, torch.library.get_kernel("gemmgen::gemm", _key)),
        _key,
        with_keyset=True,
    )


@dataclass(frozen=True)
class _Opaque:
    """Keeps the transforms from looking into the arguments that are no tensors."""

    values: tuple[Any, ...]


def _nested(given: Sequence[Any]) -> tuple[Any, ...]:
    """The operator's arguments from a Function's, whose tensors may stand in no list."""
    return _op.arguments_from(given[:-1], given[-1].values)


class _Recorded(torch.autograd.Function):
    """Costs the host a fraction of what the operator's own gradient does."""

    @staticmethod
    def forward(ctx: Any, *given: Any) -> Any:
        arguments = _nested(given)
        output = _op.run(*arguments)
        _save_for_backward(ctx, arguments, output)
        return output

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> Any:
        of_a, of_b, of_inputs, *of_scales = _backward(ctx, grad)[:6]
        return of_a, of_b, *of_inputs, *of_scales, None


class _UnderGrad(_Recorded):
    """torch.func.grad refuses an operator's own gradient, and a `forward` that takes `ctx`."""

    generate_vmap_rule = True

    @staticmethod
    def forward(*given: Any) -> Any:
        return gemm(*_nested(given))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        # The generated vmap rule keeps one list of mapped dimensions for both.
        saved = _remember(ctx, _nested(inputs), output)
        ctx.save_for_backward(*saved)
        ctx.save_for_forward(*saved)
        ctx.out_dtype = output.dtype
        dtypes = [ctx.a_dtype, ctx.b_dtype, output.dtype]
        ctx.obstacle_to_tangent = _obstacle_to_tangent(ctx.codes, inputs[-4:-1], dtypes)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        _refuse_tangent(ctx.obstacle_to_tangent)
        a, b, *_ = ctx.saved_tensors
        return _tangent(a, b, tangents[:-4], ctx.out_dtype, ctx.alpha, ctx.flags)


def call(*arguments: Any) -> torch.Tensor:
    """gemmgen::gemm, by the shortest way that keeps the rules which the call needs."""
    a, b, inputs, *scales = arguments[:6]
    tensors = _tensors_in(arguments)
    d: torch.Tensor
    if torch.compiler.is_compiling():
        d = gemm(*arguments)
    elif _settings.is_transformed():
        levels = [level.key().name for level in torch._C._functorch.get_interpreter_stack() or ()]
        if "Grad" not in levels:
            d = gemm(*arguments)
        elif levels.count("Jvp") > 1:  # PyTorch would drop the tangent of a Function's tangent.
            raise NotImplementedError("gemmgen has no second forward-mode derivative under grad")
        else:
            d = _UnderGrad.apply(a, b, *inputs, *scales, _Opaque(arguments[6:]))
    # A tracer must see a spec's digest, not its kernels' address. Others are spared the operator,
    # whose first call takes seconds to import Dynamo.
    elif (arguments[-1] and is_in_torch_dispatch_mode()) or not all(
        map(_settings.is_ordinary, tensors)
    ):
        d = gemm(*arguments)
    elif torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        d = _Recorded.apply(a, b, *inputs, *scales, _Opaque(arguments[6:]))
    else:
        d = _op.run(*arguments)
    return d
