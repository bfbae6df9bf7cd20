"""A member that may be worth training."""

from dataclasses import dataclass, field
from typing import Any

Config = dict[str, Any]


@dataclass(frozen=True)
class Effort:
    """The setting that trades time for quality, and its useful range. Below `enough`, stopping early gains nothing."""

    key: str
    least: int
    most: int
    enough: int = 0


ROUNDS = Effort("rounds", 30, 5000, enough=150)


@dataclass(frozen=True)
class Candidate:
    """Lower ranks go first. Time grows as rows to the power of `growth`. It may take a `share` of the time left.

    One fit takes `least_seconds` on any machine, so with less time than that it is not even tried. One that
    `is_on_probation` is trained only if its trial does well, and one that `is_scout` has only its trial. `origin` says
    how the search came by it.
    """

    name: str
    rank: float
    config: Config
    effort: Effort | None = None
    growth: float = 1.1
    share: float = 0.5
    least_seconds: float = 0.0
    is_on_probation: bool = False
    is_scout: bool = False
    origin: dict[str, Any] = field(default_factory=dict)

    def at(self, amount: int) -> Config:
        if self.effort is None:
            return self.config
        config = self.config | {self.effort.key: amount}
        if self.effort.key == "rounds":  # fewer rounds need longer strides
            config["learning_rate"] = round(min(max(config["learning_rate"], 20 / amount), 0.3), 3)
        return config
