"""Ordinary table columns."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from framework.data.adapters.base import Adapter, Source
from framework.data.adapters.dates import CALENDAR, date_fields, settle_dates, unix_fields, unix_ticks
from framework.data.reading.cells import NEARLY_A_NUMBER, STRAY_SHARE, as_numbers, as_text, parse_numbers
from framework.data.reading.codes import EXACT_IN_FLOAT32, are_long_codes
from framework.data.reading.days import DateOrder
from framework.data.reading.limits import check_cells
from framework.data.reading.spelling import Spellings, case_matters, slips
from framework.data.reading.tables import NotANumberError, Table
from framework.data.reading.times import holds_times, might_be_times
from framework.data.views import TableView, View
from framework.errors import MedalkitError, listing

FIRST_MONTH_IN_DIGITS = 190001
MOST_KEYWORDS = 1000  # past this many categories, they are codes that nobody typed
ENOUGH_ROWS = 20  # to expect a known category among them
LARGEST = float(np.finfo(np.float32).max)
MOST_DOUBLES = 2**26  # half a gigabyte of them


@dataclass
class _Tally:
    """What one pass shows of a training column. `counts` stops growing at a little over `MOST_KEYWORDS` values."""

    cells: int = 0
    numbers: int = 0
    words: int = 0
    lowest: float = math.inf
    highest: float = -math.inf
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, cells: pa.ChunkedArray, comma_is_decimal: bool, is_category: bool) -> None:
        parsed, unreadable = parse_numbers(cells, comma_is_decimal)
        numbers, words = _count(cells, parsed, unreadable)
        self.cells, self.numbers, self.words = self.cells + len(cells), self.numbers + numbers, self.words + words
        if parsed.null_count < len(parsed):
            ends = pc.min_max(parsed).as_py()
            self.lowest, self.highest = min(self.lowest, ends["min"]), max(self.highest, ends["max"])
        if (words or is_category) and len(self.counts) <= MOST_KEYWORDS:
            found = pc.value_counts(as_text(cells))[: MOST_KEYWORDS + 1]
            self.counts.update(dict(zip(*(part.to_pylist() for part in found.flatten()), strict=True)))

    @property
    def might_be_dates(self) -> bool:
        return self.lowest >= FIRST_MONTH_IN_DIGITS if self.numbers and not self.words else might_be_times(self.counts)

    @property
    def is_beyond_float32(self) -> bool:
        return max(-self.lowest, self.highest) >= EXACT_IN_FLOAT32

    @property
    def might_be_long_codes(self) -> bool:
        return not self.words and self.is_beyond_float32


@dataclass(kw_only=True)
class Columns(Adapter):
    """Reads ordinary columns as a table view of numbers, categories and dates. Cells may be missing.

    A column is numeric if its training cells are numbers, and categorical otherwise. An infinite number counts as
    missing. Long whole numbers that repeat, such as account numbers, are categories, as a model could not keep them
    apart. A category that is spelt in another way, such as `Red` among `red`, is read as training usually spells it.

    A column of dates becomes `NAME days`, `NAME hour` and the other fields that `expanded` gives. Numbers that look
    like Unix times are kept, and gain the calendar fields too.

    A table of over 67 million numbers is held as float32, unless it has dates, or a number of 16 million or more.

    Args:
        include: The columns to read. By default, all those that nothing else uses.
        exclude: Columns to leave out.
        categorical: Columns to read as categories, even if they hold numbers or dates.
        dates: The columns of dates or times. By default they are found from their cells; [] finds none.
        date_order: The order of day, month and year in a date such as 01/02/03, if the column does not show it.
    """

    include: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    dates: Sequence[str] | None = None
    date_order: DateOrder | None = None

    def claims(self, table: Table) -> list[str]:
        return list(self.include or ())

    def fit(self, source: Source) -> None:
        table = source.table
        excluded, declared = (set(map(table.find, names)) for names in (self.exclude, self.categorical))
        named_dates = list(map(table.find, self.dates or ()))
        included = dict.fromkeys([*map(table.find, self.include or source.spare), *named_dates])
        tallies = {name: _Tally() for name in included if name not in excluded}
        if not tallies:
            raise MedalkitError(f"{table.origin} has no columns left for a table view. Name some under `include`.")
        check_cells(table.estimated_rows, len(tallies), table.origin)
        for chunk in table.chunks(list(tallies)):
            for (name, tally), cells in zip(tallies.items(), chunk.columns, strict=True):
                tally.add(cells, table.comma_is_decimal, name in declared)
        undeclared = {name: tally for name, tally in tallies.items() if name not in declared}
        declared |= self._find_dates_and_codes(table, undeclared, named_dates)
        tallies = {name: tally for name, tally in tallies.items() if name not in self.dates_}
        numeric = {
            name: tally
            for name, tally in tallies.items()
            if name not in declared and is_mostly_numbers(tally.numbers, tally.words)
        }
        self.numeric_ = [name for name, tally in numeric.items() if tally.numbers]
        self.empty_ = [name for name, tally in numeric.items() if not tally.numbers]  # whatever the test has there
        ticks = {name: unix_ticks(numeric[name].lowest, numeric[name].highest) for name in self.numeric_}
        self.unix_ = {name: count for name, count in ticks.items() if count and self.dates is None}
        self.keywords_ = {name: _keywords(tally.counts) for name, tally in tallies.items() if name not in numeric}
        self.wordy_ = [name for name in self.keywords_ if tallies[name].words and not tallies[name].numbers]
        self.seen_: dict[str, np.ndarray] = {}  # filled as the training file is read
        needs_doubles = bool(self.dates_) or any(tally.is_beyond_float32 for tally in numeric.values())
        self.is_compact_ = sum(tally.cells for tally in numeric.values()) > MOST_DOUBLES and not needs_doubles

    def _find_dates_and_codes(self, table: Table, tallies: dict[str, _Tally], named_dates: list[str]) -> set[str]:
        """Settle the columns of dates, and return those of long codes. Only likely ones are read again, whole."""
        guesses = self.dates is None
        likely = [
            name
            for name, tally in tallies.items()
            if name in named_dates or (guesses and tally.might_be_dates) or tally.might_be_long_codes
        ]
        self.dates_: dict[str, tuple[str, list[str]]] = {}
        codes = set()
        for name, cells in table.text(likely).items() if likely else ():
            tally = tallies[name]
            if name in named_dates or (guesses and holds_times(cells)):
                self.dates_[name] = settle_dates(table, cells, self.date_order)
            elif tally.might_be_long_codes and are_long_codes(cells):
                codes.add(name)
                tally.counts.update(cells.value_counts().iloc[: MOST_KEYWORDS + 1].to_dict())
        return codes

    def set_state(self, state: Mapping[str, Any]) -> None:
        lacking: dict[str, Any] = {"dates_": {}, "unix_": {}, "seen_": {}, "is_compact_": False}  # in earlier runs
        super().set_state((lacking | dict(state)) if state else state)

    def read(self, source: Source) -> View:
        table = source.table
        vocabularies: dict[str, dict[str, int]] = {name: {"": -1} for name in self.keywords_}
        codes = source.cache.collect(self._codes(table, vocabularies)) if vocabularies else None
        categories = {name: list(vocabulary)[1:] for name, vocabulary in vocabularies.items()}
        if source.is_training:
            self.seen_ = {name: _digests(found) for name, found in categories.items() if not self.keywords_[name]}
        elif codes is not None:
            self._compare_with_training(table, categories, len(codes))
        dates: dict[str, np.ndarray] = {}
        for name, cells in table.text(list(self.dates_)).items() if self.dates_ else ():
            dates |= date_fields(table, cells, *self.dates_[name])
        if self.numeric_:
            chunks = table.numbers(self.numeric_, np.float64)
        else:
            rows = sum(map(len, table.chunks([*self.empty_, *self.dates_][:1]))) if codes is None else len(codes)
            chunks = iter([np.empty((rows, 0))])
        try:
            numbers = source.cache.collect(self._widened(chunks, list(dates.values())))
        except NotANumberError as error:
            raise MedalkitError(f"{error} If the column holds categories, list it as `categorical`.") from None
        codes = np.empty((len(numbers), 0), dtype=np.int32) if codes is None else codes
        derived = [*(f"{name} {part}" for name in self.unix_ for part in CALENDAR), *dates]
        taken = {*self.numeric_, *self.empty_, *categories}
        derived = [f"{name} (derived)" if name in taken else name for name in derived]
        return TableView([*self.numeric_, *self.empty_, *derived], numbers, categories, codes)

    def _compare_with_training(self, table: Table, categories: dict[str, list[str]], rows: int) -> None:
        for name, found in categories.items():
            holds = f"{table.origin}, column {name!r} holds"
            if found and name in self.wordy_ and np.isfinite(as_numbers(found[:MOST_KEYWORDS])).all():
                raise MedalkitError(
                    f"{holds} numbers ({listing(found[:3])}), but words in the training file. Write both alike."
                )
            known = self.keywords_[name]
            seen = self.seen_.get(name, _digests(known))
            if found and rows >= ENOUGH_ROWS and len(seen) and not np.isin(_digests(found), seen).any():
                examples = listing(found[:3]) + (f", not {listing(known[:3])}" if known else "")
                warnings.warn(
                    f"{holds} only categories that training lacks ({examples}), which count as missing. "
                    "Write both alike, or exclude the column.",
                    stacklevel=2,
                )

    def _widened(self, chunks: Iterator[np.ndarray], dates: list[np.ndarray]) -> Iterator[np.ndarray]:
        """Each chunk of numbers, followed by its rows of the empty columns, the Unix calendars and the dates."""
        start = 0
        for chunk in chunks:
            values = np.where(np.abs(chunk) > LARGEST, np.nan, chunk)  # models work in float32
            others = [
                *(np.full(len(values), np.nan) for _ in self.empty_),
                *(unix_fields(values[:, self.numeric_.index(name)] / ticks) for name, ticks in self.unix_.items()),
                *(column[start : start + len(values)] for column in dates),
            ]
            start += len(values)
            values = np.column_stack([values, *others]) if others else values
            yield values.astype(np.float32) if self.is_compact_ else values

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
    return _count(cells, *parse_numbers(cells, comma_is_decimal))


def _count(cells: pa.ChunkedArray, parsed: pa.ChunkedArray, unreadable: pa.ChunkedArray | None) -> tuple[int, int]:
    if unreadable is None:
        return len(parsed) - parsed.null_count, 0
    text = as_text(cells.filter(unreadable))
    nearly = pc.sum(pc.match_substring_regex(text, NEARLY_A_NUMBER)).as_py()
    return len(parsed) - parsed.null_count + nearly, len(text) - nearly


def is_mostly_numbers(numbers: int, words: int) -> bool:
    """A few words among numbers are mistakes, which reading names, rather than a reason to make categories."""
    return words <= STRAY_SHARE * numbers


def _digests(categories: list[str]) -> np.ndarray:
    """(categories,) eight bytes for each, so that a run can remember millions of them."""
    return pd.util.hash_array(np.array(categories, dtype=object), categorize=False).view(np.int64)


def _is_letter(value: str) -> bool:
    return len(value) == 1 and value.isalpha()


def _keywords(counts: Counter[str]) -> list[str]:
    """The spellings that others are mended to; none if the column holds codes."""
    if len(counts) > MOST_KEYWORDS or case_matters(list(counts)):
        return []
    return sorted(counts.keys() - slips(counts).keys() - {""})
