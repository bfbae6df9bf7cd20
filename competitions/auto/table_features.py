"""Features for a table that are chosen from its values alone, so that no score is flattered by the choice."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations, islice

import numpy as np
import pandas as pd

from framework.components import TARGET
from framework.features.search.families import SAME_GROUPS, Config, codes_of, cross_codes, widening

MOST_ROWS_READ = 30_000
FEW_VALUES = 32
ROWS_PER_WHOLE_NUMBER = 20  # with so many, the mean target of each is worth having even if they are amounts
LUMPINESS = 2.0  # it is 1 where neighbouring values are as common as each other, but for chance
MOST_CELLS, MOST_FEATURES = 8_000_000, 240
MOST_CROSSED = 16  # columns
MOST_OUTPUTS = 8
MOST_DISTINCT = 0.9  # of the rows; with more groups, hardly any row has another in its own
SMOOTHING, FOLDS = 2.0, 10


def code_columns(frame: pd.DataFrame) -> list[str]:
    """The numeric columns whose values may be names rather than amounts, or are few and often repeated."""
    numbers = _sample(frame).select_dtypes("number")
    return [name for name in numbers if _are_codes(numbers[name].dropna().to_numpy(dtype=np.float64))]


def encoding_steps(frame: pd.DataFrame, order: int, outputs: int = 1) -> list[Config]:
    """Steps that add counts and target encodings of the categories and codes, and of crosses of up to `order` of them.

    It gives [] if no cross of that order is new and fits the limit on cells, as a lower order then gives the same.
    `outputs` is how many columns each target encoding makes: 1 for a value or two classes, or else one for each class.
    """
    most = min(MOST_CELLS // max(len(frame), 1), MOST_FEATURES) // (1 + min(outputs, MOST_OUTPUTS))
    crosses = list(islice(_crosses(_sample(frame), order), most))
    if not crosses or len(crosses[-1]) < order:
        return []

    def columns() -> list[str | list[str]]:  # anew for each step, or YAML would write an alias
        return [list(cross) if len(cross) > 1 else cross[0] for cross in crosses]

    settings = {"smoothing": SMOOTHING, "folds": FOLDS, "most_outputs": MOST_OUTPUTS, "keep": True}
    return [
        {TARGET: "count_encoding", "columns": columns()},
        {TARGET: "target_encoding", "columns": columns()} | settings,
    ]


def _sample(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.sample(MOST_ROWS_READ, random_state=0) if len(frame) > MOST_ROWS_READ else frame


def _are_codes(numbers: np.ndarray) -> bool:
    values, counts = np.unique(numbers, return_counts=True)
    if not 2 < len(values) <= len(numbers) / 2:
        return False
    is_whole = bool((values == values.round()).all())
    if counts.mean() >= ROWS_PER_WHOLE_NUMBER and (is_whole or len(values) <= FEW_VALUES):
        return True
    # An amount is about as common as the next one up, and a code is not. One spike, as at zero, proves nothing.
    if not is_whole:
        return False
    gaps = np.diff(values).astype(np.int64)
    above = np.where(gaps == np.gcd.reduce(gaps), counts[1:], 0)
    jumps = (counts[:-1] - above) ** 2 / (counts[:-1] + above)
    return bool(jumps.clip(max=10 * LUMPINESS).mean() > LUMPINESS)


def _crosses(frame: pd.DataFrame, order: int) -> Iterator[tuple[str, ...]]:
    """Single columns, then pairs, and so on. Columns of many values go first, since trees manage those of few."""
    codes = {name: codes_of(frame[name]) for name in [*frame.select_dtypes("category"), *code_columns(frame)]}

    @cache
    def size(cross: tuple[str, ...]) -> int:
        return int(cross_codes([codes[name] for name in cross]).max(initial=0)) + 1 if cross else 1

    def is_new(cross: tuple[str, ...]) -> bool:
        largest_part = max(map(size, combinations(cross, len(cross) - 1)))
        return SAME_GROUPS * largest_part < size(cross) <= MOST_DISTINCT * len(frame)

    names: list[str] = []
    for name in sorted((name for name in codes if is_new((name,))), key=lambda name: -size((name,))):
        if not any(size((other,)) == size((name,)) == size((other, name)) for other in names[-MOST_CROSSED:]):
            names.append(name)  # it is not another's values under other names
            yield (name,)
    for count in range(2, order + 1):
        yield from filter(is_new, widening(names[:MOST_CROSSED], count))
