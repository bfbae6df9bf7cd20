"""The arena's scoring and statistics, on generated data."""

import json
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from benchmarks.arena import running
from benchmarks.arena.entries import Entry, Key, read_results, store, store_finished
from benchmarks.arena.scoring import METRICS, scored
from benchmarks.arena.sets import SETS
from benchmarks.arena.statistics import flattery, gain_over_chance, mean_flattery, mean_ranks, paired_gain
from benchmarks.arena.tables import Tables
from benchmarks.page import arena_section

ROWS = 2000
PEER = """
import json, pathlib, shutil, sys
folder, metric, seconds, out = sys.argv[1:]
shutil.copy(f"{folder}/sample_submission.csv", f"{out}/submission.csv")
seen = " ".join(sorted(path.name for path in pathlib.Path(folder).iterdir()))
facts = {"out_of_fold": 0.6, "version": f"{metric} {seconds} {seen}"}
pathlib.Path(out, "validation.json").write_text(json.dumps(facts))
"""


def write(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"y": values}).to_csv(path, index_label="id")
    return path


def entry(test, resampled=None, **changes):
    resampled = test + np.tile([-0.01, 0.01], 200) if resampled is None else resampled
    return replace(Entry(test, test, 0.5, 3 * ROWS, ROWS, 10.0, 1e9, "1", "an abacus", "same", resampled), **changes)


