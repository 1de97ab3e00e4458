import csv
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

TIMES, LIBRARY = Path("lab/fit/h100.csv"), Path("lab/fit/libtimings.so")
SPECS = sorted(Path("specs").glob("**/*.yaml"))


def run_fit(*arguments):
    command = [sys.executable, "lab/fit/fit.py", "--library", LIBRARY, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def with_times(path, change, count=None):
    with TIMES.open(newline="") as source, path.open("w", newline="") as copy:
        rows = list(csv.DictReader(source))[:count]
        writer = csv.DictWriter(copy, rows[0])
        writer.writeheader()
        writer.writerows(row | change(index) for index, row in enumerate(rows))
    return path


@pytest.fixture(scope="module")
def timings():
    return runpy.run_path("lab/fit/fit.py")["Timings"](LIBRARY, [TIMES], SPECS)


def errors_with(timings, name, value):
    return timings.log_errors(np.where(np.array(timings.names) == name, value, timings.terms))


def test_the_model_predicts_times_that_it_was_not_fitted_to(timings):
    assert np.median(np.abs(timings.log_errors(timings.terms))[timings.held_out]) < 0.06


def test_the_model_chooses_well_on_problems_that_it_was_not_fitted_to(timings):
    regrets = timings.regrets(timings.terms, timings.held_out)
    assert len(regrets) > 150
    assert regrets.mean() < 1.04
    assert regrets.max() < 1.35
    blind = np.where(np.char.endswith(timings.names, "_ns"), 1e-6, timings.terms)
    assert timings.regrets(blind, timings.held_out).mean() > 1.06


def test_the_model_chooses_well_among_quantised_kernels(tmp_path):
    # The library holds one set of timings, so this set needs a copy of it.
    library = Path(shutil.copyfile(LIBRARY, tmp_path / LIBRARY.name))
    sweep = Path("tests/data/quantised_sweep.csv")
    timings = runpy.run_path("lab/fit/fit.py")["Timings"](library, [sweep], SPECS)
    every_row = np.ones_like(timings.held_out)
    regrets = timings.regrets(timings.terms, every_row)
    assert len(regrets) == 45
    assert regrets.mean() < 1.03
    assert regrets.max() < 1.2
    free = np.where(np.char.startswith(timings.names, "swap_widening"), 0, timings.terms)
    assert timings.regrets(free, every_row).mean() > 1.15


@pytest.mark.parametrize(("name", "most"), [("quantised", 1.03), ("fp8", 1.04), ("f32", 1.1)])
def test_the_model_chooses_well_in_other_types(tmp_path, name, most):
    library = Path(shutil.copyfile(LIBRARY, tmp_path / LIBRARY.name))
    times = TIMES.with_stem(f"h100_{name}")
    timings = runpy.run_path("lab/fit/fit.py")["Timings"](library, [times], SPECS)
    assert 1 < timings.regrets(timings.terms, timings.held_out).mean() < most


def test_a_term_of_the_generator_reaches_its_own_family_alone(timings):
    slower = errors_with(timings, "decode_loop_cycles", 5000) > timings.log_errors(timings.terms)
    with TIMES.open(newline="") as source:
        kernels = np.array([row["kernel"] for row in csv.DictReader(source)])
    assert slower[np.char.startswith(kernels, "general_decode")].all()
    assert slower.any() and not slower[np.char.startswith(kernels, "large")].any()


def test_the_fit_finds_a_term_that_was_changed(tmp_path, timings):
    times = timings.measured * np.exp(errors_with(timings, "dram_read_share", 1.3))
    times[timings.held_out] *= 2  # Which the fit must not see.
    made_up = with_times(tmp_path / "made up.csv", lambda row: {"ours_us": times[row]})
    header = Path(shutil.copyfile("runtime/include/gemmgen/cost_terms.h", tmp_path / "terms.h"))

    report = run_fit(made_up, "--only", "^dram_", "--write", header).stdout
    written = dict(re.findall(r"TERM\((\w+), ([\d.e+]+)\)", header.read_text()))
    assert list(written) == timings.names
    assert float(written["dram_read_share"]) == pytest.approx(1.3, rel=0.1)
    assert re.search(r"after, \d+ fitted rows: median error 0\.\d%", report)
    assert re.search(r"after, \d+ held-out rows: median error (49|50)\.\d%", report)


@pytest.mark.parametrize(
    ("column", "cell"),
    [("kernel", "mine"), ("ours_us", "fast"), ("m", "0"), ("gpu", "TPU"), ("geometry", "7x1x1")],
)
def test_a_bad_cell_is_named(tmp_path, column, cell):
    result = run_fit(
        with_times(tmp_path / "bad.csv", lambda row: {column: cell} if row == 3 else {}, 10)
    )
    assert result.returncode == 1
    assert re.search(rf"bad.csv:5:.*column '{column}' takes .*'{cell}'", result.stderr)
