"""Per-group capacities and overall quotas, solved together and exactly.

Class prices stand in for the quotas while each group is solved alone. A minimum-cost flow (rows -> a group's
class -> the class -> a sink) over the nearly tied cells then moves the last rows.
"""

import numpy as np

from .flow import Network
from .groups import Groups
from .inputs import Floats, Ints
from .matching import solve_groups
from .prices import Infeasible, move_prices, rounding_error, typical_gap
from .transport import planned_counts

_PRICE_TRIALS = 40
_FAR = 50  # typical gaps


def solve_coupled(scores: Floats, groups: Groups, room: Ints, lower: Ints, upper: Ints, labels: Ints) -> Ints:
    """The best labels within (groups, k) `room` and (k,) overall bounds, from the best `labels` within `room` alone."""
    room = np.minimum(room, groups.sizes[:, None])
    if (short := np.flatnonzero(room.sum(axis=0) < lower)).size:
        raise Infeasible(short)
    scores = np.where(room[groups.codes] > 0, scores, -np.inf).astype(np.float64, copy=False)
    prices, labels = _search_prices(scores, groups, room, lower, upper, labels)
    if _misplaced(labels, prices, lower, upper) > 20 * len(prices) + 200:
        # If the quotas are impossible, a flow without costs shows it at once instead of a few rows at a time.
        _settle(np.where(scores > -np.inf, 0, -np.inf), groups, room, lower, upper, np.zeros_like(prices), labels)
    return _settle(scores, groups, room, lower, upper, prices, labels)


def _misplaced(labels: Ints, prices: Floats, lower: Ints, upper: Ints) -> int:
    counts = np.bincount(labels, minlength=len(prices))
    return int(abs(counts - planned_counts(counts, prices, lower, upper)).sum())


def _search_prices(
    scores: Floats, groups: Groups, room: Ints, lower: Ints, upper: Ints, labels: Ints
) -> tuple[Floats, Ints]:
    rows, classes = scores.shape
    unit, moved = typical_gap(scores), np.inf
    start: Floats = np.zeros(classes)
    best: tuple[float, Floats, Ints] = (np.inf, start, labels)

    def demand(change: Floats) -> tuple[float, Floats]:
        nonlocal best
        prices = start + change
        priced = scores - prices * unit
        chosen = solve_groups(priced, groups, np.broadcast_to(0, room.shape), room)[0] if change.any() else labels
        value = float(priced[np.arange(rows), chosen].sum()) / unit
        if (dual := value + float(np.where(prices > 0, upper, lower) @ prices)) < best[0]:
            best = (dual, prices, chosen)
        return value, np.bincount(chosen, minlength=classes).astype(np.float64)

    # A class that needs rows of probability 0 has a price so far off that finding it uses up a search.
    for _ in range(3):
        if _misplaced(labels, start, lower, upper) <= 20 or moved < _FAR:
            break
        move_prices(demand, start, lower, upper, reach=1e4, slack=2, calls=_PRICE_TRIALS, curvature=rows / classes)
        moved, (_, start, labels) = float(abs(best[1] - start).max()), best
    return start * unit, labels


def _settle(scores: Floats, groups: Groups, room: Ints, lower: Ints, upper: Ints, prices: Floats, labels: Ints) -> Ints:
    classes, labels = len(prices), labels.copy()
    planned = planned_counts(np.bincount(labels, minlength=classes), prices, lower, upper)
    candidates = 1000 + 30 * _misplaced(labels, prices, lower, upper)
    while True:
        counts = groups.count(labels, classes)
        excess = np.append(counts.sum(axis=0) - planned, planned.sum() - len(labels))
        if not excess.any():
            return labels
        tie = rounding_error(scores) + 1e-14 * float(abs(prices).max())
        regret, rents = _regrets(scores - prices, groups, labels, tie)
        rents[counts < room] = 0

        # No path within the budget can use a cell whose regret is greater, nor a row that is left with one cell.
        untied = regret[(regret > tie) & (regret < np.inf)]
        budget = np.partition(untied, candidates)[candidates] if candidates < len(untied) else np.inf
        open_cells = (regret <= budget) & (regret < np.inf)
        movable = np.flatnonzero(open_cells.sum(axis=1) > 1)
        row_node, label = np.nonzero(open_cells[movable])
        row = movable[row_node]
        slots, slot_node = np.unique(groups.codes[row] * classes + label, return_inverse=True)

        first_slot = classes + 1
        first_row = first_slot + len(slots)
        network = Network(
            tails=np.concatenate([first_row + row_node, first_slot + np.arange(len(slots)), np.arange(classes)]),
            heads=np.concatenate([first_slot + slot_node, slots % classes, np.full(classes, classes)]),
            costs=np.concatenate([regret[row, label], -rents.flat[slots], -prices]),
            flows=np.concatenate([labels[row] == label, counts.flat[slots], planned - lower]),
            capacities=np.concatenate([np.ones_like(row), room.flat[slots], upper - lower]),
            excess=np.pad(excess, (0, len(slots) + len(movable))),
        )
        moved = network.balance(budget, tie)
        if budget == np.inf and network.excess.any():
            raise Infeasible(np.flatnonzero(network.excess[:classes]))
        taken = network.flows[: len(row)] > 0
        labels[row[taken]] = label[taken]
        planned = lower + network.flows[-classes:]
        prices = prices - moved[:classes] + moved[classes]
        candidates *= 2


def _regrets(scores: Floats, groups: Groups, labels: Ints, tie: float) -> tuple[Floats, Floats]:
    """The duals of optimal per-group labels, by Bellman-Ford.

    Returns (n, k) regrets, 0 at each row's label, and the least (groups, k) rents that leave none negative.
    """
    envy = scores - scores[np.arange(len(labels)), labels, None]
    rents = np.zeros((len(groups), scores.shape[1]))
    rows = np.arange(len(labels))
    for _ in range(scores.shape[1]):
        codes = groups.codes[rows]
        paid = rents[groups.codes, labels]
        bids = envy[rows] + paid[rows, None]
        bidder, label = np.nonzero(bids > rents[codes] + tie)
        np.maximum.at(rents, (codes[bidder], label), bids[bidder, label])
        if not (rows := np.flatnonzero(rents[groups.codes, labels] > paid)).size:
            break
    return (rents[groups.codes] - rents[groups.codes, labels, None] - envy).clip(min=0), rents
