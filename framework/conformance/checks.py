"""One check per property. Each raises a MedalkitError that says what is wrong."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from framework.conformance.trial import Trial
from framework.data.submission import check_ids
from framework.data.tables import open_table
from framework.data.task import Predictions, Task
from framework.data.views import Ragged, View
from framework.errors import MedalkitError, listing

ROWS_COMPARED = 500
FEWEST_ROWS_FOR_A_MATCH = 20
MOST_DRIFT = 0.1  # of the usual difference between rows


def ids_unique_and_aligned(trial: Trial) -> None:
    """The test's ids are the sample's, and a row keeps its views and labels when the files' rows are reordered."""
    experiment, (train, test) = trial.experiment, trial.tasks
    submitted = next(iter(test.values()))
    check_ids(submitted.ids, experiment.competition.sample(experiment.data, submitted), "The test rows")
    id_sets = [set(task.ids) for task in [*train.values(), *test.values()]]

    def reorder(frame: pd.DataFrame) -> pd.DataFrame | None:
        for name in frame:
            if any(frame[name].iloc[0] in ids and set(frame[name]) == ids for ids in id_sets):
                codes, ids = pd.factorize(frame[name])
                return frame.iloc[np.argsort(np.random.default_rng(0).permutation(len(ids))[codes], kind="stable")]
        return None

    for before, after in zip(trial.tasks, trial.tasks_after(reorder) or (), strict=False):
        for name in _changed(before, after, _same_rows, labels=True):
            raise MedalkitError(f"{name} belongs to other ids once the files' rows are reordered. Read it by id.")


def no_group_across_folds(trial: Trial) -> None:
    """No fold validates on a group that it trains on."""
    for task in trial.tasks[0].values():
        if task.groups is not None:
            spans = pd.Series(trial.folds.of(task)).groupby(task.groups).nunique()
            if spans.max() > 1:
                split = listing(spans.index[spans > 1], most=3)
                raise MedalkitError(f"The groups {split} of {task.name!r} lie in several folds. Use cv.kind=grouped.")


def no_target_in_views(trial: Trial) -> None:
    """No view or metadata changes when the target's columns are shuffled, and none is a copy of the labels."""
    train = trial.tasks[0]
    columns = {name for task in train.values() for name in _target_columns(task)}

    def shuffle(frame: pd.DataFrame) -> pd.DataFrame | None:
        found = [name for name in frame if name in columns]
        if not found:
            return None
        # Swapping whole values keeps a label constant along a sequence, and a class's rows together.
        codes, values = pd.MultiIndex.from_frame(frame[found]).factorize()
        swapped = values[(codes + 1) % len(values)]
        return frame.assign(**{name: swapped.get_level_values(number) for number, name in enumerate(found)})

    if shuffled := trial.tasks_after(shuffle):
        for name in _changed(train, shuffled[0], _same, labels=False):
            raise MedalkitError(f"{name} changes when the target does. Build it without the target's columns.")
    for task in train.values():
        for name in _copies_of_labels(task.take(np.arange(min(len(task), 4 * ROWS_COMPARED)))):
            raise MedalkitError(f"{name} gives the target away on every row. Leave it out.")


def blind_to_validation_labels(trial: Trial) -> None:
    """Trained again with other labels on the validation rows, every member and step predicts those as before.

    This holds to the last bit, so it also shows that the seed fixes the result. A GPU promises no such thing.
    """
    experiment, train, folds = trial.experiment, trial.tasks[0], trial.folds
    if any(plan.model.uses_torch for plan in experiment.members.values()):
        from framework.models.devices import choose_device

        if choose_device(experiment.hardware.device).type != "cpu":
            warnings.warn("Not checked: networks repeat exactly only with hardware.device=cpu.", stacklevel=2)
            return
    changed = {name: _mislabelled(task, folds.of(task) == folds.used[0]) for name, task in train.items()}
    before, after = trial.out_of_fold(train, folds), trial.out_of_fold(changed, folds)
    for name in (name for name in before if not before[name].table.equals(after[name].table)):
        raise MedalkitError(
            f"{name!r} predicts otherwise when trained again with other validation labels. Let it learn only from "
            "the rows that `fit` is given, and draw its random numbers from `context.seed`."
        )


def independent_of_row_order(trial: Trial) -> None:
    """Shuffling the test rows changes no prediction. A stream's answers depend on the order by design."""
    if not trial.experiment.is_streamed:
        run, test, rng = trial.stored_run(), trial.tasks[1], np.random.default_rng(0)
        shuffled = {name: task.take(rng.permutation(len(task))) for name, task in test.items()}
        for name in _differing(run.predict(test), run.predict(shuffled)):
            raise MedalkitError(f"{name!r} predicts otherwise when the rows are shuffled. Join by id, not by position.")


def save_and_load_equal(trial: Trial) -> None:
    """The stored run predicts what the run did."""
    run = trial.stored_run()
    try:
        tasks = {task.name: task for task in run.experiment.competition.test(run.experiment.data)}
        predictions = run.predict(tasks)
        if run.is_streamed:  # the run stores its members' predictions as they were before the stream updated them
            predictions = {fitted.name: predictions[fitted.name] for fitted in run.steps}
        differing = list(_differing(predictions, trial.outcome.test))
    except AttributeError as error:
        raise MedalkitError(f"After loading, {error}. End the names of fitted attributes in an underscore.") from error
    for name in differing:
        raise MedalkitError(f"{name!r} predicts otherwise once loaded. End fitted attributes' names in an underscore.")


