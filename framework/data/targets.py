"""Reads target columns into a `Target` and its labels."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from framework.data.cells import plain_spelling
from framework.data.tables import Table
from framework.data.task import Target, TargetKind
from framework.errors import MedalkitError, listing, suggest

MOST_CLASSES = 10_000
MOST_GUESSED_CLASSES = 30
RESPELT_SHARE = 0.2
TRUTH_VALUES = {"0": 0.0, "0.0": 0.0, "false": 0.0, "no": 0.0, "1": 1.0, "1.0": 1.0, "true": 1.0, "yes": 1.0}


def filled_text(table: Table, columns: Sequence[str]) -> pd.DataFrame:
    """Columns in which every cell must hold something."""
    text = table.text(columns)
    for row, column in np.argwhere((text == "").to_numpy())[:1]:
        raise MedalkitError(f"{table.place(row, columns[column])} is empty. Fill it in, or remove the row.")
    return text


def finite_numbers(table: Table, columns: Sequence[str]) -> np.ndarray:
    """(rows, columns) in which every cell must be a number."""
    values = table.matrix(columns)
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        raise MedalkitError(f"{table.place(row, columns[column])} is missing or infinite. Fix or remove the row.")
    return values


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
        listed = table.text(columns[:1]).iloc[:, 0].str.replace(rf"\s*{re.escape(separator)}\s*", "\n", regex=True)
        tags = listed.str.get_dummies("\n")
        return Target("multilabel", tuple(tags)), tags.to_numpy(dtype=np.float64)
    text = filled_text(table, columns)
    kind = kind or _guess_kind(table, text)
    if kind == "regression":
        return Target(kind, tuple(columns)), finite_numbers(table, columns)
    if kind == "multilabel" or len(columns) > 1:
        flags = _flags(text)
        for row, column in np.argwhere(np.isnan(flags))[:1]:
            raise MedalkitError(f"{table.place(row, columns[column])}: {text.iat[row, column]!r} must be 0 or 1.")
        if kind == "multilabel":
            return Target(kind, tuple(columns)), flags
        for row in np.flatnonzero(flags.sum(axis=1) != 1)[:1]:
            raise MedalkitError(f"{table.place(row, columns[0])}: The row has no single class. Set kind: multilabel.")
        return Target("multiclass", tuple(columns)), flags.argmax(axis=1)
    classes = _classes(table, text.iloc[:, 0], kind, positive)
    labels = pd.Index(classes).get_indexer(text.iloc[:, 0]).astype(np.int64)
    return Target("binary" if len(classes) == 2 else "multiclass", tuple(classes)), labels


def _flags(text: pd.DataFrame) -> np.ndarray:
    return np.column_stack([text[name].str.lower().map(TRUTH_VALUES).to_numpy(dtype=np.float64) for name in text])


def _as_numbers(values: Sequence[str]) -> np.ndarray:
    return pd.to_numeric(pd.Series(values).str.replace(",", "."), errors="coerce").to_numpy(dtype=np.float64)


def _guess_kind(table: Table, text: pd.DataFrame) -> TargetKind:
    if text.shape[1] > 1:
        ones = _flags(text).sum(axis=1)
        return "regression" if np.isnan(ones).any() else "multiclass" if (ones == 1).all() else "multilabel"
    numbers = _as_numbers(text.iloc[:, 0].unique())
    if np.isnan(numbers).mean() > 0.5:
        return "multiclass"
    if (numbers % 1 > 0).any():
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
    if not 2 <= len(classes) <= (most := 2 if kind == "binary" else MOST_CLASSES):
        raise MedalkitError(
            f"{where} has {len(classes):,} classes ({listing(classes, most=4)}), but a {kind} target has at least 2 "
            f"and at most {most:,}. Check competition.target and competition.kind."
        )
    _refuse_respellings(table, labels)
    numbers = _as_numbers(classes)
    if not np.isnan(numbers).any():
        classes = [classes[position] for position in np.argsort(numbers, kind="stable")]
    if positive is not None and (positive not in classes or len(classes) != 2):
        raise MedalkitError(f"{where} needs two classes, one of them {positive!r}. {suggest(positive, classes)}")
    return sorted(classes, key=lambda name: name == positive)


def _refuse_respellings(table: Table, labels: pd.Series) -> None:
    """A rare twin of a class is a slip. Single letters, and twins that are both common, are classes of their own."""
    counts = labels.value_counts()
    plain = plain_spelling(counts.index.to_series())
    is_slip = (counts <= RESPELT_SHARE * counts.groupby(plain).transform("max")) & (counts.index.str.len() > 1)
    for name in counts.index[is_slip][:1]:
        place, usual = table.place(int((labels == name).idxmax()), str(labels.name)), (plain == plain[name]).idxmax()
        raise MedalkitError(f"{place}: {name!r} looks like another spelling of {usual!r}. Spell a class one way.")
