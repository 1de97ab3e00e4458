"""Times gemmgen.mlp against PyTorch under CUDA graphs, and its fused products against cuBLASLt."""

import argparse
import functools
import statistics
from collections.abc import Callable
from typing import Any, NamedTuple

import gemmgen
import torch
from gemmgen import _mlp_kernels
from gemmgen._timing import Times, capture, paired_ratio, race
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


def queued_us(work: Callable[[], object]) -> float:
    """All calls are queued before the clock starts, so neither side's Python counts."""
    calls = 16
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda._sleep(30_000_000)
    start.record()
    for _ in range(calls):
        work()
    end.record()
    if start.query():
        raise SystemExit("the host could not keep ahead of the GPU")
    end.synchronize()
    return float(1e3 * start.elapsed_time(end) / calls)


def in_cublaslt(a: Tensor, b: Tensor, epilogue: str, **inputs: Tensor) -> Callable[[], Any]:
    """The best of its heuristics. Its results are the transposes of ours."""
    from nvmath.linalg.advanced import Matmul, MatmulEpilog  # type: ignore[import-not-found]

    product = Matmul(a, b)
    product.plan(epilog=MatmulEpilog[epilogue], epilog_inputs=inputs)
    product.autotune()
    return product.execute  # type: ignore[no-any-return]


@torch.no_grad()
def time_products() -> None:
    with torch.device("cuda"):
        x, up, down, bias, _ = (each.detach() for each in make_tensors(BLOCKS["gpt2"]))
    forward = functools.partial(_mlp_kernels.activate, x, up, bias, "gelu_tanh")
    kept = forward()[1]
    backward = functools.partial(_mlp_kernels.differentiate, x, down, kept, "gelu_tanh", True)
    for name, ours, a, inputs in (
        ("GELU_AUX_BIAS", forward, up, {"bias": bias[:, None]}),
        ("DGELU_BGRAD", backward, down.t(), {"gelu_aux": kept.t()}),
    ):
        works: dict[str, Any] = {"ours": ours, "cublaslt": in_cublaslt(a, x.t(), name, **inputs)}
        wanted = works["cublaslt"]()[0].t().float()
        if not (error := float((ours()[0] - wanted).norm() / wanted.norm())) < 2**-6:
            raise SystemExit(f"{name}: the result is off by {error:.3g} of its norm")
        times: Times = {side: [] for side in works}
        for lap in range(9):
            for side in sorted(works, reverse=bool(lap % 2)):
                times[side].append(queued_us(works[side]))
        us, ratio = statistics.median(times["ours"]), paired_ratio(times, "cublaslt", "ours")
        print(f"{name:14} {us:7.1f} {ratio:9.3f}", flush=True)


def time_blocks(seconds: float) -> None:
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1, help="for each block")
    parser.add_argument("--products", action="store_true", help="too; needs nvmath-python")
    options = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    time_blocks(options.seconds)
    if options.products:
        time_products()


if __name__ == "__main__":
    main()
