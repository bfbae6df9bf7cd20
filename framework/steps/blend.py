"""Blends several models' predictions of one target."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np
import pandas as pd
from scipy.special import softmax

from framework.data.kinds.arrays import ArrayKind
from framework.data.task import Predictions, Target, Task
from framework.errors import MedalkitError, listing
from framework.lazy_arrays import read_row
from framework.metrics import RMSE, LogLoss
from framework.metrics.arrays import ArrayMetric
from framework.postprocess import apply_temperature, fit_blend_weights, fit_temperature, to_log_probs
from framework.postprocess.blending import scaled_ranks
from framework.steps.base import Evidence, Postprocessor
from framework.steps.sampling import array_rows_to_fit, blocks, rows_to_fit

Mean = Literal["log", "probability", "rank"]
MOST_WEIGHTS_NAMED = 12


@dataclass(kw_only=True)
class Blend(Postprocessor):
    """A weighted mean of the inputs. A row that some inputs do not cover is blended from the others.

    Past about 4 million predicted values for each input, the fit uses a random sample of the rows. Arrays, such as
    masks, always get the plain mean, and are fitted to the metric.

    Args:
        weights: One number of at least 0 for each input. By default they are fitted to out-of-fold predictions.
        mean: `log`, `probability`, `rank`, or `best` of the first two. By default, `log` for classes only.
        objective: What the weights are fitted to: the `metric`, or the smooth `loss`, which is steadier on few rows.
        calibrate: Whether each input's class probabilities first get a temperature of their own.
        shrinkage: How strongly weights that are fitted to the loss are drawn towards equal ones, from 0 up. About 40
            suits many similar inputs, and it matters less the more rows there are.
    """

    weights: list[float] | None = None
    mean: Literal["log", "probability", "rank", "best"] | None = None
    objective: Literal["metric", "loss"] = "metric"
    calibrate: bool = False
    shrinkage: float = 0.0

    @property
    def causal(self) -> bool:
        return self.mean != "rank"

    def check(self, tasks: Mapping[str, Task]) -> None:
        if self.weights is not None and (min(self.weights, default=0) < 0 or not any(self.weights)):
            raise MedalkitError(f"weights is {self.weights}. Give each input a number of at least 0, and not all 0.")
        if self.shrinkage < 0:
            raise MedalkitError(f"shrinkage={self.shrinkage} must be 0 or more.")
        targets = [target for task in tasks.values() for target in task.targets.values()]
        if targets and not any(self.mean in (None, "best", *target.rules.means) for target in targets):
            self._means(targets[0])

    def fit(self, evidence: Evidence) -> None:
        self.names_ = list(evidence.inputs)
        if len({(item.task, item.target) for item in evidence.inputs.values()}) > 1:
            raise MedalkitError(f"The inputs {listing(self.names_)} predict different targets, so they cannot blend.")
        means, rows = self._means(evidence.target), _Rows(evidence)
        shared = np.flatnonzero(rows.covered.all(axis=1))
        if has_arrays := isinstance(evidence.target.rules, ArrayKind):
            shared = shared[array_rows_to_fit(rows.values(self.names_[0], shared))]
        else:
            shared = shared[rows_to_fit(len(shared), len(evidence.target.columns))]
        sample = evidence.take(rows.positions[self.names_[0]][shared])
        values = {name: rows.values(name, shared) for name in self.names_}
        calibrated = self.names_ if self.calibrate and evidence.target.has_classes else ()
        self.temperatures_ = {name: fit_temperature(to_log_probs(values[name]), sample.truth) for name in calibrated}
        if has_arrays and self.weights is None:
            self.weights_, self.mean_ = _array_weights(sample, list(values.values())), means[0]
            return

        def fitted(mean: Mean) -> tuple[float, np.ndarray, Mean]:
            members = [self._prepared(name, member, mean) for name, member in values.items()]
            weights = np.array(self.weights or self._fitted_weights(sample, members, mean), dtype=float)
            self._check_count(weights, evidence)
            is_judged = len(means) > 1 and len(shared)
            score = sample.metric(sample.truth, _blended(sample, members, weights, mean)) if is_judged else 0.0
            return -score if sample.metric.greater_is_better else score, weights, mean

        _, self.weights_, self.mean_ = min(map(fitted, means), key=lambda fit: fit[0])

    def apply(self, evidence: Evidence) -> Predictions:
        self._check_count(self.weights_, evidence)
        mean: Mean = (
            getattr(self, "mean_", None) or self._means(evidence.target)[0]
        )  # a run of format 1 may not store it
        rows, names, columns = _Rows(evidence), np.array(list(evidence.inputs)), list(evidence.target.columns)
        blended = np.empty(
            (len(rows.ids), len(columns)), dtype=object if isinstance(evidence.target.rules, ArrayKind) else float
        )
        for part, used in rows.by_coverage():
            weights = self.weights_ * used if self.weights_[used].any() else used.astype(float)
            for block in blocks(part, len(columns)) if self.causal else [part]:  # ranks need all rows at once
                members = (self._prepared(name, rows.values(name, block), mean) for name in names[weights > 0])
                blended[block] = _blended(evidence, members, weights[weights > 0], mean)
        return evidence.first.with_table(pd.DataFrame(blended, rows.ids, columns, copy=False))

    def summary(self) -> str:
        shares = pd.Series(self.weights_ / self.weights_.sum(), self.names_).nlargest(MOST_WEIGHTS_NAMED)
        text = ", ".join(f"{name} {shares[name]:.2f}" for name in self.names_ if shares.get(name, 0) >= 0.005)
        return text + " (mean of logs)" * (self.mean == "best" and self.mean_ == "log")

    def _check_count(self, weights: np.ndarray, evidence: Evidence) -> None:
        if len(weights) != len(evidence.inputs):
            raise MedalkitError(f"There are {len(weights)} weights for the inputs {listing(evidence.inputs)}.")

    def _means(self, target: Target) -> list[Mean]:
        """Those to choose from. It refuses a mean that does not suit the target."""
        allowed = cast(tuple[Mean, ...], target.rules.means)
        if self.mean == "best":
            return [mean for mean in ("probability", "log") if mean in allowed] or [allowed[0]]
        if self.mean not in (None, *allowed):
            what = {"log": "classes", "rank": "single numbers"}.get(str(self.mean), "other predictions")
            raise MedalkitError(f"mean={self.mean} blends {what}, but the target is {target.kind}. Leave it out.")
        return [self.mean or allowed[0]]

    def _prepared(self, name: str, values: np.ndarray, mean: Mean) -> np.ndarray:
        if name in getattr(self, "temperatures_", ()):  # a stored hill_climb of format 1 has none
            values = np.exp(apply_temperature(to_log_probs(values), self.temperatures_[name]))
        return to_log_probs(values) if mean == "log" else values

    def _fitted_weights(self, sample: Evidence, members: list[np.ndarray], mean: Mean) -> np.ndarray:
        metric, truth = sample.metric, sample.truth
        # The gradient of the loss leads to the best weights for these metrics, so nothing is left to climb.
        is_loss = type(metric) is LogLoss or (type(metric) is RMSE and truth.shape[1] == 1)
        is_smooth = self.objective == "loss" or (is_loss and mean != "rank" and metric is sample.unbound_metric)
        return fit_blend_weights(
            members,
            sample.target.rules.as_learned(truth),
            None if is_smooth else lambda _, blended: metric(truth, blended),
            greater_is_better=metric.greater_is_better,
            mean=mean,
            shrinkage=self.shrinkage,
        )


class _Rows:
    """The `ids` that any input covers, and by input the `positions` of those in its table, or -1."""

    def __init__(self, evidence: Evidence) -> None:
        self.columns, self.ids = list(evidence.target.columns), evidence.first.table.index
        self.tables = {name: item.table for name, item in evidence.inputs.items()}
        if all(table.index.equals(self.ids) for table in self.tables.values()):  # which saves a search for each input
            self.positions = dict.fromkeys(self.tables, np.arange(len(self.ids)))
        else:
            ids = evidence.tasks[evidence.first.task].ids
            found = {name: table.index.get_indexer(ids) for name, table in self.tables.items()}
            is_covered = np.max(list(found.values()), axis=0) >= 0
            self.ids, self.positions = ids[is_covered], {name: places[is_covered] for name, places in found.items()}
        self.covered = np.array([places >= 0 for places in self.positions.values()]).T

    def values(self, name: str, rows: np.ndarray) -> np.ndarray:
        table, places = self.tables[name], self.positions[name][rows]
        values = (table if list(table.columns) == self.columns else table[self.columns]).to_numpy()
        return values if len(places) == len(values) and (np.diff(places) == 1).all() else values[places]

    def by_coverage(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The rows that the same inputs cover, with (inputs,) which those are."""
        left = np.arange(len(self.ids))
        while len(left):
            used = self.covered[left[0]]
            is_alike = np.ones(len(left), dtype=bool) if self.covered.all() else (self.covered[left] == used).all(1)
            yield left[is_alike], used
            left = left[~is_alike]


