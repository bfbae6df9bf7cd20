"""Cross-validation folds: made once from the submitted task, and shared with the others through the group."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from framework.data.ids import positions_in, with_quick_ids
from framework.data.task import Task, as_times
from framework.errors import MedalkitError, listing

ALWAYS_TRAINING = -1
MOST_GROUPS_WEIGHED = 20_000
HOLDOUT_PARTS = 8
UNIT, TIME = "kept whole", "time"  # the columns of a guide

FoldKind = Literal["auto", "stratified", "grouped", "stratified_grouped", "time", "column"]


@dataclass(frozen=True)
class Folds:
    """`table` has the submitted task's ids as its index, a `fold` column and, if grouped, a `group` column.

    It also has the columns of the guide that the folds were made with, if any. `used` lists the folds to train.
    If `forward`, a fold trains only on those before it. With `warm_up`, the first fold is predicted but not scored.
    Nor are the `choosing` folds, whose scores have guided the choice of features and members.
    """

    table: pd.DataFrame
    task: str
    used: tuple[int, ...]
    forward: bool = False
    warm_up: bool = False
    choosing: tuple[int, ...] = ()

    @property
    def scored(self) -> tuple[int, ...]:
        warm = self.used[1:] if self.warm_up else self.used
        return tuple(fold for fold in warm if fold not in self.choosing) or warm

    @property
    def guide(self) -> pd.DataFrame:
        return self.table.filter([UNIT, TIME])

    def units(self, task: Task) -> np.ndarray:
        """(n,) equal for rows that are not independent: those of a query, or of a group that was named or found."""
        if UNIT in self.table and task.name == self.task:
            return self.table[UNIT].to_numpy()[self._positions(task)]
        return np.arange(len(task)) if (units := task.units) is None else units

    @cached_property
    def _ids(self) -> pd.Index:
        return with_quick_ids(self.table).index if self.table.index.dtype != object else self.table.index

    def _positions(self, task: Task) -> np.ndarray:
        if ((positions := positions_in(self._ids, task.ids)) < 0).any():
            raise MedalkitError(f"The folds lack the ids {listing(task.ids[positions < 0])}.")
        return positions

    def of(self, task: Task) -> np.ndarray:
        """(n,) the fold of each row. Rows of a group that the submitted task lacks always train."""
        if task.name == self.task:
            return self.table["fold"].to_numpy()[self._positions(task)]
        if task.groups is None or "group" not in self.table:
            raise MedalkitError(
                f"The tasks {task.name!r} and {self.task!r} need a group, and folds that keep it whole."
            )
        by_group = self.table.groupby("group")["fold"].first()
        return by_group.reindex(task.groups, fill_value=ALWAYS_TRAINING).to_numpy()

    def split(self, task: Task, fold: int | None) -> tuple[Task, Task]:
        """The labelled training rows and the unlabelled validation rows. Fold None trains on every row."""
        training, validation = self.masks(task, fold)
        if UNIT in self.table and task.name == self.task:  # for `inner_folds`
            marked = replace(task, rows=task.rows.assign(**{UNIT: self.units(task)}))
            return marked.take(training), task.take(validation).unlabelled()
        return task if fold is None else task.take(training), task.take(validation).unlabelled()

    def masks(self, task: Task, fold: int | None) -> tuple[np.ndarray, np.ndarray]:
        """(n,) True for the fold's training rows, and likewise for its validation rows."""
        if fold is None:
            return np.ones(len(task), dtype=bool), np.zeros(len(task), dtype=bool)
        folds = self.of(task)
        return folds < fold if self.forward else folds != fold, (folds == fold) & ~task.is_extra

    def split_all(self, tasks: Mapping[str, Task], fold: int) -> tuple[dict[str, Task], dict[str, Task]]:
        splits = {name: self.split(task, fold) for name, task in tasks.items()}
        return {name: pair[0] for name, pair in splits.items()}, {name: pair[1] for name, pair in splits.items()}


