"""Atomic writes: a reader sees the old file or the new one, never half of either."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft path for a file or a folder, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft, replaced = (path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}") for _ in range(2))
    try:
        yield draft
        _flush(draft)
        if draft.is_dir() and path.is_dir():
            path.rename(replaced)
        draft.replace(path)
    finally:
        shutil.rmtree(replaced, ignore_errors=True)
        shutil.rmtree(draft, ignore_errors=True)
        draft.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb+") as handle:
            os.fsync(handle.fileno())


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
