import json
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import yaml
from filelock import FileLock

from framework.data.task import prediction_table
from framework.errors import MedalkitError
from framework.experiment import isolation
from framework.experiment.plans import MemberPlan
from framework.models.member import Member
from framework.runs.inference import Predictor
from framework.runs.runner import run_experiment
from framework.steps.base import Postprocessor

TREES = {"_target_": "lightgbm", "rounds": 20, "learning_rate": 0.3, "params": {"min_data_in_leaf": 3}}
RIDGE = {"_target_": "sklearn", "estimator": {"_target_": "sklearn.linear_model.Ridge", "alpha": 1e-6}}


@dataclass
class Spy(Member):
    """Predicts how many rows it was trained on, and fails if it is shown a row or label that it should not be."""

    fail: bool = False

    def fit(self, task, context):
        if self.fail:
            raise RuntimeError("out of memory")
        self.ids_, self.seed_ = list(task.ids), context.seed

    def predict(self, task, context):
        assert not task.labels and not task.ids.isin(self.ids_).any()
        table = prediction_table(task, task.main_target, np.full(len(task), len(self.ids_)))
        return {task.main_target: table.assign(seed=self.seed_, torch="torch" in sys.modules)}


class SpyStep(Postprocessor):
    def fit(self, evidence):
        self.ids_ = list(evidence.tasks["main"].ids)
        assert len(evidence.truth) == len(evidence.values)

    def apply(self, evidence):
        assert not evidence.task.labels and not evidence.task.ids.isin(self.ids_).any()
        return evidence.answer(np.full_like(evidence.values, len(self.ids_)))


@pytest.fixture
def spy_config(table_config, monkeypatch):
    monkeypatch.setitem(sys.modules, "spies", sys.modules[__name__])

    def make(members=None, competition=(), **sections):
        competition = {"target": "amount", "sample_file": None, **dict(competition)}
        members = members or {"spy": {"_target_": "spies.Spy"}}
        return table_config(members, competition=competition, metric="rmse", **sections)

    return make


def read_text_table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def job_folders(tmp_path):
    return {path.relative_to(tmp_path / "run/jobs").as_posix() for path in (tmp_path / "run/jobs").glob("*/*")}


def test_a_run_writes_a_correct_submission_that_its_stored_form_reproduces(table_config, table_data, tmp_path):
    encoded = TREES | {"features": [{"_target_": "target_encoding"}]}
    config = table_config(table_config()["members"] | {"trees": encoded})
    outcome, run = run_experiment(config), tmp_path / "run"
    submission, answers = read_text_table(run / "submission.csv"), read_text_table(tmp_path / "answers.csv")[::-1]
    assert submission["id"].tolist() == answers["id"].tolist()
    assert (submission["label"].to_numpy() == answers["label"].to_numpy()).mean() > 0.9
    truth = read_text_table(table_data / "train.csv").set_index("id")["label"]
    by_hand = (pd.read_parquet(run / "result/oof/blend.parquet").idxmax(axis=1)[truth.index] == truth).mean()
    assert json.loads((run / "metrics.json").read_text())["score"] == outcome.score == by_hand
    assert yaml.safe_load((run / "config.yaml").read_text()) == config
    assert {path.suffix for path in run.rglob("*.*") if path.is_file()} <= {
        *(".json", ".yaml", ".csv", ".html", ".parquet", ".safetensors", ".txt", ".skops", ""),
    }
    (table_data / "train.csv").unlink()
    assert Predictor(run.rename(tmp_path / "moved")).submission().to_numpy().tolist() == submission.to_numpy().tolist()


@pytest.mark.parametrize(
    ("cv", "out_of_fold_rows", "trained_for_test"),
    [({}, 150, 100), ({"refit": True}, 150, 150), ({"only": 1}, 50, 100)],
)
def test_nothing_fitted_sees_the_rows_that_it_predicts(spy_config, cv, out_of_fold_rows, trained_for_test):
    outcome = run_experiment(spy_config(cv=cv, postprocess={"step": {"_target_": "spies.SpyStep"}}))
    for name in ("spy", "step"):
        assert outcome.out_of_fold[name].table["amount"].tolist() == [100] * out_of_fold_rows
    assert (outcome.test["spy"].table["amount"] == trained_for_test).all()
    assert (outcome.submission["amount"] == 150).all()


def test_seeds_are_averaged_and_their_jobs_shared(spy_config, tmp_path):
    single = [run_experiment(spy_config(seed=seed)).out_of_fold["spy"].table["seed"] for seed in (3, 4)]
    before = job_folders(tmp_path)
    both = run_experiment(spy_config(seed=3, seeds=2)).out_of_fold["spy"].table["seed"]
    assert (single[0] != single[1]).all() and both.equals((single[0] + single[1]) / 2)
    assert job_folders(tmp_path) == before


def test_only_what_changed_is_retrained_and_old_jobs_are_kept(spy_config, table_data, tmp_path):
    members = {"spy": {"_target_": "spies.Spy"}, "ridge": RIDGE}
    run_experiment(spy_config(members))
    first = job_folders(tmp_path)
    test = read_text_table(table_data / "test.csv")
    test.assign(x=0).to_csv(table_data / "test.csv", index=False)
    outcome = run_experiment(spy_config(members, postprocess={"blend": {"_target_": "blend", "weights": [0, 1]}}))
    assert job_folders(tmp_path) == first
    np.testing.assert_allclose(outcome.submission["amount"], 1000, atol=0.01)
    run_experiment(spy_config(members | {"ridge": RIDGE | {"views": ["table"]}}))
    assert [name[:6] for name in job_folders(tmp_path) - first] == ["ridge/"] * 3
    read_text_table(table_data / "train.csv").assign(noise=1).to_csv(table_data / "train.csv", index=False)
    run_experiment(spy_config(members))
    assert len(job_folders(tmp_path)) == 6 + 3 + 6


