"""Reads target columns into a `Target` and its labels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from framework.data.cells import MISSING, as_numbers
from framework.data.limits import MOST_CLASSES, check_cells
from framework.data.required import filled_text, finite_numbers, refuse
from framework.data.spelling import RESPELT_SHARE, Spellings, slips
from framework.data.tables import Table
from framework.data.task import Target, TargetKind
from framework.errors import MedalkitError, listing, suggest

MOST_GUESSED_CLASSES = 30
TRUTH_VALUES = {"0": 0.0, "0.0": 0.0, "false": 0.0, "no": 0.0, "1": 1.0, "1.0": 1.0, "true": 1.0, "yes": 1.0}


def read_target(
    table: Table,
    columns: Sequence[str],
    kind: TargetKind | None = None,
    positive: str | None = None,
    separator: str | None = None,
) -> tuple[Target, np.ndarray]:
    """The target, and its labels: class numbers (n,) or floats (n, columns).

    With a `separator`, one column lists each row's labels. Several columns of classes are one-hot.
    """
    if separator:
        return _tags(table, columns[0], separator)
    text = filled_text(table, columns)
    if kind is None:
        kind = _guess_kind(table, text)
        refuse_missing_labels(table, text.iloc[:, 0])
    if kind == "regression":
        return Target(kind, tuple(columns)), finite_numbers(table, columns)
    if kind == "multilabel" or len(columns) > 1:
        flags = _flags(text)
        for row, column in np.argwhere(np.isnan(flags))[:1].tolist():
            raise MedalkitError(f"{table.place(row, columns[column])}: {text.iat[row, column]!r} must be 0 or 1.")
        if kind == "multilabel":
            return Target(kind, tuple(columns)), flags
        for row in np.flatnonzero(flags.sum(axis=1) != 1)[:1].tolist():
            raise MedalkitError(f"{table.place(row, columns[0])}: The row has no single class. Set kind: multilabel.")
        return Target("multiclass", tuple(columns)), flags.argmax(axis=1)
    classes = _classes(table, text.iloc[:, 0], kind, positive)
    check_cells(len(text), len(classes), f"Predictions for {table.origin}")
    labels = pd.Index(classes).get_indexer(text.iloc[:, 0]).astype(np.int64)
    return Target("binary" if len(classes) == 2 else "multiclass", tuple(classes)), labels


def refuse_missing_labels(table: Table, labels: pd.Series) -> None:
    """Among classes that are all numbers, a rare NA is a label that is missing rather than a class."""
    counts = labels.value_counts()
    is_marker = counts.index.str.lower().isin(MISSING)
    is_rare = counts[is_marker].sum() <= RESPELT_SHARE * counts[~is_marker].mean()
    if is_marker.any() and is_rare and not np.isnan(as_numbers(counts.index[~is_marker].tolist())).any():
        complaint = "has no label. Remove the row or, if this is a class, set competition.kind=multiclass."
        refuse(table, str(labels.name), labels.isin(counts.index[is_marker]), complaint)


def _tags(table: Table, column: str, separator: str) -> tuple[Target, np.ndarray]:
    cells = table.text([column])[column]
    listed = cells.str.split(separator, regex=False).explode().str.strip()
    listed = listed[listed != ""]
    codes, tags = pd.factorize(listed, sort=True)
    if not 1 <= len(tags) <= MOST_CLASSES:
        raise MedalkitError(
            f"{table.origin}: split at {separator!r}, the target {column!r} has {len(tags):,} labels, but there must "
            f"be 1 to {MOST_CLASSES:,}. Check competition.target and competition.separator."
        )
    _refuse_respellings(table, listed)
    check_cells(len(cells), len(tags), f"The labels of {table.origin}")
    flags = np.zeros((len(cells), len(tags)))
    flags[listed.index, codes] = 1
    return Target("multilabel", tuple(tags)), flags


def _flags(text: pd.DataFrame) -> np.ndarray:
    return np.column_stack([text[name].str.lower().map(TRUTH_VALUES).to_numpy(dtype=np.float64) for name in text])


def _guess_kind(table: Table, text: pd.DataFrame) -> TargetKind:
    if text.shape[1] > 1:
        ones = _flags(text).sum(axis=1)
        return "regression" if np.isnan(ones).any() else "multiclass" if (ones == 1).all() else "multilabel"
    numbers = as_numbers(text.iloc[:, 0].drop_duplicates())
    if np.isnan(numbers).mean() > 0.5:
        return "multiclass"
    if (numbers > np.floor(numbers)).any():
        return "regression"
    if len(numbers) <= MOST_GUESSED_CLASSES:
        return "multiclass"
    raise MedalkitError(
        f"{table.origin}: the target {text.columns[0]!r} holds {len(numbers):,} different whole numbers, which could "
        "be classes or amounts. Set competition.kind to multiclass or regression."
    )


def _classes(table: Table, labels: pd.Series, kind: TargetKind, positive: str | None) -> list[str]:
    """Class names in numeric order if all are numbers, else alphabetical; the positive one last."""
    classes = sorted(labels.unique(), key=lambda name: (name.casefold(), name))
    where = f"{table.origin}: the target {labels.name!r}"
    most = 2 if kind == "binary" else MOST_CLASSES
    if not 2 <= len(classes) <= most:
        raise MedalkitError(
            f"{where} has {len(classes):,} classes ({listing(classes, most=4)}), but a {kind} target has at least 2 "
            f"and at most {most:,}. Check competition.target and competition.kind."
        )
    _refuse_respellings(table, labels)
    numbers = as_numbers(classes)
    if not np.isnan(numbers).any():
        classes = [classes[position] for position in np.argsort(numbers, kind="stable")]
    last = None if positive is None else Spellings(classes).find(positive)
    if positive is not None and (last is None or len(classes) != 2):
        raise MedalkitError(f"{where} needs two classes, one of them {positive!r}. {suggest(positive, classes)}")
    return sorted(classes, key=lambda name: name == last)


def _refuse_respellings(table: Table, labels: pd.Series) -> None:
    for name, usual in slips(labels.value_counts().to_dict()).items():
        place = table.place(int((labels == name).idxmax()), str(labels.name))
        raise MedalkitError(f"{place}: {name!r} looks like another spelling of {usual!r}. Spell a class one way.")
