"""Which values lie beyond the range: times, stretches of time, and counters that merely look like times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from framework.validation.audit.chance import SURE_DEVIATIONS, exceeds
from framework.validation.audit.columns import Column
from framework.validation.audit.keys import Key

STRAYS = 0.005  # a few mistyped dates must not stretch the range
MOST_MISSING = 0.2
FEWEST_TIMES = 3
FEWEST_UNITS = 30
MOST_FEATURES = 8
MOST_SERIES_CLOCKS, MOST_SERIES_KEYS = 3, 12


@dataclass(frozen=True)
class Timeline:
    """The test follows the training rows in `column`, or does so within each value of `series`.

    `times` (training rows,) grow towards the test, and are NaN where unknown.
    """

    column: Column
    times: np.ndarray
    series: Column | None = None
    is_backward: bool = False


def shares_beyond(values: np.ndarray, known: np.ndarray) -> tuple[float, float]:
    """The shares of the values that lie above the range of the `known` ones, and below it."""
    values, known = values[~np.isnan(values)], known[~np.isnan(known)]
    if not len(values) or not len(known):
        return 0.0, 0.0
    low, high = np.quantile(known, [STRAYS, 1 - STRAYS], method="nearest")
    return float((values > high).mean()), float((values < low).mean())


def side_of_test(column: Column) -> int:
    """1 if most of the test lies above the training range, -1 if below, and otherwise 0."""
    if column.kind == "name":
        return 0
    for side, share in zip((1, -1), shares_beyond(column.test, column.train), strict=True):
        if share >= 0.5 and exceeds(share, len(column.test), STRAYS, len(column.train)):
            return side
    return 0


@dataclass(frozen=True, eq=False)
class Order:
    """Judges the order of the rows. `labels` is (training rows, few) as numbers; `groups` are those already known."""

    columns: Sequence[Column]
    labels: np.ndarray
    groups: np.ndarray | None

    def timeline(self) -> Timeline | None:
        """Dates always count as time. Other numbers do if the labels drift along them."""
        sides = {column: side for column in possible_clocks(self.columns) if (side := side_of_test(column))}
        found = (Timeline(column, side * column.train, is_backward=side < 0) for column, side in sides.items())
        for timeline in sorted(
            found, key=lambda item: (not item.column.is_named_time, not item.column.is_time, -_share_later(item))
        ):
            if timeline.column.is_time or self._is_time_like(timeline.column, timeline.times):
                return timeline
        return next(self._timelines_by_series(), None)

    def stretches(self, folds: int) -> tuple[Column, np.ndarray] | None:
        """If the test lies in stretches between the training times: the column, and blocks as long as those."""
        for column in possible_clocks(self.columns):
            blocks = stretch_blocks(column, folds)
            if blocks is not None and (column.is_time or self._is_time_like(column, column.train)):
                return column, blocks
        return None

    def counters(self, timeline: Timeline | None) -> list[Column]:
        """Columns that number the rows. The test counts on or starts again, so what they teach does not hold there."""

        def is_counter(column: Column) -> bool:
            if column.kind != "number" or column.is_time or not column.is_whole or not _is_unique(column):
                return False
            if side_of_test(column):
                return column.is_dense or _is_monotone(column.train)
            starts_again = Key.of(column).seen_in_test > 0.5 * min(len(column.train) / len(column.test), 1)
            return starts_again and (column.is_dense or np.ptp(np.diff(column.train)) == 0)

        clock = timeline and timeline.column
        return [column for column in self.columns if column is not clock and is_counter(column)]

    def _timelines_by_series(self) -> Iterator[Timeline]:
        """For a test that holds the last rows of each store or user, which may end at different times."""
        clocks = [
            column
            for column in possible_clocks(self.columns)
            if column.is_time or (column.is_whole and is_later(column))
        ]
        for clock in clocks[:MOST_SERIES_CLOCKS]:
            for series in possible_series(self.columns, len(self.labels) / 3):
                by_series = pd.Series(clock.train).groupby(series.train)
                last = by_series.max().reindex(series.test).to_numpy()
                chance = series.distinct / len(self.labels)
                if (share := (clock.test > last).mean()) < 0.9 or not exceeds(
                    share, len(last), chance, len(self.labels)
                ):
                    continue
                progress = by_series.rank(pct=True).reindex(range(len(self.labels))).to_numpy()
                own = self.labels - pd.DataFrame(self.labels).groupby(series.codes[: len(progress)]).transform("mean")
                if clock.is_time or _drifts(own.to_numpy(), np.nan_to_num(2 * series.train + progress)):
                    yield Timeline(clock, progress, series)

    def _is_time_like(self, column: Column, times: np.ndarray) -> bool:
        if column.is_whole and self._is_sorted_by_content(column):
            return False
        is_known = ~np.isnan(times)
        if self.groups is not None and self.groups.max() >= FEWEST_UNITS and is_short(self.groups, times):
            times = middles(self.groups, times)  # a group's rows are alike, and that is no drift
        features = [
            np.nan_to_num(_centred(other.train))
            for other in self.columns
            if other.kind == "number" and not other.is_id and not side_of_test(other) and other is not column
        ][:MOST_FEATURES]
        labels = _centred(self.labels)
        signals = np.column_stack([labels, *(labels[:, 0] * feature for feature in features)])
        return _drifts(signals[is_known], times[is_known])

    def _is_sorted_by_content(self, counter: Column) -> bool:
        """Whether the rows were sorted by the label, or by a column that the test spreads over, and then numbered."""
        order = np.argsort(counter.train, kind="stable")
        if any(is_sorted(labels[order]) for labels in self.labels.T):
            return True
        others = (other for other in self.columns if other is not counter and is_sorted(other.train[order]))
        return _is_unique(counter) and any(_recurs(other, other.train[order[: len(order) // 2]]) for other in others)


def possible_clocks(columns: Sequence[Column]) -> list[Column]:
    """The columns that could hold a time, dates first."""
    usable = [
        column
        for column in columns
        if column.kind != "name"
        and (column.is_time or not column.is_id)
        and column.distinct >= FEWEST_TIMES
        and np.isnan(column.train).mean() <= MOST_MISSING
    ]
    return sorted(usable, key=lambda column: (not column.is_time, -column.distinct))


def possible_series(columns: Sequence[Column], most_values: float) -> list[Column]:
    """The columns that could name a store or a user, the finest first."""
    keys = [column for column in columns if column.is_whole and 1 < column.distinct <= most_values]
    return sorted(keys, key=lambda column: -column.distinct)[:MOST_SERIES_KEYS]


def is_short(groups: np.ndarray, times: np.ndarray) -> bool:
    """Whether a usual row's group lasts for only a small part of the training time."""
    ranks = pd.Series(times).rank(pct=True).groupby(groups)
    return bool((ranks.transform("max") - ranks.transform("min")).median() < 0.1)


