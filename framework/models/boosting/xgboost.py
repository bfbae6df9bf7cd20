"""XGBoost as a member."""

from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from framework.data.kinds.base import Kind
from framework.data.task import Task
from framework.errors import MedalkitError
from framework.models.boosting.base import Boosting, Lesson, Rows
from framework.models.boosting.dialect import Dialect, main_names
from framework.models.boosting.gpu import choose_gpu
from framework.models.member import Context

# XGBoost has no list of them to ask for, and only warns of one that it does not know.
NAMES = main_names("""
    n_estimators=num_boost_round=num_round learning_rate=eta early_stopping_rounds objective eval_metric base_score
    gamma=min_split_loss reg_lambda=lambda reg_alpha=alpha seed=random_state nthread=n_jobs seed_per_iteration device
    verbosity booster tree_method grow_policy max_depth max_leaves max_bin min_child_weight max_delta_step subsample
    sampling_method colsample_bytree colsample_bylevel colsample_bynode scale_pos_weight num_parallel_tree
    monotone_constraints interaction_constraints max_cat_to_onehot max_cat_threshold max_cached_hist_node multi_strategy
    sample_type normalize_type rate_drop one_drop skip_drop tweedie_variance_power huber_slope quantile_alpha
""")
WITHOUT_EFFECT = main_names("enable_categorical feature_types missing importance_type callbacks num_class")
METRICS_THAT_RISE = ("auc", "aucpr", "map", "ndcg", "pre")
LOSSES_OF_THE_ERROR = ("reg:squarederror", "reg:pseudohubererror", "reg:absoluteerror", "reg:quantileerror")


def import_xgboost() -> ModuleType:
    try:
        import xgboost
    except ValueError as error:  # the base of its XGBoostError
        raise MedalkitError(
            f"XGBoost could not be loaded. On macOS it needs `brew install libomp`. It said: {error}"
        ) from error
    return xgboost


@dataclass(kw_only=True)
class XGBoost(Boosting):
    """Gradient-boosted trees by XGBoost (Chen and Guestrin, 2016). It trains on the GPU if its build can."""

    clashes_with_torch = True
    suffix = ".ubj"
    dialect = Dialect(
        library="XGBoost",
        names=lambda: NAMES,
        without_effect=WITHOUT_EFFECT,
        settings={"n_estimators": "rounds", "learning_rate": "learning_rate", "early_stopping_rounds": "patience"},
        loss="objective",
        metric="eval_metric",
        losses={
            **{"multiclass": "multi:softprob", "binary": "binary:logistic", "regression": "reg:squarederror"},
            **{"mae": "reg:absoluteerror", "pinball": "reg:quantileerror"},
            **{"poisson": "count:poisson", "tweedie": "reg:tweedie"},
        },
        losses_of_the_error=LOSSES_OF_THE_ERROR,
        losses_with_units=LOSSES_OF_THE_ERROR[:2],
        in_target_units={"reg_alpha": (0.0, 1), "max_delta_step": (0.0, 1), "gamma": (0.0, 2), "huber_slope": (1.0, 1)},
        usual_spreads=(0.1, 1e9),  # it never splits for a gain below 1e-6
    )

    def check(self, task: Task) -> None:
        import_xgboost()
        super().check(task)
        if self.params.get("booster") == "gblinear" or self.params.get("tree_method") == "exact":
            raise MedalkitError(
                "This member grows trees on binned columns. For gblinear or tree_method=exact, name "
                "xgboost.XGBRegressor or XGBClassifier as the estimator of an sklearn member."
            )

    def _defaults(self, params: dict[str, Any], rules: Kind, rows: int, context: Context) -> dict[str, Any]:
        obstacle = None if import_xgboost().build_info()["USE_CUDA"] else "its build has no CUDA. See docs/boosting.md."
        gpu = None if "device" in params else choose_gpu(context, rows, "XGBoost", obstacle)
        return {
            "device": "cpu" if gpu is None else f"cuda:{gpu}",
            "seed": context.seed,
            "verbosity": 0,
            **({"num_class": len(rules.columns)} if rules.objective == "multiclass" else {}),
            **({"quantile_alpha": self.quantile} if self.loss == "pinball" else {}),
        }

    def _bin(self, matrix: np.ndarray, params: dict[str, Any], like: Any = None) -> Any:
        xgboost = import_xgboost()
        types = ["q"] * len(self.encoding.numeric_) + ["c"] * len(self.encoding.categories_)
        options = {"feature_types": types, "enable_categorical": True, "nthread": params.get("nthread")}
        if params.get("tree_method") == "approx":  # which bins anew in every round
            return xgboost.DMatrix(matrix, **options)
        return xgboost.QuantileDMatrix(matrix, max_bin=params.get("max_bin"), ref=like, **options)

    def _boost(self, lesson: Lesson) -> tuple[Any, int]:
        params, objective = lesson.params, lesson.objective
        if objective:  # this one's predictions are the raw scores
            params = params | {"objective": "reg:squarederror", "base_score": 0.0}
        training, held = _labelled(lesson.training), lesson.held and _labelled(lesson.held)
        booster = import_xgboost().Booster(params, [training] if held is None else [training, held])
        best_round, best_loss = lesson.rounds, np.inf
        for done in range(1, lesson.rounds + 1):
            booster.update(training, done - 1, (lambda raw, _: objective(raw)) if objective else None)
            lesson.report(done)
            if held is None:
                continue
            if (loss := lesson.judge(booster.predict(held)) if lesson.judge else _loss(booster, held)) < best_loss:
                best_round, best_loss = done, loss
            if done - best_round >= lesson.patience:
                break
        booster = booster[:best_round]  # a copy, which lets go of the rows
        booster.set_param({"device": "cpu"})  # so that it predicts alike on every machine
        return booster, best_round

    def _answer(self, booster: Any, features: np.ndarray) -> np.ndarray:
        return booster.inplace_predict(features)

    def _gains(self, booster: Any, scale: float) -> np.ndarray:
        gains = booster.get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{place}", 0.0) for place in range(booster.num_features())]) * scale**2

    def _write(self, booster: Any, path: Path) -> None:
        path.write_bytes(booster.save_raw("ubj"))

    def _read(self, path: Path) -> Any:
        return import_xgboost().Booster(model_file=bytearray(path.read_bytes()))


def _labelled(rows: Rows) -> Any:
    rows.binned.set_info(label=rows.labels, weight=rows.weights)
    return rows.binned


def _loss(booster: Any, held: Any) -> float:
    """By the last of its metrics, which it reports as a line such as `[0]<tab>eval-auc:0.8`."""
    name, _, value = booster.eval(held).rpartition("\teval-")[2].rpartition(":")
    return -float(value) if name.partition("@")[0] in METRICS_THAT_RISE else float(value)
