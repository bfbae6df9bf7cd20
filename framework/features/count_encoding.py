"""How common a value is, counted once on the fold's training rows so that every row gets it on the same scale."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from framework.data.task import Task
from framework.data.views import View
from framework.features.groupings import Groupings
from framework.features.table_step import Crosses, TableStep, cross_name, with_columns
from framework.models.member import Context


@dataclass(kw_only=True)
class CountEncoding(TableStep):
    """Adds `NAME count` for each column: the number of training rows with that value.

    A value that training lacks counts as 1, like the rarest there. A missing value is counted like any other.

    Args:
        columns: The columns to count; by default the categorical ones. An entry may be numeric, or a list to cross.
        keep: Whether those columns also stay as they are.
    """

    columns: Crosses | None = None
    keep: bool = True

    uses_labels = False

    def check_settings(self, frame: pd.DataFrame) -> None:
        self.crosses(frame, self.columns)

    def fit(self, task: Task, context: Context) -> None:
        frame = self.frame(task)
        self.groupings_, groupings = Groupings.learn(frame, self.crosses(frame, self.columns))
        self.sizes_ = _joined([np.bincount(groups) for groups in groupings])

    def transform(self, task: Task) -> View:
        frame, groupings = self.frame(task), Groupings(*self.groupings_)
        counts = {f"{cross_name(cross)} count": self.sizes_[groups] for cross, groups in groupings.find(frame)}
        return with_columns(frame, counts, without=[] if self.keep else list(groupings.levels))

    def set_state(self, state: Mapping[str, Any]) -> None:
        if "counts_" in state:  # older runs store a table for each column
            sizes = _joined([table["rows"].to_numpy(dtype=int) for table in state["counts_"].values()])
            state = {"groupings_": Groupings.of_indexes(state["counts_"]), "sizes_": sizes}
        super().set_state(state)


def _joined(counts: list[np.ndarray]) -> np.ndarray:
    """In the smallest type that holds them, with a last 1 for unknown values."""
    sizes = np.concatenate([*counts, [1]])
    return sizes.astype(np.min_scalar_type(sizes.max()))
