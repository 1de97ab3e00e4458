"""Changing a whole model, in place."""

from collections.abc import Iterator, Sequence

from torch import nn

from gemmgen import (
    _device,
    _expert_modules,
    _fused_modules,
    _layer,
    _modules,
    _quantizing,
    _settings,
    _source,
)
from gemmgen._quantized_modules import Quantized
from gemmgen._report import Report


def _is_layer(module: nn.Module) -> bool:
    if isinstance(module, Quantized) or _quantizing.stored_in(module):
        return False
    return isinstance(module, (nn.Linear, _modules.Conv1D)) or _modules.is_conv1d(module)


def _bypassed_layers(parent: nn.Module) -> dict[str, str]:
    """The children that the parent may multiply by without calling them."""
    if (
        isinstance(parent, nn.TransformerEncoderLayer)
        and parent.self_attn.batch_first
        and parent.activation_relu_or_gelu
    ):
        why = "in eval mode, PyTorch's fused encoder layer never calls it"
        return dict.fromkeys(("linear1", "linear2"), why)
    if not any(map(_is_layer, parent.children())):
        return {}
    base: type = (
        parent._gemmgen_recipe.base if isinstance(parent, _fused_modules.Fused) else type(parent)
    )
    why = "its parent takes its weight, and never calls it"
    return dict.fromkeys(_source.layers_only_read(base), why)


def layers_of(model: nn.Module) -> Iterator[tuple[str, nn.Module, str | None]]:
    """Each layer once, with any reason not to swap it."""
    bypassed = {
        parent._modules.get(name): why
        for parent in model.modules()
        for name, why in _bypassed_layers(parent).items()
    }
    for name, module in model.named_modules():
        if not _is_layer(module):
            continue
        swappable = type(module) is nn.Linear or _modules.is_swapped(module)
        if module in bypassed:
            yield name, module, bypassed[module]
        elif not (swappable or _modules.is_conv1d(module)):
            yield name, module, f"it is a {type(module).__name__}, which may compute something else"
        elif "forward" in module.__dict__ and not _modules.is_swapped(module):
            yield name, module, "something has replaced its forward; swap it before that"
        else:
            yield name, module, None


def _swap(layers: Sequence[nn.Module], constant_weights: bool, batch_invariant: bool) -> None:
    for layer in layers:
        if type(layer) is nn.Linear:
            layer.__class__ = _modules.Linear
        elif _modules.is_conv1d(layer):
            base: type = type(layer)
            layer.__class__ = _modules.conv1d_class(base)
        layer.__dict__.update(constant_weights=constant_weights, batch_invariant=batch_invariant)


def swap_linear(
    model: nn.Module, *, constant_weights: bool = False, batch_invariant: bool = False
) -> int:
    """Makes a model's nn.Linear layers run on gemmgen, in place, and returns how many there are.

    Parameters, hooks, tied weights and the state dict stay as they are. Subclasses of nn.Linear are
    left alone, as they may compute something else, and so are layers that the model never calls.
    `constant_weights` is your promise that no kernel writes a layer's weight shortly before the
    layer runs.
    """
    layers = [m for _, m, why in layers_of(model) if not why and isinstance(m, nn.Linear)]
    _swap(layers, constant_weights, batch_invariant)
    return len(layers)


def _why_idle(layer: nn.Module) -> str | None:
    """Why a swapped layer would step aside now."""
    weight = layer._parameters.get("weight")
    if weight is None:  # It is computed at each call.
        weight = next(layer.parameters())
    if not _device.serves(weight):
        return f"it is on {weight.device}, and waits for a GPU"
    if not (_settings.is_ordinary(weight) or _layer.takes_shards(weight, weight, None)):
        return "its weight is sparse, or a subclass of Tensor"
    if weight.dtype not in _settings.LAYER_DTYPES:
        return f"its weight is {weight.dtype}"
    if _layer.wins(weight, _modules.flags_of(layer, weight)):
        return None
    if _device.is_fast(weight):
        return "it is FP32, and PyTorch may use TF32"
    return "gemmgen is known to match cuBLAS only on Hopper"


def _report(model: nn.Module, left: dict[str, str]) -> Report:
    report = Report({}, left)
    ways: dict[nn.Module, str] = {}
    for module in model.modules():
        for fusion in module._gemmgen_fusions if isinstance(module, _fused_modules.Fused) else ():
            way = (
                fusion.describe(module)
                if fusion.is_usable(module)
                else "alone, as hooks, wrappers or types keep it from being fused"
            )
            for name in fusion.layers:
                ways.setdefault(getattr(module, name), way)
    for name, layer, not_swapped in layers_of(model):
        if why := not_swapped or _why_idle(layer):
            report.left[name] = why
        else:
            report.running[name] = ways.get(layer, "alone")
    for name, module in model.named_modules():
        if isinstance(module, Quantized):
            why = module.why_idle()
            (report.left if why else report.running)[name] = why or module.describe()
        if not _expert_modules.is_experts(module):
            continue
        if why := _expert_modules.why_idle(module):
            report.left[name] = why
        elif _expert_modules.gate_of(module):
            report.running[name] = "as one layer of experts"
        else:
            report.running[name] = "as grouped products, around its own gate"
    return report


def optimize(
    model: nn.Module, *, constant_weights: bool = False, batch_invariant: bool = False
) -> Report:
    """Swaps a model's linear layers as `swap_linear` does, and fuses them, in place.

    Layers that share an input, gates and activations are fused in calls that record no gradient.
    Under torch.compile, residuals are too. The experts of a transformers model go to
    gemmgen.experts. The state dict stays as it is, except that layers from a quantised checkpoint
    are repacked. Print the result to see what runs on gemmgen, what was left, and why.
    """
    from gemmgen import _graph_pass  # It imports Inductor, which is slow.

    left = _quantizing.adopt(model)
    layers = [m for _, m, why in layers_of(model) if not why]
    layers += [m for m in model.modules() if isinstance(m, Quantized)]
    _swap(layers, constant_weights, batch_invariant)
    for module in model.modules():
        _fused_modules.fuse(module)
    _expert_modules.switch(model, batch_invariant)
    _graph_pass.install()
    return _report(model, left)


def restore(model: nn.Module) -> None:
    """Undoes `optimize` and `swap_linear`, for tools that go by a layer's exact class.

    Quantised weights become 16-bit ones of the same values.
    """
    for module in model.modules():
        _quantizing.dequantize(module)
        _fused_modules.unfuse(module)
        _expert_modules.switch_back(module)
        if type(module) is _modules.Linear or _modules.Conv1D in type(module).__bases__:
            module.__class__ = type(module).__bases__[-1]
            for setting in "constant_weights", "batch_invariant":
                module.__dict__.pop(setting, None)
