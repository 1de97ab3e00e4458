"""A random Llama of Llama-3 8B's sizes, with and without swapped layers: error and speed."""

import argparse
import copy
import statistics
from typing import Any

import gemmgen
import torch
from gemmgen._timing import capture, paired_ratio, race
from transformers import LlamaConfig, LlamaForCausalLM, StaticCache

SIZES: dict[str, Any] = {
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
}
PROMPT = 128


def make_models(layers: int) -> dict[str, Any]:
    """One set of BF16 weights, under three models."""
    torch.set_default_dtype(torch.bfloat16)
    plain = LlamaForCausalLM(LlamaConfig(num_hidden_layers=layers, **SIZES)).train(False)
    torch.set_default_dtype(torch.float32)
    models = {"PyTorch": plain}
    for name, constant in ("swapped", False), ("constant weights", True):
        models[name] = copy.deepcopy(plain, {id(weight): weight for weight in plain.parameters()})
        gemmgen.swap_linear(models[name], constant_weights=constant)
    return models


class Decoder:
    """A model that has read all tokens but the last, and decodes that one again and again."""

    def __init__(self, model: Any, tokens: torch.Tensor) -> None:
        self.model, self.last = model, tokens[:, PROMPT:].clone()
        self.cache: Any = StaticCache(config=model.config, max_cache_len=PROMPT + 8)
        self.prompt_logits: torch.Tensor = model(
            tokens[:, :PROMPT], past_key_values=self.cache, logits_to_keep=8
        ).logits
        layers: list[Any] = self.cache.layers
        self.lengths: list[torch.Tensor] = [layer.cumulative_length for layer in layers]
        self.after_prompt = [length.clone() for length in self.lengths]
        self.logits = torch.empty(0)

    def step(self) -> None:
        torch._foreach_copy_(self.lengths, self.after_prompt)
        self.logits = self.model(self.last, past_key_values=self.cache).logits


def error_of(logits: torch.Tensor, exact: torch.Tensor) -> float:
    return float((logits - exact).norm() / exact.norm())


def compare(models: dict[str, Any], in_fp32: Any, batch: int, seconds: float) -> None:
    tokens = torch.randint(SIZES["vocab_size"], (batch, PROMPT + 1))
    exact = Decoder(in_fp32, tokens)
    exact.step()
    decoders = {name: Decoder(model, tokens) for name, model in models.items()}
    times = race({name: capture(decoder.step) for name, decoder in decoders.items()}, seconds)
    for name, decoder in decoders.items():
        print(
            f"{batch:5} {name:17} {statistics.median(times[name]) / 1e3:8.3f} "
            f"{paired_ratio(times, 'PyTorch', name):8.3f} "
            f"{error_of(decoder.prompt_logits, exact.prompt_logits):13.5f} "
            f"{error_of(decoder.logits, exact.logits):13.5f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=32, help="32 need 52 GB")
    parser.add_argument("--seconds", type=float, default=1.0, help="for each batch size")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    with torch.device("cuda"), torch.no_grad():
        models = make_models(arguments.layers)
        in_fp32 = copy.deepcopy(models["PyTorch"]).float()
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
        print("errors = the logits' distance from an FP32 run's, over their norm")
        print("batch model             ms/token speed-up  prompt error  decode error")
        for batch in 1, 16:
            compare(models, in_fp32, batch, arguments.seconds)


if __name__ == "__main__":
    main()
