import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from competitions.cmi.metric import HierarchicalF1
from competitions.cmi.schema import COMPOSITES, GESTURES, TARGETS


def hierarchical_f1(truth, predicted):
    names = pd.Index(GESTURES)
    return HierarchicalF1()(names.get_indexer(truth), np.eye(len(names))[names.get_indexer(predicted)])


@pytest.mark.parametrize(
    ("truth", "predicted", "score"),
    [
        ("Eyebrow - pull hair", "Eyebrow - pull hair", 1.0),
        ("Eyebrow - pull hair", "Neck - scratch", 0.5),
        ("Eyebrow - pull hair", "Wave hello", 0.0),
        ("Wave hello", "Text on phone", 0.5),
    ],
)
def test_reference_cases(truth, predicted, score):
    assert hierarchical_f1([truth] * 4, [predicted] * 4) == score


@pytest.mark.parametrize("rows", [3, 10, 200])
def test_agrees_with_scikit_learn(rows):
    truth, predicted = np.random.default_rng(rows).choice(GESTURES, (2, rows))
    binary = f1_score(np.isin(truth, TARGETS), np.isin(predicted, TARGETS), zero_division=0)
    merged = [np.where(np.isin(names, TARGETS), names, "other") for names in (truth, predicted)]
    assert hierarchical_f1(truth, predicted) == pytest.approx((binary + f1_score(*merged, average="macro")) / 2)


@pytest.mark.parametrize("target", ["gesture", "scored", "composite"])
def test_probabilities_of_any_target_are_scored_by_the_gestures_that_they_imply(target):
    gestures = {"gesture": GESTURES, "scored": GESTURES[:9], "composite": COMPOSITES["gesture"].tolist()}[target]
    rng = np.random.default_rng(0)
    truth, predicted = rng.integers(len(gestures), size=50), rng.dirichlet(np.ones(len(gestures)), 50)
    answers = pd.DataFrame(predicted.T, gestures).groupby(level=0).sum().idxmax()
    assert HierarchicalF1()(truth, predicted) == pytest.approx(hierarchical_f1(np.array(gestures)[truth], answers))
