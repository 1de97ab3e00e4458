"""Where a call runs."""

import contextlib
from collections.abc import Iterator

import torch


def serves(device: torch.device) -> bool:
    return device.type == "cuda"


@contextlib.contextmanager
def current_stream_on(device: torch.device) -> Iterator[int]:
    """Makes the device current, and gives the handle of its current stream."""
    with torch.cuda.device(device):
        yield torch.cuda.current_stream().cuda_stream
