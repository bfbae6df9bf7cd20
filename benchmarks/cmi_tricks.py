"""What each trick adds on generated data, at size=small: python benchmarks/cmi_tricks.py DIR [OVERRIDE...]

Every figure is the mean and standard deviation over replayed orders, half of the sequences IMU-only. All runs share
one folder, so that a network is trained once however many rows use it.
"""

import contextlib
import io
import sys
from pathlib import Path

import numpy as np

from competitions.cmi.generator import generate
from framework.config.composition import compose
from framework.runs.runner import run_experiment

# Each changes how the IMU network trains, and is scored on its own, without the stream.
ABLATIONS = {
    "as in the recipe": [],
    "no mirroring": ["competition.mirror=false"],
    "no upside-down correction": ["competition.turn=false"],
    "no mixup": ["members.base_imu.augment=[]"],
    "mixup without phases": ["members.base_imu.augment.1.phases=null"],
    "mean instead of phase attention": ["~members.base_imu.pooling"],
}
IMU_NETWORK_ALONE = [
    *["stream=null", "postprocess.base=null", "postprocess.assignment=null", "+postprocess.answer.inputs=[base_imu]"],
    *["members.base_all=null", "members.base_no_rot=null", "members.base_acc=null", "members.base_imu.needs=[]"],
]
STEPS = {
    "second_place": ["base", "second", "assignment"],
    "fifth_place": ["no_context", "fifth"],
    "seventh_place": ["gestures", "seventh", "by_subject", "by_orientation"],
    "ensemble": ["blend", "assignment"],
}


def run(directory, recipe, *overrides):
    paths = [f"data.dir={directory}", f"run.dir={directory / 'run'}"]
    with contextlib.redirect_stdout(io.StringIO()):
        return run_experiment(compose([f"experiment=cmi/{recipe}", "size=small", *paths, *overrides, *sys.argv[2:]]))


def spread(values):
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1):.3f}" if values else ""


if __name__ == "__main__":
    directory = Path(sys.argv[1])
    if not directory.exists():
        generate(directory)
    print("Generated data\n| Recipe | Step | Score | With pseudo-labels |")
    for recipe, steps in STEPS.items():
        scores = run(directory, recipe).scores
        for score in map(scores.get, steps):
            columns = [score.orders_without_pseudo_labels, score.orders]
            print(
                "",
                recipe,
                score.name,
                *map(spread, columns if columns[0] else columns[::-1]),
                "",
                sep=" | ",
                flush=True,
            )
    for name, overrides in ABLATIONS.items():
        print(
            f"| {name} | {run(directory, 'second_place_base', *IMU_NETWORK_ALONE, *overrides).score:.3f} |", flush=True
        )
