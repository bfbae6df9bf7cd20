"""What the steps that average labels have in common: no training row gets a feature made from its own label."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from framework.data.folds import forward_blocks, inner_folds
from framework.data.task import Task
from framework.errors import MedalkitError
from framework.features.table_step import TableStep


@dataclass(kw_only=True)
class NestedStep(TableStep):
    """Makes the features of each part of the training rows from the labels of other parts.

    Args:
        folds: Into how many parts the training rows are split, each encoded from the others. Groups stay whole.
        forward: Whether the parts are instead blocks of `competition.time`, each encoded from those before it.
        weighted: Whether the means follow `competition.weight`.
        most_outputs: For how many classes or targets it makes a column, at most. Those that vary most are taken.
    """

    folds: int = 5
    forward: bool = False
    weighted: bool = False
    most_outputs: int | None = None

    uses_labels = True

    def check(self, task: Task, in_stream: bool) -> None:
        super().check(task, in_stream)
        if self.forward and task.time is None:
            raise MedalkitError("forward=true needs the rows' times. Set competition.time to their column.")

    def check_settings(self, frame: pd.DataFrame) -> None:
        if self.folds < 2:
            raise MedalkitError(f"folds={self.folds} leaves no other rows to take labels from. Set 2 or more.")
        if self.most_outputs is not None and self.most_outputs < 1:
            raise MedalkitError(f"most_outputs={self.most_outputs} makes no column. Set 1 or more, or null for all.")

    def labels(self, task: Task) -> tuple[np.ndarray, np.ndarray]:
        """The labels as numbers (n, outputs), and weights (n,) with a mean of 1. It notes which outputs those are."""
        truth = task.targets[task.main_target].rules.as_numbers(task.truth())
        self.outputs_ = most_varied(truth, self.most_outputs)
        weights = task.weights if self.weighted else None
        return truth[:, self.outputs_], np.ones(len(task)) if weights is None else weights / weights.mean()

    def parts(self, task: Task, seed: int) -> tuple[np.ndarray, np.ndarray]:
        return nested_parts(task, self.folds, seed, self.forward)


def nested_parts(task: Task, count: int, seed: int, forward: bool) -> tuple[np.ndarray, np.ndarray]:
    """(n,) each row's part, and (parts, parts) whether the first part may see the labels of the second."""
    if forward and (times := task.times) is not None:
        return forward_blocks(times, count - 1) + 1, np.tri(count, k=-1, dtype=bool)
    return inner_folds(task, np.zeros(len(task), dtype=int), count, seed), ~np.eye(count, dtype=bool)


def most_varied(values: np.ndarray, most: int | None) -> np.ndarray:
    """The places of the columns that vary most, in their own order. Of classes, those are the commonest."""
    return np.sort(np.argsort(-values.var(axis=0), kind="stable")[:most])


def sums_by(groups: np.ndarray, columns: np.ndarray, size: int = 0) -> np.ndarray:
    """(n,) groups and (columns, n) values -> (columns, groups) sums, for at least `size` groups."""
    return np.stack([np.bincount(groups, column, size) for column in columns])
