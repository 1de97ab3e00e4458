"""The fusions that stand in for parts of a module's code.

Each looks at the module as it is at that call. Where it cannot fuse, it does what the code did.
Under torch.compile it always does so, and the graph pass fuses.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn.modules import module as module_state

from gemmgen import _activations, _device, _layer, _modules, _native, _stacking, _steps


def _is_unwatched(module: nn.Module) -> bool:
    """Whether nothing would notice that its call was left out."""
    return not (module._forward_hooks or module._forward_pre_hooks or "forward" in module.__dict__)


def may_replace_calls() -> bool:
    return not (
        torch.compiler.is_compiling()
        or module_state._global_forward_hooks
        or module_state._global_forward_pre_hooks
    )


def _may_fuse() -> bool:
    return may_replace_calls() and not torch.is_autocast_enabled(_device.KIND)


def replaceable_layer(owner: nn.Module, name: str) -> nn.Module | None:
    layer = owner._modules.get(name)
    return (
        layer if layer is not None and _modules.is_swapped(layer) and _is_unwatched(layer) else None
    )


class Operands(NamedTuple):
    weight: torch.Tensor
    bias: torch.Tensor | None
    by_rows: bool
    flags: int


def _operands(owner: nn.Module, name: str, input: torch.Tensor) -> Operands | None:
    layer = replaceable_layer(owner, name)
    if layer is None:
        return None
    parameters, by_rows = layer._parameters, not isinstance(layer, nn.Linear)
    weight, bias = parameters.get("weight"), parameters.get("bias")
    if weight is None or "bias" not in parameters or not _layer.takes(input, weight, bias, by_rows):
        return None
    flags = _modules.flags_of(layer, weight)
    if _layer.records_gradient(input, weight, bias) or not _layer.wins(weight, flags):
        return None
    return Operands(weight, bias, by_rows, flags)


def _stack_arguments(
    owner: nn.Module, names: tuple[str, ...], input: torch.Tensor
) -> list[Any] | None:
    """For the operators that take several layers."""
    arguments: list[Any] = [input]
    flags = set()
    for name in names:
        operands = _operands(owner, name, input)
        if operands is None or operands.by_rows:
            return None
        arguments += operands[:2]
        flags.add(operands.flags)
    return [*arguments, *[None] * (7 - len(arguments)), *flags] if len(flags) == 1 else None


@dataclass(frozen=True)
class Activation:
    """The module's attribute of this name, or else a function that its code names."""

    step: str
    attribute: str = ""
    function: _activations.Function | None = None

    def on(self, owner: nn.Module) -> Any:
        return self.function if self.function is not None else getattr(owner, self.attribute)

    def holds(self, owner: nn.Module) -> bool:
        if self.function is not None:
            return True
        seen, module = owner.__dict__.get("_gemmgen_activations", {}), owner._modules
        if self.attribute not in module:
            return getattr(owner, self.attribute) is seen.get(self.attribute)
        child = module[self.attribute]
        return child is not None and child is seen.get(self.attribute) and _is_unwatched(child)


@dataclass(frozen=True)
class Fusion:
    layers: tuple[str, ...]

    def holds(self, owner: nn.Module, input: torch.Tensor) -> bool:
        """Whether all but the layers is as it must be."""
        return True

    def parameters(self, owner: nn.Module) -> list[list[torch.Tensor]]:
        """The weights, and the biases, that should lie back to back."""
        layers = [owner._modules.get(name) for name in self.layers]
        swapped = [each for each in layers if each is not None and _modules.is_swapped(each)]
        found = [[each._parameters.get(kind) for each in swapped] for kind in ("weight", "bias")]
        present: list[list[torch.Tensor]] = [
            [each for each in row if each is not None] for row in found
        ]
        return [row for row in present if len(row) > 1]

    def is_usable(self, owner: nn.Module) -> bool:
        """Whether it would fuse a call that records no gradient."""
        with torch.no_grad():
            like_input = getattr(owner, self.layers[0]).weight
            operands = (
                _stack_arguments(owner, self.layers, like_input)
                if len(self.layers) > 1
                else _operands(owner, self.layers[0], like_input)
            )
        return operands is not None and self.holds(owner, like_input)

    def is_one_product(self, owner: nn.Module) -> bool:
        biases = {getattr(owner, name).bias is None for name in self.layers}
        return len(biases) == 1 and all(map(_stacking.are_stacked, self.parameters(owner)))

    def describe(self, owner: nn.Module) -> str:
        raise NotImplementedError


