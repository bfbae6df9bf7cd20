"""A table from elsewhere as more training rows."""

import numpy as np
import pandas as pd
import pytest

from framework.data.folder import DataFolder
from framework.data.reading import tables
from framework.data.table_competition import TableCompetition
from framework.errors import MedalkitError


def people(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"pay_rate": rng.normal(size=rows), "age": rng.uniform(18, 70, rows).round(3)})
    frame["town"], frame["owns"] = rng.choice(["Ely", "Rye", ""], rows), rng.integers(2, size=rows)
    return frame.assign(height=rng.normal(size=rows), left=rng.integers(2, size=rows))


TRAIN, TEST, OTHERS = people(60, 0), people(30, 1), people(40, 2)


@pytest.fixture
def read(tmp_path):
    """Gives the extra rows' features with their labels, and what is said of them."""

    def make(extra, train=TRAIN, test=TEST, name="extra.csv", **settings):
        train.to_csv(tmp_path / "train.csv", index_label="id")
        test.drop(columns="left").to_csv(tmp_path / "test.csv", index_label="id")
        path = tmp_path / name
        extra.to_parquet(path) if "parquet" in name else extra.to_csv(path, index=False, encoding="utf-8-sig")
        competition = TableCompetition(id="id", target="left", extra_file=name, **settings)
        (task,) = competition.train(DataFolder(tmp_path))
        rows, target = task.take(task.is_extra), task.target("left")
        labels = np.array(target.columns)[rows.truth()] if target.has_classes else rows.truth()[:, 0]
        return rows.view("table").read().assign(left=labels), competition.extra_notes_

    return make


@pytest.mark.parametrize("name", ["extra.csv", "extra.parquet"])
def test_an_original_is_read_in_the_training_tables_terms(read, name):
    words = {0: "No", 1: "Yes"}
    extra = OTHERS.assign(left=OTHERS["left"].map(words), owns=OTHERS["owns"].map(words), number=7, age="old")
    extra = extra.drop(columns="height").rename(columns={"pay_rate": "Pay Rate", "left": "LEFT"}).iloc[:, ::-1]
    found, notes = read(extra, name=name)
    np.testing.assert_allclose(found[["pay_rate", "owns"]], OTHERS[["pay_rate", "owns"]])
    assert list(found["left"]) == list(OTHERS["left"].astype(str))
    assert found[["height", "age"]].isna().all(axis=None)
    for note in ("40 of its 40", "lacks 'height'", "its 'number'", "'No' as '0', 'Yes' as '1'", "other words: 'age'"):
        assert note in notes


@pytest.mark.parametrize(
    ("classes", "labels", "expected"),
    [
        (["0", "1"], ["Presence", "Absence"], ["1", "0"]),
        (["0", "1"], ["-1", "1"], ["0", "1"]),
        (["False", "True"], ["1", "0", ""], ["True", "False", None]),
        (["<=50K", ">50K"], [">50K.", "<=50K."], [">50K", "<=50K"]),
        (["3", "4", "5"], ["3.0", "4.0", "5.0", "9.0"], ["3", "4", "5", None]),
        (["cat", "dog", "fox"], ["CAT", "hen", "dog"], ["cat", None, "dog"]),
        (["0", "1"], ["1", "2"], None),
        (["0", "1", "2"], ["1", "2", "3"], None),
        (["0", "1"], ["cat", "dog"], None),
    ],
)
def test_labels_are_mapped_only_beyond_doubt(read, classes, labels, expected):
    train, extra = TRAIN.assign(left=np.resize(classes, 60)), OTHERS.assign(left=np.resize(labels, 40))
    if expected is None:
        with pytest.raises(MedalkitError, match="nothing tells which"):
            read(extra, train)
    else:
        found, notes = read(extra, train)
        assert list(found["left"]) == list(filter(None, np.resize(expected, 40)))
        assert ("left out" in notes) == (None in expected)


def test_amounts_without_a_label_are_left_out(read):
    extra = OTHERS.assign(left=OTHERS["height"].where(OTHERS.index >= 3))
    found, notes = read(extra, TRAIN.assign(left=TRAIN["height"]))
    np.testing.assert_allclose(found["left"], OTHERS["height"][3:])
    assert "left out 3 without a label" in notes


@pytest.mark.parametrize(
    "disguise",
    [
        lambda frame: frame,
        lambda frame: frame.round(2),
        lambda frame: frame.assign(town=frame["town"].str.upper().replace("", "NA"), owns=frame["owns"] == 1),
        lambda frame: frame.assign(age=frame["age"] * 12),
        lambda frame: frame.drop(columns="age").assign(left=1 - frame["left"]),
    ],
)
def test_copies_of_scored_rows_never_train(read, monkeypatch, disguise):
    monkeypatch.setattr(tables, "BLOCK_BYTES", 1024)  # several chunks
    extra = pd.concat([TRAIN[5:55:2], OTHERS, TEST[-9:]], keys=["train", "new", "test"]).sample(frac=1, random_state=0)
    found, notes = read(disguise(extra))
    np.testing.assert_allclose(found["height"], disguise(extra).loc["new", "height"])
    assert "25 that are copies of training rows" in notes and "9 that are copies of test rows" in notes


def test_rows_that_are_equal_by_chance_stay_unless_the_whole_table_is_a_copy(read):
    train, others = (people(rows, seed)[["owns", "left"]] for rows, seed in ((200, 3), (70, 4)))
    assert len(read(others, train, TEST[["owns", "left"]])[0]) == 70
    found, notes = read(train[::-1], train, TEST[["owns", "left"]])
    assert not len(found) and "0 of its 200 rows" in notes


def test_weights_and_groups_follow_the_rows_that_are_kept(read, tmp_path):
    extra = pd.concat([TRAIN[:4], OTHERS], ignore_index=True).assign(w=range(44), team=lambda rows: rows.index % 5)
    roles = {"weight": "w", "group": "team"}
    read(extra, TRAIN.assign(w=1, team=TRAIN.index % 7), **roles)
    (task,) = TableCompetition(id="id", target="left", extra_file="extra.csv", **roles).train(DataFolder(tmp_path))
    assert list(task.weights[60:]) == list(range(4, 44))
    assert list(task.groups[60:]) == [str(row % 5) for row in range(4, 44)]
