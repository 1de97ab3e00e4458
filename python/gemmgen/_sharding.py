"""How DTensor may divide a layer, so that each rank multiplies its own shards."""

import functools
import sys
from typing import Any

import torch

from gemmgen import _native


def _list_divisions(input: Any, weight: Any, bias: Any, *rest: Any) -> list[tuple[Any, Any]]:
    from torch.distributed.tensor import Partial, Replicate, Shard

    by_rows, last, whole = rest[2], input.ndim - 1, Replicate()
    by_n, by_k = (Shard(1), Shard(0)) if by_rows else (Shard(0), Shard(1))
    # The output's placement, then the input's, the weight's and the bias's.
    divisions = [
        (whole, whole, whole, whole),
        (Shard(last), whole, by_n, Shard(0)),
        (Partial(), Shard(last), by_k, Partial()),
        *((Shard(dim), Shard(dim), whole, whole) for dim in range(last)),
    ]
    return [
        ([output], [of_input, of_weight, None if bias is None else of_bias, *[None] * len(rest)])
        for output, of_input, of_weight, of_bias in divisions
    ]


@functools.cache
def _register() -> None:
    from torch.distributed.tensor.experimental import register_sharding

    register_sharding(_native.linear)(_list_divisions)


def are_sharded(input: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> bool:
    """Importing DTensor is slow, so that is left to the programs that use it."""
    if torch.compiler.is_compiling():
        return False
    kind = getattr(sys.modules.get("torch.distributed.tensor"), "DTensor", None)
    if not (type(input) is type(weight) is kind and (bias is None or type(bias) is kind)):
        return False
    _register()
    return True
