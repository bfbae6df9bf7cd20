"""Trains each recipe's networks for a few steps on one device, and compares their predictions with the CPU's."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from framework.components import Config
from framework.data.task import Task, by_name
from framework.experiment.experiment import Experiment
from framework.experiment.plans import MemberPlan
from framework.jobs.backends import backbones
from framework.jobs.job import predict
from framework.models.member import Context, Hardware

BATCHES = 4
COMPARED_ROWS = 8  # a large backbone takes the CPU most of a second for each
TOLERANCE = 0.01  # of the predictions' scale; CUDA convolves in TF32 or fp16, which keep about three digits


@dataclass(frozen=True)
class Finding:
    """Rows per second, and the largest difference from the CPU's predictions with the same weights."""

    training_speed: float
    prediction_speed: float
    difference: float

    @property
    def agrees(self) -> bool:
        return self.difference <= TOLERANCE


def networks(config: Config) -> Iterator[tuple[MemberPlan, Task]]:
    """The networks, set to download nothing and to train for two epochs, each with a few batches of rows."""
    for node in backbones(config["members"]):
        node.update(pretrained=False)  # type: ignore[attr-defined]
    experiment = Experiment.from_config(config)
    if plans := [
        plan for plan in experiment.members.values() if plan.model.uses_torch and hasattr(plan.model, "epochs")
    ]:
        tasks = by_name(experiment.competition.train(experiment.data))
        for plan in plans:
            rows = plan.rows(tasks)
            count = min(len(rows), BATCHES * getattr(plan.model, "batch_size", 64))
            yield replace(plan, config={**plan.config, "epochs": 2}), rows.take(np.arange(count))


def check_network(plan: MemberPlan, rows: Task, hardware: Hardware) -> Finding:
    """The first epoch and the first prediction warm the device up, and the second of each is timed."""
    member, epoch_ends = plan.build(), []
    context = Context(hardware=hardware, log=lambda figures, epoch: epoch_ends.append(time.perf_counter()))
    member.fit(rows, context)
    predict(member, rows, context)
    started = time.perf_counter()
    predict(member, rows, context)
    seconds = time.perf_counter() - started
    few = rows.take(np.arange(len(rows))[:COMPARED_ROWS])
    found, expected = predict(member, few, context), predict(member, few, Context(hardware=Hardware(device="cpu")))
    gaps = [
        (found[name] - table).abs().max(axis=None) / max(table.abs().max(axis=None), 1)
        for name, table in expected.items()
    ]
    return Finding(len(rows) / (epoch_ends[1] - epoch_ends[0]), len(rows) / seconds, float(max(gaps)))
