import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import BisectingKMeans, FeatureAgglomeration
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.feature_selection import SelectKBest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import SplineTransformer, StandardScaler

from framework.models.estimators import Estimator
from framework.models.member import Context


@pytest.fixture
def task(make_task):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"wide": 100 * rng.normal(size=80), "narrow": rng.normal(size=80)})
    table["colour"] = pd.Categorical(rng.choice(["red", "blue"], 80))
    return make_task((0.01 * table["wide"] + 3 * table["narrow"]).to_numpy()[:, None], "regression", table=table)


def fitted(estimator, task):
    member = Estimator(estimator=estimator)
    member.fit(task, Context())
    return member


@pytest.mark.parametrize("scaling", [[], [StandardScaler()]])
def test_a_linear_models_importances_do_not_depend_on_units(task, scaling):
    spread = task.view("table").read()[["wide", "narrow"]].std(ddof=0)
    expected = {"wide": 0.01 * spread["wide"], "narrow": 3 * spread["narrow"], "colour": 0}
    assert dict(fitted([*scaling, LinearRegression()], task).importances()) == pytest.approx(expected, abs=1e-3)


def test_a_forest_has_importances_and_mixed_columns_have_none(task):
    assert fitted(ExtraTreesRegressor(5), task).importances().idxmax() == "narrow"
    assert fitted([PCA(), LinearRegression()], task).importances().empty
    assert fitted(KNeighborsRegressor(), task).importances().empty


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        [SplineTransformer(), SelectKBest(k=5), HistGradientBoostingRegressor(max_iter=2)],
        [FeatureAgglomeration(), BisectingKMeans(3), GaussianProcessRegressor()],
        KNeighborsRegressor(),
    ],
)
def test_estimators_that_hold_functions_and_helpers_are_trusted(task, tmp_path, estimator):
    member, loaded = fitted(estimator, task), Estimator(estimator=estimator)
    member.save(tmp_path)
    loaded.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.predict(task, Context())["y"], member.predict(task, Context())["y"])


@pytest.mark.slow
def test_storing_an_estimator_does_not_import_torch(tmp_path):
    script = (
        "import sys; from framework.models.estimator_files import save_estimators; save_estimators(sys.argv[1], [1]); "
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "models.skops"], check=True)
