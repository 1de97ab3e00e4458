"""The bare operators, which ../native implements in C. They record no gradient."""

import ctypes
import math
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch.utils.flop_counter import register_flop_formula

from gemmgen import _library, _steps

MAX_TENSORS = _library.MAX_STEPS + _library.MAX_INPUTS
AFTER_GATE = 8

# PyTorch 2.9's stable ABI has no lists or strings. The C code reads the arguments by position.
_INPUTS = ", ".join(f"Tensor? input_{i}" for i in range(MAX_TENSORS))
_PARAMS = ", ".join(f"float param_{i}=0" for i in range(2 * _library.MAX_STEPS))
_LAYERS = (
    "Tensor input, Tensor weight_0, Tensor? bias_0, Tensor weight_1, Tensor? bias_1, "
    "Tensor? weight_2, Tensor? bias_2, int flags"
)


def _quantised(name: str, default: bool = False) -> str:
    """What comes with a weight's codes."""
    none, zero = ("=None", "=0") if default else ("", "")
    return f"Tensor? {name}_scales{none}, Tensor? {name}_zero_points{none}, int {name}_span{zero}"


_SCHEMAS = {
    # All that the library does.
    "_gemm": "(Tensor a, Tensor b, Tensor? a_scale, Tensor? b_scale, Tensor? out_scale, int ops, "
    f"int extents, int out_dtype, float alpha, int flags, int kernels, {_INPUTS}, {_PARAMS}, "
    f"{_quantised('b', default=True)}) -> Tensor",
    # activation(input @ weight.T + bias) + residual. With by_rows, the weight is [K, N].
    "_linear": "(Tensor input, Tensor weight, Tensor? bias, Tensor? residual, int activation, "
    "bool by_rows, int flags) -> Tensor",
    "_quantised_linear": f"(Tensor input, Tensor? bias, Tensor codes, {_quantised('weight')}, "
    "int flags) -> Tensor",
    # INT8, and a scale for each row.
    "_quantise_rows": "(Tensor input) -> (Tensor, Tensor)",
    # E4M3, and scales of [blocks of 128, rows].
    "_quantise_blocks": "(Tensor input) -> (Tensor, Tensor)",
    # The outputs of several layers, side by side or through a gate.
    "_stacked": f"({_LAYERS}, int gate) -> Tensor",
    # The same outputs one by one. They share one allocation, so this is not for graphs.
    "_split": f"({_LAYERS}, bool contiguous) -> (Tensor, Tensor, Tensor)",
    # Runs of a's rows by a 3-D b, or runs of K by a 2-D one. With no bias, spare rows are zero.
    "_grouped": "(Tensor a, Tensor b, Tensor ends, Tensor? gather, Tensor? bias, int out_dtype, "
    "int flags) -> Tensor",
    # The groups' ends, each row's token and each slot's row.
    "_sort": "(Tensor index, int experts) -> (Tensor, Tensor, Tensor)",
    # The sum of each token's rows.
    "_combine": "(Tensor rows, Tensor row_of_slot) -> Tensor",
    # A whole layer.
    "_experts": "(Tensor x, Tensor gate_up, Tensor? gate_up_bias, Tensor? gate_up_scale, "
    f"{_quantised('gate_up')}, Tensor down, Tensor? down_bias, Tensor? down_scale, "
    f"{_quantised('down')}, Tensor top_k_index, Tensor top_k_weights, "
    "int gate, int interleaved, float limit, float slope, float offset, int flags) -> Tensor",
}

_operators = torch.library.Library("gemmgen", "FRAGMENT")
for _name, _schema in _SCHEMAS.items():
    _operators.define(_name + _schema, tags=(torch.Tag.needs_fixed_stride_order,))
    _operators.impl(_name, torch.library.fallthrough_kernel, "Autograd")

gemm = torch.ops.gemmgen._gemm.default
linear = torch.ops.gemmgen._linear.default
quantised_linear = torch.ops.gemmgen._quantised_linear.default
quantise_rows = torch.ops.gemmgen._quantise_rows.default
quantise_blocks = torch.ops.gemmgen._quantise_blocks.default
stacked = torch.ops.gemmgen._stacked.default
split = torch.ops.gemmgen._split.default
grouped = torch.ops.gemmgen._grouped.default
sort = torch.ops.gemmgen._sort.default
combine = torch.ops.gemmgen._combine.default
experts = torch.ops.gemmgen._experts.default


_warn = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(
    lambda message: warnings.warn(message.decode(), stacklevel=2)
)


def implement(key: str) -> None:
    problem = _library.load().gemmgen_implement_operators(key.encode(), _warn)
    if problem:
        raise ImportError(f"gemmgen cannot join PyTorch {torch.__version__}: {problem.decode()}")


if torch.version.cuda:
    implement("CUDA")

_EXCEPTIONS = {
    kind.__name__: kind
    for kind in (ValueError, TypeError, torch.OutOfMemoryError, _library.GemmgenError)
}


def intended(error: RuntimeError) -> Exception:
    """C can raise only RuntimeError, so its message starts with the class that it means."""
    name, _, message = str(error).partition(": ")
    return _EXCEPTIONS[name](message) if name in _EXCEPTIONS else error


