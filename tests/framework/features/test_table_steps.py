import numpy as np
import pandas as pd
import pytest

from framework.data.folds import inner_folds
from framework.errors import MedalkitError
from framework.features.arithmetic import Arithmetic, in_formula
from framework.features.as_categories import AsCategories
from framework.features.count_encoding import CountEncoding
from framework.features.digits import Digits
from framework.features.group_aggregates import GroupAggregates
from framework.features.neighbour_targets import NeighbourTargets
from framework.features.target_encoding import TargetEncoding
from framework.models.member import Context
from framework.state import write_state

CROSSES = ["c", "n", ["c", "n"], ["n", "m", "c"]]
NESTED = [
    lambda **settings: TargetEncoding(columns=CROSSES, **settings),
    lambda **settings: NeighbourTargets(columns=["x", "z"], **settings),
]


def table(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=rows), "z": 100 * rng.normal(size=rows)})
    frame["c"] = rng.choice(np.array(["a", "b", f"only {seed}", None]), rows)
    return frame.assign(n=rng.choice([1, 2.5, np.nan, 10 + seed], rows), m=rng.integers(4, size=rows))


def amounts(rows):
    return np.random.default_rng(9).normal(size=(rows, 1))


def same(frame, row, entry):
    """Which rows of the frame have this row's values."""
    names = [entry] if isinstance(entry, str) else entry
    return np.all([frame[name].isna() if pd.isna(row[name]) else frame[name] == row[name] for name in names], axis=0)


def name_of(entry):
    return entry if isinstance(entry, str) else " & ".join(entry)


@pytest.fixture
def applied(make_task, tmp_path):
    """What a step makes of new rows, once it has been fitted, stored and loaded."""

    def apply(step, task, new):
        step.check(task, in_stream=False)
        step.fit_transform(task, Context())
        step.save(tmp_path)
        loaded = type(step)(**{name: value for name, value in vars(step).items() if not name.endswith("_")})
        loaded.load(tmp_path)
        assert len(list(tmp_path.iterdir())) <= 2
        return loaded.transform(make_task(amounts(len(new)), "regression", table=new).unlabelled()).read()

    return apply


def test_encodings_of_crosses_match_a_search_of_the_rows(make_task, applied):
    train, new, y, weights = table(80, 0), table(25, 1), amounts(80), np.linspace(0, 2, 80)
    task = make_task(y, "regression", {"w": 7 * weights}, {"weight": "w"}, table=train)
    counts = applied(CountEncoding(columns=CROSSES), task, new)
    means = applied(TargetEncoding(columns=CROSSES, smoothing=3, weighted=True), task, new)
    assert not {"c", "n", "m"} & set(means) and {"c", "n", "m"} < set(counts)
    for entry in CROSSES:
        found = np.array([same(train, row, entry) for _, row in new.iterrows()])
        expected = (found @ (weights * y[:, 0]) + 3 * np.average(y[:, 0], weights=weights)) / (found @ weights + 3)
        np.testing.assert_allclose(means[f"{name_of(entry)} mean 0"], expected, atol=1e-6)
        np.testing.assert_array_equal(counts[f"{name_of(entry)} count"], found.sum(axis=1).clip(min=1))


def test_training_rows_are_encoded_from_the_other_parts(make_task):
    train, y = table(60, 0), amounts(60)
    task = make_task(y, "regression", table=train)
    parts = inner_folds(task, np.zeros(60, dtype=int), 5, 3)
    found = TargetEncoding(columns=[["c", "n"]]).fit_transform(task, Context(seed=3)).read()["c & n mean 0"]
    for number, row in train.iterrows():
        others = parts != parts[number]
        alike = others & same(train, row, ["c", "n"])
        assert found[number] == pytest.approx((y[alike].sum() + 10 * y[others].mean()) / (alike.sum() + 10))


