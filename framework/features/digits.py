"""The digits of numbers, which show how a value was rounded, priced or made up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from framework.data.task import Task
from framework.data.views import View
from framework.errors import MedalkitError
from framework.features.table_step import TableStep, with_columns


@dataclass(kw_only=True)
class Digits(TableStep):
    """Adds `NAME digit PLACE` for each column and place. The digit of 12.34 in the place 0.1 is 3, whatever the sign.

    Args:
        columns: The numeric columns.
        places: What each digit is worth, such as 10 for the tens and 0.01 for the second decimal.
    """

    columns: Sequence[str]
    places: Sequence[float] = (1, 0.1, 0.01)

    uses_labels = False

    def check_settings(self, frame: pd.DataFrame) -> None:
        self.numbers(frame, self.columns)
        if not self.places or not all(place > 0 and np.log10(place).round(9).is_integer() for place in self.places):
            raise MedalkitError(f"places={list(self.places)} must be powers of ten, such as [10, 1, 0.1].")

    def transform(self, task: Task) -> View:
        frame = self.frame(task)
        added = {
            f"{name} digit {place:g}": digit(values, place)
            for name, values in zip(self.columns, self.numbers(frame, self.columns).T, strict=True)
            for place in self.places
        }
        return with_columns(frame, added)


def digit(values: np.ndarray, place: float) -> np.ndarray:
    """(n,) from 0 to 9, or NaN. The nudge of a few bits is because 0.29 / 0.01 falls just short of 29."""
    return np.floor(np.abs(values) / place * (1 + 4 * np.finfo(float).eps)) % 10
