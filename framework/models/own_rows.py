"""Keeps the extra rows from a model."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from framework.data.task import Task
from framework.models.member import Context, Member


@dataclass
class WithoutExtraRows(Member):
    """A member that trains on the competition's own rows alone."""

    member: Member

    def view_names(self, task: Task) -> list[str]:
        return list(self.member.view_names(task))

    def check(self, task: Task) -> None:
        self.member.check(_own(task))

    def fit(self, task: Task, context: Context) -> None:
        self.member.fit(_own(task), context)

    def predict(self, task: Task, context: Context) -> dict[str, pd.DataFrame]:
        return self.member.predict(task, context)

    def save(self, folder: Path) -> None:
        self.member.save(folder)

    def load(self, folder: Path) -> None:
        self.member.load(folder)


def _own(task: Task) -> Task:
    return task.take(~task.is_extra) if task.extra else task
