"""The search on a table: the usual members, then features, then ever more settings and seeds of what blends well."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from competitions.auto.candidate import Candidate, Effort
from competitions.auto.families import Family, Table, families
from competitions.auto.notes import Notes, Record
from competitions.auto.scoreboard import Scoreboard
from competitions.auto.search import Errand, Search
from competitions.auto.table_inputs import ENCODINGS, FOUND, TableInputs

DELAY_BESIDE_OTHER_DATA = 2.2
HASTY = {"learning_rate": 0.12, "patience": 15}
QUICK = Effort("rounds", 10, 100, enough=101)
LIGHT_LOAD = 100_000  # past this, a quick first member would take time that the real one needs
MOST_MEMBERS, MOST_TRIALS, MOST_SEEDS = 50, 1000, 5
WORTH_DRAWING = 0.015  # an option whose loss is within this share of the best one's may still suit another model
GAIN_OF_REAL_CODES = 0.04  # where encodings gain this share of the loss, CatBoost's slow ones are worth their time
PRICE_OF_TIME = 0.004  # an option that doubles a job's time must gain this share of the loss
SHARE_BY_WEIGHT, SHARE_OF_BEST_OPTION, SHARE_OF_VARIATIONS = 0.7, 0.6, 0.6
LEAST_OF_THE_QUICKEST = 0.8  # a new member is taken to cost so much of its family's cheapest
MISSES_BEFORE_A_SEED, LEAST_WEIGHT_FOR_A_SEED = 3, 0.05


class TableSearch(Search):
    """`candidates` are the user's own members and those of other kinds. All take their turns by rank.

    Unless the table `is_alone`, its own members rank after the first ones that also see the text, images or signals.
    """

    def __init__(
        self,
        candidates: list[Candidate],
        notes: Notes,
        table: Table,
        inputs: TableInputs,
        scoreboard: Scoreboard,
        is_alone: bool,
    ) -> None:
        super().__init__(candidates, notes)
        self.delay = 0 if is_alone else DELAY_BESIDE_OTHER_DATA
        self.table, self.inputs, self.scoreboard = table, inputs, scoreboard
        self.families = {family.name: family for family in families(table)}
        self._drawn: list[dict[str, Any]] = [record.origin for record in notes.records.values()]
        self._listed = {item.name for item in candidates}
        self._seeded: Counter[str] = Counter()
        self._misses: Counter[str] = Counter()

    def first_choices(self) -> list[Candidate]:
        """Of its own members only LightGBM, since even asking the others what they read would load their libraries."""
        trees = [item for item in self._opening() if item.name in ("quick", "lightgbm") or item.name in self._listed]
        return [item for item in trees if isinstance(item, Candidate)]

    def next(self) -> Candidate | Errand | None:
        self.inputs.take_up(self.notes.findings)
        if (proposal := super().next()) or not self.scoreboard.predicted:
            return proposal
        members = sum(record.config is not None for record in self.notes.records.values())
        is_full = members >= MOST_MEMBERS or len(self._drawn) >= MOST_TRIALS
        for family in self._by_need():
            may_draw = not is_full and self._is_workable(family)
            if (not may_draw or self._misses[family.name] >= MISSES_BEFORE_A_SEED) and (
                again := self._reseeded(family)
            ):
                self._misses[family.name] = 0
                return again
            if may_draw and (drawn := self._draw(family)):
                self.begun.add(drawn.name)
                return drawn
        return None

    def approves(self, record: Record, predicted: pd.DataFrame | None) -> bool:
        """If it would improve the blend, or is its family's best. One that was cut short could not be judged."""
        family = record.origin["family"]
        best = min((other.loss for other in self._records(family) if other.loss is not None), default=np.inf)
        is_good = predicted is not None and ((record.loss or 0) < best or self.scoreboard.helps(predicted))
        self._misses[family] = 0 if is_good else self._misses[family] + 1
        return is_good

    def _opening(self) -> Iterator[Candidate | Errand]:
        proposals = [replace(item, rank=item.rank + self.delay) for item in self._usual()]
        yield from sorted([*proposals, *map(self._given_best_inputs, self.candidates)], key=lambda item: item.rank)

    def _usual(self) -> Iterator[Candidate | Errand]:
        """Those that are ready. Whatever waits for a trial's outcome appears once that is known."""
        if self.table.load > LIGHT_LOAD:
            yield replace(self._with_best("lightgbm", -0.6), share=0.9)
        else:
            plain = self._candidate("quick", -0.6, self.families["lightgbm"], self.families["lightgbm"].usual, {})
            yield Candidate(plain.name, plain.rank, plain.config | HASTY | {"patience": None}, QUICK, share=0.1)
            yield from self._tests_of_inputs()
        losses = self._losses(ENCODINGS)
        needs_codes = "" in losses and losses[""] - min(losses.values()) > GAIN_OF_REAL_CODES * abs(losses[""])
        yield self._with_best("catboost", 0.1, codes_as_categories=needs_codes and bool(self.table.codes))
        shallow = self._with_best("lightgbm", 0.2, "lightgbm_shallow", num_leaves=4, feature_fraction=0.65)
        yield replace(shallow, share=0.2)  # where small trees suit the data, they are done soon
        yield self._with_best("xgboost", 0.3)
        yield self._with_best("lightgbm", 0.4, "lightgbm_random", extra_trees=True)
        yield self._with_best("tabm", 1.5)

    def _tests_of_inputs(self) -> Iterator[Candidate | Errand]:
        """A scout for each option, and then the LightGBM that gets the best of them."""
        if errand := self.inputs.feature_search(self.scoreboard, "quick"):
            yield errand
        scouts = []
        for choice, options in self.inputs.options.items():
            for before, option in pairwise(options):
                if option != "triples" or self._best(choice) in (before, option):
                    scouts.append(self._scout({choice: option}, option))
        if scouts and len(self.scoreboard.task):
            scouts.insert(0, self._scout({}, ""))
        yield from scouts
        is_settled = all(scout.name in self.notes.records or scout.name in self.notes.failures for scout in scouts)
        yield self._with_best("lightgbm", -0.3 if is_settled else 0.12)

    def _scout(self, chosen: dict[str, str], option: str) -> Candidate:
        """A hasty LightGBM, whose trial tells what one option is worth. With no rows to judge by, it is a member."""
        trees = self.families["lightgbm"]
        candidate = self._candidate(_scout_name(option), -0.4, trees, trees.usual, chosen)
        if not len(self.scoreboard.task):
            return candidate
        return replace(candidate, config=candidate.config | HASTY, is_scout=True, origin={})

    def _with_best(self, family: str, rank: float, name: str | None = None, **changes: Any) -> Candidate:
        chosen = {choice: self._best(choice) for choice in self.inputs.options}
        return self._candidate(
            name or family, rank, self.families[family], self.families[family].usual | changes, chosen
        )

    def _given_best_inputs(self, candidate: Candidate) -> Candidate:
        """The other built-in members that read the table get what the best LightGBM got."""
        config = candidate.config
        if candidate.origin.get("is_own") or self.inputs.view not in config.get("views", ()):
            return candidate
        keys = self.inputs.keys({choice: self._best(choice) for choice in self.inputs.options})
        steps = [*keys.get("features", ()), *config.get("features", ())]
        return replace(candidate, config=config | keys | ({"features": steps} if steps else {}))

    def _candidate(
        self, name: str, rank: float, family: Family, settings: dict[str, Any], chosen: dict[str, str]
    ) -> Candidate:
        keys = self.inputs.keys(chosen, family.passes_over)
        widened = replace(self.table, width=self.table.width + self.inputs.added_columns(keys))
        config = family.config(widened, settings) | keys | ({"log_target": True} if widened.metric.log_scale else {})
        origin = {
            "family": family.name,
            "settings": settings,
            "inputs": [option for option in chosen.values() if option],
        }
        known = [record.job_seconds for record in self._records(family.name) if record.job_seconds]
        least = LEAST_OF_THE_QUICKEST * min(known) if known else family.least_seconds
        return Candidate(name, rank, config, family.effort(config), share=0.35, least_seconds=least, origin=origin)

    def _losses(self, choice: str) -> dict[str, float]:
        """Of the options that have had their trial."""
        names = {option: _scout_name(option) for option in self.inputs.options[choice]}
        records = {option: self.notes.records.get(name) for option, name in names.items()}
        return {option: record.loss for option, record in records.items() if record and record.loss is not None}

    def _best(self, choice: str) -> str:
        """The search has confirmed its features already, so they are the best until a trial says otherwise."""
        losses = self._losses(choice)
        if choice == FOUND and len(losses) < 2:
            return list(self.inputs.options[FOUND])[-1]

        def priced(option: str) -> float:
            seconds = max(self.notes.records[_scout_name(option)].job_seconds, 1.0)
            return losses[option] + PRICE_OF_TIME * abs(losses[option]) * math.log2(seconds)

        return min(losses, key=priced, default="")

    def _records(self, family: str) -> list[Record]:
        return [record for record in self.notes.records.values() if record.origin.get("family") == family]

    def _by_need(self) -> list[Family]:
        """A family is due a share of the time that follows its weight in the blend. The furthest behind come first."""
        weights, records = self.scoreboard.weights(), self.notes.records

        def served(family: Family) -> float:
            own = [name for name in weights if name in records and records[name].origin.get("family") == family.name]
            due = SHARE_BY_WEIGHT * sum(weights[name] for name in own) + (1 - SHARE_BY_WEIGHT) * family.prior
            tried = self._records(family.name)
            under_way = sum(name.partition("_")[0] == family.name for name in self.begun - records.keys())
            unfinished = sum(5 * record.job_seconds for record in tried if record.config and not record.is_trained)
            spent = sum(record.seconds for record in tried) + unfinished
            return spent * (1 + under_way / max(len(tried), 1)) / due

        return sorted(self.families.values(), key=served)

    def _is_workable(self, family: Family) -> bool:
        """Not if it has failed, or if its latest candidates all lacked time."""
        latest = self._records(family.name)[-MISSES_BEFORE_A_SEED:]
        is_too_slow = len(latest) == MISSES_BEFORE_A_SEED and all(r.lacked_time and not r.config for r in latest)
        failures = sum(name.partition("_")[0] == family.name for name in self.notes.failures)
        return not is_too_slow and failures <= len(latest)

    def _draw(self, family: Family) -> Candidate | None:
        """A variation of the family's best settings, or new ones. None if it finds none that has not been tried."""
        random = np.random.default_rng(len(self._drawn))
        judged = [record for record in self._records(family.name) if record.loss is not None]
        best = min(judged, key=lambda record: record.loss or 0.0).origin["settings"] if judged else family.usual
        for _ in range(20):
            keys = list(family.settings)
            changed = random.choice(keys, 2, replace=False) if random.random() < SHARE_OF_VARIATIONS else keys
            drawn = {key: (values := family.settings[key])[random.integers(len(values))] for key in map(str, changed)}
            chosen = {choice: self._drawn_option(choice, random) for choice in self.inputs.options}
            number = next(n for n in range(2, MOST_TRIALS + 9) if f"{family.name}_{n}" not in self.begun)
            candidate = self._candidate(f"{family.name}_{number}", 9, family, best | drawn, chosen)
            tried = [*self._drawn, *(record.origin for record in self.notes.records.values())]
            if candidate.origin not in tried:
                self._drawn.append(candidate.origin)
                return replace(candidate, is_on_probation=True, share=0.75)
        return None

    def _drawn_option(self, choice: str, random: np.random.Generator) -> str:
        losses = self._losses(choice)
        if not losses or random.random() < SHARE_OF_BEST_OPTION:
            return self._best(choice)
        least = min(losses.values())
        close = [option for option, loss in losses.items() if loss - least <= WORTH_DRAWING * abs(least)]
        return close[random.integers(len(close))]

    def _reseeded(self, family: Family) -> Candidate | None:
        """The member with the most weight for each of its seeds, with one more."""
        worth = {}
        for name, weight in self.scoreboard.weights().items():
            record = self.notes.records.get(name)
            if record and record.config and record.origin.get("family") == family.name:
                seeds = record.config.get("seeds", 1)
                if weight >= LEAST_WEIGHT_FOR_A_SEED and self._seeded[name] <= seeds < MOST_SEEDS:
                    worth[name] = weight / seeds, record.config | {"seeds": seeds + 1}
        if not worth:
            return None
        name = max(worth, key=lambda name: worth[name][0])
        self._seeded[name] = worth[name][1]["seeds"]
        return Candidate(name, 9, worth[name][1], share=0.9)


def _scout_name(option: str) -> str:
    return f"with_{option or 'nothing'}"
