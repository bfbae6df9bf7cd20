"""All that the boosting members do alike. A library adds only how it bins, boosts, predicts and stores."""

import itertools
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from framework.data.folds import stopping_rows
from framework.data.kinds.base import Kind
from framework.data.task import Task, prediction_table
from framework.models.boosting.columns import TreeColumns
from framework.models.boosting.dialect import Units
from framework.models.boosting.losses import relative_weights
from framework.models.boosting.objective import OwnObjective, from_raw
from framework.models.boosting.settings import BoostingSettings
from framework.models.member import Context
from framework.models.tabular import row_weights

NO_UNITS: tuple[tuple[float, float], ...] = ((0.0, 1.0),)


@dataclass(frozen=True)
class Rows:
    """Rows as the library has binned them, with labels (n, boosters), or (n,) for one booster, and weights (n,)."""

    binned: Any
    labels: np.ndarray
    weights: np.ndarray | None

    def take(self, mask: np.ndarray, binned: Any) -> "Rows":
        return Rows(binned, self.labels[mask], None if self.weights is None else self.weights[mask])


@dataclass(frozen=True)
class Lesson:
    """What one booster learns from. The `held` rows stop it, and `report` takes the number of rounds done.

    With the user's function there is an `objective`, and a `judge` of the held rows' raw scores. Both apply the
    weights, so the rows then have none.
    """

    training: Rows
    held: Rows | None
    params: dict[str, Any]
    rounds: int
    patience: int
    report: Callable[[int], None]
    objective: OwnObjective | None = None
    judge: Callable[[np.ndarray], float] | None = None