def submission_valid(trial: Trial) -> None:
    """The written file has the sample's columns and ids in order, and classes or numbers where the sample has them."""
    written = open_table(trial.outcome.folder / "submission.csv")
    experiment, submitted = trial.experiment, next(iter(trial.tasks[1].values()))
    sample, cells = experiment.competition.sample(experiment.data, submitted), written.text(written.columns)
    if list(cells) != list(sample) or cells.iloc[:, 0].tolist() != sample.iloc[:, 0].astype(str).tolist():
        raise MedalkitError("The submission's columns or ids are not the sample's, in its order.")
    target = submitted.targets[submitted.main_target]
    for name in sample.columns[1:]:
        if sample[name].isin(target.columns).all() and experiment.metric.submits == "labels" and target.has_classes:
            for value in cells[name][~cells[name].isin(target.columns)][:1]:
                raise MedalkitError(f"The submission's {name!r} holds {value!r}, which is none of the classes.")
        elif pd.to_numeric(sample[name], errors="coerce").notna().all() and experiment.metric.submits == "numbers":
            written.matrix([name])


CHECKS = (
    ids_unique_and_aligned,
    no_group_across_folds,
    no_target_in_views,
    blind_to_validation_labels,
    independent_of_row_order,
    save_and_load_equal,
    submission_valid,
)


def _target_columns(task: Task) -> Iterator[str]:
    """Those with one value for a row. Swapped along with a label per step, they would vary within their row."""
    for name, target in task.targets.items():
        if task.labels[name].kind != "sequence":
            yield from [name] if target.has_classes else [name, *target.columns]


def _mislabelled(task: Task, rows: np.ndarray) -> Task:
    """The rows in this mask all get the labels of the first row outside it."""
    sources = np.where(rows, rows.argmin(), np.arange(len(task)))
    return replace(task, labels={name: view.take(sources) for name, view in task.labels.items()})


def _changed(
    before: Mapping[str, Task], after: Mapping[str, Task], same: Callable[[Any, Any], bool], labels: bool
) -> Iterator[str]:
    """The views and metadata, and perhaps labels, that differ by id."""
    for name, task in before.items():
        first = task.take(np.arange(0, len(task), max(len(task) // ROWS_COMPARED, 1)))
        second = after[name].select(first.ids)
        for column in first.rows:
            if not _same(first.rows[[column]], second.rows[[column]]):
                yield f"The column {column!r} of {name!r}"
        for view in first.views:
            if not same(_contents(first.views[view]), _contents(second.views[view])):
                yield f"The view {view!r} of {name!r}"
        for target in first.labels if labels else ():
            if not _same(_contents(first.labels[target]), _contents(second.labels[target])):
                yield f"The target {target!r} of {name!r}"


def _contents(view: View) -> Any:
    values = view.read()
    return values.values if isinstance(values, Ragged) else values.data if view.kind == "sparse" else values


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, pd.DataFrame):
        return list(first) == list(second) and all(_same(first[c].to_numpy(), second[c].to_numpy()) for c in first)
    if first.shape != second.shape or first.dtype.kind != "f":
        return first.shape == second.shape and np.array_equal(first.astype(str), second.astype(str))
    return np.allclose(first, second, rtol=1e-3, atol=1e-4, equal_nan=True)


def _same_rows(first: Any, second: Any) -> bool:
    """As `_same`, but a view whose scale or correction is fitted to a sample of the file may drift a little."""
    if isinstance(first, pd.DataFrame) or first.shape != second.shape or first.dtype.kind not in "fiu":
        return _same(first, second)
    first, second = (np.nan_to_num(values.astype(float), posinf=0, neginf=0) for values in (first, second))
    between_rows = np.abs(first - np.random.default_rng(0).permutation(first)).sum()
    return np.abs(first - second).sum() <= MOST_DRIFT * between_rows


def _copies_of_labels(task: Task) -> Iterator[str]:
    """Single columns that are one-to-one with the main target's classes, or proportional to its values."""
    if len(task) < FEWEST_ROWS_FOR_A_MATCH or task.labels[task.main_target].kind == "sequence":
        return
    truth, frames = task.truth(), {"The metadata": task.rows}
    frames |= {
        f"The view {n!r}": pd.DataFrame(v.read()) for n, v in task.views.items() if v.kind in ("table", "vector")
    }
    for title, frame in frames.items():
        for name, cells in frame.items():
            if truth.ndim == 1:
                codes = pd.factorize(cells, use_na_sentinel=False)[0]
                is_copy = truth.any() and np.array_equal(codes, pd.factorize(truth)[0])
            else:
                is_copy = cells.dtype.kind in "fiu" and cells.std() > 0
                is_copy = is_copy and any(
                    abs(np.corrcoef(cells, values)[0, 1]) > 1 - 1e-9 for values in truth.T if values.std()
                )
            if is_copy:
                yield f"{title} of {task.name!r}, column {name!r},"


def _differing(first: Mapping[str, Predictions], second: Mapping[str, Predictions]) -> Iterator[str]:
    for name, predictions in first.items():
        table, other = predictions.table, second[name].table
        if not table.index.isin(other.index).all() or not _same(table, other.loc[table.index]):
            yield name