def run(operator: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return operator(*arguments)
    except RuntimeError as error:
        raise intended(error) from None


def attempt(operator: Callable[..., Any], *arguments: Any) -> Any:
    """None if it declines the arguments. Another way may serve them, or name the mistake better."""
    try:
        return operator(*arguments)
    except RuntimeError as error:
        meant = intended(error)
        if isinstance(meant, _library.GemmgenError):
            raise meant from None
        return None


def _new_output(input: torch.Tensor, columns: int, codes: list[int]) -> torch.Tensor:
    gated = _steps.is_gated([code for code in codes if code])
    return input.new_empty((*input.shape[:-1], columns // 2 if gated else columns))


def _width(weight: torch.Tensor | None) -> int:
    return 0 if weight is None else weight.shape[0]


def _columns_of(b: torch.Size) -> int:
    """Only the codes of quantised weights are a matrix."""
    return b[0 if len(b) == 2 else 2]


def _describe_rows(input: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    scales = input.new_empty((*input.shape[:-1], 1), dtype=torch.float32)
    return input.new_empty(input.shape, dtype=torch.int8), scales


def _describe_blocks(input: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    sizes = -(-input.shape[-1] // _library.SCALE_BLOCK), math.prod(input.shape[:-1])
    codes = input.new_empty(input.shape, dtype=torch.float8_e4m3fn)
    return codes, input.new_empty(sizes, dtype=torch.float32)


def _describe_gemm(a: torch.Tensor, b: torch.Tensor, *rest: Any) -> torch.Tensor:
    ops, _, out_dtype = rest[3:6]
    output = _new_output(a, _columns_of(b.shape), list(ops.to_bytes(_library.MAX_STEPS, "little")))
    return output.to(list(_library.DTYPES)[out_dtype - 1])


def _describe_linear(input: torch.Tensor, weight: torch.Tensor, *rest: Any) -> torch.Tensor:
    _, _, activation, by_rows, _ = rest
    n, k = reversed(weight.shape) if by_rows else weight.shape
    torch._check(input.shape[-1] == k, lambda: "the input and the weight cannot be multiplied")
    return _new_output(input, n, [activation])


def _describe_stacked(input: torch.Tensor, *rest: Any) -> torch.Tensor:
    return _new_output(input, sum(map(_width, rest[:6:2])), [rest[-1]])


def _describe_split(input: torch.Tensor, *rest: Any) -> tuple[torch.Tensor, ...]:
    widths = [_width(weight) for weight in rest[:6:2]]
    outputs = _new_output(input, sum(widths), []).split(widths, -1)
    return tuple(each.contiguous() if rest[-1] else each for each in outputs)


def _describe_grouped(a: torch.Tensor, b: torch.Tensor, *rest: Any) -> torch.Tensor:
    ends, gather, _, out_dtype, _ = rest
    sizes = ((a if gather is None else gather).shape[0], b.shape[-1])
    dtype = list(_library.DTYPES)[out_dtype - 1]
    return a.new_empty((ends.shape[0], *sizes) if b.dim() == 2 else sizes, dtype=dtype)


def _describe_sort(index: torch.Tensor, count: int) -> tuple[torch.Tensor, ...]:
    shapes = (count,), (index.numel(),), index.shape
    return tuple(index.new_empty(shape, dtype=torch.int32) for shape in shapes)


def _count_grouped(a: torch.Size, b: torch.Size, *rest: Any, **_: object) -> int:
    return 2 * int((rest[1] or a)[0]) * a[1] * b[-1]


def _count_experts(x: torch.Size, gate_up: torch.Size, *rest: Any, **_: object) -> int:
    return 3 * int(math.prod(rest[11])) * gate_up[1] * x[1]


def count_product(a: torch.Size, b: torch.Size, *_: object, **__: object) -> int:
    return 2 * math.prod(a) * _columns_of(b)


def _count_linear(input: torch.Size, weight: torch.Size, *_: object, **__: object) -> int:
    return 2 * math.prod(input[:-1]) * math.prod(weight)


def _count_stacked(input: torch.Size, *rest: Any, **_: object) -> int:
    return sum(_count_linear(input, weight) for weight in rest[:6:2] if weight is not None)


torch.library.register_fake(gemm, _describe_gemm)
torch.library.register_fake(linear, _describe_linear)
torch.library.register_fake(
    quantised_linear, lambda input, _, codes, *rest: _new_output(input, codes.shape[0], [])
)
torch.library.register_fake(quantise_rows, _describe_rows)
torch.library.register_fake(quantise_blocks, _describe_blocks)
register_flop_formula(torch.ops.gemmgen._quantised_linear)(
    lambda input, _, codes, *rest, **keywords: 2 * math.prod(input) * codes[0]
)
torch.library.register_fake(stacked, _describe_stacked)
torch.library.register_fake(split, _describe_split)
torch.library.register_fake(grouped, _describe_grouped)
torch.library.register_fake(sort, _describe_sort)
torch.library.register_fake(
    combine, lambda rows, slots: rows.new_empty(slots.shape[0], rows.shape[1])
)
torch.library.register_fake(experts, lambda x, *_: x.new_empty(x.shape))
register_flop_formula(torch.ops.gemmgen._grouped)(_count_grouped)
register_flop_formula(torch.ops.gemmgen._experts)(_count_experts)
register_flop_formula(torch.ops.gemmgen._gemm)(count_product)
register_flop_formula(torch.ops.gemmgen._linear)(_count_linear)
register_flop_formula([torch.ops.gemmgen._stacked, torch.ops.gemmgen._split])(_count_stacked)
