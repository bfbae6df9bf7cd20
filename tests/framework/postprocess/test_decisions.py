from functools import partial

import numpy as np
import pytest
from scipy.special import softmax

from framework.postprocess import fit_class_offsets, fit_thresholds


def plain_f1(average, truth, decisions):
    if truth.ndim == 1:
        occurring = np.union1d(truth, decisions)
        truth, decisions = truth[:, None] == occurring, decisions[:, None] == occurring
    axis = 0 if average == "macro" else None
    return np.mean(2 * (truth * decisions).sum(axis) / np.maximum(truth.sum(axis) + decisions.sum(axis), 1))


def predictions(seed, digits):
    rng = np.random.default_rng(seed)
    logits = 2 * rng.normal(size=(150, 4)) + np.array([1, 0, 0, -2])
    return (logits + rng.normal(size=4)).round(digits), (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


@pytest.mark.parametrize("average", ["macro", "micro"])
@pytest.mark.parametrize(("seed", "digits"), [(0, 9), (1, 1), (2, 0)])
def test_a_named_metric_gives_the_rule_that_its_formula_does(average, seed, digits):
    (logits, labels), f1 = predictions(seed, digits), partial(plain_f1, average)
    offsets = fit_class_offsets(logits, labels, f"{average}_f1")
    np.testing.assert_allclose(offsets, fit_class_offsets(logits, labels, f1))
    assert f1(labels, (logits + offsets).argmax(axis=1)) >= f1(labels, logits.argmax(axis=1))
    probs, truth = softmax(logits, axis=1), np.eye(4)[labels]
    np.testing.assert_allclose(fit_thresholds(probs, truth, f"{average}_f1"), fit_thresholds(probs, truth, f1))


def test_forbidden_classes_stay_forbidden_and_are_counted_so():
    logits, labels = predictions(3, 9)
    logits[:8, 1:], logits[8:16, 0] = -np.inf, -np.inf

    def accuracy(truth, decisions):
        assert (decisions[:8] == 0).all() and (decisions[8:16] != 0).all()
        return (truth == decisions).mean()

    np.testing.assert_allclose(
        fit_class_offsets(logits, labels, "micro_f1"), fit_class_offsets(logits, labels, accuracy)
    )


def test_an_unknown_name_is_refused():
    with pytest.raises(ValueError, match="macro_f1"):
        fit_thresholds([0.2, 0.7], [0, 1], "auc")
