"""Keeps a few narrow columns of large files. A run asks for the ids and labels often, and each time costs a pass."""

from collections.abc import Callable, Hashable, Sequence

import pandas as pd

LARGE_FILE_BYTES = 64 * 2**20
MOST_ASKED_AT_ONCE, MOST_KEPT, MOST_BYTES_PER_CELL = 2, 6, 48

_kept: dict[tuple[Hashable, str], pd.Series] = {}


def remembered_text(stamp: Hashable, columns: Sequence[str], read: Callable[[list[str]], pd.DataFrame]) -> pd.DataFrame:
    """These columns of the file with this `stamp`. `read` is given only those that are not kept."""
    found = {name: _kept[stamp, name] for name in columns if (stamp, name) in _kept}
    lacking = [name for name in dict.fromkeys(columns) if name not in found]
    for name, cells in read(lacking).items() if lacking else ():
        found[name] = cells
        if (
            len(lacking) <= MOST_ASKED_AT_ONCE
            and cells.dtype != object
            and cells.nbytes <= MOST_BYTES_PER_CELL * len(cells)
        ):
            _kept[stamp, name] = cells
    for oldest in list(_kept)[:-MOST_KEPT]:
        del _kept[oldest]
    return pd.DataFrame(found)[list(columns)]
