"""Modules that hold quantised weights in place of 16-bit ones."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gemmgen import (
    _checkpoints,
    _device,
    _experts,
    _functions,
    _modules,
    _quantized_layer,
    _settings,
)
from gemmgen._packed import Packed

_PARTS = ("codes", "scales", "zero_points")


class _Copy(Tensor):
    """A dequantised weight. Writing to it would change nothing, as merging an adapter would try."""

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        writes = name in ("__set__", "__setitem__") or (name.endswith("_") and name[0] != "_")
        if writes and name != "requires_grad_" and isinstance(args[0], cls):
            raise RuntimeError("a quantised weight cannot be written; gemmgen.restore undoes that")
        with torch._C.DisableTorchFunctionSubclass():
            result = func(*args, **kwargs or {})
        is_view = isinstance(result, Tensor) and name in ("__get__", "detach")
        return result.as_subclass(cls) if is_view else result


class Quantized(nn.Module):
    """Each weight is some buffers, and in a state dict also a tensor that says how it is packed."""

    constant_weights: bool = False
    batch_invariant: bool = False
    like_weight: Tensor  # Empty. It follows the model's casts, and so has the weight's type.
    _packings: dict[str, tuple[str, int, int]]  # Each weight's format, K and span.

    def hold(self, name: str, weight: Packed) -> None:
        self._packings = {
            **self.__dict__.get("_packings", {}),
            name: (weight.format, weight.in_features, weight.span),
        }
        for part in _PARTS:
            self._buffers[f"{name}_{part}"] = getattr(weight, part)

    def packed(self, name: str = "weight") -> Packed:
        parts: list[Any] = [self._buffers[f"{name}_{part}"] for part in _PARTS]
        return Packed(*self._packings[name], *parts)

    def describe(self) -> str:
        inputs = " with INT8 inputs" * self.__dict__.get("int8_inputs", False)
        return f"in {self.packed(next(iter(self._packings))).describe()}{inputs}"

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        """A cast of the model leaves FP8 codes and FP32 scales as they are."""
        fixed = [
            self._buffers[f"{name}_{part}"]
            for name in self._packings
            for part in _PARTS
            if not self.packed(name).has_spans
        ]

        def keeping_types(tensor: Tensor) -> Tensor:
            if not any(tensor is each for each in fixed):
                return fn(tensor)
            return fn(tensor.view(torch.uint8)).view(tensor.dtype)

        return super()._apply(keeping_types, recurse)  # type: ignore[no-untyped-call]

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        for name in self._packings:
            destination[f"{prefix}{name}_packing"] = _checkpoints.packing_of(self.packed(name))

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *rest: Any) -> None:
        *_, missing, _, errors = rest
        for name in self._packings:
            key, own = (
                f"{prefix}{name}_packing",
                _checkpoints.packing_of(self.packed(name)).tolist(),
            )
            if key not in state_dict:
                missing.append(key)
            elif (stored := state_dict.pop(key).tolist()) != own:
                errors.append(
                    f"{key} is {stored}, but this layer's version, format, K and span are {own}; "
                    "gemmgen.load_quantized takes any packing that it knows"
                )
                return
        super()._load_from_state_dict(state_dict, prefix, *rest)

    def why_idle(self) -> str | None:
        """Why it would now dequantise its weights for PyTorch."""
        like = self.like_weight
        if not _device.serves(like):
            return f"it is on {like.device}, and waits for a GPU"
        if all(_quantized_layer.serves(self.packed(name), like.dtype) for name in self._packings):
            return None
        return f"it is {self.describe()}, which has no kernel for {like.dtype}"

    def usable(self, name: str, input: Tensor) -> Packed | None:
        """The weight for this input, or None if there is no kernel for them."""
        weight = self.packed(name)
        if not _settings.is_ordinary(input) or _settings.is_transformed():
            return None
        if torch.is_autocast_enabled(_device.KIND):
            weight = weight.to(dtype=input.dtype)
        served = _device.serves(input) and _quantized_layer.serves(weight, input.dtype)
        return weight if served else None


def _cast(input: Tensor) -> Tensor:
    return _settings.autocast(input) if torch.is_autocast_enabled(_device.KIND) else input


class QuantizedLinear(Quantized, nn.Linear):
    """An nn.Linear whose weight is quantised and frozen. `weight` gives a 16-bit copy."""

    int8_inputs: bool = False

    @property
    def weight(self) -> Tensor:  # type: ignore[override]
        return self.packed().dequantize(self.like_weight.dtype).as_subclass(_Copy)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, {self.describe()}"

    def forward(self, input: Tensor) -> Tensor:
        input = _cast(input)
        weight = self.usable("weight", input)
        if weight is None:
            return F.linear(input, self.packed().dequantize(input.dtype), self.bias)
        if self.int8_inputs and not _settings.learns(input, self.bias):
            codes, scales = _quantized_layer.quantize_rows(input)
            return _functions.linear(
                codes,
                weight.codes,
                self.bias,
                out_dtype=input.dtype,
                input_scale=scales,
                weight_scale=weight.scales[0],
            )
        constant = weight.scales is self._buffers["weight_scales"]
        return _quantized_layer.run(input, weight, self.bias, _modules.flags_for(self, constant))


class QuantizedExperts(Quantized):
    """Stands in for the experts of a transformers model."""

    gate: _experts.Gate

    def extra_repr(self) -> str:
        return self.describe()

    def forward(self, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Tensor:
        x, names = _cast(hidden_states), ("gate_up_proj", "down_proj")
        up, down = (self.usable(name, x) for name in names)
        biases: list[Any] = [self._parameters.get(f"{name}_bias") for name in names]
        if up is not None and down is not None:
            first, second = _experts.Projection(up, biases[0]), _experts.Projection(down, biases[1])
            flags = _modules.flags_for(self, False)
            return _experts.run(x, first, second, top_k_index, top_k_weights, self.gate, flags)
        weights = [self.packed(name).dequantize(x.dtype) for name in names]
        out = torch.zeros_like(x)
        for expert, matrices in enumerate(zip(*weights, strict=True)):
            tokens, slots = torch.where(top_k_index == expert)
            own = [None if bias is None else bias[expert].to(x.dtype) for bias in biases]
            inner = self.gate(F.linear(x[tokens], matrices[0], own[0]))
            rows = F.linear(inner, matrices[1], own[1]) * top_k_weights[tokens, slots, None]
            out = out.index_add(0, tokens, rows.to(x.dtype))
        return out
