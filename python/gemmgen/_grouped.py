"""Products of groups whose sizes are on the GPU, with their gradients."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from gemmgen import _device, _library, _native
from gemmgen._functions import matmul
from gemmgen._settings import learns


class Sorted(NamedTuple):
    """A routing's slots as rows in the order of their experts."""

    ends: Tensor
    token_of_row: Tensor
    row_of_slot: Tensor


def check_tensor(name: str, tensor: object, shape: tuple[int | str, ...], like: Tensor) -> None:
    """A word in `shape` stands for any size."""
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(tensor).__name__}")
    if tensor.dim() != len(shape) or any(
        not isinstance(wanted, str) and wanted != size
        for wanted, size in zip(shape, tensor.shape, strict=True)
    ):
        raise ValueError(
            f"{name} is {list(tensor.shape)}; it must be [{', '.join(map(str, shape))}]"
        )
    if not _device.serves(tensor):
        raise ValueError(f"gemmgen needs CUDA tensors; {name} is on {tensor.device}")
    if tensor.device != like.device:
        raise ValueError(f"{name} is on {tensor.device}, but the first operand on {like.device}")


def _bare(a: Tensor, b: Tensor, ends: Tensor, gather: Tensor | None, dtype: torch.dtype) -> Tensor:
    code = _library.dtype_code("out_dtype", dtype)
    if b.dim() == 2:  # The tensor cores take runs of K only with a row for each k.
        a = a if a.stride(0) == 1 else a.mT.contiguous().mT
        b = b if b.stride(1) == 1 else b.contiguous()
    d: Tensor = _native.run(_native.grouped, a, b, ends, gather, None, code, 0)
    return d


def _weights_gradient(a: Tensor, grad: Tensor, ends: Tensor, like: Tensor) -> Tensor:
    """In the layout of the weights, which spares autograd a copy."""
    if like.stride(1) == 1:
        return product(grad.mT, a, ends, like.dtype).mT
    return product(a.mT, grad, ends, like.dtype)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(a: Tensor, b: Tensor, ends: Tensor, dtype: torch.dtype) -> Tensor:
        return _bare(a, b, ends, None, dtype)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        ctx.save_for_backward(*inputs[:3])

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        a, b, ends = ctx.saved_tensors
        of_a, of_b = ctx.needs_input_grad[:2]
        grad = grads[0].to(a.dtype)
        if b.dim() == 3:
            for_a = product(grad, b.mT, ends, a.dtype) if of_a else None
            for_b = _weights_gradient(a, grad, ends, b) if of_b else None
        else:
            for_a = product(b, grad.mT, ends, a.dtype).mT if of_a else None
            for_b = product(a.mT, grad, ends, b.dtype) if of_b else None
        return for_a, for_b, None, None


def product(a: Tensor, b: Tensor, ends: Tensor, dtype: torch.dtype) -> Tensor:
    if not learns(a, b):
        return _bare(a, b, ends, None, dtype)
    d: Tensor = _Product.apply(a, b, ends, dtype)
    return d


def _across(given: Tensor, b: Tensor, order: Sorted, to_rows: bool) -> Tensor:
    d = _bare(given, b, order.ends, order.token_of_row if to_rows else None, given.dtype)
    return d if to_rows else _native.run(_native.combine, d, order.row_of_slot)


class _Routed(torch.autograd.Function):
    """From tokens to their experts' rows, or from those to each token's sum. Each is the other's
    gradient."""

    @staticmethod
    def forward(given: Tensor, b: Tensor, to_rows: bool, *order: Tensor) -> Tensor:
        return _across(given, b, Sorted(*order), to_rows)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        ctx.to_rows = inputs[2]
        ctx.save_for_backward(*inputs[:2], *inputs[3:])

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        given, b, *rest = ctx.saved_tensors
        order, grad, for_given, for_b = Sorted(*rest), grads[0], None, None
        if ctx.needs_input_grad[0]:
            for_given = routed(grad, b.mT, order, not ctx.to_rows)
        if ctx.needs_input_grad[1]:
            gathered = (given if ctx.to_rows else grad).index_select(0, order.token_of_row)
            a, d = (gathered, grad) if ctx.to_rows else (given, gathered)
            for_b = _weights_gradient(a, d, order.ends, b)
        return for_given, for_b, None, None, None, None


def routed(given: Tensor, b: Tensor, order: Sorted, to_rows: bool) -> Tensor:
    if not learns(given, b):
        return _across(given, b, order, to_rows)
    d: Tensor = _Routed.apply(given, b, to_rows, *order)
    return d


def add_bias(d: Tensor, bias: Tensor, ends: Tensor) -> Tensor:
    """To each group's rows, and to no others."""
    rows = torch.arange(d.shape[0], dtype=ends.dtype, device=ends.device)
    groups = torch.searchsorted(ends, rows, right=True)
    return d + torch.nn.functional.pad(bias, (0, 0, 0, 1))[groups].to(d.dtype)


def grouped_mm(
    mat_a: Tensor,
    mat_b: Tensor,
    *,
    offs: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Tensor:
    """torch.nn.functional.grouped_mm, for groups of any size and operands of any strides.

    `offs` is int32, and holds where each group ends. [R, K] by [E, K, N] gives [R, N], and takes a
    `bias` of [E, N]. [M, R] by [R, N] gives [E, M, N]. [E, M, K] by [K, R] gives [M, R]. What lies
    past the last end is zero.
    """
    for name, matrix in ("mat_a", mat_a), ("mat_b", mat_b):
        is_3d = isinstance(matrix, Tensor) and matrix.dim() > 2
        check_tensor(name, matrix, ("groups", "rows", "columns")[not is_3d :], mat_a)
        _library.dtype_code(name, matrix.dtype)
    if mat_a.shape[-1] != mat_b.shape[-2]:
        raise ValueError(f"mat_a has {mat_a.shape[-1]} columns, but mat_b {mat_b.shape[-2]} rows")
    if mat_a.dtype != mat_b.dtype or mat_a.element_size() == 1:
        raise TypeError(
            f"mat_a is {mat_a.dtype} and mat_b {mat_b.dtype}; "
            "both must be bfloat16, float16 or float32"
        )
    ranks, dtype = (mat_a.dim(), mat_b.dim()), out_dtype or mat_a.dtype
    if bias is not None:
        if ranks != (2, 3):
            raise ValueError("bias needs a mat_a of [R, K] and a mat_b of [E, K, N]")
        check_tensor("bias", bias, (mat_b.shape[0], mat_b.shape[2]), mat_a)
    if ranks == (3, 3):
        if offs is not None:
            raise ValueError("offs must be None where mat_a and mat_b both have 3 dimensions")
        check_tensor("mat_b", mat_b, (mat_a.shape[0], "K", "N"), mat_a)
        return matmul(mat_a, mat_b, out_dtype=dtype)
    groups = "groups" if ranks == (2, 2) else (mat_a if ranks[0] == 3 else mat_b).shape[0]
    check_tensor("offs", offs, (groups,), mat_a)
    assert offs is not None
    if offs.dtype != torch.int32:
        raise TypeError(f"offs is {offs.dtype}; it must be torch.int32")
    if ranks != (2, 2) and not groups:
        raise ValueError("offs is empty; there must be at least one group")
    if ranks == (3, 2):
        return product(mat_b.mT, mat_a.mT, offs, dtype).mT
    d = product(mat_a, mat_b, offs, dtype)
    return d if bias is None else add_bias(d, bias, offs)
