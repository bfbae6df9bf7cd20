from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from framework.data.folds import CrossValidation
from framework.errors import MedalkitError


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", ["auto", "grouped", "stratified_grouped"])
def test_groups_stay_whole_and_every_row_is_scored_once(make_task, kind, seed):
    rng = np.random.default_rng(seed)
    task = make_task(rng.integers(3, size=90), rows={"g": rng.integers(6 + seed, size=90)}, roles={"group": "g"})
    folds = CrossValidation(kind=kind, seed=seed).make(task)
    splits = [folds.split(task, fold) for fold in folds.used]
    assert sorted(row for _, validation in splits for row in validation.ids) == sorted(task.ids)
    for training, validation in splits:
        assert len(validation) and not validation.labels
        assert not set(training.groups) & set(validation.groups)


@pytest.mark.parametrize("roles", [{}, {"group": "g"}])
def test_a_rare_class_is_spread_over_the_folds(make_task, roles):
    labels = np.repeat([0, 1], [90, 10])
    task = make_task(labels, rows={"g": np.arange(100) // 2}, roles=roles)
    counts = pd.crosstab(CrossValidation().make(task).of(task), labels)
    assert counts.to_numpy().tolist() == [[18, 2]] * 5


def test_time_folds_train_only_on_earlier_rows(make_task):
    days = np.random.default_rng(0).integers(1, 29, 120)
    task = make_task(days % 2, rows={"day": [f"2024-02-{day:02}" for day in days]})
    folds = CrossValidation(kind="time", column="day", folds=3).make(task)
    for fold in range(3):
        training, validation = folds.split(task, fold)
        assert training.rows["day"].max() < validation.rows["day"].min()
        assert len(training) == (task.rows["day"] < validation.rows["day"].min()).sum()


def test_the_users_fold_column_is_followed(make_task):
    task = make_task(np.arange(6) % 2, rows={"fold": ["10", "2", "-1", "2", "10", "-1"]})
    assert CrossValidation(kind="column", column="fold").make(task).of(task).tolist() == [1, 0, -1, 0, 1, -1]


def test_extra_rows_train_unless_their_group_is_being_scored(make_task):
    rows = {"g": list("aabbccaz"), "extra": [False] * 6 + [True] * 2}
    task = make_task(np.arange(8) % 2, rows=rows, roles={"group": "g", "extra": "extra"})
    folds = CrossValidation(folds=3).make(task)
    for fold in folds.used:
        training, validation = folds.split(task, fold)
        assert not validation.is_extra.any() and "z" in training.groups
        assert ("row6" in training.ids) == ("a" not in validation.groups)


def test_another_task_shares_the_folds_through_the_group(make_task):
    task = make_task(np.arange(6) % 2, rows={"g": list("aabbcc")}, roles={"group": "g"})
    other = replace(make_task(np.arange(3) % 2, rows={"g": list("cza")}, roles={"group": "g"}), name="scans")
    folds = CrossValidation(folds=3).make(task)
    assert folds.of(other).tolist() == [folds.of(task)[4], -1, folds.of(task)[0]]


def test_an_empty_fold_is_refused(make_task):
    task = make_task(np.arange(6) % 2, rows={"g": list("aabbcc")}, roles={"group": "g"})
    with pytest.raises(MedalkitError, match="too few rows, groups or times for 5 folds"):
        CrossValidation().make(task)
