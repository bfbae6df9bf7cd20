"""The competition contract."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import pandas as pd

from framework.components import TARGET, build
from framework.data.folder import DataFolder
from framework.data.reading.tables import Table
from framework.data.task import Predictions, Task
from framework.metrics import Metric
from framework.state import Stateful

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Origins(NamedTuple):
    """Where the submitted rows come from.

    Args:
        train: The training table, without its targets.
        test: The test table.
        id: The column that holds their ids, if they have one.
        views: The views that hold what the tables' cells do not, such as images, each in its plainest form.
    """

    train: Table
    test: Table
    id: str | None
    views: list[str]


class Competition(Stateful, ABC):
    """Reads a competition's files into tasks, and owns its metric and submission format.

    The first task holds the submitted rows, and its first target is scored. Whatever `test` and `submission` need from
    the training files, such as class names, goes in attributes that end in an underscore: a stored run predicts
    without calling `train`.
    """

    metric: ClassVar[str | None] = None  # used where the config names none
    server: ClassVar[str | None] = None  # a function of (run, data) for an exported notebook, if an API serves the test

    @abstractmethod
    def train(self, data: DataFolder) -> Sequence[Task]:
        """The labelled tasks."""

    @abstractmethod
    def test(self, data: DataFolder) -> Sequence[Task]:
        """The same tasks, in the same order, for the test rows."""

    @abstractmethod
    def sample(self, data: DataFolder, test: Task) -> pd.DataFrame:
        """A valid submission as text, ids in the first column. Every submission is checked against it."""

    @abstractmethod
    def submission(self, predictions: pd.DataFrame, sample: pd.DataFrame, metric: Metric) -> pd.DataFrame:
        """The sample's other columns, indexed by id in any order, from the final predictions for the test rows."""

    def views_that_read_ahead(self) -> list[str]:
        """The views that are built with all the test rows in sight, which a stream refuses."""
        return []

    def origins(self, data: DataFolder, task: Task) -> Origins | None:
        """For the audit of the folds, which otherwise sees only the task's metadata and views."""
        return None

    def settled(self, sample: pd.DataFrame, metric: Metric) -> dict[str, str]:
        """By topic, what `train` and `test` took the files to mean, such as the positive class. A run prints it."""
        return {}

    def label_place(self, data: DataFolder, task: Task, row: int) -> str:
        """Where a training row's label comes from, for an error about it."""
        return f"Task {task.name!r}, id {task.ids[row]!r}"

    def metric_for(self, task: Task, target: str) -> Metric:
        """How to score predictions of any target but the submitted one."""
        return build({TARGET: task.targets[target].rules.metric})

    def extra_scores(self, task: Task, final: Predictions, metric: Metric) -> dict[str, float]:
        """More figures to print, from the labelled rows and their final out-of-fold predictions."""
        return {}

    def figures(
        self, data: DataFolder, tasks: Mapping[str, Task], out_of_fold: Mapping[str, Predictions]
    ) -> dict[str, "Figure"]:
        """More pictures for the report, by title."""
        return {}
