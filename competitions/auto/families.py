"""The kinds of model that are tried on a table, each with its usual settings and those that the search draws from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from competitions.auto.candidate import ROUNDS, Config, Effort
from framework.components import TARGET
from framework.metrics import Metric
from framework.models.boosting.losses import loss_for

USUAL_RATE, USUAL_LOAD = 0.05, 2000
HEAVY_LOAD, SAMPLED_LOAD = 100_000, 30_000  # past the first, more rounds on a sample beat a few on all rows
COLUMNS_PER_ROOT = 2.0  # a tree sees so many columns, times the square root of their number
MOST_FINE_COLUMNS = 50  # more get coarser bins
FEWEST_ROWS_FOR_A_GPU = 200_000  # on fewer, workers on the cores get more done than they would by sharing a card
SECONDS_FOR_TORCH = 7.0  # with less for a job, loading it in every process costs more than a network adds
TABM_K, TABM_WIDTH, TABM_STEPS = (4, 8, 16), (96, 128, 192), (600, 900, 1200)  # by size
TABM_RATE_TIMES_EPOCHS = 0.06  # fewer passes need longer strides, and have less time to overfit


@dataclass(frozen=True)
class Table:
    """What the settings follow from. `codes` are numeric columns that may be categories."""

    views: list[str]
    rows: int
    width: int
    outputs: int
    codes: list[str]
    core_seconds: float
    metric: Metric

    @property
    def load(self) -> float:
        """The values to learn from, for each second of a core."""
        return self.rows * self.width * self.outputs / self.core_seconds

    @property
    def sampling(self) -> Config:
        """The key that holds a member to as many rows as the time allows, if that is not all of them."""
        return {"most_rows": int(self.rows * SAMPLED_LOAD / self.load)} if self.load > HEAVY_LOAD else {}

    def boosted(self, library: str, params: dict[str, Any], haste: float = 1.0) -> Config:
        """A lower rate scores a little better and takes longer, so it falls as the budget grows."""
        rate = round(float(np.clip(haste * USUAL_RATE * (self.load / USUAL_LOAD) ** 0.25, 0.01, 0.2)), 3)
        common = {"views": self.views, "learning_rate": rate, "patience": max(round(1.5 / rate), 20)}
        return {TARGET: library, **common, **loss_for(self.metric), "params": params}

    def share_of_columns(self, times_the_usual: float) -> float:
        return round(min(times_the_usual * COLUMNS_PER_ROOT / self.width**0.5, 1.0), 2)

    def bins(self, wanted: int) -> int:
        return wanted if self.width <= MOST_FINE_COLUMNS else max(wanted // 4, 31)


@dataclass(frozen=True)
class Family:
    """Each setting's first value is the usual one. `prior` is the share of the time that it gets on no evidence.

    It is given no feature step that it `passes_over`. A job of its first member takes at least `least_seconds`.
    """

    name: str
    prior: float
    settings: Mapping[str, Sequence[Any]]
    config: Callable[[Table, dict[str, Any]], Config]
    effort: Callable[[Config], Effort] = lambda _: ROUNDS
    passes_over: tuple[str, ...] = ()
    least_seconds: float = 0.0

    @property
    def usual(self) -> dict[str, Any]:
        return {key: values[0] for key, values in self.settings.items()}


def families(table: Table) -> list[Family]:
    return [_lightgbm(table.rows), _catboost(table.rows, bool(table.codes)), _tabm(), _xgboost(table.rows)]


def _lightgbm(rows: int) -> Family:
    def config(table: Table, chosen: dict[str, Any]) -> Config:
        scaled = {"feature_fraction": table.share_of_columns(chosen["feature_fraction"])}
        return table.boosted(
            "lightgbm", chosen | scaled | {"max_bin": table.bins(chosen["max_bin"]), "bagging_freq": 1}
        )

    leaves, least = int(np.clip(rows**0.5 / 6, 6, 96)), int(np.clip(rows / 100, 3, 20))
    settings: dict[str, Sequence[Any]] = {
        "num_leaves": [leaves, 3, 4, max(leaves // 2, 5), 2 * leaves, 4 * leaves],
        "min_data_in_leaf": [least, 2, 5, 2 * least, 4 * least],
        "feature_fraction": [1.0, 0.4, 0.65, 1.6],
        "bagging_fraction": [0.8, 0.6, 1.0],
        "lambda_l2": [2.0, 0.1, 10.0, 40.0],
        "extra_trees": [False, False, True],
        "max_bin": [255, 63, 1023],
        "max_cat_to_onehot": [8, 4, 50],
        "cat_smooth": [30.0, 10.0, 100.0],
    }
    return Family("lightgbm", 0.4, settings, config)


def _xgboost(rows: int) -> Family:
    def config(table: Table, chosen: dict[str, Any]) -> Config:
        scaled = {"colsample_bytree": table.share_of_columns(chosen["colsample_bytree"])}
        place = {"device": "cpu"} if rows < FEWEST_ROWS_FOR_A_GPU else {}
        return table.boosted("xgboost", chosen | scaled | {"max_bin": table.bins(chosen["max_bin"])} | place, haste=1.2)

    depth = int(np.clip(np.log2(rows) / 2 - 2, 3, 10))
    settings: dict[str, Sequence[Any]] = {
        "max_depth": [depth, 2, depth - 1, depth + 1, depth + 3],
        "min_child_weight": [2.0, 0.5, 6.0, 20.0],
        "colsample_bytree": [1.0, 0.4, 0.65, 1.6],
        "colsample_bynode": [1.0, 0.6],
        "subsample": [0.8, 0.6, 1.0],
        "reg_lambda": [2.0, 0.3, 10.0, 40.0],
        "max_bin": [512, 256],
        "max_cat_to_onehot": [8, 50],
    }
    return Family("xgboost", 0.2, settings, config)


def _catboost(rows: int, has_codes: bool) -> Family:
    def config(table: Table, chosen: dict[str, Any]) -> Config:
        params = {key: value for key, value in chosen.items() if key != "codes_as_categories"}
        place = {"task_type": "CPU"} if rows < FEWEST_ROWS_FOR_A_GPU else {}
        codes = {"categorical": table.codes, "keep_numbers": True} if chosen["codes_as_categories"] else {}
        return table.boosted("catboost", params | place, haste=2.5) | codes

    depth = 6 if rows > 3000 else 4
    settings: dict[str, Sequence[Any]] = {
        "depth": [depth, depth - 2, depth - 1, depth + 1, depth + 2],
        "l2_leaf_reg": [3.0, 1.0, 10.0],
        "random_strength": [1.0, 0.2, 3.0],
        "one_hot_max_size": [50, 10, 2],
        "max_ctr_complexity": [2, 1, 4],
        "grow_policy": ["SymmetricTree", "SymmetricTree", "Depthwise"],
        "codes_as_categories": [False, True] if has_codes else [False],
    }
    return Family("catboost", 0.25, settings, config, passes_over=("target_encoding", "count_encoding"))


def _tabm() -> Family:
    def config(table: Table, chosen: dict[str, Any]) -> Config:
        size, batch_size = chosen["size"], 2 ** int(np.clip(round(np.log2(1.5 * table.rows**0.5)), 5, 10))
        epochs = np.clip(TABM_STEPS[size] * batch_size / table.rows, 3, 20) * chosen["length"]
        shape = {"k": TABM_K[size], "width": TABM_WIDTH[size], "embedding_size": 8 if table.width <= 30 else 4}
        rate = round(float(np.clip(TABM_RATE_TIMES_EPOCHS / epochs, 0.003, 0.02)), 4)
        training = {"batch_size": batch_size, "epochs": max(round(float(epochs)), 2), "learning_rate": rate}
        loss = {"loss": "mae"} if loss_for(table.metric).get("loss") == "mae" else {}
        return {TARGET: "tabm", "views": table.views, **shape, **training, **loss, "dropout": chosen["dropout"]}

    def effort(config: Config) -> Effort:
        return Effort("epochs", max(config["epochs"] // 2, 1), config["epochs"])

    settings: dict[str, Sequence[Any]] = {"size": [0, 1, 1, 2], "length": [1.0, 0.5, 2.0], "dropout": [0.1, 0.0, 0.25]}
    return Family("tabm", 0.15, settings, config, effort, ("count_encoding",), SECONDS_FOR_TORCH)
