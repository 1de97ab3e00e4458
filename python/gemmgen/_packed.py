"""Quantised weights, as the kernels read them."""

import dataclasses
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

FORMATS = ("int4", "mxfp4", "e4m3", "i8")
BYTE_TYPES = {"e4m3": torch.float8_e4m3fn, "i8": torch.int8}
E2M1 = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)
BLOCK, SPAN_COLUMNS = 32, 16


def padded(tensor: Tensor, multiple: int, value: int = 0) -> Tensor:
    return F.pad(tensor, (0, -tensor.shape[-1] % multiple), value=value)


def nibbles_of(words: Tensor) -> Tensor:
    """Along the last dimension, from each word's lowest."""
    as_bytes = words.contiguous().view(torch.uint8)
    return torch.stack((as_bytes & 15, as_bytes >> 4), -1).flatten(-2)


@dataclass(frozen=True, eq=False, repr=False)
class Packed:
    """A quantised weight of [N, K], or with one more dimension in front a stack of experts'."""

    format: str
    in_features: int
    span: int  # The values of a row that share a scale; 0 for all.
    codes: Tensor  # In 4 bits, in the order of gemmgen_packed_place.
    scales: Tensor  # [spans, N]. In 4 bits, N is padded to 16s. By blocks, 128 rows share one.
    zero_points: Tensor | None = None

    @property
    def shape(self) -> torch.Size:
        return torch.Size((*self.codes.shape[:-1], self.in_features))

    @property
    def has_spans(self) -> bool:
        return self.format not in BYTE_TYPES

    @property
    def by_blocks(self) -> bool:
        """FP8 with a scale for each 128 x 128, which takes inputs that are rounded likewise."""
        return not self.has_spans and self.span != 0

    @property
    def dtype(self) -> torch.dtype | None:
        """That the input must have. None if either 16-bit type will do."""
        return {"int4": self.scales.dtype, "mxfp4": torch.bfloat16}.get(self.format)

    @property
    def nbytes(self) -> int:
        parts = self.codes, self.scales, self.zero_points
        return sum(part.nbytes for part in parts if part is not None)

    def __repr__(self) -> str:
        return f"<gemmgen.Packed {list(self.shape)} in {self.describe()} on {self.codes.device}>"

    def describe(self) -> str:
        groups = f", groups of {self.span}" if self.span and self.format == "int4" else ""
        groups += f", blocks of {self.span} x {self.span}" * self.by_blocks
        return self.format + groups + ", zero points" * (self.zero_points is not None)

    def to(
        self, device: torch.device | str | None = None, dtype: torch.dtype | None = None
    ) -> "Packed":
        """`dtype` rounds int4's scales for inputs of that type."""
        if isinstance(device, torch.dtype):
            device, dtype = None, device
        return dataclasses.replace(
            self,
            codes=self.codes.to(device),
            scales=self.scales.to(device, dtype if self.format == "int4" else None),
            zero_points=None if self.zero_points is None else self.zero_points.to(device),
        )

    def dequantize(self, dtype: torch.dtype | None = None) -> Tensor:
        """The values that the kernels multiply by."""
        rows, dtype = self.codes.shape[-2], dtype or self.dtype or torch.bfloat16
        if self.by_blocks:
            spread = self.scales.mT.repeat_interleave(self.span, 0).repeat_interleave(self.span, 1)
            return (self.codes.float() * spread[:rows, : self.in_features]).to(dtype)
        if not self.has_spans:
            return (self.codes.float() * self.scales.mT).to(dtype)
        nibbles = nibbles_of(self.codes).unflatten(-1, (-1, 4, 2, 4)).movedim(-1, -3).flatten(-4)
        span = self.span or nibbles.shape[-1]
        codes = padded(nibbles, span).unflatten(-1, (-1, span))
        scales = self.scales.mT[..., :rows, :, None]
        if self.format == "mxfp4":
            size = (codes & 7).to(torch.bfloat16)
            values = torch.where(size < 5, size / 2, torch.where(size < 7, size - 2, 6.0))
            values = torch.where(codes > 7, -values, values)
            scales = scales.view(torch.float8_e8m0fnu).to(torch.bfloat16)
        else:
            zero = 8 if self.zero_points is None else self.zero_points.mT[..., :rows, :, None]
            values = codes.to(scales.dtype) - zero
        return (values * scales).flatten(-2)[..., : self.in_features].to(dtype)


def from_nibbles(
    format: str, nibbles: Tensor, scales: Tensor, zero_points: Tensor | None, span: int
) -> Packed:
    """`nibbles` is [N, K] in uint8, and the next two are [N, spans]."""

    def by_spans(tensor: Tensor) -> Tensor:
        return padded(tensor.mT, SPAN_COLUMNS).contiguous()

    blocks = padded(nibbles, BLOCK, 8 if format == "int4" else 0).unflatten(-1, (-1, 4, 4, 2))
    low, high = blocks.movedim(-3, -1).flatten(-4).unflatten(-1, (-1, 2)).unbind(-1)
    return Packed(
        format,
        nibbles.shape[-1],
        span,
        (low | high << 4).contiguous(),
        by_spans(scales),
        None if zero_points is None else by_spans(zero_points),
    )


def from_bytes(codes: Tensor, scales: Tensor) -> Packed:
    """`scales` is [N, 1], or has one element."""
    format = next(name for name, dtype in BYTE_TYPES.items() if dtype is codes.dtype)
    lines = scales.float().expand(*codes.shape[:-1], 1).mT.contiguous()
    return Packed(format, codes.shape[-1], 0, codes.contiguous(), lines)


def check_span(span: int, k: int) -> int:
    """Gives 0 for one that holds a whole row."""
    if span >= k or span in (0, -1):
        return 0
    if span < BLOCK or span & (span - 1):
        raise ValueError(f"groups of {span} are not served; they take 32, 64, 128 or a whole row")
    return span
