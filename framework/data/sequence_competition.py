"""A competition described by settings alone, whose tables have one line per time step."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from framework.data.adapters.base import Adapter
from framework.data.adapters.steps import Steps
from framework.data.folder import DataFolder
from framework.data.long_format import LongTable
from framework.data.table_competition import TableCompetition
from framework.data.tables import Table
from framework.errors import MedalkitError


@dataclass(kw_only=True)
class SequenceCompetition(TableCompetition):
    """As `tables`, with one row per `id`. `step` names a numeric column that orders a sequence's lines.

    The target, the group and the metadata are repeated on each of a sequence's lines.
    """

    step: str | None = None
    views: Mapping[str, Adapter | None] = field(default_factory=lambda: {"steps": Steps()})

    def _table(self, data: DataFolder, name: str) -> Table:
        if self.id is None:
            raise MedalkitError("Set competition.id to the column that says which sequence a line belongs to.")
        if self.extra_file:
            raise MedalkitError("competition.extra_file is not read for sequences. Append its lines to the train file.")
        return LongTable(super()._table(data, name), self.id, self.step)
