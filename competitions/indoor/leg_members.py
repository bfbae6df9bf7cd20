"""Members that predict the displacement from one waypoint to the next."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from competitions.indoor.survey import pairs
from framework.data.task import Task, prediction_table
from framework.data.views import ArrayView
from framework.models.boosting.lightgbm import LightGBM
from framework.models.member import Context, Member
from framework.state import load_each, save_each


@dataclass(kw_only=True)
class DeadReckoning(Member):
    """Predicts each leg's move (dx, dy) by adding up the walker's strides along the compass heading.

    It fits one scale for the strides and one rotation, by least squares.
    """

    def view_names(self, task: Task) -> list[str]:
        return ["summary"]

    def fit(self, task: Task, context: Context) -> None:
        reckoned = _reckoned(task, "compass_")
        factor = np.vdot(reckoned, task.truth() @ [1, 1j]) / max(np.vdot(reckoned, reckoned).real, 1e-9)
        self.scale_, self.rotation_ = np.abs(factor), np.angle(factor)

    def predict(self, task: Task, context: Context) -> dict[str, pd.DataFrame]:
        legs = _reckoned(task, "compass_") * self.scale_ * np.exp(1j * self.rotation_)
        return {"displacement": prediction_table(task, "displacement", pairs(legs))}


@dataclass(kw_only=True)
class CorrectedReckoning(Member):
    """Predicts each leg's move (dx, dy) by dead reckoning, which boosted trees then correct.

    They correct along and across the leg, so what they learn holds in every direction. More trees learn how large
    the remaining errors are, on paths that the first ones did not see. Those errors are the further columns
    `spread_along`, `spread_across` and `spread`, which is the length of the two together.

    Args:
        rounds: How many boosting rounds the correcting trees get.
    """

    rounds: int = 300

    clashes_with_torch = True

    def view_names(self, task: Task) -> list[str]:
        return ["summary"]

    def fit(self, task: Task, context: Context) -> None:
        self._build()
        reckoned, direction, unit = _frame(task)
        corrections = pairs((task.truth() @ [1, 1j] - reckoned) / direction / unit)
        relabelled = replace(task, labels={"displacement": ArrayView(corrections)})
        errors, half = corrections.copy(), pd.factorize(task.column("path"))[0] % 2 == 1
        for held in (half, ~half) if half.any() else ():
            self.means.fit(relabelled.take(~held), context)
            errors[held] -= _values(self.means, task.take(held), context)
        self.spreads.fit(replace(task, labels={"displacement": ArrayView(np.abs(errors) + 0.01)}), context)
        self.means.fit(relabelled, context)

    def predict(self, task: Task, context: Context) -> dict[str, pd.DataFrame]:
        reckoned, direction, unit = _frame(task)
        legs = reckoned + _values(self.means, task, context) @ [1, 1j] * direction * unit
        along, across = _values(self.spreads, task, context).T * unit
        table = prediction_table(task, "displacement", pairs(legs))
        return {"displacement": table.assign(spread_along=along, spread_across=across, spread=np.hypot(along, across))}

    def save(self, folder: Path) -> None:
        save_each([self.means, self.spreads], folder)

    def load(self, folder: Path) -> None:
        self._build()
        load_each([self.means, self.spreads], folder)

    def _build(self) -> None:
        shared = {"feature_fraction": 0.3, "max_bin": 63}
        robust = {"objective": "huber", "alpha": 0.5, "num_leaves": 8, **shared}
        positive = {"objective": "gamma", "num_leaves": 4, "min_data_in_leaf": 60, **shared}
        self.means = LightGBM(views=["summary"], rounds=self.rounds, learning_rate=0.04, params=robust)
        self.spreads = LightGBM(views=["summary"], rounds=60, learning_rate=0.04, params=positive)


def _reckoned(task: Task, prefix: str = "") -> np.ndarray:
    return task.view("summary").read()[[f"{prefix}dx", f"{prefix}dy"]].to_numpy() @ [1, 1j]


def _frame(task: Task) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each leg's dead reckoning, its direction, and the unit in which errors of short and long legs are alike."""
    reckoned = _reckoned(task)
    return reckoned, np.exp(1j * np.angle(reckoned)), np.sqrt(np.abs(reckoned) + 1)


def _values(trees: LightGBM, task: Task, context: Context) -> np.ndarray:
    return trees.predict(task.unlabelled(), context)["displacement"].to_numpy()
