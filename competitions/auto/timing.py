"""How long a member would take, from a short trial."""

import importlib
import time
from contextlib import suppress

import numpy as np

from framework.data.task import Task
from framework.models.member import Context, Hardware
from framework.runs.experiment import MemberPlan

TRIAL_SECONDS = 0.6
TRIAL_ROWS = 2000


class _Enough(Exception):
    pass


def paced_seconds(plan: MemberPlan, task: Task, hardware: Hardware) -> tuple[float, float]:
    """For a member that reports progress: the seconds before its first step, and those of all its steps."""
    if plan.model.uses_torch:
        importlib.import_module("framework.training.trainer")  # or the import would count as training
    marks: list[tuple[float, float]] = []

    def mark(share: float) -> None:
        marks.append((time.perf_counter(), share))
        if len(marks) > 5 and marks[-1][0] - marks[2][0] > TRIAL_SECONDS:
            raise _Enough

    started = time.perf_counter()
    with suppress(_Enough):
        plan.build().fit(task, Context(hardware=hardware, progress=mark))
        return 0.0, time.perf_counter() - started  # it stopped by itself
    (warm_time, warm_share), (last_time, last_share) = marks[2], marks[-1]
    return marks[0][0] - started, (last_time - warm_time) / (last_share - warm_share)


def extrapolated_seconds(plan: MemberPlan, task: Task, growth: float, limit: float) -> float:
    """For any other: fits on ever larger samples, until the whole is known to fit within `limit`, or not to."""
    rows, seconds = TRIAL_ROWS, 0.0
    order = np.random.default_rng(0).permutation(len(task))
    while rows < len(task) / 2:
        sample, member, started = task.take(np.sort(order[:rows])), plan.build(), time.perf_counter()
        member.fit(sample, Context())
        member.predict(sample.take(np.arange(rows // 2)).unlabelled(), Context())
        spent = time.perf_counter() - started
        seconds = spent * (len(task) / rows) ** growth
        if seconds < limit or spent > TRIAL_SECONDS:  # a very short fit is mostly overhead, which does not grow
            break
        rows, seconds = rows * 4, 0.0
    return seconds
