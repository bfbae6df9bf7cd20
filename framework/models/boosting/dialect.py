"""What a library would silently ignore or round away: parameters under other names, and targets beyond float32."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from framework.errors import MedalkitError, suggest

MOST_SPREADS_FROM_ZERO = 1e3  # up to here, float32 keeps four digits of the target's spread


@dataclass(frozen=True)
class Units:
    """A booster learns (target - offset) / scale. Labels are kept in float32, whose steps near 1.7e9 are 128 wide."""

    offset: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """How one library names its parameters and losses.

    Args:
        library: Its name, for messages.
        names: Gives each parameter's main name, by any of its names.
        without_effect: Parameters about the files, columns and predictions that medalkit looks after.
        settings: The member's settings, by the main name of the parameter that means the same.
        loss: The parameter that names the loss.
        metric: The parameter that names what early stopping watches.
        losses: Its name for each kind's objective and each shared loss. It may hold `{quantile}`.
        losses_of_the_error: They depend on the error alone, so a constant can be taken off the target.
        losses_with_units: Those of them for which the target's scale matters, and can be changed.
        in_target_units: For each parameter that is measured in the target's units, its default and the unit's power.
        usual_spreads: The smallest and largest spread of a target that it learns well as it is.
    """

    library: str
    names: Callable[[], Mapping[str, str]]
    without_effect: Collection[str]
    settings: Mapping[str, str]
    loss: str
    metric: str
    losses: Mapping[str, str]
    losses_of_the_error: Collection[str]
    losses_with_units: Collection[str]
    in_target_units: Mapping[str, tuple[float, int]]
    usual_spreads: tuple[float, float]

    def spellings(self, params: Mapping[str, Any]) -> dict[str, str]:
        """The names in `params` by their main names. Given two names for one parameter, a library may drop one."""
        main_name = self.names()
        given_as: dict[str, str] = {}
        for name, value in params.items():
            if main_name.get(name, name) in self.without_effect:
                raise MedalkitError(
                    f"params.{name} would have no effect, because medalkit gives {self.library} its columns, stops "
                    "it, stores its model and asks it for predictions. Remove it."
                )
            if name not in main_name:
                raise MedalkitError(f"{self.library} has no parameter {name!r}. {suggest(name, sorted(main_name))}")
            first = given_as.setdefault(main_name[name], name)
            if params[first] != value:
                raise MedalkitError(
                    f"params.{first}={params[first]} and params.{name}={value} are the same {self.library} parameter. "
                    f"Set only {first}."
                )
        return given_as

    def units(self, target: np.ndarray, params: Mapping[str, Any]) -> Units:
        """For a regression target (n,). One that the library can learn as it is, is left alone."""
        loss, middle = str(params[self.loss]), float(np.median(target))
        spread = float(np.std(target - middle, dtype=np.float64))
        names = {loss.lower(), loss.lower().partition(":")[0]}  # CatBoost's losses take options after a colon
        if names.isdisjoint(self.losses_of_the_error) or params.get("reg_sqrt"):
            if 0 < spread < np.spacing(np.float32(abs(middle))):
                raise MedalkitError(
                    f"The target varies by only {spread:.3g} around {middle:.3g}, which {self.library} cannot tell "
                    f"apart with the loss {loss}. Use the default loss or loss=mae, on the target as it is."
                )
            return Units()
        typical_spread = np.median(abs(target - middle)) or spread  # a few far values must not hide the others'
        offset = middle if abs(middle) > MOST_SPREADS_FROM_ZERO * typical_spread else 0.0
        is_unusual = spread > 0 and not self.usual_spreads[0] < spread < self.usual_spreads[1]
        return Units(offset, spread if is_unusual and names.intersection(self.losses_with_units) else 1.0)

    def converted(self, params: Mapping[str, Any], units: Units) -> dict[str, Any]:
        """The parameters that mean for the scaled target what these mean for the real one."""
        if units.scale == 1:
            return dict(params)
        return dict(params) | {
            name: float(params.get(name, default)) / units.scale**power
            for name, (default, power) in self.in_target_units.items()
        }


def main_names(names: str) -> dict[str, str]:
    """`a=b c` -> a and b both stand for a, and c for itself."""
    return {alias: group.partition("=")[0] for group in names.split() for alias in group.split("=")}
