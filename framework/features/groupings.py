"""Numbers the distinct values of columns and of their crosses, so that a statistic of each is one `np.bincount`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd


class Groupings(NamedTuple):
    """The groups that training rows fall in, for several crosses. All are numbered in one series, cross after cross.

    A missing value is a value like any other.

    Args:
        crosses: The columns of each cross.
        levels: Each column's distinct values, as floats or as text.
        keys: (groups,) for each group, its columns' places among their levels, packed into one number.
        starts: (crosses + 1,) where each cross's groups start, and then where the last one's end.
    """

    crosses: list[list[str]]
    levels: dict[str, np.ndarray]
    keys: np.ndarray
    starts: np.ndarray

    @classmethod
    def learn(cls, frame: pd.DataFrame, crosses: list[list[str]]) -> tuple["Groupings", list[np.ndarray]]:
        """The groupings, and for each cross (n,) the rows' groups, numbered from 0 within that cross."""
        places, levels = {}, {}
        for name in dict.fromkeys(name for cross in crosses for name in cross):
            codes, values = _distinct(frame[name], as_text=isinstance(frame[name].dtype, pd.CategoricalDtype))
            merged, levels[name] = pd.factorize(values, use_na_sentinel=False)  # empty text is the same as none
            places[name] = merged[codes]
        groups, keys = [], []
        for cross in crosses:
            codes, distinct = pd.factorize(_packed(cross, places, levels))
            groups.append(codes.astype(np.int32))
            keys.append(distinct)
        return cls._joined(crosses, levels, keys), groups

    @classmethod
    def of_indexes(cls, tables: Mapping[str, pd.DataFrame]) -> "Groupings":
        """Of a table for each column that is indexed by the column's values as text, as older runs store them."""
        levels = {name: table.index.to_numpy(dtype=object) for name, table in tables.items()}
        keys = [np.arange(1, len(table) + 1, dtype=np.uint64) for table in tables.values()]
        return cls._joined([[name] for name in tables], levels, keys)

    @classmethod
    def _joined(cls, crosses: list[list[str]], levels: dict[str, np.ndarray], keys: list[np.ndarray]) -> "Groupings":
        joined = np.concatenate([np.empty(0, np.uint64), *keys])
        smallest = np.min_scalar_type(joined.max(initial=0))
        return cls(crosses, levels, joined.astype(smallest), np.cumsum([0, *map(len, keys)]))

    def find(self, frame: pd.DataFrame) -> Iterator[tuple[list[str], np.ndarray]]:
        """Each cross, and (n,) the rows' groups in the whole series, or -1 for one that training lacked."""
        places = {}
        for name, levels in self.levels.items():
            codes, values = _distinct(frame[name], as_text=levels.dtype == object)
            places[name] = pd.Index(levels, levels.dtype).get_indexer(pd.Index(values, values.dtype))[codes]
        for cross, start, end in zip(self.crosses, self.starts[:-1], self.starts[1:], strict=True):
            found = pd.Index(self.keys[start:end].astype(np.uint64)).get_indexer(_packed(cross, places, self.levels))
            yield cross, np.where(found < 0, -1, found + start)


def _distinct(cells: pd.Series, as_text: bool) -> tuple[np.ndarray, np.ndarray]:
    """(n,) each cell's place among the distinct values, and those values."""
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    return codes, values.astype("string").fillna("").to_numpy(dtype=object) if as_text else values.to_numpy(dtype=float)


def _packed(cross: Sequence[str], places: Mapping[str, np.ndarray], levels: Mapping[str, np.ndarray]) -> np.ndarray:
    """A digit for each column, 0 if its value is unknown. With odd bases, one that overflows is still a good hash."""
    key = np.zeros(len(places[cross[0]]), dtype=np.uint64)
    for name in cross:
        key = key * np.uint64((len(levels[name]) + 1) | 1) + (places[name] + 1).astype(np.uint64)
    return key
