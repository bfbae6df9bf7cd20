"""Puts predictions in the sample's format, and checks the result against the sample."""

from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from framework.data.task import Target
from framework.errors import MedalkitError, listing
from framework.files import atomic
from framework.metrics import RMSLE, Metric, top_classes


def format_predictions(
    predictions: pd.DataFrame, target: Target, columns: list[str], metric: Metric, separator: str | None = None
) -> pd.DataFrame:
    """The submission's `columns` by id: labels, a ranking, probabilities or values, as the sample and metric ask.

    A `separator` joins a row's labels in one column.
    """
    values = predictions[list(target.columns)].to_numpy()
    if isinstance(metric, RMSLE):
        values = values.clip(min=0)
    if target.has_classes and len(columns) == 1:
        return pd.DataFrame({columns[0]: _one_column(values, target, metric)}, index=predictions.index)
    if separator and len(columns) == 1:
        tags = [separator.join(compress(target.columns, row)) for row in values > 0.5]
        return pd.DataFrame({columns[0]: tags}, index=predictions.index)
    if target.kind == "multilabel" and metric.submits == "labels":
        values = (values > 0.5).astype(int)
    table = pd.DataFrame(values, predictions.index, list(target.columns))
    matched = list(target.columns) if len(columns) == len(target.columns) == 1 else _match(columns, target)
    return table[matched].set_axis(columns, axis=1)


def _one_column(probabilities: np.ndarray, target: Target, metric: Metric) -> np.ndarray | list[str]:
    classes = np.array(target.columns, dtype=object)
    if metric.submits == "labels":
        return classes[probabilities.argmax(axis=1)]
    if metric.submits == "ranking":
        return [" ".join(row) for row in classes[top_classes(probabilities, getattr(metric, "k", len(classes)))]]
    if target.kind == "binary":
        return probabilities[:, 1]
    raise MedalkitError(
        f"The sample submission has one column, but the metric needs probabilities for {len(classes)} classes. "
        "Choose a metric of labels; or give a sample with a column per class, or none and column_per_class=true."
    )


def _match(columns: list[str], target: Target) -> list[str]:
    """The target's column for each of the sample's, which may differ in letter case or by a shared prefix."""
    prefix = columns[0][: columns[0].rfind("_") + 1]
    known = {name.casefold(): name for name in target.columns} | {name: name for name in target.columns}
    for names in (columns, [name.removeprefix(prefix) for name in columns]):
        matched = [known.get(name) or known.get(name.casefold(), "") for name in names]
        if sorted(matched) == sorted(target.columns):
            return matched
    raise MedalkitError(
        f"The sample submission's columns ({listing(columns)}) are not the target's ({listing(target.columns)}). "
        "Check competition.target, and that every class occurs in the training rows."
    )


def check_ids(ids: pd.Index, sample: pd.DataFrame, what: str) -> None:
    wanted = pd.Index(sample.iloc[:, 0], dtype=object)
    if ids.is_unique and ids.equals(wanted):
        return
    problems = {
        "The sample submission repeats the ids": wanted[wanted.duplicated()],
        f"{what} repeat the ids": ids[ids.duplicated()],
        f"{what} lack the sample submission's ids": wanted.difference(ids),
        f"{what} have ids that the sample submission lacks:": ids.difference(wanted),
    }
    for problem, offenders in problems.items():
        if len(offenders):
            raise MedalkitError(f"{problem} {listing(offenders, most=5)}. Both must list the same rows, once each.")


def checked_submission(answers: pd.DataFrame, sample: pd.DataFrame) -> pd.DataFrame:
    """Answers by id -> a table with the sample's ids, order and columns, and nothing missing or infinite."""
    id_column, *columns = sample.columns
    if sorted(answers.columns) != sorted(columns):
        raise MedalkitError(f"The submission has the columns {listing(answers.columns)}, not {listing(columns)}.")
    check_ids(answers.index, sample, "The predictions")
    answers = answers.loc[sample[id_column], columns]
    broken = answers.isna().any(axis=1) | np.isinf(answers.select_dtypes("number")).any(axis=1)
    if broken.any():
        raise MedalkitError(f"The predictions for the ids {listing(answers.index[broken])} are missing or infinite.")
    return answers.rename_axis(id_column).reset_index()


def write_submission(path: Path, submission: pd.DataFrame) -> None:
    with atomic(path) as draft:
        if path.suffix == ".parquet":
            submission.to_parquet(draft, index=False)
        else:
            submission.to_csv(draft, index=False, lineterminator="\n")
