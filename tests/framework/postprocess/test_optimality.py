"""Every solver against brute force and a linear programme."""

import itertools
import json
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint, milp

from framework.postprocess import OnlineAssigner, assign, equalize
from framework.postprocess.prices import Infeasible
from framework.postprocess.transport import solve_transport

ROUNDS = 12
KINDS = ["smooth", "sharp", "tied", "nearly tied", "duplicated", "forbidden", "underflowed", "constant"]


def draw(rng, kind, rows, classes):
    scores = rng.normal(size=(rows, classes)) + rng.normal(size=classes) - 9
    lost = (rng.random(scores.shape) < 0.45) & (np.arange(classes) != rng.integers(classes, size=(rows, 1)))
    return {
        "smooth": scores,
        "sharp": scores * 30,
        "tied": scores.round() * 0.1,
        "nearly tied": scores.round() + rng.normal(size=scores.shape) * 1e-5,
        "duplicated": scores[rng.integers(min(rows, 4), size=rows)],
        "forbidden": np.where(lost, -np.inf, scores.round(1)),
        "underflowed": np.where(lost, -708, scores),
        "constant": np.full_like(scores, -1),
    }[kind]


def total(scores, labels):
    return scores[np.arange(len(labels)), labels].sum()


def count(labels, groups, classes):
    table = np.zeros((groups.max() + 1, classes), int)
    np.add.at(table, (groups, labels), 1)
    return table


def quota(weights, rows, tolerance=0):
    """Bounds over every way of handing the rows left over to the largest remainders, in exact arithmetic."""
    exact = [Fraction(int(weight) * int(rows), int(sum(weights))) for weight in weights]
    whole = np.array([int(share) for share in exact])
    left = rows - whole.sum()
    surely = [sum(other % 1 >= share % 1 for other in exact) <= left for share in exact]
    maybe = [sum(other % 1 > share % 1 for other in exact) < left for share in exact]
    return whole + surely - tolerance, whole + maybe + tolerance


def linear_programme(scores, groups, per_group, overall=(0, np.inf)):
    """The best total, or None if there is no labelling."""
    row, label = np.nonzero(scores > -np.inf)
    shape = (groups.max() + 1, scores.shape[1])

    def sums(index, size, low, high):
        matrix = sparse.csr_array((np.ones(len(row)), (index, np.arange(len(row)))), shape=(size, len(row)))
        return LinearConstraint(matrix, low, high)

    bounds = [np.broadcast_to(bound, shape).ravel() for bound in per_group]
    constraints = [
        sums(row, len(scores), 1, 1),
        sums(groups[row] * shape[1] + label, shape[0] * shape[1], *bounds),
        sums(label, shape[1], *overall),
    ]
    result = milp(-100 * scores[row, label], constraints=constraints)
    return -result.fun / 100 if result.success else None


def check(solve, best, scores, groups, per_group, overall=(0, np.inf)):
    if best is None:
        with pytest.raises((ValueError, Infeasible)):
            solve()
        return None
    labels = solve()
    counts = count(labels, groups, scores.shape[1])
    assert ((per_group[0] <= counts) & (counts <= per_group[1])).all()
    assert ((overall[0] <= counts.sum(axis=0)) & (counts.sum(axis=0) <= overall[1])).all()
    assert total(scores, labels) == pytest.approx(best, abs=1e-7, rel=1e-12)
    return labels


def every_labelling(scores, groups):
    rows, classes = scores.shape
    labellings = np.array(list(itertools.product(range(classes), repeat=rows)))
    counts = np.einsum(
        "lrk,rg->lgk", np.eye(classes, dtype=int)[labellings], np.eye(groups.max() + 1, dtype=int)[groups]
    )
    return labellings, scores[np.arange(rows), labellings].sum(axis=1), counts


@pytest.mark.parametrize("kind", KINDS)
def test_assign_matches_brute_force(kind):
    rng = np.random.default_rng(KINDS.index(kind))
    for _ in range(40):
        rows, classes = rng.integers(1, 7), rng.integers(1, 5)
        scores, groups = draw(rng, kind, rows, classes), rng.integers(2, size=rows)
        capacity = rng.choice(4, size=(groups.max() + 1, classes), p=[0.1, 0.4, 0.4, 0.1])
        weights = rng.integers(1, 4, size=classes) if rng.random() < 0.6 else None
        pinned = np.where(rng.random(rows) < 0.15, scores.argmax(axis=1), -1)
        overall = (0, np.inf) if weights is None else quota(weights, rows)
        labellings, totals, counts = every_labelling(scores, groups)
        valid = (counts <= capacity).all(axis=(1, 2)) & ((labellings == pinned) | (pinned < 0)).all(axis=1)
        valid &= ((overall[0] <= counts.sum(axis=1)) & (counts.sum(axis=1) <= overall[1])).all(axis=1)
        best = max(totals[valid & (totals > -np.inf)], default=None)
        solve = partial(assign, scores, groups, dict(enumerate(capacity)), proportions=weights, pinned=pinned)
        labels = check(solve, best, scores, groups, (0, capacity), overall)
        assert labels is None or (labels == pinned)[pinned >= 0].all()


