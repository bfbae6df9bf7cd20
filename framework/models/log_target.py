"""Regression on a logarithmic scale."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from framework.data.task import Task
from framework.data.views import ArrayView
from framework.errors import MedalkitError
from framework.models.member import Context, Member

LARGEST_EXPONENT = 80.0


@dataclass
class LogTarget(Member):
    """A member that learns log(1 + value) of the main target, and answers in the target's own units."""

    member: Member

    def view_names(self, task: Task) -> list[str]:
        return list(self.member.view_names(task))

    def check(self, task: Task) -> None:
        if task.targets[task.main_target].kind != "regression" or task.truth().min() <= -1:
            raise MedalkitError("log_target needs a regression target whose values all exceed -1.")
        self.member.check(task)

    def fit(self, task: Task, context: Context) -> None:
        logged = {task.main_target: ArrayView(np.log1p(task.truth()))}
        self.member.fit(replace(task, labels={**task.labels, **logged}), context)

    def predict(self, task: Task, context: Context) -> dict[str, pd.DataFrame]:
        tables = self.member.predict(task, context)
        return tables | {task.main_target: np.expm1(tables[task.main_target].clip(upper=LARGEST_EXPONENT))}

    def save(self, folder: Path) -> None:
        self.member.save(folder)

    def load(self, folder: Path) -> None:
        self.member.load(folder)
