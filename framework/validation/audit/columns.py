"""The columns that the training and test rows share, in one form whatever their spelling."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from framework.data.reading.cells import as_numbers, is_missing
from framework.data.reading.spelling import case_matters
from framework.data.reading.times import date_formats, holds_times, parse_times

CELLS_PROBED = 50
DIGIT = re.compile(r"\d")
EXACT_FLOATS = 2**53
FEWEST_CODES = 20
MOST_PARTS = 5
PART_SEPARATORS = "_/-"
UNIX_SECONDS = (3e8, 4.2e9)  # from 1979 to 2103


@dataclass(frozen=True, eq=False)
class Column:
    """`values` is (training rows + test rows,): numbers, days since 1970, or a number for each name; NaN if missing.

    `source` is the file's column, of which this may be one part. An id describes no row, though it may name a group.
    """

    name: str
    values: np.ndarray
    training_rows: int
    kind: Literal["number", "date", "name"]
    source: str
    is_id: bool = False
    is_named_time: bool = False

    @property
    def train(self) -> np.ndarray:
        return self.values[: self.training_rows]

    @property
    def test(self) -> np.ndarray:
        return self.values[self.training_rows :]

    @cached_property
    def codes(self) -> np.ndarray:
        """The values numbered from 0 as they first appear, with -1 for missing."""
        return pd.factorize(self.values)[0].astype(np.int32)

    @cached_property
    def distinct(self) -> int:
        """How many different values the training rows have."""
        return int(self.codes[: self.training_rows].max(initial=-1)) + 1

    @cached_property
    def is_whole(self) -> bool:
        """Whether it could name things: it holds names or whole numbers, and so is no measurement or date."""
        return self.kind != "date" and not (self.values > np.floor(self.values)).any()

    @cached_property
    def is_dense(self) -> bool:
        """Whether the training rows have most of the whole numbers in their range, as when something is counted."""
        is_counted = self.kind == "number" and self.is_whole and self.distinct > 0
        return is_counted and 2 * self.distinct > np.nanmax(self.train) - np.nanmin(self.train)

    @cached_property
    def is_time(self) -> bool:
        """Whether it holds dates, or Unix times in seconds or a fraction of them; or is the task's time."""
        if self.is_named_time:
            return True
        if self.kind != "number" or self.is_dense or not self.distinct:
            return self.kind == "date"
        low, high = np.nanquantile(self.train[:: max(self.training_rows // 1000, 1)], [0.01, 0.99])
        return any(UNIX_SECONDS[0] < low / unit and high / unit < UNIX_SECONDS[1] for unit in (1, 1e3, 1e6, 1e9))


def number_column(name: str, train: np.ndarray, test: np.ndarray) -> Column:
    return Column(name, np.concatenate([train, test], dtype=np.float64), len(train), "number", name)


def text_columns(name: str, train: pd.Series, test: pd.Series, is_id: bool = False) -> Iterator[Column]:
    """The column that these cells spell; and for codes such as `P12_3`, one for each part."""
    (train_codes, train_cells), (test_codes, test_cells) = (cells.factorize() for cells in (train, test))
    codes = np.concatenate([train_codes, test_codes + len(train_cells)])
    codes[len(train) :][test_codes < 0] = -1

    def column(title: str, sides: list[pd.Series]) -> Column:
        kind, values = _read(sides)
        return Column(title, np.append(values, np.nan)[codes], len(train), kind, name, is_id)

    sides = [pd.Series(np.asarray(cells), dtype=str) for cells in (train_cells, test_cells)]
    yield (whole := column(name, sides))
    if whole.kind == "name" and whole.distinct > FEWEST_CODES:
        for number, part in enumerate(_parts(sides), start=1):
            yield column(f"{name} part {number}", part)


def frame_columns(train: pd.DataFrame, test: pd.DataFrame, id: str | None = None) -> list[Column]:
    """The columns of two frames of text that are in both."""
    shared = (name for name in train if name in test)
    return [column for name in shared for column in text_columns(str(name), train[name], test[name], name == id)]


def _read(sides: list[pd.Series]) -> tuple[Literal["number", "date", "name"], np.ndarray]:
    """What each file's distinct cells mean. The files are read apart, since each may have its own way of writing."""
    cells = pd.concat(sides, ignore_index=True)
    is_filled = ~is_missing(cells).to_numpy()
    has_digits = any(map(DIGIT.search, probe := cells[is_filled][:CELLS_PROBED].tolist()))
    if has_digits and holds_times(sides[0]):
        form = next(iter(date_formats(cells) or date_formats(sides[0])), None)
        times = [parse_times(side, form) for side in sides]
        if times[1].isna().mean() > 0.5:
            times[1] = parse_times(sides[1])
        return "date", ((pd.concat(times) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy(dtype=float)
    if has_digits and np.isnan(as_numbers(probe)).mean() < 0.1:
        numbers = np.concatenate([as_numbers(side) for side in sides])
        is_exact = not (np.abs(numbers) >= EXACT_FLOATS).any() or len(set(numbers)) == cells.nunique()
        if is_exact and np.isfinite(numbers[is_filled]).mean() > 0.95:
            return "number", np.where(np.isfinite(numbers), numbers, np.nan)
    names = cells if case_matters(cells[:1000].tolist()) else cells.str.lower()
    return "name", np.where(is_filled, names.factorize()[0], np.nan)


def _parts(sides: list[pd.Series]) -> Iterator[list[pd.Series]]:
    probe = sides[0][sides[0] != ""][:CELLS_PROBED]
    for separator in () if probe.str.contains(" ", regex=False).mean() > 0.5 else PART_SEPARATORS:
        counts = probe.str.count(separator)
        if 1 <= (count := int(counts.median())) < MOST_PARTS and (counts == count).mean() > 0.9:
            pieces = [side.str.split(separator, n=count, regex=False, expand=True) for side in sides]
            pieces = [piece.reindex(columns=range(count + 1)).astype("string").fillna("") for piece in pieces]
            yield from ([piece[number] for piece in pieces] for number in range(count + 1))
            return


def with_time(columns: list[Column], name: str | None) -> list[Column]:
    """The columns, of which the one that the user has named as the time counts as that, whatever it looks like."""
    named = [column for column in columns if name and column.name.casefold() == name.casefold()]
    return [replace(column, is_named_time=True) if column in named else column for column in columns]
