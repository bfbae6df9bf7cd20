import itertools

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, softmax

from framework.postprocess import assign, enumeration, marginals, soft_equalize


def enumerate_marginals(scores, keeps):
    rows, classes = scores.shape
    labellings = np.array(list(itertools.product(range(classes), repeat=rows)))
    totals = scores[np.arange(rows), labellings].sum(axis=1)
    chosen = np.eye(classes)[labellings]
    valid = keeps(chosen) & (totals > -np.inf)
    return np.einsum("l,lrk->rk", softmax(totals[valid]), chosen[valid]) if valid.any() else None


@pytest.mark.parametrize("scale", [1, 500])
@pytest.mark.parametrize("quotas", [False, True])
def test_small_inputs_match_enumeration(scale, quotas):
    rng, checked = np.random.default_rng(scale), 0
    for _ in range(40):
        scores, groups = rng.normal(size=(6, 3)) * scale, rng.integers(rng.integers(1, 3), size=6)
        scores[rng.integers(6), rng.integers(3)] = -np.inf
        capacity, pinned = (
            rng.choice([0, 1, 2, 2, 3, 3], size=3),
            np.where(rng.random(6) < 0.1, scores.argmax(axis=1), -1),
        )

        def keeps(chosen, groups=groups, capacity=capacity, pinned=pinned):
            fits = [(chosen[:, groups == group].sum(axis=1) <= capacity).all(axis=1) for group in (0, 1)]
            pins = ((chosen.argmax(axis=2) == pinned) | (pinned < 0)).all(axis=1)
            return fits[0] & fits[1] & pins & ((chosen.sum(axis=1) == [1, 2, 3]).all(axis=1) | (not quotas))

        expected, options = enumerate_marginals(scores, keeps), {"proportions": [1, 2, 3] if quotas else None}
        if expected is None:
            with pytest.raises(ValueError, match=r"capacity|proportions"):
                marginals(scores, groups, capacity, pinned=pinned, **options)
        else:
            np.testing.assert_allclose(
                marginals(scores, groups, capacity, pinned=pinned, **options), expected, atol=1e-9
            )
            checked += 1
    assert checked >= 5


@pytest.mark.parametrize("scale", [1, 500])
@pytest.mark.parametrize("method", [enumeration.by_counts, enumeration.by_subsets])
def test_both_exact_sums_keep_lower_and_upper_bounds(method, scale):
    scores, lower, upper = (
        np.random.default_rng(0).normal(size=(4, 5, 3)) * scale,
        np.array([2, 0, 1]),
        np.array([3, 1, 4]),
    )

    def keeps(chosen):
        return ((lower <= chosen.sum(axis=1)) & (chosen.sum(axis=1) <= upper)).all(axis=1)

    np.testing.assert_allclose(method(scores, lower, upper), [enumerate_marginals(s, keeps) for s in scores], atol=1e-9)


@pytest.mark.parametrize(
    ("rows", "classes", "options", "bound"),
    [
        (10, 10, {}, 0.01),
        (6, 10, {}, 0.01),
        (12, 3, {"capacity": 4}, 0.03),
        (10, 3, {"capacity": 4}, 0.04),
        (12, 3, {"capacity": None, "proportions": [1, 1, 2]}, 0.03),
    ],
)
def test_approximations_stay_near_the_exact_sums(rows, classes, options, bound):
    scores = 2 * np.random.default_rng(0).normal(size=(rows, classes))
    exact, rough = marginals(scores, **options), marginals(scores, exact_limit=0, **options)
    assert 0 < abs(rough - exact).mean() < bound


@pytest.mark.parametrize("scale", [1, 10, 200])
@pytest.mark.parametrize(("classes", "capacity"), [(30, 1), (10, 3)])
def test_large_complete_groups_fill_each_class(scale, classes, capacity):
    scores = scale * np.random.default_rng(0).normal(size=(60, classes))
    scores[:5, 0] = -np.inf
    probs = marginals(scores, np.arange(60) % 2, capacity)
    np.testing.assert_allclose(probs.sum(axis=1), 1)
    np.testing.assert_allclose(probs[::2].sum(axis=0), capacity, rtol=5e-3)
    assert not probs[:5, 0].any()
    if scale == 200:
        assert (probs.argmax(axis=1) == assign(scores, np.arange(60) % 2, capacity)).mean() > 0.9


def test_large_inputs_keep_capacities_and_quotas_together():
    scores, groups = 3 * np.random.default_rng(0).normal(size=(300, 5)) + np.arange(5), np.arange(300) // 3
    probs = marginals(scores, groups, proportions=np.ones(5))
    np.testing.assert_allclose(probs.sum(axis=0), 60, rtol=1e-3)
    assert probs.reshape(100, 3, 5).sum(axis=1).max() < 1.001


@pytest.mark.parametrize("scale", [1, 30])
def test_soft_equalize_of_two_classes_is_one_shift_of_the_logit(scale):
    logits = scale * np.random.default_rng(0).normal(2, 1, size=51)
    shift = brentq(lambda shift: expit(logits + shift).mean() - 0.3, -1000, 1000)
    probs = soft_equalize(np.column_stack([np.zeros(51), logits]), proportions=[0.7, 0.3])
    np.testing.assert_allclose(probs[:, 1], expit(logits + shift), atol=1e-5)


def test_soft_equalize_moves_each_group_only_as_far_as_its_tolerance():
    scores = np.log([[0.9, 0.1]] * 10 + [[0.55, 0.45]] * 10)
    probs = soft_equalize(scores, ["a"] * 10 + ["b"] * 10, tolerance=1)
    np.testing.assert_allclose(probs[[0, 10]], [[0.6, 0.4], [0.55, 0.45]], atol=1e-6)
