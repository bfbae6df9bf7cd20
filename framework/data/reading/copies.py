"""Finds the rows of one table that another holds too, however each spells its cells."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from framework.data.reading.cells import MISSING, as_text, parse_numbers
from framework.data.reading.tables import Table

MOST_DECIMALS = 6
MOST_COLUMNS_TRIED = 100
DISTINCT_SHARE = 0.999  # of the different rows, which must stay so without a column for copies to differ in it
MOST_TWINS = 20  # with more training rows alike, the columns have few values, and rows are equal by chance


def find_copies(rows: Table, train: Table, test: Table, columns: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """(rows,) True for the copies of training rows, and likewise for those of test rows.

    A copy may be rounded, or differ in one column where the others are enough to tell rows apart.
    """
    hasher = _Hasher(columns, (rows, train))
    own = np.concatenate([hasher.cells(rows, chunk) for chunk in rows.chunks(columns)])
    tries_each = 1 < len(columns) <= MOST_COLUMNS_TRIED
    first = hasher.cells(train, first_rows(train, columns))
    enough = max(DISTINCT_SHARE * len(pd.unique(first.sum(axis=1))), len(first) / 2)
    tried = _keys(first, range(len(columns) * tries_each))
    spared = [number for number, keys in enumerate(tried) if len(pd.unique(keys)) >= enough]
    coded = [(codes, pd.Index(keys)) for codes, keys in map(pd.factorize, [own.sum(axis=1), *_keys(own, spared)])]

    def twins(table: Table) -> list[np.ndarray]:
        """For all columns, and then without each spared one: (rows,) how many of the table's rows are alike."""
        counts = [np.zeros(len(known), dtype=np.int64) for _, known in coded]
        for chunk in table.chunks(columns):
            cells = hasher.cells(table, chunk)
            for count, (_, known), keys in zip(counts, coded, [cells.sum(axis=1), *_keys(cells, spared)], strict=True):
                found = known.get_indexer(keys)
                np.add.at(count, found[found >= 0], 1)
        return [count[codes] for count, (codes, _) in zip(counts, coded, strict=True)]

    in_train, in_test = twins(train), twins(test)
    among_own = np.bincount(coded[0][0])[coded[0][0]]
    is_telling = (in_train[0] <= MOST_TWINS) | (in_train[0] == among_own)  # as many: they were copied together
    of_train = is_telling & np.any(in_train, axis=0)
    return of_train, is_telling & np.any(in_test, axis=0) & ~of_train


def first_rows(table: Table, columns: Sequence[str]) -> pa.Table:
    """Enough of a table to tell how its columns are written."""
    return next(filter(len, table.chunks(columns)))


class _Hasher:
    """Numbers count to the decimals that both `tables` have, and words in any letter case."""

    def __init__(self, columns: Sequence[str], tables: Sequence[Table]) -> None:
        decimals = [
            [_decimals(_numbers(table, cells)) for cells in first_rows(table, columns).columns] for table in tables
        ]
        self.decimals = np.min(decimals, axis=0)
        self.salts = np.random.default_rng(0).integers(2**63, size=len(columns), dtype=np.uint64)

    def cells(self, table: Table, chunk: pa.Table) -> np.ndarray:
        """(rows, columns) hashes, whose sum over any columns is a hash of those."""
        hashes = np.empty(chunk.shape, dtype=np.uint64, order="F")
        for number, (cells, decimals) in enumerate(zip(chunk.columns, self.decimals, strict=True)):
            values = _numbers(table, cells)
            values = values.astype(np.float32) if decimals > MOST_DECIMALS else values.round(decimals)
            column = pd.util.hash_array(values + 0.0)  # which makes -0 into 0
            if (is_word := np.isnan(values)).any():
                words = pc.utf8_lower(as_text(cells.filter(is_word))).combine_chunks().dictionary_encode()
                names = np.array([word * (word not in MISSING) for word in words.dictionary.to_pylist()], dtype=object)
                column[is_word] = pd.util.hash_array(names)[words.indices.to_numpy()]
            hashes[:, number] = pd.util.hash_array(column ^ self.salts[number])
        return hashes


def _numbers(table: Table, cells: pa.ChunkedArray) -> np.ndarray:
    return parse_numbers(cells, table.comma_is_decimal)[0].to_numpy()


def _decimals(values: np.ndarray) -> int:
    """How many the values need; one more than `MOST_DECIMALS` if those are too few."""
    values = values[np.isfinite(values)]
    enough = (count for count in range(MOST_DECIMALS + 1) if np.allclose(values.round(count), values, 1e-7, 0))
    return next(enough, MOST_DECIMALS + 1)


def _keys(cells: np.ndarray, spared: Sequence[int]) -> list[np.ndarray]:
    """The rows' hashes without each of these columns in turn."""
    whole = cells.sum(axis=1)
    return [whole - cells[:, number] for number in spared]
