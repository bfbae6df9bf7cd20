"""Ordinary table columns."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from framework.data.adapters.base import Adapter, Source
from framework.data.cells import NEARLY_A_NUMBER, as_numbers, as_text, parse_numbers
from framework.data.limits import check_cells
from framework.data.spelling import Spellings, case_matters, slips
from framework.data.tables import NotANumberError, Table
from framework.data.views import TableView, View
from framework.errors import MedalkitError, listing

STRAY_TEXT_SHARE = 0.05
MOST_KEYWORDS = 1000  # past this many categories, they are codes that nobody typed
ENOUGH_ROWS = 20  # to expect a known category among them
LARGEST = float(np.finfo(np.float32).max)


@dataclass(kw_only=True)
class Columns(Adapter):
    """Numeric and categorical columns, with missing values. By default, all those that nothing else uses.

    A column is numeric if all its training cells are numbers, unless listed as `categorical`. Infinities are missing.
    A category that is respelt, as `Red` among `red` or `1.0` for `1`, is read as the training file usually has it.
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
        check_cells(table.estimated_rows, len(names), table.origin)
        numbers: Counter[str] = Counter()
        words: Counter[str] = Counter()
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for chunk in table.chunks(names):
            for name, cells in zip(names, chunk.columns, strict=True):
                numbers_here, words_here = count_numbers_and_words(cells, table.comma_is_decimal)
                numbers[name] += numbers_here
                words[name] += words_here
                if (words_here or name in declared) and len(counts[name]) <= MOST_KEYWORDS:
                    found = pc.value_counts(as_text(cells))[: MOST_KEYWORDS + 1]
                    counts[name].update(dict(zip(*(part.to_pylist() for part in found.flatten()), strict=True)))
        is_numeric = {name: name not in declared and is_mostly_numbers(numbers[name], words[name]) for name in names}
        self.numeric_ = [name for name in names if is_numeric[name] and numbers[name]]
        self.empty_ = [name for name in names if is_numeric[name] and not numbers[name]]  # whatever the test has there
        self.keywords_ = {name: _keywords(counts[name]) for name in names if not is_numeric[name]}
        self.wordy_ = [name for name in self.keywords_ if words[name] and not numbers[name]]

    def read(self, source: Source) -> View:
        table = source.table
        vocabularies: dict[str, dict[str, int]] = {name: {"": -1} for name in self.keywords_}
        codes = source.cache.collect(self._codes(table, vocabularies)) if vocabularies else None
        categories = {name: list(vocabulary)[1:] for name, vocabulary in vocabularies.items()}
        if codes is not None and not source.is_training:
            self._compare_with_training(table, categories, len(codes))
        if self.numeric_:
            chunks = table.numbers(self.numeric_, np.float64)
        else:
            rows = sum(map(len, table.chunks(self.empty_[:1]))) if codes is None else len(codes)
            chunks = iter([np.empty((rows, 0))])
        try:
            numbers = source.cache.collect(map(self._finite, chunks))
        except NotANumberError as error:
            raise MedalkitError(f"{error} If the column holds categories, list it as `categorical`.") from None
        codes = np.empty((len(numbers), 0), dtype=np.int32) if codes is None else codes
        return TableView([*self.numeric_, *self.empty_], numbers, categories, codes)

    def _compare_with_training(self, table: Table, categories: dict[str, list[str]], rows: int) -> None:
        for name, found in categories.items():
            holds = f"{table.origin}, column {name!r} holds"
            if found and name in self.wordy_ and np.isfinite(as_numbers(found[:MOST_KEYWORDS])).all():
                raise MedalkitError(
                    f"{holds} numbers ({listing(found[:3])}), but words in the training file. Write both alike."
                )
            if found and rows >= ENOUGH_ROWS and (known := self.keywords_[name]) and set(known).isdisjoint(found):
                warnings.warn(
                    f"{holds} only categories that training lacks ({listing(found[:3])}, not {listing(known[:3])}), "
                    "which count as missing. Write both alike, or exclude the column.",
                    stacklevel=2,
                )

    def _finite(self, values: np.ndarray) -> np.ndarray:
        values = np.where(np.abs(values) > LARGEST, np.nan, values)  # models work in float32
        return np.pad(values, [(0, 0), (0, len(self.empty_))], constant_values=np.nan) if self.empty_ else values

    def _codes(self, table: Table, vocabularies: dict[str, dict[str, int]]) -> Iterator[np.ndarray]:
        """Successive (rows, columns) codes, adding new categories to the vocabularies."""
        spellings = {name: Spellings(keywords) for name, keywords in self.keywords_.items() if keywords}

        def codes(name: str, cells: pa.ChunkedArray) -> np.ndarray:
            encoded, vocabulary = as_text(cells).combine_chunks().dictionary_encode(), vocabularies[name]
            values = encoded.dictionary.to_pylist()
            if name in spellings:
                values = [value if _is_letter(value) else spellings[name].find(value) or value for value in values]
            known = [vocabulary.setdefault(value, len(vocabulary) - 1) for value in values]
            return np.array(known, dtype=np.int32)[encoded.indices.to_numpy()]

        for chunk in table.chunks(list(vocabularies)):
            yield np.column_stack([codes(name, chunk[name]) for name in vocabularies])


def count_numbers_and_words(cells: pa.ChunkedArray, comma_is_decimal: bool) -> tuple[int, int]:
    """How many cells are meant as numbers, readable or not, and how many hold anything else."""
    parsed, unreadable = parse_numbers(cells, comma_is_decimal)
    if unreadable is None:
        return len(parsed) - parsed.null_count, 0
    text = as_text(cells.filter(unreadable))
    nearly = pc.sum(pc.match_substring_regex(text, NEARLY_A_NUMBER)).as_py()
    return len(parsed) - parsed.null_count + nearly, len(text) - nearly


def is_mostly_numbers(numbers: int, words: int) -> bool:
    """A few words among numbers are mistakes, which reading names, rather than a reason to make categories."""
    return words <= STRAY_TEXT_SHARE * numbers


def _is_letter(value: str) -> bool:
    return len(value) == 1 and value.isalpha()


def _keywords(counts: Counter[str]) -> list[str]:
    """The spellings that others are mended to; none if the column holds codes."""
    if len(counts) > MOST_KEYWORDS or case_matters(list(counts)):
        return []
    return sorted(counts.keys() - slips(counts).keys() - {""})
