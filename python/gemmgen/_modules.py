"""nn.Linear on gemmgen's kernels."""

import torch
from torch import nn

from gemmgen import _device
from gemmgen._functions import linear


class Linear(nn.Linear):
    """An nn.Linear that runs on gemmgen while its weight is on a GPU."""

    constant_weights: bool = False
    batch_invariant: bool = False

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        weight: torch.Tensor = self.weight
        if not _device.serves(weight.device):
            return super().forward(input)
        constant = self.constant_weights
        if torch.is_autocast_enabled(weight.device.type):
            dtype = torch.get_autocast_dtype(weight.device.type)
            constant = constant and weight.dtype == dtype  # A cast writes the weights afresh.
            input, weight = input.to(dtype), weight.to(dtype)
        return linear(
            input,
            weight,
            self.bias,
            constant_weights=constant,
            batch_invariant=self.batch_invariant,
        )


def swap_linear(
    model: nn.Module, *, constant_weights: bool = False, batch_invariant: bool = False
) -> int:
    """Makes a model's nn.Linear layers run on gemmgen, in place, and returns how many there are.

    Parameters, hooks, tied weights and the state dict stay as they are. Subclasses of nn.Linear are
    left alone, as they may compute something else. `constant_weights` is your promise that no
    kernel writes a layer's weight shortly before the layer runs.
    """
    count = 0
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear
        if type(module) is Linear:
            module.constant_weights = constant_weights
            module.batch_invariant = batch_invariant
            count += 1
    return count
