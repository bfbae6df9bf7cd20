"""Tells whether a column holds dates or times, settles what its spelling leaves open, and reads it.

Each cell is cut into a day and a clock. A column has few distinct days, so only those are read one by one.

A format says only what the cells cannot say themselves: the order of the numbers in 01/02/03, and the hundred years
that a short year lies in. An example is `%d/%m/%y from 1950`. Where nothing is open, the format is `ISO8601`.
"""

import math
import re
from collections.abc import Iterable
from datetime import date
from functools import cached_property
from itertools import islice
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from framework.data.reading.cells import MISSING, STRAY_SHARE, as_text
from framework.data.reading.days import DateOrder, Day, read_day

PLAIN, TIME_OF_DAY = "ISO8601", "%H:%M"
USUAL_FIRST_YEAR, LAST_SHORT_YEAR = 1969, 2049
CELLS_PROBED = 20
LONGEST_CELL = 80
MOST_PLACEHOLDERS = 3  # words such as "never", which stand for a missing date
CLEAR_ODDS = 1000

ZONES = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3, "ist": 5.5, "jst": 9}
ZONES |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
CLOCK = (
    r"(?:^|t|[\s_,:@-]+)(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>(?:[0-5]\d|60)(?:[.,]\d+)?))?"
    rf"(?:\s?(?P<half>[ap])\.?m\b\.?)?(?P<zone>(?:\s?(?:{'|'.join(ZONES)})\b)?(?:\s?[-+]\d\d?(?::?\d\d)?)?)"
    r"(?: \([a-z ]+\)|\[[a-z_/]+\])?"
)
_BEFORE_DIGITS, _AFTER_DIGITS = r"^(\d{8}[t _]?|\d{4}-\d\d-\d\d[t ])", r"([z+.-].*)?$"
CLOCKS_WITHOUT_COLONS = {
    _BEFORE_DIGITS + r"(\d\d)(\d\d)(\d\d)" + _AFTER_DIGITS: r"\1 \2:\3:\4\5",
    _BEFORE_DIGITS + r"(\d\d)(\d\d)" + _AFTER_DIGITS: r"\1 \2:\3:00\4",
    _BEFORE_DIGITS + r"(\d\d)" + _AFTER_DIGITS: r"\1 \2:00:00\3",
    r"(^|\s)(\d\d?)\s?([ap]\.?m\b)": r"\1\2:00 \3",
    r"^(\d{8})[t_] ": r"\1 ",
}


def date_formats(cells: pd.Series) -> list[str]:
    """The formats that read all the cells that are not missing. There are several if the evidence leaves that open."""
    return _formats(cells, strays=0.0)


def parse_times(cells: pd.Series, form: str | None = None) -> pd.Series:
    """Times in UTC, missing where a cell does not fit `form`: by default the only one that fits all, or ISO 8601.

    A time of day without a date falls on 1 January 1970.
    """
    times = Times(cells)
    if form is None:
        form = forms[0] if len(forms := times.formats()) == 1 else PLAIN
    return times.instants(form)


def holds_times(cells: pd.Series) -> bool:
    """Whether a column is meant as dates or times, though a few of its cells may be mistakes."""
    return bool(_formats(cells, STRAY_SHARE))


def _formats(cells: pd.Series, strays: float) -> list[str]:
    first = _text(cells[cells != ""].iloc[: 10 * CELLS_PROBED]).to_pylist()
    return Times(cells).formats(strays) if might_be_times(first) else []


def _text(cells: pd.Series) -> pa.ChunkedArray:
    return as_text(pa.table([pa.array(cells)], ["cells"])["cells"])


def might_be_times(cells: Iterable[str]) -> bool:
    """A glance at the first cells that are filled, which spares most other columns from being read."""
    first = list(dict.fromkeys(cell.lower() for cell in islice(filter(None, cells), 10 * CELLS_PROBED)))
    dated = [cell for cell in first if len(cell) > LONGEST_CELL or not _is_placeholder(cell)][:CELLS_PROBED]
    if not dated:
        return len(set(first).difference(MISSING)) <= MOST_PLACEHOLDERS
    return sum(len(cell) <= LONGEST_CELL and _is_time(cell) for cell in dated) >= len(dated) / 2


def _is_time(cell: str) -> bool:
    for pattern, replacement in CLOCKS_WITHOUT_COLONS.items():
        cell = re.sub(pattern, replacement, cell)
    text = re.sub(CLOCK, " ", cell)
    day = read_day(text)
    return text == " " or any(_date(day, order, USUAL_FIRST_YEAR) for order in get_args(DateOrder))


def _is_placeholder(text: str) -> bool:
    return not re.search(r"[1-9]|^0+:", text)


