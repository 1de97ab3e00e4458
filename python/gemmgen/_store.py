"""The store of tuned kernels. A path of None is $GEMMGEN_STORE, or the one in the user's cache."""

import ctypes
import json
import os
import warnings
from collections.abc import Iterable
from typing import Any

from gemmgen import _library

Path = str | os.PathLike[str]

_warn = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(
    lambda message: warnings.warn(f"gemmgen: {os.fsdecode(message)}", stacklevel=2)
)


def encoded(path: Path | None) -> bytes | None:
    text = None if path is None else os.fsencode(os.path.expanduser(path))
    if text and b"\0" in text:
        raise ValueError("a store's path cannot hold a NUL")
    return text


def _check(failure: bytes | None) -> None:
    if failure:
        raise _library.StoreError(os.fsdecode(failure))


def open_store(path: Path | None = None) -> None:
    """From now on every call looks there first. It holds machine code: trust it as a library."""
    _check(_library.load().gemmgen_store_open(encoded(path), _warn))


def close_store() -> None:
    _library.load().gemmgen_store_close()


def list_store(path: Path | None = None) -> list[dict[str, Any]]:
    entries: list[bytes] = []
    visit = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p)(
        lambda entry, _: entries.append(entry)
    )
    _check(_library.load().gemmgen_store_list(encoded(path), visit, None, _warn))
    return [json.loads(entry) for entry in entries]


def merge_stores(sources: Path | Iterable[Path], into: Path | None = None) -> None:
    """Of two entries for one problem, the one that gained more stays."""
    paths = [
        encoded(each)
        for each in ([sources] if isinstance(sources, (str, os.PathLike)) else sources)
    ]
    listed = (ctypes.c_char_p * len(paths))(*paths)
    _check(
        _library.load().gemmgen_store_merge(
            listed, ctypes.c_size_t(len(paths)), encoded(into), _warn
        )
    )
