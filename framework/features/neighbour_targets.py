"""The mean target of the nearest training rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from framework.data.task import Task
from framework.data.views import View
from framework.errors import MedalkitError
from framework.features.nesting import NestedStep
from framework.features.table_step import cross_name, with_columns
from framework.models.member import Context

CELLS_AT_ONCE = 4_000_000


@dataclass(kw_only=True)
class NeighbourTargets(NestedStep):
    """Adds the mean target of the training rows that are nearest in some columns, such as a pair of coordinates.

    Each column is divided by its standard deviation. A row with a missing value has no neighbours, and is none.

    Args:
        columns: The numeric columns in which distance is measured. With more than about ten it is slow.
        neighbours: Over how many rows to average. Each number gives a column.
    """

    columns: Sequence[str]
    neighbours: Sequence[int] = (5, 20)
    most_outputs: int | None = 10

    def check_settings(self, frame: pd.DataFrame) -> None:
        super().check_settings(frame)
        self.numbers(frame, self.columns)
        if min(self.neighbours, default=0) < 1:
            raise MedalkitError(f"neighbours={list(self.neighbours)} must list numbers of rows, each 1 or more.")

    def fit(self, task: Task, context: Context) -> None:
        self.points_ = self.numbers(self.frame(task), self.columns)
        self.scales_ = pd.DataFrame(self.points_).std().replace(0, 1).fillna(1).to_numpy()
        self.truth_, self.weights_ = self.labels(task)

    def transform(self, task: Task) -> View:
        frame = self.frame(task)
        return self._view(frame, self._means(self.numbers(frame, self.columns), np.ones(len(self.points_), dtype=bool)))

    def fit_transform(self, task: Task, context: Context) -> View:
        self.fit(task, context)
        parts, sees = self.parts(task, context.seed)
        means = np.empty((len(task), len(self.neighbours), len(self.outputs_)))
        for part in np.unique(parts):
            means[parts == part] = self._means(self.points_[parts == part], sees[part, parts])
        return self._view(self.frame(task), means)

    def _means(self, points: np.ndarray, is_visible: np.ndarray) -> np.ndarray:
        """(points, neighbours, outputs), among the training rows that are visible."""
        means = np.full((len(points), len(self.neighbours), len(self.outputs_)), np.nan)
        known = np.flatnonzero(is_visible & np.isfinite(self.points_).all(axis=1) & (self.weights_ > 0))
        placed = np.flatnonzero(np.isfinite(points).all(axis=1))
        if not len(known) or not len(placed):
            return means
        # Among rows at one spot the tree takes the first, and the file's order may follow the labels.
        known = np.random.default_rng(0).permutation(known)
        tree = KDTree(self.points_[known] / self.scales_, balanced_tree=False)
        most = min(max(self.neighbours), len(known))
        for rows in np.array_split(placed, 1 + len(placed) * most * len(self.outputs_) // CELLS_AT_ONCE):
            nearest = known[tree.query(points[rows] / self.scales_, most)[1].reshape(len(rows), most)]
            truth, weights = self.truth_[nearest], self.weights_[nearest]
            for number, count in enumerate(self.neighbours):
                sums = np.einsum("nko,nk->no", truth[:, :count], weights[:, :count])
                means[rows, number] = sums / weights[:, :count].sum(axis=1, keepdims=True)
        return means

    def _view(self, frame: pd.DataFrame, means: np.ndarray) -> View:
        added = {
            f"{cross_name(self.columns)} nearest {count} mean {output}": means[:, number, place]
            for number, count in enumerate(self.neighbours)
            for place, output in enumerate(self.outputs_)
        }
        return with_columns(frame, added)
