"""What the steps that add columns to a table have in common."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from framework.data.task import Task
from framework.data.views import TableView, View
from framework.errors import MedalkitError
from framework.features.step import FeatureStep
from framework.models.tabular import check_flat, gather

Crosses = Sequence[str | Sequence[str]]  # each entry is a column, or several whose values count together


@dataclass(kw_only=True)
class TableStep(FeatureStep):
    """Reads its view as a table, and adds columns to it."""

    def check(self, task: Task, in_stream: bool) -> None:
        check_flat(task, [self.view])
        self.check_settings(self.frame(task.take(np.arange(min(len(task), 1)))))

    @abstractmethod
    def check_settings(self, frame: pd.DataFrame) -> None:
        """Raise if a setting is out of range, or does not suit the frame's columns."""

    def frame(self, task: Task) -> pd.DataFrame:
        return gather(task, [self.view])

    def crosses(self, frame: pd.DataFrame, entries: Crosses | None) -> list[list[str]]:
        """Each entry as a list of the frame's columns. By default, each categorical column alone."""
        crosses = [[entry] if isinstance(entry, str) else list(entry) for entry in entries or self.chosen(frame, None)]
        if not all(crosses):
            raise MedalkitError(f"A cross of the view {self.view!r} is empty. Name its columns, or remove it.")
        self.chosen(frame, [name for cross in crosses for name in cross])
        return crosses

    def numbers(self, frame: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
        """(n, columns) the values of these columns, which must be numeric."""
        if not columns:
            raise MedalkitError(f"{type(self).__name__} is given no column. Name one of the view {self.view!r}.")
        for name in self.chosen(frame, columns):
            if isinstance(frame[name].dtype, pd.CategoricalDtype):
                raise MedalkitError(f"The column {name!r} holds categories, but {type(self).__name__} needs numbers.")
        return frame[list(columns)].to_numpy(dtype=np.float64)


def with_columns(frame: pd.DataFrame, added: Mapping[str, Any], without: Sequence[str] = ()) -> View:
    """A view of the frame with more columns, each of which replaces any of its name."""
    kept = frame.drop(columns=[name for name in (*without, *added) if name in frame])
    return TableView.from_frame(pd.concat([kept, pd.DataFrame(added, index=frame.index)], axis=1))


def cross_name(columns: Sequence[str]) -> str:
    return " & ".join(columns)
