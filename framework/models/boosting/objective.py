"""The user's own function as a booster's objective."""

import copy
import pkgutil
from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit, softmax

from framework.data.kinds.base import Kind
from framework.errors import MedalkitError

SMALLEST_SHARE = 1e-6


class OwnObjective:
    """Calls `function(truth, raw) -> (gradient, hessian)` for the labels (n,) of one booster.

    A library starts such an objective from 0, and neither weighs it nor knows its loss. So the trees learn what to add
    to `start`, the raw score of the labels' mean, and the weights are applied here.
    """

    def __init__(self, function: str, rules: Kind, truth: np.ndarray, weights: np.ndarray | None) -> None:
        self.function, self.truth = function, truth
        self.weights = np.ones(len(truth)) if weights is None else weights
        if rules.objective == "multiclass":
            shares = np.bincount(truth, self.weights, len(rules.columns)) / self.weights.sum()
            self.start = np.log(shares.clip(min=SMALLEST_SHARE))
        else:
            mean = np.average(truth, weights=self.weights)
            is_share = rules.objective == "binary"
            self.start = logit(np.clip(mean, SMALLEST_SHARE, 1 - SMALLEST_SHARE)) if is_share else mean
        curvature = self._curvature()
        # The smallest leaf and the penalties expect a regression's hessian to be about 1 for each row.
        self.unit = curvature if rules.objective == "regression" else 1.0

    def __call__(self, added: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        result = pkgutil.resolve_name(self.function)(self.truth.copy(), added + self.start)
        try:
            gradient, hessian = (np.asarray(part, dtype=np.float64) for part in result)
            hessian = np.broadcast_to(hessian, added.shape)
            is_sound = gradient.shape == added.shape and np.isfinite(gradient + hessian).all()
        except (TypeError, ValueError):
            is_sound = False
        if not is_sound:
            raise MedalkitError(
                f"The objective {self.function} must return a finite gradient and hessian, each of the raw scores' "
                f"shape {added.shape}."
            )
        return (gradient.T * self.weights).T, (hessian.T * self.weights).T

    def on(self, truth: np.ndarray, weights: np.ndarray | None) -> "OwnObjective":
        """The objective for the rows that train, or for those that are held out, from the same start."""
        part = copy.copy(self)
        part.truth, part.weights = truth, (np.ones(len(truth)) if weights is None else weights) / self.unit
        return part

    def judge(self) -> Callable[[np.ndarray], float]:
        """The loss less that at the start: the gradient, integrated over the rounds by the trapezoid rule."""
        before, loss = self._nothing_added(), 0.0
        slope = self(before)[0]

        def change_in_loss(added: np.ndarray) -> float:
            nonlocal before, slope, loss
            gradient = self(added)[0]
            loss += float(((gradient + slope) * (added - before)).sum() / 2 / self.weights.sum())
            before, slope = added.copy(), gradient
            return loss

        return change_in_loss

    def _curvature(self) -> float:
        """The mean hessian at the start, for a row of weight 1."""
        if (mean := self(self._nothing_added())[1].mean() / self.weights.mean()) <= 0:
            raise MedalkitError(
                f"The objective {self.function} has no positive hessian, so no tree would split. Where the second "
                "derivative is 0, return 1 instead."
            )
        return float(mean)

    def _nothing_added(self) -> np.ndarray:
        return np.zeros((len(self.truth), *np.shape(self.start)))


def from_raw(rules: Kind, raw: np.ndarray) -> np.ndarray:
    """Raw scores (n, columns) -> probabilities or values."""
    if rules.objective == "multiclass":
        return softmax(raw, axis=1)
    return expit(raw) if rules.objective == "binary" else raw
