"""Short digests of data, settings and source code."""

import functools
import hashlib
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


def digest(*parts: Any) -> str:
    """A digest of nested plain values, arrays and frames that is the same in every process."""
    hasher = hashlib.sha256()
    _feed(hasher.update, parts)
    return hasher.hexdigest()[:16]


def _feed(update: Callable[[Any], None], value: Any) -> None:
    match value:
        case pd.DataFrame():
            _feed(update, [list(value.columns), pd.util.hash_pandas_object(value).to_numpy()])
        case np.ndarray() if value.dtype != object:
            update(f"{value.dtype}{value.shape}".encode())
            update(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
        case Mapping():
            _feed(update, list(value.items()))
        case list() | tuple() | np.ndarray():
            update(f"[{len(value)}".encode())
            for item in value:
                _feed(update, item)
        case _:
            update(f"{value!r},".encode())


def file_stamp(path: Path) -> tuple[str, int, int, int]:
    """What changes when a file does. The change time catches copies that keep the size and modification time."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


@functools.cache
def source_digest(path: Path) -> str:
    """A digest of one Python file, or of all those below a folder."""
    files = sorted(path.rglob("*.py")) if path.is_dir() else [path]
    return digest([file.read_text(encoding="utf-8") for file in files])


def code_digest(definition: Any) -> str:
    """A digest of the modules that define a function, or a class and its bases. Compiled code has none."""
    modules = map(inspect.getmodule, getattr(definition, "__mro__", [definition]))
    files = dict.fromkeys(getattr(module, "__file__", None) or "" for module in modules)
    return digest([source_digest(Path(file)) for file in files if file.endswith(".py")])
