"""Columns that hold several values in one cell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from framework.data.adapters.base import Adapter, Source
from framework.data.cells import date_formats, is_missing, parse_times
from framework.data.tables import Table
from framework.data.views import TableView, View
from framework.errors import MedalkitError

CALENDAR = ("year", "month", "day", "day_of_week", "day_of_year", "hour")
MOST_PARTS = 5


@dataclass(kw_only=True)
class Expanded(Adapter):
    """The calendar fields of `dates`, and the parts of codes such as B/12/P; `split` maps them to separators."""

    dates: Sequence[str] = ()
    split: Mapping[str, str] = field(default_factory=dict)

    def claims(self, table: Table) -> list[str]:
        return [*self.dates, *self.split]

    def fit(self, source: Source) -> None:
        parts = self._parts(source.table).dropna(axis=1, how="all")
        self.is_numeric_ = {name: pd.to_numeric(parts[name].dropna(), errors="coerce").notna().all() for name in parts}
        self.formats_ = {name: _date_format(source.table, name) for name in self.dates}

    def read(self, source: Source) -> View:
        parts = self._parts(source.table)
        columns = {
            name: pd.to_numeric(parts[name], errors="coerce").astype(float) if is_numeric else parts[name]
            for name, is_numeric in self.is_numeric_.items()
        }
        for name in self.dates:
            cells = source.table.text([name])[name]
            times = parse_times(cells, self.formats_[name])
            if (times.isna() & ~is_missing(cells)).any():  # this file may spell its dates in another way
                times = parse_times(cells, _date_format(source.table, name))
            columns[f"{name} days"] = (times - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
            columns |= {f"{name} {part}": getattr(times.dt, part) for part in CALENDAR}
        return TableView.from_frame(pd.DataFrame(columns))

    def _parts(self, table: Table) -> pd.DataFrame:
        parts: dict[str, pd.Series] = {}
        for name, separator in self.split.items():
            pieces = table.text([name])[name].str.split(separator, n=MOST_PARTS - 1, regex=False, expand=True)
            pieces = pieces.reindex(columns=range(MOST_PARTS)).astype("string").replace("", pd.NA)
            parts |= {f"{name} part {number + 1}": pieces[number] for number in pieces}
        return pd.DataFrame(parts)


def _date_format(table: Table, column: str) -> str:
    cells = table.text([column])[column]
    if len(forms := date_formats(cells)) == 1 or (dates := cells[~is_missing(cells)]).empty:
        return forms[0] if forms else "ISO8601"
    is_wrong = parse_times(dates, (date_formats(dates[:1]) or ["ISO8601"])[0]).isna()
    row, problem = is_wrong.idxmax(), "could have the day or the month first" if forms else "is no date like the others"
    raise MedalkitError(f"{table.place(row, column)}: {cells[row]!r} {problem}. Write dates like 2024-01-31 13:45.")
