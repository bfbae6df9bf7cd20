"""Tasks: rows with their views and labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from framework.data.ids import is_every_row, positions_in, with_quick_ids
from framework.data.kinds.base import Kind, find_kind
from framework.data.reading.cells import as_numbers, is_missing
from framework.data.reading.times import parse_times
from framework.data.views import View
from framework.errors import MedalkitError, listing, suggest
from framework.fingerprints import digest


@dataclass(frozen=True)
class Target:
    """What is predicted.

    Args:
        kind: "multiclass", "binary", "multilabel", "regression", or the name or dotted path of a plugin's kind.
        columns: The names of the predicted classes, labels or values. Of two classes, the positive one comes last.
        is_ordered: Whether the positive class or the order of the classes is known. If not, what needs it is refused.
        evidence: What told that order, in words.
        notes: How any odd label was read.
    """

    kind: str
    columns: tuple[str, ...]
    is_ordered: bool = field(default=True, compare=False, repr=False)
    evidence: str = field(default="", compare=False, repr=False)
    notes: tuple[str, ...] = field(default=(), compare=False, repr=False)

    @property
    def rules(self) -> Kind:
        """The component that `kind` names. Ask it, and do not compare the name."""
        return find_kind(self.kind)(self)

    @property
    def has_classes(self) -> bool:
        """Whether each label is one class, as in a binary or multiclass target."""
        return self.rules.has_classes


@dataclass(frozen=True, eq=False)
class Task:
    """Rows indexed by text id, with views and labels in the same order.

    One column of `rows` may have several roles, and a view may hold it as a feature too.

    Args:
        name: The task's name within its competition.
        rows: Metadata by id. It never holds a target.
        views: The inputs, by name.
        targets: What is predicted, by name. The first is the main target.
        labels: By target: class numbers (n,), floats (n, d), or a sequence of either for a target per step.
        group: The column that says which rows are not independent, such as those of one patient.
        weight: The column of the rows' weights in training.
        extra: The column that is True for rows that train but are never scored.
        time: The column that says when each row happened, as numbers or dates.
        query: The column that says which rows are ranked against each other. No fold splits a query.
    """

    name: str
    rows: pd.DataFrame
    views: Mapping[str, View] = field(default_factory=dict)
    targets: Mapping[str, Target] = field(default_factory=dict)
    labels: Mapping[str, View] = field(default_factory=dict)
    group: str | None = None
    weight: str | None = None
    extra: str | None = None
    time: str | None = None
    query: str | None = None

    def __post_init__(self) -> None:
        if self.ids.dtype != object:
            object.__setattr__(self, "rows", with_quick_ids(self.rows))
        for name, view in (*self.views.items(), *self.labels.items()):
            if len(view) != len(self):
                raise MedalkitError(f"Task {self.name!r} has {len(self):,} rows, but {name!r} has {len(view):,}.")

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def ids(self) -> pd.Index:
        """The n ids, as text. They are the index of `rows`, and of any table of predictions."""
        return self.rows.index

    @property
    def main_target(self) -> str:
        """The name of the first target, which is the one that is scored."""
        return next(iter(self.targets))

    @property
    def groups(self) -> np.ndarray | None:
        """(n,) each row's group, or None if the task has none."""
        return None if self.group is None else self.rows[self.group].to_numpy()

    @property
    def queries(self) -> np.ndarray | None:
        """(n,) each row's query, or None if the task has none."""
        return None if self.query is None else self.rows[self.query].to_numpy()

    @property
    def times(self) -> np.ndarray | None:
        """(n,) numbers, or instants in UTC. NaN or NaT where a row has no time."""
        return None if self.time is None else as_times(self.rows[self.time])

    @property
    def units(self) -> np.ndarray | None:
        """(n,) equal for rows that are tied together by a group or a query. None if the task has neither."""
        groups, queries = self.groups, self.queries
        if groups is None or queries is None:
            return queries if groups is None else groups
        from scipy.sparse import coo_array, csgraph  # slow to import, and few tasks have both

        first, second = pd.factorize(groups)[0], pd.factorize(queries)[0] + len(self)
        links = coo_array((np.ones(len(self)), (first, second)), shape=(2 * len(self), 2 * len(self)))
        return csgraph.connected_components(links, directed=False)[1][first]

    @property
    def roles(self) -> tuple[str | None, ...]:
        """The columns that have a role, in the constructor's order."""
        return self.group, self.weight, self.extra, self.time, self.query

    @property
    def weights(self) -> np.ndarray | None:
        """(n,) how much each row counts in training, or None if all count alike."""
        return None if self.weight is None else self.rows[self.weight].to_numpy(dtype=np.float64)

    @property
    def is_extra(self) -> np.ndarray:
        """(n,) True for the rows that train but are never scored."""
        return np.zeros(len(self), dtype=bool) if self.extra is None else self.rows[self.extra].to_numpy(dtype=bool)

    def view(self, name: str) -> View:
        """The view of this name. Its `read()` gives the values."""
        if name not in self.views:
            raise MedalkitError(f"Task {self.name!r} has no view {name!r}. {suggest(name, self.views)}")
        return self.views[name]

    def target(self, name: str) -> Target:
        """The target of this name. Its `columns` name the classes or values that are predicted."""
        if name not in self.targets:
            raise MedalkitError(f"Task {self.name!r} has no target {name!r}. {suggest(name, self.targets)}")
        return self.targets[name]

    def column(self, name: str) -> pd.Series:
        """A column of `rows`, indexed by id. A column is there if it has a role, or is in `competition.metadata`."""
        if name not in self.rows:
            raise MedalkitError(
                f"The rows of task {self.name!r} have no column {name!r}. Add it to competition.metadata. "
                f"They have: {listing(self.rows.columns)}."
            )
        return self.rows[name]

    def truth(self, target: str | None = None) -> Any:
        """The labels of a target, by default the main one. Only rows that are given to a `fit` have them.

        Classes are numbers (n,), which are positions in the target's `columns`. Other labels are floats (n, d),
        even if d is 1. A target per step gives `Ragged`.
        """
        return self.labels[target or self.main_target].read()

    def take(self, rows: np.ndarray) -> "Task":
        """The rows picked by a mask or by positions. No view is copied."""
        positions = np.arange(len(self))[rows]
        return replace(
            self,
            rows=self.rows.copy(deep=False) if is_every_row(positions, len(self)) else self.rows.iloc[positions],
            views={name: view.take(positions) for name, view in self.views.items()},
            labels={name: view.take(positions) for name, view in self.labels.items()},
        )

    def select(self, ids: pd.Index) -> "Task":
        """The rows with these ids, in that order."""
        positions = positions_in(self.ids, ids)
        if (positions < 0).any():
            raise MedalkitError(f"Task {self.name!r} has no rows with the ids {listing(ids[positions < 0])}.")
        return self.take(positions)

    def has(self, views: Iterable[str]) -> np.ndarray:
        """(n,) True for the rows that have all these views."""
        return np.logical_and.reduce([np.ones(len(self), dtype=bool), *(self.view(name).present for name in views)])

    def hide(self, name: str, rows: np.ndarray) -> "Task":
        """The same task, as if the rows in this mask lacked a view."""
        view = self.view(name).take(np.arange(len(self)))
        return self.with_views({name: replace(view, absent=~view.present | rows)})

    def with_views(self, views: Mapping[str, View]) -> "Task":
        """The same task with these views added, or in place of those of the same names."""
        return replace(self, views={**self.views, **views})

    def keep_views(self, names: Iterable[str]) -> "Task":
        """The same task with only these views."""
        return replace(self, views={name: self.view(name) for name in names})

    def unlabelled(self) -> "Task":
        """The same task without its labels."""
        return replace(self, labels={})

    def fingerprint(self) -> str:
        views = {name: view.fingerprint for name, view in self.views.items()}
        labels = {name: view.fingerprint for name, view in self.labels.items()}
        order = [self.time, self.query] if self.time or self.query else []  # stored folds are found by this digest
        return digest(self.rows, views, self.targets, labels, self.group, self.weight, *order)


