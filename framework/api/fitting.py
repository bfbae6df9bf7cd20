"""`framework.fit`: the command line's experiment, from frames and live objects."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from framework.api.describing import Describer
from framework.api.frames import FRAMES, Frames, as_pandas, id_of, is_frame, text_of, with_index_as_columns
from framework.api.members import FRAME, _frame_view, as_list, by_name, describe_member, implied_kind, with_views
from framework.api.run import Run
from framework.components import TARGET, Config, build
from framework.config.composition import compose_unresolved, quote_paths, resolve
from framework.errors import MedalkitError, suggest
from framework.experiment.settings import as_path
from framework.features.step import FeatureStep
from framework.messages import logger
from framework.processes import interruptible
from framework.runs.runner import run_experiment
from framework.runs.store import writing

Column = str | int
CONFIG_GROUPS = ("experiment", "debug")
TOGETHER = "together"


def fit(
    train: Any,
    test: Any = None,
    *,
    target: Column | Sequence[Column] | None = None,
    id: Column | None = None,
    group: Column | None = None,
    metric: str | Callable[..., float] | Mapping[str, Any] | None = None,
    members: Any = None,
    features: Any = None,
    together: Any = None,
    budget_s: float | None = None,
    run_dir: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Run:
    """Cross-validate models, blend them and predict the test, as `medalkit run experiment=auto` does.

    Whatever is not given is inferred from the data, and printed. The same call again resumes, and retrains only what
    has changed.

        run = framework.fit(train, test, target="price", metric="rmsle", budget_s=120)
        run = framework.fit(train, test, target="y", members={"svm": make_pipeline(StandardScaler(), SVC())})
        run.score, run.scores, run.submission, run.out_of_fold, run.predict(frame)

    Args:
        train: A pandas or polars frame with the target, or a folder with all of a competition's files.
        test: The frame to predict. The folds are chosen to differ from their training rows as it does.
        target: The column to predict, or several. By default the one that the test lacks.
        id: The column that names each row. By default a named index, a column such as `id`, or the index.
        group: A column, such as the patient, whose rows must stay in one fold.
        metric: A name from `medalkit list`, a function of (truth, predicted), or a metric's config.
        members: The models by name: estimators, pipelines, medalkit members, short names or configs. Only these train.
            By default `auto` chooses.
        features: For the `members`: a function from a frame to a frame, a transformer, or a list of such steps.
        together: For the `members`: a function that may look across rows, feature steps that use no label, or a list
            of both. They run once, on the training and test rows as one frame, and the members also read what they add.
        budget_s: The seconds that `auto` may take, 240 by default. Your own `members` always train to the end.
        run_dir: The run's folder. By default one below `runs`, which other data never shares.
        settings: Any other key of the command line, such as `{"cv.folds": 10, "competition.weight": "w"}`.
            A value may be a live object, and a file such as `competition.sample_file` may be a frame.

    Returns:
        The stored run, as `framework.load` would open it.

    Raises:
        MedalkitError: Before training, if the data or a setting cannot work. It names the place and the fix.
    """
    describer, members = Describer(), {} if members is None else by_name(members)
    if (features is not None or together is not None) and not members:
        raise MedalkitError("features go before your own members. Give some, or add the columns to both frames.")
    if budget_s is not None and members:
        raise MedalkitError("budget_s limits the members that auto chooses, and yours all train. Leave one out.")
    columns = {"target": target, "id": id, "group": group}
    given = {f"competition.{key}": _as_names(value) for key, value in columns.items() if value is not None}
    given |= {key: value for key, value in {"budget_s": budget_s, "run.dir": run_dir}.items() if value is not None}
    given |= {"metric": metric} if metric is not None else {}
    if twice := given.keys() & (settings or {}).keys():
        raise MedalkitError(f"{twice.pop()} is given both as an argument and in settings. Remove one.")
    given |= settings or {}
    if "run.dir" in given:
        given["run.dir"] = as_path(given["run.dir"])
    frames = _settle_data(train, test, given)
    is_open = given.get("experiment", "auto") == "auto" and not isinstance(given.get("metric"), str)
    is_one_column = isinstance(given.get("competition.target", ""), str)
    if (kind := implied_kind(members)) and is_open and (is_one_column or kind == "regression"):
        given.setdefault("competition.kind", kind)
    if members and given.get("experiment", "auto") == "auto":  # only `auto` tries whether an original helps
        given.setdefault("competition.extra_file", None)
    config = _composed(given, describer)
    shared = None if together is None else describer.describe(_together(as_list(together)), "together")
    numbered = frames.numbered if frames else set()
    described = {
        name: describe_member(member, as_list(features), numbered, describer, f"members.{name}")
        for name, member in members.items()
    }
    for note in describer.notes:
        logger.warning(note)
    folder = as_path(config["run"]["dir"])
    if frames or describer.typed:
        with writing(folder):
            describer.keep_code(folder)
            if frames:
                frames.store(Path(config["data"]["dir"]))
    with interruptible():
        if described:
            planner = build(config["planner"])
            config = planner.settle(config | {"planner": None}) if planner else config
            config = with_views(config, described, ignored := getattr(planner, "ignore", ()))
            if shared:
                choosers = [name for name, member in described.items() if not member.get("views")]
                config = _with_together(config, shared, choosers, ignored)
        run_experiment(config)
    run = Run(folder)
    run._predictor  # noqa: B018  # now, since the next fit may replace the folder's result
    return run


def _together(parts: list[Any]) -> dict[str, Any]:
    """The view's config, without its source."""
    function = parts.pop(0) if parts and callable(parts[0]) and not isinstance(parts[0], type) else None
    if not all(isinstance(step, str | Mapping | FeatureStep) for step in parts):
        raise MedalkitError("together takes one function, feature steps, or a list with the function first.")
    steps = [{TARGET: step} if isinstance(step, str) else step for step in parts]
    return {TARGET: TOGETHER, "function": function, "steps": steps}


