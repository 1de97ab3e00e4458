"""The manual's Python runs as it is written."""

import re
from pathlib import Path

import gemmgen
import pytest
import torch

PAGES = "python", "numerics", "quantised", "training", "speed-up-a-model", "write-a-fusion"


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(device, page, tmp_path, monkeypatch):
    text = Path("docs", f"{page}.md").read_text()
    monkeypatch.chdir(tmp_path)
    for name, spec in re.findall(r"as `(\w+\.yaml)`\.\s+```yaml\n(.*?)```", text, re.DOTALL):
        Path(name).write_text(spec)
    names = {"torch": torch, "gemmgen": gemmgen}
    try:
        for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
            exec(example.replace('"cuda"', repr(device)), names)
    finally:
        gemmgen.close_store()
    assert names["y"].isfinite().all()
