from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from framework.data.views import ArrayView
from framework.errors import MedalkitError
from framework.experiment.plans import MemberPlan
from framework.features.extra_encoding import ExtraEncoding
from framework.models.member import Context

IS_EXTRA = np.arange(200) >= 80


@pytest.fixture
def task(make_task):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"town": rng.choice(["a", "b", "c", None], 200), "x": rng.normal(size=200), "same": 1.0})
    frame["grade"] = rng.choice([1, 2, 3, np.nan], 200)
    frame.loc[0, "town"] = "only here"
    labels = (frame[["x"]].to_numpy() + 10 * IS_EXTRA[:, None]) * 1.0
    return make_task(labels, "regression", {"extra": IS_EXTRA}, {"extra": "extra"}, table=frame)


def encoded(task, **settings):
    return ExtraEncoding(**settings).fit_transform(task, Context()).read()


def test_own_rows_get_the_extra_rows_smoothed_means(task, tmp_path):
    frame, y = task.view("table").read(), pd.Series(task.truth()[:, 0])[IS_EXTRA]
    (step := ExtraEncoding(smoothing=3, bins=1, columns=["town"])).fit(task, Context())
    step.save(tmp_path)
    (stored := ExtraEncoding(smoothing=3, bins=1, columns=["town"])).load(tmp_path)
    towns = frame["town"].astype("string").fillna("none")
    groups = y.groupby(towns[IS_EXTRA])
    expected = towns.map((groups.sum() + 3 * y.mean()) / (groups.size() + 3)).astype(float).fillna(y.mean())
    found = stored.transform(task.take(~IS_EXTRA).unlabelled()).read()
    np.testing.assert_allclose(found["town extra mean"], expected[:80])


def test_a_known_number_has_its_own_mean_and_another_that_of_its_bin(task):
    frame, y = task.view("table").read(), pd.Series(task.truth()[:, 0])[IS_EXTRA]
    found, grades = encoded(task, smoothing=0, bins=2)[:80], frame["grade"].fillna(-1)
    np.testing.assert_allclose(found["grade extra mean"], grades[:80].map(y.groupby(grades[IS_EXTRA]).mean()))
    is_high = frame["x"] >= frame["x"][IS_EXTRA].median()
    np.testing.assert_allclose(found["x extra mean"], is_high[:80].map(y.groupby(is_high[IS_EXTRA]).mean()))
    assert "same extra mean" not in found


@pytest.mark.parametrize("row", [3, 80, 199])
def test_no_row_sees_its_own_label_and_only_extra_labels_count(task, row):
    labels = task.truth()
    labels[row] += 1000
    before, after = encoded(task), encoded(replace(task, labels={"y": ArrayView(labels)}))
    pd.testing.assert_series_equal(before.iloc[row], after.iloc[row])
    assert before.equals(after) != IS_EXTRA[row]


def test_classes_get_a_column_each_and_the_flag_can_stand_alone(task, make_task):
    frame = task.view("table").read()
    classes = make_task(np.arange(200) % 3, rows={"extra": IS_EXTRA}, roles={"extra": "extra"}, table=frame)
    np.testing.assert_allclose(encoded(classes, columns=["x"]).filter(like="extra mean").sum(axis=1), 1)
    flagged = encoded(task, columns=[], flag=True)
    assert set(flagged) == {*frame, "is extra"} and list(flagged["is extra"]) == list(IS_EXTRA)


def test_it_is_refused_without_extra_rows(task):
    with pytest.raises(MedalkitError, match=r"Set competition\.extra_file"):
        ExtraEncoding().check(replace(task, extra=None), False)


@pytest.mark.parametrize("extra_rows", [True, False])
def test_a_member_may_leave_the_extra_rows_to_its_steps(task, tmp_path, extra_rows):
    mean = {"_target_": "sklearn", "estimator": {"_target_": "sklearn.dummy.DummyRegressor"}}
    plan = MemberPlan("mean", mean | {"extra_rows": extra_rows, "features": [{"_target_": "extra_encoding"}]})
    (member := plan.build()).fit(task, Context())
    member.save(tmp_path)
    (stored := plan.build()).load(tmp_path)
    expected = task.truth()[~IS_EXTRA | extra_rows].mean()
    np.testing.assert_allclose(stored.predict(task.unlabelled(), Context())["y"], expected, atol=1e-5)
    assert "x extra mean" in stored.transform(task.unlabelled()).view("table").read()
