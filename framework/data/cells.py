"""Turns columns of cells into numbers and times, as spreadsheets in any locale write them."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING = pa.array(["", "na", "n/a", "#n/a", "<na>", "null", "none", "?", "-"])
NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
THOUSANDS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+$"
THOUSANDS_AND_DECIMALS = r"^[-+]?\d{1,3}(,\d{3})+\.\d+$"


def parse_numbers(cells: pa.ChunkedArray, comma_is_decimal: bool) -> tuple[pa.ChunkedArray, pa.ChunkedArray | None]:
    """Floats with nulls where missing, and a mask of the cells that are not numbers, or None if all are.

    Unless `comma_is_decimal`, a column whose commas could all separate thousands is ambiguous, and is not read.
    """
    try:
        return pc.cast(cells, pa.float64(), safe=False), None
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        text = pc.utf8_trim_whitespace(pc.cast(cells, pa.string()))
    text = pc.if_else(pc.is_in(pc.utf8_lower(text), MISSING), None, text)
    with_commas = text.filter(pc.match_substring(text, ","))
    if pc.any(pc.match_substring_regex(with_commas, THOUSANDS_AND_DECIMALS)).as_py():
        text = pc.replace_substring(text, ",", "")
    elif comma_is_decimal or not pc.all(pc.match_substring_regex(with_commas, THOUSANDS)).as_py():
        text = pc.replace_substring(text, ",", ".")
    unreadable = pc.invert(pc.match_substring_regex(text, NUMBER)).fill_null(False)
    numbers = pc.cast(pc.if_else(unreadable, None, text), pa.float64())
    return numbers, unreadable if pc.any(unreadable).as_py() else None


def parse_times(cells: pd.Series) -> pd.Series:
    """ISO 8601 dates and times in UTC, missing where a cell is anything else."""
    return pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)


def plain_spelling(cells: pd.Series) -> pd.Series:
    """Text without what a slip of the hand or an export changes: letter case, width, control codes, a final point."""
    return cells.str.normalize("NFKC").str.casefold().str.replace(r"\.0*$|[\x00-\x1f]", "", regex=True)
