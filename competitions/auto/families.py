"""The kinds of model that are tried on a table, each with its usual settings and those that the search draws from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from competitions.auto.candidate import ROUNDS, Config, Effort
from competitions.auto.tabm_settings import tabm_settings
from framework.components import TARGET
from framework.metrics import Metric
from framework.models.boosting.losses import loss_for

USUAL_RATE, USUAL_LOAD = 0.04, 2000  # a load is the table's values for each second of a core
SECONDS_FOR_TORCH = 40.0  # with less time left, loading it in every process costs more than a network adds
FEWEST_ROWS_FOR_A_GPU = 200_000  # on fewer, workers on the cores get more done than they would by sharing a card


@dataclass(frozen=True)
class Family:
    """Each setting's first value is the usual one. `prior` is the share of the time that it gets on no evidence.

    It takes encodings of categories unless it makes its own. Its first member costs `seconds_to_start` in any case.
    """

    name: str
    prior: float
    settings: Mapping[str, Sequence[Any]]
    config: Callable[[dict[str, Any]], Config]
    effort: Callable[[Config], Effort] = lambda _: ROUNDS
    takes_encodings: bool = True
    seconds_to_start: float = 0.0

    @property
    def usual(self) -> dict[str, Any]:
        return {key: values[0] for key, values in self.settings.items()}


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
        return self.rows * self.width * self.outputs / self.core_seconds

    def boosted(self, library: str, params: dict[str, Any], haste: float = 1.0) -> Config:
        """A lower rate scores a little better and takes longer, so it falls as the budget grows."""
        rate = round(float(np.clip(haste * USUAL_RATE * (self.load / USUAL_LOAD) ** 0.3, 0.01, 0.2)), 3)
        common = {"views": self.views, "learning_rate": rate, "patience": max(round(2 / rate), 30)}
        return {TARGET: library, **common, **loss_for(self.metric), "params": params}


def families(table: Table) -> Iterator[Family]:
    yield from (_lightgbm(table), _catboost(table), _tabm(table), _xgboost(table))


def _shares_of_columns(table: Table) -> list[float]:
    if table.width < 20:
        return [0.6, 0.25, 0.4, 0.8, 1.0]
    return [0.4, 0.15, 0.25, 0.7] if table.width < 150 else [0.15, 0.05, 0.3]


def _lightgbm(table: Table) -> Family:
    leaves, least = int(np.clip(table.rows**0.5 / 6, 6, 255)), int(np.clip(table.rows / 100, 3, 20))
    settings = {
        "num_leaves": [leaves, 3, 4, max(leaves // 2, 5), 2 * leaves, 4 * leaves],
        "min_data_in_leaf": [least, 2, 5, 2 * least, 4 * least],
        "feature_fraction": _shares_of_columns(table),
        "bagging_fraction": [0.8, 0.6, 1.0],
        "lambda_l2": [2.0, 0.1, 10.0, 40.0],
        "extra_trees": [False, False, True],
        "max_bin": [255, 63, 1023] if table.width < 150 else [63, 255],
        "max_cat_to_onehot": [8, 4, 50],
        "cat_smooth": [30.0, 10.0, 100.0],
    }
    return Family("lightgbm", 0.3, settings, lambda chosen: table.boosted("lightgbm", chosen | {"bagging_freq": 1}))


def _xgboost(table: Table) -> Family:
    depth = int(np.clip(np.log2(table.rows) / 2 - 2, 3, 10))
    settings = {
        "max_depth": [depth, 2, depth - 1, depth + 1, depth + 3],
        "min_child_weight": [2.0, 0.5, 6.0, 20.0],
        "colsample_bytree": _shares_of_columns(table),
        "colsample_bynode": [1.0, 0.6],
        "subsample": [0.8, 0.6, 1.0],
        "reg_lambda": [2.0, 0.3, 10.0, 40.0],
        "max_bin": [512, 256] if table.width < 150 else [64],
        "max_cat_to_onehot": [8, 50],
    }
    place = {"device": "cpu"} if table.rows < FEWEST_ROWS_FOR_A_GPU else {}
    return Family("xgboost", 0.15, settings, lambda chosen: table.boosted("xgboost", chosen | place, haste=1.2))


def _catboost(table: Table) -> Family:
    depth = 6 if table.rows > 3000 else 4
    settings = {
        "depth": [depth, depth - 2, depth - 1, depth + 1, depth + 2],
        "l2_leaf_reg": [3.0, 1.0, 10.0],
        "random_strength": [1.0, 0.2, 3.0],
        "one_hot_max_size": [50, 10, 2],
        "max_ctr_complexity": [2, 1, 4],
        "grow_policy": ["SymmetricTree", "SymmetricTree", "Depthwise"],
        "codes_as_categories": [True, True, False] if table.codes else [False],
    }
    place = {"task_type": "CPU"} if table.rows < FEWEST_ROWS_FOR_A_GPU else {}

    def config(chosen: dict[str, Any]) -> Config:
        params = {key: value for key, value in chosen.items() if key != "codes_as_categories"}
        codes = {"categorical": table.codes} if chosen["codes_as_categories"] else {}
        return table.boosted("catboost", params | place, haste=2.0) | codes

    return Family("catboost", 0.3, settings, config, takes_encodings=False)


def _tabm(table: Table) -> Family:
    def config(chosen: dict[str, Any]) -> Config:
        settings = tabm_settings(table.rows, table.width, chosen["size"])
        loss = {"loss": "mae"} if loss_for(table.metric).get("loss") == "mae" else {}
        epochs = max(round(settings["epochs"] * chosen["length"]), 2)
        return {
            TARGET: "tabm",
            "views": table.views,
            **settings,
            **loss,
            "epochs": epochs,
            "dropout": chosen["dropout"],
        }

    def effort(config: Config) -> Effort:
        return Effort("epochs", max(config["epochs"] // 3, 1), config["epochs"])

    settings = {"size": [0, 1, 1, 2], "length": [1.0, 0.5, 2.0], "dropout": [0.1, 0.0, 0.25]}
    return Family("tabm", 0.25, settings, config, effort, takes_encodings=False, seconds_to_start=SECONDS_FOR_TORCH)
