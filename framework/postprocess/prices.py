"""One price per class, such that rows which each take their best class, less its price, nearly meet the bounds.

The prices only give the exact solvers a short way to go: no result depends on how good they are.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from .inputs import Floats, Ints

Demand = Callable[[Floats], tuple[float, Floats]]  # change of prices -> the rows' total value, rows per class

_COOLING = 5.0
_REACH = 8.0  # in temperatures: how far prices move in a round, and how near a second class keeps a row undecided
_MAX_ROUNDS = 60
_SAMPLE = 2000


class Infeasible(Exception):
    """No labelling meets the bounds. `classes` are among those that cannot be served."""

    def __init__(self, classes: np.ndarray) -> None:
        self.classes: list[int] = classes.tolist()


def move_prices(
    demand: Demand,
    prices: Floats,
    lower: np.ndarray,
    upper: np.ndarray,
    *,
    reach: float,
    slack: float,
    calls: int,
    curvature: float,
) -> Floats:
    """The change of prices, at most `reach`, that minimises the dual, until classes are within `slack` rows.

    `curvature` guesses how many rows a class loses per unit of its price.
    A price is a charge less a subsidy: a charged class must end at its upper bound, a subsidised one at its lower.
    """

    def dual(change: Floats) -> tuple[float, Floats]:
        charge, subsidy = change.reshape(2, -1) / weight
        value, counts = demand(charge - subsidy)
        gradient = np.concatenate([upper - counts, counts - lower])
        return value + float(upper @ charge - lower @ subsidy), gradient / weight

    weight = np.sqrt(max(curvature, 1.0))  # L-BFGS-B's first step assumes a curvature of 1
    signed = np.concatenate([prices, -prices])
    bounds = np.column_stack([np.maximum(signed + side, 0) - np.maximum(signed, 0) for side in (-reach, reach)])
    options = {"gtol": slack / weight, "ftol": 0, "maxfun": calls, "maxcor": 20, "maxls": 10}
    result = minimize(dual, np.zeros(len(signed)), jac=True, method="L-BFGS-B", bounds=bounds * weight, options=options)
    charge, subsidy = result.x.reshape(2, -1) / weight
    return charge - subsidy


def typical_gap(scores: Floats) -> float:
    """The usual lead of a row's best class over its next lower one: the scale on which prices matter."""
    sample = scores[:: len(scores) // _SAMPLE + 1]
    behind = sample.max(axis=1, keepdims=True) - sample
    gaps = np.where(behind > 0, behind, np.inf).min(axis=1)
    return float(np.quantile(gaps[gaps < np.inf], 0.6)) if (gaps < np.inf).any() else 1.0


def rounding_error(scores: Floats) -> float:
    """Differences of scores that are closer than this count as tied."""
    sample = scores[:: len(scores) // _SAMPLE + 1]
    return 1e-13 * (float(np.median(abs(sample.max(axis=1)))) + min(typical_gap(scores), 1.0))


def anneal_prices(scores: Floats, lower: Ints, upper: Ints) -> Floats:
    """(k,) prices for (n, k) scores, from a softened problem whose temperature falls round by round.

    Softening carries the search across ties, where adjusting one price at a time stalls. Rows that are decided
    leave the search, so the later rounds cost almost nothing.
    """
    classes = scores.shape[1]
    everything = np.ascontiguousarray(scores.T)
    prices, temperature, tie = np.zeros(classes), typical_gap(scores) / 2, rounding_error(scores)
    undecided, decided = everything, np.zeros(classes, np.intp)
    overshoots, warmer_prices = 0, None
    for _ in range(_MAX_ROUNDS):
        before = undecided, decided
        kernel = _kernel(undecided, prices, temperature)
        contested = kernel.sum(axis=0) > 1 + np.exp(-_REACH)
        if contested.mean() < 0.8:
            decided = decided + np.rint(np.einsum("kn,n->k", kernel, (~contested).astype(np.float32))).astype(np.intp)
            undecided, kernel = undecided.compress(contested, axis=1), kernel.compress(contested, axis=1)
        per_class = kernel.shape[1] / classes
        change = move_prices(
            _soft_demand(kernel),
            prices / temperature,
            lower - decided,
            upper - decided,
            reach=_REACH,
            slack=max(0.3, 0.002 * per_class),
            calls=60,
            curvature=per_class,
        )
        prices = prices + change * temperature
        if np.ptp(change) <= 0.99 * _REACH:
            margins = _distinct_margins(undecided, kernel, tie)
            if temperature < tie or len(margins) <= 2 * classes + 20:
                return _snap(prices, margins, 2 * temperature)
            # Around ties, prices drift in step with the temperature.
            drift = 0 if warmer_prices is None else (prices - warmer_prices) * (prices != 0) / _COOLING
            warmer_prices, prices, temperature, overshoots = prices, prices + drift, temperature / _COOLING, 0
        elif warmer_prices is not None and overshoots < 3:  # rows that this round took as decided may not be
            (undecided, decided), overshoots = before, overshoots + 1
        else:
            _check_room(everything, prices, lower, upper)
            undecided, decided = everything, np.zeros(classes, np.intp)
            temperature, warmer_prices = temperature * 3, None
    return prices


def _kernel(scores: Floats, prices: Floats, temperature: float) -> Floats:
    """(k, n) float32 odds of each class against the row's best."""
    kernel = np.empty(scores.shape, np.float32)
    width = max(64, 50_000 // len(scores))  # blocks that stay in the cache
    for start in range(0, scores.shape[1], width):
        block = scores[:, start : start + width] - prices[:, None]
        block -= block.max(axis=0)
        np.maximum(block, -30 * temperature, out=block)  # keeps clear of denormal numbers, which are slow
        np.multiply(block, 1 / temperature, out=kernel[:, start : start + width], casting="same_kind")
    return np.exp(kernel, out=kernel)


def _soft_demand(kernel: Floats) -> Demand:
    # Not BLAS: NumPy's threads and those that SciPy's optimiser wakes would spin against each other.
    def demand(change: Floats) -> tuple[float, Floats]:
        appeal = np.exp(-change)
        totals = np.einsum("k,kn->n", appeal.astype(np.float32), kernel)
        return float(np.log(totals).sum(dtype=np.float64)), appeal * np.einsum("kn,n->k", kernel, 1 / totals)

    return demand


def _distinct_margins(scores: Floats, kernel: Floats, tie: float) -> Floats:
    """The undecided rows' margins, from a sample. The exact solver moves all rows with the same one at once."""
    stride = kernel.shape[1] // max(_SAMPLE // 4, 6 * len(kernel)) + 1
    scores, kernel = scores[:, ::stride], kernel[:, ::stride]
    margins = scores[kernel.argmax(axis=0), np.arange(kernel.shape[1])] - scores
    ascending = np.sort(margins[kernel > np.exp(-_REACH)])
    return ascending[np.diff(ascending, prepend=-np.inf) > tie]


def _snap(prices: Floats, margins: Floats, radius: float) -> Floats:
    """Moves prices onto a margin nearby, so that rows which tie in the end tie from the start."""
    targets = np.concatenate([[0], margins, -margins])
    nearest = np.array([targets[abs(targets - price).argmin()] for price in prices])
    return np.where(abs(prices - nearest) < radius, nearest, prices)


def _check_room(scores: Floats, prices: Floats, lower: Ints, upper: Ints) -> None:
    """Prices run away when forbidden cells trap too many rows in the dearest classes (Hall's condition)."""
    if scores.min() > -np.inf:
        return
    dearest = np.argsort(-prices)
    trapped = np.ones(scores.shape[1], bool)
    for rank in range(len(prices) - 1, 0, -1):
        trapped &= scores[dearest[rank]] == -np.inf
        if trapped.sum() > upper[dearest[:rank]].sum():
            raise Infeasible(np.sort(dearest[:rank]))
        if (~trapped).sum() < lower[dearest[rank:]].sum():
            raise Infeasible(np.sort(dearest[rank:]))
