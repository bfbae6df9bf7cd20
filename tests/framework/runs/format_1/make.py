"""How run.zip was made, with the oldest libraries that pyproject.toml allows.

The archive stands for the runs that users already have, so it is never made again. A new format gets its own folder.
"""

import contextlib
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from framework.cli.main import main

EXPERIMENT = """\
# @package _global_
defaults:
  - /competition: tables
  - /member@members.net: network
  - /member@members.trees: lightgbm
  - /member@members.linear: logistic
  - /postprocess: [blend, temperature]
competition: {id: id, target: label, sample_file: null, column_per_class: true}
metric: log_loss
cv: {folds: 2}
hardware: {precision: fp32}
members:
  net: {encoders: {table: {_target_: mlp, widths: [4]}}, epochs: 10, learning_rate: 0.05}
  trees: {rounds: 3, learning_rate: 0.5, params: {min_data_in_leaf: 4, num_leaves: 3}}
"""

archive = Path(__file__).resolve().with_name("run")
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"id": [f"{n:03}" for n in range(60)], "x": rng.normal(size=60).round(2)})
    rows["colour"] = rng.choice(["red", "green", "blue"], 60)
    rows["label"] = np.where(rows["colour"] == "red", "NA", np.where(rows["x"] > 0, "high", "low"))
    for name in ("kept/data", "experiment"):
        Path(name).mkdir(parents=True)
    rows[:50].to_csv("kept/data/train.csv", index=False)
    rows[50:].drop(columns="label").to_csv("kept/data/test.csv", index=False)
    Path("experiment/mine.yaml").write_text(EXPERIMENT)
    with contextlib.chdir("kept"):
        assert main(["run", "-cd", "..", "experiment=mine", "data.dir=data", "run.dir=run"]) == 0
        for spare in [*Path("run").glob("jobs/*/*/test-*"), *Path("run").glob("jobs/*/*/validation")]:
            shutil.rmtree(spare)
        for spare in ("run/report.html", "data/train.csv"):
            Path(spare).unlink()
    shutil.make_archive(str(archive), "zip", "kept")
