"""The settings that the boosting members share, and what they become in a library's own terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from framework.components import FunctionPath
from framework.data.kinds.base import Kind
from framework.data.task import Task
from framework.errors import MedalkitError
from framework.models.boosting.dialect import Dialect
from framework.models.boosting.losses import Loss, check_values
from framework.models.boosting.objective import OwnObjective
from framework.models.member import Context, Member
from framework.models.tabular import check_flat


@dataclass(kw_only=True)
class BoostingSettings(Member):
    """What can be set on any boosting member.

    Args:
        views: The views that it reads; by default all of them.
        target: The target that it learns; by default the main one.
        rounds: The most rounds of boosting.
        learning_rate: How much of each tree is added, above 0.
        patience: Stop after so many rounds without gain on an eighth of the training rows, which is set aside.
        class_weight: `balanced` gives every class the same total weight.
        categorical: Numeric columns to read as categories. A value that training did not see counts as missing.
        keep_numbers: Whether the `categorical` columns are read as numbers too.
        loss: What a regression minimises; by default the squared error.
        quantile: The quantile that `loss: pinball` predicts, between 0 and 1.
        objective: The dotted name of your own `function(truth, raw)`, which returns the loss's gradient and hessian.
            `raw` holds values (n,), logits (n,), or with more than two classes logits (n, classes).
        params: The library's parameters under any of their names, its own objectives included. One that stands for a
            setting above, such as `n_estimators`, replaces that setting's default.
    """

    views: Sequence[str] | None = None
    target: str | None = None
    rounds: int = 300
    learning_rate: float = 0.05
    patience: int | None = None
    class_weight: Literal["balanced"] | None = None
    categorical: Sequence[str] = ()
    keep_numbers: bool = False
    loss: Loss | None = None
    quantile: float = 0.5
    objective: FunctionPath | None = None
    params: Mapping[str, Any] = field(default_factory=dict)

    dialect: ClassVar[Dialect]

    def check(self, task: Task) -> None:
        rules = task.target(self.target or task.main_target).rules
        rules.check_objective(("multiclass", "binary", "regression"), self.dialect.library)
        check_flat(task, self.view_names(task))
        self._given()
        if not 0 < self.quantile < 1 or (self.quantile != BoostingSettings.quantile and self.loss != "pinball"):
            raise MedalkitError(f"quantile={self.quantile} must lie between 0 and 1, and needs loss=pinball.")
        if self.loss:
            if rules.objective != "regression":
                raise MedalkitError(f"loss={self.loss} is for values, not a {rules.target.kind} target. Remove it.")
            check_values(self.loss, rules.as_learned(task.truth(self.target)))
        if self.objective:
            for column in rules.as_learned(task.truth(self.target)).reshape(len(task), -1).T:
                OwnObjective(self.objective, rules, column, task.weights)

    def _given(self) -> dict[str, Any]:
        """`params` by their main names, once they are known to contradict no other setting."""
        dialect, spelling = self.dialect, self.dialect.spellings(self.params)
        given = {main: self.params[name] for main, name in spelling.items()}
        if self.objective and (clashes := given.keys() & {dialect.loss, dialect.metric}):
            raise MedalkitError(
                f"objective={self.objective} decides the loss and when to stop. Remove params.{spelling[min(clashes)]}."
            )
        if self.loss and (self.objective or dialect.loss in given):
            other = "objective" if self.objective else f"params.{spelling[dialect.loss]}"
            raise MedalkitError(f"loss={self.loss} and {other} both choose the loss. Set only one.")
        for main, setting in dialect.settings.items():
            value = getattr(self, setting)
            if main in given and value not in (given[main], getattr(BoostingSettings, setting)):
                raise MedalkitError(
                    f"{setting}={value} and params.{spelling[main]}={given[main]} set the same thing. "
                    f"Set only {setting}."
                )
        return given

    def _parameters(self, rules: Kind, context: Context) -> dict[str, Any]:
        """The loss, the settings and `params`, by the library's main names."""
        dialect, spelling, given = self.dialect, self.dialect.spellings(self.params), self._given()
        for main, setting in dialect.settings.items():
            if main in given:
                context.announce(f"{dialect.library} takes {setting}={given[main]} from params.{spelling[main]}.")
        loss = "mae" if self.loss == "mape" else self.loss or str(rules.objective)  # weights make the one the other
        return {
            dialect.loss: dialect.losses[loss].format(quantile=self.quantile),
            **{main: getattr(self, setting) for main, setting in dialect.settings.items()},
            **given,
        }
