"""Writes what the audit of the folds finds in the columns into the config, where it can be read and edited."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from competitions.auto.glance import is_large
from competitions.auto.guesses import AUTO, only
from framework.data.folds import forward_blocks
from framework.data.task import Target, Task
from framework.validation.audit.columns import frame_columns, with_time
from framework.validation.audit.screening import sampled_rows, telling_sources
from framework.validation.audit.structure import find_structure

USUAL_FOLDS = 5
MANY_ROWS = 200_000
FEW_ROWS_PER_CLASS = 20


class Folding:
    """For the text of the training and test rows, with the `roles` that the user has named: group, query and time.

    What a config cannot say, such as blocks of time or copies, the run's own audit finds again.
    """

    def __init__(
        self,
        train: pd.DataFrame,
        test: pd.DataFrame,
        id: str | None,
        roles: Mapping[str, Any],
        target: Target,
        labels: np.ndarray,
    ) -> None:
        self.train, self.test, time = train, test, roles.get("time")
        if is_large(len(train)):
            own, theirs = sampled_rows(len(train), len(test))
            sources = telling_sources(with_time(frame_columns(train.iloc[own], test.iloc[theirs], id), time))
            test = test[[name for name in test if name in sources]]
        self.columns = with_time(frame_columns(train, test, id), time)
        self.counts = np.bincount(labels) if target.has_classes else np.array([len(train)])
        ties = {role: roles[role] for role in ("group", "query") if roles.get(role) in train}
        named = Task("", train[list(set(ties.values()))], **ties).units
        self.structure = find_structure(self.columns, target, labels, USUAL_FOLDS, named)

    def group(self) -> str | None:
        """The column that names what is new in the test. One with blanks is left to the audit."""
        found = [column.name for column in filter(None, [self.structure.group, *self.structure.rivals])]
        whole = [name for name in found if name in self.test and (self.train[name] != "").all()]
        whole = [name for name in whole if (self.test[name] != "").all()]
        return only(whole, "group", "The group that is new in the test", ", or competition.group=null for none")

    def counters(self) -> list[str]:
        """The columns that only number the rows; also codes such as `row_17`, whose other parts say nothing."""
        counters = self.structure.counters
        informative = {
            column.source
            for column in self.columns
            if column.name != column.source and column.distinct > 1 and column not in counters
        }
        return list({column.source: None for column in counters if column.source not in informative})

    def settings(self, cv: Mapping[str, Any]) -> dict[str, Any]:
        """The config's `cv`, with its gaps filled."""
        cv, structure, counts = dict(cv), self.structure, self.counts
        is_open = cv["kind"] == AUTO
        if cv["folds"] == AUTO:
            usual = 3 if len(self.train) > MANY_ROWS else USUAL_FOLDS
            even = [count for count in (usual, 4, 6, 7, 8, 3) if np.ptp(counts) == 0 and counts[0] % count == 0]
            is_plain = structure.units is None and structure.times is None
            most = counts.max() if structure.units is None else structure.units.max() + 1
            cv["folds"] = int(max(min(even[0] if even and len(counts) > 1 and is_plain else usual, most), 2))
        if is_open and (column := self._plain_time(cv["folds"])):
            cv |= {"kind": "time", "column": column}
        if cv["refit"] == AUTO:  # a fold's model would lack too much: a share of few rows, or the latest ones
            is_forward = cv["kind"] == "time" or (is_open and structure.times is not None)
            cv["refit"] = bool(np.median(counts) < FEW_ROWS_PER_CLASS or is_forward)
        return cv

    def _plain_time(self, folds: int) -> str | None:
        """The column that `cv.kind=time` can follow as it stands."""
        timeline = self.structure.timeline
        if timeline is None or timeline.series or timeline.is_backward or self.structure.units is not None:
            return None
        fills_the_folds = len(set(forward_blocks(timeline.times, folds))) > folds
        return timeline.column.name if fills_the_folds and timeline.column.name in self.train else None
