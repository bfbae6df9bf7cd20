"""Trains every member's jobs, and gathers their predictions."""

from collections.abc import Mapping
from dataclasses import dataclass

from framework.data.folds import Folds
from framework.data.task import Predictions, Task
from framework.errors import MedalkitError
from framework.models.member import Context
from framework.report.progress import JobProgress
from framework.runs.checks import about
from framework.runs.experiment import Experiment, MemberPlan
from framework.runs.isolation import call, is_isolated
from framework.runs.jobs import Job, combine, partition_of, plan_jobs, run_job


@dataclass(frozen=True)
class TrainedMember:
    """`targets` are those that it predicts, its main one first. Predictions are by their names in the experiment."""

    jobs: list[Job]
    targets: list[str]
    out_of_fold: dict[str, Predictions]
    test: dict[str, Predictions]


def predicts_test(experiment: Experiment, job: Job) -> bool:
    return (job.fold is None) == experiment.cv.refit


def train_members(
    experiment: Experiment, train: Mapping[str, Task], test: Mapping[str, Task], folds: Folds
) -> dict[str, TrainedMember]:
    plans = experiment.members
    jobs = {name: list(plan_jobs(experiment, plan, plan.rows(train), folds)) for name, plan in plans.items()}
    with JobProgress({name: len(own) for name, own in jobs.items()}) as progress:
        return {
            name: _train(experiment, plan, jobs[name], plan.rows(train), plan.rows(test), folds, progress)
            for name, plan in plans.items()
        }


def _train(
    experiment: Experiment,
    plan: MemberPlan,
    jobs: list[Job],
    train: Task,
    test: Task,
    folds: Folds,
    progress: JobProgress,
) -> TrainedMember:
    validations, tests = [], []
    for job in jobs:
        training, validation = folds.split(partition_of(plan, train, job.partition), job.fold)
        test_rows = partition_of(plan, test, job.partition) if predicts_test(experiment, job) else None
        with about(str(job)), progress.job(job.member, str(job), job.is_done(experiment.folder)) as report:
            context = Context(hardware=experiment.hardware)
            if not is_isolated(plan):
                context = Context(hardware=experiment.hardware, progress=report, announce=progress.announce)
            results = call(plan, run_job, job, plan, experiment.folder, (training, validation, test_rows), context)
        validations.append(results[0])
        tests.append(results[1])
    predicted = dict.fromkeys(target for tables in validations + tests for target in tables)
    if not predicted:
        raise MedalkitError(f"members.{plan.name}: No fold leaves it both rows to train on and rows to predict.")
    targets = sorted(predicted, key=lambda target: target != train.main_target)
    return TrainedMember(
        jobs, targets, combine(plan.name, train, validations, targets), combine(plan.name, test, tests, targets)
    )
