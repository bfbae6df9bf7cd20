import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from framework.postprocess import (
    LabelMap,
    apply_temperature,
    blend_log_probs,
    fit_blend_weights,
    fit_class_offsets,
    fit_cut_points,
    fit_stack,
    fit_temperature,
    fit_thresholds,
)


def calibrated(rows=4000, classes=3, seed=0, prior=0):
    rng = np.random.default_rng(seed)
    logits = 2 * rng.normal(size=(rows, classes)) + prior
    return logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def log_loss(labels, log_probs):
    return -log_probs[np.arange(len(labels)), labels].mean()


def f1(truth, decisions):
    return 2 * (truth * decisions).sum() / (truth.sum() + decisions.sum())


def accuracy(truth, predicted):
    return (truth == predicted).mean()


@pytest.mark.parametrize("temperature", [0.3, 4])
def test_a_known_temperature_is_recovered(temperature):
    logits, labels = calibrated()
    assert fit_temperature(logits * temperature, labels) == pytest.approx(temperature, rel=0.06)
    np.testing.assert_allclose(apply_temperature(logits * temperature, temperature), log_softmax(logits, axis=1))


def test_rows_without_an_error_do_not_give_certainty():
    scores = np.tile([0.0, -1.0], (98, 1))
    assert np.exp(apply_temperature(scores, fit_temperature(scores, np.zeros(98, int))))[0, 1] == pytest.approx(
        0.01, rel=1e-3
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_threshold_matches_trying_every_one(seed):
    logits, labels = calibrated(50, 2, seed, prior=[2, 0])
    probs = softmax(logits, axis=1)[:, 1]
    assert f1(labels, probs > fit_thresholds(probs, labels, f1)) == max(f1(labels, probs > cut) for cut in probs)


def test_each_label_gets_its_own_threshold():
    probs = np.random.default_rng(0).random((2000, 2))
    np.testing.assert_allclose(fit_thresholds(probs, probs > [0.2, 0.9], f1), [0.2, 0.9], atol=0.003)


def test_cut_points_are_recovered():
    values = np.random.default_rng(0).uniform(0, 5, 1000)
    grades = np.array([1, 2, 4])[np.searchsorted([0.7, 4.1], values)]
    cuts = fit_cut_points(values, grades, lambda a, b: abs(a - b).mean(), greater_is_better=False)
    np.testing.assert_allclose(cuts, [0.7, 4.1], atol=0.02)


def test_offsets_undo_a_bias_and_stay_put_without_one():
    logits, _ = calibrated(600)
    labels, biased = logits.argmax(axis=1), logits + np.array([1.5, 0, 0])
    assert accuracy(labels, (biased + fit_class_offsets(biased, labels, accuracy)).argmax(axis=1)) > 0.98
    assert not fit_class_offsets(logits, labels, accuracy).any()


def test_a_stack_learns_which_model_knows_which_class():
    logits, labels = calibrated(classes=4)
    noise = np.random.default_rng(1).normal(size=logits.shape)
    members = np.stack([np.where([1, 1, 0, 0], logits, noise), np.where([0, 0, 1, 1], logits, noise)])
    train, test = members[:, :2000], members[:, 2000:]
    blend = blend_log_probs(test, fit_blend_weights(train, labels[:2000]))
    assert (
        log_loss(labels[2000:], fit_stack(train, labels[:2000]).predict(test)) < log_loss(labels[2000:], blend) - 0.03
    )


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_a_regression_stack_recovers_a_linear_rule(scale):
    members = scale * np.random.default_rng(0).normal(size=(2, 5000))
    targets = 1.5 * members[0] + 0.2 * members[1] + 3 * scale
    np.testing.assert_allclose(fit_stack(members, targets, log=False).predict(members), targets, atol=0.03 * scale)


@pytest.mark.parametrize("log", [True, False])
def test_a_stack_cannot_read_a_folds_labels_from_the_mean_of_the_others(log):
    """The training mean is low exactly where the fold's own labels are high, so a negative weight would tell them."""
    rng, folds = np.random.default_rng(0), np.repeat(np.arange(10), 300)
    labels = rng.permutation(np.arange(10) % 2)[folds]
    means = np.array([labels[folds != fold].mean() for fold in range(10)])[folds]
    member, targets = (np.log(np.column_stack([1 - means, means])), labels) if log else (means, labels.astype(float))
    right = []
    for held in (folds == fold for fold in range(10)):
        predicted = fit_stack([member[~held]], targets[~held], log=log).predict([member[held]])
        right.append(((predicted.argmax(axis=1) if log else predicted > 0.5) == labels[held]).mean())
    assert np.mean(right) <= 0.5


def test_label_maps_chain_and_sum():
    gestures = LabelMap(["wave", "pull", "wave", "text"])
    scored = gestures.then(LabelMap(["other", "pull", "other"], classes=["pull", "unseen", "other"]))
    probs = np.array([[0.1, 0.4, 0.2, 0.3]])
    assert scored.labels([0, 1, 3]).tolist() == [2, 0, 2]
    np.testing.assert_allclose(scored.probs(probs), [[0.4, 0, 0.6]])
    np.testing.assert_allclose(np.exp(scored.log_probs(np.log(probs) + 900)), [[0.4, 0, 0.6]])
    with pytest.raises(ValueError, match="4 fine classes"):
        scored.probs([[0.5, 0.5]])
