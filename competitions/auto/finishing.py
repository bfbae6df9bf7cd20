"""The steps after the members: calibration, the blend, and the decisions that the metric rewards."""

from typing import Any

from competitions.auto.ensemble import Ensemble
from competitions.auto.scoreboard import SHRINKAGE
from framework.components import TARGET
from framework.models.boosting.losses import loss_for

Steps = dict[str, dict[str, Any]]

LEAST_GAIN_OF_STACKING = 0.005  # of the loss


def blending_steps(members: list[str], ensemble: Ensemble, was_searched: bool) -> Steps:
    """Members differ in confidence, so each is calibrated first. The smooth loss overfits less than a step metric."""
    rules, metric = ensemble.task.targets[ensemble.task.main_target].rules, ensemble.experiment.metric
    loss_is_close = rules.has_probabilities or (rules.has_amounts and not (metric.log_scale or loss_for(metric)))
    blend: dict[str, Any] = {TARGET: "blend", "inputs": members, "objective": "loss" if loss_is_close else "metric"}
    blend |= {"calibrate": True} if rules.has_classes else {}
    blend |= {"shrinkage": SHRINKAGE} if was_searched and loss_is_close else {}
    stack = {TARGET: "stacking", "inputs": members}
    steps = {"stack": stack} if loss_is_close and _is_clearly_better(stack, blend, ensemble) else {"blend": blend}
    return steps | ({"calibrated": {TARGET: "temperature"}} if rules.has_classes else {})


def _is_clearly_better(step: dict[str, Any], other: dict[str, Any], ensemble: Ensemble) -> bool:
    """On the choosing folds, each predicted by a step that is fitted on the others."""
    if len(ensemble.folds.choosing) < 2 or not 1 < len(ensemble.scoreboard.predicted) == len(ensemble.members):
        return False
    loss, usual = map(ensemble.choosing_loss, (step, other))
    return loss < usual - LEAST_GAIN_OF_STACKING * abs(usual)


def deciding_steps(metric: str) -> Steps:
    """Calibrated probabilities already give the best accuracy; other metrics of labels want their own thresholds."""
    if metric == "quadratic_kappa":
        return {"cut_points": {TARGET: "cut_points"}}
    return {"thresholds": {TARGET: "thresholds"}} if metric in ("f1", "macro_f1") else {}
