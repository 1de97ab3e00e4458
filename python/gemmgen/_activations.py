"""Tells an activation by what it computes, however it is written."""

import copy
import functools
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn

Function = Callable[..., Any]

STEPS: dict[str, Function] = {
    "relu": F.relu,
    "gelu_tanh": functools.partial(F.gelu, approximate="tanh"),
    "gelu_erf": F.gelu,
    "silu": F.silu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
}
GATES = {"silu": "swiglu", "gelu_tanh": "geglu"}

# Any other function might do more than compute, so it is never called to find out.
_HARMLESS = (F.relu, F.gelu, F.silu, F.sigmoid, F.tanh, torch.relu, torch.sigmoid, torch.tanh)


def probe() -> torch.Tensor:
    """Dense where the curves bend, and wide enough to meet any clamp."""
    sizes = torch.cat(
        [
            torch.linspace(0, 8, 96, dtype=torch.float64, device="cpu"),
            torch.logspace(-4, 30, 96, dtype=torch.float64, device="cpu"),
        ]
    )
    return torch.stack([sizes, -sizes]).view(2, 3, 64)


def step_that_gives(output: object) -> str | None:
    """For the probe. The two forms of GELU are 5e-4 apart; constants are often rounded."""
    given = probe()
    if not isinstance(output, torch.Tensor) or output.shape != given.shape:
        return None
    for name, function in STEPS.items():
        if output.dtype is given.dtype and torch.allclose(output, function(given), 1e-5, 1e-5):
            return name
    return None


def step_of_function(function: object, keywords: dict[str, Any]) -> str | None:
    if not callable(function) or not any(function is known for known in _HARMLESS):
        return None
    return step_that_gives(function(probe(), **keywords))


def step_of(activation: object) -> str | None:
    if not isinstance(activation, nn.Module):
        return step_of_function(activation, {})
    if activation._modules or activation._parameters or activation._buffers:
        return None
    trial, steps = copy.copy(activation), set()
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        for trial.training in False, True:
            try:
                steps.add(step_that_gives(type(trial).forward(trial, probe())))
            except Exception:  # It is some other kind of module.
                return None
    return steps.pop() if len(steps) == 1 else None
