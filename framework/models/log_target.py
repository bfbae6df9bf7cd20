"""Regression on a logarithmic scale."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from framework.data.task import Task
from framework.data.views import ArrayView
from framework.errors import MedalkitError
from framework.models.member import Context, Member

LARGEST_EXPONENT = 80.0  # for a run of format 1, which has no ceiling of its own
MOST_GROWTH = 10.0


@dataclass
class LogTarget(Member):
    """A member that learns log(1 + value) of the main target, and answers in the target's own units.

    A small error in the logarithm is a vast one in the value, so no answer passes ten times the largest in training.

    Args:
        member: The member that learns the logarithms.
    """

    member: Member

    ceiling_ = LARGEST_EXPONENT

    def view_names(self, task: Task) -> list[str]:
        return list(self.member.view_names(task))

    def check(self, task: Task) -> None:
        if not task.targets[task.main_target].rules.has_amounts or task.truth().min() <= -1:
            raise MedalkitError("log_target needs a regression target whose values all exceed -1.")
        self.member.check(task)

    def fit(self, task: Task, context: Context) -> None:
        self.ceiling_ = np.log1p(task.truth().max(axis=0)) + np.log(MOST_GROWTH)
        self.member.fit(_logged(task), replace(context, stop_on=context.stop_on and _logged(context.stop_on)))

    def predict(self, task: Task, context: Context) -> dict[str, pd.DataFrame]:
        tables = self.member.predict(task, context)
        return tables | {task.main_target: np.expm1(tables[task.main_target].clip(upper=self.ceiling_, axis=1))}

    def save(self, folder: Path) -> None:
        self.member.save(folder)
        super().save(folder / "log_target")

    def load(self, folder: Path) -> None:
        self.member.load(folder)
        if (folder / "log_target").exists():
            super().load(folder / "log_target")


def _logged(task: Task) -> Task:
    return replace(task, labels={**task.labels, task.main_target: ArrayView(np.log1p(task.truth()))})
