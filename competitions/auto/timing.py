"""How long a member would take, from a short trial."""

import importlib
import math
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from framework.data.task import Task
from framework.experiment.plans import MemberPlan
from framework.models.member import Context, Member

TRIAL_SECONDS = 0.6
FEWEST_TRIAL_ROWS, MOST_TRIAL_ROWS = 100, 2000
TRIAL_VALUES = 2_000_000
VALUES_PER_OUTPUT = 10  # a column of labels costs about as much as this many features


class _Enough(Exception):
    pass


def width_of(task: Task, views: Iterable[str]) -> int:
    """The values that a row holds in these views; in a sparse one, those that are not 0."""
    some = np.arange(0, len(task), max(len(task) // 200, 1))
    return sum(
        math.ceil(view.read(some).nnz / len(some)) if view.kind == "sparse" else math.prod(view.shape)
        for view in map(task.view, views)
    )


class Pace:
    """Times a member by the progress that it reports, and ends its training once that has told enough.

    Training goes on while `least_share` of it is likely to fit into the `allowed` seconds; with None it ends as soon
    as it has been timed. It ends in any case after `patience` seconds.
    """

    def __init__(self, allowed: float, patience: float, least_share: float | None, uses_torch: bool) -> None:
        self.allowed, self.patience, self.least_share = allowed, patience, least_share
        self.seconds, self.has_ended = 0.0, False
        self._marks: list[tuple[float, float]] = []  # seconds since the start, and the share done
        if uses_torch:
            importlib.import_module("framework.models.training.trainer")  # or the import would count as training

    def follows(self, member: Member, task: Task, context: Context) -> bool:
        """Fit the member. True if it came to its own end."""
        self._started = time.perf_counter()
        with suppress(_Enough):
            member.fit(task, replace(context, progress=self._mark))
            self.has_ended = True
        self.seconds = time.perf_counter() - self._started
        return self.has_ended

    def estimate(self) -> tuple[float, float]:
        """The seconds before the first step, and those of all the steps."""
        if self.has_ended:
            return 0.0, self.seconds
        last_time, last_share = self._marks[-1]
        if len(self._marks) <= 3 or last_share <= self._marks[2][1]:
            return 0.0, last_time / last_share
        warm_time, warm_share = self._marks[2]
        return self._marks[0][0], (last_time - warm_time) / (last_share - warm_share)

    def _mark(self, share: float) -> None:
        self._marks.append((now := time.perf_counter() - self._started, share))
        if not 0 < share < 1:
            return
        if now > self.patience:
            raise _Enough
        if len(self._marks) > 5 and now - self._marks[2][0] > TRIAL_SECONDS:
            setup, training = self.estimate()
            if self.least_share is None or setup + self.least_share * training > self.allowed:
                raise _Enough


def extrapolated_seconds(plan: MemberPlan, task: Task, growth: float, limit: float) -> float:
    """For any other: fits on ever larger samples, until the whole is known to fit within `limit`, or not to."""
    target = task.targets[task.main_target]
    values_per_row = width_of(task, task.views) + VALUES_PER_OUTPUT * len(target.columns)
    rows, seconds = int(np.clip(TRIAL_VALUES / values_per_row, FEWEST_TRIAL_ROWS, MOST_TRIAL_ROWS)), 0.0
    order = np.random.default_rng(0).permutation(len(task))
    while rows < len(task) / 2:
        sample, member, started = task.take(np.sort(order[:rows])), plan.build(), time.perf_counter()
        classes_missed = len(np.unique(task.truth())) / len(np.unique(sample.truth())) if target.has_classes else 1
        member.fit(sample, Context())
        member.predict(sample.take(np.arange(rows // 2)).unlabelled(), Context())
        spent = time.perf_counter() - started
        seconds = spent * (len(task) / rows) ** growth * classes_missed
        if seconds < limit or spent > TRIAL_SECONDS:  # a very short fit is mostly overhead, which does not grow
            break
        rows, seconds = rows * 4, 0.0
    return seconds
