"""A linear second-level model over several models' out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax

from .inputs import Floats, as_labels, as_members, as_targets

_FLOOR = -30.0  # a lower log-probability says nothing more, and would let one row steer a weight


@dataclass(frozen=True)
class Stack:
    """Unlike a blend, it trusts each model differently per column, and corrects each column's bias."""

    weights: Floats  # (models, k)
    bias: Floats  # (k,)
    log: bool

    def predict(self, predictions: Sequence[ArrayLike]) -> Floats:
        """Normalised log-probabilities, or regression values, in the shape of one model's predictions."""
        features, shape = _features(predictions, self.log)
        if features.shape[::2] != self.weights.shape:
            raise ValueError(
                f"Pass the (models, columns) that were fitted, {self.weights.shape}, not {features.shape[::2]}."
            )
        combined = np.einsum("mnk,mk->nk", features, self.weights) + self.bias
        return log_softmax(combined, axis=1) if self.log else combined.reshape(shape)


def fit_stack(
    predictions: Sequence[ArrayLike], targets: ArrayLike, *, log: bool = True, penalty: float = 10.0
) -> Stack:
    """Fits logistic regression on (n, k) log-probabilities, or with `log=False`, ridge regression on values.

    `penalty` draws the weights towards their mean over classes (for values, towards the plain average), so with
    few rows the stack stays near a blend. No weight is negative (Breiman, 1996): a model trained without a fold errs
    against that fold's labels, and a negative weight would read them from it.
    """
    features, _ = _features(predictions, log)
    truth = as_targets(targets, next(iter(predictions)))
    if not len(truth) or not penalty > 0:
        raise ValueError(f"Got {len(truth)} rows and {penalty=}. Stacking needs rows, and a penalty above 0.")
    return _logistic(features, truth, penalty) if log else _ridge(features, truth, penalty)


def _features(predictions: Sequence[ArrayLike], log: bool) -> tuple[Floats, tuple[int, ...]]:
    members = np.stack(as_members(predictions, log=log), dtype=np.float64)
    if log:
        return log_softmax(members, axis=2).clip(min=_FLOOR), members.shape[1:]
    return (members if members.ndim == 3 else members[:, :, None]), members.shape[1:]


def _logistic(features: Floats, targets: np.ndarray, penalty: float) -> Stack:
    models, rows, classes = features.shape
    cells = as_labels(targets, rows, classes, "targets"), np.arange(rows)
    by_class = np.ascontiguousarray(features.transpose(2, 0, 1))

    def loss(flat: Floats) -> tuple[float, Floats]:
        table = flat.reshape(models + 1, classes)
        log_probs = log_softmax(np.einsum("kmn,mk->kn", by_class, table[:-1]) + table[-1, :, None], axis=0)
        residual = np.exp(log_probs)
        residual[cells] -= 1
        gradient = np.vstack([np.einsum("kmn,kn->mk", by_class, residual), residual.sum(axis=1)])
        # The weak second pull, on the means themselves, keeps the fit finite when no row is wrong.
        pull = penalty * (table - table.mean(axis=1, keepdims=True)) + (table - start) / classes
        value = (pull * (table - start)).sum() / 2 - log_probs[cells].sum()
        return value / rows, (gradient + pull).ravel() / rows

    start = np.vstack([np.full((models, classes), 1 / models), np.zeros(classes)])
    bounds = [(0, None)] * (models * classes) + [(None, None)] * classes
    table = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", bounds=bounds).x.reshape(start.shape)
    return Stack(table[:-1], table[-1], log=True)


def _ridge(features: Floats, targets: np.ndarray, penalty: float) -> Stack:
    models, rows, columns = features.shape
    if targets.size != rows * columns:
        raise ValueError(f"targets has shape {targets.shape}. Give one value for each of the {columns} columns.")
    truth, weights = targets.reshape(rows, columns), np.empty((models, columns))
    for column, (values, wanted) in enumerate(zip(features.transpose(2, 1, 0), truth.T, strict=True)):
        # In units of the average's error, so that the targets' scale does not matter.
        unit = max((wanted - values.mean(axis=1)).std(), 1e-6 * values.std()) or 1.0
        pull = np.sqrt(penalty) * np.eye(models)
        weights[:, column] = nnls(
            np.vstack([(values - values.mean(axis=0)) / unit, pull]),
            np.concatenate([(wanted - wanted.mean()) / unit, pull.mean(axis=1)]),
        )[0]
    return Stack(weights, truth.mean(axis=0) - (weights * features.mean(axis=1)).sum(axis=0), log=False)
