"""Times Python functions as epilogues against our bare product and torch.compile.

For the time to the first result to be cold, point GEMMGEN_CACHE at an empty folder.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import gemmgen
import torch
from benchmarks.against_pytorch import Layer, Row, make_operands, time_layers
from gemmgen._timing import paired_ratio
from torch.nn import functional

Fusion = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]

FUSIONS: dict[str, Fusion] = {
    "quick_gelu": lambda y, gain: y * torch.sigmoid(1.702 * y) * gain,
    "soft_cap": lambda y, _: 30 * torch.tanh(y / 30),
    "squared_relu": lambda y, _: functional.relu(y).square(),
    "hardswish": lambda y, _: functional.hardswish(y),
    "prelu": lambda y, slope: torch.where(y > 0, y, y * slope),
}
SHAPES = [(1576, 3080, 776), (8192, 3072, 768), (16, 4096, 4096)]


def layers_of(fusion: Fusion) -> dict[str, Layer]:
    return {
        "ours": lambda x, w, vector, _: gemmgen.linear(x, w, epilogue=lambda y: fusion(y, vector)),
        "bare": lambda x, w, _, __: gemmgen.linear(x, w),
        "eager": lambda x, w, vector, _: fusion(functional.linear(x, w), vector),
    }


def time_row(name: str, row: Row, seconds: float, compiled: bool) -> tuple[float, float]:
    """Prints the row, and returns our time over the bare product's, and PyTorch's over ours."""
    layers, sets = layers_of(FUSIONS[name]), make_operands(row)
    exact = layers["eager"](*(tensor.double() for tensor in sets[0]))
    torch.cuda.synchronize()
    began = time.monotonic()
    result = layers["ours"](*sets[0])
    torch.cuda.synchronize()
    first_seconds = time.monotonic() - began
    if not (error := float((result - exact).norm() / exact.norm())) < 2**-8:
        raise SystemExit(f"{name} at {row}: the result is off by {error:.3g} of its norm")
    if compiled:
        torch.compiler.reset()
        mode = "max-autotune-no-cudagraphs"
        layers["compiled"] = torch.compile(layers["eager"], mode=mode, dynamic=False)
    times = time_layers(layers, row, sets, seconds)
    over_bare = paired_ratio(times, "ours", "bare")
    rival = paired_ratio(times, "compiled" if compiled else "eager", "ours")
    label, us = f"{name} {row.m}x{row.n}x{row.k}", statistics.median(times["ours"])
    print(f"{label:32} {us:9.1f} {over_bare:9.3f} {rival:9.3f} {first_seconds:9.2f}", flush=True)
    return over_bare, rival


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each row")
    parser.add_argument("--eager", action="store_true", help="as the rival, which saves minutes")
    options = parser.parse_args()
    torch.set_grad_enabled(False)
    rival = "eager" if options.eager else "compiled"
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"{'problem':32} {'ours us':>9} {'over bare':>9} {rival:>9} {'first, s':>9}")
    rows = [
        time_row(name, Row("", *shape, []), options.seconds, not options.eager)
        for name in FUSIONS
        for shape in SHAPES
    ]
    over_bare, over_rival = map(statistics.geometric_mean, zip(*rows, strict=True))
    print(f"{'geometric mean':42} {over_bare:9.3f} {over_rival:9.3f}")


if __name__ == "__main__":
    main()
