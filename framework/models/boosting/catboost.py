"""CatBoost as a member."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from framework.data.kinds.base import Kind
from framework.data.task import Task
from framework.errors import MedalkitError
from framework.models.boosting.base import Boosting, Lesson, Rows
from framework.models.boosting.dialect import Dialect, Units, main_names
from framework.models.boosting.gpu import choose_gpu
from framework.models.member import Context
from framework.threads import available_cores

ALIASES = main_names("""
    iterations=n_estimators=num_boost_round=num_trees learning_rate=eta od_wait=early_stopping_rounds depth=max_depth
    loss_function=objective border_count=max_bin rsm=colsample_bylevel random_seed=random_state l2_leaf_reg=reg_lambda
    max_leaves=num_leaves min_data_in_leaf=min_child_samples
""")
WITHOUT_EFFECT = main_names("""
    cat_features text_features embedding_features tokenizers dictionaries feature_calcers text_processing class_names
    classes_count od_type od_pval use_best_model best_model_min_trees eval_fraction custom_loss custom_metric callback
    train_dir allow_writing_files save_snapshot snapshot_file snapshot_interval input_borders output_borders verbose
    silent metric_period
""")
LOSSES_WITH_UNITS = ("rmse", "mae", "quantile", "expectile")
QUANTILE_LOSSES = ("MAE", "Quantile")
PREDICTION_TYPES = {
    **dict.fromkeys(("Logloss", "CrossEntropy", "Focal", "MultiClass", "MultiClassOneVsAll"), "Probability"),
    **dict.fromkeys(("Poisson", "Tweedie"), "Exponent"),
}


def _names() -> dict[str, str]:
    import catboost

    return {name: ALIASES.get(name, name) for name in inspect.signature(catboost.CatBoostClassifier).parameters}


@dataclass(kw_only=True)
class CatBoost(Boosting):
    """Gradient-boosted trees by CatBoost (Prokhorenkova and others, 2018), on the CPU or the GPU.

    It encodes categories and their combinations by the target, however many values they have. It takes no `objective`.
    """

    suffix = ".cbm"
    dialect = Dialect(
        library="CatBoost",
        names=_names,
        without_effect=WITHOUT_EFFECT,
        settings={"iterations": "rounds", "learning_rate": "learning_rate", "od_wait": "patience"},
        loss="loss_function",
        metric="eval_metric",
        losses={
            **{"multiclass": "MultiClass", "binary": "Logloss", "regression": "RMSE"},
            **{"mae": "MAE", "pinball": "Quantile:alpha={quantile}"},
            **{"poisson": "Poisson", "tweedie": "Tweedie:variance_power=1.5"},
        },
        losses_of_the_error=(*LOSSES_WITH_UNITS, "huber", "logcosh", "lq"),
        losses_with_units=LOSSES_WITH_UNITS,
        in_target_units={},
        usual_spreads=(0.1, 1e9),
    )

    def check(self, task: Task) -> None:
        if self.objective:
            raise MedalkitError(
                "CatBoost cannot call a function on all rows at once, so it takes no objective. Set loss or "
                "params.loss_function, or give the function to a lightgbm or xgboost member."
            )
        super().check(task)

    def _defaults(self, params: dict[str, Any], rules: Kind, rows: int, context: Context) -> dict[str, Any]:
        obstacle = "it has no params.rsm on a GPU." if params.get("rsm", 1) != 1 else None
        gpu = None if "task_type" in params else choose_gpu(context, rows, "CatBoost", obstacle)
        return {
            "random_seed": context.seed,
            "thread_count": available_cores(),  # it ignores OMP_NUM_THREADS
            "allow_writing_files": False,
            "logging_level": "Silent",
            # Left open, these follow the number of rounds, and a short run would not be the start of a long one.
            "boosting_type": "Plain",
            "max_ctr_complexity": 4,
            "leaf_estimation_iterations": 1,
            "counter_calc_method": "SkipTest",  # the rows that stop it must not change its trees
            **({"classes_count": len(rules.columns)} if rules.objective == "multiclass" else {}),
            **({"boost_from_average": True} if _loss_name(params) == "Logloss" else {}),
            **({} if gpu is None else {"task_type": "GPU", "devices": str(gpu)}),
        }

    def _units(self, target: np.ndarray, params: dict[str, Any]) -> Units:
        """A loss of counts starts from a prediction of 1, and overshoots if the mean is far from that."""
        units = super()._units(target, params)
        if _loss_name(params) in QUANTILE_LOSSES:  # so that a step of their gradient suits any target
            return replace(units, scale=float(np.abs(target - np.median(target)).mean()) or 1.0)
        is_count = PREDICTION_TYPES.get(_loss_name(params)) == "Exponent"
        return Units(scale=float(target.mean()) or 1.0) if is_count else units

    def _bin(self, matrix: np.ndarray, params: dict[str, Any], like: Any = None) -> np.ndarray:
        return matrix  # its bins and encodings belong to one column of labels

    def _features(self, matrix: np.ndarray) -> Any:
        return self._pool(matrix)

    def _pool(self, matrix: np.ndarray, labels: np.ndarray | None = None, weights: np.ndarray | None = None) -> Any:
        import catboost

        places = self.encoding.category_places
        table = matrix
        if places:  # a gap is a category of its own; as a pandas category, each value is hashed only once
            codes = {place: pd.Categorical(np.nan_to_num(matrix[:, place], nan=-1).astype(int)) for place in places}
            table = pd.concat([pd.DataFrame(matrix[:, : places[0]], copy=False), pd.DataFrame(codes)], axis=1)
        return catboost.Pool(table, labels, cat_features=places, weight=weights, thread_count=available_cores())

    def _boost(self, lesson: Lesson) -> tuple[Any, int]:
        import catboost

        training, held = lesson.training, lesson.held
        params = lesson.params | {"iterations": lesson.rounds}
        if params["loss_function"] == "Logloss" and (training.labels % 1).any():
            params["loss_function"] = "CrossEntropy"  # the same loss, for labels between 0 and 1
        if training.weights is not None and _loss_name(params) in QUANTILE_LOSSES:
            params.setdefault("leaf_estimation_method", "Gradient")  # its exact leaves ignore the weights
        if held and "classes_count" in params:  # it refuses a class that it has not trained on
            is_known = np.isin(held.labels, training.labels)
            held = held.take(is_known, held.binned[is_known]) if is_known.any() else None
        if held:
            params |= {"od_type": "Iter", "od_wait": lesson.patience, "use_best_model": True}
        else:
            params["metric_period"] = lesson.rounds
        booster, progress = catboost.CatBoost(params), _Progress(lesson.report)
        try:
            callbacks = None if params.get("task_type") == "GPU" else [progress]
            booster.fit(self._labelled(training), eval_set=held and self._labelled(held), callbacks=callbacks)
        except catboost.CatBoostError as error:
            if "All features are either constant or ignored" in str(error):
                return None, 0
            raise MedalkitError(f"CatBoost could not train. Check its params. It said: {error}") from error
        if progress.error:
            raise progress.error
        return booster, booster.tree_count_

    def _labelled(self, rows: Rows) -> Any:
        return self._pool(rows.binned, rows.labels, rows.weights)

    def _answer(self, booster: Any, features: Any) -> np.ndarray:
        params = booster.get_all_params()
        kind = PREDICTION_TYPES.get(_loss_name(params), "RawFormulaVal")
        values = booster.predict(features, kind, thread_count=available_cores())
        return values[:, 1] if kind == "Probability" and not _loss_name(params).startswith("MultiClass") else values

    def _gains(self, booster: Any, scale: float) -> np.ndarray:
        return booster.get_feature_importance(thread_count=available_cores())

    def _write(self, booster: Any, path: Path) -> None:
        booster.save_model(str(path))

    def _read(self, path: Path) -> Any:
        import catboost

        return catboost.CatBoost().load_model(str(path))


@dataclass
class _Progress:
    """CatBoost would turn an error in its callback into one of its own. So this keeps it, and asks it to stop."""

    report: Callable[[int], None]
    error: BaseException | None = None

    def after_iteration(self, info: Any) -> bool:
        try:
            self.report(info.iteration)
        except BaseException as error:
            self.error = error
        return self.error is None


def _loss_name(params: dict[str, Any]) -> str:
    return str(params["loss_function"]).partition(":")[0]
