"""gemmgen.tune: from a model's run to entries in the store."""

import contextlib
import functools
import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from gemmgen import _against_pytorch, _device, _recording, _store
from gemmgen._recording import Problem, Record
from gemmgen._searcher import Searcher
from gemmgen._tuning_table import Row, Tuning

_LEAST_SECONDS, _MOST_SECONDS = 0.15, 7.0  # For one problem.


def _run(model: Callable[..., object], inputs: Any) -> object:
    if isinstance(inputs, Mapping):
        return model(**inputs)
    return model(*inputs) if isinstance(inputs, (tuple, list)) else model(inputs)


def _record(
    model: Callable[..., object], inputs: Any, tokens: Iterable[int] | int | None
) -> Record:
    counts = [] if tokens is None else [tokens] if isinstance(tokens, int) else list(tokens)
    if (tokens is not None and not counts) or not all(isinstance(n, int) and n > 0 for n in counts):
        raise ValueError(
            f"tokens takes whole numbers from 1 on, such as range(1, 2049); not {tokens!r}"
        )
    if callable(inputs) and not counts:
        raise ValueError("example_inputs is a function of the number of tokens, so give tokens too")
    record = Record()
    example = [] if callable(inputs) else record.calls_of(functools.partial(_run, model, inputs))
    for count in {_recording.bucket_of(count): count for count in sorted(counts)}.values():
        record.add(
            record.calls_of(functools.partial(_run, model, inputs(count)))
            if callable(inputs)
            else _recording.with_tokens(example, count)
        )
    if not counts:
        record.add(example)
    return record


def _gathered(mine: Any) -> list[Any]:
    everyone = [None] * torch.distributed.get_world_size()
    torch.distributed.all_gather_object(everyone, mine)
    return everyone


def _share_out(shares: dict[Problem, float]) -> dict[Problem, float]:
    """This rank's part. Each problem goes to the least busy of the ranks that have it."""
    everyone = _gathered(shares)
    parts: list[dict[Problem, float]] = [{} for _ in everyone]
    weights = {problem: share for each in everyone for problem, share in each.items()}
    for problem in sorted(weights, key=lambda each: (-weights[each], each)):
        able = [part for part, each in zip(parts, everyone, strict=True) if problem in each]
        min(able, key=lambda part: sum(part.values()))[problem] = weights[problem]
    return parts[torch.distributed.get_rank()]


@contextlib.contextmanager
def _exchanging(store: _store.Path | None, rows: dict[Problem, Row]) -> Iterator[Path]:
    """Gives a second store to fill. Its entries, and the rows, then go to every other rank."""
    with tempfile.TemporaryDirectory() as folder:
        mine = Path(folder, "mine")
        mine.touch()
        yield mine
        for rank, (their_rows, contents) in enumerate(_gathered((rows, mine.read_bytes()))):
            if rank != torch.distributed.get_rank():
                rows.update(their_rows)
                mine.write_bytes(contents)
                _store.merge_stores(mine, store)


def _row_of(problem: Problem, note: str) -> Row:
    return Row(problem.m, problem.n, problem.k, problem.batch, problem.what, note=note)


def _show_progress(done: int, count: int, seconds_left: float) -> None:
    state = f"{done} of {count} problems, at most {max(0, seconds_left):.0f} s left"
    ending = "\r" if sys.stderr.isatty() and done < count else "\n"
    print(f"gemmgen.tune: {state:50}", end=ending, file=sys.stderr, flush=True)


