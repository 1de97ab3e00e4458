"""gemmlab bench's way to time, for contenders that are PyTorch code."""

import statistics
from collections.abc import Callable, Mapping

import torch

Times = dict[str, list[float]]


def capture(work: Callable[[], object]) -> torch.cuda.CUDAGraph:
    """Runs the work a few times, so that it loads and tunes its kernels, and then records it."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(2):
            work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        work()
    torch.cuda.synchronize()
    return graph


class Eager:
    """Stands in for a graph. It waits for the GPU, so that the host's time is its own."""

    def __init__(self, work: Callable[[], object]) -> None:
        self.work = work
        self.replay()

    def replay(self) -> None:
        self.work()
        torch.cuda.synchronize()


Contenders = Mapping[str, torch.cuda.CUDAGraph | Eager]


def _run_rounds(graphs: Contenders, rounds: int) -> Times:
    names = list(graphs)
    # Rotated and reversed, so that no contender always follows the same other.
    order = [
        names[(lap // 2 + (-1 - place if lap % 2 else place)) % len(names)]
        for lap in range(rounds)
        for place in range(len(names))
    ]
    events = [torch.cuda.Event(enable_timing=True) for _ in range(len(order) + 1)]
    events[0].record()
    for name, end in zip(order, events[1:], strict=True):
        graphs[name].replay()
        end.record()
    torch.cuda.synchronize()
    times: Times = {name: [] for name in names}
    for name, start, end in zip(order, events, events[1:], strict=False):
        times[name].append(1e3 * start.elapsed_time(end))
    return times


def race(graphs: Contenders, seconds: float) -> Times:
    """Each graph's microseconds in each round, after a warm-up."""
    round_us = sum(times[-1] for times in _run_rounds(graphs, 2).values())
    rounds = max(6, round(1e6 * seconds / round_us))
    _run_rounds(graphs, 1 + rounds // 5)
    return _run_rounds(graphs, rounds)


def paired_ratio(times: Times, over: str, under: str) -> float:
    return statistics.median(a / b for a, b in zip(times[over], times[under], strict=True))
