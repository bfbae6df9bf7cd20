import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from framework.config.composition import compose
from framework.runs.inference import StoredRun
from framework.runs.runner import run_experiment

pytestmark = pytest.mark.slow


def agreement(answers, submitted):
    return (answers.astype(str).to_numpy() == submitted.astype(str).to_numpy()).mean()


def likeliest(answers, submitted):
    return (answers.iloc[:, 0] == submitted.idxmax(axis=1)).mean()


def ranking(answers, submitted):
    return metrics.roc_auc_score(answers, submitted[list(answers)])


def closeness(answers, submitted):
    return 1 - metrics.root_mean_squared_log_error(answers, submitted)


def auto(folder, tmp_path, *overrides):
    settings = [f"data.dir={folder}", f"run.dir={tmp_path}/run", "budget_s=20", "planner.pretrained=false"]
    return run_experiment(compose(["experiment=auto", *settings, *overrides]))


@pytest.mark.parametrize(
    ("name", "metric", "quality", "least"),
    [
        ("passengers", "accuracy", agreement, 0.95),
        ("rentals", "rmsle", closeness, 0.8),
        ("authors", "log_loss", likeliest, 0.95),
        ("comments", "auc", ranking, 0.95),
        ("tags", "f1", agreement, 0.8),
        ("digits", "accuracy", agreement, 0.8),
        ("pictures", "auc", ranking, 0.95),
        ("tones", "macro_f1", agreement, 0.95),
    ],
)
def test_auto_solves_a_competition_and_its_run_predicts_the_same(competition, tmp_path, name, metric, quality, least):
    folder, answers = competition(name)
    submission = auto(folder, tmp_path, f"metric={metric}").submission
    assert (
        submission.iloc[:, 0].tolist() == pd.read_csv(folder / "sample_submission.csv", dtype=str).iloc[:, 0].tolist()
    )
    assert quality(answers, submission.iloc[:, 1:]) >= least
    pd.testing.assert_frame_equal(StoredRun(tmp_path / "run").submission(), submission, atol=1e-6)


def test_constraints_are_applied_only_when_asked_for_and_then_nothing_retrains(competition, tmp_path, capsys):
    folder, answers = competition("surfaces")
    assert auto(folder, tmp_path).final == "calibrated"
    assert "add constraints=auto" in capsys.readouterr().out
    jobs = set(tmp_path.glob("run/jobs/*/*"))
    labels = auto(folder, tmp_path, "constraints=auto").submission[["surface"]]
    assert set(tmp_path.glob("run/jobs/*/*")) == jobs
    assert ((labels == "tiles").to_numpy().reshape(4, 10).sum(axis=1) == 5).all() and agreement(answers, labels) > 0.75


def test_shuffled_labels_score_at_chance(competition, tmp_path):
    folder = competition("passengers")[0]
    train = pd.read_csv(folder / "train.csv", dtype=str)
    train.assign(Transported=np.random.default_rng(0).random(len(train)) < 0.5).to_csv(
        folder / "train.csv", index=False
    )
    assert auto(folder, tmp_path, "metric=auc").score == pytest.approx(0.5, abs=0.12)
