"""The package's copies of the C tables."""

import json
import subprocess

import pytest
import torch
from gemmgen import _library, _steps


@pytest.fixture(scope="module")
def in_c():
    return json.loads(subprocess.check_output(["tests/print_tables"]))


def test_steps(in_c):
    assert list(_steps.STEPS.items()) == [
        (step["name"], (step["params"], step["input"])) for step in in_c["steps"]
    ]
    assert {s["name"]: s["output"] for s in in_c["steps"] if s["output"]} == _steps.OUTPUTS
    assert list(_steps.GATES) == [step["name"] for step in in_c["steps"] if step["gate"]]


def test_types_and_ways_to_compute(in_c):
    assert {getattr(torch, name): code for name, code in in_c["dtypes"].items()} == _library.DTYPES
    assert in_c["compute"] == _library.COMPUTE_FLAGS


def test_constants(in_c):
    ours = {**vars(_library), **vars(_steps)}
    assert {name: ours[name] for name in in_c["constants"]} == in_c["constants"]
