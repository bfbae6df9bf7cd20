"""Target encoding (Micci-Barreca, 2001) from the extra rows alone, such as those of an original data set."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from framework.data.folds import inner_folds
from framework.data.reading.limits import check_cells
from framework.data.task import Task
from framework.data.views import TableView, View
from framework.errors import MedalkitError
from framework.features.step import FeatureStep
from framework.models.member import Context

FLAG = "is extra"

Lookup = dict[str, np.ndarray]  # of one column: its `values` and their `means`, its bins' `edges` and their `priors`


@dataclass(kw_only=True)
class ExtraEncoding(FeatureStep):
    """Adds `NAME extra mean` for each column: the mean target of the rows of `competition.extra_file` with that value.

    The mean of an exact number is smoothed towards that of its bin, which alone serves a number that they lack. An
    extra row is encoded from other extra rows. A multiclass target gives a column per class.

    Args:
        columns: The columns to encode: by default all that vary among the extra rows, and with [] none.
        flag: Whether to add the column `is extra`, by which a model can tell the two sources apart.
        smoothing: The weight of the bin's mean, or of the overall mean, in rows, from 0 up.
        bins: Into how many bins of equal size a column's numbers fall.
        folds: Into how many parts the extra rows are split, each encoded from the others. Groups stay whole.
    """

    columns: Sequence[str] | None = None
    flag: bool = False
    smoothing: float = 10.0
    bins: int = 16
    folds: int = 5

    def check(self, task: Task, in_stream: bool) -> None:
        if (kind := task.view(self.view).kind) != "table":
            raise MedalkitError(f"extra_encoding reads a table view, but {self.view!r} is a {kind} view.")
        if task.extra is None:
            raise MedalkitError("extra_encoding needs extra rows. Set competition.extra_file, or remove the step.")
        if self.smoothing < 0 or self.bins < 1 or self.folds < 2:
            raise MedalkitError("extra_encoding needs a smoothing from 0 up, at least 1 bin, and at least 2 folds.")
        self.chosen(task.view(self.view).read(np.arange(0)), self.columns)

    def fit(self, task: Task, context: Context) -> None:
        frame, truth = self._read(task.take(task.is_extra))
        varying = (name for name in frame if frame[name].nunique(dropna=False) > 1)
        names = list(varying if self.columns is None else self.columns)
        check_cells(len(task), len(names) * truth.shape[1], "The result of extra_encoding")
        self.lookups_ = {name: self._learn(frame[name], truth) for name in names}

    def transform(self, task: Task) -> View:
        frame = task.view(self.view).read()
        return self._view(task, frame, {name: _look_up(frame[name], found) for name, found in self.lookups_.items()})

    def fit_transform(self, task: Task, context: Context) -> View:
        self.fit(task, context)
        frame, rows = task.view(self.view).read(), np.flatnonzero(task.is_extra)
        means = {name: _look_up(frame[name], found) for name, found in self.lookups_.items()}
        if means and len(rows):
            own, truth = self._read(extra := task.take(rows))
            folds = inner_folds(extra, np.zeros(len(rows), dtype=int), self.folds, context.seed)
            for held in (folds == fold for fold in np.unique(folds)):
                for name, values in means.items():
                    values[rows[held]] = _look_up(own[name][held], self._learn(own[name][~held], truth[~held]))
        return self._view(task, frame, means)

    def _read(self, task: Task) -> tuple[pd.DataFrame, np.ndarray]:
        return task.view(self.view).read(), task.targets[task.main_target].rules.as_numbers(task.truth())

    def _learn(self, cells: pd.Series, truth: np.ndarray) -> Lookup:
        keys, edges = _keys(cells), np.empty(0)
        if keys.dtype != object and len(known := keys[np.isfinite(keys)]):
            edges = np.unique([*np.quantile(known, np.arange(1, self.bins) / self.bins), np.inf])  # inf: missing
        overall = np.tile(truth.sum(axis=0) / max(len(truth), 1), (len(edges) + 1, 1))
        priors = self._smoothed(_bins(keys, edges), truth, overall)
        codes, values = pd.factorize(keys)
        means = self._smoothed(codes, truth, priors[_bins(values, edges)])
        return {"values": values, "means": means, "edges": edges, "priors": priors}

    def _smoothed(self, codes: np.ndarray, truth: np.ndarray, priors: np.ndarray) -> np.ndarray:
        """(codes, d) the mean truth of each code, drawn towards its row of `priors`."""
        sums = np.column_stack([np.bincount(codes, column, len(priors)) for column in truth.T])
        weights = np.bincount(codes, minlength=len(priors))[:, None] + float(self.smoothing)
        return np.divide(sums + self.smoothing * priors, weights, out=priors.copy(), where=weights > 0)

    def _view(self, task: Task, frame: pd.DataFrame, means: dict[str, np.ndarray]) -> View:
        added = {
            f"{name} extra mean{f' {number}' * (values.shape[1] > 1)}": column
            for name, values in means.items()
            for number, column in enumerate(values.T)
        }
        added |= {FLAG: task.is_extra} if self.flag else {}
        view = TableView.from_frame(pd.concat([frame, pd.DataFrame(added, frame.index)], axis=1))
        view.absent = task.view(self.view).absent
        return view


def _keys(cells: pd.Series) -> np.ndarray:
    """A missing cell is a value of its own."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return np.array([*cells.cat.categories, ""], dtype=object)[cells.cat.codes.to_numpy()]
    return cells.fillna(np.inf).to_numpy(dtype=np.float64)


def _bins(keys: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.searchsorted(edges, keys, side="right") if len(edges) else np.zeros(len(keys), dtype=int)


def _look_up(cells: pd.Series, lookup: Lookup) -> np.ndarray:
    """(n, d) means."""
    keys = _keys(cells)
    means, found = lookup["priors"][_bins(keys, lookup["edges"])], pd.Index(lookup["values"]).get_indexer(keys)
    means[found >= 0] = lookup["means"][found[found >= 0]]
    return means
