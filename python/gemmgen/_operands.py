"""PyTorch tensors as the C library sees them. It cannot see sizes, so they are checked here."""

import math

import torch

from gemmgen import _device, _library


class Operands:
    """Describes the tensors of one call, and keeps alive any copies that this takes."""

    def __init__(self, device: torch.device) -> None:
        if not _device.serves(device):
            raise ValueError(f"gemmgen needs CUDA tensors; a is on {device}")
        self.device = device
        self.copies: dict[str, torch.Tensor] = {}

    def _check(self, name: str, tensor: torch.Tensor, shape: tuple[int, ...]) -> None:
        if tensor.device != self.device:
            raise ValueError(f"{name} is on {tensor.device}, but a is on {self.device}")
        if tensor.shape != shape:
            raise ValueError(f"{name} has the shape {tuple(tensor.shape)}, not {shape}")

    def _copy(self, name: str, tensor: torch.Tensor) -> torch.Tensor:
        self.copies[name] = tensor.clone(memory_format=torch.contiguous_format)
        return self.copies[name]

    def matrix(
        self,
        name: str,
        tensor: torch.Tensor,
        shape: tuple[int, int, int],
        *,
        layout: int = _library.ROW_MAJOR,
        turnable: bool = False,
    ) -> _library.Tensor:
        """`layout` is the one to prefer where a side of 1 makes both true."""
        self._check(name, tensor, shape)
        dtype = _library.dtype_code(name, tensor.dtype)
        for order in (layout, 1 - layout) if turnable else (layout,):
            outer, inner = (2, 1) if order == _library.COLUMN_MAJOR else (1, 2)
            ld = tensor.stride(outer) if shape[outer] > 1 else shape[inner]
            if (shape[inner] <= 1 or tensor.stride(inner) == 1) and ld >= shape[inner]:
                return _library.Tensor(tensor.data_ptr(), dtype, order, ld, tensor.stride(0))
        tensor = self._copy(name, tensor)
        return _library.Tensor(tensor.data_ptr(), dtype, _library.ROW_MAJOR, 0, tensor.stride(0))

    def scalar(self, name: str, tensor: torch.Tensor) -> int:
        self._check_scale(name, tensor, (1,) * tensor.dim())
        return tensor.data_ptr()

    def _check_scale(self, name: str, tensor: torch.Tensor, shape: tuple[int, ...]) -> None:
        self._check(name, tensor, shape)
        if tensor.dtype != torch.float32:
            raise TypeError(f"{name} is {tensor.dtype}; scales are float32")

    def scales(
        self, name: str, tensor: torch.Tensor | None, lines: int, k: int, lines_in_block: int
    ) -> _library.Scales:
        """`tensor` is [lines or groups of lines, blocks of K], and its shape tells its kind."""
        if tensor is None:
            return _library.Scales()
        if tensor.numel() == 1:
            return _library.Scales(self.scalar(name, tensor), _library.PER_TENSOR)
        blocks = (math.ceil(lines / lines_in_block), math.ceil(k / _library.SCALE_BLOCK))
        if tensor.shape not in ((lines, 1), blocks):
            raise ValueError(
                f"{name} needs 1 scale, {lines} (one for each line), or {blocks[0]} x {blocks[1]} "
                f"(for blocks of {lines_in_block} x 128); "
                f"it has {' x '.join(map(str, tensor.shape))}"
            )
        self._check_scale(name, tensor, tuple(tensor.shape))
        by_lines = tensor.shape == (lines, 1)
        if tensor.stride(0) != 1 if by_lines else not any(tensor.stride()):
            tensor = self._copy(name, tensor)
        if by_lines:
            return _library.Scales(tensor.data_ptr(), _library.PER_LINE)
        return _library.Scales(tensor.data_ptr(), _library.PER_BLOCK, *tensor.stride())
