"""Postprocessing functions

**Generated data.** Every public function of `framework.postprocess`, while the size N of its input grows. A cell gives
the best of up to three times, and the peak memory. The last column is the ratio of the last two times, so 10x is
linear.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.special import log_softmax

from benchmarks.bench import Bench
from benchmarks.inputs import scores_of_kind
from benchmarks.measure import timed, traced
from benchmarks.rows import Row, growing
from framework import metrics
from framework import postprocess as pp

Call = Callable[[], Any]


def rows(bench: Bench) -> Iterator[Row]:
    for title, usual, prepare in CASES:
        sizes = [max(usual // 10, 2), usual, 10 * usual]
        yield growing(title, sizes, [(timed(call, repeats=3)[0], traced(call)) for call in map(prepare, sizes)])


def labelled(count: int, classes: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """A biased model's log-probabilities, and labels whose classes are of uneven sizes."""
    labels = (classes * np.random.default_rng(0).random(count) ** 1.5).astype(int)
    rng = np.random.default_rng([1, seed])
    logits = rng.normal(size=(count, classes)) + rng.normal(scale=0.5, size=classes)
    logits[np.arange(count), labels] += 2.5
    return log_softmax(2 * logits, axis=1), labels


def scores(count: int, classes: int) -> np.ndarray:
    return labelled(count, classes)[0]


