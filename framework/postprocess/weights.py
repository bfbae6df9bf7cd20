"""Fits blend weights: by gradient on a smooth loss, then by hill climbing on any other metric."""

from collections.abc import Callable, Sequence
from itertools import compress, product
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import softmax

from .blending import scaled_ranks
from .inputs import LOG_OF_ZERO, Floats, Metric, as_labels, as_members, as_targets, as_values

Loss = Callable[[Floats], tuple[float, Floats]]  # weights -> value, gradient

_HOPELESS = 1e6  # times the best squared error
_SMALLEST_PROBABILITY = 1e-15
_STEPS = (1.0, 0.5, 0.25, 0.12, 0.06, 0.03, 0.015)
_PASSES_PER_STEP = 4


def fit_blend_weights(
    predictions: Sequence[ArrayLike],
    targets: ArrayLike,
    metric: Metric | None = None,
    *,
    greater_is_better: bool = False,
    mean: Literal["log", "probability", "rank"] = "log",
    method: Literal["auto", "smooth", "hill"] = "auto",
    shrinkage: float = 0.0,
) -> Floats:
    """(m,) non-negative weights that sum to 1, for m out-of-fold predictions of shape (n, k).

    The predictions are log-probabilities for `mean="log"`, and otherwise probabilities or regression values.
    `metric(targets, blended)` receives probabilities, values or ranks. Without one, the loss is log loss for
    integer targets and squared error for float ones. "smooth" follows the gradient; "hill" moves weight between
    models and suits step metrics, on whose plateaus it prefers the better default loss; "auto" is "smooth"
    without a metric and "hill" with one. `shrinkage` times the sum of the squared weights is added to the rows' total
    loss, which draws the weights of few rows towards equal ones.
    """
    if mean not in ("log", "probability", "rank") or method not in ("auto", "smooth", "hill"):
        raise ValueError(f"Got {mean=}, {method=}. mean is log, probability or rank; method is auto, smooth or hill.")
    if shrinkage < 0:
        raise ValueError(f"Got {shrinkage=}. Give 0 or more.")
    members = as_members(predictions, log=mean == "log")
    truth = as_targets(targets, next(iter(predictions)))
    equal = np.full(len(members), 1 / len(members))
    if len(members) == 1 or not len(truth):
        return equal
    if mean == "rank":
        members = [scaled_ranks(member) for member in members]

    loss = _geometric_log_loss(members, truth) if mean == "log" else _arithmetic_loss(members, truth, mean == "rank")
    if metric is None and mean == "probability" and truth.dtype.kind == "f":
        errors = np.array([loss(alone)[0] for alone in np.eye(len(members))])
        if not (is_sane := errors <= _HOPELESS * errors.min()).all():  # such an error would hide all the others
            equal[is_sane] = fit_blend_weights(
                list(compress(members, is_sane)), truth, mean=mean, method=method, shrinkage=shrinkage
            )
            return equal * is_sane
    loss = _shrunk(loss, shrinkage / len(truth)) if shrinkage else loss
    weights = equal if method == "hill" and metric is None else _descend(loss, equal, gradient=True)
    if metric is None:
        return _climb(lambda w: loss(w)[0], np.eye(len(members)), loss, weights) if method == "hill" else weights

    stacked = np.empty((len(members), *members[0].T.shape))  # class-major, on which a softmax is several times quicker
    for layer, member in zip(stacked, members, strict=True):
        layer[:] = np.where(member == -np.inf, LOG_OF_ZERO, member).T

    def error(blended: Floats) -> float:
        value = float(metric(truth, np.ascontiguousarray((softmax(blended, axis=0) if mean == "log" else blended).T)))
        return -value if greater_is_better else value

    if np.isnan(error(np.tensordot(weights, stacked, axes=1))):
        raise ValueError("metric returned NaN on the blend. Check that it is defined on these targets.")
    if method == "smooth":
        return _descend(lambda w: error(np.tensordot(w, stacked, axes=1)), weights, gradient=False)
    return _climb(error, stacked, loss, weights)


def _shrunk(loss: Loss, strength: float) -> Loss:
    def penalised(weights: Floats) -> tuple[float, Floats]:
        value, gradient = loss(weights)
        return value + strength * float(weights @ weights), gradient + 2 * strength * weights

    return penalised


