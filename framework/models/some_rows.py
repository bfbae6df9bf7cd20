"""Keeps some of a fold's training rows from a model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from framework.data.task import Task
from framework.errors import MedalkitError
from framework.models.member import Context, Member


@dataclass
class OnSomeRows(Member):
    """A member that trains with or without the `extra_rows`, and on a random sample of at most `most_rows`."""

    member: Member
    extra_rows: bool
    most_rows: int | None

    def view_names(self, task: Task) -> list[str]:
        return list(self.member.view_names(task))

    def check(self, task: Task) -> None:
        if self.most_rows is not None and self.most_rows < 1:
            raise MedalkitError(f"most_rows={self.most_rows} leaves nothing to train on. Set null for all rows.")
        self.member.check(self._rows(task, seed=0))

    def fit(self, task: Task, context: Context) -> None:
        self.member.fit(self._rows(task, context.seed), context)

    def predict(self, task: Task, context: Context) -> dict[str, pd.DataFrame]:
        return self.member.predict(task, context)

    def save(self, folder: Path) -> None:
        self.member.save(folder)

    def load(self, folder: Path) -> None:
        self.member.load(folder)

    def _rows(self, task: Task, seed: int) -> Task:
        rows = np.flatnonzero(self.extra_rows | ~task.is_extra)
        if self.most_rows and len(rows) > self.most_rows:
            rows = np.sort(np.random.default_rng(seed).choice(rows, self.most_rows, replace=False))
        return task.take(rows)
