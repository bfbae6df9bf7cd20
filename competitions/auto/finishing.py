"""The steps after the members: calibration, the blend, and the decisions that the metric rewards."""

from typing import Any

from framework.components import TARGET
from framework.data.task import Task

Steps = dict[str, dict[str, Any]]


def blending_steps(members: list[str], task: Task, metric: str) -> Steps:
    """Members differ in confidence, so each is calibrated first. The smooth loss overfits less than a step metric."""
    blend = {TARGET: "blend", "inputs": members, "objective": "metric" if metric in ("mae", "rmsle") else "loss"}
    if not task.targets[task.main_target].has_classes:
        return {"blend": blend}
    return {"blend": blend | {"calibrate": True}, "calibrated": {TARGET: "temperature"}}


def deciding_steps(metric: str) -> Steps:
    """Calibrated probabilities already give the best accuracy; other metrics of labels want their own thresholds."""
    if metric == "quadratic_kappa":
        return {"cut_points": {TARGET: "cut_points"}}
    return {"thresholds": {TARGET: "thresholds"}} if metric in ("f1", "macro_f1") else {}
