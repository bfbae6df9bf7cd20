"""Numbers as categories."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from framework.data.task import Task
from framework.data.views import View
from framework.features.table_step import TableStep, with_columns


@dataclass(kw_only=True)
class AsCategories(TableStep):
    """Adds `NAME category` for each numeric column, in which every distinct number is a category of its own.

    Args:
        columns: The numeric columns.
        keep: Whether they also stay as numbers. If not, the categories take their names.
    """

    columns: Sequence[str]
    keep: bool = True

    uses_labels = False

    def check_settings(self, frame: pd.DataFrame) -> None:
        self.numbers(frame, self.columns)

    def transform(self, task: Task) -> View:
        frame = self.frame(task)
        names = [f"{name} category" if self.keep else name for name in self.columns]
        return with_columns(frame, dict(zip(names, map(_categories, self.numbers(frame, self.columns).T), strict=True)))


def _categories(numbers: np.ndarray) -> pd.Categorical:
    codes, values = pd.factorize(numbers + 0.0)  # which turns -0 into 0
    return pd.Categorical.from_codes(codes, [repr(value).removesuffix(".0") for value in values.tolist()])
