"""Public models' layers at their real widths, stock against gemmgen.optimize: speed and error."""

import argparse
import copy
import functools
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import gemmgen
import torch
import transformers
from benchmarks.llama import error_of
from gemmgen import _timing as timing

LLAMA = {"model_type": "llama", "num_attention_heads": 32, "num_key_value_heads": 8}
CONFIGS: dict[str, dict[str, Any]] = {
    "llama-3-8b": {**LLAMA, "hidden_size": 4096, "intermediate_size": 14336},
    "llama-3.2-1b": {**LLAMA, "hidden_size": 2048, "intermediate_size": 8192},
    "gpt2": {"model_type": "gpt2"},
    "bert-base": {"model_type": "bert"},
    "vit-b": {"model_type": "vit"},
}
TOKENS = [(1, 1), (1, 20), (1, 300), (4, 500)]  # Sequences, and the length of each.
IMAGES = [1, 16]
# Only for making things. While it is entered, every eager call pays for it.
ON_GPU = torch.device("cuda")
MODES = ["call", "eager", "graphs", "compiled"]
TEXT = (
    "It is a truth universally acknowledged, that a single man in possession of a good fortune, "
    "must be in want of a wife."
)


def build(config: dict[str, Any], layers: int) -> Any:
    """With random weights, and no output head."""
    made = transformers.AutoConfig.for_model(**config, num_hidden_layers=layers, use_cache=False)
    return transformers.AutoModel.from_config(made).eval()  # type: ignore[no-untyped-call]


def inputs_for(model: Any) -> Iterator[tuple[str, torch.Tensor]]:
    if model.main_input_name == "pixel_values":
        side = model.config.image_size
        for count in IMAGES:
            yield f"{count} images", torch.randn(count, 3, side, side, dtype=torch.bfloat16)
    else:
        for shape in TOKENS:
            yield f"{shape[0] * shape[1]} tokens", torch.randint(model.config.vocab_size, shape)


def make_contenders(model: Any) -> tuple[dict[str, Any], Any]:
    """Both sides in BF16, and the same weights in FP32."""
    stock = model.bfloat16()
    ours = copy.deepcopy(stock)
    gemmgen.optimize(ours)
    return {"stock": stock, "ours": ours}, copy.deepcopy(stock).float()


def errors_of(contenders: dict[str, Any], in_fp32: Any, given: torch.Tensor) -> dict[str, float]:
    """Each one's distance from the FP32 run, over that run's norm."""
    exact = in_fp32(given.float() if given.is_floating_point() else given)[0]
    return {name: error_of(model(given)[0], exact) for name, model in contenders.items()}


def race(works: dict[str, Callable[[], object]], eager: bool, seconds: float) -> timing.Times:
    ready = timing.Eager if eager else timing.capture
    return timing.race({name: ready(work) for name, work in works.items()}, seconds)


def print_row(label: str, times: timing.Times, calls: int = 1, note: str = "") -> float:
    ratio = timing.paired_ratio(times, "stock", "ours")
    stock, ours = (statistics.median(times[name]) / calls for name in ("stock", "ours"))
    print(f"{label:38} {stock:9.1f} {ours:9.1f} {ratio:6.3f}  {note}", flush=True)
    return ratio


def time_small_calls(seconds: float) -> None:
    calls, x = 100, torch.randn(4, 256, dtype=torch.bfloat16, device=ON_GPU)
    stock = torch.nn.Linear(256, 256, dtype=torch.bfloat16, device=ON_GPU)
    ours = copy.deepcopy(stock)
    gemmgen.swap_linear(ours)
    operands = x, stock.weight, stock.bias

    def repeated(function: Callable[..., object], *given: object) -> Callable[[], object]:
        return lambda: [function(*given) for _ in range(calls)]

    functions = torch.nn.functional.linear, gemmgen.linear
    for recording in False, True:
        for kind, pair in (
            ("function", [repeated(each, *operands) for each in functions]),
            ("layer", [repeated(each, x) for each in (stock, ours)]),
        ):
            with torch.set_grad_enabled(recording):
                times = race({"stock": pair[0], "ours": pair[1]}, True, seconds)
            print_row(f"call {kind}, {'with gradients' if recording else 'no_grad'}", times, calls)


def time_model(name: str, mode: str, layers: int, seconds: float) -> Iterator[float]:
    with ON_GPU:
        contenders, in_fp32 = make_contenders(build(CONFIGS[name], layers))
        inputs = list(inputs_for(in_fp32))
    for label, given in inputs:
        runners = contenders
        if mode == "compiled":
            torch.compiler.reset()
            runners = {
                side: torch.compile(each, dynamic=False) for side, each in contenders.items()
            }
        errors = errors_of(runners, in_fp32, given)
        works = {side: functools.partial(each, given) for side, each in runners.items()}
        note = f"{errors['stock']:.5f} {errors['ours']:.5f}"
        yield print_row(
            f"{mode} {name}, {label}", race(dict(works), mode == "eager", seconds), 1, note
        )


def errors_on_real_text(name: str) -> dict[str, float]:
    """For the first two layers of a pretrained model."""
    model = transformers.AutoModel.from_pretrained(name, num_hidden_layers=2)
    tokens = torch.tensor([transformers.AutoTokenizer.from_pretrained(name).encode(TEXT)])
    return errors_of(*make_contenders(model.to(ON_GPU).eval()), tokens.to(ON_GPU))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modes", nargs="*", choices=MODES, default=MODES)
    parser.add_argument("--models", nargs="+", choices=CONFIGS, default=list(CONFIGS))
    parser.add_argument("--layers", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=0.4, help="for each row")
    parser.add_argument("--pretrained", help="a name or folder, such as openai-community/gpt2")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"{'case':38} {'stock us':>9} {'ours us':>9}  ratio  errors of stock and ours")
    for mode in options.modes:
        if mode == "call":
            time_small_calls(options.seconds)
            continue
        ratios = [
            ratio
            for name in options.models
            for ratio in time_model(name, mode, options.layers, options.seconds)
        ]
        print(
            f"{mode}: geometric mean {statistics.geometric_mean(ratios):.3f}, "
            f"lowest {min(ratios):.3f}"
        )
    if options.pretrained:
        print(f"errors of {options.pretrained}: {errors_on_real_text(options.pretrained)}")


if __name__ == "__main__":
    main()
