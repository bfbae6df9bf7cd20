"""The contract for features that are fitted inside the fold, and the member that runs them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from framework.data.task import Task
from framework.data.views import View
from framework.errors import MedalkitError, suggest
from framework.models.member import Context, Member
from framework.state import Stateful, load_each, save_each


@dataclass(kw_only=True)
class FeatureStep(Stateful, ABC):
    """Makes features from a view, with whatever it learns from the fold's training rows.

    Args:
        view: The name of the view that it reads.
        output: The name of the view that it makes. By default it replaces `view`.

    Attributes:
        uses_labels: Set it to False if the step never reads a label.
    """

    view: str = "table"
    output: str | None = None

    uses_labels: ClassVar[bool] = True

    @property
    def keeps_history(self) -> bool:
        """Whether, in a stream, a row's features depend on earlier rows."""
        return False

    def check(self, task: Task, in_stream: bool) -> None:
        """Raise if the settings do not suit the task: before any member trains, unless another step makes its view."""

    def fit(self, task: Task, context: Context) -> None:
        """Learn from the fold's training rows."""

    @abstractmethod
    def transform(self, task: Task) -> View:
        """The new view for these rows, which have no labels."""

    def transform_next(self, task: Task, memory: dict[str, Any]) -> View:
        """`transform` for the next rows of a stream. `memory` holds whatever it keeps from earlier ones."""
        return self.transform(task)

    def fit_transform(self, task: Task, context: Context) -> View:
        """The view for the training rows. Override it if a row's own label would otherwise show in its features."""
        self.fit(task, context)
        return self.transform(task.unlabelled())

    def chosen(self, frame: pd.DataFrame, columns: Sequence[str] | None) -> list[str]:
        """These columns of the view's frame, by default its categorical ones. One that it lacks is refused."""
        for name in set(columns or ()) - set(frame):
            raise MedalkitError(f"The view {self.view!r} has no column {name!r}. {suggest(name, frame)}")
        return list(columns or frame.select_dtypes("category"))


@dataclass
class WithFeatures(Member):
    """A member behind its feature steps. `in_stream`, each step has a memory of its own."""

    steps: Sequence[FeatureStep]
    member: Member
    in_stream: bool = False

    def view_names(self, task: Task) -> list[str]:
        needed = [step.view for step, is_first in self._steps() if is_first]
        return list(dict.fromkeys(needed + [name for name in self.member.view_names(task) if name not in self._made]))

    def check(self, task: Task) -> None:
        for step, is_first in self._steps():
            if is_first:
                step.check(task, self.in_stream)
        self.member.check(task.keep_views([name for name in task.views if name not in self._made]))

    def fit(self, task: Task, context: Context) -> None:
        for step, is_first in self._steps():
            if not is_first:  # `check` could not see this view
                step.check(task, self.in_stream)
            task = task.with_views({step.output or step.view: step.fit_transform(task, context)})
        if held := context.stop_on:
            context = replace(context, stop_on=held.with_views(self.transform(held.unlabelled()).views))
        self.member.fit(task, context)

    def transform(self, task: Task, memory: dict[str, Any] | None = None) -> Task:
        for number, step in enumerate(self.steps):
            if memory is None:
                view = step.transform(task)
            else:
                view = step.transform_next(task, memory.setdefault(f"feature step {number}", {}))
            task = task.with_views({step.output or step.view: view})
        return task

    def predict(self, task: Task, context: Context) -> dict[str, pd.DataFrame]:
        return self.member.predict(self.transform(task, context.memory if self.in_stream else None), context)

    def save(self, folder: Path) -> None:
        save_each([self.member, *self.steps], folder)

    def load(self, folder: Path) -> None:
        load_each([self.member, *self.steps], folder)

    @property
    def _made(self) -> list[str]:
        return [step.output or step.view for step in self.steps]

    def _steps(self) -> Iterator[tuple[FeatureStep, bool]]:
        """Each step, and whether its view is one that no earlier step has made."""
        return ((step, step.view not in self._made[:number]) for number, step in enumerate(self.steps))
