"""Features that are built on the training and test rows together, and then for rows that neither has."""

import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import framework
from framework.data.adapters.columns import Columns
from framework.data.folder import DataFolder
from framework.data.table_competition import TableCompetition
from framework.errors import MedalkitError
from framework.features.count_encoding import CountEncoding
from framework.features.target_encoding import TargetEncoding
from framework.features.together import Together

FUNCTIONS = """
import pandas as pd

CALLS = []

def across(frame):
    CALLS.append(len(frame))
    shop = frame.groupby("shop", observed=True)["x"]
    return frame.assign(
        count=shop.transform("size"),
        mean=shop.transform("mean"),
        rank=frame["x"].rank(),
        code=pd.factorize(frame["shop"].astype(str), sort=True)[0],
        name="shop " + pd.Series(pd.factorize(frame["shop"].astype(str), sort=True)[0]).astype(str),
        square=frame["x"] ** 2,
    )

def visits(frame):
    return frame.assign(visit=frame.groupby("shop", observed=True).cumcount())

def share(frame):
    return frame.assign(share=frame["x"] / frame.groupby("shop", observed=True)["x"].transform("sum"))

def sorted_gap(frame):
    frame = frame.sort_values("x")
    return frame.assign(gap=frame["x"].diff())

def lost_order(frame):
    return sorted_gap(frame).reset_index(drop=True)

def too_few(frame):
    return frame[1:]

def nothing(frame):
    return frame
"""


def sales(rows, seed, start=0):
    rng = np.random.default_rng(seed)
    shops = [f"s{number:02}" for number in 2 * rng.integers(12, size=rows)]
    return pd.DataFrame({"id": range(start, start + rows), "shop": shops, "x": rng.uniform(1, 9, rows)})


TRAIN, TEST = sales(120, 0), sales(60, 1, start=120)
BOTH = pd.concat([TRAIN, TEST], ignore_index=True)


@pytest.fixture
def own(tmp_path, monkeypatch):
    (tmp_path / "own_across.py").write_text(FUNCTIONS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "own_across", raising=False)
    return __import__("own_across")


@pytest.fixture
def build(own, tmp_path):
    """Gives the training rows' features, and a function that makes those of a test from the stored state alone."""

    def competition(settings):
        views = {"table": Columns(), "more": Together(source="table", **settings)}
        return TableCompetition(id="id", target="y", sample_file=None, views=views)

    def folder(name, test):
        (path := tmp_path / name).mkdir(exist_ok=True)
        test.to_csv(path / "test.csv", index=False)
        return DataFolder(path)

    def make(test=TEST, train=TRAIN, **settings):
        data = folder("data", test)
        train.assign(y=train["x"] / 3).to_csv(data.path / "train.csv", index=False)
        (task,) = (fitted := competition(settings)).train(data)
        fitted.save(tmp_path / "stored")
        (stored := competition(settings)).load(tmp_path / "stored")
        return task.view("more").read(), lambda rows: stored.test(folder("later", rows))[0].view("more").read()

    return make


def same(found, expected):
    for name in found:
        if found[name].dtype.kind == "f":
            np.testing.assert_allclose(found[name], expected[name].astype(float), err_msg=name)
        else:
            assert list(found[name]) == list(expected[name])


def test_a_function_sees_both_tables_once_and_stored_rows_keep_their_features(own, build):
    train, later = build(function="own_across.across")
    assert list(train) == ["count", "mean", "rank", "code", "square", "name"]
    some = np.random.default_rng(0).permutation(180)[:50]
    found = [train, later(TEST), later(BOTH.iloc[some])]
    assert own.CALLS == [180]
    expected = own.across(BOTH)
    for frame, rows in zip(found, (slice(120), slice(120, None), some), strict=True):
        same(frame, expected.iloc[rows])


