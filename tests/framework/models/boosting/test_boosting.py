"""What all three boosting members promise."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from framework.errors import MedalkitError
from framework.metrics import MAE, RMSE
from framework.metrics.regression import MAPE, Pinball
from framework.models.boosting import columns, gpu
from framework.models.boosting.catboost import CatBoost
from framework.models.boosting.columns import TreeColumns
from framework.models.boosting.lightgbm import LightGBM
from framework.models.boosting.losses import loss_for
from framework.models.boosting.xgboost import XGBoost
from framework.models.member import Context, Hardware

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 3))
SHOP = RNG.integers(12, size=400)
SIGNAL = X[:, 0] + SHOP % 2
NOISY = SIGNAL + RNG.normal(size=400)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"]).assign(
    shop=[f"s{shop}" for shop in SHOP], kind=np.where(X[:, 1] > 0, "p", None)
)
TRUTHS = {
    "binary": (SIGNAL > 0.5).astype(int),
    "multiclass": np.digitize(SIGNAL, [0, 1]),
    "multilabel": np.column_stack([SIGNAL > 0.5, X[:, 1] > 0, np.zeros(400)]).astype(float),
    "regression": np.column_stack([1.7e9 + SIGNAL, 1e-9 * X[:, 1]]),
}
SHALLOW = {"max_depth": 3}


@pytest.fixture(params=[LightGBM, XGBoost, CatBoost])
def make(request):
    def member(**settings):
        return request.param(**{"rounds": 25, "learning_rate": 0.3, "params": SHALLOW} | settings)

    return member


def fitted(member, task, **context):
    member.check(task)
    member.fit(task, Context(**context))
    return member


def answers(member, task):
    return member.predict(task.unlabelled(), Context())["y"].to_numpy()


@pytest.mark.parametrize("kind", TRUTHS)
def test_it_learns_every_kind_and_is_stored_without_a_trace(make, make_task, tmp_path, monkeypatch, capfd, kind):
    monkeypatch.chdir(tmp_path)
    task, truth, shares = make_task(TRUTHS[kind], kind, table=FRAME), TRUTHS[kind], []
    member = fitted(make(), task.take(np.arange(300)), progress=shares.append)
    assert not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "")
    assert shares == sorted(shares) and 0.6 < shares[-1] <= 1 and member.stopped_at_ == 25
    found = answers(member, task)
    if truth.ndim == 1:
        assert (found.argmax(axis=1) == truth)[300:].mean() > 0.8
    else:
        assert (abs(found - truth)[300:].mean(axis=0) <= 0.35 * truth.std(axis=0)).all()
    member.save(tmp_path)
    (loaded := make()).load(tmp_path)
    np.testing.assert_array_equal(answers(loaded, task), found)
    assert loaded.importances()["a"] > 5 * loaded.importances()["c"]


@pytest.mark.parametrize("kind", ["binary", "regression"])
def test_fixed_rounds_repeat_a_run_that_stopped_on_other_rows(make, make_task, kind):
    task = make_task((NOISY > 0.5).astype(int) if kind == "binary" else NOISY[:, None], kind, table=FRAME)
    training, held = task.take(np.arange(300)), task.take(np.arange(300, 400))
    params = SHALLOW | {"colsample_bylevel" if isinstance(make(), CatBoost) else "colsample_bytree": 0.7}
    stopped = fitted(make(rounds=600, patience=5, params=params), training, stop_on=held, seed=3)
    assert 1 < stopped.stopped_at_ < 100
    fixed = fitted(make(rounds=stopped.stopped_at_, params=params), training, seed=3)
    np.testing.assert_allclose(answers(fixed, held), answers(stopped, held), atol=1e-6)
    if kind == "regression":
        near = [fitted(make(rounds=stopped.stopped_at_ + step, params=params), training, seed=3) for step in (-1, 1)]
        assert all(
            RMSE()(held.truth(), answers(other, held)) > RMSE()(held.truth(), answers(fixed, held)) for other in near
        )


def test_it_stops_on_rows_of_its_own_even_if_a_class_is_rare_or_absent(make, make_task):
    truth = np.r_[0, 3, RNG.choice([1, 4], size=398)]
    task = make_task(truth, table=FRAME)
    member = fitted(make(rounds=500, patience=3), task)
    found = answers(member, task)
    assert member.stopped_at_ < 60 and found[:, [1, 4]].sum(axis=1).mean() > 0.6
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-5)


def test_weights_decide_between_rows_that_contradict(make, make_task):
    truth, x = np.arange(400) % 2, np.arange(400.0)[:, None] // 200
    task = make_task(truth, "binary", {"w": 1 + 3.0 * truth}, {"weight": "w"}, x=x)
    np.testing.assert_allclose(answers(fitted(make(), task), task)[:, 1], 0.8, atol=0.02)


def test_numbers_become_categories_and_unseen_ones_are_missing(make, make_task):
    codes = 10**12 + SHOP.astype(float)
    task = make_task(SHOP[:, None] % 2.0, "regression", table=pd.DataFrame({"shop": codes}))
    member = fitted(make(categorical=["shop"]), task)
    assert abs(answers(member, task) - task.truth()).mean() < 0.1
    new = make_task(np.zeros((3, 1)), "regression", table=pd.DataFrame({"shop": [np.nan, 5, 10**13]}))
    assert np.ptp(answers(member, new)) == 0
    assert list(fitted(make(categorical=["shop"], keep_numbers=True), task).importances().index) == ["shop"]
    with pytest.raises(MedalkitError, match="Did you mean 'shop'"):
        fitted(make(categorical=["shops"]), task)


def test_a_column_far_from_zero_keeps_its_digits_and_constant_ones_give_the_mean(make, make_task):
    task = make_task(X[:, :1], "regression", x=1.7e9 + X)
    assert abs(answers(fitted(make(), task), task) - X[:, :1]).mean() < 0.15
    task = make_task(X[:, :1], "regression", x=np.ones((400, 2)))
    np.testing.assert_allclose(answers(fitted(make(), task), task), X[:, 0].mean(), atol=1e-4)


@pytest.mark.parametrize("metric", [MAE(), MAPE(), Pinball(0.9), "poisson", "tweedie"])
def test_a_loss_finds_the_constant_that_brute_force_does(make, make_task, metric):
    side = np.arange(400) % 2
    truth = (np.random.default_rng(1).lognormal(size=400) * (1 + side))[:, None]
    truth *= 1000 if isinstance(metric, str) else 0.01
    settings, metric = ({"loss": metric}, RMSE()) if isinstance(metric, str) else (loss_for(metric), metric)
    task = make_task(truth, "regression", x=side[:, None] * 1.0)
    found, truth = answers(fitted(make(rounds=40, **settings), task), task)[side == 1], truth[side == 1]
    best = min(metric(truth, np.full_like(truth, value)) for value in np.r_[truth[:, 0], truth.mean()])
    assert metric(truth, found) < 1.005 * best
    assert loss_for(RMSE()) == {}


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"params": {"max_dept": 3}}, "Did you mean 'max_depth'"),
        ({"params": {"n_estimators": 50}}, "rounds=25 and params.n_estimators=50"),
        ({"params": {"eta": 0.1}}, "learning_rate=0.3 and params.eta=0.1"),
        ({"patience": 3, "params": {"early_stopping_rounds": 4}}, "Set only patience"),
        ({"loss": "mae", "params": {"objective": "huber"}}, "both choose the loss"),
        ({"loss": "poisson"}, "0 or more"),
        ({"loss": "mape"}, "is 0 in some rows"),
        ({"quantile": 0.9}, "needs loss=pinball"),
    ],
)
def test_settings_that_would_mislead_are_refused_before_training(make, make_task, settings, reason):
    with pytest.raises(MedalkitError, match=reason):
        make(**settings).check(make_task(SIGNAL.round()[:, None], "regression", x=X))


def test_an_error_from_the_progress_ends_the_training_as_itself(make, make_task):
    def interrupt(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fitted(make(), make_task(TRUTHS["binary"], "binary", x=X), progress=interrupt)


def test_catboost_combines_categories_that_say_nothing_alone(make_task):
    first, second = np.random.default_rng(2).integers(8, size=(2, 1500))
    task = make_task((first + second) % 2, "binary", table=pd.DataFrame({"first": first, "second": second}))
    member = fitted(CatBoost(rounds=30, learning_rate=0.3, categorical=["first", "second"]), task.take(np.arange(1200)))
    assert member.boosters[0].get_cat_feature_indices() == [0, 1]
    assert (answers(member, task).argmax(axis=1) == task.truth())[1200:].mean() > 0.95


def test_the_gpu_follows_the_hardware(monkeypatch):
    def chosen(device, rows=10**6, obstacle=None):
        return gpu.choose_gpu(Context(hardware=Hardware(device=device), announce=lines.append), rows, "It", obstacle)

    lines = []
    monkeypatch.setattr(gpu, "cuda_devices", lambda: 2)
    assert [chosen(device) for device in ("auto", "cuda", "cuda:1", "cpu", "mps")] == [0, 0, 1, None, None]
    assert (chosen("auto", 100), chosen("cuda", 100), chosen("cuda", obstacle="no CUDA.")) == (None, 0, None)
    assert lines == ["It trains on the CPU: no CUDA."]
    monkeypatch.setattr(gpu, "cuda_devices", lambda: 0)
    assert chosen("auto") is None
    with pytest.raises(MedalkitError, match="not on this machine"):
        chosen("cuda")


def test_reading_in_pieces_gives_the_ranks_that_pandas_does(make_task, monkeypatch):
    monkeypatch.setattr(columns, "CELLS_AT_ONCE", 500)
    task = make_task(TRUTHS["binary"], "binary", table=FRAME, x=X).hide("x", SHOP == 0)
    matrix = TreeColumns().fit_matrix(task, ["table", "x"], (), False, True)
    ranks = FRAME.shop.value_counts().sort_index().rank(method="first", ascending=False) - 1
    hidden, kinds = np.where(SHOP[:, None] == 0, np.nan, X), np.where(X[:, 1] > 0, 0, np.nan)
    np.testing.assert_array_equal(matrix, np.column_stack([X, hidden, FRAME.shop.map(ranks), kinds]))


def test_a_float32_table_is_copied_once(make_task, monkeypatch):
    monkeypatch.setattr(columns, "CELLS_AT_ONCE", 2**15)
    table = RNG.random((20_000, 50), dtype=np.float32)
    task, member = make_task(table[:, :1], "regression", x=table), LightGBM(rounds=1, patience=1, params={"max_bin": 3})
    member.check(task)
    tracemalloc.start()
    member.fit(task, Context())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * table.nbytes
