"""The fusion of a whole two-layer block, for training."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from gemmgen import _fusions, _library, _mlp, _modules, _settings, _stacking
from gemmgen._fusions import Activated, Fusion

# With fewer, the block's tall tiles leave SMs idle and its Python outweighs what it saves.
LEAST_TOKENS = 1024


def _parameters_of(owner: nn.Module, name: str) -> tuple[Tensor, Tensor | None] | None:
    """The weight as [N, K], and the bias."""
    layer = _fusions.replaceable_layer(owner, name)
    weight = layer._parameters.get("weight") if layer is not None else None
    if layer is None or weight is None or "bias" not in layer._parameters:
        return None
    if not _settings.is_ordinary(weight) or weight.dim() != 2:
        return None
    if _modules.flags_of(layer, weight) & _library.BATCH_INVARIANT:
        return None
    return weight if isinstance(layer, nn.Linear) else weight.t(), layer._parameters["bias"]


def _as_one_layer(layers: list[Any]) -> tuple[Tensor, Tensor | None] | None:
    if len(layers) == 1:
        return layers[0]  # type: ignore[no-any-return]
    (gate, gate_bias), (up, up_bias) = layers
    if gate.shape != up.shape or (gate_bias is None) != (up_bias is None):
        return None
    weight = _stacking.joined([gate, up])
    bias = None if gate_bias is None else torch.cat([gate_bias, up_bias])
    return None if weight is None else (weight, bias)


@dataclass(frozen=True)
class Block(Fusion):
    """down(first(x)), which is gemmgen.mlp while it records a gradient."""

    first: Activated
    down: str

    def holds(self, owner: nn.Module, input: Tensor) -> bool:
        return self.first.holds(owner, input)

    def _as_mlp(self, owner: nn.Module, input: Tensor) -> Tensor | None:
        if not (
            torch.is_grad_enabled()
            and _fusions.may_replace_calls()
            and _settings.is_ordinary(input)
            and not _settings.is_transformed()
            and input.shape[:-1].numel() >= LEAST_TOKENS
            and self.first.activation.holds(owner)
        ):
            return None
        *layers, down = (_parameters_of(owner, name) for name in (*self.layers, self.down))
        up = _as_one_layer(layers) if all(layers) else None
        if up is None or down is None or not _mlp.has_shapes(input, *up, *down, self.first.step):
            return None
        return _mlp.fused([input, up[0], down[0], up[1], down[1]], self.first.step)

    def __call__(self, owner: nn.Module, input: Tensor) -> Any:
        output = self._as_mlp(owner, input)
        return getattr(owner, self.down)(self.first(owner, input)) if output is None else output

    def describe(self, owner: nn.Module) -> str:
        return self.first.describe(owner)
