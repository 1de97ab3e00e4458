"""Reading one layer's tensors, as the formats of quantised checkpoints have them."""

import warnings
from collections.abc import Mapping

import torch
from torch import Tensor

from gemmgen import _library, _packed
from gemmgen._packed import Packed, nibbles_of

Tensors = Mapping[str, Tensor]

OWN = ("packing", "codes", "scales", "zero_points")
# All that a layer of these formats may hold, but for its bias.
KEYS = frozenset(
    {"weight", "weight_packed", "weight_scale", "weight_zero_point", "weight_shape", "weight_g_idx"}
    | {"weight_global_scale", "input_global_scale", "input_scale", "input_zero_point"}
    | {"weight_scale_inv", "qweight", "qzeros", "scales", "g_idx", "compressed", "bitmask"}
    | {"activation_scale"}
    | {f"weight_{part}" for part in OWN}
)
_REFUSED = {
    "weight_global_scale": "NVFP4",
    "bitmask": "sparse weights",
}
_MARKS = {
    "weight_packing",
    "weight_packed",
    "weight_scale",
    "weight_scale_inv",
    "qweight",
    *_REFUSED,
}
_AWQ_COLUMNS = [0, 4, 1, 5, 2, 6, 3, 7]  # The nibble that holds each of eight columns.


def is_quantised(tensors: Tensors) -> bool:
    return not _MARKS.isdisjoint(tensors)


def _part(tensors: Tensors, name: str, dtypes: tuple[torch.dtype, ...], *shape: int) -> Tensor:
    """A size of -1 stands for any."""
    if name not in tensors:
        raise ValueError(f"{name} is missing")
    tensor = tensors[name].detach()
    if tensor.dtype not in dtypes:
        raise ValueError(f"{name} is {tensor.dtype}; it must be {' or '.join(map(str, dtypes))}")
    if (
        not tensor.numel()
        or tensor.dim() != len(shape)
        or any(wanted not in (-1, size) for wanted, size in zip(shape, tensor.shape, strict=True))
    ):
        wanted = ", ".join("any" if size < 0 else str(size) for size in shape)
        raise ValueError(f"{name} is {list(tensor.shape)}; it must be [{wanted}]")
    return tensor


_FLOATS = (torch.bfloat16, torch.float16, torch.float32)
_WORDS, _BYTES = (torch.int32,), (torch.uint8,)