@dataclass(frozen=True, kw_only=True)
class CrossValidation:
    """How rows are split. Whatever the kind, a query stays whole.

    Args:
        kind: "auto" follows the audit of the folds, keeps groups whole and stratifies by the target. The others are
            "stratified", "grouped", "stratified_grouped", "time" (each fold trains on the past) and "column".
        folds: How many folds to make, 2 or more.
        seed: Decides which rows fall in which fold.
        column: For "column", your own folds, with -1 for rows that only train. For "time", by default the task's time.
        only: The number of the one fold to train, from 0, for a quick try.
        refit: Predict the test with a model of all rows, instead of the mean of the folds' models.
        choosing_folds: So many of the first folds are left out of every score, since choices were made by them.
    """

    kind: FoldKind = "auto"
    folds: int = 5
    seed: int = 0
    column: str | None = None
    only: int | None = None
    refit: bool = False
    choosing_folds: int = field(default=0, repr=False)  # stored folds are found by the digest of the repr

    def __post_init__(self) -> None:
        if self.folds < 2:
            raise MedalkitError(f"cv.folds={self.folds} is too few. For a quick try on one fold, set cv.only=0.")
        if self.choosing_folds < 0:
            raise MedalkitError(f"cv.choosing_folds={self.choosing_folds} must be 0 or more.")
        if self.kind != "time" and (self.column is None) == (self.kind == "column"):
            raise MedalkitError("cv.column goes with cv.kind=time or cv.kind=column. Set both, or neither.")

    def make(self, task: Task, guide: pd.DataFrame | None = None, stored: np.ndarray | None = None) -> Folds:
        """The task's folds; `stored` gives each row's fold if they were made before.

        A `guide` is what the audit has found, by id: a column that numbers the rows to keep together, a column of times
        to run forward in, or both. If it allows fewer folds than were asked for, there are fewer.
        """
        guide = pd.DataFrame(index=task.ids) if guide is None or guide.empty else guide.loc[task.ids]
        if stored is None:
            stored = self._assign(task) if guide.empty else self._follow(guide[~task.is_extra], task)
            stored = stored if task.query is None else self._with_whole_queries(stored, task.column(task.query))
        table = pd.DataFrame({"fold": stored, **{name: guide[name].to_numpy() for name in guide}}, index=task.ids)
        if task.groups is not None and table.groupby(task.groups)["fold"].nunique().max() == 1:
            table["group"] = task.groups
        scored = table["fold"][~task.is_extra]
        count = max(scored.max() + 1, 1) if self.kind == "column" or not guide.empty else self.folds
        if empty := sorted(set(range(count)) - set(scored)):
            raise MedalkitError(
                f"There are too few rows, groups or times for {count} folds: none fall in {listing(empty)}. "
                "Lower cv.folds."
            )
        if self.only is not None and not 0 <= self.only < count:
            raise MedalkitError(f"cv.only={self.only} is not a fold. They are numbered from 0 to {count - 1}.")
        used = tuple(range(count)) if self.only is None else (self.only,)
        if self.choosing_folds >= count:
            raise MedalkitError(f"cv.choosing_folds={self.choosing_folds} leaves none of the {count} folds to score.")
        is_forward = self.kind == "time" or TIME in guide
        return Folds(table, task.name, used, is_forward, choosing=tuple(range(self.choosing_folds)))

    def _follow(self, guide: pd.DataFrame, task: Task) -> np.ndarray:
        if TIME in guide:
            folds = forward_blocks(guide[TIME].to_numpy(), self.folds)
        else:
            strata = _strata(task, only_classes=True)[~task.is_extra]
            folds = _grouped(guide[UNIT].to_numpy(), strata, self.folds, self.seed)
        without_gaps = np.unique(np.append(folds, ALWAYS_TRAINING), return_inverse=True)[1][:-1] - 1
        return _spread_to_extra_rows(task, without_gaps)

    def _assign(self, task: Task) -> np.ndarray:
        if self.kind == "time":
            if (column := self.column or task.time) is None:
                raise MedalkitError("cv.kind=time needs the rows' times. Set competition.time to their column.")
            return forward_blocks(as_times(task.column(column)), self.folds)
        if self.column is not None:
            return _by_column(task.column(self.column).fillna("").astype(str), task)
        scored, units = ~task.is_extra, task.queries if self.kind == "stratified" else task.units
        if units is not None:
            strata = _strata(task, only_classes=self.kind == "auto") * (self.kind != "grouped")
            return _spread_to_extra_rows(task, _grouped(units[scored], strata[scored], self.folds, self.seed))
        if self.kind not in ("auto", "stratified"):
            raise MedalkitError(f"cv.kind={self.kind} needs groups. Set competition.group to their column.")
        folds = np.full(len(task), ALWAYS_TRAINING)
        folds[scored] = _stratified(_strata(task)[scored], self.folds, self.seed)
        return folds

    def _with_whole_queries(self, folds: np.ndarray, queries: pd.Series) -> np.ndarray:
        """A query that spans two blocks of time joins the later one, so that no fold trains on its future."""
        latest = pd.Series(folds).groupby(queries.to_numpy()).transform("max").to_numpy()
        if self.kind == "column" and (split := latest != folds).any():
            raise MedalkitError(
                f"The fold column {self.column!r} splits the query {queries.iloc[split.argmax()]!r}. "
                "Give all the rows of a query one fold."
            )
        return latest


