"""Views as the one matrix that a booster reads."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from framework.data.task import Task
from framework.errors import MedalkitError, suggest
from framework.models.boosting.dialect import MOST_SPREADS_FROM_ZERO
from framework.models.tabular import gather
from framework.state import Stateful

CELLS_AT_ONCE = 2**21
MOST_FLOAT64_CELLS = 2**26
LARGEST_FLOAT32 = 1e37  # with room for the bin that a library adds above the largest value


class TreeColumns(Stateful):
    """Numbers, and then categories by their rank of frequency in training. NaN is a gap, or a category not seen there.

    Rows are read a few at a time, so the matrix is the only copy of the table.
    """

    dtype_ = "float64"
    shifts_: np.ndarray | None = None

    def fit_matrix(
        self, task: Task, views: Sequence[str], categorical: Sequence[str], keep_numbers: bool, takes_float64: bool
    ) -> np.ndarray:
        """(n, columns) for the training rows. The `categorical` numbers become categories, or both if they are kept."""
        pieces = _pieces(task, views)
        first = next(pieces)
        for name in categorical:
            if name not in first:
                raise MedalkitError(f"categorical: The views have no column {name!r}. {suggest(name, first.columns)}")
        dtypes = first.dtypes.to_dict()
        named = [name for name, dtype in dtypes.items() if isinstance(dtype, pd.CategoricalDtype)]
        coded = dict.fromkeys([*named, *categorical])
        not_numbers = set(named if keep_numbers else coded)
        self.numeric_ = [name for name in dtypes if name not in not_numbers]
        is_wide = np.result_type(np.float32, *{dtypes[name] for name in self.numeric_}) != np.float32
        stays_wide = is_wide and takes_float64 and len(task) * len(dtypes) <= MOST_FLOAT64_CELLS
        self.dtype_ = "float64" if stays_wide else "float32"
        self.shifts_ = _shifts(first[self.numeric_].to_numpy(np.float64)) if is_wide and not stays_wide else None
        matrix, columns = self._read(itertools.chain([first], pieces), len(task), list(coded))
        self.categories_ = {name: _by_frequency(column) for name, column in columns.items()}
        return self._with_codes(matrix, columns)

    def matrix(self, task: Task, views: Sequence[str]) -> np.ndarray:
        """(n, columns) for other rows."""
        return self._with_codes(*self._read(_pieces(task, views), len(task), list(self.categories_)))

    @property
    def names(self) -> list[str]:
        return [*self.numeric_, *self.categories_]

    @property
    def category_places(self) -> list[int]:
        return list(range(len(self.numeric_), len(self.names)))

    def _read(
        self, pieces: Iterable[pd.DataFrame], count: int, coded: list[str]
    ) -> tuple[np.ndarray, dict[str, pd.Categorical]]:
        """The matrix with its numbers filled in, and the `coded` columns."""
        matrix = np.empty((count, len(self.numeric_) + len(coded)), self.dtype_)
        parts: dict[str, list[pd.Series]] = {name: [] for name in coded}
        largest, start = LARGEST_FLOAT32 if self.dtype_ == "float32" else np.inf, 0
        for piece in pieces:
            numbers = piece[self.numeric_].to_numpy(np.float64)
            numbers = numbers if self.shifts_ is None else numbers - self.shifts_
            np.clip(numbers, -largest, largest, out=matrix[start : start + len(piece), : len(self.numeric_)])
            for name in coded:
                parts[name].append(piece[name].copy())  # a view would keep the whole piece in memory
            start += len(piece)
        return matrix, {name: pd.Categorical(pd.concat(parts.pop(name), ignore_index=True)) for name in coded}

    def _with_codes(self, matrix: np.ndarray, columns: dict[str, pd.Categorical]) -> np.ndarray:
        for place, (name, column) in enumerate(columns.items(), len(self.numeric_)):
            ranks = pd.Index(self.categories_[name]).get_indexer(column.categories)
            matrix[:, place] = np.append(np.where(ranks < 0, np.nan, ranks), np.nan)[column.codes]
        return matrix


def _pieces(task: Task, views: Sequence[str]) -> Iterator[pd.DataFrame]:
    width = sum(math.prod(task.view(name).shape) for name in views)
    step = math.ceil(CELLS_AT_ONCE / max(width, 1))
    for start in range(0, max(len(task), 1), step):
        yield gather(task, views, np.arange(start, min(start + step, len(task))))


def _by_frequency(column: pd.Categorical) -> list:
    """The categories that occur, commonest first, and in sorted order where they tie."""
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(column.categories))
    order = column.categories.argsort()
    order = order[np.argsort(-counts[order], kind="stable")]
    return column.categories[order[: np.count_nonzero(counts)]].tolist()


def _shifts(numbers: np.ndarray) -> np.ndarray | None:
    """(columns,) what to take off those that lie so far from 0 that float32 would blur them. None if none does."""
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    with np.errstate(invalid="ignore"):  # a column may hold only infinities
        is_far = (low < high) & (np.abs(low) > MOST_SPREADS_FROM_ZERO * (high - low))
    return np.where(is_far, low, 0.0) if is_far.any() else None
