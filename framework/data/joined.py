"""A table with its labels in another file."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa

from framework.data.tables import Table, as_text
from framework.errors import MedalkitError, listing


class JoinedTable(Table):
    """Each row of `rows` with the other columns of the one row of `labels` that has its `id`."""

    def __init__(self, rows: Table, labels: Table, id: str) -> None:
        self.rows, self.labels, self.id = rows, labels, id
        self.comma_is_decimal = rows.comma_is_decimal
        names = [*rows.columns, *(name for name in labels.columns if name not in rows)]
        super().__init__(f"{rows.origin} with {labels.origin}", names, (rows.stamp, labels.stamp, id))

    def _chunks(self, columns: list[str]) -> Iterator[pa.Table]:
        looked_up = [name for name in columns if name not in self.rows]
        if not looked_up:
            yield from self.rows.chunks(columns)
            return
        labels = self.labels.text([self.id, *looked_up])
        known = pd.Index(labels.pop(self.id))
        if not known.is_unique:
            raise MedalkitError(f"{self.labels.origin} repeats the ids {listing(known[known.duplicated()])}.")
        own = [name for name in columns if name in self.rows]
        for chunk in self.rows.chunks(list(dict.fromkeys([self.id, *own]))):
            ids = as_text(chunk[self.id]).to_pandas()
            positions = known.get_indexer(ids)
            if (positions < 0).any():
                raise MedalkitError(f"{self.labels.origin} lacks the ids {listing(ids[positions < 0].unique())}.")
            found = {name: pa.array(labels[name].iloc[positions]) for name in looked_up}
            yield pa.table({name: chunk[name] for name in own} | found)
