"""Reading a bench's CSV."""

import csv
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

BYTES = {"f32": 4, "f16": 2, "bf16": 2, "e4m3": 1, "e5m2": 1}
REQUIRED = ("m", "n", "k", "ours_us", "cublas_us")


class BadResults(ValueError):
    """The file is not what `gemmlab bench --csv` writes."""


@dataclass(frozen=True)
class Row:
    shape: str
    m: float
    label: str
    kernel: str
    gpu: str
    intensity: float  # Operations for each byte that has to move.
    tflops: float
    cublas_tflops: float
    ratio: float
    peak_tflops: float | None
    peak_gb_per_s: float | None


def _number(cells: dict[str, str], column: str) -> float | None:
    if not cells.get(column):
        return None
    try:
        value = float(cells[column])
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise BadResults(f"column '{column}' takes a number above 0, not {cells[column]!r}")
    return value


def _bytes(cells: dict[str, str], column: str, default: str) -> int:
    dtype = cells.get(column) or default
    if dtype.lower() not in BYTES:
        raise BadResults(f"column '{column}' takes {', '.join(BYTES)}, not {dtype!r}")
    return BYTES[dtype.lower()]


def _row(cells: dict[str, str]) -> Row:
    numbers = [_number(cells, column) for column in REQUIRED]
    if None in numbers:
        raise BadResults(f"column '{REQUIRED[numbers.index(None)]}' is empty")
    m, n, k, ours_us, cublas_us = (number or 0 for number in numbers)
    batch, dtype = _number(cells, "batch") or 1, cells.get("dtype") or "bf16"
    reads_c = cells.get("beta", "").strip("+-0.") != ""
    outputs = (0.5 if "glu" in cells.get("epilogue", "") else 1) + reads_c
    least = (m + n) * k * _bytes(cells, "dtype", dtype) + outputs * m * n * _bytes(
        cells, "out", dtype
    )
    shape = f"{m:.0f}x{n:.0f}x{k:.0f}" + (f" batch {batch:.0f}" if batch > 1 else "")
    layouts = ",".join(filter(None, (cells.get("a_layout"), cells.get("b_layout"))))
    extras = [cells.get(column, "") for column in ("epilogue", "scales", "compute")]
    operations = 2 * m * n * k * batch
    return Row(
        shape=shape,
        m=m,
        label=" ".join(
            word for word in (shape, dtype, layouts, *extras) if word not in ("", "none", "exact")
        ),
        kernel=cells.get("kernel", ""),
        gpu=cells.get("gpu", ""),
        intensity=2 * m * n * k / least,
        tflops=operations / ours_us / 1e6,
        cublas_tflops=operations / cublas_us / 1e6,
        ratio=_number(cells, "ratio") or cublas_us / ours_us,
        peak_tflops=_number(cells, "peak_tflops"),
        peak_gb_per_s=_number(cells, "peak_gb_per_s"),
    )


def _numbered(path: Path, lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows under the header, each with the line on which it starts."""
    reader, number = csv.reader(lines, delimiter=separator, strict=True), 2
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 2
    except csv.Error as error:
        raise BadResults(f"{path}:{number}: {error}; is a quote left open?") from None


def read_rows(path: Path) -> tuple[list[Row], int]:
    """The rows that have times, and how many failed and have none."""
    rows, failed = [], 0
    with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
        header = file.readline()
        separator = max(",;\t", key=header.count)
        columns = [
            name.strip().lower() for name in next(csv.reader([header], delimiter=separator), [])
        ]
        if missing := [column for column in REQUIRED if column not in columns]:
            raise BadResults(
                f"{path}: there is no column {missing[0]!r}; give a file from `gemmlab bench --csv`"
            )
        for number, line in _numbered(path, file, separator):
            cells = dict(zip(columns, (cell.strip() for cell in line), strict=False))
            if line and line[0].strip().lower() == "total":  # A spreadsheet's sums are no result.
                continue
            try:
                if any(cell.strip() for cell in line[len(columns) :]):
                    raise BadResults(
                        f"this row has {len(line)} cells, but the header has {len(columns)}"
                    )
                if cells.get("ours_us"):
                    rows.append(_row(cells))
                elif any(cells.values()):
                    failed += 1
            except BadResults as error:
                raise BadResults(f"{path}:{number}: {error}") from None
    if not rows:
        raise BadResults(f"{path}: no row has a time")
    return rows, failed
