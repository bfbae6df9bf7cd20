"""What the entries show. `sign` is 1 if a greater score is better and otherwise -1, so that a gain is positive."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from benchmarks.arena.entries import Entry

NORMAL_95 = 1.96


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def paired_gain(ours: Entry, theirs: Entry, sign: int) -> Estimate:
    """How much better our test score is. Both are scored on the same resamples, so the rows' luck cancels."""
    if ours.answers != theirs.answers:
        raise ValueError("Two entries of a set were scored on different answers. Run both on the same files.")
    low, high = np.percentile(sign * (ours.resampled - theirs.resampled), [2.5, 97.5])
    return Estimate(sign * (ours.test - theirs.test), float(low), float(high))


def flattery(entry: Entry, sign: int) -> float:
    """How much better the out-of-fold score is than the test's, in standard errors of that difference."""
    error = np.hypot(entry.resampled.std(ddof=1), _out_of_fold_error(entry))
    gap = sign * (entry.out_of_fold - entry.test)
    return float(gap / max(error, np.finfo(float).eps))


def mean_flattery(values: Sequence[float]) -> Estimate:
    """Of one value for each set. They are independent, and each has a standard error of 1."""
    return _around(float(np.mean(values)), 1 / np.sqrt(len(values)))


def gain_over_chance(entry: Entry, sign: int) -> Estimate:
    """How much better the out-of-fold score is than that of the best constant."""
    return _around(sign * (entry.out_of_fold - entry.chance), _out_of_fold_error(entry))


def mean_ranks(scores: np.ndarray) -> np.ndarray:
    """(sets, entrants) where greater is better -> (entrants,) with 1 for the best. Ties share their ranks."""
    return rankdata(-scores, axis=1).mean(axis=0)


def _out_of_fold_error(entry: Entry) -> float:
    """The test score's standard error, had the test as many rows as training."""
    return float(entry.resampled.std(ddof=1) * np.sqrt(entry.test_rows / entry.training_rows))


def _around(value: float, error: float) -> Estimate:
    return Estimate(value, value - NORMAL_95 * error, value + NORMAL_95 * error)
