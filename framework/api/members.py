"""The user's members as configs, each reading the views that suit it."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from framework.api.describing import Describer
from framework.components import TARGET, Config, build, locate_class, parameters, walk
from framework.errors import MedalkitError
from framework.experiment.experiment import Experiment
from framework.features.step import FeatureStep
from framework.models.estimators import is_foundation_model
from framework.models.member import Member
from framework.trust import package_of

FRAME = "frame"  # the view with all the user's columns, for code that knows them by name
MOST_DENSE_TERMS = 200


def by_name(members: Any) -> dict[str, Any]:
    """A lone member, or a list of them, is named after its class."""
    if isinstance(members, Mapping) and TARGET not in members:
        return dict(members)
    named: dict[str, Any] = {}
    for member in members if isinstance(members, list | tuple) else [members]:
        last = member[TARGET] if isinstance(member, Mapping) else member[-1] if isinstance(member, Pipeline) else member
        name = last.rpartition(".")[2] if isinstance(last, str) else type(last).__name__.lower()
        named[f"{name}_{len(named) + 1}" if name in named else name] = member
    return named


def implied_kind(members: Mapping[str, Any]) -> str | None:
    """Whole numbers may be classes or amounts. Estimators that all agree leave no doubt."""
    estimators = [member for member in members.values() if hasattr(member, "__sklearn_tags__")]
    for kind, suits in (("regression", is_regressor), ("multiclass", is_classifier)):
        if estimators and all(map(suits, estimators)):
            return kind
    return None


def describe_member(member: Any, features: Sequence[Any], numbered: set[str], describer: Describer, where: str) -> Any:
    """The shared `features` go before its own. `numbered` are the columns whose names are whole numbers."""
    if isinstance(member, str):
        member = {TARGET: member}
    elif isinstance(member, Member):
        member = describer.describe(member, where)
    elif isinstance(member, list) or (hasattr(member, "fit") and not isinstance(member, type)):
        member = {"estimator": member}
    if not isinstance(member, Mapping) or not {TARGET, "estimator"} & member.keys():
        raise MedalkitError(
            f"{where}: {member!r} is no member. Give an estimator such as Ridge(), a medalkit member, its short name, "
            f"or its config with a {TARGET}."
        )
    member = {TARGET: "sklearn", **member}
    estimator = member.get("estimator")
    if isinstance(estimator, list) and all(hasattr(step, "fit") for step in estimator):
        estimator = member["estimator"] = make_pipeline(*estimator)
    if hasattr(estimator, "fit") and not hasattr(estimator, "get_params"):
        raise MedalkitError(f"{where}: {type(estimator).__name__} has no get_params. Derive it from BaseEstimator.")
    if hasattr(estimator, "fit") and member.get("inputs") != "numbers" and _reads_frames(estimator):
        member |= {"estimator": _with_named_columns(copy.deepcopy(estimator), numbered, where), "inputs": "frame"}
    if steps := [*features, *as_list(member.get("features"))]:
        member["features"] = list(map(_feature_step, steps))
    return describer.describe(member, where)


def as_list(steps: Any) -> list[Any]:
    return [] if steps is None else list(steps) if isinstance(steps, list | tuple) else [steps]


def _feature_step(step: Any) -> Any:
    if isinstance(step, Mapping | FeatureStep):
        return step
    if isinstance(step, str):
        return {TARGET: step}
    name = "transformer" if hasattr(step, "transform") else "function"
    return {TARGET: name, name: step, "view": FRAME}


def _settings(step: Any) -> dict[str, Any]:
    return step.get_params(deep=False) if hasattr(step, "get_params") else {}  # it may be "passthrough"


def _first_steps(estimator: Any) -> list[Any]:
    """The parts that are handed the member's own input."""
    if isinstance(estimator, Pipeline):
        return _first_steps(estimator.steps[0][1])
    if isinstance(estimator, FeatureUnion):
        inner = [step for _, step in estimator.transformer_list]
    elif hasattr(estimator, "transform"):
        inner = []
    else:  # such as a search, a calibration or a vote
        settings = _settings(estimator)
        inner = [settings.get("estimator"), settings.get("regressor")]
        inner += [step for _, step in settings.get("estimators") or ()]
    return [first for step in inner if hasattr(step, "fit") for first in _first_steps(step)] or [estimator]


def _reads_frames(estimator: Any) -> bool:
    """Whether it picks or encodes columns itself. Any other estimator is given numbers."""

    def reads(step: Any) -> bool:
        if not hasattr(step, "transform"):
            takes_categories = _settings(step).get("cat_features") or _settings(step).get("enable_categorical")
            return bool(takes_categories) or is_foundation_model(step)
        is_general = isinstance(step, ColumnTransformer | FunctionTransformer)
        return is_general or not type(step).__module__.startswith("sklearn.") or "Encoder" in type(step).__name__

    return any(map(reads, _first_steps(estimator)))


