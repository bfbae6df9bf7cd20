"""LightGBM as a member."""

from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from framework.data.kinds.base import Kind
from framework.errors import MedalkitError
from framework.models.boosting.base import Boosting, Lesson, Rows
from framework.models.boosting.dialect import Dialect, main_names
from framework.models.member import Context

# These are for LightGBM's own files and command line, or for its `predict`. Training on an array ignores them.
WITHOUT_EFFECT = main_names("""
    config task data valid header label_column weight_column group_column ignore_column categorical_feature two_round
    save_binary precise_float_parser parser_config_file input_model output_model output_result snapshot_freq
    convert_model convert_model_language start_iteration_predict num_iteration_predict predict_raw_score
    predict_leaf_index predict_contrib predict_disable_shape_check pred_early_stop pred_early_stop_freq
    pred_early_stop_margin
""")
LOSSES_WITH_UNITS = main_names("""
    regression=regression_l2=l2=l2_root=mean_squared_error=mse=root_mean_squared_error=rmse huber fair
""")


def import_lightgbm() -> ModuleType:
    """LightGBM's wheels leave OpenMP to the system, and a new Mac or a slim container lacks it."""
    try:
        import lightgbm
    except OSError as error:
        raise MedalkitError(
            "LightGBM could not be loaded. It needs OpenMP: `brew install libomp` on macOS, or "
            f"`apt-get install libgomp1` on Debian and Ubuntu. The system said: {error}"
        ) from error
    return lightgbm


def _names() -> dict[str, str]:
    aliases = import_lightgbm().basic._ConfigAliases._get_all_param_aliases()
    return {alias: main for main, names in aliases.items() for alias in names}


@dataclass(kw_only=True)
class LightGBM(Boosting):
    """Gradient-boosted trees by LightGBM (Ke and others, 2017), the quickest of the three on a CPU."""

    clashes_with_torch = True
    takes_float64 = True
    suffix = ".txt"
    dialect = Dialect(
        library="LightGBM",
        names=_names,
        without_effect=WITHOUT_EFFECT,
        settings={"num_iterations": "rounds", "learning_rate": "learning_rate", "early_stopping_round": "patience"},
        loss="objective",
        metric="metric",
        losses=main_names("multiclass binary regression mae poisson tweedie quantile=pinball"),
        losses_of_the_error=(*LOSSES_WITH_UNITS, "regression_l1", "l1", "mean_absolute_error", "mae", "quantile"),
        losses_with_units=LOSSES_WITH_UNITS,
        in_target_units={
            **{"lambda_l1": (0.0, 1), "max_delta_step": (0.0, 1), "min_gain_to_split": (0.0, 2)},
            **{"alpha": (0.9, 1), "fair_c": (1.0, 1)},
        },
        usual_spreads=(1e-3, 1e9),
    )

    def _defaults(self, params: dict[str, Any], rules: Kind, rows: int, context: Context) -> dict[str, Any]:
        if params.get("bagging_fraction", 1) != 1 and not params.get("bagging_freq"):
            name = self.dialect.spellings(self.params)["bagging_fraction"]
            context.announce(f"LightGBM uses params.{name} only with params.bagging_freq=1 or more.")
        return {
            "num_class": len(rules.columns) if rules.objective == "multiclass" else 1,
            "seed": context.seed,
            "deterministic": True,
            "force_col_wise": not params.get("force_row_wise"),  # left open, it is chosen by a timing
            "verbosity": -1,
            **({"alpha": self.quantile} if self.loss == "pinball" else {}),
        }

    def _bin(self, matrix: np.ndarray, params: dict[str, Any], like: Any = None) -> Any:
        # Names stay positional, because LightGBM refuses many characters in them.
        places = self.encoding.category_places
        return import_lightgbm().Dataset(matrix, reference=like, categorical_feature=places, params=params).construct()

    def _bin_apart(self, matrix: np.ndarray, is_held: np.ndarray, params: dict[str, Any]) -> tuple[Any, Any]:
        whole = self._bin(matrix, params)
        training, held = whole.subset([]), whole.subset([])  # given the rows, it would make a Python list of them
        training.used_indices, held.used_indices = np.flatnonzero(~is_held), np.flatnonzero(is_held)
        return training.construct(), held.construct()

    def _boost(self, lesson: Lesson) -> tuple[Any, int]:
        lightgbm, params, objective, judge = import_lightgbm(), lesson.params, lesson.objective, lesson.judge
        callbacks = [lambda state: lesson.report(state.iteration + 1)]
        if lesson.held:
            callbacks.append(lightgbm.early_stopping(lesson.patience, verbose=False))
        if objective:
            params = params | {"objective": lambda raw, _: objective(raw), "metric": "None"}
        booster = lightgbm.train(
            params,
            _labelled(lesson.training),
            lesson.rounds,
            [_labelled(lesson.held)] if lesson.held else [],
            feval=(lambda raw, _: ("change in loss", judge(raw), False)) if judge else None,
            callbacks=callbacks,
        )
        return booster, booster.best_iteration or lesson.rounds

    def _answer(self, booster: Any, features: np.ndarray) -> np.ndarray:
        return booster.predict(features)

    def _gains(self, booster: Any, scale: float) -> np.ndarray:
        return booster.feature_importance("gain") * scale**2

    def _write(self, booster: Any, path: Path) -> None:
        # LightGBM's own save_model ignores a short write, and would leave half a model on a full disk.
        path.write_text(booster.model_to_string(), encoding="utf-8", newline="")

    def _read(self, path: Path) -> Any:
        return import_lightgbm().Booster(model_file=path)


def _labelled(rows: Rows) -> Any:
    return rows.binned.set_label(rows.labels.astype(np.float32)).set_weight(rows.weights)