def _geometric_log_loss(members: list[Floats], targets: np.ndarray) -> Loss:
    rows, classes = members[0].shape
    labels = as_labels(targets, rows, classes, "targets")
    # Class-major float32 makes the softmax a few contiguous passes, and halves the memory that each step reads.
    stacked = np.empty((len(members), classes, rows), np.float32)
    for layer, member in zip(stacked, members, strict=True):
        layer[:] = member.T
        layer -= layer[labels, np.arange(rows)].clip(min=layer.max(axis=0) + LOG_OF_ZERO)
        np.maximum(layer, LOG_OF_ZERO, out=layer)
        layer[labels, np.arange(rows)] = 0
    flat = stacked.reshape(len(members), -1)

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = (weights.astype(np.float32) @ flat).reshape(classes, rows)  # log-odds against the true class
        highest = odds.max(axis=0)
        odds -= highest
        np.exp(odds, out=odds)
        total = odds.sum(axis=0)
        odds /= total
        value = np.mean(np.log(total) + highest, dtype=np.float64)
        return float(value), (flat @ odds.ravel()).astype(np.float64) / rows

    return loss


def _arithmetic_loss(members: list[Floats], targets: np.ndarray, ranked: bool) -> Loss:
    shape, discrete = members[0].shape, targets.dtype.kind in "biu"
    if targets.size != members[0].size:
        labels = as_labels(targets, shape[0], shape[-1], "targets")
        if not ranked:
            return _mixture_log_loss(np.stack([member[np.arange(shape[0]), labels] for member in members]))
        targets = np.eye(shape[1])[labels]
    truth = as_values(targets, "targets").ravel()
    flat = np.stack([member.ravel() for member in members], dtype=np.float64)
    if discrete and not ranked and np.isin(truth, (0, 1)).all() and flat.min() >= 0 and flat.max() <= 1:
        return _mixture_log_loss(np.where(truth == 1, flat, 1 - flat))
    flat -= truth
    gram = flat @ flat.T
    # The optimiser's tolerance is absolute, and targets have any scale. It fails if any model's loss is huge.
    gram /= max(gram.diagonal().min(), 1e-4 * gram.diagonal().max()) or 1
    return lambda weights: (float(weights @ gram @ weights), 2 * gram @ weights)


def _mixture_log_loss(likelihoods: Floats) -> Loss:
    """Log loss from each model's (m, n) probabilities of the true class."""
    floored = np.maximum(likelihoods, _SMALLEST_PROBABILITY, dtype=np.float64)

    def loss(weights: Floats) -> tuple[float, Floats]:
        mixed = np.maximum(weights @ floored, _SMALLEST_PROBABILITY)
        return float(-np.log(mixed).mean()), floored @ (-1 / mixed) / len(mixed)

    return loss


def _descend(objective: Callable[[Floats], Any], start: Floats, *, gradient: bool) -> Floats:
    def value(weights: Floats) -> float:
        return objective(weights)[0] if gradient else objective(weights)

    result = minimize(
        objective,
        start,
        jac=gradient,
        method="SLSQP",
        bounds=[(0, 1)] * len(start),
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1, "jac": np.ones_like},
        options={"ftol": 1e-8, "maxiter": 200},
    )
    weights = np.where(result.x > 1e-9, result.x, 0)
    return min(weights / weights.sum(), start, key=value) if weights.any() else start


def _climb(error: Callable[[Floats], float], members: Floats, tie_break: Loss, start: Floats) -> Floats:
    """Moves weight to and from one model at a time, in shrinking steps. The first step tries each model alone.

    `error` takes the weighted sum of `members`. A trial updates that sum, so its cost does not grow with their number.
    """
    best, blended = start, np.tensordot(start, members, axes=1)
    best_rank = error(blended), tie_break(start)[0]
    for step in _STEPS:
        for _ in range(_PASSES_PER_STEP):
            before = best
            for member, towards in product(range(len(start)), (True, False)):
                kept, added = (1 - step, step) if towards else (1, -min(step, best[member]))
                if kept + added < 1e-9 or abs(added) * (1 - best[member]) < 1e-8:
                    continue
                mixed = (kept * blended + added * members[member]) / (kept + added)
                if (trial_error := error(mixed)) > best_rank[0]:
                    continue
                trial = kept * best + added * (np.arange(len(best)) == member)
                trial /= trial.sum()
                if (rank := (trial_error, tie_break(trial)[0])) < best_rank:
                    best, blended, best_rank = trial, mixed, rank
            if best is before:
                break
    return best
