"""The search has a process of its own. A kernel that hangs or faults takes only that with it."""

import json
import os
import select
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch

from gemmgen import _library

PATIENCE_SECONDS = 60.0


class Searcher:
    def __init__(self, device: torch.device) -> None:
        self._environment = dict(os.environ)
        if device.type == "cuda":
            visible = self._environment.get("CUDA_VISIBLE_DEVICES")
            own = visible.split(",")[device.index] if visible else str(device.index)
            self._environment["CUDA_VISIBLE_DEVICES"] = own
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, quest: dict[str, Any]) -> dict[str, Any]:
        """The store's entry, or a dict with an "error"."""
        if self._process is None:
            program = str(Path(__file__).with_name("_search_process.py"))
            self._process = subprocess.Popen(
                [sys.executable, "-I", program, *_library.nvrtc_paths(), _library.path()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=self._environment,
                bufsize=0,
            )
        assert self._process.stdin and self._process.stdout
        seconds = quest["seconds"] + PATIENCE_SECONDS
        try:
            self._process.stdin.write(json.dumps(quest).encode() + b"\n")
            ready = select.select([self._process.stdout], [], [], seconds)[0]
            line = self._process.stdout.readline() if ready else None
        except BrokenPipeError:
            line = b""
        trouble = f"no answer in {seconds:.0f} s" if line is None else "the search's process died"
        answer: dict[str, Any] = json.loads(line) if line else {"error": trouble}
        if "error" in answer:  # After a fault, a process cannot use its GPU again.
            self.close()
        return answer

    def close(self) -> None:
        if self._process is not None:
            with self._process:
                self._process.kill()
            self._process = None
