"""Measures approximate marginals against exact sums, and what marginals gain over assign, on generated scores.

python benchmarks/assignment_marginals.py
"""

import numpy as np
from scipy.special import softmax

from framework.postprocess import LabelMap, assign, marginals


def generate(count: int, size: int, classes: int, capacity: int, signal: float) -> tuple[np.ndarray, ...]:
    """Calibrated logits, groups and labels."""
    rng = np.random.default_rng(1)
    labels = np.concatenate([rng.permutation(classes * capacity)[:size] % classes for _ in range(count)])
    logits = signal * (signal * np.eye(classes)[labels] + rng.normal(size=(len(labels), classes)))
    return logits, np.arange(len(labels)) // size, labels


def log_loss(labels: np.ndarray, probs: np.ndarray) -> float:
    return float(-np.log(probs[np.arange(len(labels)), labels]).mean())


def errors() -> None:
    print("rows x classes, capacity, signal | total variation per row: mean, largest | log loss: none, approx., exact")
    for size, classes, capacity in [(15, 15, 1), (10, 15, 1), (24, 4, 6), (20, 4, 6), (200, 2, 100)]:
        for signal in (1.5, 2.5):
            logits, groups, labels = generate(100, size, classes, capacity, signal)
            exact, rough = marginals(logits, groups, capacity), marginals(logits, groups, capacity, exact_limit=0)
            distance = abs(exact - rough).sum(axis=1) / 2
            losses = ", ".join(f"{log_loss(labels, probs):.3f}" for probs in (softmax(logits, axis=1), rough, exact))
            print(f"{size} x {classes}, {capacity}, {signal} | {distance.mean():.3f}, {distance.max():.2f} | {losses}")


def coarse_gain() -> None:
    logits, groups, labels = generate(200, 102, 102, 1, 3.0)
    coarse = LabelMap(np.arange(102) % 18)
    truth = coarse.labels(labels)
    hard = coarse.labels(assign(logits, groups)) == truth
    soft = coarse.probs(marginals(logits, groups)).argmax(axis=1) == truth
    gains = (soft.astype(int) - hard).reshape(200, -1).mean(axis=1)
    print(
        f"102 -> 18 classes, accuracy: none {(coarse.log_probs(logits).argmax(axis=1) == truth).mean():.4f}, "
        f"assign {hard.mean():.4f}, marginals {soft.mean():.4f} "
        f"({gains.mean():+.4f} +- {1.96 * gains.std(ddof=1) / len(gains) ** 0.5:.4f})"
    )


if __name__ == "__main__":
    errors()
    coarse_gain()
