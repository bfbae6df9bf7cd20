"""Out-of-fold scores, and everything else that a finished run reports."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from framework.data.folds import Folds
from framework.data.ids import positions_in
from framework.data.scorer import Scorer
from framework.data.task import Predictions, Task
from framework.metrics import Metric, metric_name
from framework.validation.audit.comparison import Audit


@dataclass(frozen=True)
class Score:
    """`rows` is the number scored, out of the `possible` ones in the folds that were trained."""

    name: str
    metric: str
    value: float
    folds: list[float]
    rows: int
    possible: int
    note: str
    greater_is_better: bool
    orders: list[float] = field(default_factory=list)  # in a replayed stream, whose `value` is their mean
    orders_without_pseudo_labels: list[float] = field(default_factory=list)

    @property
    def spread(self) -> float:
        defined = [value for value in self.folds if math.isfinite(value)]
        return float(np.std(defined, ddof=1)) if len(defined) > 1 else math.nan


@dataclass(frozen=True)
class Replayed:
    """A step in a replayed stream: its predictions in the first order, and its score in each."""

    predictions: Predictions
    orders: list[Score]
    without_pseudo_labels: list[Score]

    def mean(self, note: str) -> Score:
        remarks = [note, f"streamed in {len(self.orders)} orders: {_mean_and_spread(self.orders)}"]
        if self.without_pseudo_labels:
            remarks.append(f"without pseudo-labels: {_mean_and_spread(self.without_pseudo_labels)}")
        return replace(
            self.orders[0],
            value=float(np.mean([order.value for order in self.orders])),
            folds=np.mean([order.folds for order in self.orders], axis=0).tolist(),
            note="; ".join(filter(None, remarks)),
            orders=[order.value for order in self.orders],
            orders_without_pseudo_labels=[order.value for order in self.without_pseudo_labels],
        )


def _mean_and_spread(scores: list[Score]) -> str:
    values = [item.value for item in scores]
    return f"{np.mean(values):.4f}" + (f" s.d. {np.std(values, ddof=1):.4f}" if len(values) > 1 else "")


@dataclass(frozen=True)
class Outcome:
    """A finished run. Predictions and scores are by the name of their member or step."""

    folder: Path
    final: str
    scores: dict[str, Score]
    extra_scores: dict[str, float]
    tasks: Mapping[str, Task]
    out_of_fold: dict[str, Predictions]
    test: dict[str, Predictions]
    submission: pd.DataFrame
    generated: bool
    folds: Folds
    audit: Audit = field(default_factory=Audit)

    @property
    def score(self) -> float:
        return self.scores[self.final].value

    def class_shares(self) -> pd.DataFrame | None:
        """Each class's share of the training labels and of the test predictions, if the target has classes."""
        final = self.test[self.final]
        task = self.tasks[final.task]
        classes = list(task.targets[final.target].columns)
        if not task.targets[final.target].has_classes:
            return None
        labels = {
            "training": task.truth(final.target)[~task.is_extra],
            "predicted": final.table[classes].to_numpy().argmax(axis=1),
        }
        shares = {name: np.bincount(values, minlength=len(classes)) / len(values) for name, values in labels.items()}
        return pd.DataFrame(shares, index=classes)


def scored_part(predictions: Predictions, task: Task, folds: Folds) -> Predictions:
    """Without the fold that only warms the steps up, and those that guided choices."""
    if folds.scored == folds.used:
        return predictions
    return predictions.within(task.take(np.isin(folds.of(task), folds.scored)))


def score(name: str, predictions: Predictions, task: Task, metric: Metric, folds: Folds, note: str = "") -> Score:
    predictions, fold_of = scored_part(predictions, task, folds), folds.of(task)
    scorer, row_folds = Scorer(metric, predictions, task), fold_of[positions_in(task.ids, predictions.table.index)]
    possible = int((np.isin(fold_of, folds.scored) & ~task.is_extra).sum())
    by_fold = [scorer(row_folds == fold) for fold in folds.used]
    return Score(name, metric_name(metric), scorer(), by_fold, len(row_folds), possible, note, metric.greater_is_better)
