"""Parsed data on disk, memory-mapped when read."""

import itertools
import os
import pkgutil
import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from filelock import FileLock

from framework.data.views import View
from framework.files import atomic
from framework.fingerprints import digest, source_digest
from framework.state import read_state, write_state

IN_MEMORY_BYTES = 128 * 2**20


def default_cache_folder() -> Path:
    return Path(os.environ.get("MEDALKIT_CACHE") or platformdirs.user_cache_dir("medalkit"))


class MappedArray(np.memmap):
    """A whole `.npy` file, which travels to another process by its name."""

    path: Path | None = None  # slices and results do not inherit it

    def __reduce_ex__(self, protocol: Any) -> Any:
        return (_map, (self.path,)) if self.path else np.asarray(self).__reduce_ex__(protocol)


def _map(path: Path) -> np.ndarray:
    array = np.load(path, mmap_mode="r").view(MappedArray)
    array.path = path.absolute()
    return array


@dataclass(frozen=True)
class Cache:
    folder: Path = field(default_factory=default_cache_folder)

    def fetch(self, key: Any, version: Any, build: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """What `build` returns, views and plain state by name, built only if it is not stored.

        `key` says what this is, such as a path and settings; `version` holds file stamps and code digests.
        A new version replaces the old one, and a damaged entry is built again.
        """
        slot = self.folder / digest(key)
        entry = slot / digest(version, source_digest(Path(__file__).parent))
        slot.mkdir(parents=True, exist_ok=True)
        with FileLock(slot / "lock"):
            with suppress(OSError, ValueError, EOFError):
                return _read(entry)
            contents = build()
            for outdated in filter(Path.is_dir, slot.iterdir()):
                shutil.rmtree(outdated, ignore_errors=True)
            with atomic(entry) as draft:
                _write(draft, contents)
            return _read(entry)

    def collect(self, chunks: Iterable[np.ndarray]) -> np.ndarray:
        """Join chunks of one type along their first axis: in memory if small, otherwise in a mapped file."""
        chunks, held, size = iter(chunks), [], 0
        for chunk in chunks:
            held.append(chunk)
            if (size := size + chunk.nbytes) > IN_MEMORY_BYTES:
                break
        else:
            return np.concatenate(held)
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=self.folder) as file:
            for chunk in itertools.chain(held, chunks):
                file.write(chunk.tobytes())
            file.flush()
            return np.memmap(file, dtype=chunk.dtype, mode="r").reshape(-1, *chunk.shape[1:])


def _write(folder: Path, contents: dict[str, Any]) -> None:
    folder.mkdir()
    views = {name: value for name, value in contents.items() if isinstance(value, View)}
    described = {}
    for number, (name, view) in enumerate(views.items()):
        parts = view.contents()
        arrays = {key: f"{number}-{key}.npy" for key, part in parts.items() if isinstance(part, np.ndarray)}
        for key, file in arrays.items():
            np.save(folder / file, np.asarray(parts.pop(key)), allow_pickle=False)
        described[name] = (f"{type(view).__module__}:{type(view).__qualname__}", parts, arrays, view.fingerprint)
    write_state(folder, (list(contents), {name: contents[name] for name in contents if name not in views}, described))


def _read(folder: Path) -> dict[str, Any]:
    order, contents, described = read_state(folder)
    for name, (class_name, parts, arrays, fingerprint) in described.items():
        view = pkgutil.resolve_name(class_name)(**parts, **{key: _map(folder / file) for key, file in arrays.items()})
        view.fingerprint = fingerprint
        contents[name] = view
    return {name: contents[name] for name in order}
