"""Times gemmgen.linear against PyTorch, eager and compiled, on the suites' BF16 linear layers."""

import argparse
import csv
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gemmgen
import torch
from gemmgen._timing import Times, capture, paired_ratio, race
from torch.nn import functional

SUITES = Path(__file__).parents[2] / "lab/bench/suites.csv"
SLOPE, LIMITS = 0.1, (-6.0, 6.0)

Layer = Callable[[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor]


@dataclass
class Row:
    suite: str
    m: int
    n: int
    k: int
    steps: list[str]


def read_rows(suites: Sequence[str]) -> list[Row]:
    with SUITES.open(newline="") as file:
        return [
            Row(
                line["suite"],
                int(line["m"]),
                int(line["n"]),
                int(line["k"]),
                [step for step in line["epilogue"].split("+") if step != "none"],
            )
            for line in csv.DictReader(file)
            if line["suite"] in suites
        ]


def in_pytorch(steps: Sequence[str]) -> Layer:
    def layer(
        x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, residual: torch.Tensor
    ) -> torch.Tensor:
        y = functional.linear(x, weight, bias if "bias" in steps else None)
        if "leaky_relu" in steps:
            y = functional.leaky_relu(y, SLOPE)
        if "gelu_tanh" in steps:
            y = functional.gelu(y, approximate="tanh")
        if "clamp" in steps:
            y = y.clamp(*LIMITS)
        if "swiglu" in steps:
            gate, up = y.chunk(2, -1)
            y = functional.silu(gate) * up
        return y + residual if "residual" in steps else y

    return layer


def in_gemmgen(steps: Sequence[str]) -> Layer:
    def layer(
        x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, residual: torch.Tensor
    ) -> torch.Tensor:
        given = {"bias": bias, "residual": residual, "leaky_relu": SLOPE, "clamp": LIMITS}
        epilogue: list[Any] = [{step: given[step]} if step in given else step for step in steps]
        return gemmgen.linear(x, weight, epilogue=epilogue)

    return layer


def make_operands(row: Row) -> list[list[torch.Tensor]]:
    """Enough sets to fill the L2 three times."""
    shapes = [(row.m, row.k), (row.n, row.k), (row.n,), (row.m, row.n)]
    l2_bytes = torch.cuda.get_device_properties(None).L2_cache_size
    count = max(2, math.ceil(3 * l2_bytes / (2 * (row.m + row.n) * row.k)))
    return [
        [torch.randn(shape, dtype=torch.bfloat16, device="cuda") for shape in shapes]
        for _ in range(count)
    ]


def check(row: Row, operands: Sequence[torch.Tensor]) -> None:
    exact = in_pytorch(row.steps)(*(tensor.double() for tensor in operands))
    error = float((in_gemmgen(row.steps)(*operands) - exact).norm() / exact.norm())
    if not error < 2**-8:
        raise SystemExit(f"{row}: the result is off by {error:.3g} of its norm")


def time_layers(
    layers: dict[str, Layer], row: Row, sets: list[list[torch.Tensor]], seconds: float
) -> Times:
    """In microseconds for a call."""
    rough_us = max(row.m * row.n * row.k / 3e8, row.n * row.k / 1.5e6)
    calls = sets * max(1, round(2000 / rough_us / len(sets)))

    def record(layer: Layer) -> torch.cuda.CUDAGraph:
        # The results are kept, so that each call writes memory of its own.
        return capture(lambda: [layer(*operands) for operands in calls])

    times = race({name: record(layer) for name, layer in layers.items()}, seconds)
    return {name: [us / len(calls) for us in each] for name, each in times.items()}


def time_row(row: Row, seconds: float) -> float:
    """Prints the row, and returns the faster PyTorch's time over ours."""
    sets = make_operands(row)
    check(row, sets[0])
    torch.compiler.reset()
    layers = {
        "ours": in_gemmgen(row.steps),
        "bare": in_gemmgen([]),
        "eager": in_pytorch(row.steps),
        "compiled": torch.compile(
            in_pytorch(row.steps), mode="max-autotune-no-cudagraphs", dynamic=False
        ),
    }
    times = time_layers(layers, row, sets, seconds)
    rivals = [paired_ratio(times, name, "ours") for name in ("eager", "compiled")]
    problem = f"{row.m}x{row.n}x{row.k} {'+'.join(row.steps)}"
    print(
        f"{problem:40} {statistics.median(times['ours']):9.1f} "
        f"{paired_ratio(times, 'ours', 'bare'):9.3f} {rivals[0]:9.3f} {rivals[1]:9.3f}",
        flush=True,
    )
    return min(rivals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=["fused", "ragged"])
    parser.add_argument("--seconds", type=float, default=1.0, help="for each row")
    arguments = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print("over bare = our time / ours with no epilogue; eager, compiled = PyTorch's time / ours")
    print(f"{'problem':40} {'ours us':>9} {'over bare':>9} {'eager':>9} {'compiled':>9}")
    for suite in arguments.suites:
        with torch.no_grad():
            ratios = [time_row(row, arguments.seconds) for row in read_rows([suite])]
        print(
            f"{suite}: geometric mean {statistics.geometric_mean(ratios):.3f} "
            f"of the faster PyTorch, lowest {min(ratios):.3f}"
        )


if __name__ == "__main__":
    main()