def _span_of(k: int, groups: int, group_size: int | None, g_idx: Tensor | None) -> int:
    ordered = g_idx is not None and not g_idx.is_meta and bool((g_idx >= 0).all())
    if group_size is None and ordered and g_idx is not None:
        group_size = int((g_idx == 0).sum())
    if group_size is None:  # The last group may be short.
        group_size = k // groups if k % groups == 0 else 1 << (k // groups).bit_length()
    span = _packed.check_span(group_size, k)
    if -(-k // (span or k)) != groups:
        raise ValueError(f"{groups} scales do not fit a row of {k} in groups of {span or k}")
    if ordered and g_idx is not None:
        in_order = torch.arange(k, device=g_idx.device) // (span or k)
        if g_idx.shape != in_order.shape or not (g_idx == in_order).all():
            raise ValueError("act-order is not served: g_idx mixes the groups along K")
    return span


def _read_mxfp4(codes: Tensor, scales: Tensor) -> Packed:
    return _packed.from_nibbles("mxfp4", nibbles_of(codes), scales, None, _packed.BLOCK)


def _read_blocks(tensors: Tensors) -> Packed:
    blocks = _part(
        tensors, "blocks", _BYTES, *[-1] * min(3, max(2, tensors["blocks"].dim() - 1)), 16
    )
    return _read_mxfp4(blocks.flatten(-2), _part(tensors, "scales", _BYTES, *blocks.shape[:-1]))


def _blocks_in(codes: Tensor) -> tuple[int, ...]:
    return tuple(-(-size // _library.SCALE_BLOCK) for size in codes.shape)


def _by_blocks(codes: Tensor, scales: Tensor) -> Packed:
    """`scales` is [blocks of K, blocks of N]."""
    k = codes.shape[1]
    if k % 16:
        raise ValueError(f"FP8 with block scales needs rows of a multiple of 16, not {k}")
    return Packed("e4m3", k, _library.SCALE_BLOCK, codes.contiguous(), scales.float().contiguous())


def _read_bytes(codes: Tensor, tensors: Tensors) -> Packed:
    name = "weight_scale_inv" if "weight_scale_inv" in tensors else "weight_scale"
    scales = tensors.get(name)  # Under either name, it multiplies the codes.
    if scales is None or not scales.is_floating_point():
        raise ValueError(f"{name} is missing, or is no float")
    if scales.numel() != 1 and scales.shape not in ((len(codes),), (len(codes), 1)):
        if codes.dtype is torch.float8_e4m3fn and scales.shape == _blocks_in(codes):
            return _by_blocks(codes, scales.detach().mT)
        raise ValueError(
            "8-bit weights in groups or blocks are not served, but for FP8 in blocks of 128 x 128: "
            f"{name} is {list(scales.shape)}"
        )
    if "weight_zero_point" in tensors and tensors["weight_zero_point"].float().any():
        raise ValueError("8-bit weights with zero points are not served")
    return _packed.from_bytes(codes, scales.detach().reshape(-1, 1))


def _read_compressed(tensors: Tensors, group_size: int | None) -> Packed:
    words = _part(tensors, "weight_packed", _WORDS + _BYTES, -1, -1)
    if words.dtype is torch.uint8:
        shape = len(words), -(-words.shape[1] // 16)
        return _read_mxfp4(words, _part(tensors, "weight_scale", _BYTES, *shape))
    n, k = _part(tensors, "weight_shape", (torch.int64, torch.int32), 2).tolist()
    if words.shape == (n, -(-k // 4)) and k > 4:
        codes = (words.contiguous().view(torch.uint8)[:, :k] ^ 128).view(torch.int8)
        return _read_bytes(codes, tensors)
    if words.shape != (n, -(-k // 8)):
        raise ValueError(f"{32 * words.shape[1] // max(1, k)}-bit weights are not served")
    scales = tensors.get("weight_scale")
    if scales is not None and scales.numel() == 1:
        tensors = {**tensors, "weight_scale": scales.reshape(1, 1).expand(n, 1)}
    scales = _part(tensors, "weight_scale", _FLOATS, n, -1)
    span = _span_of(k, scales.shape[1], group_size, tensors.get("weight_g_idx"))
    zero_points = None
    if "weight_zero_point" in tensors:
        along_n = _part(tensors, "weight_zero_point", _WORDS, -(-n // 8), scales.shape[1])
        zero_points = nibbles_of(along_n.mT).mT[:n]
    return _packed.from_nibbles("int4", nibbles_of(words)[:, :k], scales, zero_points, span)


def _read_gptq_or_awq(tensors: Tensors, format: str | None, group_size: int | None) -> Packed:
    words = _part(tensors, "qweight", _WORDS, -1, -1)
    scales = _part(tensors, "scales", _FLOATS, -1, -1)
    groups, n = scales.shape
    zero_words = _part(tensors, "qzeros", _WORDS, groups, -1)
    if zero_words.shape[1] * 8 != n:
        raise ValueError(f"{32 * zero_words.shape[1] // n}-bit weights are not served")
    zero_points = nibbles_of(zero_words)
    if (format or ("gptq" if words.shape[1] == n else "awq")) == "awq":

        def in_order(nibbles: Tensor) -> Tensor:
            return torch.unflatten(nibbles, 1, (-1, 8))[..., _AWQ_COLUMNS].flatten(1)

        nibbles = in_order(nibbles_of(_part(tensors, "qweight", _WORDS, -1, n // 8))).mT
        zero_points = in_order(zero_points)
    else:
        nibbles = nibbles_of(_part(tensors, "qweight", _WORDS, -1, n).mT)
        if format != "gptq_v2":
            if (zero_points == 15).any():
                warnings.warn(
                    "a GPTQ zero point is stored as 15. gemmgen reads it as 0, and some readers as "
                    "16. If the checkpoint_format is gptq_v2, pass that as the format",
                    stacklevel=4,
                )
            zero_points = (zero_points + 1) & 15
    span = _span_of(nibbles.shape[1], groups, group_size, tensors.get("g_idx"))
    symmetric = bool((zero_points == 8).all())
    return _packed.from_nibbles(
        "int4", nibbles, scales.mT, None if symmetric else zero_points.mT, span
    )


def packing_of(weight: Packed) -> Tensor:
    """What a state dict needs beside the other tensors."""
    numbers = _library.PACKING_VERSION, _packed.FORMATS.index(weight.format), weight.in_features
    return torch.tensor([*numbers, weight.span], device="cpu")


def _read_own(tensors: Tensors) -> Packed:
    version, *rest = _part(tensors, "weight_packing", (torch.int64,), -1).tolist()
    if version != _library.PACKING_VERSION:
        raise ValueError(
            f"its packing has version {version}; this gemmgen reads {_library.PACKING_VERSION}"
        )
    if len(rest) != 3 or not 0 <= rest[0] < len(_packed.FORMATS) or rest[1] < 1 or rest[2] < 0:
        raise ValueError(f"weight_packing is damaged: {[version, *rest]}")
    format, k, span = _packed.FORMATS[rest[0]], rest[1], rest[2]
    leading = [-1] * (2 if "weight_codes" in tensors and tensors["weight_codes"].dim() == 3 else 1)
    if format == "e4m3" and span == _library.SCALE_BLOCK:
        codes = _part(tensors, "weight_codes", (torch.float8_e4m3fn,), -1, k)
        blocks = reversed(_blocks_in(codes))
        return _by_blocks(codes, _part(tensors, "weight_scales", (torch.float32,), *blocks))
    if format in _packed.BYTE_TYPES:
        codes = _part(tensors, "weight_codes", (_packed.BYTE_TYPES[format],), *leading, k)
        shape = *codes.shape[:-2], 1, codes.shape[-2]
        return Packed(
            format, k, 0, codes, _part(tensors, "weight_scales", (torch.float32,), *shape)
        )
    codes = _part(tensors, "weight_codes", _BYTES, *leading, -(-k // 32) * 16)
    shape = *codes.shape[:-2], -(-k // (span or k)), -(-codes.shape[-2] // 16) * 16
    scales = _part(tensors, "weight_scales", _FLOATS if format == "int4" else _BYTES, *shape)
    has_zeros = "weight_zero_points" in tensors
    zero_points = _part(tensors, "weight_zero_points", _BYTES, *shape) if has_zeros else None
    return Packed(format, k, span, codes, scales, zero_points)


def check_format(format: str | None) -> None:
    if format not in (None, "gptq", "gptq_v2", "awq"):
        raise ValueError(f"format is {format!r}; it takes gptq, gptq_v2 or awq, or can be left out")


def read(tensors: Tensors, format: str | None, group_size: int | None) -> Packed:
    check_format(format)
    for key, name in _REFUSED.items():
        if key in tensors:
            raise ValueError(f"{name} is not served, as {key} shows it to be")
    if "weight_packing" in tensors:
        return _read_own(tensors)
    if "qweight" in tensors:
        return _read_gptq_or_awq(tensors, format, group_size)
    if "weight_packed" in tensors:
        return _read_compressed(tensors, group_size)
    if "blocks" in tensors:
        return _read_blocks(tensors)
    if "weight_scale" in tensors or "weight_scale_inv" in tensors:
        codes = _part(tensors, "weight", tuple(_packed.BYTE_TYPES.values()), -1, -1)
        return _read_bytes(codes, tensors)
    raise ValueError(
        f"the tensors {sorted(tensors)} are of no known format; "
        "one of them must be weight_packed, weight_scale, qweight or blocks"
    )