def is_period(key: Key, times: np.ndarray) -> bool:
    """Whether each value's rows follow one another in time, as a week's do and a patient's do not."""
    spans = pd.Series(times).groupby(key.groups).agg(["min", "max"]).dropna().sort_values(["min", "max"])
    return bool((spans["max"].cummax().shift() > spans["min"]).mean() < 0.05)


def middles(groups: np.ndarray, times: np.ndarray) -> np.ndarray:
    """(rows,) the median time of each row's group."""
    return pd.Series(times).groupby(groups).transform("median").to_numpy()


def _share_later(timeline: Timeline) -> float:
    return round(max(shares_beyond(timeline.column.test, timeline.column.train)), 1)


def is_later(column: Column) -> bool:
    middle = np.nanmedian(column.train)
    return exceeds((column.test > middle).mean(), len(column.test), (column.train > middle).mean(), len(column.train))


def _is_unique(column: Column) -> bool:
    return column.distinct >= 0.99 * column.training_rows >= FEWEST_UNITS / 2


def _recurs(column: Column, early: np.ndarray) -> bool:
    """Whether the test has values like those of the early rows."""
    if np.isin(column.train, early[-1:]).mean() > 0.9:  # nearly constant, and so sorted by chance
        return False
    if column.kind == "name":
        return bool(np.isin(column.test, early).mean() > 0.1)
    return 1 - sum(shares_beyond(column.test, early)) > 0.1


