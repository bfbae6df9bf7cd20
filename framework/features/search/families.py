"""The kinds of feature that are searched. Each screens its candidates, and offers the best as configs of steps."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations, islice
from typing import Any

import numpy as np
import pandas as pd

from framework.components import TARGET
from framework.features.arithmetic import in_formula
from framework.features.digits import digit
from framework.features.group_aggregates import aggregate
from framework.features.search.screen import Candidate, Screen, by_rank

Config = dict[str, Any]

OPERATIONS: dict[str, Callable[..., np.ndarray]] = {"/": np.divide, "-": np.subtract, "*": np.multiply, "+": np.add}
MOST_FORMULAS, MOST_ENCODINGS, MOST_OTHERS = 12, 24, 4
BUILT_UPON = 4  # formulas, in the second round
MOST_IN_TRIPLES = MOST_AGGREGATED = 12  # columns
SAME_ORDER = 0.995  # the correlation of ranks above which one number adds nothing to another
SAME_GROUPS = 1.05  # a cross with no more groups than this, beside a part of it, adds nothing
FEWEST_POSITIONS = 30  # distinct values of a coordinate
SMOOTHING = 3.0


def widening[Item](items: Sequence[Item], size: int) -> Iterator[tuple[Item, ...]]:
    """Every choice of `size` items, with all those among the first few before any that holds a later one."""
    return ((*rest, last) for count, last in enumerate(items) for rest in combinations(items[:count], size - 1))


def cross_codes(codes: Sequence[np.ndarray]) -> np.ndarray:
    """Several (n,) codes from 0 -> (n,) a code from 0 for each combination of them."""
    crossed = codes[0]
    for more in codes[1:]:
        crossed = pd.factorize(crossed * (more.max() + 1) + more)[0]
    return crossed


def ranked(setting: Any, values: np.ndarray) -> Candidate:
    return Candidate(setting, lambda rows: by_rank(values[:rows]))


def grouped(setting: Any, codes: np.ndarray) -> Candidate:
    return Candidate(setting, lambda rows: codes[:rows])


def codes_of(cells: pd.Series) -> np.ndarray:
    return pd.factorize(cells, use_na_sentinel=False)[0]


class Families:
    """Each public method takes the seconds that it may use, and gives steps, or [] if no candidate stands out.

    Args:
        frame: The screen's rows, with the most useful columns first.
        screen: What judges the candidates.
        nesting: Settings for the steps that use labels.
    """

    def __init__(self, frame: pd.DataFrame, screen: Screen, nesting: Config) -> None:
        self.frame, self.screen, self.nesting = frame, screen, nesting
        self.codes = {name: codes_of(frame[name]) for name in frame}
        self.sizes = {name: int(codes.max()) + 1 for name, codes in self.codes.items()}
        self.numbers = {name: frame[name].to_numpy() for name in frame.select_dtypes("number") if self.sizes[name] > 2}
        self.ranks = {name: ranked(name, values) for name, values in self.numbers.items()}
        self.keys = {name: grouped(name, self.codes[name]) for name in frame if 1 < self.sizes[name] < len(frame) * 0.6}
        self.terms: dict[Candidate, Callable[[int], np.ndarray]] = {}  # the values of each formula's first rows

    def arithmetic(self, seconds: float) -> list[Config]:
        columns = [ranked(in_formula(name), values) for name, values in self.numbers.items()]
        self.terms = dict(zip(columns, map(_first_rows, self.numbers.values()), strict=True))
        formulas = (self._formula(a, sign, b) for a, b in widening(columns, 2) for sign in OPERATIONS)
        first = self._distinct(self.screen.best(formulas, 0.7 * seconds))
        deeper = (
            self._formula(*operands)
            for column in columns
            for formula in first[:BUILT_UPON]
            for operands in [*((formula, sign, column) for sign in OPERATIONS), (column, "/", formula)]
        )
        second = self._distinct(self.screen.best(deeper, 0.3 * seconds))[: MOST_FORMULAS // 3]
        kept = self._distinct(first[: MOST_FORMULAS - len(second)] + second)
        return [{TARGET: "arithmetic", "formulas": [item.setting for item in kept]}] if kept else []

    def digits(self, seconds: float) -> list[Config]:
        def candidate(name: str, place: float) -> Candidate:
            values = self.numbers[name]
            return Candidate((name, place), lambda rows: np.nan_to_num(digit(values[:rows], place)).astype(int))

        names = [name for name in self.numbers if self.sizes[name] >= FEWEST_POSITIONS]
        candidates = (candidate(name, place) for name in names for place in _fine_places(self.numbers[name]))
        places: dict[str, list[float]] = {}
        for name, place in (item.setting for item in self.screen.best(candidates, seconds)[:MOST_OTHERS]):
            places.setdefault(name, []).append(place)
        return [{TARGET: "digits", "columns": [name], "places": found} for name, found in places.items()]

    def target_encodings(self, seconds: float) -> list[Config]:
        def candidate(cross: tuple[str, ...]) -> Candidate:
            parents = [self.keys[name] for name in cross] if len(cross) > 1 else [self.ranks[cross[0]]]
            return Candidate(cross, lambda rows: self._crossed(cross, rows), tuple(parents), is_interaction=True)

        crosses = (cross for cross in self._crosses() if len(cross) > 1 or cross[0] in self.ranks)
        alone = [grouped((name,), self.codes[name]) for name in self.keys if name not in self.ranks]
        many = [item for item in alone if self.sizes[item.setting[0]] > FEWEST_POSITIONS]  # trees manage few
        found = self.screen.best((item for items in (many, map(candidate, crosses)) for item in items), seconds)
        settings = {"smoothing": SMOOTHING, "keep": True, **self.nesting}
        columns = self._entries(found, MOST_ENCODINGS)
        return [{TARGET: "target_encoding", "columns": columns, **settings}] if columns else []

    def neighbours(self, seconds: float) -> list[Config]:
        @cache
        def axis(name: str, rows: int, rows_per_cell: int) -> np.ndarray:
            return by_rank(self.numbers[name][:rows], max(int((rows / rows_per_cell) ** 0.5), 2))

        def grid(pair: tuple[str, ...], rows_per_cell: int) -> Candidate:
            def cells(rows: int) -> np.ndarray:
                return cross_codes([axis(name, rows, rows_per_cell) for name in pair])

            return Candidate(pair, cells, tuple(self.ranks[name] for name in pair), is_interaction=True)

        # A tree of rows is slow to search where many of them lie on one spot.
        spread = [name for name in self.numbers if np.bincount(self.codes[name]).max() < len(self.frame) / 5]
        pairs = widening([name for name in spread if self.sizes[name] >= FEWEST_POSITIONS], 2)
        found = self.screen.best((grid(pair, size) for pair in pairs for size in (3, 20)), seconds)
        return [
            {TARGET: "neighbour_targets", "columns": list(pair), "neighbours": [3, 10, 30], **self.nesting}
            for pair in list(dict.fromkeys(item.setting for item in found))[:2]
        ]

    def categories(self, seconds: float) -> list[Config]:
        names = [name for name in self.keys if name in self.ranks]
        candidates = (Candidate(name, self.keys[name].bins, (self.ranks[name],)) for name in names)
        columns = [item.setting for item in self.screen.best(candidates, seconds)[:MOST_OTHERS]]
        return [{TARGET: "as_categories", "columns": columns}] if columns else []

    def counts(self, seconds: float) -> list[Config]:
        def candidate(cross: tuple[str, ...]) -> Candidate:
            def bins(rows: int) -> np.ndarray:
                codes = self._crossed(cross, rows)
                return by_rank(np.bincount(codes)[codes])

            return Candidate(cross, bins, tuple(self.keys[name] for name in cross), is_interaction=True)

        columns = self._entries(self.screen.best(map(candidate, self._crosses()), seconds), 2 * MOST_OTHERS)
        return [{TARGET: "count_encoding", "columns": columns}] if columns else []

    def aggregates(self, seconds: float) -> list[Config]:
        def candidate(key: str, name: str, statistic: str) -> Candidate:
            def bins(rows: int) -> np.ndarray:
                cells, groups = self.frame[name].iloc[:rows], self.codes[key][:rows]
                values = aggregate(cells, groups, statistic)[groups]
                return by_rank(cells.to_numpy() - values if statistic == "difference" else values)

            parents = self.keys[key], self.ranks.get(name) or grouped(name, self.codes[name])
            return Candidate((key, name, statistic), bins, parents, is_interaction=True)

        candidates = (
            candidate(key, name, statistic)
            for pair in widening(list(self.frame)[:MOST_AGGREGATED], 2)
            for key, name in (pair, pair[::-1])
            if key in self.keys
            for statistic in self._statistics(key, name)
        )
        return [
            {TARGET: "group_aggregates", "by": [key], "columns": [name], "statistics": [statistic]}
            for key, name, statistic in (item.setting for item in self.screen.best(candidates, seconds)[:MOST_OTHERS])
        ]

    def _statistics(self, key: str, name: str) -> list[str]:
        """With few groups, a number for each tells trees no more than the key does."""
        if self.sizes[key] < FEWEST_POSITIONS:
            return ["difference"] if name in self.numbers else []
        return ["difference", "mean", "std"] if name in self.numbers else ["nunique"]

    def _formula(self, left: Candidate, sign: str, right: Candidate) -> Candidate:
        def values(rows: int) -> np.ndarray:
            with np.errstate(all="ignore"):
                return OPERATIONS[sign](self.terms[left](rows), self.terms[right](rows))

        first, second = (f"({term.setting})" if term.parents else term.setting for term in (left, right))
        formula = Candidate(f"{first} {sign} {second}", lambda rows: by_rank(values(rows)), (left, right))
        self.terms[formula] = values
        return formula

    def _distinct(self, formulas: list[Candidate]) -> list[Candidate]:
        """The first formulas, without those that order the rows as an earlier one does, or as a part of their own."""

        @cache
        def order(term: Candidate) -> np.ndarray:
            bins = term.bins(min(len(self.frame), 4000))
            return (centred := bins - bins.mean()) / np.linalg.norm(centred)

        kept: list[Candidate] = []
        for formula in formulas[: 5 * MOST_FORMULAS]:
            if all(abs(order(formula) @ order(other)) < SAME_ORDER for other in (*formula.parents, *kept)):
                kept.append(formula)
        return kept[:MOST_FORMULAS]

    def _crosses(self) -> Iterator[tuple[str, ...]]:
        names = list(self.keys)
        pairs = widening(names, 2)
        yield from widening(names, 1)
        yield from islice(pairs, 2 * MOST_IN_TRIPLES**2)
        yield from widening(names[:MOST_IN_TRIPLES], 3)
        yield from pairs

    def _crossed(self, cross: Sequence[str], rows: int) -> np.ndarray:
        return cross_codes([self.codes[name][:rows] for name in cross])

    def _entries(self, found: list[Candidate], most: int) -> list[str | list[str]]:
        """The first crosses, as a step names them, without those that group the rows as a part of their own does."""

        @cache
        def size(cross: tuple[str, ...]) -> int:
            return int(self._crossed(cross, len(self.frame)).max()) + 1 if cross else 1

        def is_new(cross: tuple[str, ...]) -> bool:
            return all(size(cross) > SAME_GROUPS * size(part) for part in combinations(cross, len(cross) - 1))

        crosses = islice(filter(is_new, (item.setting for item in found)), most)
        return [list(cross) if len(cross) > 1 else cross[0] for cross in crosses]


def _first_rows(values: np.ndarray) -> Callable[[int], np.ndarray]:
    return lambda rows: values[:rows]


def _fine_places(values: np.ndarray) -> list[float]:
    """The places whose digits come round again and again. A higher one only follows the number."""
    spread = np.subtract(*np.nanquantile(values, [0.95, 0.05]))
    highest = int(np.floor(np.log10(spread / 20))) if spread > 0 else 0
    return [10**power if power >= 0 else 1 / 10**-power for power in range(highest, highest - 6, -1)]
