"""Prices for many middling groups at once, where solving each alone would be mostly set-up.

A sweep gives each class in turn the price at which its count fits. If all counts then fit, the labels are optimal.
"""

from collections.abc import Iterator

import numpy as np

from .groups import Groups
from .inputs import Floats, Ints
from .transport import planned_counts, solve_transport

_SWEEPS = 6
_CELLS_AT_ONCE = 200_000
# Outside these limits, another method is quicker.
_FEWEST_GROUPS, _FEWEST_ROWS, _FEWEST_ROWS_PER_CLASS, _MOST_CELLS = 4, 64, 8, 30_000


def solve_by_sweeps(
    scores: Floats, groups: Groups, chosen: Ints, lower: Ints, upper: Ints
) -> Iterator[tuple[int, Ints]]:
    """Those of the `chosen` groups that sweeps suit and bring near their (groups, k) bounds, with their best labels."""
    sizes, classes = groups.sizes[chosen], scores.shape[1]
    chosen = chosen[(sizes >= max(_FEWEST_ROWS, _FEWEST_ROWS_PER_CLASS * classes)) & (sizes * classes <= _MOST_CELLS)]
    sizes = groups.sizes[chosen]
    chosen = chosen[(lower[chosen].sum(axis=1) <= sizes) & (sizes <= upper[chosen].sum(axis=1))]
    if len(chosen) < _FEWEST_GROUPS or scores.min() == -np.inf:
        return
    chosen = chosen[np.argsort(-groups.sizes[chosen], kind="stable")]
    while len(chosen):
        longest = groups.sizes[chosen[0]]
        batch, chosen = np.split(chosen, [_CELLS_AT_ONCE // (longest * classes) + 1])
        sizes = groups.sizes[batch]
        rows = groups.order[groups.starts[batch, None] + np.arange(longest).clip(max=sizes[:, None] - 1)]
        block = np.ascontiguousarray(scores[rows].transpose(2, 0, 1), np.float64)
        prices = _swept_prices(block, sizes, lower[batch], upper[batch])
        best = (block - prices[:, :, None]).argmax(axis=0)
        for group, group_prices, size, labels in zip(batch, prices.T, sizes, best, strict=True):
            counts = np.bincount(labels[:size], minlength=classes)
            misplaced = abs(counts - planned_counts(counts, group_prices, lower[group], upper[group])).sum()
            if not misplaced:
                yield group, labels[:size]
            elif misplaced <= 2 * classes:
                yield group, solve_transport(scores[groups.rows(group)], lower[group], upper[group], group_prices)


def _swept_prices(block: Floats, sizes: Ints, lower: Ints, upper: Ints) -> Floats:
    """(k, groups) prices for (k, groups, rows) scores, of which each group's first `sizes` rows are real."""
    classes, count, longest = block.shape
    prices, every_group = np.zeros((classes, count)), np.arange(count)
    padding = np.where(np.arange(longest) < sizes[:, None], -np.inf, np.inf)  # a rival that no class beats
    for _ in range(_SWEEPS):
        later = [padding]  # each row's best among the classes after this one, and `earlier` among those before
        for label in range(classes - 1, 0, -1):
            later.append(np.maximum(later[-1], block[label] - prices[label, :, None]))
        earlier = padding
        for label in range(classes):
            handicaps = np.maximum(earlier, later.pop()) - block[label]  # a row takes the class if price < -handicap
            handicaps.sort(axis=1)
            unpriced = (handicaps < 0).sum(axis=1)
            wanted = unpriced.clip(lower[:, label], upper[:, label])
            last_in, first_out = (handicaps[every_group, at.clip(0, sizes - 1)] for at in (wanted - 1, wanted))
            middle = (last_in - (wanted == 0) + first_out + (wanted == sizes)) / 2
            prices[label] = np.where(wanted == unpriced, 0, -middle)
            earlier = np.maximum(earlier, block[label] - prices[label, :, None])
    return prices
