"""The members that are worth trying, cheap and strong ones first."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from competitions.auto.appearance import TILT
from competitions.auto.candidate import ROUNDS, Candidate, Config, Effort
from competitions.auto.folding import FEW_ROWS_PER_CLASS
from competitions.auto.representations import Representations
from competitions.auto.timing import width_of
from framework.components import TARGET
from framework.data.task import Task
from framework.features.tfidf import TfIdf
from framework.metrics import Metric
from framework.models.boosting.losses import loss_for

FEWEST_ROWS_FOR_TREES, MOST_SEARCHED_OUTPUTS, MOST_SEARCHED_COLUMNS = 60, 30, 3000
MOST_ROWS_FOR_KERNELS = 20_000
MOST_ROWS_FOR_LEAVE_ONE_OUT = 2000
MOST_FOREST_VALUES = 3e7
MOST_CLASSES_FOR_PAIRS = 100  # an SVM has a model for each pair
MOST_TERM_WEIGHTS = 3e7
HEAVY_WORK = 5e7  # rows x features x outputs, past which the usual first member may outlast a short budget
FEATURES_PER_ROW_HANDLED = 60  # what a row costs, in features, even if it has none
SHARE_BESIDE_A_SEARCH = 0.2  # on a table alone, these members only add variety
FEW_OUTPUTS, FEW_FEATURES = 10, 500
SECONDS_PER_TREE_ROW = 2e-8  # on a fast machine


def sklearn(path: str, **settings: Any) -> Config:
    return {TARGET: f"sklearn.{path}", **settings}


SCALER = sklearn("preprocessing.StandardScaler")


class Candidates:
    def __init__(self, task: Task, representations: Representations, metric: Metric) -> None:
        self.task, self.views, self.metric = task, representations, metric
        self.target = task.targets[task.main_target]
        self.is_regression, self.outputs = self.target.rules.objective == "regression", len(self.target.columns)
        self.is_few_shot = self.target.has_classes and len(task) / self.outputs < FEW_ROWS_PER_CLASS

    @cached_property
    def searched_views(self) -> list[str]:
        """Those of a table that trees suit, on which the search tries its own members. Else none."""
        views = self.views.families.get("table", [])
        has_columns = any(self.task.view(view).kind == "table" for view in views)
        if not has_columns or self.is_few_shot or len(self.task) < FEWEST_ROWS_FOR_TREES:
            return []
        is_usual = self.target.rules.objective and self.outputs <= MOST_SEARCHED_OUTPUTS
        return views if is_usual and width_of(self.task, views) <= MOST_SEARCHED_COLUMNS else []

    @property
    def is_table_alone(self) -> bool:
        return bool(self.searched_views) and self.views.families.keys() == {"table"} and not self.views.terms

    def ranked(self) -> list[Candidate]:
        found = sorted([*self._dense(), *self._text(), *self._networks()], key=lambda item: item.rank)
        found = [*self._quick(found[0]), *found] if found and not self.is_table_alone else found
        extra = {"log_target": True} if self.metric.log_scale else {}
        found = [replace(item, share=SHARE_BESIDE_A_SEARCH) for item in found] if self.is_table_alone else found
        return [replace(item, config=item.config | extra) for item in found]

    def _quick(self, first: Candidate) -> Iterator[Candidate]:
        """The first member trains whatever the time. If it could be slow, one that makes few passes goes before it."""
        views = first.config.get("views") or next(iter(self.views.families.values()), None)
        if not views:
            return
        width = width_of(self.task, views)
        outputs = 1 if self.target.rules.has_positive_class else self.outputs
        is_heavy = len(self.task) * (width + FEATURES_PER_ROW_HANDLED) * outputs > HEAVY_WORK
        if not is_heavy and "encoders" not in first.config:
            return
        if terms := [view for view in views if view in self.views.terms][:1]:
            bayes = sklearn("naive_bayes.MultinomialNB", alpha=0.1)
            model = sklearn("linear_model.Ridge", alpha=2.0, max_iter=20) if self.is_regression else bayes
            config = self._estimator(terms, model) | {"features": [self._tfidf(terms[0])]}
        elif self.target.has_classes and self.outputs > FEW_OUTPUTS and not self.task.weight:
            # It needs only each class's mean, where other linear models hold several tables of rows x classes.
            fewer = [sklearn("decomposition.PCA", n_components=min(FEW_FEATURES // 4, len(self.task) // 4))]
            lda = sklearn("discriminant_analysis.LinearDiscriminantAnalysis")
            config = self._estimator(views, SCALER, *fewer * (width > FEW_FEATURES), lda)
        else:
            solver = {"solver": "lsqr", "max_iter": 20} if width > FEW_FEATURES else {}
            kind = "Ridge" if self.is_regression else "RidgeClassifier"
            config = self._estimator(views, SCALER, sklearn(f"linear_model.{kind}", alpha=float(width), **solver))
        yield Candidate("quick", first.rank, config)

    def _dense(self) -> Iterator[Candidate]:
        families = dict(self.views.families)
        joined = [view for name, views in families.items() if not name.endswith("_pixels") for view in views]
        if len([name for name in families if not name.endswith("_pixels")]) > 1:
            families = {"all": joined} | families
        has_better = bool(self.views.images or self.views.terms)
        for number, (name, views) in enumerate(families.items()):
            delay = 3 if name.endswith("_pixels") else (1.5 if number and "all" in families else 0.5 * has_better)
            yield from (replace(item, rank=item.rank + delay) for item in self._tabular(name, views))
        for view in self.views.kernels:
            yield Candidate(f"{view}_linear", 0.5, self._estimator([view], SCALER, self._ridge()))
        if self.task.groups is not None and np.median(np.unique(self.task.groups, return_counts=True)[1]) >= 8:
            yield from self._relative_to_group()

    def _tabular(self, name: str, views: list[str]) -> Iterator[Candidate]:
        rows, width = len(self.task), width_of(self.task, views)
        is_learned = all(view.endswith("_embedding") for view in views)
        linear = self._linear(1.0 if self.is_few_shot or width < 100 else 10.0)
        yield Candidate(f"{name}_linear", 0, self._estimator(views, SCALER, linear))
        if lda := self._lda(width):
            yield Candidate(f"{name}_lda", 0.1 if self.is_few_shot else 1.2, self._estimator(views, SCALER, lda))
        is_searched = views == self.searched_views
        if not self.is_few_shot and rows >= FEWEST_ROWS_FOR_TREES and not is_searched:
            # On many rows nothing matches it, and there may be time for little else.
            rank, share = (2.2, 0.5) if is_learned else (-0.5, 0.8) if rows > MOST_ROWS_FOR_KERNELS else (0.2, 0.5)
            yield replace(self._boosted(f"{name}_boosting", rank, self._boosting(views, deep=True)), share=share)
            yield self._boosted(f"{name}_stumps", 2 + 2 * is_learned, self._boosting(views, deep=False))
        if not is_learned and not (self.is_few_shot and self.outputs > 30):
            yield Candidate(f"{name}_forest", 1 + 2 * self.is_few_shot, self._forest(views, width))
        if rows <= MOST_ROWS_FOR_KERNELS and self.outputs <= MOST_CLASSES_FOR_PAIRS and not self.is_few_shot:
            yield Candidate(f"{name}_svm", 1.1, self._estimator(views, SCALER, self._svm()), growth=2.1)
        if rows >= 500 and not name.endswith("_pixels") and not is_searched:
            widths = [256, 128] if len(views) == 1 else [128]
            encoders = {view: {TARGET: "mlp", "widths": widths, "dropout": 0.2} for view in views}
            network = self._network(encoders, learning_rate=3e-3, batch_size=64 if rows < 5000 else 256)
            yield Candidate(f"{name}_mlp", 3.5, network, Effort("epochs", 4, 30 if rows < 20_000 else 12))

    def _relative_to_group(self) -> Iterator[Candidate]:
        vectors = [views[0] for name, views in self.views.families.items() if name in self.views.signals]
        for view in vectors + self.views.kernels:
            scaled = {"features": [{TARGET: "group_scaling", "view": view, "output": "relative"}]}
            linear = self._estimator(["relative"], self._linear(20.0) if view in vectors else self._ridge())
            yield Candidate(f"{view}_in_group_linear", 0.6, linear | scaled)
            if view not in vectors:
                continue
            width = self.task.view(view).shape[0]
            yield Candidate(f"{view}_in_group_forest", 0.7, self._forest([view, "relative"], 2 * width) | scaled)
            if lda := self._lda(width):
                yield Candidate(f"{view}_in_group_lda", 0.7, self._estimator(["relative"], lda) | scaled)

    def _text(self) -> Iterator[Candidate]:
        if not (terms := self.views.terms):
            return
        dense = self.views.families.get("table", [])
        tfidf = [self._tfidf(view) for view in terms]
        if self.is_regression:
            linear = sklearn("linear_model.Ridge", alpha=2.0)
        else:
            linear = sklearn("svm.LinearSVC", C=0.3, tol=1e-2)
        yield Candidate("text_linear", -1, self._estimator(terms + dense, linear) | {"features": tfidf}, share=0.8)
        if not self.is_regression:
            bayes = sklearn("naive_bayes.MultinomialNB", alpha=0.03)
            for view, step in zip(terms, tfidf, strict=True):
                yield Candidate(f"{view}_bayes", 0.1, self._estimator([view], bayes) | {"features": [step]})
            logistic = sklearn("linear_model.LogisticRegression", alpha=0.1, max_iter=100, tol=1e-3)
            yield Candidate(
                "text_logistic", 1.3, self._estimator(terms[:1] + dense, logistic) | {"features": tfidf[:1]}
            )
        if dense and not self.is_few_shot:
            common = {"features": [tfidf[0] | {"most": 200, "dense": True}]}
            yield self._boosted("text_boosting", 1, self._boosting([terms[0], *dense], deep=True) | common)

    def _tfidf(self, view: str) -> Config:
        """A linear model has a weight for each term and output, so many outputs leave room for fewer terms."""
        return {TARGET: "tfidf", "view": view, "most": min(int(MOST_TERM_WEIGHTS / self.outputs), TfIdf.most)}

    def _boosted(self, name: str, rank: float, config: Config) -> Candidate:
        """Each round grows a tree for every output."""
        least = SECONDS_PER_TREE_ROW * ROUNDS.least * self.outputs * len(self.task) / 2
        return Candidate(name, rank, config, ROUNDS, least_seconds=least)

    def _networks(self) -> Iterator[Candidate]:
        for view, allowed in self.views.images.items():
            side = min(self.task.view(view).shape[1:])
            stride = 2 if side > 32 else 1
            cnn = {TARGET: "small_cnn", "widths": [16, 32, 64][: int(math.log2(side / stride))], "stem_stride": stride}
            flips = [
                {TARGET: name}
                for name, is_allowed in (("mirror", allowed.mirror), ("rotate90", allowed.turn))
                if is_allowed
            ]
            augment = [*flips, {TARGET: "affine", "degrees": 45 if allowed.turn else TILT * allowed.tilt}]
            network = self._network({view: cnn}, augment=augment, tta=flips, learning_rate=5e-3)
            yield Candidate(f"{view}_cnn", 4 if self.is_few_shot else 1.6, network, Effort("epochs", 3, 30), share=0.75)
        for view in self.views.signals:
            if self.task.view(view).kind == "sequence":
                encoder = {TARGET: "stems", "stem": [[48, 5]], "merge": [[64, 7]]}
                augment = [{TARGET: "window_slice", "share": 0.8}, {TARGET: "scale", "sigma": 0.1}]
                network = self._network({view: encoder}, augment=augment, learning_rate=5e-3, batch_size=32)
                yield Candidate(
                    f"{view}_cnn", 2.5, network | {TARGET: "sequence_network"}, Effort("epochs", 6, 40), share=0.75
                )
            elif self.task.view(view).shape[-1] >= 32:
                network = self._network({view: {TARGET: "small_cnn", "widths": [16, 32, 64], "kernel": 7}})
                yield Candidate(f"{view}_cnn", 4, network | {"learning_rate": 3e-3}, Effort("epochs", 6, 30))

    def _estimator(self, views: list[str], *steps: Config) -> Config:
        return {TARGET: "sklearn", "views": views, "estimator": list(steps)}

    def _linear(self, penalty: float) -> Config:
        if self.is_regression:
            return sklearn("linear_model.RidgeCV", alphas=[0.01, 0.1, 1.0, 10.0, 100.0, 1000.0, 10_000.0])
        return sklearn("linear_model.LogisticRegression", alpha=penalty, max_iter=300, tol=3e-4)

    def _lda(self, width: int) -> Config | None:
        """The fewer rows there are for each feature, the more its covariance is shrunk."""
        if self.target.rules.objective != "multiclass" or not 16 <= width <= 1500:
            return None
        shrinkage = round(min(max(width / len(self.task), 0.05), 0.5), 2)
        return sklearn("discriminant_analysis.LinearDiscriminantAnalysis", solver="lsqr", shrinkage=shrinkage)

    def _ridge(self) -> Config:
        """For thousands of features: one solve, however many classes there are."""
        kind = "Ridge" if self.is_regression else "RidgeClassifier"
        if len(self.task) > MOST_ROWS_FOR_LEAVE_ONE_OUT:
            return sklearn(f"linear_model.{kind}", alpha=3000.0)
        return sklearn(f"linear_model.{kind}CV", alphas=[10.0, 100.0, 1000.0, 3000.0, 10_000.0, 30_000.0])

    def _svm(self) -> Config:
        if not self.is_regression:
            return sklearn("svm.SVC", C=3.0)
        return sklearn("compose.TransformedTargetRegressor", regressor=sklearn("svm.SVR"), transformer=SCALER)

    def _forest(self, views: list[str], width: int) -> Config:
        rows = len(self.task)
        trees = 300 if rows < 5000 and not self.is_table_alone else 100
        leaf = max(
            math.ceil(2 * trees * rows * (self.outputs + 8) / MOST_FOREST_VALUES), 2 if self.is_regression else 1
        )
        kind, features = ("Regressor", 0.4 if width < 200 else 0.1) if self.is_regression else ("Classifier", "sqrt")
        forest = sklearn(f"ensemble.ExtraTrees{kind}", n_estimators=trees, min_samples_leaf=leaf, n_jobs=-1)
        return self._estimator(views, forest | {"max_features": features}) | {"floor": 1 / trees / self.outputs}

    def _boosting(self, views: list[str], deep: bool) -> Config:
        rows, width = len(self.task), sum(math.prod(self.task.view(view).shape) for view in views)
        params = {
            "num_leaves": int(np.clip(rows**0.5 / 3, 8, 127)) if deep else 4,
            "min_data_in_leaf": int(np.clip(rows / 50, 3, 30)),
            "feature_fraction": 0.8 if width < 20 else 0.5 if width < 150 else 0.2,
            "bagging_fraction": 0.8,
            "bagging_freq": 1,
            "lambda_l2": 1.0,
            "max_bin": 255 if width < 150 else 63,
        }
        rate = 0.04 if deep else 0.08
        settings = {"views": views, "learning_rate": rate, "patience": 50, **loss_for(self.metric)}
        return {TARGET: "lightgbm", **settings, "params": params}

    def _network(self, encoders: Config, **settings: Any) -> Config:
        return {TARGET: "network", "encoders": encoders, "schedule": "one_cycle", **settings}
