"""The original data set that a competition's rows were made from: which table it is, and how it may be used."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from competitions.auto.file_roles import ANSWERS, HIDDEN, TABLE
from competitions.auto.guesses import AUTO
from competitions.auto.unused import FILE_KEYS
from framework.components import TARGET, build
from framework.data.adapters.file_per_row import FilePerRow
from framework.data.extra_rows import ExtraTable, match_columns
from framework.data.folder import DataFolder
from framework.data.table_competition import TableCompetition
from framework.data.task import Target
from framework.errors import MedalkitError, listing
from framework.experiment.data_checks import refuse_unscorable
from framework.metrics import Metric, metric_name
from framework.validation.audit.structure import Structure

LEAST_SHARED = 0.5  # of the features
MOST_COPIES = 0.5  # of its rows
MOST_ENTRIES = 20  # a folder with more holds the rows' own files
TO_INSIST = "To train on it all the same, set competition.extra_file."


def ways_to_use(view: str) -> dict[str, dict[str, Any]]:
    """By short name, the keys to merge into the config of a member that reads this table view."""
    step = {TARGET: "extra_encoding", "view": view}
    return {
        "without": {"extra_rows": False, "features": []},
        "rows": {"extra_rows": True, "features": [step | {"columns": [], "flag": True}]},
        "encodings": {"extra_rows": False, "features": [step]},
    }


class Originals:
    """Looks through the tables that a competition's `settings` do not name. `reasons` says why some are not read."""

    def __init__(self, data: DataFolder, settings: Mapping[str, Any], target: Target, metric: Metric) -> None:
        self.data, self.settings, self.target, self.metric = data, settings, target, metric
        self.reasons: dict[Path, str] = {}

    def best(
        self, targets: Sequence[str], features: Sequence[str], cv: Mapping[str, Any], structure: Structure
    ) -> str | None:
        """The name of the table with the most rows that can train."""
        sizes = {}
        for path in self._tables():
            name = path.relative_to(self.data.path).as_posix()
            try:
                if self._is_alike(name, targets, features):
                    self._refuse_obstacles(cv, structure)
                    sizes[name] = self._usable(name).estimated_rows
            except Exception as error:  # the run does not need this table, so nothing in it may stop the run
                self.reasons[path] = f"not used as more training rows. {' '.join(str(error).split()).rstrip('.')}"
        best = max(sizes, key=sizes.__getitem__, default=None)
        for name in sizes.keys() - {best}:
            self.reasons[self.data.path / name] = f"only one table of more rows is read, and that is {best}"
        return best

    def _tables(self) -> Iterator[Path]:
        named = {self.data.find(self.settings[key]) for key in FILE_KEYS if self.settings.get(key)}
        stems = {TABLE.sub("", str(path)).casefold() for path in named}  # train.csv.zip is train.csv
        for entry in _open_to_us(self.data.path):
            paths = _open_to_us(entry) if entry.is_dir() else [entry]
            for path in paths if len(paths) <= MOST_ENTRIES else ():
                if path.is_file() and TABLE.search(path.name) and TABLE.sub("", str(path)).casefold() not in stems:
                    yield path

    def _is_alike(self, name: str, targets: Sequence[str], features: Sequence[str]) -> bool:
        """Whether it has the target and most of the features. Only its header is read."""
        try:
            found = match_columns(self.data.table(name), [*targets, *features])
        except MedalkitError:
            return False
        return all(map(found.get, targets)) and sum(bool(found[key]) for key in features) > LEAST_SHARED * len(features)

    def _refuse_obstacles(self, cv: Mapping[str, Any], structure: Structure) -> None:
        """Extra rows sit out only the fold of their named group, so any other tie to a scored row would flatter."""
        is_open, is_named = cv["kind"] == AUTO, self.settings["group"] or self.settings.get("query")
        if cv["kind"] == "time" or (is_open and structure.times is not None):
            raise MedalkitError(f"The folds run forward in time, and its rows may lie in their future. {TO_INSIST}")
        if cv["kind"] == "column" or (is_open and structure.units is not None and not is_named):
            raise MedalkitError(f"The folds keep some rows together, and its rows may belong to those. {TO_INSIST}")
        if any(isinstance(build(view), FilePerRow) for view in self.settings["views"].values()):
            raise MedalkitError(f"Its rows would need images or sounds of their own. {TO_INSIST}")

    def _usable(self, name: str) -> ExtraTable:
        """It is read as the run will read it, so that it cannot stop the run."""
        competition: TableCompetition = build({**self.settings, "extra_file": name})
        extra = competition.extra_table(self.data)
        if extra.alignment.copies > MOST_COPIES * (extra.alignment.copies + extra.estimated_rows):
            raise MedalkitError(
                "Most of its rows are copies of training or test rows, so it may be an old training table or the "
                "test's answers. To train on its other rows, set competition.extra_file."
            )
        if not extra.estimated_rows:
            raise MedalkitError("None of its rows has a label that the training table could hold.")
        (task,) = competition.train(self.data)
        competition.test(self.data)
        target = task.target(task.main_target)
        if strange := set(target.columns) - set(self.target.columns):
            raise MedalkitError(f"It has labels that the training table lacks: {listing(sorted(strange))}.")
        if target.rules.has_amounts:
            place = partial(competition.label_place, self.data, task)
            refuse_unscorable(self.metric, metric_name(self.metric), task.truth(), place)
        return extra


def _open_to_us(folder: Path) -> list[Path]:
    """What is named like the test's answers is never opened."""
    return [path for path in sorted(folder.glob("*")) if not (ANSWERS.search(path.name) or HIDDEN.search(path.name))]
