"""Quantised models against BF16, under CUDA graphs: a Llama's decode, and gpt-oss's experts."""

import argparse
import copy
import functools
import statistics
from collections.abc import Callable

import gemmgen
import torch
from benchmarks import experts, llama
from gemmgen._timing import capture, paired_ratio, race

GPT_OSS = experts.Sizes(32, 4, 2880, 2880)
GATE = gemmgen.Gate("silu", interleaved=True, limit=7, slope=1.702, offset=1)
MODES = ["llama", "gpt-oss"]


def time_llama(format: str, layers: int) -> None:
    with torch.device("cuda"):
        stock = llama.make_models(layers)["PyTorch"]
        ours = copy.deepcopy(stock)
        gemmgen.quantize(ours, format)
        same_values = copy.deepcopy(ours)
        gemmgen.restore(same_values)
        gemmgen.optimize(ours, constant_weights=True)
        for batch in 1, 16:
            tokens = torch.randint(llama.SIZES["vocab_size"], (batch, llama.PROMPT + 1))
            decoders = {"stock": llama.Decoder(stock, tokens), "ours": llama.Decoder(ours, tokens)}
            times = race({name: capture(each.step) for name, each in decoders.items()}, 0.5)
            wanted = llama.Decoder(same_values, tokens)
            wanted.step()
            print(
                f"Llama in {format}, batch {batch}:",
                *(
                    f"{name} {statistics.median(each) / 1e3:.3f} ms,"
                    for name, each in times.items()
                ),
                f"speed-up {paired_ratio(times, 'stock', 'ours'):.3f}, distance from stock on the "
                f"same values {llama.error_of(decoders['ours'].logits, wanted.logits.float()):.4f}",
            )


def time_gpt_oss() -> None:
    packed = [gemmgen.pack(each, "mxfp4") for each in experts.make_weights(GPT_OSS)]
    up_bias, down_bias = (experts.normal(*each.shape[:2], deviation=0.1) for each in packed)
    layer = functools.partial(gemmgen.experts, gate=GATE, gate_up_bias=up_bias, down_bias=down_bias)
    dense = [each.dequantize() for each in packed]
    for tokens in 1, 16, 256:
        share = min(1, tokens * GPT_OSS.top_k / GPT_OSS.experts)
        calls = 1 + int(experts.COLD_BYTES / (share * sum(each.nbytes for each in packed)))
        routings = [experts.route(GPT_OSS, tokens, False) for _ in range(calls)]
        works: dict[str, list[Callable[[], object]]] = {
            name: [functools.partial(layer, x, up, down, *rest) for x, *rest in routings]
            for name, (up, down) in (("MXFP4", packed), ("BF16", dense))
        }
        label = f"gpt-oss's experts, {tokens} tokens"
        x, index, weights = routings[0]
        got, wanted = (layer(x, up, down, index, weights) for up, down in (packed, dense))
        experts.check(label, got, wanted, 0.01)
        print(
            f"{label}:", *(f"{name} {us:.1f} us" for name, us in experts.in_bursts(works).items())
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modes", nargs="*", choices=MODES, default=MODES)
    parser.add_argument("--format", default="int4", help="of the Llama's weights")
    parser.add_argument("--layers", type=int, default=32, help="32 need 40 GB")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    if "llama" in options.modes:
        time_llama(options.format, options.layers)
    if "gpt-oss" in options.modes:
        time_gpt_oss()


if __name__ == "__main__":
    main()