@pytest.mark.parametrize("rows", [1, 7, 2000])
def test_new_rows_get_the_features_that_the_models_know(own, build, rows):
    new = sales(rows, rows, start=1000)
    new.loc[len(new)] = [-1, "s05", 5.0]  # a new shop, which renumbers those after it
    with warnings.catch_warnings(action="error"):
        found = build(function="own_across.across")[1](new)
    stored = own.across(BOTH)
    by_shop = stored.groupby("shop").first().loc[new["shop"][:-1]]
    same(found[["count", "mean", "code", "name"]][:-1], by_shop)
    assert (found["count"].iloc[-1], found["mean"].iloc[-1], found["code"].iloc[-1]) == (1, 5, 2.5)
    np.testing.assert_allclose(found["square"], new["x"] ** 2)
    below = np.searchsorted(np.sort(BOTH["x"]), new["x"])
    inside = (below > 0) & (below < 180)
    assert ((below < found["rank"]) & (found["rank"] < below + 1))[inside].all()


def test_equal_rows_keep_the_features_of_their_places(build):
    train, test = (frame.assign(x=1.5) for frame in (TRAIN, TEST))
    found = build(test, train, function="own_across.visits")[1](test)
    assert list(found["visit"]) == list(BOTH.groupby("shop").cumcount()[120:])


def test_a_feature_that_cannot_be_brought_back_is_named(build):
    later = build(function="own_across.share")[1]
    with pytest.warns(UserWarning, match="their 'share' only come near"):
        later(sales(500, 2))


def test_steps_count_both_tables_and_never_again(build):
    train, later = build(steps=[CountEncoding()], keep=True)
    counts, new = BOTH["shop"].value_counts(), sales(900, 3)
    assert set(train) == {"shop", "x", "shop count"}
    for found, rows in ((train, TRAIN), (later(TEST), TEST), (later(new), new)):
        assert list(found["shop count"]) == list(rows["shop"].map(counts))


def test_steps_read_what_the_function_made(build):
    train, later = build(function="own_across.across", steps=[CountEncoding(columns=["name"])])
    for found in (train, later(sales(40, 4))):
        assert list(found["name count"]) == list(found["count"])


def test_the_view_is_cached_until_the_test_or_the_function_changes(own, tmp_path):
    TRAIN.assign(y=0.5).to_csv(tmp_path / "train.csv", index=False)
    views = {"table": Columns(), "more": Together(source="table", function="own_across.across")}
    read = lambda: TableCompetition(id="id", target="y", views=views).train(DataFolder(tmp_path))  # noqa: E731
    for test in (TEST, TEST[:10]):
        test.to_csv(tmp_path / "test.csv", index=False)
        read(), read()
    assert own.CALLS == [180, 130]
    (tmp_path / "own_across.py").write_text(FUNCTIONS.replace("** 2", "** 3.0"))
    read()
    assert own.CALLS == [180, 130, 130]


def test_rows_that_a_function_sorted_go_back_to_their_places(build):
    expected = BOTH["x"].sort_values().diff().sort_index()[:120]
    np.testing.assert_allclose(build(function="own_across.sorted_gap")[0]["gap"], expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"steps": [TargetEncoding()]}, "never sees a label, but TargetEncoding"),
        ({"steps": [CountEncoding(output="other")]}, "no step with an `output`"),
        ({"function": "own_across.lost_order"}, "in another order"),
        ({"function": "own_across.too_few"}, "a row for each of the 180"),
        ({"function": "own_across.nothing"}, "no new column"),
    ],
)
def test_what_cannot_work_is_refused(build, settings, message):
    with pytest.raises(MedalkitError, match=message):
        build(**settings)


def test_fit_learns_from_such_a_feature_and_its_stored_run_predicts_new_rows(own, tmp_path):
    counts = BOTH["shop"].value_counts()
    train = TRAIN.assign(y=TRAIN["shop"].map(counts) + 0.5)
    linear = {"estimator": LinearRegression(), "bound_inputs": False}
    settings = {"cv.folds": 2}
    run = framework.fit(
        train, TEST, members={"linear": linear}, together=own.across, run_dir=tmp_path / "run", settings=settings
    )
    stored, new = framework.load(run.folder), sales(300, 5)
    pd.testing.assert_frame_equal(stored.predict(TEST), run.submission)
    np.testing.assert_allclose(stored.predict(new)["y"], new["shop"].map(counts) + 0.5, atol=1e-2)
    assert own.CALLS == [180, 480]
