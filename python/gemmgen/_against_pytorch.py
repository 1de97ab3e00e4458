"""Times a recorded problem against PyTorch's eager code for the same."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from gemmgen import _functions, _library, _steps, _timing
from gemmgen._epilogue_functions import Function
from gemmgen._recording import Problem

_BURST_US, _MOST_CALLS, _SECONDS = 1000, 32, 0.02


def _gate(activation: Callable[[torch.Tensor], torch.Tensor]) -> Callable[[torch.Tensor, Any], Any]:
    return lambda y, _: activation(y[..., : y.shape[-1] // 2]) * y[..., y.shape[-1] // 2 :]


STEPS: dict[str, Callable[[torch.Tensor, Any], torch.Tensor]] = {
    "bias": torch.add,
    "residual": torch.add,
    "scale": torch.mul,
    "scale_rows": torch.mul,
    "scale_columns": torch.mul,
    "relu": lambda y, _: F.relu(y),
    "leaky_relu": F.leaky_relu,
    "clamp": lambda y, limits: y.clamp(*limits),
    "gelu_tanh": lambda y, _: F.gelu(y, approximate="tanh"),
    "gelu_erf": lambda y, _: F.gelu(y),
    "silu": lambda y, _: F.silu(y),
    "sigmoid": lambda y, _: y.sigmoid(),
    "tanh": lambda y, _: y.tanh(),
    "swiglu": _gate(F.silu),
    "geglu": _gate(lambda y: F.gelu(y, approximate="tanh")),
}


def make_calls(
    problem: Problem, function: Function | None, device: torch.device
) -> tuple[Callable[[], torch.Tensor], Callable[[], torch.Tensor]]:
    """Ours and PyTorch's, on new operands."""
    dtype = list(_library.DTYPES)[problem.operands[0] - 1]
    batch = (problem.batch,) if problem.batch > 1 else ()

    def random(*shape: int, by_columns: int = 0) -> torch.Tensor:
        # Not from the default generator, whose state is the user's.
        made = torch.empty(*batch, *shape[:: -1 if by_columns else 1], dtype=dtype, device=device)
        made.normal_(generator=torch.Generator(device))
        return made.mT if by_columns else made

    m, n, k = problem.m, problem.n, problem.k
    a, b = (
        random(m, k, by_columns=problem.operands[3]),
        random(k, n, by_columns=problem.operands[4]),
    )
    steps: list[tuple[str, Any]] = []
    for name in (_steps.NAMES[code - 1] for code in problem.steps):
        n //= 2 if name in _steps.GATES else 1
        count, extent = _steps.STEPS[name]
        shape = {_steps.PER_ROW: (m, 1), _steps.PER_COLUMN: (1, n), _steps.MATRIX: (m, n)}.get(
            extent
        )
        steps.append((name, random(*shape) if shape else (None, 0.5, (-6.0, 6.0))[count]))
    bias = steps.pop(0)[1].flatten()[: problem.n] if steps and steps[0][0] == "bias" else None
    keywords: dict[str, Any] = {"constant_weights": bool(problem.flags & _library.CONSTANT_WEIGHTS)}

    def ours() -> torch.Tensor:
        epilogue: Any = function or [{name: argument} for name, argument in steps]
        if not batch:
            return _functions.linear(a, b.mT, bias, epilogue=epilogue, **keywords)
        return _functions.matmul(
            a, b, epilogue=epilogue if bias is None else [{"bias": bias}, *epilogue], **keywords
        )

    def theirs() -> torch.Tensor:
        y = (
            F.linear(a, b.mT, bias)
            if not batch
            else a @ b
            if bias is None
            else torch.baddbmm(bias, a, b)
        )
        for name, argument in steps:
            y = function(y) if function else STEPS[name](y, argument)
        return y

    return ours, theirs


def pytorch_over_ours(
    problem: Problem, us: float, function: Function | None, device: torch.device
) -> float | None:
    """None where PyTorch has no plain counterpart, or there is no room for the operands."""
    named = all(_steps.NAMES[code - 1] in STEPS for code in problem.steps)
    plain = (
        len(set(problem.operands[:3])) == 1 and not problem.scales and not problem.traits & 0xFFFF
    )
    if device.type != "cuda" or not plain or not (named or function):
        return None
    l2_bytes = torch.cuda.get_device_properties(device).L2_cache_size
    sets = math.ceil(3 * l2_bytes / (2 * problem.batch * (problem.m + problem.n) * problem.k))
    try:
        with torch.no_grad(), torch.cuda.device(device):
            pairs = [make_calls(problem, function, device) for _ in range(min(sets, _MOST_CALLS))]
            pairs *= max(1, min(_MOST_CALLS, round(_BURST_US / us)) // len(pairs))

            def burst(side: int) -> None:
                for pair in pairs:
                    pair[side]()

            graphs = {
                "ours": _timing.capture(lambda: burst(0)),
                "pytorch": _timing.capture(lambda: burst(1)),
            }
            return _timing.paired_ratio(_timing.race(graphs, _SECONDS), "pytorch", "ours")
    except torch.OutOfMemoryError:
        return None