def test_editing_a_feature_function_retrains(spy_config, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    member, scores = RIDGE | {"features": [{"_target_": "function", "function": "my_features.pick"}]}, []
    for column in ("x", "noise"):
        (tmp_path / "my_features.py").write_text(f"def pick(frame):\n    return frame[[{column!r}]]\n")
        sys.modules.pop("my_features", None)
        scores.append(run_experiment(spy_config({"ridge": member})).score)
    assert scores[0] < 0.01 and scores[1] > 30


def test_a_failing_member_is_named_and_loses_nothing(spy_config, tmp_path):
    first = run_experiment(spy_config({"ridge": RIDGE}))
    with pytest.raises(RuntimeError, match="bad, fold 0"):
        run_experiment(spy_config({"spy": {"_target_": "spies.Spy"}, "bad": {"_target_": "spies.Spy", "fail": True}}))
    assert len(job_folders(tmp_path)) == 6
    pd.testing.assert_frame_equal(Predictor(tmp_path / "run").submission(), first.submission)


def test_a_partitioned_member_trains_on_its_own_rows(spy_config, table_data):
    member = {"spy": {"_target_": "spies.Spy", "partition": "colour"}}
    outcome = run_experiment(spy_config(member, {"metadata": ["colour"]}, cv={"refit": True}))
    sizes = read_text_table(table_data / "train.csv")["colour"].value_counts()
    assert (
        outcome.submission["amount"].tolist() == read_text_table(table_data / "test.csv")["colour"].map(sizes).tolist()
    )


def test_extra_rows_train_and_are_not_scored(spy_config, table_data):
    more = read_text_table(table_data / "train.csv")[:9].drop(columns="id")
    more.loc[:6, "x"], more.loc[:6, "noise"] = list("3456789"), list("3456789")
    # The last two stay copies, which would show a fold its own labels
    more.to_csv(table_data / "more.csv", sep=";")
    outcome = run_experiment(spy_config(competition={"extra_file": "more.csv"}))
    assert outcome.out_of_fold["spy"].table["amount"].tolist() == [107] * 150


def test_rows_that_lack_a_view_are_routed_to_another_member(spy_config, table_data):
    for name in ("train.csv", "test.csv"):
        table = read_text_table(table_data / name)
        table.assign(v0=table["x"].where(table.index % 2 == 0)).to_csv(table_data / name, index=False)
    views = {"views": {"block": {"_target_": "column_block", "prefix": "v"}, "table": {"_target_": "columns"}}}
    members = {"ridge": RIDGE | {"views": ["block"]}, "spy": {"_target_": "spies.Spy", "needs": []}}
    with pytest.raises(MedalkitError, match="No member can predict the test rows '151'"):
        run_experiment(spy_config({"ridge": members["ridge"]}, views))
    for step in ("route", "blend"):
        outcome = run_experiment(spy_config(members, views, postprocess={step: {"_target_": step}}))
        assert outcome.scores["ridge"].rows == 75
        assert (outcome.submission["amount"][1::2] == 100).all() and (outcome.submission["amount"][::2] > 800).all()


def test_neither_the_target_nor_a_column_missing_from_the_test_becomes_a_feature(table_config):
    task = run_experiment(table_config(competition={"group": "subject"})).tasks["main"]
    assert list(task.view("table").read()) == ["x", "noise", "colour"]
    with pytest.raises(MedalkitError, match="no column 'label'"):
        run_experiment(table_config(competition={"views": {"table": {"_target_": "columns", "include": ["label"]}}}))


def test_a_folder_in_use_or_holding_other_work_is_refused(table_config, tmp_path):
    (tmp_path / "submission.csv").write_text("mine")
    with pytest.raises(MedalkitError, match="would be lost"):
        run_experiment(table_config(run={"dir": str(tmp_path)}))
    run_experiment(table_config())
    with FileLock(tmp_path / "run/.lock"), pytest.raises(MedalkitError, match="Another process"):
        run_experiment(table_config())
    (tmp_path / "run/run.json").write_text('{"format": 99}')
    with pytest.raises(MedalkitError, match="format 99"):
        Predictor(tmp_path / "run")


def test_where_libraries_clash_trees_run_in_a_process_without_torch(table_config, monkeypatch):
    here = run_experiment(table_config({"trees": TREES}))
    monkeypatch.setattr(isolation, "LIBRARIES_CLASH", True)
    apart = run_experiment(table_config({"apart": TREES}))
    pd.testing.assert_frame_equal(apart.test["apart"].table, here.test["trees"].table)
    modules = isolation.call(MemberPlan("trees", TREES), lambda: list(__import__("sys").modules))
    assert "lightgbm" in modules and "torch" not in modules


def test_labels_stay_text_in_the_report(table_config, table_data, tmp_path):
    train = table_data / "train.csv"
    train.write_text(train.read_text(encoding="utf-8").replace("żółw", "<script>[/b]"), encoding="utf-8")
    outcome = run_experiment(table_config())
    page = (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;[/b]" in page and "<script" not in page
    assert f"{round(150 * (1 - outcome.score))} of 150 rows are wrong" in page
