"""Steps that go through the rows in order, and remember each group's earlier ones."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from framework.data.task import Predictions, Task
from framework.errors import MedalkitError, listing
from framework.postprocess import OnlineAssigner, to_log_probs
from framework.steps.base import Evidence, Postprocessor


@dataclass(kw_only=True)
class OnlineAssign(Postprocessor):
    """Decides each row's class by the best assignment of its group's rows so far, at most `capacity` to a class.

    The capacity "learn" is, for each class, the most that any training group has. Surplus rows repeat a class.
    """

    capacity: int | Literal["learn"] = "learn"
    causal = True

    def fit(self, evidence: Evidence) -> None:
        task, classes = evidence.tasks[evidence.first.task], len(evidence.target.columns)
        if not evidence.target.has_classes:
            raise MedalkitError(f"online_assign decides classes, but the target is {evidence.target.kind}.")
        counts = pd.crosstab(_groups(task), task.truth(evidence.first.target))
        learnt = counts.max().reindex(range(classes), fill_value=0).to_numpy()
        self.capacity_ = learnt if self.capacity == "learn" else np.full(classes, self.capacity)

    def apply(self, evidence: Evidence) -> Predictions:
        evidence = evidence.with_first(evidence.first.within(evidence.tasks[evidence.first.task]))
        assigner = evidence.memory.setdefault("assigner", OnlineAssigner(self.capacity_))
        rows = zip(_groups(evidence.task), to_log_probs(evidence.values), strict=True)
        return evidence.answer(np.eye(len(self.capacity_))[[assigner.step(*row) for row in rows]])

    def summary(self) -> str:
        return "capacities " + ", ".join(map(str, np.unique(self.capacity_)[::-1]))


@dataclass(kw_only=True)
class Ramp(Postprocessor):
    """Moves from the second input to the first as a group's history grows.

    For the group's n-th row, the first input weighs `up_to` * min(n, rows) / rows. Only rows that both inputs cover
    are answered, though every row counts towards n.
    """

    rows: int
    up_to: float = 1.0
    causal = True

    def apply(self, evidence: Evidence) -> Predictions:
        if len(evidence.inputs) != 2 or self.rows < 1:
            raise MedalkitError(f"ramp needs `rows` of 1 or more, and two inputs, not {listing(evidence.inputs)}.")
        task, seen = evidence.tasks[evidence.first.task], evidence.memory.setdefault("seen", Counter())
        weights = np.empty(len(task))
        for row, group in enumerate(_groups(task)):
            seen[group] += 1
            weights[row] = self.up_to * min(seen[group] / self.rows, 1)
        late, early = (
            item.table.reindex(task.ids, columns=evidence.target.columns).to_numpy()
            for item in evidence.inputs.values()
        )
        table = pd.DataFrame(early + weights[:, None] * (late - early), task.ids, list(evidence.target.columns))
        return evidence.first.with_table(table.dropna())


def _groups(task: Task) -> np.ndarray:
    if task.groups is None:
        raise MedalkitError("This step follows each group's rows. Set competition.group to their column.")
    return task.groups
