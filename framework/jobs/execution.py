"""Carries out one job, in whichever process it is given to."""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from framework.data.folds import Folds
from framework.data.scorer import Scorer
from framework.data.task import Predictions, Task
from framework.errors import DamagedFile, MedalkitError, about
from framework.experiment.isolation import call
from framework.experiment.plans import MemberPlan
from framework.files import atomic, record_sizes, write_json
from framework.jobs.job import Job, Tables, partition_of, predict
from framework.jobs.pseudo_labels import with_added_rows
from framework.jobs.tracking import CURVE_FILE, Tracker
from framework.metrics import Metric, metric_name
from framework.models.member import Context, Hardware, Member, innermost
from framework.processes import interruptible
from framework.state import read_state, write_state


@dataclass(frozen=True)
class MemberData:
    """What all of a member's jobs read. `metrics` scores each target."""

    train: Task
    test: Task
    folds: Folds
    metrics: dict[str, Metric]


@dataclass(frozen=True)
class Execution:
    """A job with its settings. `added` holds pseudo-labelled rows, and `deadline` is a Unix time."""

    job: Job
    plan: MemberPlan
    hardware: Hardware
    tracker: Tracker
    predicts_test: bool
    added: Task | None
    deadline: float

    def run(self, data: MemberData, run: Path, context: Context | None = None) -> tuple[Tables, Tables]:
        """Predictions for the validation and test rows. Only what the run lacks is computed."""
        with about(str(self.job)):
            return call(self.plan, self._run, data, run, replace(context or Context(), hardware=self.hardware))

    def _run(self, data: MemberData, run: Path, context: Context) -> tuple[Tables, Tables]:
        folder = run / self.job.path
        scratch, member = folder.with_name(f"{folder.name}.unfinished"), None
        if not self.job.is_done(run):
            if folder.exists():
                context.announce(f"{self.job}: its files are damaged, so it is trained again.")
            member = self._train(data, folder, scratch, context)
        shutil.rmtree(scratch, ignore_errors=True)

        def answers(name: str, rows: Callable[[], Task]) -> Tables:
            nonlocal member
            with suppress(DamagedFile):
                return read_state(folder / name)
            member = member or self.job.load(self.plan, run)
            with atomic(folder / name) as draft:
                write_state(draft, predict(member, rows(), context))
            return read_state(folder / name)

        validation = answers("validation", lambda: self._split(data)[1])
        if not self.predicts_test:
            return validation, {}
        test = partition_of(self.plan, data.test, self.job.partition)
        return validation, answers(f"test-{test.fingerprint()}", lambda: test)

    def _split(self, data: MemberData) -> tuple[Task, Task]:
        return data.folds.split(partition_of(self.plan, data.train, self.job.partition), self.job.fold)

    def _train(self, data: MemberData, folder: Path, scratch: Path, context: Context) -> Member:
        """The model is stored before it predicts, so that a failure there does not cost the training."""
        job, member = self.job, self.plan.build()
        training, validation = self._split(data)
        if self.added is not None:
            training = with_added_rows(training, partition_of(self.plan, self.added, job.partition))
        started = time.perf_counter()
        seed = np.random.SeedSequence([job.seed, 0 if job.fold is None else job.fold + 1]).generate_state(1)[0]

        def progress(share: float) -> None:
            if share < 1 and time.time() > self.deadline:
                raise MedalkitError("The time in jobs.hours is up. Finished work is kept; the same command resumes.")
            context.progress(share)

        def log(figures: dict[str, float], epoch: int) -> None:
            if self.tracker.validate_every and epoch % self.tracker.validate_every == 0:
                figures.update(_validation_score(member, validation, data, context) | figures)
            record(figures, epoch)

        progress(0)
        with interruptible(), self.tracker.job(job, self.plan.config, scratch) as record:
            member.fit(training, replace(context, seed=int(seed >> 1), scratch=scratch, progress=progress, log=log))
        with atomic(folder) as draft:
            (draft / "model").mkdir(parents=True)
            member.save(draft / "model")
            record_sizes(draft / "model")
            if (scratch / CURVE_FILE).exists():
                shutil.copyfile(scratch / CURVE_FILE, draft / CURVE_FILE)
            facts = {
                "config": self.plan.config,
                "versions": _versions(member, draft),
                "importances": _importances(member),
            }
            write_json(draft / "job.json", {"seconds": time.perf_counter() - started} | facts)
        return member


def _validation_score(member: Member, validation: Task, data: MemberData, context: Context) -> dict[str, float]:
    """Only for the curve: no epoch or setting is chosen by it."""
    tables = predict(member, validation, context)
    if not tables:
        return {}
    target = data.train.main_target if data.train.main_target in tables else next(iter(tables))
    scorer = Scorer(data.metrics[target], Predictions(validation.name, target, tables[target]), data.train)
    return {f"validation_{metric_name(scorer.metric)}": scorer()}


def _versions(member: Member, folder: Path) -> dict[str, str]:
    """Of the libraries whose models the job has stored, and which only the same version is sure to load."""
    graph = getattr(innermost(member), "graph", None)
    uses_timm = graph is not None and any(type(part).__module__.startswith("timm.") for part in graph.modules())
    return {
        name: version(name) for name in ["timm"] * uses_timm + ["scikit-learn", "skops"] * any(folder.rglob("*.skops"))
    }


def _importances(member: Member) -> dict[str, float]:
    model = innermost(member)
    found = model.importances() if hasattr(model, "importances") else {}
    return {str(name): float(value) for name, value in found.items()}
