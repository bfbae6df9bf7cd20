"""Temperature scaling."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from .inputs import LOG_OF_ZERO, Floats, as_labelled, as_log_probs


def fit_temperature(log_probs: ArrayLike, labels: ArrayLike) -> float:
    """The temperature, from 0.02 to 50, of least log loss on (n, k) out-of-fold log-probabilities (Guo et al.).

    If no row is wrong, the loss would fall all the way to 0; as in Platt's scaling, one error in n + 2 is assumed.
    """
    scores, truth = as_labelled(log_probs, labels)
    if not len(scores) or scores.shape[1] < 2:
        return 1.0
    scores = (scores - scores.max(axis=1, keepdims=True)).clip(min=LOG_OF_ZERO)
    wanted = scores[np.arange(len(scores)), truth]
    if (wanted == 0).all():
        wanted = np.partition(scores, -2, axis=1)[:, -2] / (len(scores) + 2)

    scores, aim = np.ascontiguousarray(scores.T), wanted.mean()  # NumPy sums a few long rows much quicker

    def loss(log_temperature: float) -> float:
        sharpness = np.exp(-log_temperature)
        return float(np.log(np.exp(scores * sharpness).sum(axis=0)).mean() - sharpness * aim)

    return float(np.exp(minimize_scalar(loss, bounds=np.log([0.02, 50]), method="bounded").x))


def apply_temperature(log_probs: ArrayLike, temperature: float) -> Floats:
    """(n, k) normalised log-probabilities, flatter above a temperature of 1 and sharper below."""
    if not 0 < temperature < np.inf:
        raise ValueError(f"temperature is {temperature}. Give a number above 0.")
    scores = as_log_probs(log_probs)
    return log_softmax(scores / temperature, axis=1) if len(scores) else scores.copy()