@pytest.mark.parametrize("kind", KINDS)
def test_relaxed_assign_exceeds_capacity_least_then_scores_best(kind):
    rng = np.random.default_rng(KINDS.index(kind))
    for _ in range(15):
        scores, groups, capacity = draw(rng, kind, 6, 3), np.zeros(6, int), rng.integers(1, 3, size=3)
        _, totals, counts = every_labelling(scores, groups)
        surplus = np.where(totals > -np.inf, (counts - capacity).clip(0).sum(axis=(1, 2)), 99)
        labels = assign(scores, capacity=capacity, overflow="relax")
        assert (count(labels, groups, 3) - capacity).clip(0).sum() == surplus.min()
        assert total(scores, labels) == pytest.approx(totals[surplus == surplus.min()].max(), abs=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_equalize_matches_a_linear_programme(kind):
    rng = np.random.default_rng(KINDS.index(kind))
    for rows, group_count in [(7, 1), (60, 5), (60, 2), (700, 1)]:
        classes, tolerance = rng.integers(2, 7), rng.choice([0, 0, 2])
        scores, groups = draw(rng, kind, rows, classes), rng.permutation(rows) % group_count
        weights = rng.integers(1, 4, size=classes)
        bounds = np.stack([quota(weights, size, tolerance) for size in np.bincount(groups)], axis=1)
        solve = partial(equalize, scores, groups, weights, tolerance=tolerance)
        check(solve, linear_programme(scores, groups, bounds), scores, groups, bounds)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("weights", "tolerance"), [([1, 1, 1], 0), ([3, 0, 1, 2], 0), ([2, 1, 1, 1, 3], 4)])
def test_many_middling_groups_match_a_linear_programme(kind, weights, tolerance):
    rng = np.random.default_rng(tolerance)
    groups = rng.permutation(np.arange(6).repeat(rng.integers(64, 130, size=6)))
    scores = draw(rng, kind, len(groups), len(weights))
    bounds = np.stack([quota(weights, size, tolerance) for size in np.bincount(groups)], axis=1)
    solve = partial(equalize, scores, groups, weights, tolerance=tolerance)
    check(solve, linear_programme(scores, groups, bounds), scores, groups, bounds)


@pytest.mark.parametrize("kind", KINDS)
def test_two_classes_match_a_linear_programme(kind):
    rng = np.random.default_rng(7)
    for _ in range(ROUNDS):
        groups = rng.permutation(np.arange(4).repeat(rng.integers(1, 20, size=4)))
        scores, weights, tolerance = draw(rng, kind, len(groups), 2), rng.integers(1, 4, size=2), rng.choice([0, 3])
        bounds = np.array([quota(weights, size, tolerance) for size in np.bincount(groups)]).transpose(1, 0, 2)
        solve = partial(equalize, scores, groups, weights, tolerance=tolerance)
        check(solve, linear_programme(scores, groups, bounds), scores, groups, bounds)


@pytest.mark.parametrize("kind", KINDS)
def test_the_quota_solver_matches_a_linear_programme(kind):
    rng = np.random.default_rng(KINDS.index(kind))
    for _ in range(ROUNDS):
        rows, classes = rng.choice([3, 20, 200]), rng.integers(2, 12)
        scores, groups = draw(rng, kind, rows, classes), np.zeros(rows, int)
        wanted = rng.multinomial(rows, rng.dirichlet(np.ones(classes)))
        lower, upper = (wanted + sign * rng.integers(rng.choice([1, 3, rows]), size=classes) for sign in (-1, 1))
        solve = partial(solve_transport, scores, lower.clip(0), upper)
        check(solve, linear_programme(scores, groups, (lower, upper)), scores, groups, (lower, upper))


@pytest.mark.parametrize("kind", KINDS)
def test_capacities_with_quotas_match_a_linear_programme(kind):
    rng = np.random.default_rng(KINDS.index(kind))
    for _ in range(ROUNDS // 2):
        classes, limit, group_count = rng.integers(3, 9), rng.choice([1, 1, 3]), rng.choice([2, 10, 60])
        groups = rng.permutation(np.arange(group_count).repeat(rng.integers(1, classes * limit * 0.7, group_count)))
        scores, weights = draw(rng, kind, len(groups), classes), rng.integers(2, 5, size=classes)
        overall = quota(weights, len(groups))
        solve = partial(assign, scores, groups, limit, proportions=weights)
        check(solve, linear_programme(scores, groups, (0, limit), overall), scores, groups, (0, limit), overall)


@pytest.mark.parametrize("kind", KINDS)
def test_each_online_answer_is_part_of_a_best_labelling_of_the_rows_so_far(kind):
    rng = np.random.default_rng(KINDS.index(kind))
    for _ in range(ROUNDS):
        scores, capacity = draw(rng, kind, 6, 4), rng.choice([1, 1, 1, 2], size=4)
        assigner = OnlineAssigner(capacity)
        for seen in range(1, 7):
            label = assigner.step("s", scores[seen - 1])
            labellings, totals, counts = every_labelling(scores[:seen], np.zeros(seen, int))
            surplus = np.where(totals > -np.inf, (counts - capacity).clip(0).sum(axis=(1, 2)), 99)
            least = surplus == surplus.min()
            assert totals[least & (labellings[:, -1] == label)].max() == pytest.approx(totals[least].max(), abs=1e-9)
            assert assigner.overflows.get("s", 0) == surplus.min()


@pytest.mark.parametrize("capacity", [1, 3, None, [0, 1, 2] * 10])
def test_online_answers_equal_assign_across_a_restart(capacity):
    scores = draw(np.random.default_rng(0), "smooth", 100, 30)
    assigner, group = OnlineAssigner(capacity), ("site", np.int64(7))
    for seen in range(1, 101):
        if seen % 40 == 0:
            state = json.dumps(assigner.state_dict())
            assigner = OnlineAssigner(capacity)
            assigner.load_state_dict(json.loads(state))
        assert assigner.step(group, scores[seen - 1]) == assign(scores[:seen], None, capacity, overflow="relax")[-1]
