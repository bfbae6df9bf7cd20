"""A table as the matrix that TabM reads."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from framework.data.reading.limits import check_cells
from framework.models.bounds import Bounds, numbers_of
from framework.models.tabular import TableEncoding
from framework.state import Stateful

MOST_ONE_HOT = 24  # a column with more categories is embedded
FEWEST_ROWS_EMBEDDED = 3  # rarer categories share the embedding of the unknown ones, which is thereby trained
SOFT_LIMIT = 6.0  # in standard deviations


class Layout(NamedTuple):
    """The matrix's columns, from left to right.

    Args:
        bins: For each embedded number, how many bins it has. First come all their places among the bins, and then all
            their standardised values.
        plain: How many columns are read as they are: two-valued numbers, flags of gaps and one-hot categories.
        categories: For each embedded category, how many codes it has. The code 0 is for missing, rare and new ones.
    """

    bins: list[int]
    plain: int
    categories: list[int]


class TabMInputs(Stateful):
    """Bins, scales and vocabularies from a fold's training rows."""

    def fit(self, frame: pd.DataFrame, bins: int) -> "TabMInputs":
        self.limits_ = Bounds.fit(numbers_of(frame)).limits
        encoding = TableEncoding().fit(Bounds(self.limits_).apply_to_frame(frame))
        self.encoding_ = encoding.get_state()
        numbers, _, codes = self._split(frame)
        spread = numbers.std(axis=0)
        self.mean_, self.scale_ = numbers.mean(axis=0), np.where(np.ptp(numbers, axis=0) > 0, spread, np.inf)
        self.edges_ = [bin_edges(column, bins) for column in numbers.T]
        counts = [np.bincount(column)[1:] for column in codes.T]  # from the commonest category down
        self.is_embedded_ = [len(rows) > MOST_ONE_HOT for rows in counts]
        self.known_ = [
            int((rows >= FEWEST_ROWS_EMBEDDED).sum()) if is_embedded else len(rows)
            for rows, is_embedded in zip(counts, self.is_embedded_, strict=True)
        ]
        return self

    @property
    def layout(self) -> Layout:
        bins = [len(edges) - 1 for edges in self.edges_ if len(edges) > 2]
        categories = list(zip(self.known_, self.is_embedded_, strict=True))
        one_hot = sum(known for known, is_embedded in categories if not is_embedded)
        plain = len(self.edges_) - len(bins) + len(self.encoding_["gappy_"]) + one_hot
        return Layout(bins, plain, [known + 1 for known, is_embedded in categories if is_embedded])

    def matrix(self, frame: pd.DataFrame) -> np.ndarray:
        """(n, columns of the layout) in float32."""
        bins, plain, categories = self.layout
        check_cells(len(frame), 2 * len(bins) + plain + len(categories), "The table that TabM reads")
        numbers, gaps, codes = self._split(frame)
        is_binned = np.array([len(edges) > 2 for edges in self.edges_], dtype=bool)
        places = [
            np.interp(column, edges, np.arange(len(edges)))
            for column, edges in zip(numbers.T, self.edges_, strict=True)
            if len(edges) > 2
        ]
        values = (numbers - self.mean_) / self.scale_
        values /= np.hypot(1, values / SOFT_LIMIT)
        one_hot, embedded = [], []
        for column, known, is_embedded in zip(codes.T, self.known_, self.is_embedded_, strict=True):
            if is_embedded:
                embedded.append(np.where(column > known, 0, column))
            else:
                one_hot.append(column[:, None] == np.arange(1, known + 1))
        parts = [*places, values[:, is_binned], values[:, ~is_binned], gaps, *one_hot, *embedded]
        return np.column_stack([part.astype(np.float32) for part in parts])

    def _split(self, frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Numbers with medians in their gaps, the flags of those, and categories by frequency from 1, or else 0."""
        encoding = TableEncoding()
        encoding.set_state(self.encoding_)
        cells = encoding.ordinal(Bounds(self.limits_).apply_to_frame(frame))
        numbers, codes = np.hsplit(cells, [len(encoding.numeric_)])
        gaps = ~np.isfinite(numbers)
        return np.where(gaps, encoding.fill_, numbers), gaps[:, encoding.gappy_], np.nan_to_num(codes + 1).astype(int)


def bin_edges(values: np.ndarray, bins: int) -> np.ndarray:
    """At most `bins` + 1 rising edges, from the lowest value to the highest.

    They are quantiles in which a value counts as the root of its rows, so a column that is mostly 0 keeps its bins.
    """
    distinct, rows = np.unique(values, return_counts=True)
    if len(distinct) <= bins + 1:
        return distinct
    mass = np.sqrt(rows).cumsum()
    return np.unique(distinct[np.searchsorted(mass, np.linspace(0, mass[-1], bins + 1))])
