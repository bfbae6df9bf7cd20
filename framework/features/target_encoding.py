"""Target encoding (Micci-Barreca, 2001), cross-fitted so that no row is encoded with its own label."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from framework.data.task import Task
from framework.data.views import View
from framework.errors import MedalkitError
from framework.features.groupings import Groupings
from framework.features.nesting import NestedStep, sums_by
from framework.features.table_step import Crosses, cross_name, with_columns
from framework.models.member import Context


@dataclass(kw_only=True)
class TargetEncoding(NestedStep):
    """Replaces columns with the mean target of their category. A multiclass target gives a column per class.

    Args:
        columns: The columns to encode; by default the categorical ones. An entry may be numeric, or a list to cross.
        smoothing: The weight of the overall mean, in rows, from 0 up.
        keep: Whether those columns also stay as they are.
    """

    columns: Crosses | None = None
    smoothing: float = 10.0
    keep: bool = False

    def check_settings(self, frame: pd.DataFrame) -> None:
        super().check_settings(frame)
        self.crosses(frame, self.columns)
        if self.smoothing < 0:
            raise MedalkitError(f"smoothing={self.smoothing} is a number of rows. Set 0 or more.")

    def fit(self, task: Task, context: Context) -> None:
        self._learn(self.frame(task), task)

    def transform(self, task: Task) -> View:
        frame, shifts = self.frame(task), np.pad(self.shifts_, [(0, 0), (0, 1)])  # the last is for unknown groups
        found = Groupings(*self.groupings_).find(frame)
        return self._view(frame, (self.prior_[:, None] + shifts[:, groups] for _, groups in found))

    def fit_transform(self, task: Task, context: Context) -> View:
        frame = self.frame(task)
        groupings, terms = self._learn(frame, task)
        parts, sees = self.parts(task, context.seed)

        def seen(groups: np.ndarray) -> np.ndarray:
            """(1 + outputs, n) the sums over those rows of each row's group that it may see."""
            size = groups.max() + 1
            cells = parts * size + groups
            sums = sums_by(cells, terms, len(sees) * size).reshape(len(terms), len(sees), size)
            return (sees.astype(float) @ sums).reshape(len(terms), -1).take(cells, axis=1)

        overall = seen(np.zeros(len(task), dtype=int))
        priors = overall[1:] / np.where(overall[0] > 0, overall[0], np.nan)
        return self._view(frame, (priors + self._shifts(seen(groups), priors) for groups in groupings))

    def set_state(self, state: Mapping[str, Any]) -> None:
        if "means_" in state:  # older runs store a table for each column
            tables, prior = state["means_"], state["prior_"]
            shifts = np.vstack([np.empty((0, len(prior))), *tables.values()]) - prior
            state = {"prior_": prior, "outputs_": np.arange(len(prior)), "shifts_": shifts.T}
            self.groupings_ = Groupings.of_indexes(tables)
        super().set_state(state)

    def _learn(self, frame: pd.DataFrame, task: Task) -> tuple[list[np.ndarray], np.ndarray]:
        """Returns the rows' groups in each cross, and (1 + outputs, n) their weights and weighted labels."""
        truth, weights = self.labels(task)
        terms = np.vstack([weights, truth.T * weights])
        self.groupings_, groupings = Groupings.learn(frame, self.crosses(frame, self.columns))
        self.prior_ = np.average(truth, axis=0, weights=weights)
        shifts = [self._shifts(sums_by(groups, terms), self.prior_[:, None]) for groups in groupings]
        self.shifts_ = np.concatenate([np.empty((len(self.prior_), 0)), *shifts], axis=1, dtype=np.float32)
        return groupings, terms

    def _shifts(self, sums: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """How far each smoothed mean lies from the prior. Unlike the mean, that loses nothing in single precision."""
        return (sums[1:] - sums[0] * prior) / np.maximum(sums[0] + self.smoothing, np.finfo(float).tiny)

    def _view(self, frame: pd.DataFrame, means: Iterable[np.ndarray]) -> View:
        groupings = Groupings(*self.groupings_)
        added = {
            f"{cross_name(cross)} mean {output}": column
            for cross, columns in zip(groupings.crosses, means, strict=True)
            for output, column in zip(self.outputs_, columns, strict=True)
        }
        return with_columns(frame, added, without=[] if self.keep else list(groupings.levels))
