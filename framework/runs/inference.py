"""Predicts with a stored run, without Hydra, Lightning or the training files."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import yaml

from framework.data.submission import checked_submission
from framework.data.task import Task
from framework.errors import MedalkitError
from framework.files import read_json
from framework.models.member import Context
from framework.runs.checks import about
from framework.runs.experiment import Experiment, MemberPlan, by_name
from framework.runs.isolation import call
from framework.runs.jobs import Job, Tables, combine, partition_of, predict
from framework.runs.members import predicts_test
from framework.runs.postprocessing import FittedStep, Named, apply_steps
from framework.runs.store import check_format
from framework.runs.stream import LiveMember, Stream


class StoredRun:
    """A finished run, which is only read. `data_dir` defaults to the one that it was trained with."""

    def __init__(
        self, folder: Path | str, data_dir: Path | str | None = None, cache: str | None = None, device: str = "auto"
    ) -> None:
        self.folder = Path(folder)
        check_format(self.folder)
        result = self.folder / "result"
        if not result.is_dir():
            raise MedalkitError(f"The run {folder} has not finished. Run the same command again to complete it.")
        config = yaml.safe_load((result / "config.yaml").read_bytes())
        data = {"dir": data_dir or config["data"]["dir"], "cache": cache}
        self.experiment = Experiment(config | {"data": data, "hardware": {"device": device}, "run": {"dir": folder}})
        self.manifest = read_json(result / "manifest.json")
        self.experiment.competition.load(result / "competition")
        self.steps = []
        for plan in self.experiment.steps:
            step = plan.build()
            step.load(result / "steps" / plan.name)
            self.steps.append(FittedStep(plan.name, self.manifest["steps"][plan.name]["inputs"], step))

    def test_jobs(self, member: str) -> list[Job]:
        jobs = (Job(**job) for job in self.manifest["members"][member]["jobs"])
        return [job for job in jobs if predicts_test(self.experiment, job)]

    def stream(self) -> Stream:
        """A stream that has seen no rows yet, on its own copies of the members."""
        if not self.experiment.is_streamed:
            raise MedalkitError(f"The run {self.folder} was not validated as a stream. Run it again with `stream` set.")
        members = {
            name: LiveMember(self.experiment, name, self.test_jobs(name), member["targets"])
            for name, member in self.manifest["members"].items()
        }
        return Stream(self.experiment, members, self.steps)

    def predict(self, tasks: Mapping[str, Task]) -> Named:
        """Every member's and step's predictions for these tasks."""
        if self.experiment.is_streamed:
            return self.stream().answer(next(iter(tasks.values())))
        predictions: Named = {}
        context = Context(hardware=self.experiment.hardware)
        for name, plan in self.experiment.members.items():
            rows, results = plan.rows(tasks), []
            for job in self.test_jobs(name):
                with about(str(job)):
                    results.append(call(plan, _load_and_predict, job, plan, self.folder, rows, context))
            predictions |= combine(name, rows, results, self.manifest["members"][name]["targets"])
        return apply_steps(self.experiment, self.steps, tasks, predictions)

    def submission(self) -> pd.DataFrame:
        competition, data = self.experiment.competition, self.experiment.data
        test = by_name(competition.test(data))
        sample = competition.sample(data, next(iter(test.values())))
        return make_submission(self.experiment, self.predict(test), test, sample)


def _load_and_predict(job: Job, plan: MemberPlan, run: Path, task: Task, context: Context) -> Tables:
    rows = partition_of(plan, task, job.partition)
    return predict(job.load(plan, run), rows, context) if len(rows) else {}


def make_submission(
    experiment: Experiment, predictions: Named, test: Mapping[str, Task], sample: pd.DataFrame
) -> pd.DataFrame:
    final, task = predictions[experiment.final], next(iter(test.values()))
    if (final.task, final.target) != (task.name, task.main_target):
        raise MedalkitError(
            f"{experiment.final!r} predicts {final.target!r} of task {final.task!r}, but the submission needs "
            f"{task.main_target!r} of {task.name!r}. Add a last step that gives it; the members will not retrain."
        )
    return checked_submission(experiment.competition.submission(final.table, sample, experiment.metric), sample)
