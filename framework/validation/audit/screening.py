"""Finds from a sample of a large table the few columns that could shape its folds. Only those are then judged whole.

The signs asked for are weaker than those that decide, since a sample holds few rows of any one group.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from framework.validation.audit.chance import exceeds, some
from framework.validation.audit.columns import Column
from framework.validation.audit.keys import Key, candidate_keys
from framework.validation.audit.order import (
    MOST_FEATURES,
    is_later,
    is_sorted,
    possible_clocks,
    possible_series,
    side_of_test,
    stretch_blocks,
)

SAMPLED_ROWS = 300_000, 100_000  # for training, and for the test
NEARLY_UNIQUE = 0.9


def sampled_rows(training_rows: int, test_rows: int) -> tuple[np.ndarray, np.ndarray]:
    return some(np.arange(training_rows), SAMPLED_ROWS[0]), some(np.arange(test_rows), SAMPLED_ROWS[1])


def telling_sources(columns: Sequence[Column]) -> set[str]:
    """The file's columns that may hold a group, a time or a counter, by these sampled rows in the file's order."""
    grouping = [column for key in candidate_keys(columns) if _is_newer_in_test(key) for column in key.columns]
    counting = [column for column in columns if _may_count(column)]
    return {column.source for column in (*grouping, *counting, *_ordering(columns))}


def _is_newer_in_test(key: Key) -> bool:
    seen = key.seen_elsewhere(None)
    return seen > key.seen_in_test and exceeds(seen, (key.train >= 0).sum(), key.seen_in_test, (key.test >= 0).sum())


def _may_count(column: Column) -> bool:
    is_unique = column.distinct >= NEARLY_UNIQUE * column.training_rows
    return is_unique and column.kind == "number" and column.is_whole and not column.is_id


def _ordering(columns: Sequence[Column]) -> Iterator[Column]:
    """Each column along which the test lies apart, and those that `Order` needs to judge it."""
    yield from (column for column in columns if column.is_time)
    for clock in possible_clocks(columns):
        is_beyond = bool(side_of_test(clock))
        may_end_series = not is_beyond and (clock.is_time or clock.is_whole) and is_later(clock)
        if not (is_beyond or may_end_series or stretch_blocks(clock, folds=2) is not None):
            continue
        yield clock
        if may_end_series:
            yield from possible_series(columns, clock.training_rows)
        if not clock.is_time:
            order = np.argsort(clock.train, kind="stable")
            others = [other for other in columns if other is not clock and not other.is_id]
            yield from [other for other in others if other.kind == "number"][:MOST_FEATURES]
            yield from (other for other in others if is_sorted(other.train[order]))