class Times:
    """A column of text, cut into days and clocks. `texts` and `days` hold each distinct day once."""

    def __init__(self, cells: pd.Series) -> None:
        self.index = cells.index
        encoded = _text(cells).combine_chunks().dictionary_encode()
        self.cell_of_row = encoded.indices.to_numpy()
        self.cells = pc.utf8_lower(encoded.dictionary)
        self.are_numbers = pc.all(pc.match_substring_regex(self.cells, r"^(\d+(\.0)?|\D*)$")).as_py()
        if pc.any(pc.match_substring_regex(self.cells, "|".join(CLOCKS_WITHOUT_COLONS))).as_py():
            for pattern, replacement in CLOCKS_WITHOUT_COLONS.items():
                self.cells = pc.replace_substring_regex(self.cells, pattern, replacement)
        texts = pc.replace_substring_regex(self.cells, CLOCK, " ").dictionary_encode()
        self.day_of_row = texts.indices.to_numpy()[self.cell_of_row]
        self.texts: list[str] = texts.dictionary.to_pylist()
        self.rows = np.bincount(self.day_of_row, minlength=len(self.texts))
        self.is_clock = np.array([text == " " for text in self.texts], dtype=bool)
        self.is_blank = np.array([_is_placeholder(text) for text in self.texts], dtype=bool) & ~self.is_clock
        self.days = [read_day(text) if len(text) <= LONGEST_CELL else None for text in self.texts]

    @property
    def placeholders(self) -> list[str]:
        """What stands for a missing date here, besides the usual marks."""
        blanks = (text for text, is_blank in zip(self.texts, self.is_blank, strict=True) if is_blank)
        return [text for text in blanks if text not in MISSING]

    def formats(self, strays: float = 0.0) -> list[str]:
        """Those that read all but a share of `strays` of the filled rows, less any that the evidence rules out."""
        readings = self.readings(0.0 if self.are_numbers else strays)
        if self.are_numbers and not (readings and _roll_over(readings[PLAIN], self.texts)):
            return []
        return [form for form in readings if not any(_is_likelier(other, form, readings) for other in readings)]

    def readings(self, strays: float = 0.0) -> dict[str, np.ndarray]:
        """Each format that fits -> the distinct days that it gives."""
        filled = self.rows[~self.is_blank].sum()
        if not filled or len(self.placeholders) > MOST_PLACEHOLDERS:
            return {}
        is_open = any(day and day.is_open for day in self.days)
        forms = map(self.format_for, get_args(DateOrder)) if is_open else [self.format_for("dmy")]
        readings = {}
        for form in [TIME_OF_DAY] if self.rows[self.is_clock].sum() > filled / 2 else dict.fromkeys(forms):
            dates = self._dates(form)
            known = np.unique(dates[~np.isnat(dates)])
            if self.rows[np.isnat(dates) & ~self.is_blank].sum() <= strays * filled and _in_living_history(known):
                readings[form] = known
        fitting = {form: known for form, known in readings.items() if self._fits_weekdays(form)}
        return fitting or readings

    def format_for(self, order: DateOrder) -> str:
        """The format of this column, given the order of its numbers."""
        days = [ordered for day in self.days if day and (ordered := day.ordered(order))]
        form = "/".join(f"%{letter}" for letter in order)
        if short_years := [day.year for day in days if not day.has_century]:
            return f"{form} from {_first_year(short_years)}"
        return form.replace("y", "Y") if any(day and day.is_open for day in self.days) else PLAIN

    def unreadable(self, form: str) -> np.ndarray:
        """(n,) whether a row holds something that is neither missing nor a time in this format."""
        is_blank = self.is_blank.copy()
        if len(self.placeholders) > MOST_PLACEHOLDERS:
            is_blank &= np.isin(self.texts, MISSING)
        return self.local(form).isna().to_numpy() & ~is_blank[self.day_of_row]

    def local(self, form: str) -> pd.Series:
        """The times as the writer's own clock showed them."""
        seconds = self._clocks[0]
        is_valid = (seconds <= 24 * 3600) | (form == TIME_OF_DAY)  # without a date, it may be a duration
        clocks = np.where(is_valid, np.round(seconds * 1e6).astype("m8[us]"), np.timedelta64("NaT", "us"))
        return pd.Series(self._dates(form)[self.day_of_row] + clocks[self.cell_of_row], self.index)

    def instants(self, form: str) -> pd.Series:
        return (self.local(form) - (self.offsets * 3600).astype("m8[s]")).dt.tz_localize("UTC")

    @property
    def offsets(self) -> np.ndarray:
        """(n,) hours ahead of UTC; 0 where a cell does not say."""
        return self._clocks[1][self.cell_of_row]

    @cached_property
    def _clocks(self) -> tuple[np.ndarray, np.ndarray]:
        """For each distinct cell, the seconds since midnight and the hours ahead of UTC."""
        *numbers, half, zone = (part.fill_null("") for part in pc.extract_regex(self.cells, CLOCK).flatten())
        hour, minute, second = (
            pc.cast(pc.utf8_lpad(pc.replace_substring(part, ",", "."), 1, "0"), pa.float64()).to_numpy()
            for part in numbers
        )
        is_morning, is_afternoon = (np.asarray(pc.equal(half, letter)) for letter in "ap")
        hour = hour + 12 * (is_afternoon & (hour < 12)) - 12 * (is_morning & (hour == 12))
        zones = zone.dictionary_encode()
        offsets = np.array([_hours_ahead(name) for name in zones.dictionary.to_pylist()])
        return 3600 * hour + 60 * minute + second, offsets[zones.indices.to_numpy()]

    def _dates(self, form: str) -> np.ndarray:
        """(distinct days,) NaT where the format does not read one."""
        if form == TIME_OF_DAY:
            return np.where(self.is_clock, np.datetime64(0, "D"), np.datetime64("NaT", "D"))
        order, first_year = _order_of(form), int(form.partition(" from ")[2] or USUAL_FIRST_YEAR)
        return np.array([_date(day, order, first_year) for day in self.days], dtype="M8[D]")

    def _fits_weekdays(self, form: str) -> bool:
        if all(day is None or day.weekday is None for day in self.days):
            return True
        dated = zip(self.days, self._dates(form).tolist(), strict=True)
        return all(day.weekday in (None, found.weekday()) for day, found in dated if day and found)


