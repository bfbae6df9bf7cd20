"""What to try next. The order is fixed until the usual members are trained; from then on it follows the scores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from competitions.auto.candidate import Candidate
from competitions.auto.notes import Notes, Record


@dataclass(frozen=True)
class Errand:
    """Work that trains no member. `function` gets its seconds, a `share` of the time left, and returns plain values."""

    name: str
    function: Callable[[float], Any]
    describe: Callable[[Any], str]
    share: float
    rank: float = -0.55


class Search:
    """Proposes a list of candidates in turn. `begun` has the names of all that have been proposed."""

    def __init__(self, candidates: list[Candidate], notes: Notes) -> None:
        self.candidates, self.notes = candidates, notes
        self.begun: set[str] = set()

    def first_choices(self) -> list[Candidate]:
        """Those to pick the members from that must train, best first."""
        return self.candidates

    def next(self) -> Candidate | Errand | None:
        """None if there is nothing more, or nothing until some work has ended."""
        proposal = next((item for item in self._opening() if item.name not in self.begun), None)
        if proposal:
            self.begun.add(proposal.name)
        return proposal

    def approves(self, record: Record, predicted: pd.DataFrame | None) -> bool:
        """Whether a candidate on probation is to be trained, after its trial."""
        return True

    def unmet(self) -> list[str]:
        """The usual candidates that there was no time for."""
        records, failures = self.notes.records, self.notes.failures
        usual = [item.name for item in self._opening() if isinstance(item, Candidate) and not item.is_scout]
        return [name for name in usual if name not in failures and (name not in records or records[name].lacked_time)]

    def _opening(self) -> Iterator[Candidate | Errand]:
        yield from self.candidates
