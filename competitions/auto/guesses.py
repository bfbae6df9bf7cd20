"""Keeps the user's settings, and a record of what was guessed in their place."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from framework.errors import MedalkitError, listing

AUTO = "auto"


@dataclass
class Guesses:
    """`settings` is the competition's config, in which `auto` gives way to a guess. `findings` are (topic, text)."""

    settings: dict[str, Any]
    findings: list[tuple[str, str]] = field(default_factory=list)

    def settle(self, key: str, guess: Callable[[], Any]) -> Any:
        if self.settings.get(key, AUTO) == AUTO:
            self.settings[key] = value = guess()
            if value is not None and not isinstance(value, Mapping):
                self.note(f"competition.{key}", listing(value) if isinstance(value, list) else str(value))
        return self.settings[key]

    def note(self, topic: str, text: str) -> None:
        self.findings.append((topic, text))


def only(candidates: Sequence[str], key: str, what: str, or_else: str = "") -> str | None:
    """The one candidate, or None if there is none. Two are a question for the user."""
    if len(candidates) > 1:
        raise MedalkitError(
            f"{what} could be any of {listing(candidates)}. Choose with competition.{key}=NAME{or_else}."
        )
    return candidates[0] if candidates else None
