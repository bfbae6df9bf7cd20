"""Generated predictions, shared by several suites."""

import numpy as np
from scipy.special import log_softmax

from framework.postprocess import to_log_probs


def scores_of_kind(kind: str, rows: int, classes: int, seed: int = 1) -> np.ndarray:
    """Log-probabilities of a model that favours some classes."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(size=(rows, classes)) + rng.normal(scale=0.5, size=classes)
    if kind == "sharp":
        logits[np.arange(rows), rng.integers(classes, size=rows)] += 4
        return log_softmax(3 * logits, axis=1)
    if kind == "votes":  # as from five nearest neighbours
        return to_log_probs(rng.multinomial(5, np.exp(log_softmax(logits, axis=1))) / 5)
    return log_softmax(logits.round() if kind == "tied" else logits / 10, axis=1)
