"""Linear layers on gemmgen's kernels. What those do not serve goes to PyTorch."""

import functools
from typing import Any

import torch
from torch import nn

from gemmgen import _device, _layer, _library, _settings

# FSDP's and Accelerate's marks on a layer whose weights they write just before it runs.
_MANAGED = frozenset({"_is_fsdp_managed_module", "_hf_hook"})


def flags_of(layer: nn.Module, weight: torch.Tensor) -> int:
    # A cast or a parametrisation is written afresh.
    return flags_for(layer, type(weight) is nn.Parameter)


def flags_for(layer: nn.Module, is_own_weight: bool) -> int:
    constant = (
        layer.constant_weights
        and is_own_weight
        and not layer._forward_pre_hooks
        and not any(mark in layer.__dict__ for mark in _MANAGED)
    )
    return (_library.CONSTANT_WEIGHTS if constant else 0) | (
        _library.BATCH_INVARIANT if layer.batch_invariant else 0
    )


def _run_layer(
    layer: nn.Module,
    input: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None,
    by_rows: bool,
) -> torch.Tensor:
    if torch.is_autocast_enabled(_device.KIND) and not _settings.is_transformed():
        input, weight = _settings.autocast(input), _settings.autocast(weight)
        bias = None if bias is None else _settings.autocast(bias)
    if _layer.takes(input, weight, bias, by_rows) or _layer.takes_shards(input, weight, bias):
        flags = flags_of(layer, weight)
        output = (
            _layer.run(input, weight, bias, by_rows, flags) if _layer.wins(weight, flags) else None
        )
        if output is not None:
            return output
    return nn.functional.linear(input, weight.t() if by_rows else weight, bias)


class Linear(nn.Linear):
    """An nn.Linear that runs on gemmgen where that serves the call, and else on PyTorch."""

    constant_weights: bool = False
    batch_invariant: bool = False

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if not torch.jit.is_scripting():  # type: ignore[attr-defined]
            return _run_layer(self, input, self.weight, self.bias, False)
        return nn.functional.linear(input, self.weight, self.bias)


def is_conv1d_class(kind: type) -> bool:
    """transformers' layer for GPT-2 and its kin: x @ weight + bias."""
    return kind.__name__ == "Conv1D" and kind.__module__.startswith("transformers.")


def is_conv1d(module: nn.Module) -> bool:
    return is_conv1d_class(type(module))


class Conv1D(nn.Module):
    """Goes before transformers' Conv1D among a layer's bases."""

    weight: torch.Tensor
    bias: torch.Tensor
    constant_weights: bool = False
    batch_invariant: bool = False

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not torch.jit.is_scripting():  # type: ignore[attr-defined]
            return _run_layer(self, x, self.weight, self.bias, True)
        return nn.functional.linear(x, self.weight.t(), self.bias)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _blank_conv1d, (type(self).__bases__[1],), self.__getstate__()  # type: ignore[no-untyped-call]


@functools.cache
def conv1d_class(base: type) -> type[nn.Module]:
    return type(base.__name__, (Conv1D, base), {"__module__": __name__})


def _blank_conv1d(base: type) -> nn.Module:
    return object.__new__(conv1d_class(base))


def is_swapped(module: object) -> bool:
    forward = getattr(type(module), "forward", None)
    return forward is Linear.forward or forward is Conv1D.forward
