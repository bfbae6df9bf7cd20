"""Approximate marginals of large groups: belief propagation, and Sinkhorn's scaling."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from .groups import Groups
from .inputs import Floats, Ints

_IMPOSSIBLE = -1e5
_CELLS_AT_ONCE = 30_000
_STRENGTH = 0.75


def propagate_beliefs(scores: Floats) -> Floats:
    """Marginals of (groups, rows, k) scores when no class repeats in a group.

    This is fractional belief propagation (Chertkov and Yedidia): at a strength of 1 it is the plain kind, which
    is over-confident wherever rows could only swap classes, and at 1/2 it is exact for one such swap.
    Against exact sums, 3/4 does well on both sharp and flat scores.
    """
    size = _CELLS_AT_ONCE // scores[0].size + 1
    return np.concatenate([_propagate(scores[start : start + size]) for start in range(0, len(scores), size)])


def _propagate(scores: Floats) -> Floats:
    weights = (scores - scores.max(axis=2, keepdims=True)).clip(min=_IMPOSSIBLE)
    unused = 0.0 if scores.shape[1] < scores.shape[2] else _IMPOSSIBLE
    free: Floats = np.zeros(scores.shape)  # log-odds that the other rows leave a class to this one
    beliefs = np.zeros(scores.shape)
    for iteration in range(1000):
        belief = weights + _STRENGTH * free
        if iteration % 10 == 0:
            before, beliefs = beliefs, softmax(belief, axis=2)
            if abs(beliefs - before).max() < 1e-5 and beliefs.sum(axis=1).max() < 1 + 1e-6:
                break
        claims = belief - _log_sum_of_others(belief, 2, 2 * _IMPOSSIBLE) - free
        free = -_log_sum_of_others(claims, 1, unused)
    return beliefs


def _log_sum_of_others(values: Floats, axis: int, extra: float) -> Floats:
    """For each entry, log(exp(extra) + the sum of exp over the others along `axis`), without cancellation."""
    where = values.argmax(axis=axis, keepdims=True)
    top = np.take_along_axis(values, where, axis)
    rest = values.copy()
    np.put_along_axis(rest, where, extra, axis)
    second = rest.max(axis=axis, keepdims=True)
    terms = np.exp((rest - second).clip(min=-50))
    total = terms.sum(axis=axis, keepdims=True)
    shift = np.maximum(top, second)
    others = shift + np.log(np.exp(top - shift) + (total - terms) * np.exp(second - shift) + 1e-300)
    np.put_along_axis(others, where, second + np.log(total), axis)
    return others


@dataclass(frozen=True)
class Limit:
    """(groups, k) bounds on the sum of each class's probabilities in each group."""

    groups: Groups
    lower: np.ndarray
    upper: np.ndarray


def scale_to_limits(scores: Floats, limits: list[Limit]) -> Floats:
    """The (n, k) probabilities nearest in KL divergence to softmax(scores) whose sums keep the limits.

    Sinkhorn's scaling, with Newton steps so that confident rows do not slow it, and cooled from a higher
    temperature where the scores span a wide range.
    """
    scores = (scores - scores.max(axis=1, keepdims=True)).astype(np.float64)
    for limit in limits:
        scores[limit.upper[limit.groups.codes] <= 0] = -np.inf
    span = min(-scores[scores > -np.inf].min(), 4096)
    rows = np.arange(len(scores) + 1)
    summers = [
        csr_array((np.ones(len(scores)), each.groups.codes, rows), shape=(len(scores), len(each.groups))).T
        for each in limits
    ]
    prices = [np.zeros(limit.upper.shape) for limit in limits]
    tolerance = 1e-7 if len(limits) == 1 else 1e-4  # two limits on the same rows converge far more slowly
    for temperature in [4**power for power in range(4, 0, -1) if 16 * 4**power <= span] + [1]:
        for _ in range(300 if temperature > 1 else 1000):
            error = 0.0
            for limit, summer, price in zip(limits, summers, prices, strict=True):
                priced = scores - sum(each[other.groups.codes] for other, each in zip(limits, prices, strict=True))
                probs = softmax(priced / temperature, axis=1)
                counts = summer @ probs
                target = np.where(
                    price > 0, limit.upper, np.where(price < 0, limit.lower, counts.clip(limit.lower, limit.upper))
                )
                error = max(error, (abs(counts - target) / np.maximum(target, 1)).max())
                # Every class steps at once, so a full step would overshoot.
                step = (0.7 * (counts - target) / (summer @ (probs * (1 - probs)) + 1e-12)).clip(-1, 1) * temperature
                crossed = (price * (price + step) < 0) & (limit.lower < limit.upper)
                price[:] = np.where(crossed, 0, price + step)
            if error < (1e-2 if temperature > 1 else tolerance):
                break
    if error > 1e-2:
        warnings.warn(f"The probabilities miss a limit by {error:.0%}; the hard form meets it exactly.", stacklevel=3)
    return probs


def scale_alike(scores: Floats, lower: Ints, upper: Ints) -> Floats:
    """`scale_to_limits` for (groups, rows, k) scores that share (k,) bounds."""
    count, rows, classes = scores.shape
    groups = Groups(np.arange(count).repeat(rows), range(count))
    limit = Limit(groups, np.tile(lower, (count, 1)), np.tile(upper, (count, 1)))
    return scale_to_limits(scores.reshape(-1, classes), [limit]).reshape(scores.shape)
