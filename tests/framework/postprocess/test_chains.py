import itertools

import numpy as np
import pytest

from framework.postprocess.chains import Lattice, fit_weights


def random_chain(random, sizes, density=0.7):
    slot = np.repeat(np.arange(len(sizes)), sizes)
    allowed = (slot[:, None] + 1 == slot) & (random.random((len(slot), len(slot))) < density)
    firsts = np.cumsum([0, *sizes[:-1]])
    allowed[firsts[:-1], firsts[1:]] = True
    source, target = np.nonzero(allowed)
    features = random.normal(size=(len(slot), 2)), random.normal(size=(len(source), 2))
    return Lattice(np.arange(len(sizes)), slot, source, target, *features)


def enumerate_chains(lattice, weights):
    edge_of = {pair: n for n, pair in enumerate(zip(lattice.source, lattice.target, strict=True))}
    nodes, edges, total = np.zeros(len(lattice.slot)), np.zeros(len(edge_of)), 0.0
    for choice in itertools.product(*(np.flatnonzero(lattice.slot == slot) for slot in lattice.depth)):
        used = [edge_of.get(pair) for pair in itertools.pairwise(choice)]
        if None not in used:
            features = np.append(lattice.node_features[list(choice)].sum(0), lattice.edge_features[used].sum(0))
            mass = np.exp(features @ weights)
            nodes[list(choice)] += mass
            edges[used] += mass
            total += mass
    return nodes / total, edges / total, np.log(total)


@pytest.mark.parametrize("seed", range(8))
def test_marginals_of_joined_chains_equal_brute_force(seed):
    random = np.random.default_rng(seed)
    chains = [random_chain(random, random.integers(1, 4, length)) for length in random.permutation([1, 2, 4, 5])]
    weights = random.normal(size=4)
    nodes, edges, log_partitions = zip(*(enumerate_chains(chain, weights) for chain in chains), strict=True)
    found = Lattice.join(chains).marginals(weights)
    np.testing.assert_allclose(found.nodes, np.concatenate(nodes), atol=1e-12)
    np.testing.assert_allclose(found.edges, np.concatenate(edges), atol=1e-12)
    assert found.log_partition == pytest.approx(sum(log_partitions))


def test_a_long_chain_with_large_scores_does_not_underflow():
    lattice = random_chain(np.random.default_rng(0), [4] * 600, density=1)
    found = lattice.marginals(np.full(4, 15.0))
    np.testing.assert_allclose(np.bincount(lattice.slot, found.nodes), 1)


def test_forbidden_nodes_get_nothing_and_a_dead_end_is_named():
    lattice = random_chain(np.random.default_rng(0), [2, 2, 2], density=1)
    bonus = np.array([0, 0, -np.inf, 0, 0, 0])
    assert lattice.marginals(np.ones(4), bonus).nodes[2:4] == pytest.approx([0, 1])
    with pytest.raises(ValueError, match="slot 2"):
        lattice.keep(lattice.source != 3).marginals(np.ones(4), bonus)


def test_fitting_recovers_the_weights_that_drew_the_labels():
    random, weights = np.random.default_rng(0), np.array([1.0, -0.5, 0.0, 1.5])
    lattice = Lattice.join([random_chain(random, [3, 3], density=1) for _ in range(1500)])
    chances = lattice.marginals(weights).edges.reshape(-1, 9)
    drawn = (chances.cumsum(1) < random.random((len(chances), 1))).sum(1) + 9 * np.arange(len(chances))
    reward = np.full(len(lattice.slot), -np.inf)
    reward[lattice.source[drawn]] = reward[lattice.target[drawn]] = 0
    np.testing.assert_allclose(fit_weights(lattice, reward, np.zeros(4), penalty=0.1), weights, atol=0.12)
