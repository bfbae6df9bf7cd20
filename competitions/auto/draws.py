"""Ever more settings and seeds, for the families that the blend makes most use of."""

import itertools
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from competitions.auto.candidate import Candidate
from competitions.auto.families import Family
from competitions.auto.folding import USUAL_FOLDS
from competitions.auto.notes import Record
from competitions.auto.scoreboard import Scoreboard
from competitions.auto.table_members import TableMembers

MOST_MEMBERS, MOST_DRAWS, MOST_SEEDS = 50, 1000, 5
WORTH_DRAWING = 0.015  # an option whose loss is within this share of the best one's may still suit another model
SHARE_BY_WEIGHT = 0.7  # of the time; the rest goes by the families' priors
CHANCE_OF_BEST_OPTION, CHANCE_OF_VARIATION = 0.6, 0.6
MISSES_IN_A_ROW, LEAST_WEIGHT_FOR_A_SEED = 3, 0.05
TRIES_FOR_A_NEW_DRAW = 20


class Draws:
    """`seeds` is the number that a member has unless it is given more."""

    def __init__(self, members: TableMembers, scoreboard: Scoreboard, seeds: int) -> None:
        self.members, self.notes, self.scoreboard, self.seeds = members, members.notes, scoreboard, seeds
        self._drawn: list[dict[str, Any]] = [record.origin for record in self.notes.records.values()]
        self._seeds_asked: Counter[str] = Counter()
        self._misses: Counter[str] = Counter()

    def next(self, begun: set[str]) -> Candidate | None:
        """New settings under a name that has not `begun`, or a member with one more seed."""
        members = sum(record.config is not None for record in self.notes.records.values())
        is_full = members >= MOST_MEMBERS or len(self._drawn) >= MOST_DRAWS
        for family in sorted(self.members.families.values(), key=lambda family: self._served(family, begun)):
            may_draw = not is_full and self._is_workable(family)
            wants_seed = not may_draw or self._misses[family.name] >= MISSES_IN_A_ROW
            if wants_seed and (reseeded := self._reseeded(family)):
                self._misses[family.name] = 0
                return reseeded
            if may_draw and (drawn := self._draw(family, begun)):
                return drawn
        return None

    def approves(self, record: Record, predicted: pd.DataFrame | None) -> bool:
        """If it would improve the blend, or is its family's best. One that was cut short could not be judged."""
        family = self.members.families[record.origin["family"]]
        is_best = record is min([*self._judged(family), record], key=lambda other: other.loss or 0.0)
        is_good = predicted is not None and (is_best or self.scoreboard.helps(predicted))
        self._misses[family.name] = 0 if is_good else self._misses[family.name] + 1
        return is_good

    def _judged(self, family: Family) -> list[Record]:
        return [record for record in self.members.records(family).values() if record.loss is not None]

    def _served(self, family: Family, begun: set[str]) -> float:
        """The time that it has had or is about to have, over the share that it is due."""
        records, weights = self.members.records(family), self.scoreboard.weights()
        weight = sum(weights.get(name, 0.0) for name in records)
        training = [record for record in records.values() if record.config and not record.is_trained]
        seconds = sum(record.seconds for record in records.values())
        seconds += USUAL_FOLDS * sum(record.job_seconds for record in training)
        on_trial = sum(_is_of(name, family) for name in begun - self.notes.records.keys())
        due = SHARE_BY_WEIGHT * weight + (1 - SHARE_BY_WEIGHT) * family.prior
        return seconds * (1 + on_trial / max(len(records), 1)) / due

    def _is_workable(self, family: Family) -> bool:
        """Not if it keeps failing, or if its latest candidates all lacked time."""
        latest = list(self.members.records(family).values())[-MISSES_IN_A_ROW:]
        is_too_slow = sum(record.lacked_time and not record.config for record in latest) == MISSES_IN_A_ROW
        return not is_too_slow and sum(_is_of(name, family) for name in self.notes.failures) <= len(latest)

    def _draw(self, family: Family, begun: set[str]) -> Candidate | None:
        """A variation of the family's best settings, or wholly new ones. None if all that it finds have been tried."""
        random, keys = np.random.default_rng(len(self._drawn)), list(family.settings)
        judged = sorted(self._judged(family), key=lambda record: record.loss or 0.0)
        best = judged[0].origin["settings"] if judged else {}
        name = next(name for n in itertools.count(2) if (name := f"{family.name}_{n}") not in begun)
        tried = [*self._drawn, *(record.origin for record in self.notes.records.values())]
        for _ in range(TRIES_FOR_A_NEW_DRAW):
            changed = random.choice(keys, 2, replace=False).tolist() if random.random() < CHANCE_OF_VARIATION else keys
            drawn = {key: (values := family.settings[key])[random.integers(len(values))] for key in changed}
            candidate = self.members.candidate(name, 0, family, best | drawn, self._drawn_options(random))
            if candidate.origin not in tried:
                self._drawn.append(candidate.origin)
                return replace(candidate, is_on_probation=True, share=0.75)
        return None

    def _drawn_options(self, random: np.random.Generator) -> dict[str, str]:
        chosen = self.members.best_options()
        for choice in chosen:
            if (losses := self.members.losses(choice)) and random.random() > CHANCE_OF_BEST_OPTION:
                least = min(losses.values())
                close = [option for option, loss in losses.items() if loss - least <= WORTH_DRAWING * abs(least)]
                chosen[choice] = close[random.integers(len(close))]
        return chosen

    def _reseeded(self, family: Family) -> Candidate | None:
        """The member with the most weight for each of its seeds, with one more."""
        weights, offers = self.scoreboard.weights(), []
        for name, record in self.members.records(family).items():
            if record.config and weights.get(name, 0.0) >= LEAST_WEIGHT_FOR_A_SEED:
                seeds = record.config.get("seeds", self.seeds)
                if self._seeds_asked[name] <= seeds < MOST_SEEDS:
                    offers.append((weights[name] / seeds, name, record.config | {"seeds": seeds + 1}))
        if not offers:
            return None
        _, name, config = max(offers, key=lambda offer: offer[0])
        self._seeds_asked[name] = config["seeds"]
        return Candidate(name, 0, config, share=0.9)


def _is_of(name: str, family: Family) -> bool:
    return name.partition("_")[0] == family.name
