"""One contract for every kind of member and target."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from framework.components import build
from framework.errors import MedalkitError
from framework.metrics import RMSE, Accuracy
from framework.models.boosting.lightgbm import LightGBM
from framework.models.estimators import Estimator
from framework.models.member import Context

FOREST = {"n_estimators": 10, "min_samples_leaf": 2}


def config(member, kind):
    if member == "lightgbm":
        return {"_target_": "lightgbm", "rounds": 40, "learning_rate": 0.3, "params": {"min_data_in_leaf": 3}}
    if member == "sklearn":
        forest = f"sklearn.ensemble.ExtraTrees{'Regressor' if kind == 'regression' else 'Classifier'}"
        steps = [{"_target_": "sklearn.preprocessing.StandardScaler"}, {"_target_": forest, **FOREST}]
        return {"_target_": "sklearn", "estimator": steps}
    encoders = {"table": {"_target_": "mlp", "widths": [32], "dropout": 0.0}}
    return {"_target_": "network", "encoders": encoders, "epochs": 12, "learning_rate": 0.03}


def problem(kind, rows=400):
    rng = np.random.default_rng(0)
    x, red = rng.choice([-1, 1], rows) * rng.uniform(0.3, 1, rows), rng.random(rows) < 0.4
    frame = pd.DataFrame({"x [m], {raw}": x, "colour": np.where(red, "red", "blue")})
    frame["gappy"] = np.where(rng.random(rows) < 0.3, np.nan, 5.0)
    labels = {
        "multiclass": np.where(red, 2, x > 0),
        "binary": (x > 0).astype(int),
        "multilabel": np.column_stack([x > 0, red]).astype(float),
        "regression": np.column_stack([1000 + 100 * x, 100 * red]),
    }
    return labels[kind], frame


@pytest.mark.parametrize("kind", ["multiclass", "binary", "multilabel", "regression"])
@pytest.mark.parametrize("name", ["lightgbm", "sklearn", "network"])
def test_a_member_learns_and_predicts_the_same_after_loading_in_any_order(make_task, tmp_path, name, kind):
    labels, frame = problem(kind)
    task = make_task(labels, kind, table=frame)
    training, held = task.take(np.arange(300)), task.take(np.arange(300, 400))
    member = build(config(name, kind))
    member.check(training)
    member.fit(training, Context())
    predicted = member.predict(held.unlabelled(), Context())["y"]
    if kind == "regression":
        assert RMSE()(held.truth(), predicted.to_numpy()) < 15
    else:
        assert Accuracy()(held.truth(), predicted.to_numpy()) > 0.95
    member.save(tmp_path)
    loaded = build(config(name, kind))
    loaded.load(tmp_path)
    # A file of its own numbers the categories otherwise.
    reversed_rows = make_task(labels[:299:-1], kind, table=frame[:299:-1]).unlabelled()
    np.testing.assert_allclose(loaded.predict(reversed_rows, Context())["y"][::-1], predicted, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", ["lightgbm", "sklearn", "network"])
def test_a_class_and_a_category_that_the_fold_lacks_do_no_harm(make_task, name):
    labels, frame = problem("multiclass")
    task = make_task(labels, table=frame)
    member = build(config(name, "multiclass"))
    member.fit(task.take(labels != 1), Context())
    predicted = member.predict(make_task(labels, table=frame.assign(colour="new")).unlabelled(), Context())["y"]
    assert list(predicted) == ["c0", "c1", "c2"] and predicted["c1"].mean() < 0.2
    np.testing.assert_allclose(predicted.sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("name", ["lightgbm", "sklearn", "network"])
def test_sample_weights_move_the_prior(make_task, name):
    labels = np.arange(256) % 2
    rows = {"w": np.where(labels, 4.0, 1.0)}
    task = make_task(labels, "binary", rows, {"weight": "w"}, table=pd.DataFrame({"x": np.arange(256) // 128}))
    member = build(config(name, "binary"))
    member.fit(task, Context())
    assert member.predict(task.unlabelled(), Context())["y"]["c1"].mean() == pytest.approx(0.8, abs=0.05)


def test_an_estimator_matches_scikit_learn_used_directly(make_task):
    rng = np.random.default_rng(0)
    x, labels = rng.normal(size=(60, 3)), (rng.random(60) < 0.2).astype(int)
    member, task = Estimator(estimator=LogisticRegression(), class_weight="balanced"), make_task(labels, "binary", x=x)
    member.fit(task, Context())
    direct = LogisticRegression(class_weight="balanced").fit(x, labels).predict_proba(x)
    np.testing.assert_allclose(member.predict(task, Context())["y"], direct, atol=1e-6)


def test_a_stored_estimator_with_foreign_code_is_not_loaded(make_task, tmp_path):
    member = Estimator(estimator=LogisticRegression())
    member.fit(make_task(np.arange(4) % 2, "binary", x=np.eye(4)), Context())
    member.models[0].hook = pytest.approx
    member.save(tmp_path)
    with pytest.raises(MedalkitError, match="no estimator in the member's config accounts for"):
        Estimator(estimator=LogisticRegression()).load(tmp_path)


def test_lightgbm_stops_early_on_noise_and_names_its_features(make_task):
    labels, frame = problem("binary")
    task = make_task(np.random.default_rng(1).permutation(labels), "binary", table=frame)
    member = LightGBM(rounds=500, patience=5)
    member.fit(task, Context())
    assert member.boosters[0].current_iteration() < 100
    member.fit(make_task(labels, "binary", table=frame), Context())
    assert member.importances().idxmax() == "x [m], {raw}"
    with pytest.raises(MedalkitError, match="Did you mean 'num_leaves'"):
        LightGBM(params={"num_leavs": 4}).check(task)
