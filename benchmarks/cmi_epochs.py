"""The 2nd place's base networks at published size, and the plain reading of them, on the same generated sequences."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import torch

from benchmarks.bench import Bench
from benchmarks.cmi_plain import PlainNetwork, train_epochs
from benchmarks.measure import timed
from benchmarks.rows import Row, compared
from competitions.cmi.generator import generate
from framework.config.composition import compose
from framework.data.task import Task, by_name
from framework.experiment.experiment import Experiment
from framework.models.member import Context, Hardware

SENSORS = {"imu": "IMU", "all": "IMU and ToF"}


def epochs_beside_plain(
    bench: Bench, device: str, sequences: dict[str, int], epochs: int, precisions: list[str]
) -> Iterator[Row]:
    """The mean time of an epoch. Ours is from a whole `fit`, with its set-up, and on CUDA also with graphs."""
    generate(bench.work / "cmi", train_subjects=max(sequences.values()) // 90 + 1)
    places = [f"data.dir={bench.work / 'cmi'}", f"data.cache={bench.work / 'cache'}"]
    experiment = Experiment.from_config(
        compose(["experiment=cmi/second_place", *places, f"size.second.epochs={epochs}"])
    )
    tasks = by_name(experiment.competition.train(experiment.data))
    for sensors, count in sequences.items():
        plan = experiment.members[f"base_{sensors}"]
        rows = plan.rows(tasks).take(np.arange(count))
        # Imports Lightning, and starts the device and the allocator for both sides.
        plan.build().fit(rows.take(np.arange(4)), Context(hardware=Hardware(device=device)))
        plain, _ = timed(partial(train_epochs, PlainNetwork(sensors == "all"), _plain_sequences(rows), epochs, device))
        for precision, graphs in product(precisions, [False, True] if device == "cuda" else [False]):
            context = Context(hardware=Hardware(device=device, precision=precision, cuda_graphs=graphs))
            ours, _ = timed(partial(plan.build().fit, rows, context))
            what = f"A CMI epoch of {count:,} sequences, {SENSORS[sensors]}, {precision}"
            what += ", `hardware.cuda_graphs=true`" * graphs
            yield compared(what, ours / epochs, "The plain reading", plain / epochs)


def _plain_sequences(task: Task) -> list[tuple[torch.Tensor, ...]]:
    channels = task.view("imu").read().values[:, :15]
    if "tof" in task.views:
        channels = np.hstack([channels, task.view("tof").read().values / 255])
    lengths = task.view("imu").lengths.tolist()
    values = torch.tensor(np.nan_to_num(channels), dtype=torch.float32).split(lengths)
    phases = torch.tensor(task.truth("phase").values).split(lengths)
    return list(zip(values, phases, torch.eye(102)[task.truth("composite")], strict=True))
