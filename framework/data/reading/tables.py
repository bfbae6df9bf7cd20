"""One reader for CSV files, Parquet files and in-memory frames. Cells stay text until numbers are asked for."""

import copy
import re
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from framework.data.reading.cells import as_text, parse_numbers
from framework.data.reading.dialect import estimate_lines, find_layout, open_bytes
from framework.data.reading.limits import MOST_COLUMNS, MOST_LINE_BYTES, check_cells, check_memory
from framework.data.reading.quoting import quotes_fields
from framework.data.reading.remembered import LARGE_FILE_BYTES, remembered_text
from framework.errors import MedalkitError, listing, suggest
from framework.files import atomic
from framework.fingerprints import file_stamp

BLOCK_BYTES = MOST_LINE_BYTES
PARQUET_SUFFIXES = (".parquet", ".pq")
SAVED_INDEX = re.compile(r"|Unnamed: \d+(\.\d+)*|__index_level_\d+__")


class NotANumberError(MedalkitError):
    """Whoever asked for numbers may know another way out."""


class Table(ABC):
    """Named columns, read in chunks. A name is found whatever its letter case; a saved pandas index is no column.

    Read text with `text`, and numbers with `matrix`. `name in table` says whether it has a column.

    Attributes:
        columns: The names of its columns.
        origin: Where it comes from, such as its file, for use in errors.
    """

    comma_is_decimal = False
    hidden: frozenset[str] = frozenset()  # the names that `without` has been given
    estimated_rows = 0  # known without reading the file, so that one too large is refused at once

    def __init__(self, origin: str, names: Iterable[str], stamp: Any) -> None:
        self.origin = origin
        self.stamp = stamp  # changes whenever the contents do; None if they cannot be cached
        self.columns = [name for name in names if not SAVED_INDEX.fullmatch(name)]
        if len(self.columns) > MOST_COLUMNS:
            raise MedalkitError(
                f"{origin} has {len(self.columns):,} columns, and the limit is {MOST_COLUMNS:,}. "
                "Keep fewer, or store images and sounds as files."
            )
        if repeated := [name for name, count in Counter(self.columns).items() if count > 1]:
            raise MedalkitError(f"{origin} has more than one column named {listing(repeated)}. Rename or remove them.")

    @abstractmethod
    def _chunks(self, columns: list[str]) -> Iterator[pa.Table]: ...

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {name.casefold(): name for name in self.columns} | {name: name for name in self.columns}

    def __contains__(self, name: str) -> bool:
        return name in self._spellings or name.casefold() in self._spellings

    def find(self, name: str) -> str:
        """The column's name as this table spells it."""
        if name not in self:
            raise MedalkitError(f"{self.origin} has no column {name!r}. {suggest(name, self.columns)}")
        return self._spellings.get(name) or self._spellings[name.casefold()]

    def without(self, names: Iterable[str]) -> Self:
        """The same table with some columns out of reach."""
        table = copy.copy(self)
        table.hidden = self.hidden.union(names)
        hidden = {self.find(name) for name in table.hidden if name in self}
        table.columns = [name for name in self.columns if name not in hidden]
        vars(table).pop("_spellings", None)
        return table

    def with_rows(self) -> Self:
        """This table, if it has any. Only a file that looks empty is read to find out."""
        if not self.columns or (not self.estimated_rows and not sum(map(len, self._chunks(self.columns[:1])))):
            raise MedalkitError(f"{self.origin} has no rows below its header. Save or download it again.")
        return self

    def chunks(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        """Successive rows of these columns, under the names asked for."""
        found = [self.find(name) for name in columns]
        for chunk in self._chunks(list(dict.fromkeys(found))):
            yield chunk.select(found).rename_columns(list(columns))

    def text(self, columns: Sequence[str]) -> pd.DataFrame:
        """Cells as written, less surrounding spaces; "" where empty."""
        parts: list[pa.Table] = []
        for chunk in filter(len, self.chunks(columns)):
            parts.append(pa.table([as_text(cells) for cells in chunk.columns], columns))
            if len(parts) == 1 and self.estimated_rows > len(chunk):
                size = parts[0].nbytes / len(chunk) * self.estimated_rows
                check_memory(size, f"The text of {self.origin}", "Use fewer rows or columns, or a larger machine.")
        return pa.concat_tables(parts).to_pandas() if parts else pd.DataFrame(columns=list(columns), dtype=str)

    def numbers(self, columns: Sequence[str], dtype: type = np.float32) -> Iterator[np.ndarray]:
        """Successive (rows, columns) arrays with NaN where a cell is missing."""
        rows_before = 0
        for chunk in self.chunks(columns):
            values: np.ndarray = np.empty((len(columns), len(chunk)), dtype=dtype)
            for number, (name, cells) in enumerate(zip(columns, chunk.columns, strict=True)):
                parsed, unreadable = parse_numbers(cells, self.comma_is_decimal)
                if unreadable is not None:
                    row = pc.index(unreadable, True).as_py()
                    raise NotANumberError(
                        f"{self.place(rows_before + row, name)}: {cells[row].as_py()!r} is not a plain number. "
                        "Write it like 1234.5 or leave the cell empty."
                    )
                with np.errstate(over="ignore"):  # too large for the type is infinite
                    values[number] = parsed.to_numpy()
            rows_before += len(chunk)
            yield values.T

    def matrix(self, columns: Sequence[str], dtype: type = np.float64) -> np.ndarray:
        """All of `numbers` as one (rows, columns) array."""
        check_cells(self.estimated_rows, len(columns), self.origin)
        return np.concatenate([np.empty((0, len(columns)), dtype=dtype), *self.numbers(columns, dtype)])

    def place(self, row: int, column: str) -> str:
        """Words for where a cell is, to start an error with. `row` counts from 0."""
        return f"{self.origin}, data row {row + 1}, column {column!r}"


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (UnicodeDecodeError, pa.ArrowInvalid, zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
        raise MedalkitError(
            f"{path} cannot be read: {str(error)[:300]}\n"
            "It must be Parquet, or UTF-8 text with as many fields on each line as in its header."
        ) from error


class CsvTable(Table):
    def __init__(self, path: Path) -> None:
        self.path = path
        with _reading(path):
            lines, self.layout = estimate_lines(path), find_layout(path)
            self.estimated_rows = max(lines, 1) if self.layout.shows_rows else 0
            super().__init__(str(path), self.layout.names, file_stamp(path))
        self.comma_is_decimal = self.layout.comma_is_decimal
        self._fields = [name or f"Unnamed: {number}" for number, name in enumerate(self.layout.names)]

    def text(self, columns: Sequence[str]) -> pd.DataFrame:
        if not columns or self.path.stat().st_size < LARGE_FILE_BYTES:
            return super().text(columns)
        return remembered_text(self.stamp, list(map(self.find, columns)), super().text).set_axis(list(columns), axis=1)

    def _chunks(self, columns: list[str]) -> Iterator[pa.Table]:
        start = 0
        for chunk in self._parse(list(dict.fromkeys([self._fields[0], *columns]))):
            # Only a line whose first field is empty can be blank, so most files never need the search for them.
            keep = self._filled[start : start + len(chunk)] if chunk.column(0).null_count else None
            start += len(chunk)
            yield chunk if keep is None else chunk.filter(keep)

    @cached_property
    def _filled(self) -> np.ndarray:
        """For each line, whether any of its cells holds something."""
        chunks = self._parse(self._fields)
        return np.concatenate([np.any([cells.is_valid() for cells in chunk.columns], axis=0) for chunk in chunks])

    def _parse(self, columns: list[str]) -> Iterator[pa.Table]:
        separator = self.layout.separator
        with _reading(self.path), open_bytes(self.path) as file:
            reader = pyarrow.csv.open_csv(
                file,
                pyarrow.csv.ReadOptions(
                    column_names=self._fields, skip_rows=self.layout.data_start, block_size=BLOCK_BYTES
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    quote_char='"' if quotes_fields(self.path, self.layout) else False,
                    newlines_in_values=True,
                    invalid_row_handler=lambda row: "error" if row.text.strip(f" \t{separator}") else "skip",
                ),
                pyarrow.csv.ConvertOptions(
                    include_columns=columns,
                    column_types=dict.fromkeys(columns, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
            yield from (pa.table(batch) for batch in reader)


class ParquetTable(Table):
    def __init__(self, path: Path) -> None:
        self.path = path
        with _reading(path):
            self.estimated_rows = pyarrow.parquet.read_metadata(path).num_rows
            self.schema = pyarrow.parquet.read_schema(path)
        super().__init__(str(path), self.schema.names, file_stamp(path))

    def _chunks(self, columns: list[str]) -> Iterator[pa.Table]:
        for name in (name for name in columns if pa.types.is_nested(self.schema.field(name).type)):
            raise MedalkitError(f"{self.path}, column {name!r} holds lists. Spread them over columns, or remove it.")
        rows = max(BLOCK_BYTES // (8 * len(columns)), 1)
        with _reading(self.path), pyarrow.parquet.ParquetFile(self.path) as file:
            yield from (pa.table(batch) for batch in file.iter_batches(rows, columns=columns))


class FrameTable(Table):
    """A pandas or polars frame."""

    def __init__(self, frame: Any, origin: str = "The frame") -> None:
        self.cells = pa.table(frame)
        self.estimated_rows = len(self.cells)
        super().__init__(origin, self.cells.column_names, stamp=None)

    def _chunks(self, columns: list[str]) -> Iterator[pa.Table]:
        yield self.cells.select(columns)


def open_table(path: Path) -> Table:
    return ParquetTable(path) if path.suffix.lower() in PARQUET_SUFFIXES else CsvTable(path)


def write_table(path: Path, frame: pd.DataFrame) -> None:
    """As Parquet or CSV, plain or compressed, as the path's suffix says."""
    with atomic(path) as draft:
        if path.suffix.lower() in PARQUET_SUFFIXES:
            frame.to_parquet(draft, index=False)
        else:
            zipped: Any = {"method": "zip", "archive_name": path.stem} if path.suffix.lower() == ".zip" else "infer"
            frame.to_csv(draft, index=False, lineterminator="\n", compression=zipped)
