"""Finding the original data set among a competition's tables."""

import numpy as np
import pandas as pd
import pytest

from competitions.auto.original import ways_to_use
from framework.components import build
from framework.config.composition import compose
from framework.runs.runner import run_experiment


def staff(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["pay", "age", "hours"])
    frame["desk"] = [f"d{number}" for number in rng.integers(20, size=rows)]
    return frame.assign(left=frame["desk"].str[1:].astype(int) % 2)


TRAIN, TEST, ORIGINAL = staff(90, 0), staff(40, 1).set_axis(range(90, 130)), staff(300, 2)


@pytest.fixture
def survey(tmp_path):
    def make(tables, *overrides, train=TRAIN, test=TEST):
        for name, frame in {"train.csv": train, "test.csv": test.drop(columns="left")}.items():
            frame.to_csv(tmp_path / name, index_label="id")
        for name, frame in tables.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            frame.to_csv(tmp_path / name, index=False)
        config = compose(["experiment=auto", f"data.dir={tmp_path}", "metric=accuracy", *overrides])
        return build(config["planner"]).survey(config)

    return make


@pytest.mark.parametrize("name", ["WA_Fn-UseC_HR.csv", "train_old.csv", "source/data.csv"])
def test_it_is_found_by_its_columns_whatever_its_name(survey, name):
    original = ORIGINAL.assign(left=ORIGINAL["left"].map({0: "No", 1: "Yes"})).drop(columns="age")
    others = {"desks.csv": TRAIN[["desk", "left"]], "few.csv": staff(9, 3), "answers.csv": staff(999, 4)}
    found = survey({name: original.rename(columns=str.upper), **others})
    assert found.competition["extra_file"] == name
    text = found.describe()
    assert "300 of its 300 rows may train" in text and "'Yes' as '1'" in text
    assert f"'few.csv': only one table of more rows is read, and that is {name}" in text
    assert "'desks.csv': further tables are not joined" in text and "'answers.csv': named like" in text


def test_null_turns_it_off(survey):
    found = survey({"original.csv": ORIGINAL}, "competition.extra_file=null")
    assert found.competition["extra_file"] is None and "'original.csv': further tables" in found.describe()


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (TEST, "copies of training or test rows"),
        (pd.concat([TRAIN, TEST, ORIGINAL[:20]]).round(3), "copies of training or test rows"),
        (ORIGINAL.assign(left=ORIGINAL["left"] + 1), "nothing tells which"),
        (ORIGINAL.assign(pay=ORIGINAL["pay"].astype(str).mask(ORIGINAL.index == 4, "secret")), "row 5, column 'pay'"),
    ],
)
def test_a_table_that_cannot_be_used_is_named_with_the_reason(survey, table, reason):
    found = survey({"more.csv": table})
    (line,) = (line for line in found.describe().splitlines() if "'more.csv'" in line)
    assert found.competition["extra_file"] is None and line.startswith("not read") and reason in line


def test_rows_that_may_lie_in_the_folds_future_train_only_when_asked_for(survey):
    days = pd.date_range("2024-01-01", periods=130)
    sides = {"train": TRAIN.assign(day=days[:90]), "test": TEST.assign(day=days[90:])}
    assert "may lie in their future" in survey({"more.csv": ORIGINAL}, **sides).describe()
    assert "300 of its 300" in survey({}, "competition.extra_file=more.csv", **sides).describe()


def test_each_way_runs_and_the_original_helps_where_it_knows_more(survey, tmp_path):
    found = survey({"original.csv": ORIGINAL}, train=TRAIN[:30])
    config = compose(["experiment=auto", f"data.dir={tmp_path}", f"run.dir={tmp_path / 'run'}", "metric=accuracy"])
    tree = {"_target_": "sklearn", "estimator": {"_target_": "sklearn.tree.DecisionTreeClassifier", "random_state": 0}}
    members = {name: tree | keys for name, keys in ways_to_use("table").items()}
    settled = {"planner": None, "competition": found.competition, "cv": found.cv | {"folds": 2}, "members": members}
    outcome = run_experiment(config | settled)
    assert len(outcome.out_of_fold["rows"].table) == 30
    scores = {name: outcome.scores[name].value for name in members}
    assert scores["without"] < 0.8 < min(scores["rows"], scores["encodings"])