@dataclass(frozen=True)
class Activated(Fusion):
    """activation(layer(x))"""

    activation: Activation

    @property
    def step(self) -> str:
        return self.activation.step

    def holds(self, owner: nn.Module, input: torch.Tensor) -> bool:
        return self.activation.holds(owner)

    def __call__(self, owner: nn.Module, input: torch.Tensor) -> Any:
        if _may_fuse() and self.holds(owner, input):
            given = _operands(owner, self.layers[0], input)
            output = given and _native.attempt(
                _native.linear, input, *given[:2], None, _steps.ACTIVATIONS[self.step], *given[2:]
            )
            if output is not None:
                return output
        return self.unfused(owner, input)

    def unfused(self, owner: nn.Module, input: torch.Tensor) -> Any:
        return self.activation.on(owner)(getattr(owner, self.layers[0])(input))

    def describe(self, owner: nn.Module) -> str:
        return f"fused with {self.step}"


@dataclass(frozen=True)
class Halved(Activated):
    """gate, up = layer(x).chunk(2, -1); activation(gate) * up"""

    @property
    def step(self) -> str:
        return _activations.GATES[self.activation.step]

    def holds(self, owner: nn.Module, input: torch.Tensor) -> bool:
        """In FP32, only the scalar kernel has gates."""
        return getattr(input, "dtype", None) is not torch.float32 and self.activation.holds(owner)

    def unfused(self, owner: nn.Module, input: torch.Tensor) -> Any:
        gate, up = getattr(owner, self.layers[0])(input).chunk(2, -1)
        return self.activation.on(owner)(gate) * up


@dataclass(frozen=True)
class Gated(Halved):
    """activation(gate(x)) * up(x)"""

    def __call__(self, owner: nn.Module, input: torch.Tensor) -> Any:
        if _may_fuse() and self.holds(owner, input):
            arguments = _stack_arguments(owner, self.layers, input)
            output = arguments and _native.attempt(
                _native.stacked, *arguments, _steps.ACTIVATIONS[self.step]
            )
            if output is not None:
                return output
        gate, up = self.layers
        return self.activation.on(owner)(getattr(owner, gate)(input)) * getattr(owner, up)(input)

    def describe(self, owner: nn.Module) -> str:
        launches = "one launch" if self.is_one_product(owner) else "three launches"
        return f"{' and '.join(self.layers)}, {super().describe(owner)}: {launches}"


@dataclass(frozen=True)
class Together(Fusion):
    """first(x), second(x), and perhaps third(x)"""

    # The code turns each output at once, so it cannot count on their being contiguous.
    turned: bool = False

    def _gives_slices(self, owner: nn.Module) -> bool:
        """Attention kernels want rows of whole 16 bytes."""
        layers: Any = owner._modules
        return self.turned and not any(layers[name].out_features % 8 for name in self.layers)

    def __call__(self, owner: nn.Module, input: torch.Tensor) -> Any:
        if _may_fuse() and (arguments := _stack_arguments(owner, self.layers, input)):
            outputs = _native.attempt(_native.split, *arguments, not self._gives_slices(owner))
            if outputs is not None:
                return outputs[: len(self.layers)]
        return [getattr(owner, name)(input) for name in self.layers]

    def describe(self, owner: nn.Module) -> str:
        widths = {getattr(owner, name).out_features for name in self.layers}
        launches = (
            "one call"
            if not self.is_one_product(owner)
            else "one launch"
            if len(widths) == 1 or self._gives_slices(owner)
            else "one launch for one token, else one for each width"
        )
        return f"{', '.join(self.layers)} together: {launches}"