def as_times(cells: pd.Series) -> np.ndarray:
    """A column of a task's rows -> (n,) numbers, or instants in UTC."""
    cells = cells.astype("string").fillna("")
    is_filled, times = ~is_missing(cells), pd.Series(as_numbers(cells), cells.index)
    if times[is_filled].isna().any():
        times = parse_times(cells).dt.tz_localize(None)
    if (is_unreadable := times.isna() & is_filled).any():
        row = is_unreadable.idxmax()
        raise MedalkitError(
            f"The time column {cells.name!r} holds {cells[row]!r} for the id {row!r}. "
            "Write every time as a number, or like 2024-01-31 13:45."
        )
    return times.to_numpy()


@dataclass(frozen=True, eq=False)
class Predictions:
    """A table by row id for one target, perhaps for only some rows.

    It has the target's columns, as probabilities or values, and may add others such as spreads.
    A decided class is a row of zeros with a single one. If each row's prediction is an array of its own size, the
    cells are `LazyArray`s; see `array_table`.

    Args:
        task: The name of the task that the rows belong to.
        target: The name of the target.
        table: The predictions, indexed by id.
    """

    task: str
    target: str
    table: pd.DataFrame

    def with_table(self, table: pd.DataFrame) -> "Predictions":
        """Predictions for the same task and target, with this table."""
        return replace(self, table=table)

    def within(self, task: Task) -> "Predictions":
        """The predictions for the task's rows, in its order."""
        positions = positions_in(self.table.index, task.ids)
        ids = task.ids if (is_found := positions >= 0).all() else task.ids[is_found]
        return self.with_table(self.table.reset_index(drop=True).take(positions[is_found]).set_axis(ids))


def prediction_table(task: Task, target: str, values: np.ndarray) -> pd.DataFrame:
    """Name the probabilities or values (n, columns) of a task's rows."""
    columns = list(task.target(target).columns)
    return pd.DataFrame(np.asarray(values, dtype=np.float64).reshape(len(task), len(columns)), task.ids, columns)


def by_name(tasks: Sequence[Task]) -> dict[str, Task]:
    """A competition's tasks by name, once their ids are known to be unique."""
    for task in tasks:
        if not task.ids.is_unique:
            repeated = task.ids[task.ids.duplicated()].unique()
            raise MedalkitError(f"Task {task.name!r} repeats the ids {listing(repeated)}. Give each row its own id.")
    return {task.name: task for task in tasks}


def submitted_task(tasks: Mapping[str, Task]) -> Task:
    """The task whose rows are submitted, which is a competition's first."""
    return next(iter(tasks.values()))
