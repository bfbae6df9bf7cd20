"""The arena's tables on the page. Every set and usual budget has its place, whether or not it has been run."""

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.arena.entries import Entry, Key, Results
from benchmarks.arena.scoring import METRICS
from benchmarks.arena.sets import (
    AUTO,
    AUTOGLUON,
    BUDGETS,
    MAIN_BUDGET,
    PEER_BUDGET,
    SETS,
    SHUFFLED,
    SHUFFLED_BUDGET,
)
from benchmarks.arena.statistics import Estimate, flattery, gain_over_chance, mean_flattery, mean_ranks, paired_gain
from benchmarks.rows import Row, duration, size

NOT_RUN, FAILED = "not run", "failed"
TITLES = {AUTO: "`auto`", AUTOGLUON: "AutoGluon", SHUFFLED: "`auto` on shuffled labels"}

Entrant = tuple[str, int]  # a name and a budget
PEER: Entrant = AUTOGLUON, PEER_BUDGET


class Tables:
    def __init__(self, results: Results) -> None:
        self.results = results
        usual = {*((AUTO, budget) for budget in BUDGETS), PEER, (SHUFFLED, SHUFFLED_BUDGET)}
        everyone = sorted(usual | {(key.entrant, key.budget) for key in results})
        self.entrants = [entrant for entrant in everyone if entrant[0] != SHUFFLED]
        self.shuffled = [entrant for entrant in everyone if entrant[0] == SHUFFLED]

    def all(self) -> dict[str, list[Row]]:
        """By the name that method.md has for each."""
        makers = (self.scores, self.summary, self.runs, self.chance, self.sets)
        return {make.__name__: list(make()) for make in makers}

    def scores(self) -> Iterator[Row]:
        ours = AUTO, MAIN_BUDGET
        for name, data_set in SETS.items():
            yield {
                "Set": name,
                "Metric": data_set.metric,
                **{_title(who): self._cell(name, who, lambda entry: _figure(entry.test)) for who in self.entrants},
                f"Gain of {_title(ours)}": _interval(self._gain(name, ours)),
            }

    def summary(self) -> Iterator[Row]:
        ranks, ranked_sets = self._ranks()
        for who in self.entrants:
            tried = [name for name in SETS if Key(name, *who) in self.results]
            entries = {name: entry for name in tried if (entry := self.results[Key(name, *who)])}
            gains = [gain for name in entries if who != PEER and (gain := self._gain(name, who))]
            flatteries = [flattery(entry, _sign(name)) for name, entry in entries.items()]
            failures = len(tried) - len(entries)
            yield {
                "Entrant": _title(who),
                "Sets run": f"{len(tried)} of {len(SETS)}" + f", {failures} {FAILED}" * bool(failures),
                "Better than AutoGluon": _count([gain.value > 0 for gain in gains]),
                "Better beyond the interval": _count([gain.low > 0 for gain in gains]),
                "Worse beyond the interval": _count([gain.high < 0 for gain in gains]),
                f"Mean rank on {ranked_sets} sets": f"{ranks[who]:.2f}" if who in ranks else "-",
                "Within budget": _count([entry.seconds <= who[1] for entry in entries.values()]),
                "Mean flattery": _interval(mean_flattery(flatteries), 2) if flatteries else "-",
            }

    def runs(self) -> Iterator[Row]:
        for name in SETS:
            for who in self.entrants:
                entry = self.results.get(Key(name, *who))
                yield {
                    "Set": name,
                    "Entrant": _title(who),
                    "Test": self._cell(name, who, lambda entry: _figure(entry.test)),
                    "Gain over AutoGluon": _interval(None if who == PEER else self._gain(name, who)),
                    "Out of fold minus test": _figure(entry.out_of_fold - entry.test, "+") if entry else "-",
                    "Flattery": f"{flattery(entry, _sign(name)):+.1f}" if entry else "-",
                    "Time": duration(entry.seconds) if entry else "-",
                    "Peak memory": size(entry.peak_bytes) if entry else "-",
                }

    def chance(self) -> Iterator[Row]:
        for name in SETS:
            for who in self.shuffled:
                entry = self.results.get(Key(name, *who))
                gain = entry and gain_over_chance(entry, _sign(name))
                yield {
                    "Set": name,
                    "Budget": f"{who[1]} s",
                    "Out of fold": self._cell(name, who, lambda entry: _figure(entry.out_of_fold)),
                    "Chance": _figure(entry.chance) if entry else "-",
                    "Gain over chance": _interval(gain),
                    "Better beyond the interval": ("yes" if gain.low > 0 else "no") if gain else "-",
                }

    def sets(self) -> Iterator[Row]:
        for name, data_set in SETS.items():
            entry = next((entry for key, entry in self.results.items() if key.set == name and entry), None)
            rows = f"{entry.training_rows:,} + {entry.test_rows:,}" if entry else "-"
            yield {"Set": name, "Training + test rows": rows, "Source": data_set.credit}

    def provenance(self) -> str:
        """Which versions ran, and where."""
        entries = [(TITLES[key.entrant].split()[0], entry) for key, entry in self.results.items() if entry]
        versions = ", ".join(sorted({f"{title} {entry.version}" for title, entry in entries}))
        machines = "; ".join(sorted({entry.hardware for _, entry in entries}))
        return (
            f"From `python -m benchmarks.arena`{f', with {versions}, on {machines}.' if entries else '. Not measured.'}"
        )

    def _cell(self, name: str, who: Entrant, text: Callable[[Entry], str]) -> str:
        if (key := Key(name, *who)) not in self.results:
            return NOT_RUN
        return text(entry) if (entry := self.results[key]) else FAILED

    def _gain(self, name: str, who: Entrant) -> Estimate | None:
        ours, theirs = self.results.get(Key(name, *who)), self.results.get(Key(name, *PEER))
        return paired_gain(ours, theirs, _sign(name)) if ours and theirs else None

    def _ranks(self) -> tuple[dict[Entrant, float], int]:
        """Among those who have run, on the sets that all of them have tried; and how many those are."""
        entrants = [who for who in self.entrants if any(Key(name, *who) in self.results for name in SETS)]
        names = [name for name in SETS if all(Key(name, *who) in self.results for who in entrants)]
        if len(entrants) < 2 or not names:
            return {}, 0

        def merit(name: str, who: Entrant) -> float:
            return _sign(name) * entry.test if (entry := self.results[Key(name, *who)]) else -np.inf

        scores = np.array([[merit(name, who) for who in entrants] for name in names])
        return dict(zip(entrants, mean_ranks(scores), strict=True)), len(names)


def _sign(name: str) -> int:
    return METRICS[SETS[name].metric].sign


def _title(who: Entrant) -> str:
    return f"{TITLES[who[0]]}, {who[1]} s"


def _count(holds: list[bool]) -> str:
    return f"{sum(holds)} of {len(holds)}" if holds else "-"


def _digits(value: float) -> int:
    return 4 if abs(value) < 1 else 1


def _figure(value: float, sign: str = "") -> str:
    return f"{value:{sign},.{_digits(value)}f}"


def _interval(estimate: Estimate | None, digits: int | None = None) -> str:
    if estimate is None:
        return "-"
    value, low, high = (f"{part:+,.{digits or _digits(max(estimate, key=abs))}f}" for part in estimate)
    return f"{value} ({low} to {high})"