def _strata(task: Task, only_classes: bool = False) -> np.ndarray:
    rules = task.targets[task.main_target].rules
    return rules.strata(task.truth()) if rules.has_classes or not only_classes else np.zeros(len(task), dtype=int)


def _stratified(strata: np.ndarray, count: int, seed: int) -> np.ndarray:
    from sklearn.model_selection import StratifiedKFold  # slow to import, and a stored run never needs it

    if np.bincount(strata).max() < count:
        raise MedalkitError(f"No class has as many rows as there are folds ({count}). Lower cv.folds.")
    folds = np.empty(len(strata), dtype=int)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a rare class is simply absent from some
        for fold, (_, rows) in enumerate(StratifiedKFold(count, shuffle=True, random_state=seed).split(strata, strata)):
            folds[rows] = fold
    return folds


def _grouped(groups: np.ndarray, strata: np.ndarray, count: int, seed: int) -> np.ndarray:
    """(n,) folds that keep groups whole. Largest first, each group joins the fold that has least of its strata."""
    codes, names = pd.factorize(groups, sort=True)
    shares = np.zeros((len(names), strata.max() + 1), dtype=np.float32)
    np.add.at(shares, (codes, strata), 1)
    sizes = shares.sum(axis=1)
    shares /= np.maximum(shares.sum(axis=0), 1)
    shuffled = np.random.default_rng(seed).permutation(len(names))
    held, rows = np.zeros((count, shares.shape[1])), np.zeros(count)
    chosen = np.empty(len(names), dtype=int)
    by_size = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    small = by_size[MOST_GROUPS_WEIGHED:]  # so many that dealing them out in turn is as even, and far quicker
    chosen[small[np.argsort(shares[small].argmax(axis=1), kind="stable")]] = np.arange(len(small)) % count
    for group in by_size[:MOST_GROUPS_WEIGHED]:
        chosen[group] = fold = np.lexsort((rows, (held @ shares[group]).round(12)))[0]
        held[fold] += shares[group]
        rows[fold] += sizes[group]
    return chosen[codes]


def inner_folds(task: Task, strata: np.ndarray, count: int, seed: int) -> np.ndarray:
    """(n,) parts of a fold's training rows, even over the strata. Groups and queries stay whole, if several."""
    groups = task.units
    if UNIT in task.rows:  # extra and pseudo-labelled rows have none, and stand alone
        groups = np.where(task.rows[UNIT].isna(), -1 - np.arange(len(task)), task.rows[UNIT])
    if groups is not None and len(set(groups)) > 1:
        return _grouped(groups, strata, count, seed)
    return np.lexsort((np.random.default_rng(seed).random(len(task)), strata)).argsort() % count


def stopping_rows(task: Task, target: str, seed: int) -> np.ndarray:
    """(n,) True for the part of a fold's training rows that a member sets aside to stop early on."""
    strata = task.truth(target) if task.target(target).has_classes else np.zeros(len(task), dtype=int)
    return inner_folds(task, strata, HOLDOUT_PARTS, seed) == 0


def _spread_to_extra_rows(task: Task, scored_folds: np.ndarray) -> np.ndarray:
    """An extra row sits out the fold that scores its group."""
    folds = np.full(len(task), ALWAYS_TRAINING)
    folds[~task.is_extra] = scored_folds
    if (units := task.units) is None:
        return folds
    return np.where(task.is_extra, pd.Series(folds).groupby(units).transform("max"), folds)


def forward_blocks(times: np.ndarray, count: int) -> np.ndarray:
    """(n,) blocks of about equal size in time order, equal times together. The first only trains, as does a NaN."""
    ranks = pd.Series(times).rank(method="min")
    return ((ranks - 1) * (count + 1) // ranks.count()).fillna(0).to_numpy(dtype=int) - 1


def _by_column(values: pd.Series, task: Task) -> np.ndarray:
    """The user's folds, numbered from 0 in sorted order."""
    values = values[~task.is_extra]
    if (values == "").any():
        raise MedalkitError(
            f"The fold column {values.name!r} is empty for the id {(values == '').idxmax()!r}. "
            "Give it a fold, or -1 to use it only for training."
        )
    numbers = pd.to_numeric(values, errors="coerce")
    keys = values if numbers.isna().any() else numbers
    folds, names = pd.factorize(keys.mask(numbers == ALWAYS_TRAINING), sort=True)
    if len(names) < 2 and not (folds == ALWAYS_TRAINING).any():
        raise MedalkitError(f"The fold column {values.name!r} has a single value, which leaves no rows to train on.")
    return _spread_to_extra_rows(task, folds)
