"""Tells whether features help a small booster that is trained from scratch, by paired cross-validation."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from framework.components import build
from framework.data.folds import UNIT
from framework.data.task import Task
from framework.features.nesting import most_varied, nested_parts
from framework.features.search.families import Config
from framework.models.boosting.lightgbm import import_lightgbm
from framework.models.member import Context
from framework.models.tabular import TableEncoding, gather

FOLDS = 3
MOST_CLASSES, MOST_TARGETS = 8, 2  # each takes a tree in every round
FEWEST_ROUNDS, ENOUGH_ROUNDS, MOST_ROUNDS = 15, 40, 200
FEWEST_ROWS = 3000
SECONDS_PER_COLUMN, SECONDS_PER_CELL = 1.5e-5, 2.5e-9  # of one tree, on a fast machine
OVERHEAD_COLUMNS = 15  # what a tree costs, in columns, even if it has none
LEAST_ERRORS = 2.5  # standard errors by which the loss must fall; the screen has already picked the luckiest
LEAST_GAIN = 0.002  # of the loss


class OutOfTime(Exception):
    pass


@dataclass(frozen=True)
class Outcome:
    """Each fold's features for its training and validation rows, the validation rows' losses, and the trees' gains."""

    tables: list[tuple[pd.DataFrame, pd.DataFrame]]
    losses: np.ndarray
    gains: pd.Series


class Trial:
    """Cross-validates on the first of the task's rows, with as many rows and rounds as fit in about `seconds` a time.

    Past the `deadline`, by `time.perf_counter`, it raises `OutOfTime`.
    """

    def __init__(self, task: Task, view: str, seconds: float, deadline: float, forward: bool, seed: int) -> None:
        self.view, self.deadline, self.context = view, deadline, Context(seed=seed)
        self.aims, objective = _aims(task)
        trees = FOLDS * len(self.aims) * objective.get("num_class", 1)
        per_column = seconds / trees / (task.view(view).shape[0] + OVERHEAD_COLUMNS)
        affordable = (per_column / ENOUGH_ROUNDS - SECONDS_PER_COLUMN) / SECONDS_PER_CELL
        task = task.take(np.arange(rows := int(min(max(affordable, FEWEST_ROWS), len(task)))))
        self.rounds = int(
            np.clip(per_column / (SECONDS_PER_COLUMN + rows * SECONDS_PER_CELL), FEWEST_ROUNDS, MOST_ROUNDS)
        )
        self.params = objective | {
            "learning_rate": float(np.clip(8 / self.rounds, 0.1, 0.4)),
            "num_leaves": int(np.clip(rows**0.5 / 5, 6, 31)),
            "min_data_in_leaf": int(np.clip(rows / 50, 5, 20)),
            "lambda_l2": 1.0,
            "seed": seed,
            "num_threads": 1,
            "force_col_wise": True,
            "verbosity": -1,
        }
        parts, sees = nested_parts(task, FOLDS + forward, seed, forward)
        splits = [(np.flatnonzero(seen[parts]), np.flatnonzero(parts == part)) for part, seen in enumerate(sees)]
        self.splits = [split for split in splits if min(map(len, split)) > 1]
        self.tasks = [(task.take(training), task.take(validation).unlabelled()) for training, validation in self.splits]
        self.weights = np.ones(rows) if task.weights is None else task.weights / task.weights.mean()
        units = task.rows[UNIT].to_numpy() if UNIT in task.rows else task.units
        self.units = np.arange(rows) if units is None else pd.factorize(units, use_na_sentinel=False)[0]

    def plain(self) -> Outcome:
        """With the view's own columns."""
        return self._outcome([(gather(one, [self.view]), gather(other, [self.view])) for one, other in self.tasks])

    def extended(self, outcome: Outcome, steps: list[Config]) -> Outcome:
        """With the features of `outcome`, and what these steps make of the view's own columns in each fold."""
        tables = []
        for (training, validation), (known, held) in zip(self.tasks, outcome.tables, strict=True):
            for step in build([step | {"view": self.view} for step in steps]):
                self._check_time()
                known = _with_new_columns(known, step.fit_transform(training, self.context).read())
                held = _with_new_columns(held, step.transform(validation).read())
            tables.append((known, held))
        return self._outcome(tables)

    def is_better(self, outcome: Outcome, other: Outcome) -> bool:
        """Whether its loss is clearly lower. A few wild rows decide nothing, and a group's rows count as one."""
        gains = other.losses - outcome.losses
        gains = gains.clip(-(limit := np.quantile(np.abs(gains), 0.995)), limit)
        units = self.units[np.concatenate([validation for _, validation in self.splits])]
        error = np.linalg.norm(np.bincount(units, gains - gains.mean()))
        is_lower = outcome.losses.sum() < (1 - LEAST_GAIN) * other.losses.sum()
        return bool(is_lower and gains.sum() > LEAST_ERRORS * error)

    def _outcome(self, tables: list[tuple[pd.DataFrame, pd.DataFrame]]) -> Outcome:
        lightgbm, losses, gains = import_lightgbm(), [], pd.Series(0.0, tables[0][0].columns)
        for (training, validation), (known, held) in zip(self.splits, tables, strict=True):
            self._check_time()
            encoding, loss = TableEncoding().fit(known), np.zeros(len(validation))
            categorical = list(range(len(encoding.numeric_), len(encoding.names)))
            seen, unseen = encoding.ordinal(known), encoding.ordinal(held)
            for aim in self.aims:
                rows = lightgbm.Dataset(
                    seen, aim[training], weight=self.weights[training], categorical_feature=categorical
                )
                judged = rows.create_valid(unseen, aim[validation], weight=self.weights[validation])
                callbacks = [self._check_time, lightgbm.early_stopping(10, verbose=False)]
                booster = lightgbm.train(self.params, rows, self.rounds, [judged], callbacks=callbacks)
                loss += self._losses(aim[validation], booster.predict(unseen, num_threads=1))
                gains += pd.Series(booster.feature_importance("gain"), encoding.names).reindex(gains.index)
            losses.append(loss * self.weights[validation])
        return Outcome(tables, np.concatenate(losses), gains)

    def _losses(self, aim: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        if self.params["objective"] == "regression":
            return (aim - predicted) ** 2
        chances = np.column_stack([1 - predicted, predicted]) if predicted.ndim == 1 else predicted
        return -np.log(chances[np.arange(len(aim)), aim].clip(min=1e-6))

    def _check_time(self, _state: object = None) -> None:
        if time.perf_counter() > self.deadline:
            raise OutOfTime


def _aims(task: Task) -> tuple[np.ndarray, dict[str, Any]]:
    """(boosters, n) what each booster learns, and its objective. The rarest of many classes become one."""
    rules, truth = task.targets[task.main_target].rules, task.truth()
    if not rules.has_classes:
        values = rules.as_numbers(truth)
        values = values[:, most_varied(values, MOST_TARGETS)]
        return ((values - values.mean(axis=0)) / (values.std() or 1)).T, {"objective": "regression"}
    classes = np.argsort(-np.bincount(truth), kind="stable").argsort().clip(max=MOST_CLASSES - 1)[truth]
    count = int(classes.max()) + 1
    return classes[None], {"objective": "multiclass", "num_class": count} if count > 2 else {"objective": "binary"}


def _with_new_columns(frame: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([frame, other[other.columns.difference(frame.columns, sort=False)]], axis=1)
