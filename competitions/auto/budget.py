"""Trains what a search proposes, against the clock. These are ordinary jobs, which the finished experiment reuses."""

import math
import time
import traceback
import warnings
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from competitions.auto.candidate import Candidate, Config
from competitions.auto.ensemble import Ensemble
from competitions.auto.failures import reason, tolerating
from competitions.auto.notes import Notes, Record
from competitions.auto.search import Errand, Search
from competitions.auto.trials import Trial, Verdict
from framework.errors import TRACEBACK_NOTE, MedalkitError
from framework.experiment.data_checks import covering_members
from framework.files import write_text
from framework.jobs.execution import Execution, MemberData
from framework.jobs.pools import CrowdedOut, Pool, ThisProcess, wants_gpu
from framework.jobs.schedule import Results, executions_of, gathered, member_data
from framework.messages import say

SHORTEST_TRY = 1.5


@dataclass
class _Training:
    """A member whose jobs are under way."""

    name: str
    record: Record
    config: Config
    data: MemberData
    executions: list[Execution]
    results: Results = field(default_factory=dict)


@dataclass(frozen=True)
class _Work:
    """A trial, a job or an errand, which is expected to take `seconds`. `finish` takes its result and its time."""

    name: str
    start: Callable[[Pool], Future]
    finish: Callable[[Any, float], None]
    seconds: float


