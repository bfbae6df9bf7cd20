"""How members do on the choosing folds. Every choice that looks at a score looks here, and so at no scored row."""

import numpy as np
import pandas as pd

from framework.data.folds import Folds
from framework.data.scorer import Scorer
from framework.data.task import Predictions, Task
from framework.metrics import LogLoss, Metric
from framework.postprocess import fit_blend_weights

MOST_VALUES = 200_000  # of one member; more would change no choice
SHRINKAGE = 40.0  # a search makes many members that are alike, among which free weights would follow noise
TRIAL_WEIGHTS = (0.1, 0.3)
FEWEST_ROWS_TO_CHOOSE_BY, CHOOSING_SHARE = 500, 0.4


def choosing_folds(task: Task, folds: Folds) -> tuple[int, ...]:
    """The first folds, or none if there are too few rows or folds both to choose by some and to score on the rest."""
    if (~task.is_extra).sum() < FEWEST_ROWS_TO_CHOOSE_BY:
        return ()
    return folds.used[: int(CHOOSING_SHARE * len(folds.used))]


class Scoreboard:
    """`task` has the choosing rows, or none. Probabilities are judged by log loss, which is steadier than a metric."""

    def __init__(self, task: Task, folds: Folds, metric: Metric) -> None:
        target = task.targets[task.main_target]
        rows = np.flatnonzero(np.isin(folds.of(task), folds.choosing) & ~task.is_extra)
        most = MOST_VALUES // len(target.columns)
        if len(rows) > most:
            rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
        self.task, self.target = task.take(rows), target
        self.metric = LogLoss() if target.rules.has_probabilities else metric
        self.predicted: dict[str, pd.DataFrame] = {}
        self._weights: dict[str, float] | None = None

    def add(self, name: str, table: pd.DataFrame) -> None:
        """A member's out-of-fold predictions. One that does not cover all the choosing rows guides nothing."""
        if len(self.task) and (places := table.index.get_indexer(self.task.ids)).min() >= 0:
            self.predicted[name], self._weights = table.iloc[places][list(self.target.columns)], None

    def remove(self, name: str) -> None:
        self.predicted.pop(name, None)
        self._weights = None

    def loss(self, table: pd.DataFrame) -> float:
        """Lower is better."""
        predictions = Predictions(self.task.name, self.task.main_target, table).within(self.task)
        value = Scorer(self.metric, predictions, self.task)()
        return -value if self.metric.greater_is_better else value

    def weights(self) -> dict[str, float]:
        """Each member's share of the best blend."""
        if self._weights is None and self.predicted:
            members = [self._scaled(table.to_numpy()) for table in self.predicted.values()]
            truth = self._scaled(self.target.rules.as_learned(self.task.truth()))
            weights = fit_blend_weights(members, truth, mean="probability", shrinkage=SHRINKAGE)
            self._weights = dict(zip(self.predicted, weights, strict=True))
        return self._weights or {}

    def helps(self, table: pd.DataFrame) -> bool:
        """Whether these predictions of some choosing rows would improve the blend."""
        if not (weights := self.weights()):
            return True
        table = table[table.index.isin(self.task.ids)]
        blend = sum(weight * self.predicted[name].loc[table.index] for name, weight in weights.items() if weight)
        return min(self.loss((1 - weight) * blend + weight * table) for weight in TRIAL_WEIGHTS) < self.loss(blend)

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        return np.log1p(values.clip(min=0)) if self.metric.log_scale else values
