"""The search on a table: a quick member, tests of its inputs, the usual members, and then draws."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import pandas as pd

from competitions.auto.candidate import Candidate, Effort
from competitions.auto.draws import Draws
from competitions.auto.notes import Record
from competitions.auto.search import Errand, Search
from competitions.auto.table_inputs import ENCODINGS
from competitions.auto.table_members import TableMembers, scout_name

DELAY_BESIDE_OTHER_DATA = 2.2
HASTY = {"learning_rate": 0.12, "patience": 15}
QUICK = Effort("rounds", 10, 100, enough=101)
GAIN_OF_REAL_CODES = 0.04  # where encodings gain this share of the loss, CatBoost's slow ones are worth their time


class TableSearch(Search):
    """`candidates` are the user's own members and those of other kinds. All take their turns by rank.

    Unless the table `is_alone`, its own members rank after the first ones that also see the text, images or signals.
    """

    def __init__(self, candidates: list[Candidate], members: TableMembers, draws: Draws, is_alone: bool) -> None:
        super().__init__(candidates, members.notes)
        self.members, self.inputs, self.draws, self.scoreboard = members, members.inputs, draws, draws.scoreboard
        self.delay = 0 if is_alone else DELAY_BESIDE_OTHER_DATA
        self._listed = {item.name for item in candidates}

    def first_choices(self) -> list[Candidate]:
        """Of its own members only LightGBM, since even asking the others what they read would load their libraries."""
        names = {"quick", "lightgbm", *self._listed}
        return [item for item in self._opening() if isinstance(item, Candidate) and item.name in names]

    def next(self) -> Candidate | Errand | None:
        self.inputs.take_up(self.notes.findings)
        proposal = super().next()
        if proposal is None and self.scoreboard.predicted and (proposal := self.draws.next(self.begun)):
            self.begun.add(proposal.name)
        return proposal

    def approves(self, record: Record, predicted: pd.DataFrame | None) -> bool:
        return self.draws.approves(record, predicted)

    def _opening(self) -> Iterator[Candidate | Errand]:
        usual = [replace(item, rank=item.rank + self.delay) for item in self._usual() if item.name not in self._listed]
        yield from sorted([*usual, *map(self._given_best_inputs, self.candidates)], key=lambda item: item.rank)

    def _usual(self) -> Iterator[Candidate | Errand]:
        """Those that are ready. Whatever waits for a trial's outcome appears once that is known."""
        if self.members.table.sampling:  # a quick first member would take time that the real one needs
            yield replace(self._with_best("lightgbm", -0.6), share=0.9)
        else:
            plain = self._trees("quick", -0.6, {})
            yield Candidate(plain.name, plain.rank, plain.config | HASTY | {"patience": None}, QUICK, share=0.1)
            yield from self._tests_of_inputs()
        yield self._with_best("catboost", 0.1, codes_as_categories=self._has_real_codes())
        shallow = self._with_best("lightgbm", 0.2, "lightgbm_shallow", num_leaves=4, feature_fraction=0.65)
        yield replace(shallow, share=0.2)  # where small trees suit the data, they are done soon
        yield self._with_best("xgboost", 0.3)
        yield self._with_best("lightgbm", 0.4, "lightgbm_random", extra_trees=True)
        yield self._with_best("tabm", 1.5)

    def _tests_of_inputs(self) -> Iterator[Candidate | Errand]:
        """A scout for each option, and then the LightGBM that gets the best of them."""
        if errand := self.inputs.feature_search(self.scoreboard, "quick"):
            yield errand
        best = self.members.best_options()
        scouts = [
            self._scout(option, {choice: option})
            for choice, options in self.inputs.options.items()
            for before, option in pairwise(options)
            if option != "triples" or best[choice] in (before, option)
        ]
        scouts = [self._scout("", {}), *scouts] if scouts and len(self.scoreboard.task) else scouts
        yield from scouts
        is_settled = all(scout.name in self.notes.records or scout.name in self.notes.failures for scout in scouts)
        yield self._with_best("lightgbm", -0.3 if is_settled else 0.12)

    def _scout(self, option: str, chosen: dict[str, str]) -> Candidate:
        """A hasty LightGBM, whose trial tells what one option is worth. With no rows to judge by, it is a member."""
        candidate = self._trees(scout_name(option), -0.4, chosen)
        if not len(self.scoreboard.task):
            return candidate
        return replace(candidate, config=candidate.config | HASTY, least_seconds=0, is_scout=True, origin={})

    def _has_real_codes(self) -> bool:
        losses = self.members.losses(ENCODINGS)
        gains = "" in losses and losses[""] - min(losses.values()) > GAIN_OF_REAL_CODES * abs(losses[""])
        return gains and bool(self.inputs.codes)

    def _trees(self, name: str, rank: float, chosen: dict[str, str]) -> Candidate:
        return self.members.candidate(name, rank, self.members.families["lightgbm"], {}, chosen)

    def _with_best(self, family: str, rank: float, name: str | None = None, **settings: Any) -> Candidate:
        members = self.members
        return members.candidate(name or family, rank, members.families[family], settings, members.best_options())

    def _given_best_inputs(self, candidate: Candidate) -> Candidate:
        """The other built-in members that read the table get what the best LightGBM got."""
        config = candidate.config
        if candidate.origin.get("is_own") or self.inputs.view not in config.get("views", ()):
            return candidate
        keys = self.inputs.keys(self.members.best_options())
        steps = [*keys.get("features", ()), *config.get("features", ())]
        return replace(candidate, config=config | keys | ({"features": steps} if steps else {}))
