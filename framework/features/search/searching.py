"""The search: screen each family of features, and keep its best if a booster does better with them."""

import time
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from framework.data.folds import UNIT
from framework.data.task import Task
from framework.data.views import TableView
from framework.errors import MedalkitError
from framework.features.nesting import nested_parts
from framework.features.search.families import Config, Families, codes_of, grouped, ranked
from framework.features.search.screen import FIRST_ROWS, Screen
from framework.features.search.trial import Outcome, OutOfTime, Trial
from framework.features.step import FeatureStep
from framework.models.tabular import check_flat, gather

FEWEST_ROWS = 100
ROWS_PER_SECOND, CELLS_PER_SECOND = 5000, 1_000_000
COLUMNS_PER_SECOND, FEWEST_COLUMNS, MOST_COLUMNS = 8, 30, 100
MOST_ROWS_FOR_NEIGHBOURS = 400_000  # beyond which finding them takes longer than boosting
MOST_OUTPUTS = 8
TRIAL_SHARE = 0.1  # of the time, for one cross-validation
SCREEN_PARTS = 4


def search_features(task: Task, view: str, predicted: np.ndarray, seconds: float, seed: int = 0) -> list[Config]:
    """Configs of feature steps that clearly help a boosted model, for a member's `features`. There may be none.

    The steps add columns to the view and keep its own. They were chosen by these rows' labels, so a score on the same
    rows flatters them. It runs on one thread, and tries less when time is short.

    Args:
        task: The labelled rows to choose by. Of many, it takes a sample. If they have times and no groups, it
            validates forward in time, and so do the steps.
        view: The name of a table view.
        predicted: (n, columns) a boosted model's out-of-fold probabilities or values, with NaN where it has none.
        seconds: How long it may take.
        seed: Decides the sample and the folds.
    """
    deadline = time.perf_counter() + 0.95 * seconds
    target = task.targets[task.main_target]
    check_flat(task, [view])
    if np.shape(predicted) != (len(task), len(target.columns)):
        raise MedalkitError(
            f"`predicted` has the shape {np.shape(predicted)}. Give a row for each of the task's {len(task):,} rows, "
            f"and a column for each of the target's {len(target.columns):,} classes or values."
        )
    if len(task) < FEWEST_ROWS or target.rules.objective is None or not (width := int(np.prod(task.view(view).shape))):
        return []
    count = int(max(seconds * min(ROWS_PER_SECOND, CELLS_PER_SECOND / width), FIRST_ROWS))
    rows = np.random.default_rng(seed).choice(len(task), min(count, len(task)), replace=False)
    steps: list[Config] = []
    with threadpool_limits(1), suppress(OutOfTime):
        sample = task.keep_views([view]).take(rows)
        for kept in _keepers(sample, view, np.asarray(predicted)[rows], len(task), seconds, deadline, seed):
            steps += kept
    return steps if view == FeatureStep.view else [step | {"view": view} for step in steps]


def _keepers(
    task: Task, view: str, predicted: np.ndarray, all_rows: int, seconds: float, deadline: float, seed: int
) -> Iterator[list[Config]]:
    """The steps of each family that helps, beside those before it."""
    forward = task.time is not None and task.units is None and UNIT not in task.rows
    truth = task.targets[task.main_target].rules.as_numbers(task.truth())
    parts = nested_parts(task, SCREEN_PARTS, seed, forward)[0]
    screen = Screen(truth, predicted[:, -truth.shape[1] :], task.weights, parts)
    most = int(np.clip(seconds * COLUMNS_PER_SECOND, FEWEST_COLUMNS, MOST_COLUMNS))
    frame = _likeliest_columns(gather(task, [view]), screen, most)
    task = task.with_views({view: TableView.from_frame(frame)})
    trial = Trial(task, view, TRIAL_SHARE * seconds, deadline, forward, seed)
    if not trial.splits or not truth.var(axis=0).any():
        return
    best = trial.plain()
    nesting: Config = {"forward": forward, "weighted": task.weight is not None}
    nesting = {name: value for name, value in nesting.items() if value}
    nesting |= {"most_outputs": MOST_OUTPUTS} if truth.shape[1] > MOST_OUTPUTS else {}
    families = Families(frame[best.gains.sort_values(ascending=False, kind="stable").index], screen, nesting)
    shares = {
        families.arithmetic: 0.15,
        families.digits: 0.03,
        families.target_encodings: 0.08,
        **({families.neighbours: 0.06} if all_rows <= MOST_ROWS_FOR_NEIGHBOURS else {}),
        families.aggregates: 0.05,
        families.counts: 0.03,
        families.categories: 0.02,
    }
    for family, share in shares.items():
        if (left := deadline - time.perf_counter()) < 2 * share * seconds and left < TRIAL_SHARE * seconds:
            return
        if not (steps := family(min(share * seconds, left / 2))):
            continue
        outcome = trial.extended(best, steps)
        if fewer := _most_used(steps, outcome):
            with suppress(OutOfTime):
                if not trial.is_better(outcome, lean := trial.extended(best, fewer)):
                    steps, outcome = fewer, lean
        if trial.is_better(outcome, best):
            best = outcome
            yield steps


def _likeliest_columns(frame: pd.DataFrame, screen: Screen, most: int) -> pd.DataFrame:
    """Of too many columns, those that tell most on their own."""
    if frame.shape[1] <= most:
        return frame

    def surprise(name: str) -> float:
        cells = frame[name]
        alone = ranked(name, cells.to_numpy()) if cells.dtype.kind in "fiub" else grouped(name, codes_of(cells))
        return screen.surprises(alone, screen.rows).max()

    return frame[sorted(frame, key=surprise, reverse=True)[:most]]


def _most_used(steps: list[Config], outcome: Outcome) -> list[Config]:
    """A shorter list that is worth a try, or []: the formulas that the trees gained most from, or the first step."""
    if len(formulas := steps[0].get("formulas", [])) > 3:
        return [steps[0] | {"formulas": list(outcome.gains[formulas].nlargest(3).index)}]
    return steps[:1] if len(steps) > 1 else []
