"""Weighted means of several models' predictions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax

from .inputs import Floats, as_members, as_values


def blend_log_probs(predictions: Sequence[ArrayLike], weights: ArrayLike | None = None) -> Floats:
    """The weighted geometric mean of (n, k) log-probabilities or logits, as (n, k) normalised log-probabilities.

    A class that a model with positive weight forbids (-inf) stays forbidden.
    """
    blended = _weighted_mean(as_members(predictions, log=True), weights)
    if not blended.size:
        return blended
    if (empty := np.flatnonzero(blended.max(axis=1) == -np.inf)).size:
        raise ValueError(
            f"Between them, the models forbid every class in row {empty[0]}. "
            "If those cells are probabilities that underflowed to 0, convert them with to_log_probs."
        )
    return log_softmax(blended, axis=1)


def blend_probs(predictions: Sequence[ArrayLike], weights: ArrayLike | None = None) -> Floats:
    """The weighted arithmetic mean of probabilities or regression values, (n,) or (n, k)."""
    return _weighted_mean(as_members(predictions, log=False), weights)


def blend_ranks(predictions: Sequence[ArrayLike], weights: ArrayLike | None = None) -> Floats:
    """The weighted mean of each column's ranks, in (0, 1), for metrics that only see order, such as AUC."""
    return _weighted_mean([scaled_ranks(member) for member in as_members(predictions, log=False)], weights)


def scaled_ranks(values: Floats) -> Floats:
    """Each column's ranks over n + 1; ties share their mean rank."""
    from scipy.stats import rankdata  # importing scipy.stats takes longer than the rest of the package

    return rankdata(values, axis=0) / (len(values) + 1)


def _weighted_mean(members: list[Floats], weights: ArrayLike | None) -> Floats:
    shares = np.ones(len(members)) if weights is None else as_values(weights, "weights").astype(np.float64)
    if shares.shape != (len(members),) or (shares < 0).any() or not shares.any():
        raise ValueError(
            f"weights is {shares.tolist()}. Give {len(members)} non-negative numbers, one per model, not all 0."
        )
    mean = np.zeros(members[0].shape)
    for member, share in zip(members, shares / shares.sum(), strict=True):
        if share:  # 0 * -inf would be NaN
            mean += share * member
    return mean
