"""Makes a table's candidates from a family, its settings and a choice of inputs, and knows how those have done."""

import math
from dataclasses import replace
from typing import Any

from competitions.auto.candidate import Candidate
from competitions.auto.families import Family, Table, families
from competitions.auto.notes import Notes, Record
from competitions.auto.table_inputs import FOUND, TableInputs

USUAL_SHARE = 0.35
PRICE_OF_TIME = 0.004  # an option that doubles a job's time must gain this share of the loss
LEAST_OF_THE_QUICKEST = 0.8  # a new member is taken to cost so much of its family's cheapest


class TableMembers:
    def __init__(self, table: Table, inputs: TableInputs, notes: Notes) -> None:
        self.table, self.inputs, self.notes = table, inputs, notes
        self.families = {family.name: family for family in families(table)}

    def candidate(
        self, name: str, rank: float, family: Family, settings: dict[str, Any], chosen: dict[str, str]
    ) -> Candidate:
        """`settings` replace the family's usual ones, and `chosen` has an option for some of the inputs' choices."""
        keys, settings = self.inputs.keys(chosen, family.passes_over), family.usual | settings
        widened = replace(self.table, width=self.table.width + self.inputs.added_columns(keys))
        config = family.config(widened, settings) | keys | self.table.sampling
        config |= {"log_target": True} if widened.metric.log_scale else {}
        origin = {"family": family.name, "settings": settings, "inputs": list(filter(None, chosen.values()))}
        known = [record.job_seconds for record in self.records(family).values() if record.job_seconds]
        least = LEAST_OF_THE_QUICKEST * min(known) if known else family.least_seconds
        effort = family.effort(config)
        return Candidate(name, rank, config, effort, share=USUAL_SHARE, least_seconds=least, origin=origin)

    def records(self, family: Family) -> dict[str, Record]:
        return {name: item for name, item in self.notes.records.items() if item.origin.get("family") == family.name}

    def losses(self, choice: str) -> dict[str, float]:
        """Of the options whose scouts have been judged."""
        records = {option: self.notes.records.get(scout_name(option)) for option in self.inputs.options[choice]}
        return {option: record.loss for option, record in records.items() if record and record.loss is not None}

    def best_options(self) -> dict[str, str]:
        return {choice: self._best(choice) for choice in self.inputs.options}

    def _best(self, choice: str) -> str:
        losses = self.losses(choice)
        if choice == FOUND and len(losses) < 2:  # the search has confirmed them, so they need not wait for a scout
            return list(self.inputs.options[FOUND])[-1]

        def priced(option: str) -> float:
            seconds = max(self.notes.records[scout_name(option)].job_seconds, 1.0)
            return losses[option] + PRICE_OF_TIME * abs(losses[option]) * math.log2(seconds)

        return min(losses, key=priced, default="")


def scout_name(option: str) -> str:
    return f"with_{option or 'nothing'}"
