"""Rounding 16-bit weights to the nearest value of a quantised format."""

import dataclasses
import itertools

import torch
from torch import Tensor

from gemmgen import _packed
from gemmgen._packed import Packed

_AT_ONCE = 1 << 24  # Values. The FP32 copies of more would take much of the memory that is saved.


def _in_groups(weight: Tensor, span: int) -> Tensor:
    return torch.unflatten(_packed.padded(weight.float(), span), -1, (-1, span))


def _to_int4(weight: Tensor, span: int, zero_points: bool) -> Packed:
    groups = _in_groups(weight, span or weight.shape[-1])
    low, high = groups.amin(-1, True).clamp(max=0), groups.amax(-1, True).clamp(min=0)
    # Without zero points, the largest magnitude gets the code that has no counterpart: -8.
    steps = (high - low) / 15 if zero_points else torch.where(high > -low, high, low) / -8
    scales = steps.to(weight.dtype)
    divisors = torch.where(scales == 0, 1, scales.float())
    zero = (-low / divisors).round().clamp(0, 15) if zero_points else 8
    codes = ((groups / divisors).round() + zero).clamp(0, 15).to(torch.uint8)
    return _packed.from_nibbles(
        "int4",
        codes.flatten(-2)[..., : weight.shape[-1]],
        scales[..., 0],
        zero[..., 0].to(torch.uint8) if isinstance(zero, Tensor) else None,
        span,
    )


def _to_mxfp4(weight: Tensor) -> Packed:
    groups = _in_groups(weight, _packed.BLOCK)
    # The least power of two under which the largest value rounds to at most 6.
    exponents = torch.frexp(groups.abs().amax(-1, True) / 7)[1].clamp(-126, 125)
    sizes = torch.ldexp(groups.abs(), -exponents)
    codes = (groups < 0).to(torch.uint8) * 8
    for code, (below, above) in enumerate(itertools.pairwise(_packed.E2M1)):
        middle = (below + above) / 2
        codes += sizes >= middle if code % 2 else sizes > middle  # Ties go to the even code.
    return _packed.from_nibbles(
        "mxfp4",
        codes.flatten(-2)[..., : weight.shape[-1]],
        (exponents[..., 0] + 127).to(torch.uint8),
        None,
        _packed.BLOCK,
    )


def _to_bytes(weight: Tensor, dtype: torch.dtype) -> Packed:
    largest = 127 if dtype is torch.int8 else 448
    scales = (weight.abs().amax(-1, True).float() / largest).clamp(min=1e-30)
    values = (weight / scales).clamp(-largest, largest)
    return _packed.from_bytes((values.round() if dtype is torch.int8 else values).to(dtype), scales)


def _joined(parts: list[Packed], dims: tuple[int, int]) -> Packed:
    """Along these dimensions of the codes, and of the scales."""
    zero_points = [part.zero_points for part in parts if part.zero_points is not None]
    return dataclasses.replace(
        parts[0],
        codes=torch.cat([part.codes for part in parts], dims[0]),
        scales=torch.cat([part.scales for part in parts], dims[1]),
        zero_points=torch.cat(zero_points, dims[1]) if zero_points else None,
    )


def check_options(format: str, group_size: int | None, zero_points: bool) -> None:
    if format not in _packed.FORMATS:
        raise ValueError(f"format is {format!r}; it takes {', '.join(_packed.FORMATS)}")
    if format != "int4" and (zero_points or group_size is not None):
        raise ValueError(f"only int4 has a group_size and zero_points to choose, not {format}")
    _packed.check_span(group_size or 0, 1 << 31)


def why_not(weight: Tensor, format: str) -> str | None:
    if weight.dtype not in (torch.bfloat16, torch.float16):
        return f"its weight is {weight.dtype}, not bfloat16 or float16"
    if format == "mxfp4" and weight.dtype is not torch.bfloat16:
        return "mxfp4 needs bfloat16, for its range"
    if weight.dim() not in (2, 3) or not weight.numel():
        return f"its weight is {list(weight.shape)}, not [N, K] or [experts, N, K]"
    if not weight.is_meta and not all(bound.isfinite() for bound in weight.aminmax()):
        return "its weight has NaN or Inf"
    return None


@torch.no_grad()
def rounded(weight: Tensor, format: str, group_size: int | None, zero_points: bool) -> Packed:
    """For a weight and options that are sound."""
    if weight.numel() > _AT_ONCE and len(weight) > (1 if weight.dim() == 3 else 16):
        half = len(weight) // 2 if weight.dim() == 3 else -(-len(weight) // 32) * 16
        parts = [
            rounded(part, format, group_size, zero_points)
            for part in (weight[:half], weight[half:])
        ]
        return _joined(parts, (0, 0 if weight.dim() == 3 else 1))
    if format == "int4":
        span = _packed.check_span(128 if group_size is None else group_size, weight.shape[-1])
        return _to_int4(weight, span, zero_points)
    return _to_mxfp4(weight) if format == "mxfp4" else _to_bytes(weight, _packed.BYTE_TYPES[format])