@dataclass
class _Search:
    record: Record
    device: torch.device
    store: _store.Path | None
    deadline: float
    again: bool
    progress: bool

    def tune_one(
        self, searcher: Searcher, problem: Problem, seconds: float, copy: Path | None
    ) -> Row:
        stores = [None if each is None else os.path.expanduser(each) for each in (self.store, copy)]
        sizes = [problem.m, problem.n, problem.k, problem.batch]
        quest = {
            "what": problem.what,
            "sizes": sizes,
            "traits": problem.traits,
            "flags": problem.flags,
        }
        entry = searcher.ask({**quest, "seconds": seconds, "again": self.again, "stores": stores})
        row = _row_of(
            problem,
            entry.get("error") or entry["kernel"] + ", from the store" * (not entry["timed"]),
        )
        if entry.get("error") or entry["flaw"]:
            reason = (
                entry.get("error") or f"a candidate was wrong, and is left out: {entry['flaw']}"
            )
            warnings.warn(f"gemmgen: tuning {row.label}: {reason}", stacklevel=4)
        if "error" not in entry:
            row.m, row.before_us, row.after_us = entry["m"], entry["untuned_us"], entry["us"]
            _store.open_store(self.store)
            function = self.record.functions.get(problem.what)
            ratio = _against_pytorch.pytorch_over_ours(problem, entry["us"], function, self.device)
            row.pytorch_us = ratio and ratio * entry["us"]
        return row

    def tune_all(
        self, shares: dict[Problem, float], rows: dict[Problem, Row], copy: Path | None
    ) -> None:
        """The largest shares come first, and what one leaves of its time goes to the rest."""
        order = sorted(shares, key=lambda each: (-shares[each], each))
        overhead = 0.0  # What a problem usually takes beyond its search.
        with contextlib.closing(Searcher(self.device)) as searcher:
            for done, problem in enumerate(order):
                began = time.monotonic()
                left = self.deadline - began
                if left <= 0 and done:
                    break
                spare = left - (len(order) - done) * (overhead + _LEAST_SECONDS)
                part = shares[problem] / sum(shares[each] for each in order[done:])
                seconds = min(_MOST_SECONDS, _LEAST_SECONDS + max(0, spare) * part)
                rows[problem] = self.tune_one(searcher, problem, seconds, copy)
                if done:  # The first also starts the process.
                    beyond = max(0, time.monotonic() - began - seconds)
                    overhead += (beyond - overhead) / min(done, 8)
                if self.progress:
                    _show_progress(done + 1, len(order), self.deadline - time.monotonic())


def tune(
    model: Callable[..., object],
    example_inputs: Any = (),
    *,
    tokens: Iterable[int] | int | None = None,
    budget: float = 120.0,
    store: _store.Path | None = None,
    again: bool = False,
    progress: bool = True,
    distributed: bool = True,
) -> Tuning:
    """Finds the fastest kernel for each of the model's products on gemmgen, and opens the store.

    `example_inputs` is an argument, a tuple or a dict of them, or a function that makes them for a
    number of tokens. `budget` is in seconds. Under torch.distributed every rank must call this,
    unless `distributed` is false.
    """
    started = time.monotonic()
    if not budget > 0:
        raise ValueError(f"budget is {budget!r}; it takes seconds, above 0")
    _store.merge_stores([], store)  # Makes it, or says at once why it cannot be written.
    is_module = isinstance(model, torch.nn.Module)
    with torch.no_grad() if is_module else contextlib.nullcontext():
        record = _record(model, example_inputs, tokens)
    together = (
        distributed and torch.distributed.is_available() and torch.distributed.is_initialized()
    )
    if not (record.shares or record.left or together):
        raise ValueError("the model ran no product on gemmgen; call gemmgen.optimize(model) first")
    on_gpu = _device.KIND == "cuda"
    held = next(model.parameters(), None) if isinstance(model, torch.nn.Module) else None
    device = (
        torch.device("cuda", torch.cuda.current_device()) if on_gpu else torch.device(_device.KIND)
    )
    if held is not None and held.device.type == device.type:
        device = held.device
    search = _Search(record, device, store, started + min(budget, 1e9), again, progress)
    rows: dict[Problem, Row] = {}
    if together:
        mine = _share_out(record.shares)
        with _exchanging(store, rows) as copy:
            search.tune_all(mine, rows, copy)
    else:
        search.tune_all(record.shares, rows, None)
    _store.open_store(store)
    table = [
        rows.get(each) or _row_of(each, "the budget ran out") for each in sorted(record.shares)
    ]
    table += [_row_of(*each) for each in record.left.items()]
    return Tuning(table, time.monotonic() - started)
