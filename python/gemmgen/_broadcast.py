"""The epilogue's tensors, broadcast as PyTorch would broadcast them against the product."""

import inspect
import warnings
from dataclasses import dataclass

import torch

from gemmgen import _steps


@dataclass(frozen=True)
class Output:
    """The value that a step works on."""

    leading: tuple[int, ...]
    width: int
    squeezed: bool  # B is a vector, so the user sees no dimension for the one column.

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.leading, self.width)


def _fits(tensor: torch.Tensor, shape: tuple[int, ...]) -> bool:
    return tensor.dim() <= len(shape) and all(
        tensor.shape[dim] == 1 or tensor.shape[dim] == shape[dim] for dim in range(-tensor.dim(), 0)
    )


def _varies_by_row(tensor: torch.Tensor) -> bool:
    return any(size != 1 for size in tensor.shape[:-1])


def _warn_the_caller(message: str) -> None:
    """Functions and compiled kernels get here through different numbers of our own frames."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def _align(given: _steps.Input, output: Output) -> torch.Tensor:
    """The tensor with a last dimension for the columns."""
    tensor, by_row = given.tensor, given.extent == _steps.PER_ROW
    lists_rows = by_row and (tensor.shape[-1:] != (1,) or tensor.shape == output.leading)
    aligned = tensor.unsqueeze(-1) if output.squeezed or lists_rows else tensor
    if given.extent in (_steps.SCALAR, _steps.PER_COLUMN) and not _varies_by_row(aligned):
        aligned = aligned.reshape(-1)
    if _fits(aligned, output.shape):
        return aligned
    # Programs may rely on two forms that PyTorch would not take: a last dimension of 1 that is the
    # rows', and one for the column that a vector B does not give.
    seen = output.leading if output.squeezed else output.shape
    problem = (
        f"{given.name} has the shape {tuple(tensor.shape)}, which does not broadcast to {seen}"
    )
    other = tensor if output.squeezed else tensor.unsqueeze(-1)
    if (
        tensor.shape[-1:] != (1,)
        or not (output.squeezed or by_row)
        or not _fits(other, output.shape)
    ):
        raise ValueError(problem)
    if not torch.compiler.is_compiling():
        meant = tuple(other.shape[:-1] if output.squeezed else other.shape)
        _warn_the_caller(f"{problem}; it is taken as {meant}, so give it that shape")
    return other


def spread(given: _steps.Input, output: Output, may_widen: bool) -> _steps.Input:
    """A view with the output's leading dimensions if it goes by rows, and else a vector.

    `may_widen` lets a bias that varies by row be a matrix.
    """
    tensor, extent = _align(given, output), given.extent
    if may_widen and given.name == "bias" and _varies_by_row(tensor):
        extent = _steps.MATRIX
    width = output.width if extent in (_steps.PER_COLUMN, _steps.MATRIX) else 1
    if extent in (_steps.PER_ROW, _steps.MATRIX):
        tensor = tensor.expand(*output.leading, width)
    elif _varies_by_row(tensor) or not _fits(tensor, (width,)):
        takes = "one value for each column" if extent == _steps.PER_COLUMN else "a single value"
        raise ValueError(
            f"{given.name} has the shape {tuple(given.tensor.shape)}, but takes {takes}"
        )
    else:
        tensor = tensor.expand(width)
    return _steps.Input(given.name, tensor, extent, given.after_gate)
