"""The report's panels about the members and steps."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from framework.data.folds import UNIT
from framework.data.ids import positions_in
from framework.data.scorer import Scorer
from framework.errors import DamagedFile
from framework.experiment.experiment import Experiment
from framework.files import read_json, reading
from framework.jobs.schedule import TrainedMember
from framework.jobs.tracking import CURVE_FILE
from framework.lazy_arrays import holds_arrays
from framework.report.charts import Axis, Plot
from framework.report.console import score_cells
from framework.validation.bootstrap import Bootstrap, interval
from framework.validation.cross_fitting import FittedStep
from framework.validation.scores import Outcome, scored_part

RESAMPLES = 200
RESAMPLED_VALUES = 6000, 100_000  # the least and the most that a resample draws
MORE_FOR_THE_FINAL = 5
MOST_INTERVALS = 10
MOST_MEMBERS_SHOWN = 12
MOST_FEATURES_SHOWN = 15
MOST_CURVES = 30
CORRELATED_ROWS, CORRELATED_VALUES = 20_000, 2_000_000


def score_rows(experiment: Experiment, outcome: Outcome) -> dict[str, Any]:
    """Every score. Those of the submitted target share one axis, and the final and the best have an interval."""
    final, intervals = outcome.out_of_fold[outcome.final], {}
    task, comparable = outcome.tasks[final.task], _like_final(outcome, list(outcome.scores))
    for name in list(dict.fromkeys([outcome.final, *_best_first(outcome, comparable)]))[:MOST_INTERVALS]:
        item = scored_part(outcome.out_of_fold[name], task, outcome.folds)
        if len(item.table):
            groups = outcome.folds.units(task)[positions_in(task.ids, item.table.index)]
            rows_drawn = np.clip(1000, *(values // item.table.shape[1] for values in RESAMPLED_VALUES))
            bootstrap = Bootstrap(
                groups, RESAMPLES, int(rows_drawn) * (MORE_FOR_THE_FINAL if name == outcome.final else 1)
            )
            deviations = bootstrap.deviations(Scorer(experiment.metric, item, task))
            intervals[name] = interval(outcome.scores[name].value, deviations)
    drawn = [value for name in comparable for value in (*outcome.scores[name].folds, *intervals.get(name, ()))]
    rows = [
        {
            "score": score,
            "notes": score_cells(score)[-1],
            "is_drawn": name in comparable and math.isfinite(score.value),
            "interval": intervals[name] if np.isfinite(intervals.get(name, np.nan)).all() else None,
        }
        for name, score in outcome.scores.items()
    ]
    return {
        "rows": rows,
        "axis": Axis.around(drawn),
        "final_interval": intervals.get(outcome.final),
        "group": task.group or UNIT in outcome.folds.table,
    }


def _like_final(outcome: Outcome, names: Sequence[str]) -> list[str]:
    keys = {name: (item.task, item.target) for name, item in outcome.out_of_fold.items()}
    return [name for name in names if keys[name] == keys[outcome.final]]


def _best_first(outcome: Outcome, names: Sequence[str]) -> list[str]:
    sign = -1 if outcome.scores[outcome.final].greater_is_better else 1
    return sorted(names, key=lambda name: sign * outcome.scores[name].value)


def learning_curves(run: Path, members: Mapping[str, TrainedMember]) -> dict[str, Plot]:
    """A plot for each member and recorded figure, with a line per job."""
    plots: dict[str, Plot] = {}
    for name, member in members.items():
        for job in member.jobs[:MOST_CURVES]:
            with suppress(DamagedFile), reading(run / job.path / CURVE_FILE) as path:  # only networks have one
                curve = pd.read_csv(path, index_col="step", dtype=float).drop(columns="learning_rate", errors="ignore")
                for key, values in curve.items():
                    label = "training loss" if key == "loss" else str(key).replace("_", " ")
                    plot = plots.setdefault(f"{name}: {label}", Plot("epoch", label))
                    plot.add("line", "guide" if job.fold is None else f"c{job.fold % 6}", curve.index, values)
    return plots


def correlation(outcome: Outcome, members: Sequence[str]) -> pd.DataFrame | None:
    """How alike the members' errors are. Their predictions would all correlate highly, through the truth."""
    final = outcome.out_of_fold[outcome.final]
    task, best = outcome.tasks[final.task], _best_first(outcome, _like_final(outcome, members))
    names = [name for name in members if name in best[:MOST_MEMBERS_SHOWN]]
    if len(names) < 2 or holds_arrays(final.table):
        return None
    columns = list(task.target(final.target).columns)
    stride = math.ceil(len(task) / min(CORRELATED_ROWS, CORRELATED_VALUES / len(columns)))
    rows = task.take(np.arange(0, len(task), stride))
    truth = rows.target(final.target).rules.as_learned(rows.truth(final.target))
    wanted = truth if truth.ndim == 2 else truth[:, None] == np.arange(len(columns))
    tables = {name: outcome.out_of_fold[name].table[columns].reindex(rows.ids) for name in names}
    return pd.DataFrame({name: (table.to_numpy() - wanted).ravel() for name, table in tables.items()}).corr()


def blend_weights(steps: Sequence[FittedStep]) -> dict[str, pd.Series]:
    """By step, each input's share of the weight; in a stack, averaged over the columns."""
    found = {}
    for fitted in steps:
        weights = np.asarray(getattr(fitted.step, "weights_", []))
        if weights.ndim and len(weights) == len(fitted.inputs) > 1 and weights.any():
            means = pd.Series(weights.reshape(len(weights), -1).mean(axis=1), fitted.inputs)
            found[fitted.name] = (means / means.abs().sum()).nlargest(MOST_MEMBERS_SHOWN)
    return found


def importances(run: Path, members: Mapping[str, TrainedMember]) -> dict[str, pd.Series]:
    """By member, its most important features' shares of the total over its jobs."""
    found = {}
    for name, member in members.items():
        totals = pd.DataFrame([read_json(run / job.path / "job.json")["importances"] for job in member.jobs]).sum()
        if totals.sum() > 0:
            found[name] = (totals / totals.sum()).nlargest(MOST_FEATURES_SHOWN)
    return found
