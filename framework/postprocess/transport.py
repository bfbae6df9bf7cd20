"""Exact class quotas for many rows, in memory proportional to the n x k scores.

Successive shortest paths on a graph with one node per class, after Tokuyama and Nakano: an edge's length is the
least score lost by moving a row from one class to the other.
"""

from collections import defaultdict
from itertools import pairwise

import numpy as np
from scipy.sparse.csgraph import dijkstra

from .flow import sparse_graph
from .inputs import Floats, Ints
from .prices import Infeasible, anneal_prices, rounding_error


def solve_transport(scores: Floats, lower: Ints, upper: Ints, prices: Floats | None = None) -> Ints:
    """The (n,) labels of greatest total score that give each class between `lower` and `upper` rows.

    Good (k,) `prices`, if they are known, save the search for them.
    """
    scores = np.ascontiguousarray(scores, np.float64)
    upper = np.minimum(upper, len(scores))
    return _ClassGraph(scores, anneal_prices(scores, lower, upper) if prices is None else prices, lower, upper).settle()


def planned_counts(counts: Ints, prices: Floats, lower: Ints, upper: Ints) -> Ints:
    """The counts nearest to `counts` that are optimal at these prices."""
    return np.where(prices > 0, upper, np.where(prices < 0, lower, counts.clip(lower, upper)))


class _ClassGraph:
    """Rows always sit in a best class at the current prices, so the labelling is optimal once the counts fit.

    One more node, the hub, stands for the room between the bounds: a path through it raises one class's planned
    count and lowers another's.
    """

    def __init__(self, scores: Floats, prices: Floats, lower: Ints, upper: Ints) -> None:
        self.scores, self.lower, self.upper, self.hub = scores, lower, upper, len(prices)
        self.tie = rounding_error(scores)
        self.prices = np.append(prices, 0.0)
        labels = (scores - prices).argmax(axis=1)
        counts = np.bincount(labels, minlength=self.hub)
        order = np.argsort(labels.astype(np.min_scalar_type(self.hub)), kind="stable")
        self.members = np.split(order, np.cumsum(counts)[:-1])
        self.planned = planned_counts(counts, prices, lower, upper)
        self.excess = np.append(counts - self.planned, self.planned.sum() - len(scores))
        self.losses: dict[int, Floats] = {}  # per class with rows: the least loss of a move to each class
        self.stale = set(range(self.hub))

    def settle(self) -> Ints:
        while self.excess.any():
            sources, sinks = np.flatnonzero(self.excess > 0), np.flatnonzero(self.excess < 0)
            tails, heads, lengths = self._edges()
            distance = dijkstra(sparse_graph(lengths, tails, heads, self.hub + 1), indices=sources, min_only=True)
            if (farthest := distance[sinks].max()) == np.inf:
                cut_off = np.isinf(distance)
                raise Infeasible(np.flatnonzero(cut_off[:-1] != cut_off[-1]))
            self.prices -= np.minimum(distance, farthest)
            shortest = (distance[heads] <= farthest) & (distance[tails] + lengths <= distance[heads] + self.tie)
            self._saturate(tails[shortest], heads[shortest], sources)
        labels = np.empty(len(self.scores), np.intp)
        for label, rows in enumerate(self.members):
            labels[rows] = label
        return labels

    def _edges(self) -> tuple[Ints, Ints, Floats]:
        for label in self.stale:
            self.losses.pop(label, None)
            if len(self.members[label]):
                block = self.scores.take(self.members[label], axis=0)
                self.losses[label] = np.subtract(block[:, label], block.T, order="C").min(axis=1)
        self.stale.clear()
        occupied, classes = np.array(list(self.losses)), np.arange(self.hub)
        growing, shrinking = classes[self.planned < self.upper], classes[self.planned > self.lower]
        tails = np.concatenate([occupied.repeat(self.hub), growing, np.full(len(shrinking), self.hub)])
        heads = np.concatenate([np.tile(classes, len(occupied)), np.full(len(growing), self.hub), shrinking])
        losses = np.concatenate([*self.losses.values(), np.zeros(len(growing) + len(shrinking))])
        return tails, heads, np.maximum(losses + self.prices[heads] - self.prices[tails], 0)

    def _saturate(self, tails: Ints, heads: Ints, sources: Ints) -> None:
        """Pushes rows along these edges until every path of fewest hops is blocked (a phase of Dinic's method)."""
        hops = dijkstra(sparse_graph(np.ones(len(tails)), tails, heads, self.hub + 1), indices=sources, min_only=True)
        onward = hops[heads] > hops[tails]
        successors = defaultdict(list)
        for tail, head in zip(tails[onward].tolist(), heads[onward].tolist(), strict=True):
            successors[tail].append(head)
        for source in sources.tolist():
            path = [source]
            while path and self.excess[source] > 0:
                if self.excess[path[-1]] < 0:
                    for exhausted in self._push(path):
                        successors[exhausted].pop()
                    path = [source]
                elif successors[path[-1]]:
                    path.append(successors[path[-1]][-1])
                else:
                    path.pop()
                    if path:
                        successors[path[-1]].pop()

    def _push(self, path: list[int]) -> list[int]:
        """Moves as many rows along a path as tie for the least loss on each edge; returns the tails that ran out."""
        movers, room = {}, {}
        for tail, head in pairwise(path):
            if head == self.hub:
                room[tail] = self.upper[tail] - self.planned[tail]
            elif tail == self.hub:
                room[tail] = self.planned[head] - self.lower[head]
            else:
                rows, least = self.members[tail], self.losses[tail][head]
                losses = self.scores[:, tail][rows] - self.scores[:, head][rows]
                movers[tail] = (losses <= least + self.tie + 1e-15 * abs(least)).nonzero()[0]
                room[tail] = len(movers[tail])
            if not room[tail]:
                return [tail]
        amount = min(self.excess[path[0]], -self.excess[path[-1]], *room.values())
        for tail, head in pairwise(path):
            if head == self.hub:
                self.planned[tail] += amount
            elif tail == self.hub:
                self.planned[head] -= amount
            else:
                leaving = movers[tail][:amount]
                self.members[head] = np.concatenate([self.members[head], self.members[tail][leaving]])
                self.members[tail] = np.delete(self.members[tail], leaving)
                self.stale |= {tail, head}
        self.excess[path[0]] -= amount
        self.excess[path[-1]] += amount
        return [tail for tail in room if room[tail] == amount]
