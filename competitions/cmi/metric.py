"""The official score."""

import numpy as np
from numpy.typing import ArrayLike

from competitions.cmi.schema import COMPOSITES, GESTURES, TARGETS
from framework.metrics import Metric

_MERGED = len(TARGETS)
_CODES = {gesture: code for code, gesture in enumerate(TARGETS)}
_GESTURE_OF = np.array([GESTURES.index(gesture) for gesture in COMPOSITES["gesture"]])


def hierarchical_f1(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The mean of the binary F1 of target against non-target, and the macro F1 with the non-targets merged.

    Both take (n,) gesture names. The macro average runs over the classes in either argument.
    """
    true_names, predicted_names = np.asarray(truth).tolist(), np.asarray(predicted).tolist()
    if unknown := set(predicted_names) - set(GESTURES):
        raise ValueError(f"The predictions hold {sorted(map(str, unknown))}. Use only the 18 gestures: {GESTURES}.")
    return _score(*([_CODES.get(name, _MERGED) for name in names] for names in (true_names, predicted_names)))


class HierarchicalF1(Metric):
    """The official score for probabilities of the 18 gestures, of the 9 scored classes, or of the 102 composites.

    The answer is the likeliest gesture, each with the sum of its composites.
    """

    kinds = ("multiclass",)

    def __call__(self, truth: np.ndarray, predicted: np.ndarray) -> float:
        if predicted.shape[1] == len(COMPOSITES):
            truth, predicted = _GESTURE_OF[truth], predicted @ np.eye(len(GESTURES))[_GESTURE_OF]
        return _score(np.minimum(truth, _MERGED), np.minimum(predicted.argmax(axis=1), _MERGED))


def _score(truth: ArrayLike, predicted: ArrayLike) -> float:
    """From class numbers: the targets, then the merged non-targets."""
    confusion = np.zeros((_MERGED + 1, _MERGED + 1))
    np.add.at(confusion, (np.asarray(truth), np.asarray(predicted)), 1)
    mentions = confusion.sum(0) + confusion.sum(1)
    binary = 2 * confusion[:_MERGED, :_MERGED].sum() / max(mentions[:_MERGED].sum(), 1)
    macro = np.mean(2 * confusion.diagonal()[mentions > 0] / mentions[mentions > 0])
    return float((binary + macro) / 2)
