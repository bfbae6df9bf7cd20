"""Jobs: one member trained on one partition, fold and seed. A finished job is never repeated."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from framework.data.folds import Folds
from framework.data.kinds.arrays import ArrayKind
from framework.data.task import Predictions, Task, prediction_table
from framework.errors import DamagedFile, MedalkitError, listing
from framework.experiment.experiment import Experiment
from framework.experiment.plans import MemberPlan
from framework.files import check_sizes, read_json
from framework.fingerprints import digest
from framework.jobs.recipe import recipe_digest
from framework.lazy_arrays import holds_arrays, read_row
from framework.models.member import Context, Member

ROWS_ADDED_AT_ONCE = 512

Tables = dict[str, pd.DataFrame]  # by target


@dataclass(frozen=True)
class Job:
    """`fold` is None for the refit on all rows. `path` is its folder within the run."""

    member: str
    partition: str | None
    fold: int | None
    seed: int
    path: str

    def __str__(self) -> str:
        where = "all rows" if self.fold is None else f"fold {self.fold}"
        return ", ".join([self.member, *filter(None, [self.partition]), where, f"seed {self.seed}"])

    def is_done(self, run: Path) -> bool:
        """A job whose files are damaged is not."""
        try:
            check_sizes(run / self.path / "model")
            self.seconds(run)
        except DamagedFile:
            return False
        return True

    def seconds(self, run: Path) -> float:
        return read_json(run / self.path / "job.json")["seconds"]

    def load(self, plan: MemberPlan, run: Path) -> Member:
        check_sizes(run / self.path / "model")
        member = plan.build()
        member.load(run / self.path / "model")
        return member


def predicts_test(experiment: Experiment, job: Job) -> bool:
    return (job.fold is None) == experiment.cv.refit


def partition_of(plan: MemberPlan, task: Task, value: str | None) -> Task:
    column = plan.partition
    return task if column is None else task.take((task.column(column).astype(str) == value).to_numpy())


def plan_jobs(
    experiment: Experiment, plan: MemberPlan, rows: Task, folds: Folds, added: Mapping[int | None, Task]
) -> Iterator[Job]:
    """The member's jobs, each in a folder named by all that its result depends on. Folds may have `added` rows."""
    recipe = recipe_digest(plan, experiment.hardware, rows)
    column = plan.partition
    for value in [None] if column is None else sorted(rows.column(column).astype(str).unique()):
        part = partition_of(plan, rows, value)
        data = part.fingerprint()
        for fold in [*folds.used, *([None] if experiment.cv.refit else [])]:
            training, validation = folds.split(part, fold)
            if not len(training):
                continue
            split = digest(training.rows[[]], validation.rows[[]], added[fold].fingerprint() if added else None)
            for seed in range(experiment.seed, experiment.seed + (plan.config.get("seeds") or experiment.seeds)):
                fingerprint = digest(recipe, data, split, fold, seed)
                name = f"{'all' if fold is None else f'fold{fold}'}-seed{seed}-{fingerprint}"
                yield Job(plan.name, value, fold, seed, f"jobs/{plan.name}/{name}")


def predict(member: Member, task: Task, context: Context) -> Tables:
    """The member's predictions, checked. It never sees these rows' labels."""
    tables = member.predict(task.unlabelled(), context) if len(task) else {}
    for target, table in tables.items():
        if missing := [column for column in task.target(target).columns if column not in table]:
            raise MedalkitError(f"The predictions of {target!r} lack the columns {listing(missing)}.")
        if (strange := ~table.index.isin(task.ids) | table.index.duplicated()).any():
            raise MedalkitError(f"The predictions have unknown or repeated ids: {listing(table.index[strange])}.")
        if table.size and holds_arrays(table) != (
            target_has_arrays := isinstance(task.target(target).rules, ArrayKind)
        ):
            maker = "array_table" if target_has_arrays else "prediction_table"
            raise MedalkitError(f"The predictions of {target!r} do not suit its kind. Make them with {maker}.")
        if (broken := ~_is_finite(table)).any():
            raise MedalkitError(f"The predictions for the ids {listing(table.index[broken])} are not finite.")
    return tables


def _is_finite(table: pd.DataFrame) -> np.ndarray:
    if holds_arrays(table):
        return np.array([np.isfinite(read_row(cells)).all() for cells in table.to_numpy()])
    return np.isfinite(table.to_numpy(dtype=float)).all(axis=1)


def combine(member: str, task: Task, results: list[Tables], targets: Sequence[str]) -> dict[str, Predictions]:
    """The jobs' mean by id for each target, named `member` for the first and `member.target` for the others."""
    combined: dict[str, Predictions] = {}
    for target in targets:
        empty = prediction_table(task.take(np.arange(0)), target, np.empty(0))
        tables = [tables[target] for tables in results if target in tables] or [empty]
        name = f"{member}.{target}" if combined else member
        combined[name] = Predictions(task.name, target, _mean_by_id(tables, task.ids))
    return combined


def _mean_by_id(tables: list[pd.DataFrame], ids: pd.Index) -> pd.DataFrame:
    """In the order of `ids`. The tables are added up in place, since joining them first would double their memory."""
    columns = list(dict.fromkeys(name for table in tables for name in table.columns))
    positions = [ids.get_indexer(table.index) for table in tables]
    covered, counts = np.unique(np.concatenate(positions), return_counts=True)
    total = np.zeros((len(covered), len(columns)), dtype=object if any(map(holds_arrays, tables)) else float)
    for table, places in zip(tables, positions, strict=True):
        values, rows = table.reindex(columns=columns).to_numpy(dtype=total.dtype), np.searchsorted(covered, places)
        for start in range(0, len(rows), ROWS_ADDED_AT_ONCE):
            total[rows[start : start + ROWS_ADDED_AT_ONCE]] += values[start : start + ROWS_ADDED_AT_ONCE]
    total /= counts[:, None]
    known = slice(np.searchsorted(covered, 0), None)  # an id that the task lacks has position -1
    return pd.DataFrame(total[known], ids[covered[known]], columns, copy=False)
