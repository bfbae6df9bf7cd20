import time

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import cross_val_predict

from framework.components import TARGET, build
from framework.errors import MedalkitError
from framework.features.search import search_features
from framework.features.search.screen import LEAST_SURPRISE, Candidate, Screen
from framework.features.step import WithFeatures
from framework.models.boosting.lightgbm import LightGBM, import_lightgbm
from framework.models.member import Context

slow = pytest.mark.slow


def noise(rng, rows, columns=6):
    return pd.DataFrame(rng.uniform(1, 10, (rows, columns))).add_prefix("x")


def ratio(rng, frame):
    return np.sin(4 * np.log(frame.x1 / frame.x4))


def difference(rng, frame):
    frame["x4"] = frame.x1 + rng.normal(0, 0.5, len(frame))
    return 2 * (frame.x1 - frame.x4)


def ratio_of_a_ratio(rng, frame):
    return 2 * (frame.x1 / frame.x4 / frame.x2 > 0.2)


def places(rng, frame):
    centres = rng.uniform(1, 10, (250, 2))
    nearest = np.linalg.norm(frame[["x1", "x4"]].to_numpy()[:, None] - centres, axis=2).argmin(axis=1)
    return rng.normal(size=250)[nearest] + frame.x0 / 5


def crossed_codes(rng, frame):
    first, second = rng.integers(18, size=(2, len(frame)))
    frame["x1"], frame["x4"] = rng.permutation(9000)[first], rng.permutation(9000)[second]
    return rng.normal(size=(18, 18))[first, second]


def codes(rng, frame):
    frame["x1"] = rng.integers(500, size=len(frame))
    return rng.normal(size=500)[frame.x1]


def cents(rng, frame):
    frame["x1"] = (whole := rng.integers(100_000, size=len(frame))) / 100
    return 2 * (whole % 10 == 9) + frame.x0 / 5


def within_group(rng, frame):
    frame["x1"] = rng.integers(100, size=len(frame))
    frame["x4"] = rng.normal(0, 10, 100)[frame.x1] + (own := rng.normal(size=len(frame)))
    return own


def search(task, frame, seconds=20, view="table"):
    lightgbm, is_class = import_lightgbm(), task.target("y").has_classes
    model = (lightgbm.LGBMClassifier if is_class else lightgbm.LGBMRegressor)(n_estimators=40, verbosity=-1)
    predicted = cross_val_predict(
        model, frame, task.truth().ravel(), cv=3, method="predict_proba" if is_class else "predict"
    )
    return search_features(task, view, predicted.reshape(len(task), -1), seconds)


def spellings(steps):
    """Each formula, and each column or cross after the name of its step."""
    found = {formula for step in steps for formula in step.get("formulas", [])}
    for step in steps:
        entries = [step["columns"]] if step[TARGET] == "neighbour_targets" else step.get("columns", [])
        found |= {" ".join([step[TARGET], *([item] if isinstance(item, str) else sorted(item))]) for item in entries}
    return found


