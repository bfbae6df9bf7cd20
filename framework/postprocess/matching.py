"""Solves each group on its own, with the exact method that is quickest at its size."""

from contextlib import suppress

import numpy as np
from scipy.optimize import linear_sum_assignment

from .groups import Groups
from .inputs import Floats, Ints
from .prices import Infeasible
from .sweeps import solve_by_sweeps
from .transport import solve_transport

# Giving a class one column per row it may take is quickest while that matrix is small or hardly wider than the scores.
_SMALL_MATRIX = 100_000
_FEW_COLUMNS_PER_CLASS = 4
_WORTH_REDUCING = 30


def solve_groups(scores: Floats, groups: Groups, lower: Ints, upper: Ints) -> tuple[Ints, list[int]]:
    """The best (n,) labels within (groups, k) bounds on the counts, and the groups for which there are none."""
    labels = scores.argmax(axis=1)
    counts = groups.count(labels, scores.shape[1])
    is_unsettled = np.any((counts > upper) | (counts < lower), axis=1)
    if scores.shape[1] == 2 and is_unsettled.any():
        return _solve_binary(scores, groups, lower, upper, counts[:, 1])
    for group, solved in solve_by_sweeps(scores, groups, np.flatnonzero(is_unsettled), lower, upper):
        labels[groups.rows(group)], is_unsettled[group] = solved, False
    if not (unsettled := np.flatnonzero(is_unsettled)).size:
        return labels, []
    # Groups with the same size and bounds share a layout, whose cost would otherwise exceed a small group's solve.
    sizes = groups.sizes[unsettled]
    infeasible = []
    for alike in batches(unsettled, sizes[:, None], lower[unsettled], upper[unsettled]):
        rows = groups.alike_rows(alike)
        solved = _solve_alike(scores, rows, lower[alike[0]], upper[alike[0]])
        labels[rows] = solved
        infeasible += alike[(solved < 0).any(axis=1)].tolist()
    return labels, sorted(infeasible)


def batches(items: Ints, *keys: Ints) -> list[Ints]:
    """Splits `items` into those that agree on every column of the (items, any) `keys`."""
    varying = np.column_stack([key[:, (key != key[0]).any(axis=0)] for key in keys])
    if not varying.shape[1]:
        return [items]
    order = np.lexsort(varying.T)
    return np.split(items[order], np.flatnonzero(np.diff(varying[order], axis=0).any(axis=1)) + 1)


def best_available(scores: Floats, capacity: Ints) -> Ints:
    """The labels of surplus rows: each one's best class, if possible among those that its group may have at all."""
    possible = np.where(capacity > 0, scores, -np.inf)
    return np.where(possible.max(axis=-1) > -np.inf, possible.argmax(axis=-1), scores.argmax(axis=-1))


def find_surplus(scores: Floats, room: Ints, fallback: Ints) -> tuple[Ints, Ints]:
    """One group's best labels when as few rows as possible take their `fallback` outside `room`, and those rows."""
    rows, classes = scores.shape

    def solve(inside: Floats, outside: Floats, surplus: int) -> Ints:
        widened, upper = np.column_stack([inside, outside]), np.append(room, surplus)
        return _solve_alike(widened, np.arange(rows)[None], np.zeros_like(upper), upper)[0]

    fewest = rows - room.sum()
    if scores.min() == -np.inf:
        fewest = (solve(np.where(scores > -np.inf, 0, -np.inf), np.full(rows, -1.0), rows) == classes).sum()
    labels = solve(scores, scores[np.arange(rows), fallback], fewest)
    return np.where(labels == classes, fallback, labels), np.flatnonzero(labels == classes)


def _solve_binary(scores: Floats, groups: Groups, lower: Ints, upper: Ints, ones: Ints) -> tuple[Ints, list[int]]:
    """Class 1 goes to each group's rows that prefer it most: as near to `ones` of them as the bounds allow."""
    forbidden = [np.bincount(groups.codes[column == -np.inf], minlength=len(groups)) for column in scores.T]
    fewest = np.maximum.reduce([lower[:, 1], groups.sizes - upper[:, 0], forbidden[0]])
    most = np.minimum.reduce([upper[:, 1], groups.sizes - lower[:, 0], groups.sizes - forbidden[1]])
    order = np.lexsort((np.subtract(*scores.T, dtype=np.float64), groups.codes))
    labels = np.empty(len(scores), np.intp)
    labels[order] = np.arange(len(scores)) < (groups.starts + ones.clip(fewest, most)).repeat(groups.sizes)
    return np.where((fewest > most)[groups.codes], -1, labels), np.flatnonzero(fewest > most).tolist()


def _solve_alike(scores: Floats, rows: Ints, lower: Ints, upper: Ints) -> Ints:
    """Labels for (groups, size) `rows` that share (k,) bounds; -1 throughout a group that has none."""
    size, classes = rows.shape[1], scores.shape[1]
    labels = np.full(rows.shape, -1)
    upper = np.minimum(upper, size - lower.sum() + lower)
    slots = int(upper.sum())
    if slots < size or lower.sum() > size:
        return labels
    height = slots if lower.any() else size
    if height * slots > max(_SMALL_MATRIX, _FEW_COLUMNS_PER_CLASS * size * classes):
        for group, members in enumerate(rows):
            with suppress(Infeasible):
                labels[group] = solve_transport(scores.take(members, axis=0), lower, upper)
        return labels

    slot_class = np.arange(classes).repeat(upper)
    # Filler rows take the slots left over, but none that a lower bound reserves for real rows.
    reserved = np.arange(slots) - (np.cumsum(upper) - upper)[slot_class] < lower[slot_class]
    chunk = _SMALL_MATRIX // (height * slots) + 1
    costs = np.empty((min(chunk, len(rows)), height, slots))
    for start in range(0, len(rows), chunk):
        block = scores.take(rows[start : start + chunk], axis=0)
        costs[:, size:] = np.where(reserved, np.inf, 0)
        np.negative(block if (upper == 1).all() else block.take(slot_class, axis=2), out=costs[: len(block), :size])
        if height == slots > _WORTH_REDUCING:
            _reduce(costs[: len(block)])
        for group, cost in enumerate(costs[: len(block)], start):
            try:
                labels[group] = linear_sum_assignment(cost)[1][:size]
            except ValueError:  # forbidden cells leave no complete matching
                continue
    return np.append(slot_class, -1)[labels]


def _reduce(costs: Floats) -> None:
    """Shifts each column of square matrices to a least cost of 0, which keeps the optimum and shortens the search."""
    least = costs.min(axis=1, keepdims=True)
    costs -= np.where(least < np.inf, least, 0)