def _with_named_columns(estimator: Any, numbered: set[str], where: str) -> Any:
    """A view has its numbers first and its text as categories, so positions and `object` would pick other columns."""

    def named(columns: Any) -> Any:
        if isinstance(columns, make_column_selector):
            kinds = {
                key: _with_categories(as_list(getattr(columns, key))) for key in ("dtype_include", "dtype_exclude")
            }
            return make_column_selector(columns.pattern, **kinds)
        if isinstance(columns, list | tuple | range | np.ndarray | pd.Index):
            return list(map(named, columns))
        if isinstance(columns, str) or callable(columns):
            return columns
        if str(columns) not in numbered:
            raise MedalkitError(f"{where}: It picks the column {columns!r} by position. Give the columns' names.")
        return str(columns)

    for step in _first_steps(estimator):
        if isinstance(step, ColumnTransformer):
            step.transformers = [(name, part, named(columns)) for name, part, columns in step.transformers]
        elif columns := _settings(step).get("cat_features"):
            step.set_params(cat_features=tuple(named(columns)))  # CatBoost copies a list, which `clone` refuses
    return estimator


def _with_categories(kinds: list[Any]) -> list[Any] | None:
    has_text = any(kind in (object, str, "object", "O", "str", "string") for kind in kinds)
    return [*kinds, "category"] if has_text and "category" not in kinds else kinds or None


def with_views(config: Config, members: Mapping[str, dict[str, Any]], ignored: Sequence[str]) -> dict[str, Any]:
    """The settled config with these members. Those that name no views get the frame, or all that were inferred."""
    competition = config["competition"]
    views = {name: view for name, view in competition.get("views", {}).items() if view}
    parts = (node for member in members.values() for _, node in walk(member))
    categorical = [name for node in parts for name in as_list(build(node.get("cat_features")))]
    frame = views.pop(FRAME, None) or _frame_view(config, ignored, list(dict.fromkeys(categorical)))
    chosen = {name: _reading(member, views, frame is not None) for name, member in members.items()}
    if frame and any(FRAME in (member.get("views") or ()) for member in chosen.values()):
        competition = {**competition, "views": {**competition["views"], FRAME: frame}}
    return {**config, "competition": competition, "members": {**config["members"], **chosen}}


def _frame_view(config: Config, ignored: Sequence[str], categorical: list[str]) -> Config | None:
    settings, data = config["competition"], Experiment.from_config(config).data
    if settings[TARGET] != "tables" or "views" not in settings:
        return None
    files = [settings.get(f"{side}_file", f"{side}.csv") for side in ("train", "test")]
    if any(data.file(name).is_dir() for name in files):
        return None
    roles = [
        name for key in ("id", "target", "group", "query", "weight", "metadata") for name in as_list(settings.get(key))
    ]
    train, test = (data.table(name).without([*roles, *ignored]) for name in files)
    included = [name for name in train.columns if name in test]
    return {TARGET: "framework.data.adapters.frame.WholeFrame", "include": included, "categorical": categorical}


def _reading(member: dict[str, Any], views: Mapping[str, Config], has_frame: bool) -> dict[str, Any]:
    steps, names = member.get("features", []), member.get("views")
    chooses = bool(views) and not names and "views" in parameters(locate_class(member[TARGET]))
    wants_frame = member.get("inputs") == "frame" or any(step.get("view") == FRAME for step in steps)
    if has_frame and (wants_frame if chooses else FRAME in (names or ())):
        steps, names = list(map(_on_frame, steps)), names or [FRAME]
    else:
        steps = [step | {"view": "table"} if step.get("view") == FRAME else step for step in steps]
    if chooses and not names:
        names, read = list(views), {step.get("view") for step in steps}
        for name in (name for name, view in views.items() if view[TARGET] == "terms" and name not in read):
            weighing = {} if _takes_sparse(member) else {"dense": True, "most": MOST_DENSE_TERMS}
            steps = [{TARGET: "tfidf", "view": name, **weighing}, *steps]
    if chooses:
        member = member | {"views": [*(names or ()), *(step["output"] for step in steps if step.get("output"))]}
    return member | ({"features": steps} if steps else {})


def _on_frame(step: dict[str, Any]) -> dict[str, Any]:
    if issubclass(locate_class(step[TARGET]), FeatureStep):
        return {"view": FRAME} | step
    return {TARGET: "transformer", "transformer": step, "view": FRAME}


def _takes_sparse(member: Config) -> bool:
    estimator = build(member.get("estimator"))
    estimator = make_pipeline(*estimator) if isinstance(estimator, list) else estimator
    is_known = package_of(type(estimator)) in ("sklearn", "lightgbm", "xgboost")  # CatBoost claims more than it takes
    return is_known and get_tags(estimator).input_tags.sparse
