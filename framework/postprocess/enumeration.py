"""Exact marginals of small groups: every labelling is a path through a layered graph, summed forward and back.

With few classes, a layer is a row and a state is the count of each class so far. With few rows, a layer is a
class and a state is the set of rows labelled so far.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from math import comb, prod

import numpy as np
from scipy.sparse import csr_array
from scipy.special import log_softmax, softmax

from .inputs import Floats, Ints

_IMPOSSIBLE = -1e200  # stands in for -inf, which would give NaN when multiplied by 0
_CELLS_AT_ONCE = 300_000


def count_edges(upper: Ints) -> int:
    """The size of the graph of `by_counts`."""
    return prod((upper + 1).tolist()) * len(upper)


def subset_edges(rows: int, upper: Ints) -> float:
    """The size of the graph of `by_subsets`."""
    if rows > 30:
        return np.inf
    most = min(rows, int(upper.max()))
    return len(upper) * sum(comb(rows, taken) * 2 ** (rows - taken) for taken in range(most + 1))


def by_counts(scores: Floats, lower: Ints, upper: Ints) -> Floats:
    """Marginals of (groups, rows, k) scores, given (k,) bounds on each group's counts."""
    strides = np.cumprod(upper + 1) // (upper + 1)
    counts = np.arange(prod(upper + 1))[:, None] // strides % (upper + 1)
    depth = counts.sum(axis=1)
    levels = np.split(np.argsort(depth, kind="stable"), np.cumsum(np.bincount(depth))[:-1])[: scores.shape[1] + 1]
    layers = []
    for here, there in pairwise(levels):
        source, label = np.nonzero(counts[here] < upper)
        target = np.searchsorted(there, here[source] + strides[label])
        layers.append(_Layer(_Index(source, len(here)), _Index(target, len(there)), _Index(label, len(upper))))
    ends = (counts[levels[-1]] - lower).min(axis=1) >= 0
    return _in_chunks(
        scores, layers, lambda chunk: _posteriors(layers, chunk.transpose(1, 2, 0), ends).transpose(2, 0, 1)
    )


def by_subsets(scores: Floats, lower: Ints, upper: Ints, parts: Ints | None = None, room: Ints | None = None) -> Floats:
    """As `by_counts`. If the rows fall into (rows,) `parts`, each of those also keeps within (parts, k) `room`."""
    rows, classes = scores.shape[1:]
    subsets, layer = _subset_layer(rows, min(rows, int(upper.max())))
    sizes = subsets.sum(axis=1)[:, None]
    allowed = (lower <= sizes) & (sizes <= upper)
    if parts is not None and room is not None:
        for part in np.unique(parts):
            allowed &= subsets[:, parts == part].sum(axis=1)[:, None] <= room[part]
    barred = np.where(allowed, 0, _IMPOSSIBLE).T[:, :, None]
    layers, ends = [layer] * classes, np.arange(2**rows) == 2**rows - 1

    def solve(chunk: Floats) -> Floats:
        weights = subsets @ np.ascontiguousarray(chunk.T) + barred
        return (subsets.T @ _posteriors(layers, weights, ends)).T

    return _in_chunks(scores, layers, solve)


class _Index:
    """Each edge's position among `size` things, and sums over the edges that share one."""

    def __init__(self, positions: Ints, size: int) -> None:
        self.positions, self.size = positions, size
        edges = len(positions)
        self.matrix = csr_array((np.ones(edges), positions, np.arange(edges + 1)), shape=(edges, size)).T

    def total(self, values: Floats, log: bool) -> Floats:
        if not log:
            return self.matrix @ values
        top = np.full((values.shape[1], self.size), -np.inf)
        for highest, column in zip(top, values.T, strict=True):
            np.maximum.at(highest, self.positions, column)
        shift = top.T.clip(min=_IMPOSSIBLE)
        return shift + np.log((self.matrix @ np.exp(values - shift[self.positions])).clip(min=1))


@dataclass(frozen=True)
class _Layer:
    source: _Index
    target: _Index
    choice: _Index


@lru_cache(maxsize=8)
def _subset_layer(rows: int, most: int) -> tuple[Floats, _Layer]:
    """The (choices, rows) sets of at most `most` rows, and the edges that add each to a state without them."""
    states = np.arange(2**rows)
    masks = states[np.bitwise_count(states) <= most]
    sources: list[Ints] = [states[states & mask == 0] for mask in masks]
    source, choice = np.concatenate(sources), np.arange(len(masks)).repeat([len(each) for each in sources])
    layer = _Layer(_Index(source, 2**rows), _Index(source | masks[choice], 2**rows), _Index(choice, len(masks)))
    return (masks[:, None] >> np.arange(rows) & 1).astype(np.float64), layer


def _in_chunks(scores: Floats, layers: list[_Layer], solve: Callable[[Floats], Floats]) -> Floats:
    normalised = log_softmax(scores, axis=2).clip(min=_IMPOSSIBLE)
    size = _CELLS_AT_ONCE // max(max(len(layer.source.positions) for layer in layers), scores[0].size) + 1
    return np.concatenate([solve(normalised[start : start + size]) for start in range(0, len(scores), size)])


def _posteriors(layers: list[_Layer], log_weights: Floats, ends: np.ndarray, log: bool = False) -> Floats:
    """The probability of each choice, from (layers, choices, groups) weights of paths from state 0 to any of `ends`."""
    weights, times = (log_weights, np.add) if log else (np.exp(log_weights), np.multiply)
    one, zero = (0.0, _IMPOSSIBLE) if log else (1.0, 0.0)
    forward = [np.where(np.arange(layers[0].source.size)[:, None] == 0, one, zero)]
    for layer, weight in zip(layers[:-1], weights, strict=False):
        arriving = times(forward[-1][layer.source.positions], weight[layer.choice.positions])
        forward.append(layer.target.total(arriving, log))
    backward, mass = np.where(ends[:, None], one, zero), np.empty(weights.shape)
    for place, layer in reversed(list(enumerate(layers))):
        leaving = times(backward[layer.target.positions], weights[place][layer.choice.positions])
        mass[place] = layer.choice.total(times(forward[place][layer.source.positions], leaving), log)
        backward = layer.source.total(leaving, log)
    if log:
        return softmax(mass, axis=1)
    mass /= backward[0].clip(min=1e-250)
    if (underflowed := backward[0] < 1e-250).any():  # logarithms are several times slower, so they come second
        mass[:, :, underflowed] = _posteriors(layers, log_weights[:, :, underflowed], ends, log=True)
    return mass
