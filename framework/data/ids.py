"""Row ids. With millions of them, each copy takes a gigabyte and each search takes seconds, so both are avoided."""

from weakref import WeakValueDictionary

import numpy as np
import pandas as pd

MANY_IDS = 500_000

_in_use: "WeakValueDictionary[int, pd.Index]" = WeakValueDictionary()  # by length


def with_quick_ids(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with Python strings for ids, as pandas looks up Arrow's many times slower.

    A large file that is read again shares the strings, and their hash table, with the reading that is still in use.
    """
    ids, known = rows.index, _in_use.get(len(rows))
    is_text = isinstance(ids.dtype, pd.StringDtype)
    is_known = is_text and known is not None and known.name == ids.name and known.astype(ids.dtype).equals(ids)
    rows = rows.set_axis(known if is_known else ids.astype(object))
    if len(rows) >= MANY_IDS and is_text:
        _in_use[len(rows)] = rows.index
    return rows


def positions_in(ids: pd.Index, wanted: pd.Index) -> np.ndarray:
    """(wanted,) where each is among the unique `ids`, or -1."""
    return np.arange(len(ids)) if ids.equals(wanted) else ids.get_indexer(wanted)


def is_every_row(positions: np.ndarray, rows: int) -> bool:
    """Whether taking these positions would change nothing."""
    return len(positions) == rows and bool((positions == np.arange(rows)).all())
