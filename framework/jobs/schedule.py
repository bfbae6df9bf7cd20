"""Trains every member's jobs, and gathers their predictions."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

import pyarrow as pa

from framework.data.folds import Folds
from framework.data.task import Predictions, Task
from framework.errors import MedalkitError
from framework.experiment.experiment import Experiment
from framework.experiment.isolation import is_isolated
from framework.experiment.settings import PseudoLabels
from framework.jobs.backends import run_elsewhere
from framework.jobs.execution import Execution, MemberData
from framework.jobs.job import Job, Tables, combine, plan_jobs, predicts_test
from framework.jobs.progress import JobProgress
from framework.jobs.pseudo_labels import check_teachers, labelled
from framework.jobs.tracking import Tracker
from framework.models.member import Context

Results = dict[Job, tuple[Tables, Tables]]  # for the validation rows and the test


@dataclass(frozen=True)
class TrainedMember:
    """`targets` are those that it predicts, its main one first. Predictions are by their names in the experiment."""

    jobs: list[Job]
    targets: list[str]
    out_of_fold: dict[str, Predictions]
    test: dict[str, Predictions]
    seconds: float = 0.0


def train_members(
    experiment: Experiment, train: Mapping[str, Task], test: Mapping[str, Task], folds: Folds
) -> dict[str, TrainedMember]:
    settings, pseudo = experiment.jobs, experiment.pseudo_labels
    settings.check(experiment.hardware.devices)
    check_teachers(experiment, train)
    deadline = math.inf if settings.hours is None else time.time() + 3600 * settings.hours
    teachers = {teacher for name in pseudo.members for teacher in pseudo.teachers_of(name)}
    data = {name: member_data(experiment, name, train, test, folds) for name in experiment.members}

    def stage(added: Mapping[str, Mapping[int | None, Task]]) -> tuple[dict[str, TrainedMember], Results]:
        executions = [
            replace(execution, predicts_test=True) if name in teachers and not rows else execution
            for name, rows in added.items()
            for execution in executions_of(experiment, name, data[name], deadline, rows)
        ]
        results = _run_all(experiment, executions, data)
        return {name: gathered(experiment, name, data[name], results) for name in added}, results

    members, results = stage({name: {} for name in data})
    if pseudo.members:
        students, _ = stage(
            {name: _lessons(pseudo, name, members[name], data[name], results) for name in pseudo.members}
        )
        members |= {name: _second_stage(name, members[name], student) for name, student in students.items()}
    del results
    pa.default_memory_pool().release_unused()  # Arrow would keep the memory of every job's predictions that it read
    return members


def member_data(
    experiment: Experiment, name: str, train: Mapping[str, Task], test: Mapping[str, Task], folds: Folds
) -> MemberData:
    plan = experiment.members[name]
    rows = plan.rows(train)
    scored = rows.targets if experiment.validate_every else ()
    metrics = {target: experiment.metric_for(train, rows.name, target) for target in scored}
    return MemberData(rows, plan.rows(test), folds, metrics)


def executions_of(
    experiment: Experiment, name: str, data: MemberData, deadline: float, added: Mapping[int | None, Task]
) -> list[Execution]:
    """One for each of the member's jobs. `deadline` is a Unix time, and folds may have `added` rows."""
    plan, tracker = experiment.members[name], Tracker.of(experiment)
    return [
        Execution(
            job, plan, experiment.hardware, tracker, predicts_test(experiment, job), added.get(job.fold), deadline
        )
        for job in plan_jobs(experiment, plan, data.train, data.folds, added)
    ]


def _run_all(experiment: Experiment, executions: list[Execution], data: Mapping[str, MemberData]) -> Results:
    run, results = experiment.folder, {}
    done = dict.fromkeys(execution.job for execution in executions if execution.job.is_done(run))
    elsewhere = (
        [execution for execution in executions if execution.job not in done] if experiment.jobs.is_parallel else []
    )
    with JobProgress([execution.job.member for execution in executions]) as progress:
        if done:
            progress.announce(f"{', '.join(dict.fromkeys(job.member for job in done))}: reusing finished jobs.")
        for job, result in run_elsewhere(experiment.jobs, elsewhere, data, run):
            results[job] = result
            progress.arrived(job.member, str(job), job.seconds(run))
        for execution in executions:
            if (job := execution.job) not in results:
                with progress.job(job.member, str(job), job in done) as report:
                    context = (
                        None if is_isolated(execution.plan) else Context(progress=report, announce=progress.announce)
                    )
                    results[job] = execution.run(data[job.member], run, context)
    return {
        execution.job: results[execution.job] for execution in executions
    }  # a mean's last digits depend on the order


def gathered(experiment: Experiment, name: str, data: MemberData, results: Results) -> TrainedMember:
    """The member, from the predictions of its finished jobs."""
    jobs = [job for job in results if job.member == name]
    validations = [results[job][0] for job in jobs]
    tests = [results[job][1] for job in jobs if predicts_test(experiment, job)]
    predicted = dict.fromkeys(target for tables in validations + tests for target in tables)
    if not predicted:
        raise MedalkitError(f"members.{name}: No fold leaves it both rows to train on and rows to predict.")
    targets = sorted(predicted, key=lambda target: target != data.train.main_target)
    out_of_fold, test = combine(name, data.train, validations, targets), combine(name, data.test, tests, targets)
    return TrainedMember(jobs, targets, out_of_fold, test, sum(job.seconds(experiment.folder) for job in jobs))


def _lessons(
    pseudo: PseudoLabels, name: str, first: TrainedMember, data: MemberData, results: Results
) -> dict[int | None, Task]:
    """Each fold's labelled test rows, from that fold's teachers alone: the others trained on its validation rows."""
    teaching = [job for job in results if job.member in pseudo.teachers_of(name)]
    return {
        fold: labelled(pseudo, data.test, [results[job][1] for job in teaching if job.fold == fold], first.targets)
        for fold in {job.fold for job in first.jobs}
    }


def _second_stage(name: str, first: TrainedMember, second: TrainedMember) -> TrainedMember:
    """The student takes the member's name, and the first stage is scored beside it."""
    earlier = {f"{name}.first_stage": first.out_of_fold[name]}
    return replace(second, out_of_fold=earlier | second.out_of_fold, seconds=first.seconds + second.seconds)
