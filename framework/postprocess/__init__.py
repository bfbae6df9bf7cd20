"""Constrained assignment, blending and calibration of predictions. Needs only NumPy and SciPy."""

from .blending import blend_log_probs, blend_probs, blend_ranks
from .inputs import to_log_probs
from .weights import fit_blend_weights

__all__ = ["blend_log_probs", "blend_probs", "blend_ranks", "fit_blend_weights", "to_log_probs"]