def _blended(evidence: Evidence, members: Iterable[np.ndarray], weights: np.ndarray, mean: Mean) -> np.ndarray:
    total: Any = 0
    for member, share in zip(members, weights / weights.sum(), strict=True):
        total += share * (scaled_ranks(member) if mean == "rank" else member)
    if mean == "log":
        return softmax(total, axis=1)
    return total / total.sum(axis=1, keepdims=True) if evidence.target.has_classes else total


def _array_weights(sample: Evidence, members: list[np.ndarray]) -> np.ndarray:
    """Climbs the metric from equal weights. The sample's arrays are in memory meanwhile, end to end."""
    if not len(sample.task):
        return np.ones(len(members))
    metric, truth = cast(ArrayMetric, sample.metric), list(map(read_row, sample.truth))
    shapes = [read_row(row).shape for row in np.sum(members, axis=0)]  # the sum refuses arrays that differ in shape
    ends = np.cumsum([math.prod(shape) for shape in shapes])[:-1]
    flat = [np.concatenate([read_row(row).ravel() for row in member], dtype=np.float32) for member in members]

    def score(_: np.ndarray, blended: np.ndarray) -> float:
        arrays = map(np.reshape, np.split(blended, ends), shapes)
        return metric.of_rows(np.array(list(map(metric.of_row, truth, arrays)), dtype=float))

    # The truth need not have the predictions' shape. With the plain mean in its place, ties go to equal weights.
    even = np.mean(flat, axis=0)
    return fit_blend_weights(flat, even, score, greater_is_better=metric.greater_is_better, mean="probability")
