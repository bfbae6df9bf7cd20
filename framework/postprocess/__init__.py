"""Constrained assignment, blending and calibration of predictions. Needs only NumPy and SciPy."""

from .assignment import assign, equalize
from .blending import blend_log_probs, blend_probs, blend_ranks
from .calibration import apply_temperature, fit_temperature
from .composite import LabelMap
from .conditional import marginals, soft_equalize
from .decisions import fit_class_offsets, fit_cut_points, fit_thresholds
from .discovery import Finding, find_constraints
from .inputs import to_log_probs
from .online import OnlineAssigner
from .stacking import Stack, fit_stack
from .weights import fit_blend_weights

__all__ = [
    "Finding",
    "LabelMap",
    "OnlineAssigner",
    "Stack",
    "apply_temperature",
    "assign",
    "blend_log_probs",
    "blend_probs",
    "blend_ranks",
    "equalize",
    "find_constraints",
    "fit_blend_weights",
    "fit_class_offsets",
    "fit_cut_points",
    "fit_stack",
    "fit_temperature",
    "fit_thresholds",
    "marginals",
    "soft_equalize",
    "to_log_probs",
]
