"""The official score."""

import numpy as np
from numpy.typing import ArrayLike

from competitions.cmi.schema import GESTURES, TARGETS

_MERGED = len(TARGETS)
_CODES = {gesture: code for code, gesture in enumerate(TARGETS)}


def hierarchical_f1(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The mean of the binary F1 of target against non-target, and the macro F1 with the non-targets merged.

    Both take (n,) gesture names. The macro average runs over the classes in either argument.
    """
    true_names, predicted_names = np.asarray(truth).tolist(), np.asarray(predicted).tolist()
    if unknown := set(predicted_names) - set(GESTURES):
        raise ValueError(f"The predictions hold {sorted(map(str, unknown))}. Use only the 18 gestures: {GESTURES}.")
    codes = [[_CODES.get(name, _MERGED) for name in names] for names in (true_names, predicted_names)]
    confusion = np.zeros((_MERGED + 1, _MERGED + 1))
    np.add.at(confusion, tuple(codes), 1)
    mentions = confusion.sum(0) + confusion.sum(1)
    binary = 2 * confusion[:_MERGED, :_MERGED].sum() / max(mentions[:_MERGED].sum(), 1)
    macro = np.mean(2 * confusion.diagonal()[mentions > 0] / mentions[mentions > 0])
    return float((binary + macro) / 2)
