"""gemmgen::gemm, the public operator. Its tensors are [batch, rows, columns]."""

import ctypes
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils.flop_counter import register_flop_formula

from gemmgen import _device, _library, _native, _steps

# Each compiled spec's kernels, by a digest of the spec. Graphs are cached on disk, so they must
# hold no address.
_compiled: dict[str, "ctypes.Array[ctypes.c_void_p]"] = {}


def remember(digest: str, handles: list[int]) -> None:
    _compiled[digest] = (ctypes.c_void_p * (len(handles) + 1))(*handles)


def address_of(digest: str) -> int:
    return ctypes.addressof(_compiled[digest])


def arguments_from(tensors: Sequence[Any], rest: Sequence[Any]) -> tuple[Any, ...]:
    """`tensors` is a, b, the inputs and the three scales, in one list."""
    return (*tensors[:2], list(tensors[2:-3]), *tensors[-3:], *rest)


def _widened(scale: torch.Tensor | None) -> torch.Tensor | None:
    narrow = scale is not None and scale.dtype in (torch.bfloat16, torch.float16)
    return scale.float() if scale is not None and narrow else scale


def run(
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
    """The operator with none of its rules."""
    scales = a_scale, b_scale, out_scale
    return launch(
        a, b, inputs, *scales, codes, params, extents, after_gate, out_dtype, alpha, flags, spec
    )


def launch(a: torch.Tensor, b: torch.Tensor, *rest: Any, **quantised: Any) -> torch.Tensor:
    """As `run`. With `quantised`, b is the codes of such weights."""
    inputs, *scales, codes, params, extents, after_gate, out_dtype, alpha, flags, spec = rest
    if not _device.serves(a):
        raise ValueError(f"gemmgen needs CUDA tensors; a is on {a.device}")
    _library.dtype_code("a", a.dtype)
    if not quantised:
        _library.dtype_code("b", b.dtype)
    if spec and spec not in _compiled:
        raise _library.GemmgenError("this process has not compiled the spec that the call needs")
    if len(codes) > _library.MAX_STEPS or len(inputs) > _native.MAX_TENSORS:
        raise _library.GemmgenError(
            f"the epilogue has {len(codes)} steps and {len(inputs)} tensors; "
            f"the limits are {_library.MAX_STEPS} and {_native.MAX_TENSORS}"
        )
    places = enumerate(zip(extents, after_gate, strict=True))
    try:
        d: torch.Tensor = _native.gemm(
            a,
            b,
            *map(_widened, scales),
            int.from_bytes(bytes(codes), "little"),
            sum((extent + _native.AFTER_GATE * after) << 4 * i for i, (extent, after) in places),
            _library.dtype_code("the output", out_dtype),
            alpha,
            flags,
            address_of(spec) if spec else 0,
            *inputs,
            *[None] * (_native.MAX_TENSORS - len(inputs)),
            *params,
            **quantised,
        )
    except RuntimeError as error:
        raise _native.intended(error) from None
    return d


gemm = torch.library.custom_op("gemmgen::gemm", run, mutates_args=())
register_flop_formula(torch.ops.gemmgen.gemm)(_native.count_product)


def describe_output(a: torch.Tensor, b: torch.Tensor, *rest: Any) -> torch.Tensor:
    *_, codes, _, _, _, out_dtype, _, _, _ = rest
    columns = b.shape[2] // (2 if _steps.is_gated(codes) else 1)
    return a.new_empty((*a.shape[:2], columns), dtype=out_dtype)


gemm.register_fake(describe_output)


@gemm.register_vmap
def _mapped(info: Any, dims: Any, *arguments: Any) -> tuple[torch.Tensor, int]:
    """The mapped dimension joins the rows or the batch where that copies no operand."""
    size, (a, b, inputs, a_scale, *_, extents, _, _, _, _, spec) = info.batch_size, arguments
    tensors, mapped = [a, b, *inputs, *arguments[3:6]], [*dims[:2], *dims[2], *dims[3:6]]

    def call(given: list[Any]) -> torch.Tensor:
        d: torch.Tensor = gemm(*arguments_from(given, arguments[6:]))
        return d

    by_row = a_scale is not None or {_steps.PER_ROW, _steps.MATRIX} & set(extents)
    if all(dim is None for dim in mapped[1:]) and not by_row and not spec:
        rows = a.movedim(mapped[0], 1)
        return call([rows.flatten(1, 2), *tensors[1:]]).unflatten(1, rows.shape[1:3]), 1
    spread: list[Any] = [
        t if t is None else t.expand(size, *t.shape) if dim is None else t.movedim(dim, 0)
        for t, dim in zip(tensors, mapped, strict=True)
    ]
    batch = spread[0].shape[1]
    if all(dim is None for dim in mapped[-3:]) and (batch <= 1 or None not in mapped[:2]):
        d = call([*(t.flatten(0, 1) for t in spread[:-3]), *tensors[-3:]])
        return d.unflatten(0, (size, batch)), 0
    return torch.stack([call([t if t is None else t[i] for t in spread]) for i in range(size)]), 0
