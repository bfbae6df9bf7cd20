"""Regularities in the rows: fixed class counts, duplicates, and differences between training and test."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from competitions.auto.survey import Survey
from framework.components import TARGET
from framework.data.reading.cells import as_numbers, as_text, parse_numbers
from framework.data.reading.spelling import plain
from framework.data.reading.tables import Table

NOTABLE_SHIFT = 0.1


def class_constraints(survey: Survey) -> dict[str, dict[str, Any]]:
    """Steps for the constraints that hold in all training rows and fit the test's sizes, by their descriptions."""
    if not survey.target.has_classes:
        return {}
    found: dict[str, dict[str, Any]] = {}
    classes, group = len(survey.target.columns), survey.competition["group"]
    if group and group in survey.test:
        counts = pd.crosstab(survey.train[group].to_numpy(), survey.labels)
        capacity, sizes = counts.max(), survey.test[group].value_counts()
        # A largest count that only a few groups reach is chance, and the test would exceed it.
        is_a_rule = len(counts) >= 3 and (counts == capacity).all(axis=1).mean() >= 0.8
        if (is_a_rule or (capacity.max() == 1 < counts.sum(axis=1).median())) and sizes.max() <= capacity.sum():
            amount = f"{capacity.max()}" if capacity.nunique() == 1 else f"{capacity.min()} to {capacity.max()}"
            found[f"at most {amount} rows of a class per {group}"] = {
                TARGET: "assign",
                "capacity": "learn",
                "overflow": "relax",
            }
    if np.ptp(np.bincount(survey.labels)) == 0 and len(survey.test) % classes == 0 and not found:
        step = {TARGET: "assign", "group": False, "capacity": None, "proportions": "equal"}
        found[f"equal classes: {len(survey.test) // classes} test rows of each"] = step
    return found


def duplicates(survey: Survey) -> str | None:
    """Rows that agree in every feature column. With blocks, files or sequences, those columns are not the whole row."""
    columns = [name for role in ("numeric", "categorical", "text", "date", "code") for name in survey.roles[role]]
    views = survey.competition["views"].values()
    if not columns or any(view and view[TARGET] in ("steps", "image_files", "audio_files") for view in views):
        columns = []
    in_blocks = [name for block in survey.blocks for name in block.columns]
    if not (columns := columns + in_blocks):
        return None
    train, test = (_row_hashes(table, columns, {*survey.roles["numeric"], *in_blocks}) for table in survey.tables)
    repeated, seen = train.duplicated().sum(), test.isin(train).sum()
    return f"{repeated:,} training rows repeat another; {seen:,} test rows are also in training"


def _row_hashes(table: Table, columns: list[str], numeric: set[str]) -> pd.Series:
    import polars  # hashes thousands of columns at once

    def values(name: str, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        return parse_numbers(cells, table.comma_is_decimal)[0] if name in numeric else as_text(cells)

    chunks = (pa.table(list(map(values, columns, chunk.columns)), columns) for chunk in table.chunks(columns))
    return pd.Series(np.concatenate([polars.DataFrame(chunk).hash_rows().to_numpy() for chunk in chunks]))


def shifts(survey: Survey) -> pd.Series:
    """By column, largest first: the gap between the training and test distributions, less what chance would give.

    The gap is the Kolmogorov-Smirnov distance for numbers, and the total variation distance for categories.
    """

    def chance(name: str) -> float:
        return np.sqrt(sum(1 / len(cells) for cells in survey.cells(name)))

    gaps = {}
    for name in survey.roles["numeric"]:
        before, after = (np.sort(as_numbers(cells)) for cells in survey.cells(name))
        points = np.concatenate([before, after])
        shares = [np.searchsorted(side, points, side="right") / len(side) for side in (before, after)]
        gaps[name] = np.abs(shares[0] - shares[1]).max() - chance(name)
    for name in survey.roles["categorical"]:
        before, after = (cells.value_counts(normalize=True).groupby(plain).sum() for cells in survey.cells(name))
        gaps[name] = before.sub(after, fill_value=0).abs().sum() / 2 - chance(name) * np.sqrt(before).sum() / 2
    return pd.Series(gaps, dtype=float).clip(lower=0).sort_values(ascending=False)


def note_patterns(survey: Survey) -> None:
    for description in class_constraints(survey):
        survey.guesses.note("class counts", f"{description}; constraints=auto uses this if it helps")
    if repeats := duplicates(survey):
        survey.guesses.note("duplicates", repeats)
    if len(gaps := shifts(survey)):
        notable = [f"{name} ({gap:.2f})" for name, gap in gaps[gaps > NOTABLE_SHIFT].head(6).items()]
        survey.guesses.note("train/test shift", ", ".join(notable) or "none beyond chance in any one column")