def _with_together(config: Config, view: Config, members: list[str], ignored: Sequence[str]) -> dict[str, Any]:
    """The config with this view of the user's frame, which the named members then read too."""
    views = config["competition"].get("views", {})
    if (frame := views.get(FRAME) or _frame_view(config, ignored, [])) is None:
        raise MedalkitError("together reads one table of rows. Declare it under competition.views, with its `source`.")
    readers = {
        name: member | {"views": [*member["views"], TOGETHER]}
        for name, member in config["members"].items()
        if name in members and member.get("views")
    }
    competition = config["competition"] | {"views": views | {FRAME: frame, TOGETHER: {**view, "source": FRAME}}}
    return {**config, "competition": competition, "members": config["members"] | readers}


def _as_names(columns: Any) -> Any:
    return list(map(str, columns)) if pd.api.types.is_list_like(columns) else str(columns)


def _settle_data(train: Any, test: Any, given: dict[str, Any]) -> Frames | None:
    """Add to the `given` settings what the data says. Frames become the tables of a folder within the run."""
    others = {key: value for key, value in given.items() if is_frame(value)}
    if isinstance(train, str | Path):
        if test is not None or others:
            raise MedalkitError("A folder holds all its tables. Give the folder alone, or frames for train and test.")
        given["data.dir"] = as_path(train)
        return None
    labelled = as_pandas(train, "train")
    if test is None:
        raise MedalkitError("Give the test frame too, or some rows that you have set aside: the folds imitate it.")
    unlabelled = as_pandas(test, "test")
    id = given.get("competition.id") or id_of(labelled, unlabelled)
    labelled, unlabelled = with_index_as_columns(labelled, id), with_index_as_columns(unlabelled, id)
    targets = as_list(given.get("competition.target")) or [name for name in labelled if name not in unlabelled]
    for name in (name for name in [*targets, *as_list(given.get("competition.group"))] if name not in labelled):
        raise MedalkitError(f"train has no column {name!r}. {suggest(name, labelled.columns)}")
    tables = {"train": labelled, "test": unlabelled.drop(columns=targets, errors="ignore")}
    for key, frame in others.items():
        name = {"sample_file": "sample_submission"}.get(last := key.rpartition(".")[2], last.removesuffix("_file"))
        tables[name], given[key] = with_index_as_columns(as_pandas(frame, key)), f"{name}.csv"
    frames = Frames(tables, {str(name) for name in train.columns if pd.api.types.is_integer(name)})
    # The tables are named as Kaggle's files are, where an export looks for them. Parquet stands in for any form.
    defaults: dict[str, Any] = {"competition.train_file": "train.csv", "competition.test_file": "test.csv"}
    defaults |= {"competition.sample_file": None} | ({"competition.id": id} if id else {})
    categories = labelled.select_dtypes("category")
    if given.get("experiment", "auto") == "auto":
        defaults["planner.categorical"] = [name for name in categories if name in tables["test"] and name != id]
    if len(targets) == 1 and targets[0] in categories and (labels := categories[targets[0]].cat).ordered:
        defaults["competition.classes"] = text_of(labels.remove_unused_categories().cat.categories)
    title = re.sub(r"[^\w-]+", "_", targets[0] if len(targets) == 1 else "fit")[:40]
    given.update(defaults | {"run.dir": Path("runs", f"{title}-{frames.digest[:8]}")} | given)
    given["data.dir"] = given["run.dir"] / FRAMES / frames.digest
    return frames


def _composed(given: Mapping[str, Any], describer: Describer) -> dict[str, Any]:
    """The config that the command line would compose from these overrides."""
    groups = {"experiment": "auto"} | {key: given[key] for key in CONFIG_GROUPS if key in given}
    composed = compose_unresolved(quote_paths([f"{key}={value}" for key, value in groups.items()]), None)
    for key, value in given.items():
        if key not in groups:
            plain = describer.metric(value) if key == "metric" else describer.describe(value, key)
            try:
                OmegaConf.update(composed, key, plain, merge=False, force_add=True)
            except OmegaConfBaseException as error:
                raise MedalkitError(f"{key}: {str(error).splitlines()[0]}") from error
    return resolve(composed)