class BudgetedTraining:
    """Keeps a pool busy: with the jobs of the members that are decided, and else with the search's next trial.

    A candidate that fails is left out, and others take its place.
    """

    def __init__(self, ensemble: Ensemble, search: Search, notes: Notes) -> None:
        self.ensemble, self.search, self.notes = ensemble, search, notes
        self.end, self.pool_size = math.inf, 1
        self._waiting: deque[_Work] = deque()
        self._running: dict[Future, tuple[_Work, float]] = {}

    def cover_the_test(self, pool: Pool, end: float) -> None:
        """Train, whatever the time, the first member and those without which a test row would have no prediction."""
        ensemble, self.pool_size = self.ensemble, pool.size
        while True:
            waiting = {item.name: item for item in self.search.first_choices() if self._is_usable(item)}
            if not waiting and not ensemble.members:
                raise MedalkitError("No member could be trained; each one's reason is above.")
            everyone = ensemble.experiment_of(ensemble.members | {name: item.config for name, item in waiting.items()})
            needed = covering_members(everyone, ensemble.train, ensemble.test)
            if not (missing := [name for name in needed if name not in ensemble.members]):
                return
            self.search.begun.add(name := missing[0])
            if (record := self.notes.records.get(name)) and record.config:
                self._queue_jobs(name, record, record.config)
            else:
                self._queue_trial(waiting[name], end - time.monotonic(), is_needed=True)
            self._work(pool, lambda: False)

    def spend(self, pool: Pool, end: float) -> None:
        """Train what the notes hold, and then more until `end`, less the time that blending will take."""
        self.pool_size = pool.size
        self.end = math.inf if self.notes.is_finished and not self.notes.is_inherited else end
        for name, record in list(self.notes.records.items()):
            if record.config and name not in self.ensemble.members:
                self._guarded(name, partial(self._queue_jobs, name, record, record.config))
        self.search.begun |= self.notes.records.keys() | self.notes.findings.keys()
        self._work(pool, (lambda: False) if self.notes.is_finished else self._propose)
        for record in self.notes.records.values():
            if record.config and not record.is_trained:
                record.config, record.lacked_time = None, True
        self.notes.finish()
        if skipped := [name for name in self.search.unmet() if name not in self.ensemble.members]:
            say(f"No time or memory for {', '.join(skipped)}.")

    def _work(self, pool: Pool, propose: Callable[[], bool]) -> None:
        while self._seconds_to_deadline() > 0:
            while len(self._running) < pool.size and (self._waiting or propose()):
                if self._waiting:
                    self._start(pool, self._waiting.popleft())
            if not self._running:
                return
            timeout = min(self._seconds_to_deadline(), 3600)
            for future in wait(self._running, max(timeout, 0), FIRST_COMPLETED).done:
                work, started = self._running.pop(future)
                self._guarded(work.name, partial(self._finish, pool, future, work, time.monotonic() - started))

    def _start(self, pool: Pool, work: _Work) -> None:
        started = time.monotonic()
        with self.notes.at_risk() if isinstance(pool, ThisProcess) else nullcontext():
            self._running[work.start(pool)] = work, started

    def _finish(self, pool: Pool, future: Future, work: _Work, seconds: float) -> None:
        try:
            result = pool.result(future)
        except CrowdedOut:
            self._waiting.appendleft(work)
        else:
            if work.name not in self.notes.failures:
                work.finish(result, seconds)

    def _guarded(self, name: str, action: Callable[[], None]) -> None:
        with tolerating() as attempt, warnings.catch_warnings(action="ignore"):
            action()
        if attempt.error and name not in self.notes.failures and self._seconds_to_deadline() > 0:
            self._leave_out(name, attempt.error)

    def _seconds_to_deadline(self) -> float:
        under_way = {work.name for work in self._waiting} - self.ensemble.members.keys()
        return self.end - self.ensemble.closing_seconds(len(under_way) + 1) - time.monotonic()

    def _seconds_unclaimed(self) -> float:
        """The time to the deadline, less what the work that is decided will take."""
        now = time.monotonic()
        claimed = sum(max(work.seconds - (now - started), 0) for work, started in self._running.values())
        return self._seconds_to_deadline() - (claimed + sum(work.seconds for work in self._waiting)) / self.pool_size

    def _propose(self) -> bool:
        """Queue what the search wants next, if it fits. False if it wants nothing for now."""
        seconds = self._seconds_unclaimed()
        if seconds < SHORTEST_TRY or not self.ensemble.has_room() or (proposal := self.search.next()) is None:
            return False
        if isinstance(proposal, Errand):
            self._queue_errand(proposal, proposal.share * seconds)
        elif record := self.notes.records.get(proposal.name):  # more seeds of a member
            if self._waves(len(self.ensemble.folds.used)) * record.job_seconds < proposal.share * seconds:
                self._guarded(proposal.name, partial(self._queue_jobs, proposal.name, record, proposal.config))
        elif proposal.least_seconds > self._job_seconds(proposal, seconds):
            self.notes.records[proposal.name] = Record(None, proposal.origin, lacked_time=True)
        elif self._is_usable(proposal):
            self._guarded(proposal.name, partial(self._queue_trial, proposal, seconds))
        return True

    def _waves(self, jobs: float) -> float:
        """How many jobs' time so many jobs take on the pool, which has other work to fill its gaps."""
        return max(jobs / self.pool_size, 1)

    def _job_seconds(self, candidate: Candidate, seconds: float) -> float:
        """What each of its jobs may take, of so many seconds that are left."""
        experiment, folds = self.ensemble.experiment, self.ensemble.folds
        jobs = (len(folds.used) + 1.25 * experiment.cv.refit) * experiment.seeds
        return seconds * candidate.share / (self._waves(jobs) + 0.5 * bool(folds.choosing))

    def _queue_errand(self, errand: Errand, seconds: float) -> None:
        def finish(finding: Any, _: float) -> None:
            self.notes.findings[errand.name] = finding
            self.notes.write()
            say(errand.describe(finding))

        self._waiting.append(_Work(errand.name, lambda pool: pool.submit(errand.function, seconds), finish, seconds))

    def _queue_trial(self, candidate: Candidate, seconds: float, is_needed: bool = False) -> None:
        ensemble, name = self.ensemble, candidate.name
        experiment = ensemble.experiment_of({name: candidate.at(candidate.effort.most if candidate.effort else 0)})
        plan, folds = experiment.members[name], ensemble.folds
        each = self._job_seconds(candidate, seconds)
        rows, test_rows = plan.rows(ensemble.train), len(plan.rows(ensemble.test))
        trial = Trial(candidate, plan, rows, test_rows, folds, experiment.hardware, each, is_needed)

        def start(pool: Pool) -> Future:
            return pool.submit(_unwarned, trial.run, uses_gpu=wants_gpu(plan, experiment.hardware))

        self._waiting.append(_Work(name, start, partial(self._judge, candidate, is_needed), each / 2))

    def _judge(self, candidate: Candidate, is_needed: bool, verdict: Verdict, seconds: float) -> None:
        board, predicted = self.ensemble.scoreboard, verdict.predicted
        record = Record(verdict.config, candidate.origin, verdict.job_seconds, seconds)
        record.loss = None if predicted is None else board.loss(predicted)
        record.lacked_time = verdict.is_cut or verdict.config is None
        needs = self._waves(len(self.ensemble.folds.used)) * record.job_seconds
        if candidate.is_scout:
            record.config = None
        elif not is_needed and needs > self._seconds_unclaimed():
            record.config, record.lacked_time = None, True
        elif candidate.is_on_probation and not is_needed and not self.search.approves(record, predicted):
            record.config = None
        self.notes.records[candidate.name] = record
        self.notes.write()
        if record.config:
            self._queue_jobs(candidate.name, record, record.config)

    def _queue_jobs(self, name: str, record: Record, config: Config) -> None:
        ensemble = self.ensemble
        experiment = ensemble.experiment_of({name: config})
        data = member_data(experiment, name, ensemble.train, ensemble.test, ensemble.folds)
        deadline = time.time() + self.end - ensemble.closing_seconds(0) - time.monotonic()
        training = _Training(name, record, config, data, executions_of(experiment, name, data, deadline, {}))

        def start(execution: Execution, pool: Pool) -> Future:
            return pool.train(execution, data, experiment.folder)

        for execution in training.executions:
            finish = partial(self._arrived, training, execution)
            if execution.job.is_done(experiment.folder):
                finish(execution.run(data, experiment.folder), 0.0)
            else:
                self._waiting.append(_Work(name, partial(start, execution), finish, record.job_seconds))

    def _arrived(self, training: _Training, execution: Execution, result: Any, seconds: float) -> None:
        record, name = training.record, training.name
        training.results[execution.job] = result
        record.seconds += seconds
        record.job_seconds = seconds or record.job_seconds
        if len(training.results) < len(training.executions):
            return
        in_order = {execution.job: training.results[execution.job] for execution in training.executions}
        trained = gathered(self.ensemble.experiment_of({name: training.config}), name, training.data, in_order)
        self.ensemble.add(name, training.config, trained)
        record.config, record.is_trained = training.config, True
        self.notes.write()

    def _is_usable(self, candidate: Candidate) -> bool:
        name = candidate.name
        if name in self.notes.failures:
            return False
        with tolerating() as attempt:
            self.ensemble.experiment_of({name: candidate.config}).members[name].rows(self.ensemble.train)
        if isinstance(attempt.error, MedalkitError):  # a mistake in the settings, which is quick to mend
            raise MedalkitError(f"members.{name}: {attempt.error}") from attempt.error
        if attempt.error:
            self._leave_out(name, attempt.error)
        return attempt.error is None

    def _leave_out(self, name: str, error: Exception) -> None:
        self._waiting = deque(work for work in self._waiting if work.name != name)
        self.ensemble.remove(name)
        self.notes.fail(name, reason(error))
        say(f"{name}: left out. {reason(error)}")
        if not isinstance(error, MedalkitError):
            write_text(path := self.notes.own.with_name(f"{name}.txt"), "".join(traceback.format_exception(error)))
            say(f"{name}: {TRACEBACK_NOTE} {path}")


def _unwarned(function: Callable[[], Verdict]) -> Verdict:
    with warnings.catch_warnings(action="ignore"):
        return function()
