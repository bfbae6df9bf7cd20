import numpy as np
import pandas as pd
import pytest

from framework.data.cache import Cache
from framework.data.folder import DataFolder
from framework.data.sequence_competition import SequenceCompetition
from framework.errors import MedalkitError

LINES = pd.DataFrame(
    [
        ("b", 10, "ann", "walk", 1.5, 2),
        ("a", 0, "bob", "sit", 7, 8),
        ("b", 2, "ann", "walk", 3, None),
        ("c", 0, "bob", "sit", None, None),
        ("b", 9, "ann", "walk", 5, 6),
    ],
    columns=["id", "step", "who", "label", "x", "y"],
)


def read(folder, lines, step="step", step_targets=(), **saving):
    lines.to_csv(folder / "train.csv", index=False, **saving)
    LINES.drop(columns="label").to_csv(folder / "test.csv", index=False)
    competition = SequenceCompetition(id="id", step=step, group="who", target="label", step_targets=step_targets)
    return competition.train(DataFolder(folder, Cache(folder / "cache")))[0]


@pytest.mark.parametrize("saving", [{}, {"sep": ";", "decimal": ","}, {"header": list(LINES.columns.str.upper())}])
def test_scattered_lines_become_sequences_in_the_numeric_order_of_their_steps(tmp_path, saving):
    task = read(tmp_path, LINES, **saving)
    values, offsets = task.view("steps").read()
    assert task.rows.to_dict() == {"who": {"b": "ann", "a": "bob", "c": "bob"}}
    assert task.truth().tolist() == [1, 0, 0]
    assert offsets.tolist() == [0, 3, 4, 5]
    np.testing.assert_array_equal(values[:4], [[3, np.nan], [5, 6], [1.5, 2], [7, 8]])
    assert task.view("steps").present.tolist() == [True, True, False]


def test_without_a_step_column_lines_keep_their_order(tmp_path):
    assert read(tmp_path, LINES.drop(columns="step"), step=None).view("steps").read().values[:3, 0].tolist() == [
        1.5,
        3,
        5,
    ]


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("label", "sit", "data row 5, column 'label' is 'sit', but 'b' began with 'walk'"),
        ("step", 2, "data row 5, column 'step' repeats step 2 of 'b'"),
        ("step", None, "data row 5, column 'step' is missing"),
        ("id", "", "data row 5, column 'id' is empty"),
        ("x", "high", "data row 5, column 'x': 'high' is not a plain number"),
    ],
)
def test_a_bad_line_is_named(tmp_path, column, value, message):
    lines = LINES.astype(object)
    lines.loc[4, column] = value
    with pytest.raises(MedalkitError, match=message):
        read(tmp_path, lines)


def test_a_class_per_step_is_a_label_and_no_channel(tmp_path):
    task = read(tmp_path, LINES.assign(y=list("pqrpq")), step_targets=["y"])
    assert np.array(task.targets["y"].columns)[task.truth("y").values].tolist() == list("rqpqp")
    assert task.view("steps").shape == (1,)
