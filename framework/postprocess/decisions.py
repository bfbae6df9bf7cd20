"""Decision rules fitted to a metric: thresholds, class offsets and cut points."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .inputs import Floats, Ints, Metric, as_labelled, as_targets, as_values

# These two are scored from running counts, in time linear in the classes. A function sees every trial's decisions.
MetricOrName = Metric | Literal["macro_f1", "micro_f1"]

_CANDIDATES = 60
_PASSES = 3


class _Line(NamedTuple):
    """What one setting does while the others stay."""

    turning_points: Floats
    scores: Callable[[Floats], ArrayLike]  # of these values of the setting
    settle: Callable[[float], None] = lambda value: None


def fit_thresholds(
    probs: ArrayLike, targets: ArrayLike, metric: MetricOrName, *, greater_is_better: bool = True
) -> Floats:
    """One threshold per column of (n,) or (n, k) probabilities, such that `probs > thresholds` scores best.

    `metric(targets, decisions)` receives 0s and 1s in the shape of `probs`. "macro_f1" and "micro_f1" are quicker.
    """
    values, truth = as_values(probs, "probs").astype(np.float64, copy=False), as_targets(targets, probs)
    if values.ndim not in (1, 2) or (isinstance(metric, str) and truth.shape != values.shape):
        raise ValueError(f"Got shapes {values.shape} and {truth.shape}. Give a probability and a 0 or 1 per label.")
    _check_name(metric)
    line = _called_thresholds(values, truth, metric) if callable(metric) else _counted_thresholds(values, truth, metric)
    return _search(line, np.full(len(np.atleast_2d(values.T)), 0.5), greater_is_better)


def _called_thresholds(values: Floats, truth: np.ndarray, metric: Metric) -> Callable[[Floats, int], _Line]:
    columns, decisions = np.atleast_2d(values.T), (values > 0.5).astype(np.intp)

    def line(thresholds: Floats, place: int) -> _Line:
        def decide(value: float) -> None:
            np.atleast_2d(decisions.T)[place] = columns[place] > value

        def score(value: float) -> float:
            decide(value)
            return metric(truth, decisions)

        return _Line(columns[place], _one_by_one(score), decide)

    return line


def _counted_thresholds(values: Floats, truth: np.ndarray, name: str) -> Callable[[Floats, int], _Line]:
    columns, positive = np.atleast_2d(values.T), np.atleast_2d(truth.T > 0.5)
    hits, mentions = (positive & (columns > 0.5)).sum(axis=1), positive.sum(axis=1) + (columns > 0.5).sum(axis=1)

    def line(thresholds: Floats, place: int) -> _Line:
        ascending, positives = np.sort(columns[place]), np.sort(columns[place, positive[place]])

        def count(trials: Floats | float) -> tuple[Ints, Ints]:
            chosen, right = (len(each) - np.searchsorted(each, trials, "right") for each in (ascending, positives))
            return right, len(positives) + chosen

        def scores(trials: Floats) -> Floats:
            right, mentioned = count(trials)
            if name == "micro_f1":  # the macro average is best where each label's own F1 is
                right, mentioned = right + hits.sum() - hits[place], mentioned + mentions.sum() - mentions[place]
            return 2 * right / np.maximum(mentioned, 1)

        def settle(value: float) -> None:
            hits[place], mentions[place] = count(value)

        return _Line(ascending, scores, settle)

    return line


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

    def line(cuts: Floats, place: int) -> _Line:
        low, high = np.concatenate([[-np.inf], cuts, [np.inf]])[[place, place + 2]]
        passed = np.searchsorted(np.delete(cuts, place), predicted)
        scores = _one_by_one(lambda cut: metric(truth, grades[passed + (predicted > cut)]))
        return _Line(predicted[(low < predicted) & (predicted < high)], scores)

    starts = [(grades[1:] + grades[:-1]) / 2, np.quantile(predicted, np.cumsum(counts)[:-1] / len(truth))]
    best_of = max if greater_is_better else min
    start = best_of(starts, key=lambda cuts: metric(truth, grades[np.searchsorted(cuts, predicted)]))
    return _search(line, start, greater_is_better)


def fit_class_offsets(
    log_probs: ArrayLike, labels: ArrayLike, metric: MetricOrName, *, greater_is_better: bool = True
) -> Floats:
    """(k,) offsets such that `(log_probs + offsets).argmax(axis=1)` scores best, for metrics such as macro F1.

    `metric(labels, decisions)` receives (n,) classes. "macro_f1" and "micro_f1", which is accuracy, are quicker.
    """
    scores, truth = as_labelled(log_probs, labels)
    _check_name(metric)
    rows, classes = scores.shape
    if not rows or classes < 2:
        return np.zeros(classes)
    chosen, every_row = scores.argmax(axis=1), np.arange(rows)
    tops = scores[every_row, chosen]

    def line(offsets: Floats, label: int) -> _Line:
        rivals, rival_scores, own = chosen.copy(), tops.copy(), np.flatnonzero(chosen == label)
        others = np.where(np.arange(classes) == label, -np.inf, scores[own] + offsets)
        rivals[own], rival_scores[own] = others.argmax(axis=1), others.max(axis=1)
        points = rival_scores - scores[:, label]  # a row takes this class at any higher offset
        points = np.nextafter(points, np.where(label < rivals, -np.inf, points))  # argmax gives a tie to the first

        def decide(offset: float) -> Ints:
            return np.where(offset > points, label, rivals)

        def settle(offset: float) -> None:
            chosen[:] = decide(offset)
            tops[:] = np.maximum(rival_scores, scores[:, label] + offset)

        # Most rows are nowhere near this class: only as many as could fairly join it are worth trying.
        near = np.sort(points[abs(points) < 1e300])[: 2 * max(int((truth == label).sum()), len(own)) + 1]
        if callable(metric):
            return _Line(near, _one_by_one(lambda offset: metric(truth, decide(offset))), settle)
        return _Line(near, _f1_of_offsets(metric, truth, rivals, points, label, classes), settle)

    return _search(line, np.zeros(classes), greater_is_better)


def _f1_of_offsets(
    name: str, truth: Ints, rivals: Ints, points: Floats, label: int, classes: int
) -> Callable[[Floats], Floats]:
    """Scores offsets of one class, by counting the rows that each takes from their rival classes."""
    hits_without = np.bincount(truth[truth == rivals], minlength=classes)
    mentions_without = np.bincount(truth, minlength=classes) + np.bincount(rivals, minlength=classes)

    def scores(offsets: Floats) -> Floats:
        ascending, rows = np.sort(offsets), np.flatnonzero(points < offsets.max())
        first, rival, true = np.searchsorted(ascending, points[rows], "right"), rivals[rows], truth[rows]

        def moved(to_class: Ints, weights: np.ndarray | None = None) -> np.ndarray:
            counts = np.bincount(first * classes + to_class, weights, len(offsets) * classes).reshape(-1, classes)
            return counts.cumsum(axis=0)[np.searchsorted(ascending, offsets)]

        joined = np.full(len(rows), label)
        hits = hits_without - moved(rival, true == rival) + moved(joined, true == label)
        mentions = mentions_without - moved(rival) + moved(joined)
        if name == "micro_f1":
            return hits.sum(axis=1) / len(truth)
        return (2 * hits / np.maximum(mentions, 1)).sum(axis=1) / (mentions > 0).sum(axis=1)

    return scores


def _check_name(metric: MetricOrName) -> None:
    if not callable(metric) and metric not in ("macro_f1", "micro_f1"):
        raise ValueError(f'metric is {metric!r}. Give a function of (targets, decisions), "macro_f1" or "micro_f1".')


def _one_by_one(score: Callable[[float], float]) -> Callable[[Floats], ArrayLike]:
    return lambda values: [score(value) for value in values]


def _search(line_of: Callable[[Floats, int], _Line], start: Floats, greater_is_better: bool) -> Floats:
    """Changes one setting at a time to lie between two points where a decision turns, coarsely and then finely.

    Of equally good values, the nearest to the start wins, so that nothing moves without a gain.
    """
    best, sign = start.astype(np.float64), -1 if greater_is_better else 1
    for _ in range(_PASSES):
        before = best.copy()
        for place in range(len(best)):
            line = line_of(best, place)
            points = np.unique(line.turning_points)
            between = ((points[1:] + points[:-1]) / 2)[np.diff(points) > 1e-12 * abs(points[1:])]  # not just rounding
            while len(between):
                stride = -(-len(between) // _CANDIDATES)
                trials = np.append(best[place], between[::stride])
                best[place] = trials[np.lexsort((abs(trials - start[place]), sign * np.array(line.scores(trials))))[0]]
                at = int(np.searchsorted(between, best[place]))
                between = between[max(at - stride, 0) : at + stride] if stride > 1 else between[:0]
            line.settle(best[place])
        if len(best) == 1 or (best == before).all():
            break
    return best
