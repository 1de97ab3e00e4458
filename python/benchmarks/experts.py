"""Layers of experts against PyTorch's grouped_mm with eager glue, in short bursts under graphs."""

import argparse
import copy
import functools
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import gemmgen
import torch
from benchmarks import models
from benchmarks.llama import error_of
from gemmgen import _timing as timing
from torch import Tensor
from torch.nn import functional


class Sizes(NamedTuple):
    experts: int
    top_k: int
    hidden: int
    inner: int


LAYERS = {
    "mixtral": Sizes(8, 2, 4096, 14336),
    "qwen3-30b": Sizes(128, 8, 2048, 768),
    "deepseek-v3-shard": Sizes(32, 8, 7168, 2048),
}
TOKENS = [1, 16, 128, 1024, 8192]
CONFIGS: dict[str, dict[str, Any]] = {
    "qwen3-30b": {"model_type": "qwen3_moe", "vocab_size": 4096},
    "mixtral": {"model_type": "mixtral", "vocab_size": 4096},
}
MODES = ["even", "skewed", "training", "models"]
COLD_BYTES, ROUNDS = 600e6, 7


class Routed(NamedTuple):
    x: Tensor
    index_of_expert: Tensor
    weights: Tensor


def normal(*shape: int, deviation: float = 1.0) -> Tensor:
    return torch.empty(shape, dtype=torch.bfloat16, device="cuda").normal_(std=deviation)


def make_weights(sizes: Sizes) -> tuple[Tensor, Tensor]:
    count, _, hidden, inner = sizes
    return (
        normal(count, 2 * inner, hidden, deviation=hidden**-0.5),
        normal(count, hidden, inner, deviation=inner**-0.5),
    )


def in_fp8(weights: Tensor) -> tuple[Tensor, Tensor]:
    """With a scale for each 128 x 128."""
    blocks = weights.unflatten(2, (-1, 128)).unflatten(1, (-1, 128))
    scales = blocks.abs().amax((2, 4), keepdim=True) / 448
    return (blocks / scales).to(torch.float8_e4m3fn).view(weights.shape), scales[
        :, :, 0, :, 0
    ].float()


def route(sizes: Sizes, tokens: int, skewed: bool) -> Routed:
    """If skewed, the experts' popularity falls as one over their rank, which is drawn anew."""
    logits = -torch.empty(tokens, sizes.experts, device="cuda").exponential_().log()
    if skewed:
        logits -= (1 + torch.randperm(sizes.experts, device="cuda")).log()
    best, index = logits.topk(sizes.top_k)
    return Routed(normal(tokens, sizes.hidden), index.int(), best.softmax(-1))


def stock_product(rows: Tensor, weights: Tensor, ends: Tensor) -> Tensor:
    return torch._grouped_mm(rows, weights.mT, ends)


def our_product(rows: Tensor, weights: Tensor, ends: Tensor) -> Tensor:
    return gemmgen.grouped_mm(rows, weights.mT, offs=ends)


def sort(index: Tensor, count: int) -> tuple[Tensor, Tensor]:
    in_order, slots = index.flatten().sort()
    every = torch.arange(count, device="cuda", dtype=index.dtype)
    return torch.searchsorted(in_order, every, right=True, out_int32=True), slots


