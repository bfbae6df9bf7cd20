"""Times framework.postprocess beside OR-Tools, POT and a pandas loop, on generated inputs.

python benchmarks/assignment.py quotas --rows 100000 --classes 10
python benchmarks/assignment.py groups | online | combined | memory
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from ortools.graph.python import min_cost_flow
from scipy.optimize import linear_sum_assignment
from scipy.special import log_softmax

from framework.postprocess import OnlineAssigner, assign, equalize, to_log_probs

KINDS = ["sharp", "flat", "tied", "votes"]
COST_UNIT = 1e-6  # OR-Tools takes whole numbers


def generate(kind: str, rows: int, classes: int, seed: int = 1) -> np.ndarray:
    """Log-probabilities of a model that favours some classes."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(size=(rows, classes)) + rng.normal(scale=0.5, size=classes)
    if kind == "sharp":
        logits[np.arange(rows), rng.integers(classes, size=rows)] += 4
        return log_softmax(3 * logits, axis=1)
    if kind == "votes":  # as from five nearest neighbours
        return to_log_probs(rng.multinomial(5, np.exp(log_softmax(logits, axis=1))) / 5)
    return log_softmax(logits.round() if kind == "tied" else logits / 10, axis=1)


def timed(function: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The best of a few runs, or one run if it takes over a second."""
    times = []
    while len(times) < repeats and max(times, default=0) < 1:
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def total(scores: np.ndarray, labels: np.ndarray) -> float:
    return float(scores[np.arange(len(labels)), labels].sum())


def or_tools(scores: np.ndarray, limit: int, groups: np.ndarray | None = None) -> np.ndarray:
    """At most `limit` rows per class overall and, with groups, one per class in each."""
    rows, classes = scores.shape
    sink, first_slot = rows + classes, rows + classes + 1
    row, label = np.divmod(np.arange(scores.size), classes)
    solver = min_cost_flow.SimpleMinCostFlow()
    add = solver.add_arcs_with_capacity_and_unit_cost
    costs = np.rint((scores.max(axis=1, keepdims=True) - scores).ravel() / COST_UNIT).astype(np.int64)
    cells = add(
        row, rows + label if groups is None else first_slot + groups[row] * classes + label, np.ones_like(row), costs
    )
    if groups is not None:
        slots = np.arange((groups.max() + 1) * classes)
        add(first_slot + slots, rows + slots % classes, np.ones_like(slots), np.zeros_like(slots))
    if limit * classes == rows:
        solver.set_nodes_supplies(rows + np.arange(classes), np.full(classes, -limit))
    else:
        add(rows + np.arange(classes), np.full(classes, sink), np.full(classes, limit), np.zeros(classes, int))
        solver.set_node_supply(sink, -rows)
    solver.set_nodes_supplies(np.arange(rows), np.ones(rows, int))
    if solver.solve() != solver.OPTIMAL:
        raise RuntimeError("OR-Tools found no optimum")
    return solver.flows(cells).reshape(scores.shape).argmax(axis=1)


def pot(scores: np.ndarray, limit: int) -> np.ndarray:
    import ot  # it imports torch, which takes seconds

    rows, classes = scores.shape
    costs, supply = scores.max(axis=1, keepdims=True) - scores, np.ones(rows)
    if limit * classes > rows:  # one free row absorbs the spare capacity
        costs, supply = np.vstack([costs, np.zeros(classes)]), np.append(supply, limit * classes - rows)
    return ot.emd(supply, np.full(classes, float(limit)), costs, numItermax=10**9)[:rows].argmax(axis=1)


def compare(title: str, scores: np.ndarray, ours: Callable[[], Any], peers: dict[str, Callable[[], Any]]) -> None:
    seconds, labels = timed(ours)
    results = {name: timed(peer, repeats=2) for name, peer in peers.items()}
    lead = min(total(scores, labels) - total(scores, theirs) for _, theirs in results.values())
    others = ", ".join(f"{name} {theirs:.3f} s" for name, (theirs, _) in results.items())
    ratio = min(theirs for theirs, _ in results.values()) / seconds
    print(f"{title}: {seconds:.3f} s, {others}: {ratio:.1f}x; objective {lead:+.1e} over the best peer", flush=True)


def quotas(options: argparse.Namespace) -> None:
    rows, classes = options.rows, options.classes
    for kind in options.kinds:
        scores, share = generate(kind, rows, classes), rows // classes
        for name, limit in [("equalize", share), ("assign", share + share // 20)]:
            ours = partial(equalize, scores) if name == "equalize" else partial(assign, scores, capacity=limit)
            if np.bincount(ours()).max() > limit:
                raise RuntimeError("A class is over its limit")
            peers = {"OR-Tools": partial(or_tools, scores, limit), "POT": partial(pot, scores, limit)}
            compare(f"{name} {rows} x {classes} {kind}", scores, ours, {peer: peers[peer] for peer in options.peers})


def pandas_loop(frame: pd.DataFrame, groups: np.ndarray) -> np.ndarray:
    labels = np.empty(len(frame), int)
    for _, part in frame.groupby(groups, sort=False):
        labels[part.index] = linear_sum_assignment(part.to_numpy(), maximize=True)[1]
    return labels


def grouped(options: argparse.Namespace) -> None:
    for count, size, classes in [(100_000, 5, 5), (100_000, 5, 20), (1000, 102, 102)]:
        for kind in options.kinds:
            scores = generate(kind, count * size, classes)
            frame, groups = pd.DataFrame(scores), np.random.default_rng(0).permutation(len(scores)) // size
            title = f"{count} groups of {size} x {classes} {kind}"
            compare(title, scores, partial(assign, frame, groups), {"pandas": partial(pandas_loop, frame, groups)})


def combined(options: argparse.Namespace) -> None:
    for count, size, classes in [(20_000, 5, 10), (250, 80, 100)]:
        for kind in options.kinds:
            scores, groups = generate(kind, count * size, classes), np.arange(count).repeat(size)
            ours = partial(assign, scores, groups, proportions=np.ones(classes))
            peers = {"OR-Tools": partial(or_tools, scores, len(scores) // classes, groups)}
            compare(f"{count} groups of {size} x {classes} with quotas, {kind}", scores, ours, peers)


def replay(scores: np.ndarray, subjects: int) -> list[int]:
    assigner = OnlineAssigner()
    return [assigner.step(index % subjects, row) for index, row in enumerate(scores)]


def online(options: argparse.Namespace) -> None:
    for kind in options.kinds:
        scores = generate(kind, 34 * 102, 102)
        seconds, _ = timed(partial(replay, scores, 34))
        print(f"OnlineAssigner.step, 34 groups of 102 x 102 {kind}: {1000 * seconds / len(scores):.4f} ms")


def memory(options: argparse.Namespace) -> None:
    for rows, classes in [(100_000, 10), (1_000_000, 10), (20_000, 100)]:
        for kind in options.kinds:
            scores = generate(kind, rows, classes)
            tracemalloc.start()
            equalize(scores)
            peak = tracemalloc.get_traced_memory()[1] / scores.nbytes
            print(f"equalize {rows} x {classes} {kind}: peak {peak:.1f}x the input")
            tracemalloc.stop()


if __name__ == "__main__":
    suites = {"quotas": quotas, "groups": grouped, "online": online, "combined": combined, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--classes", type=int, default=10)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--peers", nargs="+", choices=["OR-Tools", "POT"], default=["OR-Tools", "POT"])
    arguments = parser.parse_args()
    suites[arguments.suite](arguments)