@pytest.fixture
def obesity(tmp_path):
    """A set that is scored by accuracy. Three rows in four are of the class `a`, which the sample always answers."""
    folder, labels = tmp_path / "data/obesity", np.tile(["a", "a", "a", "b"], ROWS // 4)
    write(folder / "solution.csv", labels)
    write(folder / "sample_submission.csv", ["a"] * ROWS)
    pd.DataFrame({"id": range(ROWS), "x": labels}).to_csv(folder / "test.csv", index=False)
    pd.DataFrame({"id": range(400), "x": labels[:400], "y": labels[:400]}).to_csv(folder / "train.csv", index=False)
    return folder


@pytest.mark.parametrize("seed", range(3))
def test_the_metrics_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    true, said = rng.choice([3.0, 4.0, 7.0], (2, 200, 1))
    tied, weights, one_hot = rng.random((200, 1)).round(1), rng.random((200, 3)), 1.0 * (true == [3, 4, 7])
    cases = {
        "accuracy": (true, said, metrics.accuracy_score(true, said)),
        "auc": (1.0 * (true == 3), tied, metrics.roc_auc_score(true == 3, tied)),
        "log_loss": (one_hot, weights, metrics.log_loss(one_hot, weights / weights.sum(axis=1, keepdims=True))),
        "quadratic_kappa": (true, said, metrics.cohen_kappa_score(true[:, 0], said[:, 0], weights="quadratic")),
        "rmse": (true, tied, metrics.root_mean_squared_error(true, tied)),
    }
    assert {data_set.metric for data_set in SETS.values()} <= set(METRICS) == set(cases)
    for name, (truth, given, expected) in cases.items():
        assert METRICS[name].score(truth, given) == pytest.approx(expected)


def test_chance_is_the_score_of_the_best_constant():
    labels = pd.Series(["1", "1", "1", "5"])
    chances = [METRICS[name].chance(labels) for name in ("accuracy", "rmse", "log_loss")]
    assert chances == pytest.approx([0.75, np.sqrt(3), -0.75 * np.log(0.75) - 0.25 * np.log(0.25)])


def test_a_paired_interval_counts_only_the_rows_on_which_two_submissions_differ(tmp_path):
    write(tmp_path / "solution.csv", ["a"] * ROWS)
    sides = [write(tmp_path / f"{right}.csv", np.where(np.arange(ROWS) < right, "a", "b")) for right in (1100, 1000)]
    for side, name in zip(sides, ("auto", "autogluon"), strict=True):
        store(Key("obesity", name, 1), entry(*scored(tmp_path, side, METRICS["accuracy"])), tmp_path / "arena.json")
    ours, theirs = read_results(tmp_path / "arena.json").values()
    assert theirs.resampled.std() == pytest.approx(np.sqrt(0.25 / ROWS), rel=0.1)
    assert theirs.resampled == pytest.approx(scored(tmp_path, sides[1], METRICS["accuracy"])[1], abs=1e-5)
    half = 1.96 * np.sqrt(0.05 * 0.95 / ROWS)
    assert paired_gain(ours, theirs, 1) == pytest.approx((0.05, 0.05 - half, 0.05 + half), abs=0.15 * half)
    assert paired_gain(ours, theirs, -1) == pytest.approx((-0.05, -0.05 - half, -0.05 + half), abs=0.15 * half)
    with pytest.raises(ValueError, match="different answers"):
        paired_gain(ours, replace(theirs, answers="other"), 1)


def test_a_submission_with_other_ids_is_refused(obesity, tmp_path):
    with pytest.raises(ValueError, match="columns or ids"):
        scored(obesity, write(tmp_path / "short.csv", ["a"]), METRICS["accuracy"])


def test_honest_scores_have_a_standard_normal_flattery():
    rng = np.random.default_rng(0)
    tests, folds = (rng.binomial(rows, 0.7, 2000) / rows for rows in (ROWS, 3 * ROWS))
    resampled = rng.binomial(ROWS, 0.7, 4000) / ROWS
    values = np.array([flattery(entry(a, resampled, out_of_fold=b), 1) for a, b in zip(tests, folds, strict=True)])
    assert (values.mean(), values.std()) == pytest.approx((0, 1), abs=0.06)
    means = [mean_flattery(eight) for eight in values.reshape(-1, 8)]
    assert np.mean([mean.low < 0 < mean.high for mean in means]) == pytest.approx(0.95, abs=0.04)
    assert flattery(entry(0.5, out_of_fold=0.4), -1) == pytest.approx(0.1 / (0.01 * np.sqrt(4 / 3)), rel=0.01)


def test_the_gain_over_chance_has_the_error_of_the_training_rows():
    half = 1.96 * 0.01 / np.sqrt(3)
    assert gain_over_chance(entry(0.5, out_of_fold=0.6), 1) == pytest.approx((0.1, 0.1 - half, 0.1 + half), abs=1e-4)


def test_ties_share_their_ranks():
    assert mean_ranks(np.array([[3, 2, 1], [5, 5, -np.inf]])).tolist() == [1.25, 1.75, 3]


def test_the_summary_follows_each_metric_s_direction_and_hides_nothing():
    results = {Key(name, "autogluon", 480): entry(0.8, seconds=481.0) for name in ("access", "diamonds", "wine")}
    results |= {Key(name, "auto", 120): entry(0.9) for name in ("access", "diamonds")}
    results |= {Key("wine", "auto", 120): None, Key("wine", "shuffled", 30): entry(0.7)}
    tables = Tables(results)
    unrun, ours, _, peer = (list(row.values()) for row in tables.summary())
    assert unrun == ["`auto`, 30 s", "0 of 8", *["-"] * 6]
    assert ours[1:] == ["3 of 8, 1 failed", *["1 of 2"] * 3, "1.67", "2 of 2", "+0.00 (-1.39 to +1.39)"]
    assert peer[5:7] == ["1.33", "0 of 3"]
    text = arena_section(tables)
    assert "| diamonds | rmse | not run | 0.9000 | not run | 0.8000 | -0.1000 (-0.1000 to -0.1000) |" in text
    assert "| wine | quadratic_kappa | not run | failed | not run | 0.8000 | - |" in text
    assert "| telco | auc | not run | not run | not run | not run | - |" in text
    assert "| wine | 30 s | 0.7000 | 0.5000 | +0.2000 (+0.1887 to +0.2113) | yes |" in text


def test_a_peer_runs_without_the_answers_and_is_stored(obesity, tmp_path, monkeypatch):
    (tmp_path / "autogluon_tables.py").write_text(PEER)
    monkeypatch.setattr(running, "PEERS_FOLDER", tmp_path)
    key, file = Key("obesity", "autogluon", 7), tmp_path / "arena.json"
    running.run_entrant(obesity.parent, key, tmp_path / "work", sys.executable)
    store_finished(obesity.parent, key, tmp_path / "work", file)
    stored = read_results(file)[key]
    assert stored.version == "accuracy 7 sample_submission.csv test.csv train.csv"
    assert (stored.test, stored.out_of_fold, stored.chance) == (0.75, 0.6, 0.75)
    assert (stored.training_rows, stored.test_rows) == (400, ROWS)
    store(key, None, file)
    assert json.loads(file.read_text()) == {"obesity/autogluon/7": None}


def test_shuffling_moves_only_the_labels(obesity, tmp_path):
    before = pd.read_csv(obesity / "train.csv")
    after = pd.read_csv(running.stage(obesity, tmp_path / "copy", shuffled=True) / "train.csv")
    assert after[["id", "x"]].equals(before[["id", "x"]]) and sorted(after["y"]) == sorted(before["y"])
    by_chance = pytest.approx(0.75**2 + 0.25**2, abs=0.06)
    assert (after["x"] == after["y"]).mean() == by_chance
    assert scored(obesity, obesity / "solution.csv", METRICS["accuracy"], shuffled=True)[0] == by_chance
