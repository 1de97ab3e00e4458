"""Trains GPT-2 in BF16, stock against gemmgen.optimize: the time of a step, and the loss."""

import argparse
import functools
import random
import statistics
from typing import Any

import gemmgen
import torch
import transformers
from benchmarks import models
from torch import Tensor

MODES = ["eager", "compiled", "loss"]
STEPS, WINDOW = 200, 20
WORDS = models.TEXT.split()


def build(seed: int, optimized: bool, layers: int) -> tuple[Any, torch.optim.Optimizer]:
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model("gpt2", n_layer=layers, use_cache=False)
    with models.ON_GPU:
        made = transformers.AutoModelForCausalLM.from_config(config)  # type: ignore[no-untyped-call]
    model = made.bfloat16().train()
    if optimized:
        gemmgen.optimize(model)
    return model, torch.optim.AdamW(model.parameters(), 1e-4, fused=True)


def make_text(seed: int, count: int) -> Tensor:
    """The bytes of a sentence's words, each mostly followed by one of its next three."""
    draw, place, text = random.Random(seed), 0, bytearray()
    while len(text) < count:
        place += draw.randint(1, 3) if draw.random() < 0.9 else draw.randrange(len(WORDS))
        text += f"{WORDS[place % len(WORDS)]} ".encode()
    return torch.frombuffer(text, dtype=torch.uint8)[:count].long().cuda()


def step(model: Any, optimizer: torch.optim.Optimizer, tokens: Tensor) -> Tensor:
    loss: Tensor = model(tokens, labels=tokens).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return loss.detach()


def time_steps(mode: str, layers: int, seconds: float) -> None:
    tokens, works = make_text(0, 8 * 1024).view(8, -1), {}
    for side in "stock", "ours":
        model, optimizer = build(0, side == "ours", layers)
        run = torch.compile(model, dynamic=False) if mode == "compiled" else model
        works[side] = functools.partial(step, run, optimizer, tokens)
        works[side]()
    models.print_row(f"{mode}, 8 x 1024 tokens", models.race(dict(works), True, seconds))


def losses(seed: int, optimized: bool, layers: int) -> list[float]:
    """The mean of each window of steps."""
    model, optimizer = build(seed, optimized, layers)
    batches = make_text(seed, STEPS * 2048).view(STEPS, 8, -1)
    # With no warm-up, training is so unstable that one rounding changes the whole curve.
    schedule, each = torch.optim.lr_scheduler.LinearLR(optimizer, 0.01, total_iters=STEPS // 2), []
    for batch in batches:
        each.append(step(model, optimizer, batch))
        schedule.step()
    return torch.stack(each).view(-1, WINDOW).mean(1).tolist()


def compare_losses(layers: int) -> None:
    stock = losses(0, False, layers)
    print("stock       ", *(f"{each:6.3f}" for each in stock))
    for label, seed, optimized in ("ours", 0, True), ("another seed", 1, False):
        other = losses(seed, optimized, layers)
        gap = statistics.mean(abs(a - b) for a, b in zip(stock, other, strict=True))
        print(f"{label:12}", *(f"{each:6.3f}" for each in other), f" mean gap {gap:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modes", nargs="*", choices=MODES, default=MODES)
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--seconds", type=float, default=2, help="for each timing")
    options = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    for mode in options.modes:
        if mode == "loss":
            compare_losses(options.layers)
        else:
            time_steps(mode, options.layers, options.seconds)


if __name__ == "__main__":
    main()
