"""Times the forward and backward of gemmgen.mlp against PyTorch's, under CUDA graphs."""

import argparse
import functools
import statistics
from collections.abc import Callable
from typing import NamedTuple

import gemmgen
import torch
from gemmgen._timing import capture, paired_ratio, race
from torch import Tensor
from torch.nn import functional


class Block(NamedTuple):
    tokens: int
    hidden: int
    inner: int
    gated: bool  # SwiGLU with no biases, or else GELU with them.


BLOCKS = {"gpt2": Block(8192, 768, 3072, False), "llama-3-8b": Block(4096, 4096, 14336, True)}


def make_tensors(block: Block) -> list[Tensor]:
    wide = block.inner * (1 + block.gated)
    tensors = [
        torch.randn(block.tokens, block.hidden),
        torch.randn(wide, block.hidden) / block.hidden**0.5,
        torch.randn(block.hidden, block.inner) / block.inner**0.5,
        *([] if block.gated else [torch.randn(wide), torch.randn(block.hidden)]),
    ]
    return [each.bfloat16().requires_grad_() for each in tensors]


def in_gemmgen(*tensors: Tensor) -> Tensor:
    return gemmgen.mlp(*tensors, activation="gelu_tanh" if tensors[3:] else "swiglu")


def in_pytorch(x: Tensor, up: Tensor, down: Tensor, *biases: Tensor) -> Tensor:
    if not biases:
        gate, other = functional.linear(x, up).chunk(2, -1)
        return functional.linear(functional.silu(gate) * other, down)
    hidden = functional.gelu(functional.linear(x, up, biases[0]), approximate="tanh")
    return functional.linear(hidden, down, biases[1])


def step(function: Callable[..., Tensor], tensors: list[Tensor]) -> tuple[Tensor, ...]:
    return torch.autograd.grad(function(*tensors), tensors, tensors[0].detach())


def worst_distance(tensors: list[Tensor]) -> float:
    pairs = zip(step(in_gemmgen, tensors), step(in_pytorch, tensors), strict=True)
    return max(float((a.float() - b).norm() / b.float().norm()) for a, b in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1, help="for each block")
    seconds = parser.parse_args().seconds
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"{'block':12} {'ours us':>9} {'eager':>9} {'compiled':>9}")
    for name, block in BLOCKS.items():
        with torch.device("cuda"):
            tensors = make_tensors(block)
        if not (distance := worst_distance(tensors)) < 2**-6:
            raise SystemExit(f"{name}: a gradient is off by {distance:.3g} of its norm")
        functions: dict[str, Callable[..., Tensor]] = {
            "ours": in_gemmgen,
            "eager": in_pytorch,
            "compiled": torch.compile(in_pytorch, dynamic=False),
        }
        graphs = {key: capture(functools.partial(step, f, tensors)) for key, f in functions.items()}
        times = race(graphs, seconds)
        ratios = "".join(f" {paired_ratio(times, key, 'ours'):9.3f}" for key in list(times)[1:])
        print(f"{name:12} {statistics.median(times['ours']):9.1f}{ratios}", flush=True)


if __name__ == "__main__":
    main()