def test_a_cross_too_wide_for_one_number_keeps_its_groups_apart(make_task):
    wide = pd.DataFrame({f"c{number}": np.arange(30) % 15 for number in range(20)}).assign(c0=np.arange(30) // 2)
    counts = CountEncoding(columns=[list(wide)], keep=False).fit_transform(
        make_task(amounts(30), table=wide), Context()
    )
    np.testing.assert_array_equal(counts.read().iloc[:, 0], wide.groupby(list(wide))["c1"].transform("size"))


@pytest.mark.parametrize("make", NESTED)
@pytest.mark.parametrize("role", ["group", "time"])
def test_no_row_sees_its_groups_labels_or_later_ones(make_task, make, role):
    marks = np.arange(120) % 12
    hidden = marks == 5 if role == "group" else marks >= 5

    def features(y):
        task = make_task(y, "regression", {"mark": marks}, {role: "mark"}, table=table(120, 0))
        return make(forward=role == "time").fit_transform(task, Context()).read().filter(like="mean").to_numpy()

    before, after = features(amounts(120)), features(amounts(120) + 100 * hidden[:, None])
    np.testing.assert_array_equal(before[marks == 5], after[marks == 5])
    assert np.isfinite(before[marks == 5]).all() and np.nanmax(after - before) > 1


@pytest.mark.parametrize("make", NESTED)
def test_only_the_commonest_of_many_classes_get_columns(make_task, make):
    task = make_task(np.concatenate([np.arange(40), [7] * 20, [31] * 20]), table=table(80, 0))
    names = make(most_outputs=2).fit_transform(task, Context()).read().filter(like="mean")
    assert {name.split()[-1] for name in names} == {"7", "31"}


def test_encodings_that_were_stored_as_tables_still_open(make_task, tmp_path):
    new = make_task(amounts(3), "regression", table=pd.DataFrame({"c": ["b", None, "z"], "n": [2, 7, np.nan]}))
    means = {
        "c": pd.DataFrame({"c mean 0": [0.1, 0.2, 0.3]}, ["", "a", "b"]),
        "n": pd.DataFrame({"n mean 0": [0.7, 0.8]}, ["", "2.0"]),
    }
    write_state(tmp_path, {"prior_": np.array([0.5]), "means_": means})
    (step := TargetEncoding()).load(tmp_path)
    expected = pd.DataFrame({"c mean 0": [0.3, 0.1, 0.5], "n mean 0": [0.8, 0.5, 0.7]})
    pd.testing.assert_frame_equal(step.transform(new).read(), expected)
    write_state(tmp_path, {"counts_": {"n": pd.DataFrame({"rows": [4, 3]}, ["2.0", ""])}})
    (step := CountEncoding()).load(tmp_path)
    assert step.transform(new).read()["n count"].tolist() == [4, 1, 3]


def test_neighbours_match_all_the_distances(make_task, applied):
    train, new, y, weights = table(90, 0), table(20, 1), amounts(90), np.linspace(1, 2, 90)
    train.loc[3, "x"] = new.loc[0, "z"] = np.nan
    task = make_task(y, "regression", {"w": weights}, {"weight": "w"}, table=train)
    found = applied(NeighbourTargets(columns=["x", "z"], neighbours=[1, 7, 500], weighted=True), task, new)
    known, asked = train[["x", "z"]], new[["x", "z"]].to_numpy()
    order = np.linalg.norm((asked[:, None] - known.to_numpy()) / known.std().to_numpy(), axis=2).argsort()[1:, :-1]
    for count in (1, 7, 500):
        expected = np.average(y[order[:, :count], 0], axis=1, weights=weights[order[:, :count]])
        np.testing.assert_allclose(found[f"x & z nearest {count} mean 0"], [np.nan, *expected])


def test_group_aggregates_match_a_search_of_the_rows(make_task, applied):
    train, new = table(80, 0), table(15, 1)
    statistics = ["mean", "std", "min", "max", "median", "nunique", "difference"]
    step = GroupAggregates(by=["m", ["c", "n"]], columns=["x"], statistics=statistics)
    found = applied(step, make_task(amounts(80), "regression", table=train), new)
    for entry in step.by:
        for number, row in new.iterrows():
            cells = train["x"][same(train, row, entry)]
            expected = [*cells.agg(statistics[:-1]), row["x"] - cells.mean()] if len(cells) else np.nan
            np.testing.assert_allclose(found.filter(like=f"by {name_of(entry)}").loc[number], expected)


def test_formulas_follow_the_rules_of_arithmetic(make_task):
    frame = pd.DataFrame({"class": [6, 1], "a - `b`": [2, 0], "größe": [3, np.nan]})
    odd = in_formula("a - `b`")
    formulas = {
        f"class / {odd}": [3, np.nan],
        f"-class + 1e1 * (class - {odd}) ** 2": [154, 9],
        "größe*.5": [1.5, np.nan],
    }
    found = Arithmetic(formulas=list(formulas)).transform(make_task(amounts(2), table=frame)).read()
    pd.testing.assert_frame_equal(found, frame.assign(**formulas).astype(float))


def test_digits_are_those_that_are_written(make_task):
    cents = np.random.default_rng(0).integers(10**11, size=2000) // 10 ** (np.arange(2000) % 10)
    frame = pd.DataFrame({"price": [float(f"-{number // 100}.{number % 100:02}") for number in cents]})
    found = (
        Digits(columns=["price"], places=[100, 1, 0.1, 0.01]).transform(make_task(amounts(2000), table=frame)).read()
    )
    for place, power in {"100": 4, "1": 2, "0.1": 1, "0.01": 0}.items():
        np.testing.assert_array_equal(found[f"price digit {place}"], cents // 10**power % 10)


def test_numbers_become_categories_with_the_same_names_in_any_rows(make_task):
    task = make_task(amounts(5), table=pd.DataFrame({"n": [3, -0.0, 0, np.nan, 2.5]}))
    found = AsCategories(columns=["n"]).transform(task).read()
    assert found["n category"].astype("string").fillna("none").tolist() == ["3", "0", "0", "none", "2.5"]
    assert AsCategories(columns=["n"], keep=False).transform(task.take([0])).read().to_dict("list") == {"n": ["3"]}


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (Arithmetic(formulas=["x / zz"]), "no column 'zz'. Did you mean 'z'"),
        (Arithmetic(formulas=["x / c"]), "'c' holds categories"),
        *((Arithmetic(formulas=[text]), "cannot be read") for text in ("abs(x)", "x.real", "x z", "x +", "x < z", "")),
        (TargetEncoding(columns=[["c", "q"]]), "no column 'q'"),
        (TargetEncoding(columns=[[]]), "is empty"),
        (TargetEncoding(folds=1), "2 or more"),
        (TargetEncoding(forward=True), "competition.time"),
        (Digits(columns=["x"], places=[2]), "powers of ten"),
        (AsCategories(columns=[]), "no column"),
        (NeighbourTargets(columns=["x"], neighbours=[0]), "1 or more"),
        (GroupAggregates(by=["m"], columns=["c"]), "needs numbers"),
    ],
)
def test_bad_settings_are_refused_before_training(make_task, step, message):
    with pytest.raises(MedalkitError, match=message):
        step.check(make_task(amounts(9), "regression", table=table(9, 0)), in_stream=False)
