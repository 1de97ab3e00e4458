"""The products that a model runs, as problems to tune."""

import collections
import ctypes
import dataclasses
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from gemmgen import _epilogue_functions, _library, _op


def bucket_of(m: int) -> int:
    """As in the store."""
    unit = 8 if m <= 64 else 64
    return -(-m // unit) * unit


@dataclass(frozen=True, order=True)
class Problem:
    """Those that are equal have one entry in the store."""

    gpu: str
    what: str
    traits: int
    n: int
    k: int
    batch: int
    bucket: int
    m: int = field(compare=False)
    flags: int = field(compare=False)
    predicted_us: float = field(compare=False)
    scales: int = field(compare=False)
    operands: list[int] = field(
        compare=False
    )  # The types of A, B and D, and the first two's layouts.
    steps: list[int] = field(compare=False)


@dataclass
class Record:
    shares: dict[Problem, float] = field(default_factory=dict)  # Of the time.
    functions: dict[str, _epilogue_functions.Function] = field(default_factory=dict)  # By `what`.
    left: dict[Problem, str] = field(default_factory=dict)  # With the reason.

    def calls_of(self, run: Callable[[], object]) -> list[Problem]:
        """Runs it, and gives each of its calls that can be tuned."""
        seen: list[tuple[bytes, int | None]] = []
        recorder = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p)(
            lambda *call: seen.append(call)
        )
        functions = _epilogue_functions.recorded = {}
        _library.load().gemmgen_record_with(recorder)
        try:
            run()
        finally:
            _library.load().gemmgen_record_with(None)
            _epilogue_functions.recorded = None
        by_address = {_op.address_of(digest): function for digest, function in functions.items()}
        calls = []
        for text, kernels in seen:
            problem = Problem(**json.loads(text))
            if problem.flags & _library.BATCH_INVARIANT:
                self.left[problem] = "a batch-invariant call never looks in the store"
            elif kernels and not problem.flags & _library.MAY_SUBSTITUTE:
                self.left[problem] = "a kernel from gemmgen.compile stays as its spec has it"
            else:
                calls.append(problem)
                if kernels in by_address:
                    self.functions[problem.what] = by_address[kernels]
        return calls

    def add(self, calls: Iterable[Problem]) -> None:
        """Every run counts the same, and a problem by its part of the run's time."""
        calls = list(calls)
        total = sum(call.predicted_us for call in calls)
        for call in calls:
            self.shares[call] = self.shares.get(call, 0) + call.predicted_us / total


def with_tokens(calls: list[Problem], tokens: int) -> list[Problem]:
    """The example's number of tokens is taken to be the M of most of its time."""
    time_by_m: collections.Counter[Any] = collections.Counter()
    for call in calls:
        time_by_m[call.m] += call.predicted_us  # type: ignore[assignment]
    example = max(time_by_m, key=time_by_m.__getitem__, default=0)
    return [
        dataclasses.replace(call, m=tokens, bucket=bucket_of(tokens)) if call.m == example else call
        for call in calls
    ]
