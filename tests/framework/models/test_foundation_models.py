"""The real models' weights need a download, so a look-alike stands for them."""

import importlib
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

import framework
from framework.cli.main import main
from framework.data.views import SparseView
from framework.models import estimators
from framework.models.estimators import Estimator
from framework.models.member import Context

LOOK_ALIKE = '''
import numpy as np, torch
from sklearn.base import BaseEstimator, ClassifierMixin

class InContext(ClassifierMixin, BaseEstimator):
    """Attends to the rows that it remembers. It needs raw columns, and has memory for few rows at once."""

    def __init__(self, most_rows=10_000):
        self.most_rows = most_rows

    def fit(self, X, y):
        self.classes_, self.attention_ = np.unique(y), torch.nn.Softmax(dim=1)
        self.rows_, self.labels_ = self._encoded(X), torch.eye(len(self.classes_), dtype=torch.float64)[y]
        return self

    def predict_proba(self, X):
        assert len(X) <= self.most_rows
        return (self.attention_(-20 * torch.cdist(self._encoded(X), self.rows_)) @ self.labels_).numpy()

    def _encoded(self, X):
        assert X["colour"].dtype == "category"
        return torch.tensor(np.column_stack([X["x"].fillna(9), X["colour"] == "red"]))
'''


@pytest.fixture
def look_alike(tmp_path, monkeypatch):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/in_context.py").write_text(LOOK_ALIKE)
    monkeypatch.syspath_prepend(tmp_path / "code")
    yield importlib.import_module("in_context").InContext
    del sys.modules["in_context"]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(90) < 0.3, np.nan, rng.normal(size=90).round(3))
    return pd.DataFrame({"x": x, "colour": rng.choice(["red", "blue", None], 90), "label": np.isnan(x).astype(int)})


def stored_and_loaded(task, folder, **settings):
    member, loaded = Estimator(**settings), Estimator(**settings)
    member.fit(task, Context(seed=7))
    member.save(folder)
    loaded.load(folder)
    pd.testing.assert_frame_equal(loaded.predict(task, Context())["y"], member.predict(task, Context())["y"])
    assert [path.name for path in folder.glob("*.skops")] == ["rows.skops"]
    return loaded


@pytest.mark.parametrize("store", ["rows", None])
def test_a_model_that_holds_torch_is_stored_as_its_rows(look_alike, frame, make_task, tmp_path, capsys, store):
    labels, table = frame.pop("label").to_numpy(), frame.astype({"colour": "category"})
    task = make_task(labels, "binary", table=table)
    loaded = stored_and_loaded(task, tmp_path, estimator=look_alike(40), inputs="frame", store=store, batch_size=40)
    direct = look_alike().fit(table, labels).predict_proba(table)
    np.testing.assert_allclose(loaded.predict(task, Context())["y"], direct, atol=1e-5)
    assert ("keeps its training rows" in capsys.readouterr().out) == (store is None)


def test_refitting_repeats_the_seed_and_the_weights_and_reads_no_cache(make_task, tmp_path):
    rng = np.random.default_rng(0)
    terms = SparseView.from_matrix(scipy.sparse.random(50, 9, 0.5, random_state=0))
    task = make_task(rng.normal(size=(50, 2)), "regression", {"w": rng.random(50)}, {"weight": "w"}, terms=terms)
    model = make_pipeline(MaxAbsScaler(), ExtraTreesRegressor(3, max_depth=2), memory=str(tmp_path / "cache"))
    assert stored_and_loaded(task, tmp_path, estimator=model, store="rows", batch_size=7).models[0].memory is None


def test_a_known_package_needs_no_settings_in_python(look_alike, frame, tmp_path, monkeypatch):
    monkeypatch.setattr(estimators, "FOUNDATION_PACKAGES", ("in_context",))
    monkeypatch.setattr(estimators, "FOUNDATION_BATCH", 20)
    train, test = frame[:60], frame[60:].drop(columns="label")
    options = {"metric": "accuracy", "run_dir": tmp_path / "run", "settings": {"cv.folds": 2}}
    run = framework.fit(train, test, target="label", members=look_alike(20), **options)
    assert run.score == 1 and list(framework.load(run.folder).predict(test)["label"]) == list(frame["label"][60:])


@pytest.mark.slow
def test_a_member_from_a_config_predicts_and_exports(look_alike, table_config, table_data, tmp_path):
    from framework.runs.runner import run_experiment

    model = {"_target_": "in_context.InContext", "most_rows": 30}
    member = {"_target_": "sklearn", "estimator": model, "inputs": "frame", "store": "rows", "batch_size": 30}
    run_experiment(table_config({"foundation": member}))
    folder, environment = tmp_path / "run", os.environ | {"PYTHONPATH": str(tmp_path / "code")}
    subprocess.run([sys.executable, "-m", "framework.cli", "predict", folder], check=True, env=environment)
    assert main(["export", str(folder), str(tmp_path / "out"), "--no-wheels"]) == 0
    subprocess.run([sys.executable, tmp_path / "out/solution.py", table_data, tmp_path / "kaggle.csv"], check=True)
    assert (tmp_path / "kaggle.csv").read_text() == (folder / "submission.csv").read_text()
