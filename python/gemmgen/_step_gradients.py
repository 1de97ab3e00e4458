"""Takes a gradient back through the epilogue, to the sums and to the steps' tensors."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from gemmgen import _forms, _settings, _steps

ADDITIONS = (_steps.code_of("bias"), _steps.code_of("residual"))

# Steps whose slope can be read from their result.
_FROM_RESULT: dict[int, Callable[[Tensor, Tensor], Tensor]] = {
    _steps.code_of("relu"): lambda grad, y: torch.ops.aten.threshold_backward(grad, y, 0),
    _steps.code_of("sigmoid"): torch.ops.aten.sigmoid_backward,
    _steps.code_of("tanh"): torch.ops.aten.tanh_backward,
}


@dataclass(frozen=True)
class Tail:
    """The scales, and the steps from the first that is no mere addition to the sums."""

    start: int
    codes: Sequence[int]
    params: Sequence[float]
    spec: str
    scaled: bool

    @property
    def needs_result(self) -> bool:
        return not self.scaled and len(self.codes) == 1 and self.codes[0] in _FROM_RESULT

    @property
    def needs_sums(self) -> bool:
        return self.scaled or bool(self.codes and not self.needs_result)

    def sums_dtype(self, dtypes: Sequence[torch.dtype]) -> torch.dtype:
        """For one activation, BF16 is what PyTorch has too, and moves a third of the bytes."""
        alone = len(self.codes) == 1 and self.codes[0] in _steps.ACTIVATIONS.values()
        narrow = alone and not self.scaled and all(each is torch.bfloat16 for each in dtypes)
        return torch.bfloat16 if narrow else torch.float32

    def from_result(self, grad: Tensor, result: Tensor) -> Tensor:
        return _FROM_RESULT[self.codes[0]](grad, result)

    def _apply(self, sums: Tensor, *tensors: Any) -> Tensor:
        *inputs, a_scale, b_scale, out_scale = tensors
        sums = sums if a_scale is None else sums * a_scale.reshape(-1, 1)
        sums = sums if b_scale is None else sums * b_scale.reshape(-1)
        result = _forms.apply(sums, self.codes, self.params, inputs, self.spec)
        return result if out_scale is None else result * out_scale.reshape(())

    def from_sums(
        self, grad: Tensor, tensors: Sequence[Tensor | None], wanted: Sequence[bool]
    ) -> list[Any]:
        """`tensors` are the sums, the steps' inputs and the three scales."""

        def spread(values: Sequence[Tensor], others: Sequence[Tensor | None]) -> list[Any]:
            left = iter(values)
            return [next(left) if w else other for w, other in zip(wanted, others, strict=True)]

        def function(*varied: Tensor) -> Tensor:
            return self._apply(*spread(varied, tensors)).to(grad.dtype)

        varied: tuple[Any, ...] = tuple(itertools.compress(tensors, wanted))
        if _settings.is_transformed():
            grads = torch.func.vjp(function, *varied)[1](grad)
        else:  # torch.func refuses hooks on saved tensors, as offloading sets them.
            vjp: Callable[..., Any] = torch.autograd.functional.vjp
            grads = vjp(function, varied, grad, create_graph=torch.is_grad_enabled())[1]
        return spread(grads, [None] * len(tensors))


def tail_of(
    codes: Sequence[int], params: Sequence[float], scales: Sequence[Tensor | None], spec: str
) -> Tail:
    scaled = any(scale is not None for scale in scales)
    start = 0 if scaled else len(list(itertools.takewhile(ADDITIONS.__contains__, codes)))
    return Tail(start, codes[start:], params[2 * start :], spec, scaled)
