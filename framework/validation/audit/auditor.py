"""Chooses folds that resemble the test, and compares any folds with it. docs/folds.md explains the method."""

from functools import cached_property

import numpy as np
import pandas as pd

from framework.data.folds import TIME, UNIT, CrossValidation, Folds
from framework.validation.audit.columns import Column, with_time
from framework.validation.audit.comparison import Audit
from framework.validation.audit.keys import NEW, Key
from framework.validation.audit.order import side_of_test
from framework.validation.audit.points import as_points
from framework.validation.audit.rows import Rows
from framework.validation.audit.screening import sampled_rows, telling_sources
from framework.validation.audit.structure import Structure, find_structure

FEWEST_ROWS = 10
MOST_ROWS = 2_000_000  # of training and test together; beyond, columns are screened and rows are not compared as points


class Auditor:
    """With `may_choose`, and `cv.kind` auto, the folds follow the evidence. Otherwise they are only compared."""

    def __init__(self, rows: Rows, cv: CrossValidation, may_choose: bool = True) -> None:
        self.rows, self.cv, self.task = rows, cv, rows.scored
        self.is_possible = len(self.task) >= FEWEST_ROWS and len(rows.test) > 0 and bool(self.task.labels)
        self.chooses = self.is_possible and may_choose and cv.kind == "auto"
        self._is_large = len(self.task) + len(rows.test) > MOST_ROWS

    def guide(self) -> pd.DataFrame:
        """For `CrossValidation.make`. It has no columns if the usual folds are right."""
        guide, structure = pd.DataFrame(index=self.task.ids), self._structure if self.chooses else None
        if structure is None:
            return guide
        if structure.times is None and self._points is not None:
            structure.join_near_rows(self._points, len(self.task), self.cv.folds)
        found = {UNIT: structure.units, TIME: structure.times} if structure.reasons else {}
        guide = guide.assign(**{name: values for name, values in found.items() if values is not None})
        return guide.reindex(self.rows.train.ids) if self.rows.train.extra else guide

    def compare(self, folds: Folds) -> Audit:
        audit = Audit()
        if not self.is_possible:
            return audit
        structure, rows = self._structure, len(self.task)
        audit.reasons = structure.reasons if self.chooses else []
        masks = [folds.masks(self.task, fold) for fold in range(folds.table["fold"].max() + 1)]
        splits = [(np.flatnonzero(train), np.flatnonzero(held)) for train, held in masks if train.any() and held.any()]
        if not splits:
            return audit
        audit.compare_values(structure.keys, splits[-1:] if folds.forward else splits, folds.forward)
        clocks = [column for column in self._columns if column.is_time or self._is_clock(column)]
        audit.compare_ranges(clocks, splits)
        if self._points is not None:
            audit.compare_distances(self._points, rows, splits[-1], len(pd.unique(folds.units(self.task))))
            audit.compare_contents(self._descriptions, self._points, rows, splits[-1])
        audit.counters = [
            f"{column.name!r} only numbers the rows, so what a model learns from it will not hold in the test. "
            "Exclude it from the views, or name it as competition.id."
            for column in structure.counters
            if column.name in self.rows.features
        ]
        return audit

    @cached_property
    def _columns(self) -> list[Column]:
        sources = None
        if self._is_large:
            sample = self.rows.columns(sampled_rows(len(self.task), len(self.rows.test)))
            sources = telling_sources(with_time(sample, self.task.time))
        return with_time(self.rows.columns(sources=sources), self.task.time)

    @cached_property
    def _structure(self) -> Structure:
        target = self.task.target(self.task.main_target)
        return find_structure(self._columns, target, self.task.truth(), self.cv.folds, self.task.units)

    def _is_clock(self, column: Column) -> bool:
        timeline = self._structure.timeline
        return timeline is not None and column is timeline.column

    @cached_property
    def _descriptions(self) -> list[Column]:
        """The columns that say what a row is like, rather than which row it is or when."""

        def describes(column: Column) -> bool:
            if column.is_id or column.distinct < 2 or column in self._structure.counters or self._is_clock(column):
                return False
            if column.kind == "name":
                return Key.of(column).seen_in_test > NEW
            return not ((column.is_whole or column.is_time) and side_of_test(column))

        return list(filter(describes, self._columns))

    @cached_property
    def _points(self) -> np.ndarray | None:
        views = [(self.task.view(name), self.rows.test.view(name)) for name in self.rows.views]
        return None if self._is_large else as_points(self._descriptions, views)
