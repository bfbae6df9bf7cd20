"""A run whose members are other runs' stored predictions, or a teammate's files. Nothing is trained."""

import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from framework.components import TARGET, Config
from framework.data.kinds.arrays import ArrayKind
from framework.data.metric_probes import suits
from framework.data.predictions import truth_and_values
from framework.data.task import Predictions, Task
from framework.errors import MedalkitError, about, listing
from framework.experiment.checks import check_config
from framework.experiment.experiment import Experiment
from framework.files import atomic, read_json
from framework.fingerprints import digest, file_stamp
from framework.jobs.schedule import TrainedMember
from framework.messages import say
from framework.metrics import metric_name
from framework.metrics.arrays import ArrayMetric
from framework.models.member import Context, Member
from framework.run_format import is_run, owning_run
from framework.runs.matching import check_kinds, check_same_ids, check_same_labels
from framework.runs.prediction_files import read_prediction_files
from framework.runs.run_files import BLENDED, RunFiles
from framework.runs.runner import conclude
from framework.runs.store import writing
from framework.validation.scores import Outcome


@dataclass(kw_only=True)
class Blended(Member):
    """Stands in a blend's config for a stored run's predictions, or for a file.

    Args:
        origin: The run or the file that was blended.
        source: The folder under `sources` that holds the copy of that run. A file has none.
        predictions: The name of the member or step that was taken from the run.
    """

    origin: str
    source: str | None = None
    predictions: str | None = None

    def fit(self, task: Task, context: Context) -> None:
        raise MedalkitError(f"{self.origin} was blended, and cannot be trained. Use `medalkit blend`.")

    def predict(self, task: Task, context: Context) -> dict[str, pd.DataFrame]:
        raise MedalkitError(f"{self.origin} was blended, and cannot predict alone. Use `medalkit predict`.")


def blend_runs(
    runs: Sequence[tuple[Path, str | None]],
    files: Sequence[tuple[Path, Path]],
    settings: Config,
    competition: str | None = None,
) -> Outcome:
    """Blend `runs`, each with the name of its predictions or None for the final ones, and (out-of-fold, test) `files`.

    `settings` is a config, of which the data, metric, steps, tracker and run folder are used. The first run gives the
    rows, the folds and the submission's format.
    """
    results = {folder: RunFiles(folder) for folder, _ in runs}
    check_kinds(results.values(), settings["metric"], competition)
    first, folder = results[runs[0][0]], Path(settings["run"]["dir"]).expanduser()
    _check_destination(folder, results, [file for pair in files for file in pair])
    steps = {name: node for name, node in settings["postprocess"].items() if node is not None}
    labels = [f"{run.resolve().name}-{name}" if name else run.resolve().name for run, name in runs]
    names = _unique_names([*labels, *(oof.stem for oof, _ in files)], steps)
    wanted = [name for node in steps.values() for name in node.get("inputs") or ()]

    members, nodes, reference = {}, {}, _Reference(first)
    for name, (run, chosen) in zip(names, runs, strict=False):
        members[name] = reference.from_run(name, results[run], chosen, wanted)
        source = digest(file_stamp(run / "result/manifest.json"))
        nodes[name] = {"origin": str(run), "source": source, "predictions": chosen or results[run].manifest["final"]}
    for name, (oof, test) in zip(names[len(runs) :], files, strict=True):
        members[name], nodes[name] = reference.from_files(name, oof, test), {"origin": str(oof)}

    data = settings["data"]["dir"] or str(first.data_dir.absolute())
    if not settings["data"]["dir"] and not Path(data).expanduser().is_dir():
        data = str(first.folder)  # few steps read the competition's files
    config = {
        **settings,
        "competition": first.trusted("competition", competition),
        "metric": first.trusted("metric", settings["metric"]),
        "data": settings["data"] | {"dir": data},
        "members": {name: {TARGET: BLENDED} | node for name, node in nodes.items()},
        "cv": first.config["cv"],
    }
    experiment = Experiment.from_config(config)
    check_config(experiment)
    metric, target = experiment.metric, first.submitted.target(first.submitted.main_target)
    if not suits(metric, target) or isinstance(metric, ArrayMetric) != isinstance(target.rules, ArrayKind):
        raise MedalkitError(f"The metric {metric_name(metric)} cannot score a {target.kind} target. Choose another.")
    if missing := [column for column in metric.columns if column not in first.submitted.rows]:
        raise MedalkitError(
            f"The metric {metric_name(metric)} reads {listing(missing)}, which {first.folder} has not stored. "
            "Repeat that run with this metric, which retrains nothing."
        )
    experiment.competition.load(first.folder / "result/competition")
    for step in experiment.steps:
        with about(f"postprocess.{step.name}"):
            step.build().check(first.train)
    with writing(folder):
        copies = {
            folder / "sources" / node["source"]: Path(node["origin"]) for node in nodes.values() if "source" in node
        }
        for copy, run in copies.items():
            if not copy.exists():
                with atomic(copy) as draft:
                    results[run].copy_for_prediction(draft)
        generated = read_json(first.folder / "metrics.json")["generated_data"]
        folds = replace(first.folds, choosing=_choosing_folds(first, results.values()))
        outcome = conclude(experiment, first.train, first.test, first.sample, folds, members, generated)
        for outdated in set((folder / "sources").iterdir()) - copies.keys():
            if is_run(outdated):
                shutil.rmtree(outdated)
    return outcome


