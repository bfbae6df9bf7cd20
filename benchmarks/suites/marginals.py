"""Approximate marginals

**Generated data.** The approximations that `marginals` uses on large groups, beside exact sums on 100 groups each. The
distance is total variation per row. The second table sums 102 classes into 18, in 200 groups of 102. These scores are
perfectly calibrated, with independent errors; a real model may gain much less.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import softmax

from benchmarks.bench import Bench
from benchmarks.measure import mean_and_interval
from benchmarks.rows import Row, with_interval
from framework.postprocess import LabelMap, assign, marginals


def rows(bench: Bench) -> Iterator[Row]:
    for size, classes, capacity in [(15, 15, 1), (10, 15, 1), (24, 4, 6), (20, 4, 6), (200, 2, 100)]:
        for kind, signal in [("flat", 1.5), ("sharp", 2.5)]:
            logits, groups, labels = generate(100, size, classes, capacity, signal)
            exact, rough = marginals(logits, groups, capacity), marginals(logits, groups, capacity, exact_limit=0)
            distance = abs(exact - rough).sum(axis=1) / 2
            yield {
                "Rows x classes, capacity": f"{size} x {classes}, {capacity}, {kind}",
                "Mean distance": f"{distance.mean():.3f}",
                "Largest": f"{distance.max():.2f}",
                "Log loss: no constraint": f"{log_loss(labels, softmax(logits, axis=1)):.3f}",
                "Approximate": f"{log_loss(labels, rough):.3f}",
                "Exact": f"{log_loss(labels, exact):.3f}",
            }
    yield coarse_gain()


def coarse_gain() -> Row:
    logits, groups, labels = generate(200, 102, 102, 1, 3.0)
    coarse = LabelMap(np.arange(102) % 18)
    truth = coarse.labels(labels)
    hard = coarse.labels(assign(logits, groups)) == truth
    soft = coarse.probs(marginals(logits, groups)).argmax(axis=1) == truth
    return {
        "Accuracy: no constraint": f"{(coarse.log_probs(logits).argmax(axis=1) == truth).mean():.3f}",
        "`assign`": f"{hard.mean():.3f}",
        "`marginals`": f"{soft.mean():.3f}",
        "Gain over `assign`": with_interval(*mean_and_interval(pd.Series(soft.astype(int) - hard), groups)),
    }


def generate(count: int, size: int, classes: int, capacity: int, signal: float) -> tuple[np.ndarray, ...]:
    """Calibrated logits, groups and labels."""
    rng = np.random.default_rng(1)
    labels = np.concatenate([rng.permutation(classes * capacity)[:size] % classes for _ in range(count)])
    logits = signal * (signal * np.eye(classes)[labels] + rng.normal(size=(len(labels), classes)))
    return logits, np.arange(len(labels)) // size, labels


def log_loss(labels: np.ndarray, probs: np.ndarray) -> float:
    return float(-np.log(probs[np.arange(len(labels)), labels]).mean())
