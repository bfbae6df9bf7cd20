"""A 2nd-place epoch at published size, beside a plain reading of it: python benchmarks/cmi_epoch.py DIR

Both sides train on the same first sequences of DIR/train.csv. Ours is a whole `fit`, with its set-up.
"""

import argparse
import time

import numpy as np
import torch
from cmi_plain import PlainNetwork, train_epoch

from framework.config.composition import compose
from framework.models.member import Context, Hardware
from framework.runs.experiment import Experiment, by_name


def plain_sequences(task):
    channels = task.view("imu").read().values[:, :15]
    if "tof" in task.views:
        channels = np.hstack([channels, task.view("tof").read().values / 255])
    lengths = task.view("imu").lengths.tolist()
    values = torch.tensor(np.nan_to_num(channels), dtype=torch.float32).split(lengths)
    phases = torch.tensor(task.truth("phase").values).split(lengths)
    return list(zip(values, phases, torch.eye(102)[task.truth("composite")], strict=True))


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory")
    parser.add_argument("--imu", type=int, default=640, help="sequences for the IMU network")
    parser.add_argument("--all", type=int, default=192, help="sequences for the network with ToF")
    options = parser.parse_args()
    experiment = Experiment(
        compose(["experiment=cmi/second_place", f"data.dir={options.directory}", "size.second.epochs=1"])
    )
    tasks = by_name(experiment.competition.train(experiment.data))
    for sensors in ("imu", "all"):
        plan = experiment.members[f"base_{sensors}"]
        rows = plan.rows(tasks).take(np.arange(getattr(options, sensors)))
        plan.build().fit(rows.take(np.arange(4)), Context())  # imports Lightning, and sets the allocator for both sides
        plain = seconds(train_epoch, PlainNetwork(with_tof=sensors == "all"), plain_sequences(rows))
        for precision in ("auto", "fp32"):
            ours = seconds(plan.build().fit, rows, Context(hardware=Hardware(device="cpu", precision=precision)))
            print(f"{len(rows)} x {sensors}: plain {plain:.1f} s, ours ({precision}) {ours:.1f} s, {plain / ours:.1f}x")