def _choosing_folds(first: RunFiles, runs: Iterable[RunFiles]) -> tuple[int, ...]:
    """The folds that guided any run's choices, as the first run numbers them."""
    found: set[int] = set()
    for folds in (run.folds for run in runs if run.manifest["folds"].get("choosing")):
        ids = folds.table.index[folds.table["fold"].isin(folds.choosing)]
        found.update(first.folds.table["fold"][first.folds.table.index.isin(ids)].unique().tolist())
    return tuple(sorted(found & set(first.folds.used)))


@dataclass(frozen=True, eq=False)
class _Aligned(Predictions):
    """Predictions with the same ids as many others, so that one search for a fold's rows serves them all."""

    locate: Callable[[Task], np.ndarray]

    def with_table(self, table: pd.DataFrame) -> Predictions:
        return Predictions(self.task, self.target, table)

    def within(self, task: Task) -> Predictions:
        positions = self.locate(task)
        return self.with_table(self.table.iloc[positions[positions >= 0]])


class _Reference:
    """The first run, which every input must match."""

    def __init__(self, first: RunFiles) -> None:
        self.first = first
        self.ids = {side: first.predictions(side).table.index for side in ("oof", "test")}
        self.plain_ids = {side: ids.astype(object) for side, ids in self.ids.items()}  # as a task's are
        self.locate = lru_cache(1)(lambda task: self.plain_ids["oof"].get_indexer(task.ids))
        self.folds = first.folds.table["fold"].loc[self.ids["oof"]]

    def from_run(self, name: str, run: RunFiles, chosen: str | None, wanted: Sequence[str]) -> TrainedMember:
        """Its chosen predictions, and any others that a step asks for as `name.other`."""
        check_same_labels(self.first, run)
        sides = [run.predictions(side, chosen) for side in ("oof", "test")]
        if (sides[0].task, sides[0].target) != (self.first.submitted.name, self.first.submitted.main_target):
            raise MedalkitError(f"{chosen!r} of {run.folder} is not a prediction of the submitted target.")
        self._check_folds(run.folds.table["fold"], run.folder)
        member = self._member(name, sides, [run.folder] * 2)
        for other in (key for key in wanted if key.startswith(f"{name}.")):
            member.out_of_fold[other] = run.predictions("oof", other.partition(".")[2])
            member.test[other] = run.predictions("test", other.partition(".")[2])
        return replace(member, seconds=read_json(run.folder / "metrics.json")["training_seconds"])

    def from_files(self, name: str, oof: Path, test: Path) -> TrainedMember:
        if isinstance(self.first.submitted.target(self.first.submitted.main_target).rules, ArrayKind):
            raise MedalkitError(
                f"{oof} cannot hold an array for each row, as {self.first.folder} has. Blend runs only."
            )
        *sides, folds = read_prediction_files(oof, test, self.first)
        member = self._member(name, sides, [oof, test])
        truth, values = truth_and_values(member.out_of_fold[name], self.first.submitted)
        if np.array_equal(values, truth if truth.ndim == 2 else truth[:, None] == np.arange(values.shape[1])):
            raise MedalkitError(f"{oof} holds the true labels exactly. Put out-of-fold predictions in their place.")
        if folds is None:
            say(f"{oof} has no fold column, so it is trusted to follow {self.first.folder / 'result/folds.parquet'}.")
        else:
            self._check_folds(folds, oof)
        return member

    def _member(self, name: str, sides: Sequence[Predictions], origins: Sequence[Path]) -> TrainedMember:
        aligned = []
        for (side, ids), item, origin in zip(self.ids.items(), sides, origins, strict=True):
            ours = f"the {'out-of-fold' if side == 'oof' else side} predictions of {self.first.folder}"
            check_same_ids(ids, item.table.index, ours, str(origin))
            aligned.append(item.with_table(item.table.reindex(ids).set_axis(self.plain_ids[side])))
        out_of_fold = _Aligned(sides[0].task, sides[0].target, aligned[0].table, self.locate)
        return TrainedMember([], [out_of_fold.target], {name: out_of_fold}, {name: aligned[1]})

    def _check_folds(self, folds: pd.Series, origin: Path) -> None:
        """The same rows must be held out together, however the folds are numbered."""
        pairs = pd.DataFrame({"ours": self.folds, "theirs": folds.reindex(self.folds.index)}).drop_duplicates()
        if (clash := pairs["ours"].duplicated() | pairs["theirs"].duplicated()).any():
            raise MedalkitError(
                f"{origin} has other folds than {self.first.folder}, so a blend's score would leak. They differ at "
                f"the ids {listing(pairs.index[clash], most=3)}. Give both runs the same competition.group and cv, "
                "or train on the folds in result/folds.parquet."
            )


def _check_destination(folder: Path, runs: Iterable[Path], files: Iterable[Path]) -> None:
    for file in files:
        if owning_run(file.resolve()) == folder.resolve():
            raise MedalkitError(f"{file} is to be blended, and run.dir={folder} would replace it. Set another.")
    if any(
        run.resolve().is_relative_to(folder.resolve() / "sources") or run.resolve() == folder.resolve() for run in runs
    ):
        raise MedalkitError(f"run.dir={folder} is one of the runs to blend. Set another.")
    if (folder / "jobs").exists():
        raise MedalkitError(f"run.dir={folder} holds a trained run, whose result would be lost. Set another.")


def _unique_names(labels: Sequence[str], taken: Iterable[Any]) -> list[str]:
    names, used = [], set(taken)
    for label in (re.sub(r"[^\w-]", "_", label) for label in labels):
        name = next(n for n in (label, *(f"{label}-{number}" for number in range(2, len(used) + 2))) if n not in used)
        names.append(name)
        used.add(name)
    return names
