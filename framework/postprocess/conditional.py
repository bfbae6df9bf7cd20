"""Class probabilities given the constraints."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from .assignment import check_tolerance, meet_quotas, read_problem, read_rows
from .enumeration import by_counts, by_subsets, count_edges, subset_edges
from .groups import Groups, as_groups
from .inputs import Floats, Ints
from .limits import Capacity, Proportions, share_table
from .matching import batches
from .scaling import Limit, propagate_beliefs, scale_alike, scale_to_limits


def marginals(
    log_probs: ArrayLike,
    groups: Any = None,
    capacity: Capacity = 1,
    *,
    proportions: ArrayLike | None = None,
    pinned: ArrayLike | None = None,
    exact_limit: int = 4_000_000,
) -> Floats:
    """(n, k) probabilities of each row's class, given that the labels keep the constraints of `assign`.

    A group is summed exactly if that takes at most `exact_limit` terms: by default, any 9 rows of 200
    classes, 17 x 17 at capacity 1, or 6 classes with 8 rows each. Larger groups are approximated.

    >>> marginals(np.log([[0.6, 0.4], [0.9, 0.1]])).round(2).tolist()
    [[0.14, 0.86], [0.86, 0.14]]
    """
    problem = read_problem(log_probs, groups, capacity, proportions, pinned)
    problem.solve()  # refuses impossible constraints, with the reason
    scores, grouping, room = problem.scores.astype(np.float64, copy=False), problem.groups, problem.room
    free = problem.pinned < 0
    probs = (problem.pinned[:, None] == np.arange(scores.shape[1])).astype(np.float64)
    if not free.any():
        return probs
    room = np.minimum(room, grouping.sizes[:, None])
    if problem.quotas is None:
        probs[free] = _by_group(scores, grouping, np.zeros_like(room), room, exact_limit)
        return probs
    lower, upper = problem.quotas
    everyone = as_groups(None, len(scores))
    if len(grouping) == 1 or (room == grouping.sizes[:, None]).all():
        probs[free] = _by_group(scores, everyone, lower[None], np.minimum(upper, room.sum(axis=0))[None], exact_limit)
    elif subset_edges(len(scores), upper) <= exact_limit:
        probs[free] = by_subsets(scores[None], lower, upper, grouping.codes, room)[0]
    elif room.sum() == len(scores):  # every slot is taken, which settles the totals too
        probs[free] = _by_group(scores, grouping, np.zeros_like(room), room, exact_limit)
    else:
        limits = [Limit(grouping, np.zeros_like(room), room), Limit(everyone, lower[None], upper[None])]
        probs[free] = scale_to_limits(scores, limits)
    return probs


def soft_equalize(
    log_probs: ArrayLike, groups: Any = None, proportions: Proportions = None, *, tolerance: int = 0
) -> Floats:
    """(n, k) probabilities, re-weighted class by class so that each group's mean is the wanted proportions.

    The arguments are those of `equalize`, but shares are not rounded to whole rows.

    >>> soft_equalize(np.log([[0.9, 0.1], [0.5, 0.5]])).round(2).tolist()
    [[0.75, 0.25], [0.25, 0.75]]
    """
    scores, grouping, header = read_rows(log_probs, groups)
    check_tolerance(tolerance)
    if not len(scores):
        return np.empty(scores.shape)
    wanted = share_table(proportions, grouping, scores.shape[1], header) * grouping.sizes[:, None]
    lower, upper = (wanted - tolerance).clip(min=0), wanted + tolerance
    if scores.min() == -np.inf:
        meet_quotas(scores, grouping, np.floor(lower + 1e-7).astype(np.intp), np.ceil(upper - 1e-7).astype(np.intp))
    return scale_to_limits(scores, [Limit(grouping, lower, upper)])


def _by_group(scores: Floats, groups: Groups, lower: Ints, upper: Ints, exact_limit: int) -> Floats:
    probs = softmax(scores, axis=1)
    bound = np.flatnonzero(((lower > 0) | (upper < groups.sizes[:, None])).any(axis=1))
    if not bound.size:
        return probs
    for alike in batches(bound, groups.sizes[bound, None], lower[bound], upper[bound]):
        rows, classes = groups.alike_rows(alike), np.flatnonzero(upper[alike[0]])
        size, fewest, most = rows.shape[1], lower[alike[0], classes], upper[alike[0], classes]
        block = scores[rows[:, :, None], classes]
        if subset_edges(size, most) <= min(exact_limit, count_edges(most)):
            solved = by_subsets(block, fewest, most)
        elif count_edges(most) <= exact_limit:
            solved = by_counts(block, fewest, most)
        elif most.max() == 1 and (not fewest.any() or size == len(classes)):
            solved = propagate_beliefs(block)
        else:
            solved = scale_alike(block, most if most.sum() == size else fewest, most)
        probs[rows] = 0
        probs[rows[:, :, None], classes] = solved
    return probs
