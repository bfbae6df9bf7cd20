"""Any scikit-learn estimator or pipeline as a member."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import joblib
import numpy as np
import pandas as pd
import scipy.sparse
from scipy.special import softmax
from sklearn.base import OneToOneFeatureMixin, clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from framework.data.task import Target, Task, prediction_table
from framework.errors import MedalkitError
from framework.models.bounds import Bounds, numbers_of
from framework.models.estimator_files import load_estimators, save_estimators, save_if_loadable
from framework.models.member import Context, Member
from framework.models.tabular import TableEncoding, check_flat, gather, row_weights
from framework.trust import package_of

SMALL_MATRIX = 5_000_000
ROWS_FOR_IMPORTANCES = 1000
MODELS_FILE, ROWS_FILE = "models.skops", "rows.skops"
FOUNDATION_PACKAGES = ("tabicl", "tabpfn")
FOUNDATION_BATCH = 5000  # each batch attends to all training rows again, so small ones waste time
STORABLE_PACKAGES = ("catboost", "lightgbm", "sklearn", "skrub", "xgboost")


@dataclass(kw_only=True)
class Estimator(Member):
    """A scikit-learn estimator, or a list of steps that ends in one.

    Args:
        estimator: A classifier or a regressor, or a list of transformers that ends in one.
        views: The views that it reads, by default all. Beside a sparse view, the others are standardised.
        target: The target that it learns, by default the main one.
        inputs: "numbers" makes categories one-hot, and fills gaps unless it handles them. "frame" hands it the table.
            By default only TabPFN and TabICL get the table.
        class_weight: "balanced" gives every class the same total weight.
        floor: What is added to every probability, so that none is 0.
        bound_inputs: Pull in numbers that lie far beyond the training rows', so that one cannot make a wild answer.
        store: What a run keeps: the fitted "model", or its training "rows", on which it is fitted again when loaded.
            By default the rows of TabPFN, TabICL and any estimator from elsewhere that cannot be stored safely.
        batch_size: The most rows that it predicts at once. By default 5,000 for TabPFN and TabICL, and otherwise all.
    """

    estimator: Any
    views: Sequence[str] | None = None
    target: str | None = None
    inputs: Literal["numbers", "frame"] | None = None
    class_weight: Literal["balanced"] | None = None
    floor: float = 0.0
    bound_inputs: bool = True
    store: Literal["model", "rows"] | None = None
    batch_size: int | None = None

    limits_ = None  # as in a run of format 1

    @property
    def template(self) -> Any:
        return make_pipeline(*self.estimator) if isinstance(self.estimator, list) else self.estimator

    @property
    def _fills_gaps(self) -> bool:
        return not get_tags(self.template).input_tags.allow_nan

    @property
    def _is_foundation(self) -> bool:
        return is_foundation_model(_final_step(self.template)[1])

    @property
    def _reads_frame(self) -> bool:
        return self.inputs == "frame" if self.inputs else self._is_foundation

    @property
    def _stores(self) -> str | None:
        """None if only trying will tell."""
        if self.store or self._is_foundation:
            return self.store or "rows"
        return "model" if all(package_of(type(part)) in STORABLE_PACKAGES for part in _parts(self.template)) else None

    def check(self, task: Task) -> None:
        if self.batch_size is not None and self.batch_size < 1:
            raise MedalkitError(f"batch_size={self.batch_size} must be 1 or more.")
        target, final = task.target(self.target or task.main_target), _final_step(self.template)[1]
        target.rules.check_objective(("multiclass", "binary", "regression"), "A scikit-learn estimator")
        check_flat(task, _dense(task, self.view_names(task)))
        if not (is_regressor if target.rules.objective == "regression" else is_classifier)(final):
            raise MedalkitError(
                f"{type(final).__name__} cannot predict a {target.kind} target. Choose another estimator."
            )
        if (task.weight or self.class_weight) and not has_fit_parameter(final, "sample_weight"):
            raise MedalkitError(
                f"{type(final).__name__} takes no sample weights. Drop them, or choose another estimator."
            )
        for part in _parts(self.template):
            if hasattr(part, "_parameter_constraints"):
                part._validate_params()

    def fit(self, task: Task, context: Context) -> None:
        self.target_, self.views_ = self.target or task.main_target, list(self.view_names(task))
        target = task.target(self.target_)
        truth = target.rules.as_learned(task.truth(self.target_))
        self.classes_ = np.unique(truth) if target.has_classes else np.arange(2)
        self.unseen_ = 0.1 / len(task)  # the probability of a class that the fold lacks
        features, weights = self._features(task, fit=True), row_weights(task, target, truth, self.class_weight)
        final = _final_step(self.template)[1]
        if target.has_classes:
            columns = [np.searchsorted(self.classes_, truth)]  # XGBoost refuses a gap in the numbering
        elif is_regressor(final) and truth.shape[1] > 1 and get_tags(final).target_tags.multi_output:
            columns = [truth]
        else:
            columns = list(truth.T)
        # A copy, since an estimator may change what it is given.
        self.rows = None if self._stores == "model" else copy.deepcopy([features, columns, weights, context.seed])
        self._train(self.template, features, columns, weights, context)
        is_named = not self._reads_frame and not scipy.sparse.issparse(features)
        sample = features[:: math.ceil(len(task) / ROWS_FOR_IMPORTANCES)] if is_named else None
        self.column_importances = sum(_importances(model, sample) for model in self.models) if is_named else 0

    def _train(self, template: Any, features: Any, columns: list[np.ndarray], weights: Any, context: Context) -> None:
        prefix, final = _final_step(template)
        self.models = []
        for column in columns:
            if is_classifier(final) and np.ptp(column) == 0:  # most classifiers refuse a single class
                self.models.append(DummyClassifier().fit(features, column))
                continue
            model = clone(template)
            unseeded = [
                key for key, value in model.get_params().items() if key.endswith("random_state") and value is None
            ]
            model.set_params(**dict.fromkeys(unseeded, context.seed))
            # NumPy and SciPy each have a BLAS thread pool, and on small products the two mostly wait for each other.
            with threadpool_limits(1 if math.prod(features.shape) < SMALL_MATRIX else None, "blas"):
                model.fit(features, column, **({} if weights is None else {f"{prefix}sample_weight": weights}))
            self.models.append(model)
            context.progress(len(self.models) / len(columns))

    def importances(self) -> pd.Series:
        """By feature name, just after fitting: the estimator's own, or its coefficients times their columns' spread."""
        if np.ndim(self.column_importances) == 0:
            return pd.Series(dtype=float)
        names = self.encoding.one_hot_origins(self._fills_gaps)
        return pd.Series(self.column_importances, names).groupby(level=0, sort=False).sum()

    def predict(self, task: Task, context: Context) -> dict[str, pd.DataFrame]:
        features, target = self._features(task), task.target(self.target_)
        size = self.batch_size or (FOUNDATION_BATCH if self._is_foundation else len(task))
        starts = range(0, len(task), size) if len(task) > size else ()
        batches = (features[start : start + size] for start in starts) if starts else [features]
        with joblib.parallel_config("sequential"):  # a forest's threads add up their trees in no fixed order
            values = np.vstack([self._values(batch, target) for batch in batches])
        return {self.target_: prediction_table(task, self.target_, values)}

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.encoding.save(folder / "encoding")
        if self.rows is None:
            save_estimators(folder / MODELS_FILE, self.models)
        elif self._stores == "rows" or not save_if_loadable(folder / MODELS_FILE, self.models, _parts(self.template)):
            save_estimators(folder / ROWS_FILE, self.rows)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.encoding = TableEncoding()
        self.encoding.load(folder / "encoding")
        self.rows = load_estimators(folder / ROWS_FILE, []) if (folder / ROWS_FILE).exists() else None
        if self.rows is None:
            self.models = load_estimators(folder / MODELS_FILE, _parts(self.template))
            return
        template = clone(self.template)
        for part in _parts(template):
            if isinstance(part, Pipeline):
                part.memory = None  # a cache is read with pickle, and the run may be a stranger's
        features, columns, weights, seed = copy.deepcopy(self.rows)
        self._train(template, features, columns, weights, Context(seed=seed))

    def _features(self, task: Task, fit: bool = False) -> Any:
        dense = _dense(task, self.views_)
        frame = gather(task, dense)
        if fit and self.bound_inputs:
            self.limits_ = Bounds.fit(numbers_of(frame)).limits
        if self.limits_ is not None:
            frame = Bounds(self.limits_).apply_to_frame(frame)
        if fit:
            self.encoding = TableEncoding().fit(frame)
        if self._reads_frame:
            return frame
        if dense == self.views_:
            return self.encoding.one_hot(frame, fill=self._fills_gaps)
        numbers = self.encoding.one_hot(frame)
        if fit:  # to a typical length of 1, as a row of TF-IDF has
            self.mean_, self.scale_ = numbers.mean(axis=0), numbers.std(axis=0).clip(min=1e-9) * numbers.shape[1] ** 0.5
        sparse = [task.view(name).read() for name in self.views_ if name not in dense]
        return scipy.sparse.hstack([*sparse, (numbers - self.mean_) / self.scale_], format="csr")

    def _values(self, features: Any, target: Target) -> np.ndarray:
        """(n, columns)"""
        if target.has_classes:
            return self._probabilities(self.models[0], features, len(target.columns))
        if target.rules.objective == "binary":
            return np.column_stack([self._probabilities(model, features, 2)[:, 1] for model in self.models])
        return np.column_stack([model.predict(features) for model in self.models])

    def _probabilities(self, model: Any, features: Any, classes: int) -> np.ndarray:
        """(n, classes)"""
        if hasattr(model, "predict_proba"):
            known = model.predict_proba(features)
        else:
            scores = model.decision_function(features)
            known = softmax(np.column_stack([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores, axis=1)
        probabilities = np.full((len(known), classes), self.unseen_)
        probabilities[:, self.classes_[model.classes_]] = known + self.floor
        return probabilities / probabilities.sum(axis=1, keepdims=True)


def is_foundation_model(estimator: Any) -> bool:
    """Whether it is a pretrained model that reads raw tables, and whose `fit` only remembers the rows."""
    return any(package_of(base) in FOUNDATION_PACKAGES for base in type(estimator).__mro__)


def _importances(model: Any, sample: Any) -> Any:
    """(columns,), or 0 if the model has none or its pipeline mixes the columns."""
    *earlier, final = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    if not all(isinstance(step, OneToOneFeatureMixin) for step in earlier):
        return 0
    if not hasattr(final, "coef_"):
        with np.errstate(invalid="ignore"):  # trees without a split divide 0 by 0
            return np.nan_to_num(getattr(final, "feature_importances_", 0))
    spread = np.nan_to_num((model[:-1].transform(sample) if earlier else sample).std(axis=0))
    return np.abs(np.atleast_2d(final.coef_)).sum(axis=0) * spread


def _dense(task: Task, views: Sequence[str]) -> list[str]:
    return [name for name in views if name not in task.views or task.views[name].kind != "sparse"]


def _final_step(model: Any, prefix: str = "") -> tuple[str, Any]:
    """The estimator that a pipeline ends in, and the prefix that routes a fit parameter to it."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return _final_step(last, f"{prefix}{name}__")
    return prefix, model


def _parts(model: Any) -> Iterator[Any]:
    yield model
    yield from (part for part in model.get_params().values() if hasattr(part, "get_params"))
