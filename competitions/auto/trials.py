"""A short trial of a candidate: how much of it fits the time, when it should stop, and how well it does."""

import time
from dataclasses import dataclass, replace

import pandas as pd

from competitions.auto.candidate import Candidate, Config
from competitions.auto.timing import Pace, extrapolated_seconds
from framework.data.folds import Folds
from framework.data.task import Task
from framework.experiment.isolation import call
from framework.experiment.plans import MemberPlan
from framework.jobs.job import predict
from framework.models.member import Context, Hardware, innermost

LEAST_PATIENCE = 1.5  # seconds; a network's first steps are slow
SECONDS_PER_JOB, SECONDS_PER_JOB_ROW = 0.05, 2e-6
PREDICTION_COST = 0.7  # of a row, beside one pass of training on it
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

    def _run(self) -> Verdict:
        self.plan.build().check(self.rows)
        judged = self.candidate.is_on_probation or (self.candidate.effort and self.candidate.config.get("patience"))
        folds = self.folds.choosing if judged else ()
        folds = folds if len(self.rows) <= MOST_ROWS_TRIED_TWICE else folds[-1:]
        if self.candidate.effort is None:
            verdict = self._extrapolated()
            if verdict.config is None or not folds:
                return verdict
        return self._paced(folds)

    def _training_seconds(self, training: Task) -> tuple[float, float, float]:
        """What is left of a job's time for training, and the fixed and the proportional cost of the rest."""
        effort, predicted = self.candidate.effort, len(self.rows) - len(training) + self.test_rows
        passes = effort.most if effort and effort.key == "epochs" else 8 if effort else 1
        fixed = SECONDS_PER_JOB + SECONDS_PER_JOB_ROW * (len(training) + predicted)
        overhead = 1.1 + PREDICTION_COST * predicted / len(training) / passes
        return (self.seconds - fixed) / overhead, fixed, overhead

    def _extrapolated(self) -> Verdict:
        if self.is_needed:
            return Verdict(self.candidate.config)
        training = self.folds.split(self.rows, self.folds.used[-1])[0]
        allowed, fixed, overhead = self._training_seconds(training)
        seconds = extrapolated_seconds(self.plan, training, self.candidate.growth, allowed)
        return Verdict(self.candidate.config if seconds < allowed else None, fixed + overhead * seconds)

    def _paced(self, folds: tuple[int, ...]) -> Verdict:
        """Train to the end on each of these choosing folds, unless the pace forbids it. With none, only time it."""
        candidate, effort = self.candidate, self.candidate.effort
        stops, tables, started = [], [], time.perf_counter()
        for fold in folds or self.folds.used[-1:]:
            training, held = self.folds.split(self.rows, fold)[0], self.rows.take(self.folds.masks(self.rows, fold)[1])
            allowed, fixed, overhead = self._training_seconds(training)
            # A member that stops early is worth watching if there is time for it to get anywhere near its stop.
            least_share = effort.enough / effort.most if effort and candidate.config.get("patience") else 1.0
            pace = Pace(
                allowed, max(allowed, LEAST_PATIENCE), least_share if folds else None, self.plan.model.uses_torch
            )
            member = self.plan.build()
            context = Context(hardware=self.hardware, stop_on=held if folds else None)
            has_ended = pace.follows(member, training, context)
            if not has_ended or (effort and pace.seconds > allowed):
                ended_at = getattr(innermost(member), "stopped_at_", None) if has_ended else None
                return (
                    self._cut(pace, ended_at or effort.most, fixed, overhead, bool(folds)) if effort else Verdict(None)
                )
            if not folds:
                return Verdict(
                    candidate.at(effort.most) if effort else candidate.config, fixed + overhead * pace.seconds
                )
            stops.append(getattr(innermost(member), "stopped_at_", None) if candidate.config.get("patience") else None)
            tables.append(predict(member, held, replace(context, stop_on=None))[self.rows.main_target])
        config = candidate.at(effort.most) if effort else candidate.config
        if effort and all(stops):
            amount = round(LONGER_IN_A_BAG * sum(stops) / len(stops))
            config = _without_patience(candidate.config) | {effort.key: amount}
        seconds = fixed + overhead * (time.perf_counter() - started) / len(folds)
        return Verdict(config, seconds, predicted=pd.concat(tables))

    def _cut(self, pace: Pace, most: int, fixed: float, overhead: float, was_watched: bool) -> Verdict:
        effort = self.candidate.effort
        assert effort
        setup, training = pace.estimate()
        amount = int(min(most * (pace.allowed - setup) / training, most))
        if amount < effort.least and not self.is_needed:
            return Verdict(None)
        amount = max(amount, effort.least)
        config = self.candidate.at(amount)
        if was_watched or amount < effort.enough:  # too few to overfit, so no rows need to be set aside
            config = _without_patience(config)
        return Verdict(config, fixed + overhead * (setup + training * amount / most), is_cut=amount < most)


def _without_patience(config: Config) -> Config:
    return config | {"patience": None} if "patience" in config else config