def stock_layer(x: Tensor, gate_up: Tensor, down: Tensor, index: Tensor, weights: Tensor) -> Tensor:
    ends, slots = sort(index, len(down))
    gate, up = stock_product(x.index_select(0, slots // index.shape[1]), gate_up, ends).chunk(2, -1)
    rows = stock_product(functional.silu(gate) * up, down, ends)
    back = torch.empty_like(slots).scatter_(0, slots, torch.arange(len(slots), device="cuda"))
    return (weights.to(x.dtype)[:, None] @ rows.index_select(0, back).view(*index.shape, -1))[:, 0]


def call_all(calls: list[Callable[[], object]]) -> None:
    for call in calls:
        call()


def in_bursts(works: dict[str, list[Callable[[], object]]]) -> dict[str, float]:
    """The median microseconds of a call. The GPU rests between bursts, and so keeps its clock."""
    graphs = {
        name: timing.capture(functools.partial(call_all, calls)) for name, calls in works.items()
    }
    times: timing.Times = {name: [] for name in works}
    for lap in range(ROUNDS):
        for name in sorted(works, reverse=bool(lap % 2)):
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            torch.cuda._sleep(400_000)  # The graph is queued before its clock starts.
            start.record()
            graphs[name].replay()
            end.record()
            end.synchronize()
            times[name].append(1e3 * start.elapsed_time(end) / len(works[name]))
            time.sleep(min(start.elapsed_time(end), 30) / 1e3)
    return {name: statistics.median(each) for name, each in times.items()}


def check(label: str, got: Tensor, wanted: Tensor, limit: float) -> None:
    if not (error := error_of(got, wanted.float())) < limit:
        raise SystemExit(f"{label}: the result is off by {error:.3g} of its norm")


def time_cell(name: str, tokens: int, skewed: bool, weights: Any, rounded: Any) -> float:
    sizes, label = LAYERS[name], f"{name}, {tokens} tokens"
    share = min(1, tokens * sizes.top_k / sizes.experts)
    calls = 1 + int(COLD_BYTES / (share * sum(each.nbytes for each in weights)))
    routings = [route(sizes, tokens, skewed) for _ in range(max(calls, 2 if tokens < 8192 else 1))]
    (gate_up, gate_up_scale), (down, down_scale) = rounded
    layers: dict[str, Callable[..., Tensor]] = {
        "stock": lambda x, *rest: stock_layer(x, *weights, *rest),
        "ours": lambda x, *rest: gemmgen.experts(x, *weights, *rest),
        "fp8": lambda x, *rest: gemmgen.experts(
            x, gate_up, down, *rest, gate_up_scale=gate_up_scale, down_scale=down_scale
        ),
    }
    for side, limit in ("ours", 0.01), ("fp8", 0.1):
        check(label, layers[side](*routings[0]), layers["stock"](*routings[0]), limit)
    works = {side: [functools.partial(f, *each) for each in routings] for side, f in layers.items()}
    all_ends = [sort(each.index_of_expert, sizes.experts)[0] for each in routings]
    for which, matrix in zip(("up", "down"), () if skewed else weights, strict=False):
        rows = normal(tokens * sizes.top_k, matrix.shape[2])
        got, wanted = (f(rows, matrix, all_ends[0]) for f in (our_product, stock_product))
        check(label, got, wanted, 0.01)
        for side, f in ("stock", stock_product), ("ours", our_product):
            works[f"{side} {which}"] = [functools.partial(f, rows, matrix, e) for e in all_ends]
    us = in_bursts(works)  # type: ignore[arg-type]
    products = [us[f"stock {each}"] / us[f"ours {each}"] for each in ("up", "down") if not skewed]
    ratios = [us["stock"] / us["ours"], us["fp8"] / us["ours"], *products]
    print(f"{label:32} {us['stock']:9.1f} {us['ours']:9.1f}", *(f"{r:8.3f}" for r in ratios))
    return ratios[0]


def time_layers(skewed: bool) -> None:
    print(f"{'skewed' if skewed else 'even':32}  stock us   ours us    ratio fp8/bf16", end=" ")
    print("" if skewed else " gate,up     down")
    ratios = []
    for name, sizes in LAYERS.items():
        weights = make_weights(sizes)
        rounded = [in_fp8(each) for each in weights]
        ratios += [time_cell(name, tokens, skewed, weights, rounded) for tokens in TOKENS]
    print(f"geometric mean {statistics.geometric_mean(ratios):.3f}, lowest {min(ratios):.3f}")


@torch.enable_grad()
def time_training() -> None:
    sizes = LAYERS["qwen3-30b"]
    x, index, weights = route(sizes, TOKENS[-1], False)
    leaves = [each.requires_grad_() for each in (x, *make_weights(sizes), weights)]
    grad = normal(*x.shape)

    def step(layer: Callable[..., Tensor]) -> tuple[Tensor, ...]:
        return torch.autograd.grad(layer(*leaves[:3], index, weights), leaves, grad)

    for ours, stock in zip(step(gemmgen.experts), step(stock_layer), strict=True):
        check("training", ours, stock, 0.02)
    us = in_bursts({"stock": [lambda: step(stock_layer)], "ours": [lambda: step(gemmgen.experts)]})
    ratio = us["stock"] / us["ours"]
    print(f"{'forward and backward':32} {us['stock']:9.1f} {us['ours']:9.1f} {ratio:8.3f}")


def time_model(name: str, layers: int, seconds: float) -> None:
    with models.ON_GPU:
        contenders, in_fp32 = models.make_contenders(models.build(CONFIGS[name], layers))
        prompt = torch.randint(in_fp32.config.vocab_size, (1, 300))
    in_fp32.set_experts_implementation("eager")
    print(f"{name}, errors:", models.errors_of(contenders, in_fp32, prompt))
    stock = contenders.pop("stock")
    for way in "grouped_mm", "batched_mm":
        contenders[way] = copy.deepcopy(stock)
        contenders[way].set_experts_implementation(way)
    works = {side: functools.partial(each, prompt[:, :1]) for side, each in contenders.items()}
    for eager in True, False:
        times = models.race(dict(works), eager, seconds)
        times["stock"] = min(times["grouped_mm"], times["batched_mm"], key=statistics.median)
        models.print_row(f"{'eager' if eager else 'graphs'} {name}, 1 token", times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modes", nargs="*", choices=MODES, default=MODES)
    parser.add_argument("--layers", type=int, default=2, help="of each model")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    for mode in options.modes:
        if mode == "training":
            time_training()
        elif mode == "models":
            for name in CONFIGS:
                time_model(name, options.layers, 0.4)
        else:
            time_layers(mode == "skewed")


if __name__ == "__main__":
    main()
