"""What each column is, told from its cells as text."""

import re
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from competitions.auto.guesses import only
from framework.data.adapters.columns import count_numbers_and_words, is_mostly_numbers
from framework.data.cells import DATE, arrow_text, as_numbers, date_formats, is_missing, parse_times
from framework.data.spelling import case_matters, plain

Role = Literal["numeric", "categorical", "text", "date", "code", "identifier", "constant"]

CELLS_INSPECTED = 5000
CODE_SEPARATORS = "/_-"
STEP_NAME = re.compile(r"step|time|counter|frame|sample|index|number|^t$", re.IGNORECASE)
FEWEST_GROUPS = 3


def _spread(cells: pd.Series) -> pd.Series:
    return cells.iloc[:: max(len(cells) // CELLS_INSPECTED, 1)]


def role_of(cells: pd.Series) -> Role:
    if (cells == cells.iloc[0]).all():
        return "constant"
    filled = _spread(cells[cells != ""])
    if is_mostly_numbers(*count_numbers_and_words(arrow_text(filled), comma_is_decimal=False)):
        return "numeric"
    if (filled.str.match(f"(?:{DATE})") | is_missing(filled)).all() and date_formats(cells):
        return "date"
    variety = filled.nunique() / len(filled)
    is_unspaced_script = (~filled.map(str.isascii)).mean() > 0.5 and filled.str.len().mean() >= 8
    if variety > 0.2 and filled.nunique() > 20 and (filled.str.count(r"\s+").mean() >= 1.5 or is_unspaced_script):
        return "text"
    if filled.nunique() > 50 and separator_of(filled):
        return "code"
    return "identifier" if variety > 0.9 and len(filled) > 20 else "categorical"


def separator_of(cells: pd.Series) -> str | None:
    """What splits nearly every cell into the same few parts."""
    filled = cells[cells != ""].iloc[:CELLS_INSPECTED]
    for separator in CODE_SEPARATORS:
        counts = filled.str.count(re.escape(separator))
        if 1 <= counts.median() <= 4 and (counts == counts.median()).mean() > 0.95:
            return separator
    return None


def step_column(lines: pd.DataFrame, id: str) -> str | None:
    """The column that counts a sequence's lines: it never repeats in one, and is named so or always starts alike."""
    candidates = []
    for name in lines.columns.drop(id):
        numbers = pd.Series(as_numbers(lines[name]))
        if numbers.notna().all() and not pd.DataFrame({"id": lines[id].to_numpy(), "n": numbers}).duplicated().any():
            starts_alike = numbers.groupby(lines[id].to_numpy()).min().nunique() == 1
            candidates += [(starts_alike, name)] if starts_alike or STEP_NAME.search(name) else []
    return max(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def group_column(train: pd.DataFrame, test: pd.DataFrame) -> str | None:
    """The column whose values repeat within each file, and are new in the test. Of nested ones, the coarsest."""
    candidates = []
    for name in train:
        values = train[name].drop_duplicates()
        if FEWEST_GROUPS <= len(values) <= len(train) / 2 and (values != "").all():
            is_measurement = ((numbers := as_numbers(values)) > np.floor(numbers)).any()
            if not is_measurement and (test[name] != "").all() and not _recur(values, _spread(test[name])):
                candidates.append(name)
    candidates.sort(key=lambda name: train[name].nunique())
    outermost = [
        name
        for number, name in enumerate(candidates)
        if not any(train.groupby(name)[coarser].nunique().max() == 1 for coarser in candidates[:number])
    ]
    return only(outermost, "group", "The group that is new in the test", ", or competition.group=null for none")


def _recur(values: pd.Series, cells: pd.Series) -> bool:
    """Whether a twentieth of the cells are among the values, though one file may write 7 as 7.0, or S1 as s1."""
    numbers = as_numbers(cells)
    same_number = np.isin(numbers, as_numbers(values)) & (abs(numbers) < 2**53)  # longer ids lose digits as floats
    spelling = partial(plain, keep_case=case_matters(values.tolist()))
    return (same_number | cells.map(spelling).isin(values.map(spelling))).mean() >= 0.05


def names_a_period(cells: pd.Series, times: pd.Series) -> bool:
    """Whether each value's rows follow one another in time, as a week's do and a patient's do not."""
    in_order = cells.iloc[parse_times(times).argsort(kind="stable")]
    return bool((in_order != in_order.shift()).sum() <= 2 * cells.nunique())


def time_column(train: pd.DataFrame, test: pd.DataFrame) -> str | None:
    """Among columns of dates, one in which the whole test comes after the training rows."""
    for name in train:
        before = parse_times(train[name])
        after = parse_times(test[name]).fillna(parse_times(test[name], date_formats(train[name])[0]))
        if before.notna().all() and before.nunique() > 10 and after.min() >= before.max():
            return name
    return None
