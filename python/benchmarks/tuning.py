"""Tunes a public model's layers, and times it under CUDA graphs: tuned, untuned and stock.

With --budget 0 it only uses the store, as a later process would.
"""

import argparse
import functools
import statistics
import time

import gemmgen
import torch
from benchmarks import models
from gemmgen import _timing as timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=models.CONFIGS)
    parser.add_argument("store")
    parser.add_argument("--budget", type=float, default=120)
    parser.add_argument("--every-length", action="store_true", help="from 1 to 2048 tokens")
    parser.add_argument("--seconds", type=float, default=0.4, help="for each row")
    options = parser.parse_args()
    torch.set_grad_enabled(False)
    with models.ON_GPU:
        contenders, in_fp32 = models.make_contenders(models.build(models.CONFIGS[options.model], 4))
        inputs = dict(models.inputs_for(in_fp32))
    ours, examples = contenders["ours"], list(inputs.values())
    if options.budget:
        tune = functools.partial(gemmgen.tune, budget=options.budget, store=options.store)
        print(
            tune(ours, examples[-1], tokens=range(1, 2049))
            if options.every_length
            else tune(lambda: [ours(each) for each in examples])
        )
    print(
        f"{'case':16} {'tuned us':>9} {'untuned':>8} {'stock':>8} {'error':>8} {'opened, ms':>10}"
    )
    for label, given in inputs.items():
        gemmgen.close_store()
        graphs = {
            name: timing.capture(functools.partial(each, given))
            for name, each in contenders.items()
        }
        began = time.monotonic()
        gemmgen.open_store(options.store)
        opening_ms = 1e3 * (time.monotonic() - began)
        graphs["tuned"] = timing.capture(functools.partial(ours, given))
        error = models.errors_of({"tuned": ours}, in_fp32, given)["tuned"]
        times = timing.race(graphs, options.seconds)
        untuned, stock = (timing.paired_ratio(times, each, "tuned") for each in ("ours", "stock"))
        us = statistics.median(times["tuned"])
        print(f"{label:16} {us:9.1f} {untuned:8.3f} {stock:8.3f} {error:8.5f} {opening_ms:10.1f}")


if __name__ == "__main__":
    main()
