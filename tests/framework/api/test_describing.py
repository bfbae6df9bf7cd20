from functools import partial

import numpy as np
import pytest
import yaml
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import cohen_kappa_score, make_scorer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from framework.api.describing import Describer
from framework.api.members import describe_member
from framework.components import build, check_names
from framework.errors import MedalkitError
from framework.models.boosting.lightgbm import LightGBM


def member(value):
    return describe_member(value, [], set(), Describer(), "members.m")


def test_live_objects_are_described_as_one_would_write_them():
    ridge = {"_target_": "sklearn.linear_model.Ridge", "alpha": 2.0}
    assert member(Ridge(alpha=np.float64(2))) == {"_target_": "sklearn", "estimator": ridge}
    assert member(LightGBM(rounds=7)) == {"_target_": "lightgbm", "rounds": 7}
    kappa = Describer().metric(partial(cohen_kappa_score, weights="quadratic"))
    assert kappa == {"_target_": "sklearn.metrics.cohen_kappa_score", "weights": "quadratic"}


def test_a_nested_pipeline_comes_back_from_yaml_as_it_was():
    columns = [
        ("words", TfidfVectorizer(ngram_range=(1, 2)), "text"),
        ("codes", OneHotEncoder(dtype=np.float32), ["colour"]),
        ("logs", make_pipeline(FunctionTransformer(np.log1p), SelectKBest(f_regression, k=1)), ["x"]),
    ]
    final = RidgeCV(alphas=np.array([0.1, 1.0]), cv=KFold(3))
    pipeline = make_pipeline(ColumnTransformer(columns), StandardScaler().set_output(transform="pandas"), final)
    config = yaml.safe_load(yaml.safe_dump(member(pipeline)))
    check_names(config)
    again = build(config["estimator"])
    assert config["inputs"] == "frame" and repr(again.get_params()) == repr(pipeline.get_params())
    assert hasattr(again[1].fit_transform([[1.0], [2.0]]), "columns")


def test_a_selector_of_text_also_picks_categories():
    picker = ColumnTransformer([("text", OneHotEncoder(), make_column_selector(dtype_include=object))])
    again = build(member(make_pipeline(picker, Ridge()))["estimator"])
    assert again[0].transformers[0][2].dtype_include == [object, "category"]
    assert picker.transformers[0][2].dtype_include is object


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (Ridge, "is no member"),
        (Ridge(random_state=np.random.RandomState(0)), "members.m.estimator.random_state: A RandomState cannot"),
        (make_pipeline(ColumnTransformer([("a", "passthrough", [0])]), Ridge()), "by position"),
    ],
)
def test_what_cannot_be_described_is_refused(value, message):
    with pytest.raises(MedalkitError, match=message):
        member(value)


def test_a_scorer_is_no_metric():
    with pytest.raises(MedalkitError, match="not a scorer"):
        Describer().metric(make_scorer(cohen_kappa_score))


@pytest.mark.parametrize("function", ["framework.files.write_text", "numpy.load", "sklearn.metrics.get_scorer"])
def test_a_config_hands_an_estimator_no_function_that_does_more_than_compute(function):
    with pytest.raises(MedalkitError, match="cannot hand"):
        build({"_target_": "framework.components.AsFunction", "function": function})
