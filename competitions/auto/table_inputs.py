"""What a member of a table may be given beside its columns, as choices that trials settle one at a time."""

import copy
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import numpy as np

from competitions.auto.candidate import Config
from competitions.auto.original import ways_to_use
from competitions.auto.scoreboard import Scoreboard
from competitions.auto.search import Errand
from competitions.auto.table_features import code_columns, encoding_steps
from framework.components import TARGET
from framework.data.task import Task
from framework.features.search import search_features

EXTRA, ENCODINGS, FOUND = "extra", "encodings", "found"
ORDERS = {"encoded": 1, "pairs": 2, "triples": 3}
MOST_ROWS_READ = 100_000
FEATURE_SEARCH, SHARE_OF_FEATURE_SEARCH, LONGEST_FEATURE_SEARCH = "features", 0.2, 600.0


class TableInputs:
    """`options` has, for each choice, the keys that each option adds to a member. The first is the plain one."""

    def __init__(self, task: Task, views: list[str], outputs: int) -> None:
        tables = [name for name in views if task.view(name).kind == "table"]
        self.view = max(tables, key=lambda name: task.view(name).shape[0])
        self.options: dict[str, dict[str, Config]] = {ENCODINGS: {"": {}}, FOUND: {"": {}}}
        self.outputs = outputs
        if task.is_extra.any():
            ways = ways_to_use(self.view)
            self.options[EXTRA] = {"": ways.pop("without")} | {f"extra_{way}": keys for way, keys in ways.items()}
        rows = np.flatnonzero(~task.is_extra)
        frame = task.view(self.view).read(rows[:: len(rows) // MOST_ROWS_READ + 1])
        self.codes = code_columns(frame)
        for name, order in ORDERS.items():
            steps = [step | {"view": self.view} for step in encoding_steps(frame, order, outputs)]
            if steps and {"features": steps} not in self.options[ENCODINGS].values():
                self.options[ENCODINGS][name] = {"features": steps}

    def take_up(self, findings: Mapping[str, Any]) -> None:
        if steps := findings.get(FEATURE_SEARCH):
            self.options[FOUND]["features"] = {"features": steps}

    def keys(self, chosen: Mapping[str, str], without: Collection[str] = ()) -> Config:
        """For a member's config, `without` some kinds of step. Found features read plain columns, so go first."""
        keys: Config = {}
        steps: list[Config] = []
        for choice in (FOUND, EXTRA, ENCODINGS):
            added = dict(self.options.get(choice, {}).get(chosen.get(choice, ""), {}))
            steps += [step for step in added.pop("features", ()) if step[TARGET] not in without]
            keys |= added
        return keys | ({"features": copy.deepcopy(steps)} if steps else {})  # or YAML would write aliases

    def added_columns(self, keys: Config) -> int:
        """About how many columns these keys' steps add."""
        entries = {
            step[TARGET]: len(step.get("columns") or step.get("formulas") or ()) for step in keys.get("features", ())
        }
        return sum(count * (self.outputs if name == "target_encoding" else 1) for name, count in entries.items())

    def feature_search(self, scoreboard: Scoreboard, member: str) -> Errand | None:
        """For what would explain the errors that this member makes on the choosing rows."""
        if member not in scoreboard.predicted:
            return None
        rows, predicted = scoreboard.task.keep_views([self.view]), scoreboard.predicted[member].to_numpy()
        return Errand(FEATURE_SEARCH, partial(_search, rows, self.view, predicted), _describe, SHARE_OF_FEATURE_SEARCH)


def _search(rows: Task, view: str, predicted: np.ndarray, seconds: float) -> list[Config]:
    return search_features(rows, view, predicted, min(seconds, LONGEST_FEATURE_SEARCH))


def _describe(steps: list[Config]) -> str:
    kinds = ", ".join(dict.fromkeys(step[TARGET] for step in steps))
    return f"The feature search keeps steps of {kinds}." if steps else "The feature search finds nothing that helps."
