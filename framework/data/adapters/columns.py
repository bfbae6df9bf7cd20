"""Ordinary table columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from framework.data.adapters.base import Adapter, Source
from framework.data.cells import parse_numbers
from framework.data.tables import Table, as_text
from framework.data.views import TableView, View
from framework.errors import MedalkitError

STRAY_TEXT_SHARE = 0.05
GROUPED_DIGITS = r"^[-+]?\d{1,3}([,. ]\d{3})+([,.]\d+)?$"


@dataclass(kw_only=True)
class Columns(Adapter):
    """Numeric and categorical columns, with missing values. By default, all those that nothing else uses.

    A column is numeric if all its training cells are numbers, unless listed as `categorical`. Infinities are missing.
    """

    include: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()

    def claims(self, table: Table) -> list[str]:
        return list(self.include or ())

    def fit(self, source: Source) -> None:
        table = source.table
        excluded, declared = (set(map(table.find, names)) for names in (self.exclude, self.categorical))
        names = [name for name in map(table.find, self.include or source.spare) if name not in excluded]
        if not names:
            raise MedalkitError(f"{table.origin} has no columns left for a table view. Name some under `include`.")
        self.numeric_ = _numeric_columns(table, [name for name in names if name not in declared])
        numeric = set(self.numeric_)
        self.categorical_ = [name for name in names if name not in numeric]

    def read(self, source: Source) -> View:
        vocabularies: dict[str, dict[str, int]] = {name: {"": -1} for name in self.categorical_}
        numbers = codes = None
        if self.numeric_:
            chunks = source.table.numbers(self.numeric_, np.float64)
            numbers = source.cache.collect(np.where(np.isinf(chunk), np.nan, chunk) for chunk in chunks)
        if self.categorical_:
            codes = source.cache.collect(_encode(source.table, vocabularies))
        empty = np.empty((len(codes if numbers is None else numbers), 0))  # type: ignore[arg-type]
        return TableView(
            numeric=self.numeric_,
            numbers=empty if numbers is None else numbers,
            categories={name: list(vocabulary)[1:] for name, vocabulary in vocabularies.items()},
            codes=empty.astype(np.int32) if codes is None else codes,
        )


def _numeric_columns(table: Table, names: list[str]) -> list[str]:
    """The columns without words. One that is numbers but for a few cells counts, so that reading names them."""
    numbers: Counter[str] = Counter()
    words: Counter[str] = Counter()
    for chunk in table.chunks(names) if names else ():
        for name, cells in zip(names, chunk.columns, strict=True):
            parsed, unreadable = parse_numbers(cells, table.comma_is_decimal)
            numbers[name] += len(parsed) - parsed.null_count
            if unreadable is not None:
                text = as_text(cells.filter(unreadable))
                grouped = pc.sum(pc.match_substring_regex(text, GROUPED_DIGITS)).as_py()
                numbers[name] += grouped
                words[name] += len(text) - grouped
    return [name for name in names if words[name] <= STRAY_TEXT_SHARE * numbers[name]]


def _encode(table: Table, vocabularies: dict[str, dict[str, int]]) -> Iterator[np.ndarray]:
    """Successive (rows, columns) codes, adding new categories to the vocabularies."""

    def codes(cells: pa.ChunkedArray, vocabulary: dict[str, int]) -> np.ndarray:
        encoded = as_text(cells).combine_chunks().dictionary_encode()
        known = [vocabulary.setdefault(value, len(vocabulary) - 1) for value in encoded.dictionary.to_pylist()]
        return np.array(known, dtype=np.int32)[encoded.indices.to_numpy()]

    for chunk in table.chunks(list(vocabularies)):
        yield np.column_stack([codes(chunk[name], vocabulary) for name, vocabulary in vocabularies.items()])
