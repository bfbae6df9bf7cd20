"""A function that looks across rows gives other values once more rows join. This brings them back to the old scale."""

import numpy as np
import pandas as pd

NOISE = 1e-9  # of a value; sums round differently over other rows
LEAST_GROUPED = 0.5  # of the rows; a column in which each stands alone would tell anything apart


def on_stored_scale(stored: pd.Series, again: pd.Series, inputs: pd.DataFrame) -> tuple[pd.Series, float]:
    """The new rows' values of one feature, as the models know it; and how far they may be off.

    `stored` has the feature for the first rows of `inputs`. `again` has it for all of them, computed with the new rows
    at the end. A new row takes the stored value of the rows that now have its value, so a code keeps its number and a
    count does not grow. Where no row has its value and the order was kept, as by ranks, it falls between its
    neighbours. Otherwise it stays as computed.

    The error is what the same rule leaves of the stored rows' own change: as a share of the feature's spread, or for
    categories as a share of the rows.
    """
    count, is_numeric = len(stored), stored.dtype.kind == again.dtype.kind == "f"
    old, new = (side.to_numpy(dtype=np.float64 if is_numeric else object) for side in (stored, again))
    if _alike(old, new[:count]).all():
        return again.iloc[count:], 0.0
    now, before = (pd.factorize(side, use_na_sentinel=False)[0] for side in (new, old))
    twins, values = _twins(now, before, inputs), new.copy()
    is_monotone = is_numeric and _keeps_order(old, new[:count])
    if is_monotone and (known := np.isfinite(old + new[:count])).any():
        points, first = np.unique(new[:count][known], return_index=True)
        values -= np.interp(new, points, points - old[known][first])
    has_twin = (twins >= 0) & (np.bincount(now)[now] > 1)  # a row that stands alone would only confirm itself
    values[has_twin] = old[twins[has_twin]]
    if is_numeric:
        known = np.isfinite(old)
        spread = old[known].std() if known.any() else 0.0
        error = np.abs(np.nan_to_num(values[:count] - old)).mean() / spread if spread else 0.0
    else:
        error = 1 - _alike(old, values[:count]).mean()
    return pd.Series(values[count:]), float(error)


def _alike(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    if first.dtype == object:
        return (first == second) | (pd.isna(first) & pd.isna(second))
    return np.isclose(first, second, rtol=NOISE, atol=0, equal_nan=True)


def _keeps_order(old: np.ndarray, new: np.ndarray) -> bool:
    known = np.isfinite(old + new)
    return bool((np.diff(old[known][np.lexsort((old[known], new[known]))]) >= 0).all())


def _twins(now: np.ndarray, before: np.ndarray, inputs: pd.DataFrame) -> np.ndarray:
    """(all rows,) a stored row with the same value now, or -1. `now` and `before` number the values.

    Two groups may have one count now and have had two before. A column that tells them apart then decides, and
    failing that the commoner value.
    """
    twins = _commonest(now, before)
    if (before[twins[: len(before)]] == before).all():
        return twins
    for name in inputs.nunique().sort_values(kind="stable").index:
        column = pd.factorize(inputs[name], use_na_sentinel=False)[0]
        keys = pd.factorize(now * len(now) + column)[0]
        closer = _commonest(keys, before)
        forms_groups = (np.bincount(keys)[keys] > 1).mean() >= LEAST_GROUPED
        if forms_groups and (before[closer[: len(before)]] == before).all():
            return np.where(closer >= 0, closer, twins)
    return twins


def _commonest(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each key, a row among the first len(values) that has it, with its commonest value; or -1."""
    stored = keys[: len(values)]
    pairs = pd.factorize(stored * len(values) + values)[0]
    rows = np.lexsort((np.bincount(pairs)[pairs], stored))
    last = rows[np.append(np.diff(stored[rows]) != 0, True)]
    found = np.full(keys.max() + 1, -1)
    found[stored[last]] = last
    return found[keys]