def _is_monotone(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool(min((steps < 0).sum(), (steps > 0).sum()) <= 0.01 * (steps != 0).sum())


def is_sorted(values: np.ndarray) -> bool:
    """Whether values rise or fall throughout, or each value's rows stand together in one or two places."""
    values = values[~np.isnan(values)]
    distinct = len(pd.unique(values))
    changes = (np.diff(values) != 0).sum()
    return distinct > 1 and (_is_monotone(values) or changes <= min(2 * distinct, len(values) / 5))


def _centred(values: np.ndarray) -> np.ndarray:
    ranks = pd.DataFrame(values).rank(pct=True)
    return (ranks - ranks.mean()).to_numpy().reshape(values.shape)


def _drifts(signals: np.ndarray, times: np.ndarray) -> bool:
    """Whether some signal (rows, signals) has a trend, or is alike at neighbouring times on some scale."""
    means = pd.DataFrame(signals).groupby(times).mean().to_numpy()
    means = means - means.mean(axis=0)
    position = np.arange(len(means)) - (len(means) - 1) / 2
    explained = (position @ means) ** 2 / (position @ position)
    noise = ((means**2).sum(axis=0) - explained) / max(len(means) - 2, 1)
    if len(means) > 2 and (explained > (SURE_DEVIATIONS * (1 + 5 / (len(means) - 2))) ** 2 * noise + 1e-12).any():
        return True
    while len(means) > SURE_DEVIATIONS**2:
        products = means[1:] * means[:-1]
        if (products.sum(axis=0) > (SURE_DEVIATIONS - 0.5) * np.sqrt((products**2).sum(axis=0)) + 1e-12).any():
            return True
        means = means[: len(means) // 2 * 2].reshape(-1, 2, means.shape[1]).mean(axis=1)
    return False


def stretch_blocks(column: Column, folds: int) -> np.ndarray | None:
    """(training rows,) or None if the test's times are scattered among the training times, as chance would have it."""
    if Key.of(column).seen_in_test > 0.5:
        return None
    known, asked = (np.unique(values[~np.isnan(values)]) for values in (column.train, column.test))
    holes, sizes = np.unique(np.searchsorted(known, asked), return_counts=True)
    by_chance = len(asked) * len(known) / (len(asked) + len(known))
    if not len(asked) or len(holes) > min(by_chance / 2, by_chance - SURE_DEVIATIONS * np.sqrt(by_chance / 2)):
        return None
    is_inner = (holes > 0) & (holes < len(known))
    if not is_inner.any():
        return None
    holes, step = holes[is_inner], np.median(np.diff(known))
    length = np.median(np.repeat(known[holes] - known[holes - 1], sizes[is_inner])) - step
    starts, ends = known[np.r_[0, holes]], known[np.r_[holes - 1, -1]] + step
    length = np.clip(length, step, (ends - starts).sum() / folds)
    # Each stretch of training time is cut evenly, so that blocks start where the test's do, such as at midnight.
    pieces = np.maximum(((ends - starts) / length).round(), 1)
    stretch = (np.searchsorted(starts, column.train, side="right") - 1).clip(0)
    piece = np.floor((column.train - starts[stretch]) / (ends - starts)[stretch] * pieces[stretch] + 1e-6)
    blocks = (pieces.cumsum() - pieces)[stretch] + piece
    return np.where(np.isnan(blocks), -1 - np.arange(len(blocks)), blocks).astype(np.int64)
