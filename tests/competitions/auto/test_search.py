"""The search on a table: what it may look at, what it finds, and how it stops and goes on."""

import os
import signal
import subprocess
import sys
from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, root_mean_squared_error

from competitions.auto.candidate import ROUNDS, Candidate
from competitions.auto.ensemble import Ensemble
from competitions.auto.scoreboard import Scoreboard, choosing_folds
from competitions.auto.trials import LONGER_IN_A_BAG, Trial
from framework.cli.main import main
from framework.config.composition import compose
from framework.data.folds import CrossValidation
from framework.data.task import Target, Task, prediction_table
from framework.data.views import ArrayView, TableView
from framework.experiment.plans import MemberPlan
from framework.metrics import AUC
from framework.models.member import Hardware
from framework.runs.inference import Predictor
from framework.runs.run_files import RunFiles
from framework.runs.runner import run_experiment

ROWS = 1000


def problem(rows=ROWS, folds=5):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    labels = (frame["a"] + rng.normal(size=rows) > 0).to_numpy(dtype=int)
    ids, targets = pd.DataFrame(index=np.arange(rows).astype(str)), {"y": Target("binary", ("no", "yes"))}
    task = Task("main", ids, {"table": TableView.from_frame(frame)}, targets, {"y": ArrayView(labels)})
    made = CrossValidation(folds=folds).make(task)
    return task, replace(made, choosing=choosing_folds(task, made))


def chances(task, column):
    yes = 1 / (1 + np.exp(-task.view("table").read()[column].to_numpy()))
    return prediction_table(task, "y", np.column_stack([1 - yes, yes]))


@pytest.mark.parametrize(
    ("rows", "folds", "expected"), [(ROWS, 5, (0, 1)), (ROWS, 3, (0,)), (ROWS, 2, ()), (400, 5, ())]
)
def test_folds_are_set_aside_only_if_enough_are_left(rows, folds, expected):
    made = problem(rows, folds)[1]
    assert made.choosing == expected and made.scored == tuple(range(len(expected), folds))


def test_the_scoreboard_is_blind_to_the_labels_of_the_scored_rows():
    task, folds = problem()
    is_choosing = folds.of(task) < 2
    flipped = replace(task, labels={"y": ArrayView(np.where(is_choosing, task.truth(), 1 - task.truth()))})
    boards = [Scoreboard(rows, folds, AUC()) for rows in (task, flipped)]
    for board in boards:
        board.add("useless", chances(task, "b"))
        assert board.helps(chances(task, "a"))
        board.add("useful", chances(task, "a"))
        assert board.weights()["useful"] > 0.7 and not board.helps(1 - chances(task, "a"))
        expected = log_loss(task.truth()[is_choosing], chances(task, "a")[is_choosing])
        assert board.loss(chances(task, "a")) == pytest.approx(expected)
    assert boards[0].weights() == boards[1].weights()


def test_a_trial_fixes_the_rounds_at_which_lightgbm_stops_on_the_choosing_folds():
    task, folds = problem()
    params = {"num_leaves": 4, "objective": "binary", "verbosity": -1}
    config = {"_target_": "lightgbm", "learning_rate": 0.1, "patience": 10, "params": params}
    candidate = Candidate("trees", 0, config, ROUNDS)
    plan = MemberPlan("trees", candidate.at(ROUNDS.most))
    verdict = Trial(candidate, plan, task, 0, folds, Hardware(), seconds=1e6, is_needed=False).run()

    values, stops = task.view("table").read().to_numpy(), []
    for held in (folds.of(task) == fold for fold in (0, 1)):
        rows = lightgbm.Dataset(values[~held], task.truth()[~held])
        judged, stopping = (
            rows.create_valid(values[held], task.truth()[held]),
            lightgbm.early_stopping(10, verbose=False),
        )
        stops.append(lightgbm.train(params, rows, 500, [judged], callbacks=[stopping]).best_iteration)
    assert verdict.config == config | {"patience": None, "rounds": round(LONGER_IN_A_BAG * np.mean(stops))}
    assert set(verdict.predicted.index) == set(task.ids[folds.of(task) < 2])


@pytest.fixture
def loans(tmp_path):
    """The words of a run whose target follows a ratio."""
    rng, folder = np.random.default_rng(0), tmp_path / "data"
    frame = pd.DataFrame(rng.lognormal(size=(2200, 6)).round(3)).add_prefix("x").rename_axis("id")
    frame["risk"] = np.sin(2 * np.log(frame["x1"] / frame["x4"])) + rng.normal(0, 0.1, len(frame))
    folder.mkdir()
    frame[:2000].to_csv(folder / "train.csv")
    frame[2000:].drop(columns="risk").to_csv(folder / "test.csv")
    return ["experiment=auto", f"data.dir={folder}", f"run.dir={tmp_path}/run", "metric=rmse"]


def jobs_of(run):
    return {path: path.stat().st_mtime_ns for path in run.glob("jobs/*/*/job.json")}


def found_in(members):
    steps = [step for member in members.values() for step in member.get("features", ())]
    return {formula for step in steps for formula in step.get("formulas", ())}


def press_ctrl_c_after(monkeypatch, is_enough):
    add = Ensemble.add

    def add_and_press(self, *arguments):
        add(self, *arguments)
        if is_enough(self.members):
            assert len(pd.read_csv(self.experiment.folder / "submission.csv")) == 200
            os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(Ensemble, "add", add_and_press)


@pytest.mark.slow
def test_ctrl_c_finishes_a_run_whose_config_has_the_features_found(loans, tmp_path, monkeypatch):
    press_ctrl_c_after(monkeypatch, found_in)
    assert main(["run", *loans, "budget_s=300"]) == 0
    run = RunFiles(tmp_path / "run")
    assert {"x1 / x4", "x4 / x1"} & found_in(run.config["members"]) and run.config["cv"]["choosing_folds"] == 2

    is_scored = run.folds.of(run.submitted) >= 2
    truth, predicted = run.submitted.truth()[is_scored], run.predictions("oof").table[is_scored]
    score = pd.read_json(run.folder / "metrics.json", typ="series")["score"]
    assert score == pytest.approx(root_mean_squared_error(truth, predicted)) and score < 0.15
    submitted = pd.read_csv(run.folder / "submission.csv")["risk"]
    np.testing.assert_allclose(Predictor(run.folder).submission()["risk"].astype(float), submitted, atol=1e-6)


@pytest.mark.slow
def test_a_larger_budget_keeps_the_members_and_adds_more(loans, tmp_path, monkeypatch):
    first = run_experiment(compose([*loans, "budget_s=1"]))
    before = jobs_of(first.folder)
    press_ctrl_c_after(monkeypatch, lambda members: any(name[-1].isdigit() for name in members))
    assert main(["run", *loans, "budget_s=55"]) == 0
    members = RunFiles(first.folder).config["members"]
    assert before.items() < jobs_of(first.folder).items() and {"quick", "lightgbm", "catboost"} < members.keys()


@pytest.mark.slow
def test_the_search_runs_on_ray(loans, tmp_path):
    command = [sys.executable, "-m", "framework.cli", "run", *loans, "budget_s=45", "jobs.backend=ray"]
    done = subprocess.run(command, env=os.environ | {"RAY_ADDRESS": ""}, capture_output=True, text=True, check=True)
    assert "left out" not in done.stdout and "lightgbm" in RunFiles(tmp_path / "run").config["members"]
