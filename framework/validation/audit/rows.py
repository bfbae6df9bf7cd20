"""Gathers what the audit may look at: everything about the training and test rows but the test's labels."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from framework.data.competition import Origins
from framework.data.long_format import LongTable
from framework.data.reading.tables import Table
from framework.data.task import Task
from framework.data.views import TableView
from framework.validation.audit.columns import Column, frame_columns, number_column, text_columns

MOST_COLUMNS_READ = 200  # of those that no view has parsed already
MOST_COLUMNS = 500

Positions = tuple[np.ndarray | slice, np.ndarray | slice]  # among the scored rows, and among the test's
EVERY_ROW = slice(None), slice(None)


@dataclass(frozen=True, eq=False)
class Rows:
    """The submitted task on both sides. Extra rows are never scored, so the audit leaves them out."""

    train: Task
    test: Task
    origins: Origins | None = None

    @cached_property
    def scored(self) -> Task:
        return self.train.take(~self.train.is_extra) if self.train.extra else self.train

    @property
    def views(self) -> list[str]:
        """Those that hold more than columns."""
        names = self.origins.views if self.origins else self.train.views
        return [name for name in names if self.train.view(name).kind != "table" and name in self.test.views]

    @property
    def version(self) -> Any:
        """What changes when the rows do, and not when views are derived from them."""
        sides, views = (self.train, self.test), self.views if self.origins else self.train.views
        stamps = self.origins and (self.origins.train.stamp, self.origins.test.stamp)
        return stamps, [task.keep_views(name for name in views if name in task.views).fingerprint() for task in sides]

    @property
    def features(self) -> set[str]:
        return {name for train, _ in self._tables() for name in train.numeric}

    def columns(self, rows: Positions = EVERY_ROW, sources: Collection[str] | None = None) -> list[Column]:
        """In the file's order, whichever views hold them, so that experiments on one data set get the same folds.

        They have only these `rows` and, if `sources` are given, come only from those columns of the file.
        """

        def is_wanted(name: str) -> bool:
            return sources is None or name in sources

        def of_text(*sides: pd.DataFrame, id: str | None = None) -> list[Column]:
            names = [name for name in sides[0] if name in sides[1] and is_wanted(str(name))]
            return frame_columns(sides[0][names].iloc[rows[0]], sides[1][names].iloc[rows[1]], id) if names else []

        parsed, origins = list(self._parsed(rows, is_wanted)), self.origins
        if origins is None:
            train, test = (task.rows.select_dtypes(exclude=["number", "bool"]) for task in (self.scored, self.test))
            return [*of_text(train.astype("string"), test.astype("string")), *parsed][:MOST_COLUMNS]
        names = [name for name in origins.train.columns if name in origins.test][:MOST_COLUMNS]
        id = origins.id and origins.train.find(origins.id)
        parsed = [column for column in parsed if column.source in names and column.source != id]
        known = {column.source for column in parsed}
        unread = [name for name in names if name not in known and is_wanted(name)][:MOST_COLUMNS_READ]
        unread += [id] if unread and id in names and not is_wanted(id) else []  # it puts the cells in the rows' order
        train, test = _cells(origins.train, unread, id, self.scored), _cells(origins.test, unread, id, self.test)
        places = {name: number for number, name in enumerate(names)}
        return sorted([*of_text(train, test, id=id), *parsed], key=lambda column: places.get(column.source, 0))

    def _tables(self) -> Iterator[tuple[TableView, TableView]]:
        for name, train in self.train.views.items():
            if isinstance(train, TableView) and isinstance(test := self.test.views.get(name), TableView):
                yield train, test

    def _parsed(self, rows: Positions, is_wanted: Callable[[str], bool]) -> Iterator[Column]:
        own, theirs = np.flatnonzero(~self.train.is_extra)[rows[0]] if self.train.extra else rows[0], rows[1]
        for train, test in self._tables():
            for number, name in enumerate(train.numeric[:MOST_COLUMNS]):
                if test.numeric[number : number + 1] == [name] and is_wanted(name):
                    yield number_column(name, train.numbers[own, number], test.numbers[theirs, number])
            for name in filter(
                is_wanted, [name for name in train.categories if name in test.categories][:MOST_COLUMNS]
            ):
                yield from text_columns(name, _categories(train, name, own), _categories(test, name, theirs))


def _cells(table: Table, columns: list[str], id: str | None, task: Task) -> pd.DataFrame:
    """For the task's rows; or no columns, if a plugin has made other rows than the table has."""
    read = table.constants if isinstance(table, LongTable) else table.text
    cells = read(columns) if columns else pd.DataFrame()
    if id not in cells:
        return cells if len(cells) == len(task) else pd.DataFrame()
    if pd.Index(cells[id]).equals(task.ids.astype(cells[id].dtype)):  # text takes far less memory in Arrow
        return cells
    ids = pd.Index(cells[id], dtype=object)
    return cells.iloc[ids.get_indexer(task.ids)] if ids.is_unique and task.ids.isin(ids).all() else pd.DataFrame()


def _categories(view: TableView, name: str, rows: np.ndarray | slice) -> pd.Series:
    codes = view.codes[rows, list(view.categories).index(name)]
    return pd.Series(pd.Categorical.from_codes(codes, view.categories[name]))
