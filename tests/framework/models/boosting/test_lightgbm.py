import builtins

import lightgbm
import numpy as np
import pytest

from framework.errors import MedalkitError
from framework.models.boosting.lightgbm import LightGBM
from framework.models.member import Context

X = np.random.default_rng(0).normal(size=(300, 3))
SIGNAL = X[:, 0] + X[:, 1] ** 2


@pytest.fixture
def predictions(make_task):
    def predict(target=SIGNAL, context=None, **settings):
        task, member = make_task(target.reshape(len(X), -1), "regression", x=X), LightGBM(**settings)
        member.check(task)
        member.fit(task, context or Context())
        return member.predict(task.unlabelled(), Context())["y"].to_numpy().squeeze()

    return predict


@pytest.mark.parametrize(
    "aliases",
    [
        {"eta": 0.4},
        {"loss": "l1"},
        {"application": "huber", "shrinkage_rate": 0.2},
        {"random_state": 7, "colsample_bytree": 0.5},
        {"subsample": 0.5, "subsample_freq": 1, "random_seed": 3},
    ],
)
def test_aliases_train_what_lightgbm_itself_does(predictions, aliases):
    has_rate = {"eta", "shrinkage_rate"} & aliases.keys()
    params = aliases | {"verbose": -1} | ({} if has_rate else {"learning_rate": 0.05})
    expected = lightgbm.train(params, lightgbm.Dataset(X, SIGNAL), 10).predict(X)
    np.testing.assert_allclose(predictions(rounds=10, params=aliases), expected, atol=1e-6)
    assert abs(expected - predictions(rounds=10)).max() > 0.01


def test_an_alias_replaces_a_default_and_says_so(predictions):
    lines, shares = [], []
    context = Context(announce=lines.append, progress=shares.append)
    found = predictions(context=context, params={"n_estimators": 7, "subsample": 0.5})
    np.testing.assert_array_equal(found, predictions(rounds=7))
    assert shares[-1] == 1 and "rounds=7 from params.n_estimators" in lines[0] and "bagging_freq" in lines[1]
    noise, fast = np.random.default_rng(1).normal(size=len(X)), {"learning_rate": 0.5}
    stopped = predictions(noise, params={"early_stopping_rounds": 2}, **fast)
    np.testing.assert_array_equal(stopped, predictions(noise, patience=2, **fast))


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"rounds": 10, "params": {"n_estimators": 50}}, "rounds=10 and params.n_estimators=50"),
        ({"learning_rate": 0.1, "params": {"eta": 0.3}}, "learning_rate=0.1 and params.eta=0.3"),
        ({"params": {"num_leaves": 31, "max_leaves": 4}}, "params.max_leaves=4 are the same"),
        ({"params": {"cat_feature": [0]}}, "params.cat_feature would have no effect"),
        ({"target": 1.7e9 + SIGNAL, "params": {"objective": "gamma"}}, "cannot tell apart"),
    ],
)
def test_what_would_be_ignored_is_refused_by_name(predictions, settings, reason):
    with pytest.raises(MedalkitError, match=reason):
        predictions(**settings)


@pytest.mark.parametrize(("offset", "scale"), [(1.7e9, 1), (-1.7e12, 50), (0, 1e-12), (0, 1e-40), (1, 1e-9), (0, 1e40)])
@pytest.mark.parametrize("objective", ["regression", "huber"])
def test_a_target_learns_the_same_in_any_units(predictions, offset, scale, objective):
    def learnt(offset, scale):
        params = {"objective": objective, "alpha": 2 * scale, "lambda_l1": 5 * scale}
        return (predictions(offset + scale * SIGNAL, rounds=20, learning_rate=0.3, params=params) - offset) / scale

    np.testing.assert_allclose(learnt(offset, scale), learnt(0, 1), atol=0.01)


def test_each_column_keeps_its_own_units_on_disk(make_task, tmp_path):
    truth = np.column_stack([1.7e9 + SIGNAL, 1e-12 * X[:, 2], SIGNAL])
    task, member = make_task(truth, "regression", x=X), LightGBM(rounds=40, learning_rate=0.3, params={"loss": "mae"})
    member.fit(task, Context())
    member.save(tmp_path)
    (loaded := LightGBM()).load(tmp_path)
    errors = abs(loaded.predict(task.unlabelled(), Context())["y"].to_numpy() - truth).mean(axis=0)
    assert (errors < 0.25 * truth.std(axis=0)).all()
    del loaded.units_  # as a model from before they were stored
    plain = np.column_stack([booster.predict(X) for booster in loaded.boosters])
    np.testing.assert_array_equal(loaded.predict(task.unlabelled(), Context())["y"], plain)


def test_a_missing_openmp_is_explained_before_training(make_task, monkeypatch):
    task, usual_import = make_task(np.arange(len(X)) % 2, x=X), builtins.__import__

    def without_openmp(name, *arguments):
        if name == "lightgbm":
            raise OSError("dlopen(lib_lightgbm.dylib): Library not loaded: @rpath/libomp.dylib")
        return usual_import(name, *arguments)

    monkeypatch.setattr(builtins, "__import__", without_openmp)
    with pytest.raises(MedalkitError, match="brew install libomp"):
        LightGBM().check(task)
