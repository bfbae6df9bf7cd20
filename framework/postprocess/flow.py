"""A warm-started primal-dual method for minimum-cost flow, on SciPy's shortest paths and maximum flow."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra, maximum_flow

from .inputs import Floats, Ints


@dataclass
class Network:
    """Edges with reduced costs: one that costs more than 0 is empty, and one that costs less is full."""

    tails: Ints
    heads: Ints
    costs: Floats
    flows: Ints
    capacities: Ints
    excess: Ints  # per node

    def balance(self, budget: float, tie: float) -> Floats:
        """Sends excess along shortest paths until none is left or the paths' lengths have used up `budget`.

        Returns how far each node's potential has moved, which is never more than the budget.
        """
        moved = np.zeros(len(self.excess))
        while self.excess.any() and budget > 0:
            forward, backward = self.flows < self.capacities, self.flows > 0
            lengths = np.concatenate([self.costs[forward], -self.costs[backward]]).clip(min=0)
            graph = sparse_graph(lengths, *self._residual(forward, backward), len(self.excess))
            distance = dijkstra(graph, indices=np.flatnonzero(self.excess > 0), min_only=True, limit=budget)
            reached = distance[(self.excess < 0) & np.isfinite(distance)]
            if not reached.size:
                return moved + np.minimum(distance, budget) if budget < np.inf else moved
            near = distance <= reached.max()
            distance[~near] = reached.max()
            moved, budget = moved + distance, budget - reached.max()
            self.costs += distance[self.tails] - distance[self.heads]
            free = (abs(self.costs) <= tie + 1e-15 * moved.max()) & near[self.tails] & near[self.heads]
            self._saturate(free & forward, free & backward)
        return moved

    def _residual(self, forward: np.ndarray, backward: np.ndarray) -> tuple[Ints, Ints]:
        return (
            np.concatenate([self.tails[forward], self.heads[backward]]),
            np.concatenate([self.heads[forward], self.tails[backward]]),
        )

    def _saturate(self, forward: np.ndarray, backward: np.ndarray) -> None:
        """Sends all that fits along edges that cost nothing, so tied rows move together."""
        source, sink = len(self.excess), len(self.excess) + 1
        givers, takers = np.flatnonzero(self.excess > 0), np.flatnonzero(self.excess < 0)
        tails, heads = self._residual(forward, backward)
        room = [
            (self.capacities - self.flows)[forward],
            self.flows[backward],
            self.excess[givers],
            -self.excess[takers],
        ]
        graph = sparse_graph(
            np.concatenate(room, dtype=np.int32),
            np.concatenate([tails, np.full(len(givers), source), takers]),
            np.concatenate([heads, givers, np.full(len(takers), sink)]),
            sink + 1,
        )
        sent = maximum_flow(graph, source, sink).flow
        used = np.flatnonzero(forward | backward)
        change = sent[self.tails[used], self.heads[used]]
        self.flows[used] += change
        np.add.at(self.excess, self.heads[used], change)
        np.subtract.at(self.excess, self.tails[used], change)


def sparse_graph(values: np.ndarray, tails: Ints, heads: Ints, nodes: int) -> csr_array:
    return csr_array((values, (tails.astype(np.int32), heads.astype(np.int32))), shape=(nodes, nodes))