@pytest.mark.parametrize(
    ("signal", "wanted"),
    [
        (ratio, {"x1 / x4", "x4 / x1"}),
        (crossed_codes, {"target_encoding x1 x4"}),
        pytest.param(difference, {"x1 - x4", "x4 - x1"}, marks=slow),
        pytest.param(
            ratio_of_a_ratio,
            {"(x1 / x4) / x2", "(x1 / x2) / x4", "(x4 / x1) * x2", "(x2 / x1) * x4"}
            | {"(x2 * x4) / x1", "(x4 * x2) / x1", "x1 / (x2 * x4)", "x1 / (x4 * x2)"}
            | {"x2 / (x1 / x4)", "x4 / (x1 / x2)"},
            marks=slow,
        ),
        pytest.param(places, {"neighbour_targets x1 x4"}, marks=slow),
        pytest.param(codes, {"target_encoding x1", "as_categories x1"}, marks=slow),
        pytest.param(cents, {"digits x1"}, marks=slow),
        pytest.param(within_group, {"group_aggregates x4"}, marks=slow),
    ],
)
def test_what_drives_the_target_is_found_and_helps_on_other_rows(make_task, signal, wanted):
    frame = noise(rng := np.random.default_rng(0), 4000)
    y = np.asarray(signal(rng, frame) + rng.normal(0, 0.3, 4000))[:, None]
    task = make_task(y, "regression", table=frame)
    seen, unseen = task.take(np.arange(2500)), task.take(np.arange(2500, 4000))
    steps = yaml.safe_load(yaml.safe_dump(search(seen, frame[:2500])))
    assert spellings(steps) & wanted

    def error(features):
        member = WithFeatures(build(features), LightGBM(rounds=100, learning_rate=0.1))
        member.check(seen)
        member.fit(seen, Context())
        assert set(frame) <= set(member.transform(unseen).view("table").read())
        return mean_squared_error(unseen.truth(), member.predict(unseen.unlabelled(), Context())["y"])

    assert error(steps) < 0.9 * error([])


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=slow) for seed in range(1, 6))])
def test_shuffled_labels_give_nothing(make_task, seed):
    frame = noise(rng := np.random.default_rng(seed), rows := 400 * (1 + seed % 4), 12)
    frame[["x0", "x1", "x2"]] = rng.integers([5, 20, 100], size=(rows, 3))
    labels = [rng.integers(2, size=rows), rng.integers(4, size=rows), rng.lognormal(size=(rows, 1))][seed % 3]
    assert search(make_task(labels, ["binary", "multiclass", "regression"][seed % 3], table=frame), frame) == []


@slow
def test_a_label_for_each_group_is_not_mistaken_for_a_feature(make_task):
    rng, group = np.random.default_rng(0), np.arange(1500) // 10
    frame = (noise(rng, 150).iloc[group].reset_index(drop=True) + rng.normal(0, 0.01, (1500, 6))).assign(code=group)
    task = make_task(rng.integers(2, size=150)[group], "binary", {"g": group}, {"group": "g"}, table=frame)
    assert search(task, frame) == []


@slow
def test_steps_follow_the_tasks_view_times_weights_and_many_classes(make_task):
    frame = noise(rng := np.random.default_rng(0), 3000).assign(x1=rng.integers(300, size=3000))
    rows, roles = {"t": np.arange(3000), "w": rng.uniform(1, 2, 3000)}, {"time": "t", "weight": "w"}
    task = make_task(rng.integers(12, size=300)[frame.x1], "multiclass", rows, roles, own=frame)
    step = next(step for step in search(task, frame, view="own") if step[TARGET] == "target_encoding")
    assert step.items() >= {"view": "own", "forward": True, "weighted": True, "most_outputs": 8}.items()


@slow
def test_a_ratio_is_found_among_many_columns_in_the_time_given(make_task):
    frame = noise(_rng := np.random.default_rng(0), 5000, 1000)
    y = (frame.x700 / frame.x40 > 1).to_numpy(dtype=int)
    task, start = make_task(y, "binary", table=frame), time.process_time()
    steps = search_features(task, "table", np.full((5000, 2), 0.5), seconds=6)
    assert time.process_time() - start < 6
    assert spellings(steps) & {"x700 / x40", "x40 / x700", "x700 - x40", "x40 - x700"}


def test_the_screen_passes_little_noise_whatever_the_number_of_bins():
    rng = np.random.default_rng(0)
    screen = Screen(rng.lognormal(size=(1000, 1)), np.ones((1000, 1)), None, np.arange(1000) % 4)
    for size in (2, 30, 500):
        random = Candidate(None, lambda rows, size=size: rng.integers(size, size=rows))
        surprises = [screen.surprises(Candidate(None, random.bins), 1000)[0] for _ in range(300)]
        assert np.mean(np.array(surprises) > LEAST_SURPRISE) < 0.02


def test_predictions_of_another_shape_are_refused(make_task):
    task = make_task(np.arange(200) % 2, "binary", table=noise(np.random.default_rng(0), 200))
    with pytest.raises(MedalkitError, match="a column for each of the target's 2 classes"):
        search_features(task, "table", np.zeros(200), 1)
