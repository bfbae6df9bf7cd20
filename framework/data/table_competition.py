"""A competition described by settings alone: a training table, a test table and views of their rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from framework.data.adapters.base import Adapter, Source, read_views
from framework.data.adapters.columns import Columns
from framework.data.combined import JoinedTable, StackedTable
from framework.data.competition import Competition
from framework.data.folder import DataFolder
from framework.data.media import folder_table
from framework.data.required import finite_numbers, group_names, refuse, unique_ids
from framework.data.submission import format_predictions, sample_id
from framework.data.tables import Table
from framework.data.targets import read_target
from framework.data.task import Target, TargetKind, Task
from framework.data.views import ArrayView, View
from framework.errors import MedalkitError
from framework.metrics import Metric
from framework.state import load_each, save_each

TASK = "main"
IS_EXTRA = "is extra"


@dataclass(kw_only=True)
class TableCompetition(Competition):
    """One row per id in a training and a test table, with any adapters as its views.

    Without `id`, the test rows take the sample's ids in order, or are numbered from 0. `metadata` names columns for
    folds and postprocessors; like `id`, `group`, `weight` and columns that the test lacks, they are not features.
    `separator` splits a target column that lists several labels. `labels_file` holds the target by id, if the training
    file does not. `extra_file` holds rows used only for training. A folder of images or sounds may stand for the
    training or test file: each is a row, with its path as the id and its own folder's name as the target.
    """

    target: str | Sequence[str]
    id: str | None = None
    kind: TargetKind | None = None
    positive: str | int | bool | None = None
    separator: str | None = None
    group: str | None = None
    weight: str | None = None
    metadata: Sequence[str] = ()
    views: Mapping[str, Adapter | None] = field(default_factory=lambda: {"table": Columns()})
    train_file: str = "train.csv"
    test_file: str = "test.csv"
    sample_file: str | None = "sample_submission.csv"
    column_per_class: bool = False  # the submission's form, where there is no sample
    labels_file: str | None = None
    extra_file: str | None = None

    @property
    def adapters(self) -> dict[str, Adapter]:
        return {name: adapter for name, adapter in self.views.items() if adapter is not None}

    @property
    def target_columns(self) -> list[str]:
        return [self.target] if isinstance(self.target, str) else list(self.target)

    @property
    def target_name(self) -> str:
        return self.target if isinstance(self.target, str) else "target"

    def train(self, data: DataFolder) -> list[Task]:
        table, test = self._table(data, self.train_file), self._table(data, self.test_file)
        rows = self._rows(table, training=True)
        spare = self._spare_columns(table, test)
        if self.extra_file:
            extra = data.table(self.extra_file)
            table = StackedTable(table, extra, len(rows))
            rows = pd.concat([rows.assign(**{IS_EXTRA: False}), self._extra_rows(extra)])
            if self.group:
                rows[self.group] = group_names(table, self.group).to_numpy()
        positive = None if self.positive is None else str(self.positive)
        target, labels = read_target(table, self.target_columns, self.kind, positive, self.separator)
        self.kind_, self.columns_ = target.kind, target.columns
        views = self._views(data, table, spare, fit=True)
        labelled = {self.target_name: ArrayView(labels)}
        extra_column = IS_EXTRA if self.extra_file else None
        return [Task(TASK, rows, views, self._targets(), labelled, self.group, self.weight, extra_column)]

    def test(self, data: DataFolder) -> list[Task]:
        table = self._table(data, self.test_file)
        rows = self._rows(table, training=False)
        if self.id is None and self.sample_file:
            rows.index = self._ids_in_order(data.table(self.sample_file), table, len(rows))
        group = self.group if self.group in rows else None
        return [Task(TASK, rows, self._views(data, table, [], fit=False), self._targets(), group=group)]

    def sample(self, data: DataFolder, test: Task) -> pd.DataFrame:
        if self.sample_file is None:
            columns = self.columns_ if self.column_per_class else self.target_columns
            return pd.DataFrame({self.id or "id": test.ids, **dict.fromkeys(columns, "")})
        table = data.table(self.sample_file)
        id_column = sample_id(table, self.id, [*self.target_columns, *self.columns_])
        return table.text([id_column, *(name for name in table.columns if name != id_column)])

    def submission(self, predictions: pd.DataFrame, sample: pd.DataFrame, metric: Metric) -> pd.DataFrame:
        target = self._targets()[self.target_name]
        return format_predictions(predictions, target, list(sample.columns[1:]), metric, self.separator)

    def save(self, folder: Path) -> None:
        super().save(folder)
        save_each(self.adapters.values(), folder / "views")

    def load(self, folder: Path) -> None:
        super().load(folder)
        load_each(self.adapters.values(), folder / "views")

    def _table(self, data: DataFolder, name: str) -> Table:
        if (path := data.file(name)).is_dir():
            return folder_table(path, self.id or "id", self.target_name if name == self.train_file else None)
        if name != self.train_file or self.labels_file is None:
            return data.table(name)
        if self.id is None:
            raise MedalkitError("Set competition.id to the column that joins the labels file to the training file.")
        return JoinedTable(data.table(name), data.table(self.labels_file), self.id)

    def _ids_in_order(self, sample: Table, test: Table, rows: int) -> pd.Index:
        """The sample's ids for a test file that has none: numbers count its rows, wherever the sample lists them."""
        ids = unique_ids(sample, column := sample_id(sample, None, [*self.target_columns, *self.columns_]))
        if len(ids) != rows:
            raise MedalkitError(f"{sample.origin} has {len(ids):,} rows, but {self.test_file} has {rows:,}.")
        if column in test:
            raise MedalkitError(f"{self.test_file} has the sample's ids. Set competition.id={column}.")
        return pd.Index(sorted(ids, key=int)) if ids.str.isdecimal().all() else ids

    def _targets(self) -> dict[str, Target]:
        return {self.target_name: Target(self.kind_, self.columns_)}

    def _spare_columns(self, train: Table, test: Table) -> list[str]:
        roles = [self.id, self.group, self.weight, *self.metadata, *self.target_columns]
        taken = {train.find(name) for name in roles if name}
        return [name for name in train.columns if name not in taken and name in test]

    def _views(self, data: DataFolder, table: Table, spare: list[str], fit: bool) -> dict[str, View]:
        return read_views(
            self.adapters, Source(table.without(self.target_columns), data.path, data.cache, spare), fit=fit
        )

    def _rows(self, table: Table, training: bool) -> pd.DataFrame:
        """Metadata by id. Only training rows must have every column."""
        ids = unique_ids(table, self.id) if self.id else _row_numbers(table)
        return self._metadata(table, ids, required=training)

    def _extra_rows(self, table: Table) -> pd.DataFrame:
        """Extra rows often come from elsewhere, so they get ids of their own, and weigh 1 unless they say otherwise."""
        if self.group:
            table.find(self.group)
        rows = self._metadata(table, "extra row " + _row_numbers(table), required=False).assign(**{IS_EXTRA: True})
        if self.weight and self.weight not in rows:
            rows[self.weight] = 1.0
        return rows

    def _metadata(self, table: Table, ids: pd.Index, required: bool) -> pd.DataFrame:
        if leaked := set(self.metadata) & set(self.target_columns):
            raise MedalkitError(f"The target {leaked.pop()!r} cannot also be metadata. Remove it from that list.")
        names = [name for name in self.metadata if required or name in table]
        rows = table.text(names) if names else pd.DataFrame(index=range(len(ids)))
        if self.group and (required or self.group in table):
            rows[self.group] = group_names(table, self.group)
        if self.weight and (required or self.weight in table):
            rows[self.weight] = finite_numbers(table, [self.weight])[:, 0]
            refuse(table, self.weight, rows[self.weight] < 0, "is negative. A weight must be 0 or more.")
        return rows.set_axis(ids)


def _row_numbers(table: Table) -> pd.Index:
    return pd.RangeIndex(sum(map(len, table.chunks(table.columns[:1])))).astype(str)
