"""Statistics of a column among the training rows that share a key."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from framework.data.task import Task
from framework.data.views import View
from framework.errors import MedalkitError
from framework.features.groupings import Groupings
from framework.features.table_step import Crosses, TableStep, cross_name, with_columns
from framework.models.member import Context

Statistic = Literal["mean", "std", "min", "max", "median", "nunique", "difference"]


@dataclass(kw_only=True)
class GroupAggregates(TableStep):
    """Adds `COLUMN STATISTIC by KEY` for each key, column and statistic. It is missing for a key that training lacks.

    Args:
        by: The keys. Each is a column of any type, or a list of columns to cross.
        columns: The columns to describe. They must be numeric, except for `nunique`.
        statistics: What to compute. `nunique` counts distinct values, and `difference` is the row's own less the mean.
    """

    by: Crosses
    columns: Sequence[str]
    statistics: Sequence[Statistic] = ("mean", "std", "difference")

    uses_labels = False

    def check_settings(self, frame: pd.DataFrame) -> None:
        if not (self.by and self.columns and self.statistics):
            raise MedalkitError("group_aggregates needs at least one entry in each of by, columns and statistics.")
        self.crosses(frame, self.by)
        (self.chosen if set(self.statistics) == {"nunique"} else self.numbers)(frame, self.columns)

    def fit(self, task: Task, context: Context) -> None:
        frame = self.frame(task)
        self.groupings_, groupings = Groupings.learn(frame, self.crosses(frame, self.by))
        tables = [[aggregate(frame[name], groups, kind) for name, kind in self._pairs] for groups in groupings]
        self.values_ = np.hstack([*tables, np.full((len(self._pairs), 1), np.nan)])  # the last is for unknown keys

    def transform(self, task: Task) -> View:
        frame = self.frame(task)
        added = {
            f"{name} {kind} by {cross_name(cross)}": frame[name].to_numpy() - found if kind == "difference" else found
            for cross, groups in Groupings(*self.groupings_).find(frame)
            for (name, kind), found in zip(self._pairs, self.values_[:, groups], strict=True)
        }
        return with_columns(frame, added)

    @property
    def _pairs(self) -> list[tuple[str, Statistic]]:
        return [(name, kind) for name in self.columns for kind in self.statistics]


def aggregate(cells: pd.Series, groups: np.ndarray, statistic: str) -> np.ndarray:
    """(groups,) a statistic of each group's cells. For `difference` it is the mean, which is then subtracted."""
    return cells.groupby(groups).agg("mean" if statistic == "difference" else statistic).to_numpy(dtype=np.float64)
