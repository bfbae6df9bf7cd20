"""A short trial of a candidate: how much of it fits the time, when it should stop, and how well it does."""

import time
from dataclasses import dataclass, replace
from statistics import fmean

import pandas as pd

from competitions.auto.candidate import Candidate, Config, Effort
from competitions.auto.timing import Pace, extrapolated_seconds
from framework.data.folds import Folds
from framework.data.task import Task
from framework.experiment.isolation import call
from framework.experiment.plans import MemberPlan
from framework.jobs.job import predict
from framework.models.member import Context, Hardware, Member, innermost

LEAST_PATIENCE = 1.5  # seconds; a network's first steps are slow
SECONDS_PER_JOB, SECONDS_PER_JOB_ROW = 0.05, 2e-6
PREDICTION_COST = 0.7  # of a row, beside one pass of training on it
PASSES_OF_BOOSTING = 8  # its training costs as much as so many predictions, at the least
MOST_ROWS_TRIED_TWICE = 8000  # on fewer, one fold is too noisy a judge
LONGER_IN_A_BAG = 1.15  # averaging the folds' models takes out some of the noise that stopped each alone


@dataclass(frozen=True)
class Verdict:
    """`config` is the member to train, or None if none would fit. It `is_cut` if more time would give it more.

    `predicted` has its predictions of the choosing rows, if it was trained to its end.
    """

    config: Config | None
    job_seconds: float = 0.0
    is_cut: bool = False
    predicted: pd.DataFrame | None = None


@dataclass(frozen=True)
class _Costs:
    """A job takes `fixed` seconds, and `overhead` times those of its training."""

    fixed: float
    overhead: float

    def job(self, training_seconds: float) -> float:
        return self.fixed + self.overhead * training_seconds

    def training_in(self, job_seconds: float) -> float:
        return (job_seconds - self.fixed) / self.overhead


@dataclass(frozen=True)
class Trial:
    """For a candidate whose jobs may each take `seconds`. One that `is_needed` gets its least effort in any case."""

    candidate: Candidate
    plan: MemberPlan
    rows: Task
    test_rows: int
    folds: Folds
    hardware: Hardware
    seconds: float
    is_needed: bool

    def run(self) -> Verdict:
        return call(self.plan, self._run)

    @property
    def stops_early(self) -> bool:
        return bool(self.candidate.config.get("patience"))

    def _run(self) -> Verdict:
        self.plan.build().check(self.rows)
        if (effort := self.candidate.effort) is None:
            return self._extrapolated()
        folds = self.folds.choosing if self.candidate.is_on_probation or self.stops_early else ()
        if not folds:
            return self._timed(effort)
        return self._judged(effort, folds if len(self.rows) <= MOST_ROWS_TRIED_TWICE else folds[-1:])

    def _costs(self, training: Task) -> _Costs:
        effort, predicted = self.candidate.effort, len(self.rows) - len(training) + self.test_rows
        passes = 1 if effort is None else effort.most if effort.key == "epochs" else PASSES_OF_BOOSTING
        fixed = SECONDS_PER_JOB + SECONDS_PER_JOB_ROW * (len(training) + predicted)
        if most_rows := self.candidate.config.get("most_rows"):  # its trees are deep, and slow to predict with
            return _Costs(fixed, 1.1 + PREDICTION_COST * predicted / min(most_rows, len(training)))
        return _Costs(fixed, 1.1 + PREDICTION_COST * predicted / len(training) / passes)

    def _extrapolated(self) -> Verdict:
        if self.is_needed:
            return Verdict(self.candidate.config)
        training = self.folds.split(self.rows, self.folds.used[-1])[0]
        costs = self._costs(training)
        seconds = extrapolated_seconds(self.plan, training, self.candidate.growth, costs.training_in(self.seconds))
        return Verdict(self.candidate.config if costs.job(seconds) < self.seconds else None, costs.job(seconds))

    def _timed(self, effort: Effort) -> Verdict:
        training = self.folds.split(self.rows, self.folds.used[-1])[0]
        costs = self._costs(training)
        pace, member = self._pace(costs, None), self.plan.build()
        pace.follows(member, training, Context(hardware=self.hardware))
        return self._cut(effort, pace, member, costs, was_watched=False)

    def _judged(self, effort: Effort, folds: tuple[int, ...]) -> Verdict:
        """Train to the end on each of these choosing folds, unless the pace forbids it."""
        stops, tables, started = [], [], time.perf_counter()
        for fold in folds:
            training, held = self.folds.split(self.rows, fold)[0], self.rows.take(self.folds.masks(self.rows, fold)[1])
            costs, member, context = self._costs(training), self.plan.build(), Context(hardware=self.hardware)
            # One that stops early is worth watching if there is time for it to get anywhere near its stop.
            pace = self._pace(costs, effort.enough / effort.most if self.stops_early else 1.0)
            if not pace.follows(member, training, replace(context, stop_on=held)) or pace.seconds > pace.allowed:
                return self._cut(effort, pace, member, costs, was_watched=True)
            more_rows = len(self.rows) / len(training) if self.folds.forward else 1  # later folds can train longer
            stops.append(innermost(member).stopped_at_ * more_rows**0.5 if self.stops_early else effort.most)
            tables.append(predict(member, held, context)[self.rows.main_target])
        amount = round(fmean(stops) * (LONGER_IN_A_BAG if self.stops_early else 1))
        config = _without_patience(self.candidate.config) | {effort.key: amount}
        return Verdict(config, costs.job((time.perf_counter() - started) / len(folds)), predicted=pd.concat(tables))

    def _pace(self, costs: _Costs, least_share: float | None) -> Pace:
        allowed = costs.training_in(self.seconds)
        return Pace(allowed, max(allowed, LEAST_PATIENCE), least_share, self.plan.model.uses_torch)

    def _cut(self, effort: Effort, pace: Pace, member: Member, costs: _Costs, was_watched: bool) -> Verdict:
        """With as much effort as fits. A member that ended by itself needs no more than it took."""
        setup, training = pace.estimate()
        wanted = getattr(innermost(member), "stopped_at_", effort.most) if pace.has_ended else effort.most
        if setup + training <= pace.allowed:
            return Verdict(self.candidate.at(effort.most), costs.job(setup + training))
        amount = int(wanted * (pace.allowed - setup) / training)
        if amount < effort.least and not self.is_needed:
            return Verdict(None)
        amount = max(amount, effort.least)
        config = self.candidate.at(amount)
        if was_watched or amount < effort.enough:  # too few to overfit, so no rows need to be set aside
            config = _without_patience(config)
        return Verdict(config, costs.job(setup + training * amount / wanted), is_cut=True)


def _without_patience(config: Config) -> Config:
    return config | {"patience": None} if "patience" in config else config
