"""What gemmgen.tune returns."""

import re
import statistics
from dataclasses import dataclass


@dataclass
class Row:
    m: int
    n: int
    k: int
    batch: int
    what: str
    before_us: float | None = None
    after_us: float | None = None
    pytorch_us: float | None = None
    note: str = ""  # The kernel, or why there is none.

    @property
    def label(self) -> str:
        steps = re.search(r"epilogue: \[(.*)\]", self.what)
        words = re.sub(r'\{(\w+): ".*?"\}', r"\1", steps[1]).replace(", ", "+") if steps else ""
        return (
            f"{self.m}x{self.n}x{self.k}{f' batch {self.batch}' * (self.batch > 1)} {words}".strip()
        )


def _figure(value: float | None, width: int, digits: int) -> str:
    return "-".rjust(width) if value is None else f"{value:{width}.{digits}f}"


@dataclass
class Tuning:
    """What gemmgen.tune found. It prints as a table."""

    rows: list[Row]
    seconds: float

    def __str__(self) -> str:
        lines = [
            f"{'problem':42}{'before us':>10}{'after us':>10}{'PyTorch us':>11}{'gain':>7}  kernel"
        ]
        gains, over_pytorch = [], []
        for row in self.rows:
            gain = row.before_us / row.after_us if row.before_us and row.after_us else None
            gains += [gain] if gain else []
            over_pytorch += (
                [row.pytorch_us / row.after_us] if row.pytorch_us and row.after_us else []
            )
            lines.append(
                f"{row.label:42}{_figure(row.before_us, 10, 1)}{_figure(row.after_us, 10, 1)}"
                f"{_figure(row.pytorch_us, 11, 1)}{_figure(gain, 7, 3)}  {row.note}"
            )
        means = [
            f", {statistics.geometric_mean(ratios):.3f} times as fast as {rival}"
            for ratios, rival in ((gains, "before"), (over_pytorch, "PyTorch"))
            if ratios
        ]
        lines.append(
            f"{len(gains)} of {len(self.rows)} tuned in {self.seconds:.0f} s{''.join(means)}."
        )
        return "\n".join([*lines, "Another process gets them from gemmgen.open_store()."])

    __repr__ = __str__
