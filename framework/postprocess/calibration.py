"""Temperature scaling, and decision rules fitted to a metric."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from .inputs import LOG_OF_ZERO, Floats, Ints, Metric, as_labels, as_log_probs, as_targets, as_values, check_same_rows

_CANDIDATES = 60
_PASSES = 3


def fit_temperature(log_probs: ArrayLike, labels: ArrayLike) -> float:
    """The temperature, from 0.02 to 50, of least log loss on (n, k) out-of-fold log-probabilities (Guo et al.).

    If no row is wrong, the loss would fall all the way to 0; as in Platt's scaling, one error in n + 2 is assumed.
    """
    scores, truth = _labelled(log_probs, labels)
    if not len(scores) or scores.shape[1] < 2:
        return 1.0
    scores = (scores - scores.max(axis=1, keepdims=True)).clip(min=LOG_OF_ZERO)
    wanted = scores[np.arange(len(scores)), truth]
    if (wanted == 0).all():
        wanted = np.partition(scores, -2, axis=1)[:, -2] / (len(scores) + 2)

    def loss(log_temperature: float) -> float:
        sharpness = np.exp(-log_temperature)
        return float(np.log(np.exp(scores * sharpness).sum(axis=1)).mean() - sharpness * wanted.mean())

    return float(np.exp(minimize_scalar(loss, bounds=np.log([0.02, 50]), method="bounded").x))


def apply_temperature(log_probs: ArrayLike, temperature: float) -> Floats:
    """(n, k) normalised log-probabilities, flatter above a temperature of 1 and sharper below."""
    if not 0 < temperature < np.inf:
        raise ValueError(f"temperature is {temperature}. Give a number above 0.")
    scores = as_log_probs(log_probs)
    return log_softmax(scores / temperature, axis=1) if len(scores) else scores.copy()


def fit_thresholds(probs: ArrayLike, targets: ArrayLike, metric: Metric, *, greater_is_better: bool = True) -> Floats:
    """One threshold per column of (n,) or (n, k) probabilities, such that `probs > thresholds` scores best.

    `metric(targets, decisions)` receives 0s and 1s in the shape of `probs`.
    """
    values, truth = as_values(probs, "probs"), as_targets(targets, probs)
    columns = values.T if values.ndim == 2 else values[None]
    return _search(
        lambda thresholds: metric(truth, (values > thresholds).astype(np.intp)),
        np.full(len(columns), 0.5),
        lambda thresholds, column: columns[column],
        greater_is_better,
    )


def fit_cut_points(values: ArrayLike, targets: ArrayLike, metric: Metric, *, greater_is_better: bool = True) -> Floats:
    """Ascending cuts that turn (n,) regression values into ordered grades, for metrics such as quadratic kappa.

    The grade of a value is `np.unique(targets)[np.searchsorted(cuts, value)]`.
    """
    predicted, truth = as_values(values, "values"), as_targets(targets, values)
    if predicted.ndim != 1:
        raise ValueError(f"values has shape {predicted.shape}. Give one number per row.")
    grades, counts = np.unique(truth, return_counts=True)
    if len(grades) < 2:
        return np.empty(0)

    def score(cuts: Floats) -> float:
        return metric(truth, grades[np.searchsorted(cuts, predicted)])

    def between_neighbours(cuts: Floats, place: int) -> Floats:
        low, high = np.concatenate([[-np.inf], cuts, [np.inf]])[[place, place + 2]]
        return predicted[(low < predicted) & (predicted < high)]

    starts = [(grades[1:] + grades[:-1]) / 2, np.quantile(predicted, np.cumsum(counts)[:-1] / len(truth))]
    return _search(score, (max if greater_is_better else min)(starts, key=score), between_neighbours, greater_is_better)


def fit_class_offsets(
    log_probs: ArrayLike, labels: ArrayLike, metric: Metric, *, greater_is_better: bool = True
) -> Floats:
    """(k,) offsets such that `(log_probs + offsets).argmax(axis=1)` scores best, for metrics such as macro F1."""
    scores, truth = _labelled(log_probs, labels)

    def turning_points(offsets: Floats, label: int) -> Floats:
        rivals = np.delete(scores + offsets, label, axis=1).max(axis=1, initial=-np.inf)
        points = rivals - scores[:, label]
        points = points[np.isfinite(points)]
        # Most rows are nowhere near this class: only as many as could fairly join it are worth trying.
        return np.sort(points)[: 2 * max((truth == label).sum(), (points < offsets[label]).sum()) + 1]

    start = np.zeros(scores.shape[1])
    return _search(
        lambda offsets: metric(truth, (scores + offsets).argmax(axis=1)), start, turning_points, greater_is_better
    )


def _labelled(log_probs: ArrayLike, labels: ArrayLike) -> tuple[Floats, Ints]:
    scores = as_log_probs(log_probs).astype(np.float64, copy=False)
    check_same_rows(log_probs=log_probs, labels=labels)
    return scores, as_labels(labels, *scores.shape)


def _search(
    score: Callable[[Floats], float],
    start: Floats,
    turning_points: Callable[[Floats, int], Floats],
    greater_is_better: bool,
) -> Floats:
    """Changes one setting at a time to lie between two points where a decision turns, coarsely and then finely.

    Of equally good values, the nearest to the start wins, so that nothing moves without a gain.
    """
    best, sign = start.astype(np.float64), -1 if greater_is_better else 1

    def rank(place: int, value: float) -> tuple[float, float]:
        trial = best.copy()
        trial[place] = value
        return sign * score(trial), abs(value - start[place])

    for _ in range(_PASSES):
        before = best.copy()
        for place in range(len(best)):
            points = np.unique(turning_points(best, place))
            between = (points[1:] + points[:-1]) / 2
            while len(between):
                stride = -(-len(between) // _CANDIDATES)
                best[place] = min([best[place], *between[::stride]], key=partial(rank, place))
                at = int(np.searchsorted(between, best[place]))
                between = between[max(at - stride, 0) : at + stride] if stride > 1 else between[:0]
        if len(best) == 1 or (best == before).all():
            break
    return best
