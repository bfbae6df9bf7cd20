"""Exact inference and learning on chains of discrete choices: a linear-chain conditional random field."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import optimize


class Marginals(NamedTuple):
    nodes: np.ndarray  # (nodes,) probability that its slot takes the node
    edges: np.ndarray  # (edges,)
    log_partition: float  # summed over the chains


class _Level(NamedTuple):
    """All chains' nodes at one depth and the edges that end there. `slot`, `source` and `target` count per level."""

    nodes: np.ndarray
    edges: np.ndarray
    slot: np.ndarray
    source: np.ndarray
    target: np.ndarray
    is_last: np.ndarray


@dataclass(frozen=True)
class Lattice:
    """Any number of chains. A chain is a row of slots, each slot takes one node, and edges join adjacent slots.

    Slots are numbered along each chain, chain after chain. A choice of nodes has a probability proportional to
    exp(weights @ features), summed over its nodes and edges; weights list the node features, then the edge features.
    """

    depth: np.ndarray  # (slots,) position in the chain, so 0 starts a new one
    slot: np.ndarray  # (nodes,)
    source: np.ndarray  # (edges,) a node
    target: np.ndarray  # (edges,) a node of the next slot
    node_features: np.ndarray  # (nodes, a)
    edge_features: np.ndarray  # (edges, b)

    @staticmethod
    def join(parts: Sequence["Lattice"]) -> "Lattice":
        """One lattice with the chains of all `parts`, and their nodes and edges in the same order."""
        slots = np.cumsum([0, *(len(part.depth) for part in parts)])
        nodes = np.cumsum([0, *(len(part.slot) for part in parts)])
        return Lattice(
            np.concatenate([part.depth for part in parts]),
            np.concatenate([part.slot + slots[n] for n, part in enumerate(parts)]),
            np.concatenate([part.source + nodes[n] for n, part in enumerate(parts)]),
            np.concatenate([part.target + nodes[n] for n, part in enumerate(parts)]),
            np.concatenate([part.node_features for part in parts]),
            np.concatenate([part.edge_features for part in parts]),
        )

    def keep(self, edges: np.ndarray) -> "Lattice":
        """The same nodes, with only the edges that this mask or index selects."""
        return replace(
            self, source=self.source[edges], target=self.target[edges], edge_features=self.edge_features[edges]
        )

    def marginals(self, weights: np.ndarray, bonus: np.ndarray | float = 0.0) -> Marginals:
        """The forward-backward algorithm. `bonus` (nodes,) is added to the nodes' scores; -inf forbids a node."""
        node_weights, edge_weights = np.split(weights.astype(self.node_features.dtype), [self.node_features.shape[1]])
        node_scores = (self.node_features @ node_weights).astype(np.float64) + bonus
        node_peaks = np.full(len(self.depth), -np.inf)
        np.maximum.at(node_peaks, self.slot, node_scores)
        with np.errstate(invalid="ignore"):
            node_factors = np.exp(node_scores - node_peaks[self.slot])
        edge_scores = (self.edge_features @ edge_weights).astype(np.float64)
        edge_peak = edge_scores.max(initial=0)
        edge_factors = np.exp(edge_scores - edge_peak)
        log_partition = node_peaks.sum() + edge_peak * np.count_nonzero(self.depth)

        forward: list[np.ndarray] = []
        gains: list[np.ndarray] = []
        for level in self._levels:
            arriving: np.ndarray = np.ones(len(level.nodes))
            if forward:
                flow = forward[-1][level.source] * edge_factors[level.edges]
                arriving = np.bincount(level.target, flow, len(level.nodes))
            totals = np.bincount(level.slot, arriving * node_factors[level.nodes])
            if not (totals > 0).all():
                slot = self.slot[level.nodes[~(totals > 0)[level.slot]][0]]
                raise ValueError(f"No allowed chain reaches slot {slot}. Add nodes or edges, or forbid fewer.")
            log_partition += np.log(totals).sum()
            gains.append(node_factors[level.nodes] / totals[level.slot])
            forward.append(arriving * gains[-1])

        nodes, edges = np.empty(len(self.slot)), np.empty(len(self.source))
        backward: np.ndarray = np.zeros(len(forward[-1]))
        for depth, level in reversed(list(enumerate(self._levels))):
            backward = np.where(level.is_last, 1, backward)
            nodes[level.nodes] = forward[depth] * backward
            if depth:
                onward = edge_factors[level.edges] * (gains[depth] * backward)[level.target]
                edges[level.edges] = forward[depth - 1][level.source] * onward
                backward = np.bincount(level.source, onward, len(forward[depth - 1]))
        return Marginals(nodes, edges, float(log_partition))

    @cached_property
    def _levels(self) -> list[_Level]:
        """The lattice cut by depth, so that one array operation advances every chain."""
        node_depth = self.depth[self.slot]
        is_last = np.append(self.depth[1:] == 0, True)
        place = np.empty(len(self.slot), np.intp)
        count = self.depth.max() + 1
        levels = []
        for nodes, edges in zip(_group(node_depth, count), _group(node_depth[self.target], count), strict=True):
            place[nodes] = np.arange(len(nodes))
            slot = np.unique(self.slot[nodes], return_inverse=True)[1]
            source, target = place[self.source[edges]], place[self.target[edges]]
            levels.append(_Level(nodes, edges, slot, source, target, is_last[self.slot[nodes]]))
        return levels


def _group(keys: np.ndarray, count: int) -> list[np.ndarray]:
    return np.split(np.argsort(keys, kind="stable"), np.cumsum(np.bincount(keys, minlength=count))[:-1])


def fit_weights(
    lattice: Lattice, reward: np.ndarray, prior: np.ndarray, penalty: float = 2.0, evaluations: int = 30
) -> np.ndarray:
    """The weights that make rewarded chains likely, pulled towards `prior` by an L2 `penalty`.

    `reward` (nodes,) is the log-likelihood of the observed label if the node were the truth. With 0 on the true
    nodes and -inf elsewhere this is maximum likelihood; softer values suit labels that lie between the nodes.
    """

    def expected_features(marginals: Marginals) -> np.ndarray:
        nodes, edges = (p.astype(lattice.node_features.dtype) for p in (marginals.nodes, marginals.edges))
        return np.concatenate([nodes @ lattice.node_features, edges @ lattice.edge_features])

    spread = np.concatenate([lattice.node_features.std(0), lattice.edge_features.std(0)])
    scale = 1 / np.maximum(spread, 0.15)  # evens out the curvature, which L-BFGS would otherwise have to learn

    def loss(step: np.ndarray) -> tuple[float, np.ndarray]:
        change = step * scale
        free, rewarded = lattice.marginals(prior + change), lattice.marginals(prior + change, reward)
        value = free.log_partition - rewarded.log_partition + penalty * (change @ change) / 2
        return value, (expected_features(free) - expected_features(rewarded) + penalty * change) * scale

    found = optimize.minimize(loss, np.zeros(len(prior)), jac=True, method="L-BFGS-B", options={"maxfun": evaluations})
    return prior + found.x * scale
