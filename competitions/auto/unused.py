"""Every file, folder and column that a competition's config leaves unread, with the reason."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from competitions.auto.file_roles import ANSWERS, ARCHIVE, HIDDEN, TABLE
from framework.components import build
from framework.data.adapters.base import Adapter, Source
from framework.data.adapters.columns import Columns
from framework.data.folder import GENERATED_MARKER, DataFolder
from framework.data.reading.media import IMAGE_SUFFIXES, SOUND_SUFFIXES
from framework.data.reading.tables import CsvTable, Table
from framework.errors import listing
from framework.trust import package_of

FILE_KEYS = ("train_file", "test_file", "sample_file", "labels_file", "extra_file")
MOST_NAMED_FILES = 12  # inside a folder that is in use; more are counted


def unused_columns(
    settings: Mapping[str, Any], tables: tuple[Table, Table], targets: list[str], reasons: Mapping[str, str]
) -> Iterator[str]:
    """A line for each reason. `reasons` has those that are known already, by column."""
    train, test = tables
    roles = {
        settings["id"]: "the id",
        settings["group"]: "the group, which only shapes the folds",
        settings.get("query"): "the query, whose rows stay in one fold",
        settings["weight"]: "the rows' weights",
        settings.get("step"): "it only orders the steps",
        **dict.fromkeys(settings["metadata"], "metadata for the folds and steps"),
    }
    known = {train.find(name): why for name, why in roles.items() if name and name in train}
    for name in settings.get("also_features", ()):
        known.pop(train.find(name), None)
    read = set(map(train.find, targets))
    for adapter in _adapters(settings):
        read |= set(map(train.find, adapter.claims(train)))
        if isinstance(adapter, Columns) and not adapter.include:
            excluded = {*known, *map(train.find, adapter.exclude)}
            read |= {name for name in train.columns if name in test and name not in excluded}
    by_reason = defaultdict(list)
    for name in (name for name in train.columns if name not in read):
        usual = "in no view" if name in test else "not in the test"
        by_reason[reasons.get(name) or known.get(name, usual)].append(name)
    for name in (name for name in test.columns if name not in train):
        by_reason["only in the test"].append(name)
    for reason, names in by_reason.items():
        yield f"{listing(names, most=len(names))}: {reason}"
    for table in (table for table in tables if isinstance(table, CsvTable)):
        if count := len(table.layout.names) - len(table.columns):
            yield f"{count} without a name in {table.path.name}: such a column is an index that pandas saved"


def unused_files(
    settings: Mapping[str, Any], tables: tuple[Table, Table], data: DataFolder, reasons: Mapping[Path, str]
) -> Iterator[str]:
    """A line for each reason; `reasons` has those that are known. Only names are looked at, so no file is opened."""
    named = [path for key in FILE_KEYS if settings.get(key) and (path := data.find(settings[key]))]
    used = {*named, data.path / GENERATED_MARKER}
    for adapter in _adapters(settings):
        for table, is_training in zip(tables, (True, False), strict=True):
            used.update(adapter.files(Source(table, data.path, data.cache, is_training=is_training)))
    has_own_adapter = any(
        package_of(type(adapter)) not in ("framework", "competitions") for adapter in _adapters(settings)
    )
    parents = {path.parent for path in (*used, *reasons)}
    folders = {parent for folder in parents for parent in (folder, *folder.parents)}
    by_reason = defaultdict(list)
    for path in _unread(data.path, used, folders):
        name = path.relative_to(data.path).as_posix() + "/" * path.is_dir()
        by_reason[reasons.get(path) or _reason(path), path.parent == data.path].append(name)
    for (reason, is_on_top), names in by_reason.items():
        doubt = ", unless your own adapter reads it" * has_own_adapter
        yield f"{listing(names, most=len(names) if is_on_top else MOST_NAMED_FILES)}: {reason}{doubt}"


def _adapters(settings: Mapping[str, Any]) -> list[Adapter]:
    return [build(view) for view in settings["views"].values() if view]


def _unread(folder: Path, used: set[Path], folders: set[Path]) -> Iterator[Path]:
    """The outermost paths with nothing in use. `folders` are those that lead to something that is."""
    for path in sorted(folder.iterdir()):
        if path in folders:
            yield from _unread(path, used, folders)
        elif path not in used:
            yield path


def _reason(path: Path) -> str:
    if HIDDEN.search(path.name):
        return "hidden or temporary"
    if ANSWERS.search(path.name):
        return "named like the test's answers, so never opened"
    if path.is_dir():
        return "no row names a file in it"
    if TABLE.search(path.name):
        return "further tables are not joined. For more training rows, set competition.extra_file=NAME"
    if ARCHIVE.search(path.name):
        return "an archive. Unpack it if it holds more than what lies beside it"
    return "named by no row" if path.suffix.lower() in IMAGE_SUFFIXES + SOUND_SUFFIXES else "no table, image or sound"