def _date(day: Day | None, order: DateOrder | None, first_year: int) -> date | None:
    ordered = day.ordered(order) if day else None
    return ordered.on_calendar(first_year) if ordered else None


def _order_of(form: str) -> DateOrder | None:
    letters = "".join(re.findall("%([dmyY])", form)).lower()
    return next((order for order in get_args(DateOrder) if order == letters), None)


def _hours_ahead(zone: str) -> float:
    if offset := re.search(r"([-+])(\d\d?):?(\d\d)?$", zone.replace(" ", "")):
        return float(f"{offset[1]}1") * (int(offset[2]) + int(offset[3] or 0) / 60)
    return float(ZONES.get(zone.strip(), 0))


def _first_year(short_years: list[int]) -> int:
    """Centuries change in the middle of the longest stretch of years without a date, so that 45 to 05 stay in order."""
    years = np.unique(short_years)
    gaps = np.diff(years, append=years[0] + 100)
    latest, gap = int(years[gaps.argmax()]), int(gaps.max())
    return LAST_SHORT_YEAR - (LAST_SHORT_YEAR - latest) % 100 + gap // 2 - 99


def _in_living_history(dates: np.ndarray) -> bool:
    """Codes such as 4711-03 also fit a calendar. A few far dates, such as 9999-12-31, are common placeholders."""
    return bool(len(dates)) and np.datetime64("1500") <= dates[(len(dates) - 1) // 2] < np.datetime64("2200")


def _roll_over(dates: np.ndarray, texts: list[str]) -> bool:
    """Whether plain digits behave as dates do and codes do not: they run to the end of a month or year, and restart."""
    lengths = {len(text.strip().removesuffix(".0")) for text in texts if not _is_placeholder(text)}
    days = pd.DatetimeIndex(dates)
    if lengths not in ({6}, {8}) or np.mean((days.year >= 1900) & (days.year <= 2100)) < 1 - STRAY_SHARE:
        return False
    if days.day.nunique() == 1:
        return days.year.nunique() > 1 and days.month.nunique() >= 4 and days.month.max() >= 10
    return len(np.unique(dates.astype("M8[M]"))) > 1 and days.day.max() >= 25


def _is_likelier(form: str, other: str, readings: dict[str, np.ndarray]) -> bool:
    """Whether one reading packs the days into so much less of the calendar that the other can be dropped.

    Where days and months could swap, no day is past the 12th. That is odd in itself, so there the likelier reading must
    also leave almost no gaps, as the first of every month does.
    """
    count, slots, other_slots = len(readings[form]), _slots(readings[form]), _slots(readings[other])
    is_swap = "ymd" not in (_order_of(form), _order_of(other))
    return count * math.log(other_slots / slots) > math.log(CLEAR_ODDS) and (not is_swap or count >= 0.9 * slots)


def _slots(dates: np.ndarray) -> int:
    """How many dates a regular calendar has from the first of these to the last, at the longest step that fits all."""
    months = dates.astype("M8[M]")
    is_monthly = (
        len(np.unique(dates - months)) == 1 or ((dates + np.timedelta64(1, "D")).astype("M8[M]") != months).all()
    )
    steps = np.diff((months if is_monthly else dates).astype(int))
    return int(steps.sum() // max(np.gcd.reduce(steps), 1)) + 1