class Boosting(BoostingSettings):
    """Gradient-boosted trees, one booster per column of a multi-label or regression target.

    With `patience` it stops on `context.stop_on` if there is one, and then trains on all the rows that it is given.
    After `fit`, `stopped_at_` is the number of rounds that it predicts with, as a mean over the boosters.
    """

    suffix: ClassVar[str]
    takes_float64: ClassVar[bool] = False

    units_ = NO_UNITS  # each booster's offset and scale; a model stored without them has neither
    constants_: Mapping[int, np.ndarray] = {}  # by booster, the answers of those that had nothing to learn

    def fit(self, task: Task, context: Context) -> None:
        self.target_, self.views_ = self.target or task.main_target, list(self.view_names(task))
        rules = task.target(self.target_).rules
        params = self._parameters(rules, context)
        params = self._defaults(params, rules, len(task), context) | params
        name_of = {setting: main for main, setting in self.dialect.settings.items()}
        rounds, patience = params.pop(name_of["rounds"]), params.pop(name_of["patience"])
        whole = self._rows(task, None)
        training, held = self._split(task, whole, params, bool(patience), context)
        count = whole.labels.shape[1]
        has_units = rules.objective == "regression" and not self.objective
        units = [self._units(column, params) if has_units else Units() for column in whole.labels.T]
        self.units_ = tuple((unit.offset, unit.scale) for unit in units)
        self.boosters: list[Any] = []
        self.starts_: list[np.ndarray] = []  # of the raw scores, with an objective of the user's
        constants, stops = {}, []

        def report(done: int) -> None:
            context.progress((len(self.boosters) + done / rounds) / count)

        for number, unit in enumerate(units):
            parts = self._column(training, number, unit), held and self._column(held, number, unit)
            lesson = Lesson(*parts, self.dialect.converted(params, unit), rounds, patience, report)
            if self.objective:
                own = OwnObjective(self.objective, rules, whole.labels[:, number], whole.weights)
                self.starts_.append(np.atleast_1d(own.start))
                lesson = _with_objective(lesson, own)
            booster, stop = self._boost(lesson) if self.objective or np.ptp(lesson.training.labels) else (None, 0)
            if booster is None:
                constants[number] = _mean_answer(rules, lesson.training)
            else:
                stops.append(stop)
            self.boosters.append(booster)
        self.constants_, self.stopped_at_ = constants, round(float(np.mean(stops or 1)))

    def predict(self, task: Task, context: Context) -> dict[str, pd.DataFrame]:
        features = self._features(self.encoding.matrix(task, self.views_))
        columns = [
            np.tile(self.constants_[number], (len(task), 1)) if booster is None else self._answer(booster, features)
            for number, booster in enumerate(self.boosters)
        ]
        offsets, scales = np.transpose(self.units_)
        values, rules = np.column_stack(columns) * scales + offsets, task.target(self.target_).rules
        if self.objective:
            values = from_raw(rules, values + np.concatenate(self.starts_))
        if rules.has_positive_class:
            values = np.hstack([1 - values, values])
        return {self.target_: prediction_table(task, self.target_, values)}

    def importances(self) -> pd.Series:
        """By column: the total gain, or for CatBoost its share in the change of the predictions."""
        total = np.zeros(len(self.encoding.names))
        for booster, (_, scale) in zip(self.boosters, itertools.cycle(self.units_)):
            total += 0 if booster is None else self._gains(booster, scale)
        return pd.Series(total, self.encoding.names).groupby(level=0, sort=False).sum()

    def save(self, folder: Path) -> None:
        self.booster_count_ = len(self.boosters)
        super().save(folder)
        self.encoding.save(folder / "encoding")
        for number, booster in enumerate(self.boosters):
            if booster is not None:
                self._write(booster, folder / f"booster-{number}{self.suffix}")

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.encoding = TreeColumns()
        self.encoding.load(folder / "encoding")
        self.boosters = [
            None if number in self.constants_ else self._read(folder / f"booster-{number}{self.suffix}")
            for number in range(self.booster_count_)
        ]

    def _rows(self, task: Task, binned: Any) -> Rows:
        target, truth = task.target(self.target_), task.truth(self.target_)
        labels = target.rules.as_learned(truth).reshape(len(task), -1)
        return Rows(binned, labels, row_weights(task, target, truth, self.class_weight))

    def _split(
        self, task: Task, whole: Rows, params: dict[str, Any], stops: bool, context: Context
    ) -> tuple[Rows, Rows | None]:
        """The rows that train and those that stop it, binned once for all boosters."""
        self.encoding = TreeColumns()
        matrix = self.encoding.fit_matrix(task, self.views_, self.categorical, self.keep_numbers, self.takes_float64)
        if stops and context.stop_on is None:
            is_held = stopping_rows(task, self.target_, context.seed)
            training, held = self._bin_apart(matrix, is_held, params)
            return whole.take(~is_held, training), whole.take(is_held, held)
        training = replace(whole, binned=self._bin(matrix, params))
        if not stops or context.stop_on is None:
            return training, None
        held = self._bin(self.encoding.matrix(context.stop_on, self.views_), params, training.binned)
        return training, self._rows(context.stop_on, held)

    def _column(self, rows: Rows, number: int, units: Units) -> Rows:
        labels = rows.labels[:, number]
        weights = relative_weights(labels, rows.weights) if self.loss == "mape" else rows.weights
        return Rows(rows.binned, labels if units == Units() else (labels - units.offset) / units.scale, weights)

    def _units(self, target: np.ndarray, params: dict[str, Any]) -> Units:
        return self.dialect.units(target, params)

    def _bin_apart(self, matrix: np.ndarray, is_held: np.ndarray, params: dict[str, Any]) -> tuple[Any, Any]:
        training = self._bin(matrix[~is_held], params)
        return training, self._bin(matrix[is_held], params, training)

    def _features(self, matrix: np.ndarray) -> Any:
        """The matrix as `_answer` takes it."""
        return matrix

    @abstractmethod
    def _defaults(self, params: dict[str, Any], rules: Kind, rows: int, context: Context) -> dict[str, Any]:
        """The parameters to use where `params` is silent."""

    @abstractmethod
    def _bin(self, matrix: np.ndarray, params: dict[str, Any], like: Any = None) -> Any:
        """Rows (n, columns) in the library's form, with the bins of `like` if that is given."""

    @abstractmethod
    def _boost(self, lesson: Lesson) -> tuple[Any, int]:
        """A booster that ends at its best round, and that round. The booster is None if no column can be split."""

    @abstractmethod
    def _answer(self, booster: Any, features: Any) -> np.ndarray:
        """Values or probabilities (n,) or (n, classes); with the user's objective, raw scores."""

    @abstractmethod
    def _gains(self, booster: Any, scale: float) -> np.ndarray:
        """(columns,) importances, of a booster that learnt the target over this scale."""

    @abstractmethod
    def _write(self, booster: Any, path: Path) -> None: ...

    @abstractmethod
    def _read(self, path: Path) -> Any: ...


def _with_objective(lesson: Lesson, own: OwnObjective) -> Lesson:
    training, held = lesson.training, lesson.held
    return replace(
        lesson,
        training=replace(training, weights=None),
        held=held and replace(held, weights=None),
        objective=own.on(training.labels, training.weights),
        judge=own.on(held.labels, held.weights).judge() if held else None,
    )


def _mean_answer(rules: Kind, rows: Rows) -> np.ndarray:
    if rules.objective != "multiclass":
        return np.atleast_1d(np.average(rows.labels, weights=rows.weights))
    totals = np.bincount(rows.labels, rows.weights, len(rules.columns))
    return totals / totals.sum()
