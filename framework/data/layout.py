"""Finds the separator and the header of a text table as people save it."""

import csv
import gzip
import io
import itertools
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from framework.errors import MedalkitError, listing

SEPARATORS = ",;\t|"
LINES_INSPECTED = 40
csv.field_size_limit(2**31 - 1)  # under a wrong separator, a whole wide line is one field


@dataclass(frozen=True)
class Layout:
    """`names` has one entry per field, blank for an unnamed one; `data_start` counts the lines before the data."""

    separator: str
    names: list[str]
    data_start: int


def open_bytes(path: Path) -> IO[bytes]:
    """The bytes of a plain, gzip or single-file zip table."""
    if path.suffix.lower() == ".gz":
        return cast(IO[bytes], gzip.open(path))
    if path.suffix.lower() != ".zip":
        return path.open("rb")
    with zipfile.ZipFile(path) as archive:
        files = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(files) != 1:
            raise MedalkitError(f"{path} holds {listing(files)}. Unpack it, and name the table that you mean.")
        return archive.open(files[0])


def find_layout(path: Path) -> Layout:
    with io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig") as file:
        lines = list(itertools.islice(file, LINES_INSPECTED))
    if not "".join(lines).strip():
        raise MedalkitError(f"{path} is empty. It needs a header and one line per row.")
    # Decimal commas split the data as evenly as the true separator does, but they leave the header whole.
    return max((_layout(lines, separator) for separator in SEPARATORS), key=lambda found: found[0])[1]


def _layout(lines: list[str], separator: str) -> tuple[tuple[bool, bool, int, int], Layout]:
    """The likeliest header under one separator, with how well it explains the lines."""
    reader = csv.reader(lines, delimiter=separator)
    rows = [([cell.strip() for cell in cells], reader.line_num) for cells in reader if "".join(cells).strip()]
    if not rows:
        return (False, False, 0, 0), Layout(separator, [], 0)
    widths = [len(cells) for cells, _ in rows]
    width = max(reversed(widths), key=widths.count)
    fitting = [(cells, end) for cells, end in rows if len(cells) == width]
    used = sum(any(column) for column in zip(*(cells for cells, _ in fitting), strict=True))

    def is_header(cells: list[str]) -> bool:
        named = sum(map(bool, cells))
        return named > used / 2 or (named == used - 1 and not cells[0])

    names, end = next((row for row in fitting if is_header(row[0])), fitting[0])
    has_words = not any(name[:1].isdigit() for name in names)
    return (width > 1, has_words, -end, width), Layout(separator, names, end)
