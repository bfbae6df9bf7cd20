import numpy as np
import pandas as pd

from competitions.auto.table_features import MOST_CELLS, code_columns, encoding_steps
from framework.components import build
from framework.models.member import Context


def test_codes_are_told_from_amounts_by_their_values():
    rng, rows = np.random.default_rng(0), 5000
    amounts = {
        "measured": rng.normal(size=rows),
        "rounded": rng.normal(50, 5, rows).round(1),
        "whole": rng.normal(0, 300, rows).round(),
        "mostly zero": rng.integers(1500, size=rows) * (rng.random(rows) < 0.3),
        "counter": np.arange(rows),
        "flag": rng.integers(2, size=rows),
        "empty": np.nan,
    }
    shares = rng.lognormal(0, 1.5, 2000)
    codes = {"manager": rng.choice(2000, rows, p=shares / shares.sum()), "size": rng.choice([0.5, 1, np.nan, 4], rows)}
    assert code_columns(pd.DataFrame(amounts | codes)) == list(codes)


def test_only_crosses_that_group_the_rows_anew_are_encoded(make_task):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"town": rng.integers(12, size=2000), "x": rng.normal(size=2000)})
    frame = frame.assign(zip=frame.town + 100, county=frame.town // 4, job=pd.Categorical(rng.choice([*"abcd"], 2000)))
    assert encoding_steps(frame, 1)[0]["columns"] == ["town", "job", "county"]
    assert encoding_steps(frame, 3) == encoding_steps(frame[["x"]], 1) == []
    task = make_task(rng.integers(2, size=2000), "binary", table=frame)
    for step in build(encoding_steps(frame, 2)):
        assert step.columns[3:] == [["town", "job"], ["job", "county"]]
        assert step.fit_transform(task, Context()).shape == (5 + 5,)


def test_more_rows_or_classes_get_fewer_features():
    frame = pd.DataFrame(np.random.default_rng(0).integers(9, size=(200_000, 10))).add_prefix("c")
    assert 10 < len(encoding_steps(frame, 2)[1]["columns"]) <= MOST_CELLS / 200_000 / 2
    assert len(encoding_steps(frame, 1, outputs=7)[1]["columns"]) <= MOST_CELLS / 200_000 / 8
