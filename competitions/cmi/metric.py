"""The official score."""

import numpy as np

from competitions.cmi.schema import COMPOSITES, GESTURES, TARGETS
from framework.metrics import Metric, confusion
from framework.postprocess import LabelMap

_MERGED = len(TARGETS)
_GESTURES = LabelMap(COMPOSITES["gesture"], GESTURES)


class HierarchicalF1(Metric):
    """The mean of the binary F1 of target against non-target, and the macro F1 with the non-targets merged.

    It takes probabilities of the 18 gestures, of the 9 scored classes, or of the 102 composites. The answer is the
    likeliest gesture, each with the sum of its composites. The macro average runs over the classes that occur.
    """

    kinds = ("multiclass",)

    def __call__(self, truth: np.ndarray, predicted: np.ndarray) -> float:
        if predicted.shape[1] == len(COMPOSITES):
            truth, predicted = _GESTURES.labels(truth), _GESTURES.probs(predicted)
        answers = np.eye(_MERGED + 1)[np.minimum(predicted.argmax(axis=1), _MERGED)]
        counts = confusion(np.minimum(truth, _MERGED), answers)
        mentions = counts.sum(axis=0) + counts.sum(axis=1)
        binary = 2 * counts[:_MERGED, :_MERGED].sum() / max(mentions[:_MERGED].sum(), 1)
        macro = np.mean(2 * counts.diagonal()[mentions > 0] / mentions[mentions > 0])
        return float((binary + macro) / 2)
