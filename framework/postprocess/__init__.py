"""Constrained assignment, blending and calibration of predictions. Needs only NumPy and SciPy."""

from .assignment import assign, equalize
from .blending import blend_log_probs, blend_probs, blend_ranks
from .inputs import to_log_probs
from .online import OnlineAssigner
from .weights import fit_blend_weights

__all__ = [
    "OnlineAssigner",
    "assign",
    "blend_log_probs",
    "blend_probs",
    "blend_ranks",
    "equalize",
    "fit_blend_weights",
    "to_log_probs",
]
