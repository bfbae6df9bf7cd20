"""The contract for features that are fitted inside the fold, and the member that runs them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from framework.data.task import Task
from framework.data.views import View
from framework.models.member import Context, Member
from framework.state import Stateful, load_each, save_each


@dataclass(kw_only=True)
class FeatureStep(Stateful, ABC):
    """Makes the view `output` from the view `view`, or replaces that view if `output` is None."""

    view: str = "table"
    output: str | None = None

    def fit(self, task: Task, context: Context) -> None:
        """Learn from the fold's training rows."""

    @abstractmethod
    def transform(self, task: Task) -> View: ...

    def fit_transform(self, task: Task, context: Context) -> View:
        """The view for the training rows. Override it if a row's own label would otherwise show in its features."""
        self.fit(task, context)
        return self.transform(task.unlabelled())


@dataclass
class WithFeatures(Member):
    """A member behind its feature steps."""

    steps: Sequence[FeatureStep]
    member: Member

    def view_names(self, task: Task) -> list[str]:
        needed, made = {}, set()
        for step in self.steps:
            if step.view not in made:
                needed[step.view] = True
            made.add(step.output or step.view)
        return list(needed | {name: True for name in self.member.view_names(task) if name not in made})

    def check(self, task: Task) -> None:
        made = {step.output or step.view for step in self.steps}
        self.member.check(task.keep_views([name for name in task.views if name not in made]))

    def fit(self, task: Task, context: Context) -> None:
        for step in self.steps:
            task = task.with_views({step.output or step.view: step.fit_transform(task, context)})
        self.member.fit(task, context)

    def transform(self, task: Task) -> Task:
        for step in self.steps:
            task = task.with_views({step.output or step.view: step.transform(task)})
        return task

    def predict(self, task: Task, context: Context) -> dict[str, pd.DataFrame]:
        return self.member.predict(self.transform(task), context)

    def save(self, folder: Path) -> None:
        save_each([self.member, *self.steps], folder)

    def load(self, folder: Path) -> None:
        load_each([self.member, *self.steps], folder)
