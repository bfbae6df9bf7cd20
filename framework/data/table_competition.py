"""A competition described by settings alone: a training table, a test table and views of their rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from framework.components import KindName
from framework.data.adapters.base import Adapter, Derived, Source, read_views
from framework.data.adapters.columns import Columns
from framework.data.competition import Competition, Origins
from framework.data.extra_rows import Alignment, ExtraTable, align
from framework.data.folder import DataFolder
from framework.data.kinds.base import check_chosen_kind
from framework.data.kinds.targets import Name, read_target
from framework.data.reading.combined import JoinedTable, StackedTable
from framework.data.reading.media import folder_table
from framework.data.reading.sample_ids import match_ids
from framework.data.reading.tables import Table
from framework.data.required import finite_numbers, group_names, refuse, unique_ids
from framework.data.submission import describe_meaning, first_answers, format_predictions, sample_id
from framework.data.task import Target, Task, as_times
from framework.data.views import ArrayView
from framework.errors import MedalkitError
from framework.fingerprints import code_digest
from framework.metrics import Metric
from framework.state import load_each, save_each

TASK = "main"
IS_EXTRA = "is extra"
MOST_LOOSE_COLUMNS = 8  # a view of more is a block, whose columns mean nothing alone


@dataclass(kw_only=True)
class TableCompetition(Competition):
    """One row per id in a training and a test table, with any adapters as its views.

    A column may have several roles. The id, the group, the query, the weight and the metadata are not features unless
    `also_features` lists them. The time is a feature. A column that the test lacks never is.

    Args:
        target: The column to predict, or a list of them.
        id: The column of ids. Without one, the test rows take the sample's ids, or are numbered from 0.
        id_parts: The test's columns that the sample's ids are made of, or [] to match by position. Found if not set.
        kind: multiclass, binary, multilabel, regression, or a plugin's kind by name or dotted path. Guessed if not set.
        positive: The positive one of two classes. Settled from the files if not set.
        classes: All the classes, from the lowest up. Settled from the files if not set.
        separator: What parts the labels in a target column that lists several.
        group: The column that says which rows belong together, such as a patient's. Folds keep them whole.
        time: The column of the rows' times, as numbers or dates. cv.kind=time and the audit of the folds follow it.
        query: The column that says which rows are ranked against each other. No fold splits a query.
        weight: The column of the rows' weights in training, 0 or more.
        metadata: More columns to keep as text, for folds and postprocessors.
        also_features: Columns that are features although they have one of these roles.
        views: The adapters that make the members' inputs, by name. Set one to null to remove it.
        train_file: The training table; or a folder of images or sounds, with a folder for each class.
        test_file: The test table, or a folder of images or sounds. A file's path is then its id.
        sample_file: The sample submission, or null if there is none.
        column_per_class: Without a sample, submit a column of probabilities for each class.
        labels_file: A table of the target by id, if the training file lacks it.
        extra_file: A table of more rows, which train but are never scored. Copies of other rows are left out.
    """

    target: str | Sequence[str]
    id: str | None = None
    id_parts: Sequence[str] | None = None
    kind: KindName | None = None
    positive: Name | None = None
    classes: Sequence[Name] | None = None
    separator: str | None = None
    group: str | None = None
    time: str | None = None
    query: str | None = None
    weight: str | None = None
    metadata: Sequence[str] = ()
    also_features: Sequence[str] = ()
    views: Mapping[str, Adapter | None] = field(default_factory=lambda: {"table": Columns()})
    train_file: str = "train.csv"
    test_file: str = "test.csv"
    sample_file: str | None = "sample_submission.csv"
    column_per_class: bool = False
    labels_file: str | None = None
    extra_file: str | None = None

    # A run that was stored without this matches ids by position, and takes the metric's `submits` as it stands.
    meaning_ = cast(dict[str, Any] | None, None)
    extra_notes_ = ""

    @property
    def adapters(self) -> dict[str, Adapter]:
        return {name: adapter for name, adapter in self.views.items() if adapter is not None}

    @property
    def target_columns(self) -> list[str]:
        return [self.target] if isinstance(self.target, str) else list(self.target)

    @property
    def target_name(self) -> str:
        return self.target if isinstance(self.target, str) else "target"

    @property
    def _ties(self) -> list[str]:
        """The columns that tie rows together."""
        return [name for name in (self.group, self.query) if name]

    def train(self, data: DataFolder) -> list[Task]:
        table, test = self._table(data, self.train_file), self._table(data, self.test_file)
        rows = self._rows(table, training=True)
        spare = self._spare_columns(table, test)
        if self.extra_file:
            extra = self.extra_table(data)
            table, self.extra_notes_ = StackedTable(table, extra, len(rows)), extra.describe()
            rows = pd.concat([rows.assign(**{IS_EXTRA: False}), self._extra_rows(extra)])
            for name in self._ties:
                rows[name] = group_names(table, name).to_numpy()
        target, labels = self._read_target(table, self._sample_answers(data, table, test))
        self.kind_, self.columns_ = target.kind, target.columns
        self.meaning_ = {"target": (target.is_ordered, target.evidence, target.notes), "id parts": None, "ids": None}
        views = read_views(self.adapters, self._source(data, table, spare), fit=True, test=self._source(data, test, []))
        labelled = {self.target_name: ArrayView(labels)}
        roles = self.group, self.weight, IS_EXTRA if self.extra_file else None, self.time, self.query
        return [Task(TASK, rows, views, self._targets(), labelled, *roles)]

    def test(self, data: DataFolder) -> list[Task]:
        table = self._table(data, self.test_file)
        rows = self._rows(table, training=False)
        if self.id is None and self.sample_file:
            rows.index = self._sample_ids(data.table(self.sample_file), table, len(rows))
        group, time, query = (name if name in rows else None for name in (self.group, self.time, self.query))
        views = read_views(self.adapters, self._source(data, table, []), fit=False)
        return [Task(TASK, rows, views, self._targets(), group=group, time=time, query=query)]

    def sample(self, data: DataFolder, test: Task) -> pd.DataFrame:
        if self.sample_file is None:
            is_like_labels = self._targets()[self.target_name].rules.has_probabilities and not self.column_per_class
            columns = self.target_columns if is_like_labels else self.columns_
            return pd.DataFrame({self.id or "id": test.ids, **dict.fromkeys(columns, "")})
        table = data.table(self.sample_file)
        id_column = sample_id(table, self.id, [*self.target_columns, *self.columns_])
        return table.text([id_column, *(name for name in table.columns if name != id_column)])

    def submission(self, predictions: pd.DataFrame, sample: pd.DataFrame, metric: Metric) -> pd.DataFrame:
        target = self._targets()[self.target_name]
        form = None if self.meaning_ else metric.submits
        return format_predictions(predictions, target, list(sample.columns[1:]), metric, self.separator, form)

    def settled(self, sample: pd.DataFrame, metric: Metric) -> dict[str, str]:
        lines = describe_meaning(self._targets()[self.target_name], list(sample.columns[1:]), metric)
        more = {"test ids": self.meaning_ and self.meaning_["ids"], "extra rows": self.extra_notes_}
        return lines | {topic: str(text) for topic, text in more.items() if text}

    def extra_table(self, data: DataFolder) -> ExtraTable:
        """The rows of `extra_file` that may train, with the training table's columns and labels."""
        file = data.table(str(self.extra_file))
        train, test = self._table(data, self.train_file), self._table(data, self.test_file)
        claimed = (train.find(name) for adapter in self.adapters.values() for name in adapter.claims(train))
        features = [name for name in dict.fromkeys([*self._spare_columns(train, test), *claimed]) if name in test]
        targets, answers = list(map(train.find, self.target_columns)), self._sample_answers(data, train, test)
        more_classes = [
            *map(str, self.classes or ()),
            *(answers if answers is not None and answers.shape[1] > 1 else ()),
        ]

        def aligned() -> dict[str, Any]:
            target = None if self.separator else self._read_target(train, answers)[0]
            return vars(align(file, train, test, features, targets, target, more_classes))

        if None in (stamps := [table.stamp for table in (file, train, test)]):
            return ExtraTable(file, Alignment(**aligned()))
        key = ("extra rows of", str(Path(file.origin).absolute()), features, targets)
        version = stamps, self.kind, self.separator, more_classes, code_digest(align, read_target)
        return ExtraTable(file, Alignment(**data.cache.fetch(key, version, aligned)))

    def views_that_read_ahead(self) -> list[str]:
        return [name for name, adapter in self.adapters.items() if adapter.reads_test]

    def label_place(self, data: DataFolder, task: Task, row: int) -> str:
        table = self._table(data, self.train_file)
        if self.extra_file:
            table = StackedTable(table, self.extra_table(data), int((~task.is_extra).sum()))
        return table.place(row, ", ".join(self.target_columns))

    def origins(self, data: DataFolder, task: Task) -> Origins:
        train, test = (self._table(data, name) for name in (self.train_file, self.test_file))
        views: dict[tuple[str, ...], str] = {}  # the first view of each set of columns
        for name, adapter in self.adapters.items():
            if task.view(name).kind != "table" and not isinstance(adapter, Derived):
                views.setdefault(tuple(adapter.claims(train)), name)
        blocks = (column for columns in views if len(columns) > MOST_LOOSE_COLUMNS for column in columns)
        return Origins(train.without([*self.target_columns, *blocks]), test, self.id, list(views.values()))

    def save(self, folder: Path) -> None:
        super().save(folder)
        save_each(self.adapters.values(), folder / "views")

    def load(self, folder: Path) -> None:
        super().load(folder)
        check_chosen_kind(self.kind_, folder, [self.kind])
        load_each(self.adapters.values(), folder / "views")

    def _table(self, data: DataFolder, name: str) -> Table:
        if name not in data.frames and (path := data.file(name)).is_dir():
            return folder_table(path, self.id or "id", self.target_name if name == self.train_file else None)
        if name != self.train_file or self.labels_file is None:
            return data.table(name)
        if self.id is None:
            raise MedalkitError("Set competition.id to the column that joins the labels file to the training file.")
        return JoinedTable(data.table(name), data.table(self.labels_file), self.id)

    def _sample_answers(self, data: DataFolder, train: Table, test: Table) -> pd.DataFrame | None:
        """The sample without its ids, if it is there."""
        if not self.sample_file or not data.find(self.sample_file):
            return None
        sample = data.table(self.sample_file)
        column = sample_id(sample, self.id, self.target_columns)
        if self.id is None and column in train and column in test:
            raise MedalkitError(f"{self.test_file} has the sample's ids. Set competition.id={column}.")
        return first_answers(sample, column)

    def _sample_ids(self, sample: Table, test: Table, rows: int) -> pd.Index:
        """The sample's id for each row of a test file that has none."""
        column = sample_id(sample, None, [*self.target_columns, *self.columns_])
        if self.meaning_ is None:
            ids = match_ids(sample, column, test, rows, given=[]).ids
            return pd.Index(sorted(ids, key=int)) if ids.str.isdecimal().all() else ids
        matching = match_ids(sample, column, test, rows, self.id_parts, self.meaning_["id parts"])
        self.meaning_ |= {"id parts": matching.parts, "ids": matching.how}
        return matching.ids

    def _targets(self) -> dict[str, Target]:
        meaning = self.meaning_["target"] if self.meaning_ else ()
        return {self.target_name: Target(self.kind_, self.columns_, *meaning)}

    def _spare_columns(self, train: Table, test: Table) -> list[str]:
        for name in (name for name in self.also_features if name not in test or name in self.target_columns):
            raise MedalkitError(f"{name!r} is the target or is not in the test. Take it off competition.also_features.")
        roles = [self.id, *self._ties, self.weight, *self.metadata, *self.target_columns]
        taken = {train.find(name) for name in roles if name} - set(map(train.find, self.also_features))
        return [name for name in train.columns if name not in taken and name in test]

    def _read_target(self, table: Table, answers: pd.DataFrame | None) -> tuple[Target, np.ndarray]:
        return read_target(table, self.target_columns, self.kind, self.positive, self.separator, self.classes, answers)

    def _source(self, data: DataFolder, table: Table, spare: list[str]) -> Source:
        return Source(table.without(self.target_columns), data.path, data.cache, spare, device=data.device)

    def _rows(self, table: Table, training: bool) -> pd.DataFrame:
        """Metadata by id. Only training rows must have every column."""
        ids = unique_ids(table, self.id) if self.id else _row_numbers(table)
        return self._metadata(table, ids, required=training)

    def _extra_rows(self, extra: ExtraTable) -> pd.DataFrame:
        """Extra rows often come from elsewhere, so they get ids of their own, and weigh 1 unless they say otherwise."""
        table = extra.without(name for name, own in extra.alignment.names.items() if own is None)
        for name in self._ties:
            table.find(name)
        rows = self._metadata(table, "extra row " + _row_numbers(table), required=False).assign(**{IS_EXTRA: True})
        if self.weight and self.weight not in rows:
            rows[self.weight] = 1.0
        return rows

    def _metadata(self, table: Table, ids: pd.Index, required: bool) -> pd.DataFrame:
        plain = list(dict.fromkeys(filter(None, [*self.metadata, self.time])))
        if leaked := {*plain, self.query} & set(self.target_columns):
            raise MedalkitError(
                f"The target {leaked.pop()!r} cannot also be metadata, the time or the query. Remove it from there."
            )
        names = [name for name in plain if required or name in table]
        rows = table.text(names) if names else pd.DataFrame(index=range(len(ids)))
        if self.time in rows:
            as_times(rows[self.time].set_axis(ids))  # it refuses a cell that is no time
        for name in (name for name in self._ties if required or name in table):
            rows[name] = group_names(table, name)
        if self.weight and (required or self.weight in table):
            rows[self.weight] = finite_numbers(table, [self.weight])[:, 0]
            refuse(table, self.weight, rows[self.weight] < 0, "is negative. A weight must be 0 or more.")
        return rows.set_axis(ids)


def _row_numbers(table: Table) -> pd.Index:
    return pd.RangeIndex(sum(map(len, table.chunks(table.columns[:1])))).astype(str)
