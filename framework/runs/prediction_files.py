"""Predictions that were made elsewhere: one file for the training rows, out of fold, and one for the test."""

from pathlib import Path

import numpy as np
import pandas as pd

from framework.data.tables import Table, open_table
from framework.data.targets import filled_text, finite_numbers
from framework.data.task import Predictions, Target
from framework.errors import MedalkitError, listing
from framework.runs.result import Result

FOLD_COLUMNS = ("fold", "kfold")
ROUNDING = 0.02  # how far from 1 a row of probabilities may sum


def read_prediction_files(oof: Path, test: Path, like: Result) -> tuple[Predictions, Predictions, pd.Series | None]:
    """Predictions of the run's submitted target, and each id's fold if the out-of-fold file has that column."""
    task, tables = like.submitted, [open_table(oof), open_table(test)]
    target, id_name = task.target(task.main_target), like.sample.columns[0]
    id_columns = [table.find(id_name) if id_name in table else table.columns[0] for table in tables]
    # A column that the test's file lacks, such as the true label, is no prediction.
    shared = [name for name in tables[0].columns if name in tables[1] and name != id_columns[0]]
    columns = _prediction_columns([name for name in shared if name.casefold() not in FOLD_COLUMNS], target, oof, test)
    ids = [
        pd.Index(filled_text(table, [name])[name]).rename(None) for table, name in zip(tables, id_columns, strict=True)
    ]
    out_of_fold, answers = (
        Predictions(
            task.name, task.main_target, pd.DataFrame(_values(table, columns, target), own, list(target.columns))
        )
        for table, own in zip(tables, ids, strict=True)
    )
    fold = next((name for name in FOLD_COLUMNS if name in tables[0]), None)
    return out_of_fold, answers, None if fold is None else filled_text(tables[0], [fold])[fold].set_axis(ids[0])


def _prediction_columns(names: list[str], target: Target, oof: Path, test: Path) -> list[str]:
    """A column for each of the target's, perhaps after a prefix such as `pred_`; or one, where one is enough."""
    for prefix in dict.fromkeys(["", *(name[: end + 1] for name in names for end, c in enumerate(name) if c == "_")]):
        known = {name.casefold(): name for name in names} | {name: name for name in names}
        found = [known.get(prefix + name) or known.get((prefix + name).casefold()) for name in target.columns]
        if all(found) and len(set(found)) == len(found):
            if target.has_classes and (
                others := [name for name in names if name.startswith(prefix) and name not in found]
            ):
                raise MedalkitError(
                    f"{oof} has the columns {listing(others)}, which are not among the classes. Remove them."
                )
            return list(filter(None, found))
    if len(names) == 1 and (target.kind == "binary" or len(target.columns) == 1):
        return names
    raise MedalkitError(
        f"{oof} and {test} share the columns {listing(names)}, but the run predicts {listing(target.columns)}. "
        "Give both files the id and one column for each of those."
    )


def _values(table: Table, columns: list[str], target: Target) -> np.ndarray:
    values = finite_numbers(table, columns)
    if target.kind == "regression":
        return values
    for row, column in np.argwhere((values < 0) | (values > 1))[:1]:
        raise MedalkitError(f"{table.place(row, columns[column])} is not a probability. Convert logits first.")
    if not target.has_classes:
        return values
    if len(columns) == 1:
        is_negative = columns[0].casefold() == target.columns[0].casefold()
        return np.hstack([values, 1 - values] if is_negative else [1 - values, values])
    for row in np.flatnonzero(np.abs(values.sum(axis=1) - 1) > ROUNDING)[:1]:
        raise MedalkitError(f"{table.origin}, data row {row + 1}: The probabilities do not sum to 1. Normalise them.")
    return values / values.sum(axis=1, keepdims=True)
