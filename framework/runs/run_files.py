"""A finished run as plain data. Nothing here constructs a class that the run chooses."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from framework.components import TARGET, walk
from framework.data.folds import Folds
from framework.data.kinds.base import check_stored_kind
from framework.data.task import Predictions, Target, Task, submitted_task
from framework.data.views import ArrayView
from framework.errors import MedalkitError, suggest
from framework.files import check_sizes, read_json
from framework.plugins import catalog
from framework.run_format import check_finished, read_config
from framework.state import read_frame, read_state, write_state

BLENDED = "framework.runs.blending.Blended"


def write_rows(folder: Path, train: Mapping[str, Task], test: Mapping[str, Task], sample: pd.DataFrame) -> None:
    """The tasks without their views or per-step labels, and the sample: what a blend needs in place of the files."""

    def plain(task: Task) -> dict[str, Any]:
        return {
            "rows": task.rows,
            "targets": {name: (target.kind, target.columns) for name, target in task.targets.items()},
            "labels": {name: view.read() for name, view in task.labels.items() if view.kind != "sequence"},
            "roles": task.roles,
        }

    for side, tasks in (("train", train), ("test", test)):
        write_state(folder / side, {name: plain(task) for name, task in tasks.items()})
    sample.to_parquet(folder / "sample.parquet")


@dataclass(frozen=True)
class RunFiles:
    folder: Path

    def __post_init__(self) -> None:
        check_finished(self.folder)

    @cached_property
    def config(self) -> dict[str, Any]:
        return read_config(self.folder)

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return read_json(self.folder / "result/manifest.json")

    @property
    def data_dir(self) -> Path:
        """The data that it was trained with.

        A relative path is looked for from where the run's own path starts, so that a project can move as a whole; then
        from where the run was started; then from the working folder.
        """
        data, run = (Path(str(self.config[key]["dir"])).expanduser() for key in ("data", "run"))
        place = self.folder.resolve()
        starts = [parent for parent in (place, *place.parents) if parent / run == place and not run.is_absolute()]
        starts += [Path(self.manifest.get("started_in", ".")), Path()]
        found = next((start / data for start in starts if os.path.isdir(start / data)), data)  # noqa: PTH112
        return data if found.resolve() == data.resolve() else found

    @cached_property
    def train(self) -> dict[str, Task]:
        return self._tasks("train")

    @cached_property
    def test(self) -> dict[str, Task]:
        return self._tasks("test")

    @property
    def submitted(self) -> Task:
        return submitted_task(self.train)

    @property
    def sample(self) -> pd.DataFrame:
        return read_frame(self.folder / "result/rows/sample.parquet")

    @cached_property
    def folds(self) -> Folds:
        table, settings = read_frame(self.folder / "result/folds.parquet"), self.manifest["folds"]
        lists = {key: tuple(settings.get(key, ())) for key in ("used", "choosing")}
        return Folds(table, self.submitted.name, **settings | lists)

    def predictions(self, side: str, name: str | None = None) -> Predictions:
        """The `oof` or `test` predictions of a member or step, by default the final ones."""
        name, known = name or self.manifest["final"], self.manifest["predictions"]
        if name not in known:
            raise MedalkitError(f"The run {self.folder} has no predictions named {name!r}. {suggest(name, known)}")
        table = read_frame(self.inside(f"result/{side}/{known[name]['file']}"))
        return Predictions(known[name]["task"], known[name]["target"], table)

    def trusted(self, kind: str, named: str | None) -> dict[str, Any]:
        """The config of its `metric` or `competition`, without the components inside it, such as adapters.

        The class must be one that an installed plugin registers as such, or one that the user has `named`.
        """
        node = self.manifest["metric"] if kind == "metric" else self.config[kind]
        if named not in (None, node[TARGET]):
            return {TARGET: named} if kind == "metric" else _without_components(node) | {TARGET: named}
        registered = {key for name, entry in catalog().items() if entry.kind == kind for key in (name, entry.path)}
        if named is None and node[TARGET] not in registered:
            raise MedalkitError(
                f"The {kind} of {self.folder} is {node[TARGET]!r}, which no installed plugin registers. "
                f"A stored run does not choose code to execute; if you trust that class, add {kind}={node[TARGET]}."
            )
        return _without_components(node)

    def copy_for_prediction(self, destination: Path) -> None:
        """A run that can predict and nothing more: it has no labels, and only the models that the test needs."""
        paths = ["run.json", "result/config.yaml", "result/manifest.json", *self.checked_parts()]
        paths += [f"{job}/job.json" for job in self.test_jobs]
        for path in map(self.inside, paths):
            for file in filter(Path.is_file, [path, *path.rglob("*")]):
                _link_or_copy(self.inside(file.relative_to(self.folder)), destination / file.relative_to(self.folder))
        for name, source in self.sources.items():
            source.copy_for_prediction(destination / "sources" / name)

    def copy_result(self, destination: Path) -> None:
        """A run with the same result, and of the jobs only those that predict the test."""
        self.copy_for_prediction(destination)
        names = ("config.yaml", "metrics.json", "submission.csv", "report.html", "public.json")
        for file in filter(
            Path.is_file, [*(self.folder / name for name in names), *(self.folder / "result").rglob("*")]
        ):
            if not (copy := destination / file.relative_to(self.folder)).exists():
                _link_or_copy(file, copy)

    def checked_parts(self) -> list[str]:
        """The folders of the fitted competition, steps and models, once they are known to be whole and in the run."""
        steps = [f"result/steps/{name}" for name in self.manifest["steps"]]
        parts = ["result/competition", *steps, *(f"{job}/model" for job in self.test_jobs)]
        for part in parts:
            check_sizes(self.inside(part))
        return parts

    @property
    def test_jobs(self) -> list[str]:
        """The folders of the jobs that predict the test."""
        jobs = (job for member in self.manifest["members"].values() for job in member["jobs"])
        return [job["path"] for job in jobs if (job["fold"] is None) == self.config["cv"]["refit"]]

    @property
    def sources(self) -> dict[str, "RunFiles"]:
        """For a blend, its copies of the runs that it blends, by their names under `sources`."""
        nodes = [node for node in self.config["members"].values() if node and node[TARGET] == BLENDED]
        return {
            node["source"]: RunFiles(self.inside(f"sources/{node['source']}")) for node in nodes if "source" in node
        }

    def inside(self, path: str | Path) -> Path:
        """A path that the run's own files give, which must not lead out of it."""
        is_plain = ".." not in Path(path).parts and not Path(path).is_absolute()
        if not is_plain or self.folder.resolve() not in (self.folder / path).resolve().parents:
            raise MedalkitError(f"The run {self.folder} refers to {path}, which lies outside it. Run it again.")
        return self.folder / path

    def _tasks(self, side: str) -> dict[str, Task]:
        stored = read_state(self.folder / "result/rows" / side)
        for kind in {kind for task in stored.values() for kind, _ in task["targets"].values()}:
            check_stored_kind(kind, self.folder)
        return {
            name: Task(
                name,
                task["rows"],
                {},
                {key: Target(*target) for key, target in task["targets"].items()},
                {key: ArrayView(values) for key, values in task["labels"].items()},
                *task["roles"],
            )
            for name, task in stored.items()
        }


def _without_components(node: Mapping[str, Any]) -> dict[str, Any]:
    def emptied(value: Any) -> Any:
        if isinstance(value, dict) and TARGET not in value:
            return {key: emptied(item) for key, item in value.items()}
        return None if any(walk(value)) else value

    return {key: emptied(value) for key, value in node.items()}


def _link_or_copy(source: Path, destination: Path) -> None:
    """A run replaces its files and never edits them, so a hard link is as good as a copy."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, destination)
    except OSError:
        shutil.copyfile(source, destination)
