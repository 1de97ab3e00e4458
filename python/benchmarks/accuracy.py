"""The errors of the library's own choice against FP64, beside PyTorch's, which are cuBLAS's."""

import argparse
import functools
from collections.abc import Callable

import gemmgen
import torch
from torch import Tensor

Product = Callable[[Tensor, Tensor], Tensor]

CHECKED = 256  # Rows and columns of each result.


def split_product(a: Tensor, b: Tensor) -> Tensor:
    """By its own kernel, as the library would give a small product to an exact one."""
    layout = {"a": "any", "b": "any"}
    spec = {"dtype": "f32", "compute": "split_f16", "layout": layout, "tile": "128x64x64"}
    result: Tensor = gemmgen.compile(spec)(a, b)
    return result


def error_of(product: Product, a: Tensor, b: Tensor) -> float:
    exact = a[:CHECKED].double() @ b[:, :CHECKED].double()
    return float((product(a, b)[:CHECKED, :CHECKED] - exact).norm() / exact.norm())


def print_row(label: str, ours: float, theirs: float) -> None:
    print(f"{label:44} {ours:9.2e} {theirs:9.2e} {ours / theirs:6.2f}", flush=True)


def draw(rows: int, k: int, octaves: int = 0) -> Tensor:
    return torch.randn(rows, k) * torch.exp2(octaves * torch.rand(rows, k))


def cholesky_residual(product: Product, matrix: Tensor, block: int) -> float:
    """Right-looking, with each trailing update by `product`."""
    lower = matrix.clone()
    for start in range(0, len(matrix), block):
        here, rest = slice(start, start + block), slice(start + block, None)
        lower[here, here] = torch.linalg.cholesky(lower[here, here].double())
        panel = torch.linalg.solve_triangular(
            lower[here, here].t().double(), lower[rest, here].double(), upper=True, left=False
        ).float()
        lower[rest, here] = panel
        lower[rest, rest] -= product(panel, panel.t())
    lower = lower.tril().double()
    return float((lower @ lower.t() - matrix).norm() / matrix.norm())


def with_condition(size: int, decades: int) -> Tensor:
    basis = torch.linalg.qr(torch.randn(size, size, dtype=torch.float64)).Q
    spectrum = torch.logspace(0, -decades, size, dtype=torch.float64)
    matrix: Tensor = (basis * spectrum) @ basis.t()
    return matrix.float()


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    torch.set_default_device("cuda")
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name():44} {'ours':>9} {'cuBLAS':>9} {'ratio':>6}")
    for octaves in 0, 20:
        for side in 64, 1024:
            for k in 128, 4096, 65536:
                a, b = draw(side, k, octaves), draw(side, k, octaves).t()
                label = f"split_f16, {side}x{side}x{k}, span 2^{octaves}"
                print_row(label, error_of(split_product, a, b), error_of(torch.mm, a, b))
    matrix = with_condition(2048, 6)
    residuals = (cholesky_residual(each, matrix, 256) for each in (split_product, torch.mm))
    print_row("split_f16, Cholesky's residual", *residuals)
    ours = functools.partial(gemmgen.matmul, out_dtype=torch.float32)
    for dtype in torch.float32, torch.float16, torch.bfloat16:
        wider = {} if dtype is torch.float32 else {"out_dtype": torch.float32}
        theirs = functools.partial(torch.mm, **wider)
        for side in 64, 4096:
            a, b = draw(side, 65536).to(dtype), draw(side, 65536).to(dtype).t()
            label = f"{dtype} to FP32, {side}x{side}x65536"
            print_row(label, error_of(ours, a, b), error_of(theirs, a, b))


if __name__ == "__main__":
    main()