def members(count: int, classes: int, models: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Several models' log-probabilities, whose errors are partly shared, and the labels."""
    shared, labels = labelled(count, classes)
    noise = np.random.default_rng(2).normal(size=(models, count, classes)) * np.linspace(1, 4, models)[:, None, None]
    return list(log_softmax(shared + noise, axis=2)), labels


def uneven(count: int, largest: int) -> np.ndarray:
    """Shuffled group names, in groups of 1 to `largest` rows."""
    rng = np.random.default_rng(0)
    return rng.permutation(np.arange(count).repeat(rng.integers(1, largest + 1, count))[:count]).astype(str)


def macro_f1(truth: np.ndarray, labels: np.ndarray) -> float:
    counts = np.bincount(np.append(truth, labels))
    return float((2 * np.bincount(truth[truth == labels], minlength=len(counts)) / counts.clip(min=1)).mean())


def online(count: int, capacity: int) -> Call:
    def replay() -> list[int]:
        assigner = pp.OnlineAssigner(capacity)
        return [assigner.step(number // (10 * capacity), row) for number, row in enumerate(table)]

    table = scores(count, 10)
    return replay


def own_capacities(count: int) -> Call:
    groups, rng = uneven(count, 10), np.random.default_rng(0)
    return partial(pp.assign, scores(count, 10), groups, {name: rng.integers(1, 3, 10) for name in set(groups)})


def weights(count: int, models: int, metric: metrics.Metric | None = None) -> Call:
    return partial(pp.fit_blend_weights, *members(count, 5, models), metric, greater_is_better=metric is not None)


def thresholds(count: int, labels: int) -> Call:
    table, truth = labelled(count, labels)
    return partial(pp.fit_thresholds, np.exp(table), np.eye(labels)[truth], "macro_f1")


def cut_points(count: int) -> Call:
    rng = np.random.default_rng(0)
    grades = rng.integers(6, size=count)
    return partial(pp.fit_cut_points, grades + rng.normal(size=count), grades, macro_f1)


def constraints(count: int) -> Call:
    table, truth = labelled(count, 10)
    return partial(pp.find_constraints, truth, uneven(count, 20), table, resamples=40)


def stack(count: int, classes: int, models: int) -> Call:
    tables, truth = members(count, classes, models)
    return lambda: pp.fit_stack(tables, truth).predict(tables)


def label_map(classes: int) -> Call:
    coarse, table = pp.LabelMap(np.arange(classes) // 2), scores(2000, classes)
    return lambda: (coarse.log_probs(table), coarse.probs(np.exp(table)), coarse.labels(table.argmax(axis=1)))


CASES: list[tuple[str, int, Callable[[int], Call]]] = [
    ("`assign`: N x 30, groups of 1 to 30", 20_000, lambda n: partial(pp.assign, scores(n, 30), uneven(n, 30))),
    ("`assign`: N x 10, each group with its own capacities", 10_000, own_capacities),
    ("`assign`: 200 x N, one group", 2000, lambda n: partial(pp.assign, scores(200, n))),
    (
        "`assign`: N x 10, groups of 1 to 6, with proportions",
        5000,
        lambda n: partial(pp.assign, scores(n, 10), uneven(n, 6), proportions=np.ones(10)),
    ),
    (
        "`assign`: likewise, from five neighbours' votes",
        2000,
        lambda n: partial(pp.assign, scores_of_kind("votes", n, 10), uneven(n, 6), proportions=np.ones(10)),
    ),
    ("`equalize`: 10,000 x N", 100, lambda n: partial(pp.equalize, scores(10_000, n))),
    ("`equalize`: 10,000 x N, tied", 100, lambda n: partial(pp.equalize, scores(10_000, n).round())),
    (
        "`equalize`: 5,000 x N, tied but for 1e-9",
        20,
        lambda n: partial(pp.equalize, scores(5000, n).round() + 1e-9 * scores(5000, n)[::-1]),
    ),
    ("`equalize`: N x 7, groups of 1 to 1,000", 20_000, lambda n: partial(pp.equalize, scores(n, 7), uneven(n, 1000))),
    ("`marginals`: N x 30, groups of 1 to 30", 300, lambda n: partial(pp.marginals, scores(n, 30), uneven(n, 30))),
    (
        "`marginals`: N x 10, groups of 1 to 6, with proportions",
        2000,
        lambda n: partial(pp.marginals, scores(n, 10), uneven(n, 6), proportions=np.ones(10)),
    ),
    ("`soft_equalize`: 5,000 x N", 50, lambda n: partial(pp.soft_equalize, scores(5000, n))),
    (
        "`soft_equalize`: N x 7, groups of 1 to 100",
        10_000,
        lambda n: partial(pp.soft_equalize, scores(n, 7), uneven(n, 100)),
    ),
    ("`OnlineAssigner`: 5,000 x 10, capacity N", 50, lambda n: online(5000, n)),
    ("`find_constraints`: N x 10, groups of 1 to 20, 40 resamples", 4000, constraints),
    ("`blend_log_probs`: N members of 10,000 x 5", 10, lambda n: partial(pp.blend_log_probs, members(10_000, 5, n)[0])),
    ("`blend_probs`: likewise", 10, lambda n: partial(pp.blend_probs, members(10_000, 5, n)[0])),
    ("`blend_ranks`: likewise", 10, lambda n: partial(pp.blend_ranks, members(10_000, 5, n)[0])),
    ("`fit_blend_weights`: likewise, log loss", 10, lambda n: weights(10_000, n)),
    ("`fit_blend_weights`: likewise, accuracy", 10, lambda n: weights(10_000, n, metrics.Accuracy())),
    ("`fit_stack` and `predict`: likewise", 10, lambda n: stack(10_000, 5, n)),
    ("`fit_stack` and `predict`: 5 members of 2,000 x N", 30, lambda n: stack(2000, n, 5)),
    ("`fit_temperature`: N x 10", 50_000, lambda n: partial(pp.fit_temperature, *labelled(n, 10))),
    ("`apply_temperature`: N x 10", 50_000, lambda n: partial(pp.apply_temperature, scores(n, 10), 1.5)),
    ("`to_log_probs`: N x 10", 50_000, lambda n: partial(pp.to_log_probs, np.exp(scores(n, 10)))),
    ("`fit_thresholds`: 5,000 x N labels, macro F1", 5, lambda n: thresholds(5000, n)),
    (
        "`fit_class_offsets`: 5,000 x N, macro F1",
        10,
        lambda n: partial(pp.fit_class_offsets, *labelled(5000, n), "macro_f1"),
    ),
    ("`fit_cut_points`: N values, 6 grades", 5000, cut_points),
    ("`LabelMap`: 2,000 x N to half as many classes", 300, label_map),
]
