"""A product with quantised weights, and its input's gradient."""

import math
from typing import Any

import torch
from torch import Tensor

from gemmgen import _device, _native, _op, _steps
from gemmgen._packed import Packed
from gemmgen._settings import NARROW, learns


def serves(weight: Packed, dtype: torch.dtype) -> bool:
    return dtype in NARROW and weight.dtype in (None, dtype)


def check(input: Tensor, weight: Packed, name: str = "the weight") -> None:
    if not _device.serves(input):
        raise ValueError(f"gemmgen needs CUDA tensors; the input is on {input.device}")
    if weight.codes.device != input.device:
        raise ValueError(f"{name} is on {weight.codes.device}, but the input on {input.device}")
    if input.dtype not in NARROW:
        raise TypeError(f"the input is {input.dtype}; quantised weights take bfloat16 or float16")
    if not serves(weight, input.dtype):
        cure = f"; its .to({input.dtype}) rounds the scales" * (weight.format == "int4")
        raise TypeError(f"the input is {input.dtype}, but {name} is for {weight.dtype}{cure}")


def _by_blocks(input: Tensor, weight: Packed, bias: Tensor | None, flags: int) -> Tensor:
    codes, scales = quantize_blocks(input.reshape(math.prod(input.shape[:-1]), weight.in_features))
    steps = _steps.Steps()
    if bias is not None:
        steps.add("bias", bias.detach().view(1, 1, -1))
    output: Tensor = (_op.gemm if torch.compiler.is_compiling() else _op.run)(
        codes[None],
        weight.codes.mT[None],
        [given.tensor for given in steps.inputs],
        scales,
        weight.scales.mT,
        None,
        steps.codes,
        steps.params,
        [given.extent for given in steps.inputs],
        [False] * len(steps.inputs),
        input.dtype,
        1.0,
        flags,
        "",
    )
    return output.view(*input.shape[:-1], weight.shape[0])


def _bare(input: Tensor, weight: Packed, bias: Tensor | None, flags: int) -> Tensor:
    if weight.by_blocks:
        return _by_blocks(input, weight, bias, flags)
    parts = weight.codes, weight.scales, weight.zero_points, weight.span
    output: Tensor = _native.run(_native.quantised_linear, input, bias, *parts, flags)
    return output


class _Recorded(torch.autograd.Function):
    """Keeps neither the input nor a 16-bit copy of the weight."""

    @staticmethod
    def forward(ctx: Any, input: Tensor, bias: Tensor | None, weight: Packed, flags: int) -> Tensor:
        ctx.weight = weight
        return _bare(input, weight, bias, flags)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        of_input, of_bias = ctx.needs_input_grad[:2]
        return (
            grad @ ctx.weight.dequantize(grad.dtype) if of_input else None,
            grad.reshape(-1, grad.shape[-1]).sum(0) if of_bias else None,
            None,
            None,
        )


def run(input: Tensor, weight: Packed, bias: Tensor | None, flags: int) -> Tensor:
    # The operator sees only whole blocks of K.
    if not input.dim() or input.shape[-1] != weight.in_features:
        raise ValueError(
            f"the shapes {tuple(input.shape)} and {tuple(weight.shape)} cannot be multiplied"
        )
    if not learns(input, bias):
        return _bare(input, weight, bias, flags)
    output: Tensor = _Recorded.apply(input, bias, weight, flags)
    return output


def _rounded(operator: Any, input: Tensor) -> tuple[Tensor, Tensor]:
    if not _device.serves(input):
        raise ValueError(f"gemmgen needs CUDA tensors; the input is on {input.device}")
    if input.dtype not in NARROW:
        raise TypeError(f"the input is {input.dtype}; it must be bfloat16 or float16")
    codes, scales = _native.run(operator, input.detach())
    return codes, scales


def quantize_rows(input: Tensor) -> tuple[Tensor, Tensor]:
    """Rounds a 16-bit [..., K] to int8, with a float32 scale of [..., 1] for each row."""
    return _rounded(_native.quantise_rows, input)


def quantize_blocks(input: Tensor) -> tuple[Tensor, Tensor]:
    """Rounds a 16-bit [..., K] to float8_e4m3fn, with a float32 scale for each 128 of a row."""
    codes, scales = _rounded(_native.quantise_blocks, input)
    return codes, scales.mT.view(*input.shape[:-1], scales.shape[0])
