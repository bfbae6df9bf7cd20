"""A stand-in for the hidden test: the visible one twice over, the second time under new ids and groups."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from framework.data.competition import Competition
from framework.data.folder import DataFolder
from framework.data.tables import Table
from framework.data.task import Task
from framework.errors import MedalkitError

SUFFIX = "00b2"


@dataclass(frozen=True)
class _Watched(DataFolder):
    """Notes which tables a competition opens."""

    opened: dict[str, Table] = field(default_factory=dict)

    def table(self, name: str) -> Table:
        return self.opened.setdefault(name, super().table(name))


def write_larger_test(competitions: list[Competition], data: DataFolder, folder: Path) -> None:
    """Mirror the data folder with links. Test tables are doubled, and a file named after an id or group gets a twin."""
    watched = _Watched(data.path, data.cache)
    for competition in competitions:
        task = competition.test(watched)[0]
        competition.sample(watched, task)
    ids, groups = _new_names(task)
    for name, table in watched.opened.items():
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise MedalkitError(f"The run reads {name}, which lies outside data.dir and would not be found on Kaggle.")
        cells = table.text(table.columns)
        renamed = {key: names for key in cells if (names := _names_in(cells[key], ids, groups))}
        if renamed or len(cells) == len(task):  # not a look-up table of something else
            twin = cells.assign(**{key: cells[key].map(names) for key, names in renamed.items()})
            _write(pd.concat([cells, twin.dropna()]), folder / name, ";" if table.comma_is_decimal else ",")
    names = groups | ids
    for parent, _, files in os.walk(data.path.resolve(), followlinks=True):
        mirror = folder / Path(parent).relative_to(data.path.resolve())
        mirror.mkdir(parents=True, exist_ok=True)
        for file in files:
            stem, dot, rest = file.partition(".")
            for link in {mirror / file, mirror / f"{names.get(stem, stem)}{dot}{rest}"}:
                if not link.exists():
                    link.symlink_to(Path(parent, file))


def _new_names(task: Task) -> tuple[dict[str, str], dict[str, str]]:
    """For the ids and for the groups. An id that is put together from its group, as `site_path_time` is, follows it."""
    if task.groups is None:
        return {name: name + SUFFIX for name in task.ids}, {}
    ids = {
        name: name.replace(f"_{group}_", f"_{group}{SUFFIX}_") if f"_{group}_" in name else name + SUFFIX
        for name, group in zip(task.ids, task.groups, strict=True)
    }
    return ids, {str(group): f"{group}{SUFFIX}" for group in task.groups}


def _names_in(cells: pd.Series, ids: dict[str, str], groups: dict[str, str]) -> dict[str, str]:
    """The new names for a column that holds the ids or the groups."""
    values = set(cells.unique())
    return ids if values == ids.keys() else groups if values == groups.keys() else {}


def _write(table: pd.DataFrame, path: Path, separator: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() in (".parquet", ".pq"):
        table.to_parquet(path, index=False)
    else:
        table.to_csv(path, index=False, sep=separator)
