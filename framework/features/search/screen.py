"""Ranks thousands of candidate features by histograms, without training a model.

As in OpenFE (Zhang et al., 2023), a candidate is judged by what it explains of a model's residuals, on more and more
rows while fewer and fewer candidates remain. It is also judged by what it explains of the labels beyond its own
columns, since trees that follow a ratio in small steps leave residuals with hardly any trend along it.
"""

import time
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from framework.features.nesting import most_varied, sums_by

FIRST_ROWS, GROWTH, FINALISTS = 2000, 4, 40
MOST_OUTPUTS = 6
SHRINKAGE = 3.0  # in rows, of each bin's mean
LEAST_SURPRISE = 4.0  # about one useless candidate in a thousand gets so far
OUTLIER = 4.0  # in standard deviations


@dataclass(frozen=True, eq=False)
class Candidate:
    """A feature that might help.

    Args:
        setting: What tells its step to make it, such as a formula.
        bins: Gives (n,) bins, numbered from 0, for the first n rows.
        parents: What it is made of, and must do better than.
        is_interaction: Whether it must do better than all its parents together, and not only the best of them.
    """

    setting: Any
    bins: Callable[[int], np.ndarray]
    parents: tuple["Candidate", ...] = ()
    is_interaction: bool = False


class Screen:
    """Judges candidates on rows that are in random order, so that the first n are a sample.

    Args:
        truth: (n, outputs) the labels as numbers.
        predicted: (n, outputs) a model's out-of-fold predictions of them, or NaN.
        weights: (n,) how much each row counts, or None.
        parts: (n,) from 0. Only rows of different parts are evidence for each other.
    """

    def __init__(self, truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None, parts: np.ndarray) -> None:
        outputs = most_varied(truth, MOST_OUTPUTS)
        aims = np.hstack([np.nan_to_num(truth - predicted)[:, outputs], truth[:, outputs]])
        aims = _standardised(aims) * (1 if weights is None else weights[:, None])
        self.terms = np.vstack([np.ones(len(truth)), _standardised(_standardised(aims).clip(-OUTLIER, OUTLIER)).T])
        self.parts, self.part_count, self.rows = parts, parts.max() + 1, len(parts)
        self._evidence: dict[Hashable, tuple[np.ndarray, float]] = {}

    def best(self, candidates: Iterable[Candidate], seconds: float) -> list[Candidate]:
        """Those that chance does not explain, the best first. It stops when time is up, so give likely ones early."""
        start, rows = time.perf_counter(), self.rows if self.rows < 2 * FIRST_ROWS else FIRST_ROWS
        deadline = start + seconds / (1 if rows == self.rows else 2)
        while True:
            scores: dict[Candidate, np.ndarray] = {}
            for candidate in candidates:
                scores[candidate] = self.surprises(candidate, rows)
                if time.perf_counter() > deadline and len(scores) >= FINALISTS // GROWTH:
                    break
            if rows == self.rows:
                return _in_turns(scores, LEAST_SURPRISE)
            candidates = _in_turns(scores, -np.inf)[: max(len(scores) // GROWTH**2, FINALISTS)]
            rows, deadline = self.rows if self.rows < 2 * GROWTH * rows else GROWTH * rows, start + seconds

    def surprises(self, candidate: Candidate, rows: int) -> np.ndarray:
        """(2,) for the residuals and for the labels: minus the log of the chance that noise explains so much.

        It inverts the bound on the tail of a chi-square of Laurent and Massart (2000), so any numbers of bins compare.
        """
        explained, freedom = self.evidence(candidate, rows)
        by_parents = [max(self.evidence(parent, rows)[0][1], 0) for parent in candidate.parents]
        explained = explained - [0, sum(by_parents) if candidate.is_interaction else max(by_parents, default=0)]
        return np.sign(explained) * (np.sqrt(freedom + 2 * np.abs(explained)) - np.sqrt(freedom)) ** 2 / 4

    def evidence(self, candidate: Candidate, rows: int) -> tuple[np.ndarray, float]:
        """(2,) how well each row agrees with its bin's mean in the other parts, and the degrees of freedom of that."""
        if (candidate, rows) not in self._evidence:
            bins = candidate.bins(rows)
            size = int(bins.max()) + 1
            sums = sums_by(self.parts[:rows] * size + bins, self.terms[:, :rows], self.part_count * size)
            sums = sums.reshape(len(self.terms), self.part_count, size)
            totals = sums.sum(axis=1)
            pairs, shares = totals**2 - np.einsum("tpb,tpb->tb", sums, sums), 1 / (totals[0] + SHRINKAGE)
            explained = (pairs[1:] @ shares).reshape(2, -1)
            self._evidence[candidate, rows] = explained.sum(axis=1), pairs[0] @ shares**2 * explained.shape[1]
        return self._evidence[candidate, rows]


def by_rank(values: np.ndarray, count: int | None = None) -> np.ndarray:
    """(n,) bins of equal size, from the lowest values to the highest and then the missing ones."""
    count = count or min(max(len(values) // 60, 8), 64)
    bins = np.empty(len(values), dtype=np.int64)
    bins[np.argsort(np.fmin(values, np.inf))] = np.arange(len(values)) * count // len(values)  # NaN sorts slowly
    return bins


def _in_turns(scores: dict[Candidate, np.ndarray], least: float) -> list[Candidate]:
    """The best for the residuals, the best for the labels, then the second best of each, and so on."""
    candidates, table = list(scores), np.reshape(list(scores.values()), (-1, 2))
    rankings = [np.argsort(-column, kind="stable")[: (column > least).sum()] for column in table.T]
    return list(dict.fromkeys(candidates[at] for pair in zip_longest(*rankings) for at in pair if at is not None))


def _standardised(values: np.ndarray) -> np.ndarray:
    spread = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)
