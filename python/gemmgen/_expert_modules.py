"""The experts of transformers' models, through its registry of implementations."""

import itertools
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from gemmgen import _activations, _device, _experts, _general, _settings
from gemmgen._experts import Gate, Projection

NAME = "gemmgen"
_REGISTRY = "transformers.integrations.moe"


def _registry() -> Any:
    return sys.modules[_REGISTRY].ALL_EXPERTS_FUNCTIONS


def register_experts() -> None:
    """Lets a transformers model be loaded with experts_implementation="gemmgen"."""
    from transformers.integrations import moe

    moe.ALL_EXPERTS_FUNCTIONS.register(NAME, _forward)


def is_experts(module: nn.Module) -> bool:
    """Whether its forward asks the registry. Quantised experts ask another."""
    if _REGISTRY not in sys.modules or not hasattr(module, "is_transposed"):
        return False
    cells = getattr(type(module).forward, "__closure__", None) or ()
    return any(cell.cell_contents is _registry() for cell in cells)


def _projection(module: Any, name: str) -> Projection:
    weight = getattr(module, name)
    bias = getattr(module, f"{name}_bias") if module.has_bias else None
    return Projection(weight.mT if module.is_transposed else weight, bias)


def _projections(module: Any) -> tuple[Projection, Projection]:
    first = "gate_up_proj" if getattr(module, "has_gate", True) else "up_proj"
    return _projection(module, first), _projection(module, "down_proj")


def _likely_gates(module: Any) -> Iterator[Gate]:
    def numbers(*names: str) -> list[float]:
        values = (getattr(module, name, None) for name in names)
        return [value for value in values if isinstance(value, (int, float)) and value > 0]

    limits, slopes = numbers("limit", "swiglu_limit"), numbers("alpha", "swiglu_alpha")
    for name, interleaved, limit, slope, offset in itertools.product(
        _activations.GATES, (False, True), (None, *limits), (1.0, *slopes), (0.0, 1.0)
    ):
        if slope == 1 or name == "silu":
            yield Gate(name, interleaved, limit, slope, offset)


def _find_gate(module: Any) -> Gate | None:
    """Tells it by what it computes. None if it is another, or has parameters of its own."""
    if not getattr(module, "has_gate", True):
        return None
    width = _projections(module)[0].weight.shape[1]
    values = _activations.probe().flatten()
    seeded = torch.Generator().manual_seed(0)
    given = values[
        torch.randint(len(values), (1 + 4096 // width, width), generator=seeded, device="cpu")
    ]
    try:
        with torch.no_grad():
            got = module._apply_gate(given)
        return next(
            gate for gate in _likely_gates(module) if torch.allclose(got, gate(given), 1e-5, 1e-5)
        )
    except Exception:  # It is some other kind of gate.
        return None


def gate_of(module: Any) -> Gate | None:
    if "_gemmgen_gate" not in module.__dict__ and not torch.compiler.is_compiling():
        has_own = any(
            not name.startswith(("gate_up_proj", "down_proj"))
            for name, _ in module.named_parameters()
        )
        module._gemmgen_gate = None if has_own else _find_gate(module)
    gate: Gate | None = module.__dict__.get("_gemmgen_gate")
    return gate


def why_idle(module: Any) -> str | None:
    """Why the module would step aside now."""
    weight = module.down_proj
    if not _device.serves(weight):
        return f"it is on {weight.device}, and waits for a GPU"
    if not _settings.is_ordinary(weight):
        return "its weights are a subclass of Tensor"
    if weight.dtype not in _settings.NARROW:
        return f"its weights are {weight.dtype}"
    if getattr(module, "has_post_expert_norm", False):
        return "it has a norm after each expert"
    return None if _device.is_fast(weight) else "gemmgen's fast kernels for experts need Hopper"


def _step_aside(module: Any, *arguments: Tensor) -> Tensor:
    earlier = module.__dict__.get("_gemmgen_earlier")
    own = type(module).forward.__wrapped__
    out: Tensor = _registry().get_interface(earlier or "eager", own)(module, *arguments)
    return out


def _forward(
    module: Any, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor
) -> Tensor:
    if (
        why_idle(module)
        or hidden_states.dtype is not module.down_proj.dtype
        or not _settings.is_ordinary(hidden_states)
        or _settings.is_transformed()
    ):
        return _step_aside(module, hidden_states, top_k_index, top_k_weights)
    gate = gate_of(module) or (
        module._apply_gate if getattr(module, "has_gate", True) else module.act_fn
    )
    flags = _general.flags_for("exact", False, module.__dict__.get("batch_invariant", False))
    return _experts.run(
        hidden_states, *_projections(module), top_k_index, top_k_weights, gate, flags
    )


def switch(model: nn.Module, batch_invariant: bool) -> None:
    modules: list[Any] = [module for module in model.modules() if is_experts(module)]
    if modules:
        register_experts()
    for module in modules:  # They share a config, so all look before any changes it.
        if module.config._experts_implementation != NAME:
            module._gemmgen_earlier = module.config._experts_implementation
        module.batch_invariant = batch_invariant
        gate_of(module)
    for module in modules:
        module.config._experts_implementation = {"": NAME}


def switch_back(module: Any) -> None:
    if "_gemmgen_earlier" in module.__dict__:
        module.config._experts_implementation = {"": module._gemmgen_earlier}
        for name in "_gemmgen_earlier", "_gemmgen_gate", "batch_invariant":
            module.__dict__.pop(name, None)
