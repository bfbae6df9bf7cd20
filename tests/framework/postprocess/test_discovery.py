import numpy as np
import pytest

from framework.postprocess import assign, find_constraints


def predict(labels, classes):
    return 1.5 * np.eye(classes)[labels] + np.random.default_rng(1).normal(size=(len(labels), classes))


def by_kind(*arguments, **options):
    return {finding.kind: finding for finding in find_constraints(*arguments, resamples=40, **options)}


def test_a_real_capacity_is_found_despite_one_faulty_group():
    rng = np.random.default_rng(0)
    labels, groups = np.concatenate([rng.permutation(8)[:7] for _ in range(60)]), np.arange(420) // 7
    labels[0] = labels[1]
    scores = predict(labels, 8)
    found = by_kind(labels, groups, scores)["capacity"]
    assert (found.values.tolist(), found.held, found.tried, found.helps) == ([1] * 8, 59, 60, True)
    assert found.gain == pytest.approx(
        (assign(scores, groups) == labels).mean() - (scores.argmax(axis=1) == labels).mean()
    )
    assert found.interval[0] < found.gain < found.interval[1]
    assert str(found).startswith("capacity (1 each): held in 59 of 60 groups; gain +0.")


def test_independent_labels_suggest_nothing():
    labels = np.random.default_rng(0).integers(4, size=400)
    found = by_kind(labels, np.arange(400) // 8, predict(labels, 4))
    assert not any(finding.helps for finding in found.values())
    assert found["group proportions"].gain < 0


def test_a_group_is_not_judged_by_its_own_counts():
    found = by_kind([0, 0, 0, 1, 0, 1, 1, 1], list("aaaabbbb"))
    assert found["group proportions"].held == 0
    assert found["capacity"].gain is None


def test_overall_proportions_that_help_pooled_rows_hurt_a_small_random_test_set():
    labels = np.arange(1000) % 5
    found = by_kind(labels, None, 2 * np.eye(5)[labels] + predict(labels, 5), test_size=20)
    assert found["overall proportions"].gain < -0.05
    assert found["stratified proportions"].gain > 0
    assert not found["stratified proportions"].helps


def test_a_loss_gains_by_falling():
    labels, groups = np.arange(200) % 4, np.arange(200) // 4
    scores = predict(labels, 4)
    errors = by_kind(labels, groups, scores, metric=lambda a, b: (a != b).mean(), greater_is_better=False)
    assert errors["capacity"].gain == pytest.approx(by_kind(labels, groups, scores)["capacity"].gain)


def test_no_rows_have_no_constraints():
    assert find_constraints([]) == []
