"""Fits the cost model's terms to measured times. See README.md in this folder."""

import argparse
import ctypes
import itertools
import os
import re
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

ROOT = Path(__file__).absolute().parents[2]
HELD_OUT_ONE_IN = 4
USUAL_ERROR = 0.05  # Errors far beyond this count linearly, so that a few cannot steer the fit.
PRIOR_WEIGHT = 0.1  # Holds a term that the timings say little about near its present value.
NEARNESS_POWER, LEAST_WEIGHT = 4, 0.15  # The candidates near a problem's best count the most.
SHARED_WEIGHT = 0.3  # An error that all of a problem's candidates share changes no choice.
MISLEADING_WEIGHT = 0.7
STEP = 0.02  # For derivatives. The generator rounds to whole cycles, so a small step sees nothing.


def _paths(paths: Sequence[Path]) -> tuple["ctypes.Array[ctypes.c_char_p]", int]:
    return (ctypes.c_char_p * len(paths))(*map(os.fsencode, paths)), len(paths)


class Timings:
    """The C cost model itself, on the rows of some CSV files."""

    def __init__(self, library: Path, files: Sequence[Path], specs: Sequence[Path]) -> None:
        self._c = c = ctypes.CDLL(str(library.absolute()))
        c.term_name.restype = c.problem_of.restype = c.contest_of.restype = ctypes.c_char_p
        c.term_value.restype = c.measured_us.restype = ctypes.c_double
        names = itertools.takewhile(bool, map(c.term_name, itertools.count()))
        self.names: list[str] = [name.decode() for name in names]
        self.terms: Floats = np.array([c.term_value(i) for i in range(len(self.names))])
        rows = range(c.read_timings(*_paths(files), *_paths(specs)))
        self.measured: Floats = np.array([c.measured_us(i) for i in rows])
        # By problem, so that no kernel's time on a held-out problem reaches the fit.
        self.held_out: Mask = np.array(
            [zlib.crc32(c.problem_of(i)) % HELD_OUT_ONE_IN == 0 for i in rows], dtype=bool
        )
        self.contests: Indices = np.unique([c.contest_of(i) for i in rows], return_inverse=True)[1]

    def least(self, values: Floats) -> Floats:
        """For each timing, the least of these values in its contest."""
        least = np.full(self.contests.max() + 1, np.inf)
        np.minimum.at(least, self.contests, values)
        return least[self.contests]

    def regrets(self, terms: Floats, rows: Mask) -> Floats:
        """For each contest, the time of the model's favourite over the best time."""
        predicted = self.measured * np.exp(self.log_errors(terms))
        favourites = np.flatnonzero(rows & (predicted == self.least(predicted)))
        first = favourites[np.unique(self.contests[favourites], return_index=True)[1]]
        regrets: Floats = (self.measured / self.least(self.measured))[first]
        return regrets

    def log_errors(self, terms: Floats) -> Floats:
        predicted = np.empty_like(self.measured)
        self._c.predict_with(terms.ctypes, predicted.ctypes)
        return np.log(predicted / self.measured)


def fit(timings: Timings, pattern: re.Pattern[str]) -> Floats:
    """Works on the logarithm of each term's change, which keeps the terms positive."""
    fitted, contests = ~timings.held_out, timings.contests
    nearness = timings.least(timings.measured) / timings.measured
    weights = np.maximum(nearness**NEARNESS_POWER, LEAST_WEIGHT)
    free = [index for index, name in enumerate(timings.names) if pattern.search(name)]

    def terms_after(changes: Floats) -> Floats:
        terms = timings.terms.copy()
        terms[free] *= np.exp(changes)
        return terms

    def residuals(changes: Floats) -> Floats:
        errors = timings.log_errors(terms_after(changes))
        shared = (np.bincount(contests, weights * errors) / np.bincount(contests, weights))[
            contests
        ]
        own = errors - shared
        # A slow candidate does harm only as far as the model takes it for a fast one.
        misleading = np.minimum(0, own - np.log(nearness) / 2)
        losses = weights * (own + SHARED_WEIGHT * shared) + MISLEADING_WEIGHT * misleading
        return np.concatenate([losses[fitted], PRIOR_WEIGHT * changes])

    def jacobian(changes: Floats) -> Floats:
        here = residuals(changes)
        return np.array([residuals(changes + s) - here for s in STEP * np.eye(len(free))]).T / STEP

    found = least_squares(
        residuals, np.zeros(len(free)), jacobian, loss="soft_l1", f_scale=USUAL_ERROR, max_nfev=25
    )
    return np.array([float(f"{term:.3g}") for term in terms_after(found.x)])


def print_errors(title: str, timings: Timings, terms: Floats) -> None:
    errors = np.abs(np.expm1(timings.log_errors(terms)))
    for name, rows in (("fitted", ~timings.held_out), ("held-out", timings.held_out)):
        if rows.any():
            median, worst = np.median(errors[rows]), errors[rows].max()
            regrets = timings.regrets(terms, rows)
            print(
                f"{title}, {rows.sum()} {name} rows: median error {median:.1%}, worst {worst:.0%}; "
                f"regret {regrets.mean():.3f}, worst {regrets.max():.2f}"
            )


def write_terms(header: Path, changed: dict[str, float]) -> None:
    text = header.read_text(encoding="utf-8")
    for name, value in changed.items():
        text, count = re.subn(rf"TERM\({name}, [^)]*\)", f"TERM({name}, {value:g})", text)
        if count != 1:
            sys.exit(f"error: {header} does not have the term {name}")
    partial = header.with_suffix(".partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(header)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="from gemmlab bench --csv")
    parser.add_argument("--specs", nargs="+", type=Path, help="default: all under specs/")
    parser.add_argument("--library", type=Path, default=ROOT / "bazel-bin/lab/fit/libtimings.so")
    parser.add_argument("--write", type=Path, metavar="HEADER", help="put the new terms there")
    parser.add_argument("--only", type=re.compile, default="", help="a pattern of the terms to fit")
    options = parser.parse_args()
    if not options.library.exists():
        sys.exit(f"error: there is no {options.library}; run ./bazelw build //lab/fit:all")
    timings = Timings(
        options.library, options.files, options.specs or sorted(ROOT.glob("specs/**/*.y*ml"))
    )
    if not timings.measured.size:
        sys.exit(1)
    if timings.held_out.all():
        sys.exit("error: every problem here is held out; give more timings")
    if not any(map(options.only.search, timings.names)):
        sys.exit(f"error: no term matches {options.only.pattern!r}")
    terms = fit(timings, options.only)
    changed = {}
    for name, old, new in zip(timings.names, timings.terms, terms, strict=True):
        if new != old:
            changed[name] = float(new)
            print(f"{name:32}{old:10g} -> {new:g}")
    print_errors("before", timings, timings.terms)
    print_errors("after", timings, terms)
    if options.write:
        write_terms(options.write, changed)


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"error: {error}")
