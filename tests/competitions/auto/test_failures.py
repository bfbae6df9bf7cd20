"""A member or a derived view that fails costs only itself."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from competitions.auto.candidate import Candidate
from competitions.auto.candidates import Candidates
from competitions.auto.representations import Representations
from framework.config.composition import compose
from framework.data.task import Target, Task
from framework.data.views import ArrayView, SparseView
from framework.metrics import Accuracy
from framework.runs.runner import run_experiment

OWN_CODE = """
import os
from dataclasses import dataclass

import numpy as np

from framework.data.task import prediction_table
from framework.models.member import Member


@dataclass(kw_only=True)
class Faulty(Member):
    fault: str

    def fit(self, task, context):
        if self.fault == "death":
            os._exit(9)
        if self.fault == "trees":
            from lightgbm.basic import LightGBMError

            raise LightGBMError("Check failed")
        if self.fault == "gpu":
            import torch

            raise torch.OutOfMemoryError("CUDA out of memory")
        if self.fault == "memory":
            raise MemoryError

    def predict(self, task, context):
        if self.fault == "test" and int(task.ids[0][:4]) >= 450:
            raise RuntimeError("only on the test rows")
        return {task.main_target: prediction_table(task, task.main_target, np.tile([-1, 2], (len(task), 1)))}
"""


def settings(folder, tmp_path, *faults):
    (tmp_path / "faulty_members.py").write_text(OWN_CODE)
    own = [f"+members.{fault}={{_target_:faulty_members.Faulty,fault:{fault}}}" for fault in faults]
    return ["experiment=auto", f"data.dir={folder}", f"run.dir={tmp_path}/run", "budget_s=1", "metric=accuracy", *own]


def test_failing_members_cost_only_themselves_also_on_resume(competition, tmp_path, monkeypatch, capsys):
    folder, answers = competition("passengers")
    monkeypatch.syspath_prepend(tmp_path)
    ranked, faults = Candidates.ranked, ("trees", "gpu", "memory", "test", "negative")
    words = settings(folder, tmp_path, *faults)
    built_in = Candidate("built_in", -1.5, {"_target_": "faulty_members.Faulty", "fault": "memory"})
    monkeypatch.setattr(Candidates, "ranked", lambda self: [built_in, *ranked(self)[:1]])
    for _ in range(2):
        submission, printed = run_experiment(compose(words)).submission, capsys.readouterr().out
        assert (submission["Transported"].astype(str) == answers["Transported"].astype(str)).mean() > 0.85
        assert all(f"{name}: left out" in printed for name in (*faults, "built_in"))
    assert "built_in: left out, as before. MemoryError" in printed
    assert "only on the test rows" in (tmp_path / "run/plans/test.txt").read_text()


@pytest.mark.slow
def test_a_member_that_ends_the_process_does_not_end_the_next_one(competition, tmp_path):
    command = [sys.executable, "-m", "framework.cli", "run", *settings(competition("passengers")[0], tmp_path, "death")]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert subprocess.run(command, env=environment, capture_output=True).returncode == 9
    again = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "death: left out" in again.stdout and len(pd.read_csv(tmp_path / "run/submission.csv")) == 150


@pytest.mark.slow
def test_a_view_that_fails_costs_only_its_members(competition, tmp_path, monkeypatch, capsys):
    def fail(self, values):
        raise MemoryError

    folder, answers = competition("tones")
    monkeypatch.setattr("framework.features.summaries.Summary.transform", fail)
    assert (run_experiment(compose(settings(folder, tmp_path))).submission["label"] == answers["label"]).mean() > 0.9
    assert "Going on without the view 'audio_summary'. MemoryError" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("rows", "width", "classes", "is_text", "first"),
    [
        (700, 500, 99, False, "LogisticRegression"),
        (50_000, 32, 2000, False, "LinearDiscriminantAnalysis"),
        (5000, 20_000, 3, False, "RidgeClassifier"),
        (3_000_000, 10, 3, False, "RidgeClassifier"),
        (5000, 300, 200, True, "MultinomialNB"),
    ],
)
def test_the_member_that_must_train_is_a_quick_one_on_large_data(rows, width, classes, is_text, first):
    values = np.broadcast_to(np.float32(1), (rows, width))
    views = {"x": SparseView.from_matrix(values) if is_text else ArrayView(values)}
    task = Task("main", pd.DataFrame(index=range(rows)), views, {"y": Target("multiclass", ("c",) * classes)})
    found = Representations(terms=["x"]) if is_text else Representations(families={"table": ["x"]})
    assert Candidates(task, found, Accuracy()).ranked()[0].config["estimator"][-1]["_target_"].endswith(first)
