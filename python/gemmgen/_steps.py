"""Epilogues as users write them, and in the flat form that a custom op can take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import torch

NO_INPUT, SCALAR, PER_ROW, PER_COLUMN, MATRIX, PER_RUN = range(6)

# In the order of gemmgen_op, each with its number of parameters and the extent of its input.
STEPS = {
    "bias": (0, PER_COLUMN),
    "relu": (0, NO_INPUT),
    "leaky_relu": (1, NO_INPUT),
    "clamp": (2, NO_INPUT),
    "scale": (1, NO_INPUT),
    "scale_rows": (0, PER_ROW),
    "scale_columns": (0, PER_COLUMN),
    "residual": (0, MATRIX),
    "gelu_tanh": (0, NO_INPUT),
    "gelu_erf": (0, NO_INPUT),
    "silu": (0, NO_INPUT),
    "sigmoid": (0, NO_INPUT),
    "tanh": (0, NO_INPUT),
    "swiglu": (0, NO_INPUT),
    "geglu": (0, NO_INPUT),
    "expr": (0, NO_INPUT),
    "gate_expr": (0, NO_INPUT),
    "save": (0, NO_INPUT),
    "column_sums": (0, NO_INPUT),
    "row_sums": (0, NO_INPUT),
    "quantise": (0, NO_INPUT),
}
NAMES = tuple(STEPS)
BUILT_IN = NAMES[: NAMES.index("expr")]
OUTPUTS = {"save": MATRIX, "column_sums": PER_COLUMN, "row_sums": PER_ROW, "quantise": PER_RUN}
GATES = ("swiglu", "geglu", "gate_expr")


def code_of(name: str) -> int:
    return NAMES.index(name) + 1


# The codes of the steps that take nothing.
ACTIVATIONS = {name: code_of(name) for name in BUILT_IN if STEPS[name] == (0, NO_INPUT)}

Argument = float | Sequence[float] | torch.Tensor
Step = str | Mapping[str, Argument] | tuple[str, Argument] | tuple[str, float, float]
Epilogue = Step | Sequence[Step]


@dataclass
class Input:
    name: str
    tensor: torch.Tensor
    extent: int
    after_gate: bool


@dataclass
class Steps:
    codes: list[int] = field(default_factory=list)
    params: list[float] = field(default_factory=list)  # Two for each step.
    inputs: list[Input] = field(default_factory=list)  # The steps' own, then those of `expr`.

    def add(self, name: str, argument: Argument | None) -> None:
        if name not in STEPS:
            raise ValueError(f"unknown epilogue step {name!r}; the steps are {', '.join(BUILT_IN)}")
        param_count, extent = STEPS[name]
        numbers: list[float] = []
        if extent != NO_INPUT:
            if not isinstance(argument, torch.Tensor):
                raise TypeError(f"the step {name!r} needs a tensor, as in {{{name!r}: tensor}}")
            self.inputs.append(Input(name, argument, extent, is_gated(self.codes)))
        elif isinstance(argument, torch.Tensor):
            raise TypeError(f"the step {name!r} takes no tensor")
        elif argument is not None:
            numbers = (
                [float(n) for n in argument]
                if isinstance(argument, Sequence)
                else [float(argument)]
            )
        if len(numbers) != param_count:
            raise TypeError(f"the step {name!r} takes {param_count} number(s), not {len(numbers)}")
        self.codes.append(code_of(name))
        self.params.extend([*numbers, 0.0, 0.0][:2])

    def extend(self, epilogue: Epilogue) -> None:
        if isinstance(epilogue, str):
            self.add(epilogue, None)
        elif isinstance(epilogue, Mapping):
            for name, argument in epilogue.items():
                self.add(name, argument)
        elif (single := _as_single_step(epilogue)) is not None:
            self.add(single[0], single[1])
        else:
            for step in epilogue:
                if not isinstance(step, (str, Mapping, tuple, list)):
                    raise TypeError(
                        f"a step is a name or {{name: argument}}, not {type(step).__name__}"
                    )
                self.extend(step)


def _as_single_step(items: Sequence[object]) -> tuple[str, Argument] | None:
    """("clamp", -6, 6) and ("bias", tensor) are one step each; ("relu", "tanh") is two."""
    if len(items) < 2 or not isinstance(items[0], str):
        return None
    if len(items) == 2 and isinstance(items[1], torch.Tensor):
        return items[0], items[1]
    rest = items[1] if len(items) == 2 and isinstance(items[1], (tuple, list)) else items[1:]
    numbers = [n for n in rest if isinstance(n, (int, float))]
    return (items[0], numbers) if len(numbers) == len(rest) else None


def is_gated(codes: Sequence[int]) -> bool:
    return any(NAMES[code - 1] in GATES for code in codes)


def has_outputs(codes: Sequence[int]) -> bool:
    return any(NAMES[code - 1] in OUTPUTS for code in codes)


def codes_for(codes: Sequence[int], inputs: Sequence[Input]) -> list[int]:
    """A bias whose input has become a matrix is a residual."""
    extents, result = [given.extent for given in inputs], []
    for code in codes:
        extent = extents.pop(0) if STEPS[NAMES[code - 1]][1] != NO_INPUT else NO_INPUT
        result.append(code_of("residual") if extent == MATRIX else code)
    return result
