"""FP8 with block scales against torch._scaled_mm, on DeepSeek's layers, in bursts under graphs."""

import argparse
import functools
import math
import statistics
from collections.abc import Callable

import gemmgen
import torch
from benchmarks import experts
from torch import Tensor

WEIGHTS = ((2112, 7168), (24576, 1536), (7168, 2048), (4096, 7168))
ROWS = (64, 128, 4096)
BLOCK = 128
SHORTEST_BURST_US = 500


def make_operands(m: int, n: int, k: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The scales of x run along M, as _scaled_mm requires."""
    x, weight = (
        (100 * torch.randn(rows, k)).clamp(-448, 448).to(torch.float8_e4m3fn) for rows in (m, n)
    )
    x_scale, weight_scale = (
        torch.rand(shape) / 100 + 0.005
        for shape in ((k // BLOCK, m), (math.ceil(n / BLOCK), k // BLOCK))
    )
    return x, weight, x_scale.T, weight_scale


def exact(x: Tensor, weight: Tensor, x_scale: Tensor, weight_scale: Tensor) -> Tensor:
    by_rows = weight_scale.repeat_interleave(BLOCK, 0)[: len(weight)]
    a, b = (
        codes.float() * scale.repeat_interleave(BLOCK, 1)
        for codes, scale in ((x, x_scale), (weight, by_rows))
    )
    return a @ b.T


def ours(x: Tensor, weight: Tensor, x_scale: Tensor, weight_scale: Tensor) -> Tensor:
    return gemmgen.linear(
        x, weight, input_scale=x_scale, weight_scale=weight_scale, out_dtype=torch.bfloat16
    )


def stock(x: Tensor, weight: Tensor, x_scale: Tensor, weight_scale: Tensor) -> Tensor:
    return torch._scaled_mm(x, weight.T, x_scale, weight_scale.T, out_dtype=torch.bfloat16)


def time_row(m: int, n: int, k: int) -> float:
    label, first = f"{m}x{n}x{k}", make_operands(m, n, k)
    cold_bytes = 3 * torch.cuda.get_device_properties(None).L2_cache_size
    copies = math.ceil(cold_bytes / sum(each.nbytes for each in first))
    sets = [[each.clone() for each in first] for _ in range(copies)]
    sets *= math.ceil(SHORTEST_BURST_US / (copies * max(m * n * k / 6e8, n * k / 2.5e6)))
    works: dict[str, list[Callable[[], object]]] = {}
    wanted = exact(*first)
    for side in ours, stock:
        experts.check(f"{label}, {side.__name__}", side(*first), wanted, 0.01)
        works[side.__name__] = [functools.partial(side, *each) for each in sets]
    us = experts.in_bursts(works)
    ratio = us["stock"] / us["ours"]
    print(f"{label:20} {us['ours']:9.1f} {us['stock']:9.1f} {ratio:7.3f}", flush=True)
    return ratio


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    torch.set_default_device("cuda")
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"{'problem':20} {'ours us':>9} {'stock us':>9} {'ratio':>7}")
    ratios = [time_row(m, n, k) for n, k in WEIGHTS for m in ROWS]
    print(f"{'geometric mean':40} {statistics.geometric_mean(ratios):7.3f}")


if __name__ == "__main__":
    main()
