"""Settles the plain columns of a large table from a sample of its rows, so that they are never held as text."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from competitions.auto.columns import Role, role_of
from framework.data.reading.limits import check_cells
from framework.data.reading.tables import FrameTable, Table
from framework.validation.audit import screening
from framework.validation.audit.columns import frame_columns

FEWEST_FILLED = 1000
ROWS_PER_CATEGORY = 20  # with so many in the sample, the other rows hold few further categories


@dataclass(frozen=True)
class Glance:
    """The `roles` of the columns that a sample settles, and their sampled `train` and `test` cells.

    They hold numbers or categories that repeat, and say nothing about the folds. The `columns` adapter still reads
    and checks every cell of them.
    """

    roles: dict[str, Role] = field(default_factory=dict)
    train: pd.DataFrame = field(default_factory=pd.DataFrame)
    test: pd.DataFrame = field(default_factory=pd.DataFrame)


def is_large(training_rows: int) -> bool:
    return training_rows > 2 * screening.SAMPLED_ROWS[0]


def glance_at(
    tables: tuple[Table, Table], names: list[str], competition: Mapping[str, Any], texts: Iterable[str]
) -> Glance:
    """At the columns `names` of both tables. The `texts`, and those that the `competition` names, are left open."""
    if not names or not is_large(tables[0].estimated_rows):
        return Glance()
    check_cells(tables[0].estimated_rows, len(names), tables[0].origin)
    train, test = map(_some_rows, tables, (names, names), screening.SAMPLED_ROWS)
    whole = screening.telling_sources(frame_columns(train, test, competition["id"]))
    named = [*map(competition.get, ("id", "group", "time", "query", "weight")), *competition["metadata"], *texts]
    whole |= {tables[0].find(name) for name in named if name and name in tables[0]}
    roles = {name: role for name in names if name not in whole and (role := _plain_role(train[name], test[name]))}
    return Glance(roles, train[list(roles)], test[list(roles)])


def _some_rows(table: Table, columns: list[str], count: int) -> pd.DataFrame:
    """About so many, from all over the file and in its order."""
    rng, share = np.random.default_rng(0), count / max(table.estimated_rows, 1)
    chunks = [chunk.filter(rng.random(len(chunk)) < share) for chunk in table.chunks(columns)]
    return FrameTable(pa.concat_tables(chunks), table.origin).text(columns)


def _plain_role(train: pd.Series, test: pd.Series) -> Role | None:
    filled, role = train[train != ""], role_of(train, test)
    repeats = role == "categorical" and ROWS_PER_CATEGORY * filled.nunique() <= len(filled)
    return role if len(filled) >= FEWEST_FILLED and (role == "numeric" or repeats) else None
