"""Kernels from specs, through the cached run-time compiler."""

import contextlib
import ctypes
import hashlib
import json
import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from gemmgen import _forms, _general, _library, _op, _outputs, _steps

_kernels: dict[str, "Kernel"] = {}
_compiling = threading.Lock()


class Kernel:
    """A spec's kernels. A call takes the variant that fits and is predicted to be fastest.

    `spec` is the text that was compiled. `specs` and `sources` go by the kernels' `names`, and hold
    each one's spec with every key filled in, and its CUDA.
    """

    def __init__(self, digest: str, spec: str, variants: list[dict[str, Any]]) -> None:
        first = variants[0]
        if any(
            variant[key] != first[key]
            for variant in variants
            for key in ("from_call", "steps", "inputs")
        ):
            raise _library.SpecError("the variants of one Kernel must have the same epilogue")
        self.names: tuple[str, ...] = tuple(variant["name"] for variant in variants)
        self.spec = spec
        self.specs: dict[str, str] = {variant["name"]: variant["spec"] for variant in variants}
        self.sources: dict[str, str] = {variant["name"]: variant["source"] for variant in variants}
        self._digest = digest
        self._from_call: bool = bool(first["from_call"])
        self._steps: list[tuple[str, list[float] | None]] = [
            (
                step["name"],
                [float.fromhex(p) for p in step["params"][: _steps.STEPS[step["name"]][0]]]
                if step["constant"]
                else None,
            )
            for step in first["steps"]
        ]
        self._inputs: list[tuple[str, int, bool]] = [
            (given["name"], given["extent"], bool(given["after_gate"])) for given in first["inputs"]
        ]
        outputs = {variant["out_dtype"] for variant in variants}
        self._out_dtype = next(
            (dtype for dtype, code in _library.DTYPES.items() if outputs == {code}), None
        )
        _op.remember(digest, [variant["handle"] for variant in variants])
        _forms.expressions[digest] = [
            [
                _forms.Node(**node | {"number": float.fromhex(node["number"])})
                for node in step["nodes"]
            ]
            for step in first["steps"]
        ]

    def __repr__(self) -> str:
        return f"<gemmgen.Kernel {', '.join(self.names)}>"

    def _bind(self, arguments: dict[str, _steps.Argument]) -> _steps.Steps:
        steps, wanted = _steps.Steps(), []
        for index, (name, constant) in enumerate(self._steps):
            if constant is not None or _steps.STEPS[name] == (0, _steps.NO_INPUT):
                steps.add(name, constant)
                continue
            earlier = sum(other == name and fixed is None for other, fixed in self._steps[:index])
            wanted.append(f"{name}_{earlier + 1}" if earlier else name)
            if wanted[-1] in arguments:
                steps.add(name, arguments[wanted[-1]])
        for name, extent, after_gate in self._inputs:
            wanted.append(name)
            tensor = arguments.get(name)
            if isinstance(tensor, torch.Tensor):
                steps.inputs.append(_steps.Input(name, tensor, extent, after_gate))
            elif tensor is not None:
                raise TypeError(f"the input {name!r} must be a tensor")
        if set(wanted) != set(arguments):
            raise TypeError(
                f"this spec's epilogue takes the arguments {wanted}, not {list(arguments)}"
            )
        return steps

    def __call__(
        self,
        a: torch.Tensor,
        b: torch.Tensor,
        /,
        *,
        epilogue: _steps.Epilogue = (),
        out_dtype: torch.dtype | None = None,
        alpha: float = 1.0,
        a_scale: torch.Tensor | None = None,
        b_scale: torch.Tensor | None = None,
        out_scale: torch.Tensor | None = None,
        constant_weights: bool = False,
        **arguments: _steps.Argument,
    ) -> Any:
        """As gemmgen.matmul. `arguments` are the inputs and open parameters of the spec's steps.

        If steps save or sum, the result is a tuple: the output, and then each such step's.
        """
        steps = self._bind(arguments)
        if epilogue and not self._from_call:
            raise TypeError(
                "this spec has its own epilogue; only one with 'epilogue: any' takes the call's"
            )
        steps.extend(epilogue)
        flags = _general.flags_for("exact", constant_weights, False)
        call = _general.Call(
            steps,
            out_dtype or self._out_dtype,
            alpha,
            a_scale,
            _general.by_columns(b_scale),
            out_scale,
            flags,
            self._digest,
        )
        if _steps.has_outputs(steps.codes[: len(self._steps)]):
            return _outputs.multiply(a, b, call)
        return _general.multiply(a, b, call)


def _plain(value: object) -> object:
    """What json cannot write by itself."""
    if isinstance(value, torch.dtype):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise _library.SpecError(f"a spec cannot hold {value!r}")


def _read(spec: str | os.PathLike[str] | Mapping[str, Any]) -> tuple[bytes, bytes]:
    if isinstance(spec, Mapping):
        return b"spec", json.dumps(spec, indent=2, default=_plain).encode()  # JSON is YAML.
    text = Path(spec).read_bytes()
    if b"\0" in text:
        raise _library.SpecError(f"{os.fspath(spec)} holds NUL bytes; save it as UTF-8")
    return os.fsencode(spec), text


def compile_text(path: bytes, text: bytes, arch: str | None, like_library: bool) -> Kernel:
    gpu = arch or (torch.cuda.get_device_capability() if torch.cuda.is_available() else None)
    identity = (os.path.basename(path), text, gpu, *["like the library"] * like_library)
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()
    with _compiling:
        if digest not in _kernels:
            _library.load_nvrtc()
            library, answer = _library.load(), ctypes.c_char_p()
            compiler = (
                library.gemmgen_compile_fusion if like_library else library.gemmgen_compile_spec
            )
            status = compiler(path, text, arch and arch.encode(), answer)
            message = (answer.value or b"out of memory").decode(errors="replace")
            library.gemmgen_free_text(answer)
            if status:
                raise _library.SpecError(message.rstrip())
            _kernels[digest] = Kernel(digest, text.decode(errors="replace"), json.loads(message))
        return _kernels[digest]


def compile_for(device: torch.device, path: bytes, text: bytes, like_library: bool) -> Kernel:
    """With no GPU at all, for Hopper."""
    present = torch.cuda.is_available()
    with torch.cuda.device(device) if present else contextlib.nullcontext():
        return compile_text(path, text, None if present else "sm_90a", like_library)


def compile(spec: str | os.PathLike[str] | Mapping[str, Any], *, arch: str | None = None) -> Kernel:
    """Compiles a spec's file, or a dict of its keys, for the current GPU or for `arch`."""
    return compile_text(*_read(spec), arch, False)
