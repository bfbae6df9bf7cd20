"""LightGBM as a member. The library is imported only where it runs, since on macOS it cannot share with torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from framework.data.folds import inner_folds
from framework.data.task import Target, Task, prediction_table
from framework.errors import MedalkitError, suggest
from framework.models.member import Context, Member
from framework.models.tabular import TableEncoding, check_flat, gather, row_weights

if TYPE_CHECKING:
    from lightgbm import Booster

HOLDOUT_PARTS = 8


@dataclass(kw_only=True)
class LightGBM(Member):
    """Gradient-boosted trees, one model per column of a multi-label or regression target.

    `params` takes any other LightGBM parameter. With `patience`, training stops once that many rounds have not helped
    on an eighth of the training rows that is set aside; the fold's own validation rows are never consulted.
    """

    views: Sequence[str] | None = None
    target: str | None = None
    rounds: int = 300
    learning_rate: float = 0.05
    patience: int | None = None
    class_weight: Literal["balanced"] | None = None
    params: Mapping[str, Any] = field(default_factory=dict)

    clashes_with_torch = True

    def check(self, task: Task) -> None:
        task.target(self.target or task.main_target)
        check_flat(task, self.view_names(task))
        if self.params:
            from lightgbm.basic import _ConfigAliases

            known = {alias for aliases in _ConfigAliases._get_all_param_aliases().values() for alias in aliases}
            for name in self.params.keys() - known:  # LightGBM itself would only warn
                raise MedalkitError(f"LightGBM has no parameter {name!r}. {suggest(name, sorted(known))}")

    def fit(self, task: Task, context: Context) -> None:
        import lightgbm

        self.target_, self.views_ = self.target or task.main_target, list(self.view_names(task))
        target, truth = task.target(self.target_), task.truth(self.target_)
        frame = gather(task, self.views_)
        self.encoding = TableEncoding().fit(frame)
        weights, params = row_weights(task, target, truth, self.class_weight), self._parameters(target, context.seed)
        # Binned once for all columns. Names stay positional, because LightGBM refuses many characters in them.
        rows = lightgbm.Dataset(
            self.encoding.ordinal(frame),
            weight=weights,
            categorical_feature=list(range(len(self.encoding.numeric_), len(self.encoding.names))),
            params=params,
            free_raw_data=False,
        ).construct()
        columns = truth.reshape(len(task), -1).T
        strata = truth if target.has_classes else np.zeros(len(task), dtype=int)
        held = inner_folds(task, strata, HOLDOUT_PARTS, context.seed) == 0 if self.patience else None
        self.boosters: list[Booster] = []

        def report(state: Any) -> None:
            context.progress((len(self.boosters) + (state.iteration + 1) / self.rounds) / len(columns))

        for column in columns:
            rows.set_label(column)
            training, validation = rows, []
            callbacks: list[Any] = [report]
            if held is not None:
                training, validation = (
                    rows.subset(np.flatnonzero(~held).tolist()),
                    [rows.subset(np.flatnonzero(held).tolist())],
                )
                callbacks.append(lightgbm.early_stopping(self.patience or 0, verbose=False))
            self.boosters.append(lightgbm.train(params, training, self.rounds, validation, callbacks=callbacks))

    def predict(self, task: Task, context: Context) -> dict[str, pd.DataFrame]:
        features = self.encoding.ordinal(gather(task, self.views_))
        values = np.column_stack([booster.predict(features) for booster in self.boosters])
        if task.target(self.target_).kind == "binary":
            values = np.hstack([1 - values, values])
        return {self.target_: prediction_table(task, self.target_, values)}

    def importances(self) -> pd.Series:
        """Total gain by feature name."""
        return pd.Series(sum(booster.feature_importance("gain") for booster in self.boosters), self.encoding.names)

    def save(self, folder: Path) -> None:
        self.booster_count_ = len(self.boosters)
        super().save(folder)
        self.encoding.save(folder / "encoding")
        for number, booster in enumerate(self.boosters):
            # LightGBM's own save_model ignores a short write, and would leave half a model on a full disk.
            (folder / f"booster-{number}.txt").write_text(booster.model_to_string(), encoding="utf-8", newline="")

    def load(self, folder: Path) -> None:
        from lightgbm import Booster

        super().load(folder)
        self.encoding = TableEncoding()
        self.encoding.load(folder / "encoding")
        self.boosters = [Booster(model_file=folder / f"booster-{number}.txt") for number in range(self.booster_count_)]

    def _parameters(self, target: Target, seed: int) -> dict[str, Any]:
        objective = "binary" if target.kind == "multilabel" else target.kind
        return {
            "objective": objective,
            "num_class": len(target.columns) if objective == "multiclass" else 1,
            "learning_rate": self.learning_rate,
            "seed": seed,
            "deterministic": True,
            "force_col_wise": "force_row_wise" not in self.params,  # left open, it is chosen by a timing
            "verbosity": -1,
            **self.params,
        }
