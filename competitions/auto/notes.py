"""What fits the budget depends on the machine's pace, so the choices are kept, to be repeated or carried further."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from framework.experiment.experiment import Experiment
from framework.files import read_json, write_json
from framework.fingerprints import code_digest, digest
from framework.messages import say

PLANNED_FROM = ("competition", "metric", "cv", "members", "seed", "seeds", "hardware", "pseudo_labels")


@dataclass
class Record:
    """A candidate that has had its trial. `config` is the member as it was sized, or None if it is not to be trained.

    It `lacked_time` if a larger budget should try it again. `loss` is its trial's, and `seconds` all that it has cost.
    """

    config: dict[str, Any] | None
    origin: dict[str, Any] = field(default_factory=dict)
    job_seconds: float = 0.0
    seconds: float = 0.0
    loss: float | None = None
    lacked_time: bool = False
    is_trained: bool = False


class Notes:
    """`records` has the candidates by name, and `findings` what each errand returned.

    `failures` says why some were left out. `has_died` if a process ended while a member trained in it.
    The notes are kept in the run, and once finished also in the cache, from which this machine's later runs start.
    """

    def __init__(self, experiment: Experiment, budget: float, *circumstances: Any) -> None:
        settings = [value for key, value in experiment.to_config().items() if key in PLANNED_FROM]
        key = digest(settings, circumstances, code_digest("competitions.auto.planner", within="competitions.auto"))
        self.own = experiment.folder / "plans" / f"{key}.json"
        self.shared = experiment.data.cache.folder / "plans" / f"{digest(key, float(budget), platform.node())}.json"
        found = [path for path in (self.own, self.shared) if path.exists()]
        stored = read_json(found[0]) if found else {}
        self.records = {name: Record(**record) for name, record in stored.get("records", {}).items()}
        self.findings: dict[str, Any] = stored.get("findings", {})
        self.failures: dict[str, str] = stored.get("failures", {})
        self.has_died: bool = stored.get("has_died", False)
        self.budget, self._is_fresh = max(budget, stored.get("budget", 0)), not found
        has_more_time = budget > stored.get("budget", budget)
        self.is_finished: bool = stored.get("is_finished", False) and not has_more_time
        self.is_inherited = found[:1] == [self.shared]
        if has_more_time:
            self.records = {name: record for name, record in self.records.items() if not record.lacked_time}
        if found:
            doing = "Following" if self.is_finished else "Going on from"
            say(f"{doing} the earlier plan. To choose afresh, delete {' and '.join(map(str, found))}")

    def fail(self, name: str, reason: str) -> None:
        self.records.pop(name, None)
        self.failures[name] = reason
        self.write()

    @contextmanager
    def at_risk(self) -> Iterator[None]:
        """A process that is killed cannot say so, so its death is noted beforehand, and struck out if it lives."""
        before, self.has_died = self.has_died, True
        self.write()
        try:
            yield
        finally:
            self.has_died = before
            self.write()

    def finish(self) -> None:
        """Later runs inherit only a plan that one budget paid for. Its failures may have had a passing cause."""
        self.is_finished = True
        self.write()
        if self._is_fresh:
            write_json(self.shared, self._plan())

    def write(self) -> None:
        write_json(self.own, self._plan() | {"failures": self.failures, "has_died": self.has_died})

    def _plan(self) -> dict[str, Any]:
        records = {name: asdict(record) for name, record in self.records.items()}
        return {"budget": self.budget, "is_finished": self.is_finished, "records": records, "findings": self.findings}
