"""Trains candidates against the clock. They are ordinary jobs, which the finished experiment then reuses."""

import contextlib
import io
import math
import time
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from competitions.auto.candidates import Candidate
from competitions.auto.notes import Notes
from competitions.auto.timing import extrapolated_seconds, paced_seconds
from framework.data.folds import Folds
from framework.data.task import Predictions, Task
from framework.errors import MedalkitError
from framework.runs.checks import covering_members
from framework.runs.experiment import Experiment, MemberPlan
from framework.runs.isolation import call
from framework.runs.members import train_members
from framework.runs.postprocessing import cross_fit
from framework.runs.scores import score

SHORTEST_TRY = 3.0
SECONDS_PER_MEMBER = 0.15
SECONDS_PER_VALUE = 1e-6
SECONDS_PER_JOB_ROW = 2e-6
PREDICTION_COST = 0.7  # of a row, beside one pass of training on it


@dataclass
class Workshop:
    config: dict[str, Any]
    train: dict[str, Task]
    test: dict[str, Task]
    folds: Folds
    notes: Notes
    members: dict[str, Any] = field(default_factory=dict)
    out_of_fold: dict[str, Predictions] = field(default_factory=dict)
    needed: list[str] = field(default_factory=list)

    def train_in_turn(self, candidates: list[Candidate], end: float) -> None:
        """Train those that fit before `end`, less the time that blending them will take. A finished plan has no end.

        Those that are needed for every test row to have a prediction go first, and train whatever the time.
        """
        everyone = self._experiment({item.name: item.config for item in candidates})
        self.needed = covering_members(everyone, self.train, self.test)
        end = math.inf if self.notes.is_finished else end
        task, skipped = self.train[self.folds.task], []
        values = len(task) * len(task.targets[task.main_target].columns) * len(self.folds.used)
        for candidate in sorted(candidates, key=lambda item: item.name not in self.needed):
            name, started = candidate.name, time.monotonic()
            deadline = end - (len(self.members) + 1) * (SECONDS_PER_MEMBER + SECONDS_PER_VALUE * values)
            try:
                with warnings.catch_warnings(action="ignore"):
                    if is_new := name not in self.notes.choices:
                        self.notes.keep(name, self._size(candidate, deadline - started))
                    if (member := self.notes.choices[name]) and not self._fit(name, member, deadline, is_new):
                        self.notes.keep(name, None)
            except (ValueError, np.linalg.LinAlgError) as error:  # one model's refusal should not cost the submission
                print(f"{name}: left out. {str(error).splitlines()[0]}")
                continue
            if name in self.members:
                print(f"{name}: {self.scores({}, [name])[0]:.4f} in {time.monotonic() - started:.1f} s", flush=True)
            else:
                skipped.append(name)
        if not self.members:
            raise MedalkitError("No member could be trained; each one's reason is above.")
        self.notes.finish()
        if skipped:
            print(f"No time for {', '.join(skipped)}.")

    def _is_needed(self, name: str) -> bool:
        return not self.members or name in self.needed

    def _size(self, candidate: Candidate, seconds: float) -> dict[str, Any] | None:
        """The member's config for the time left, or None if it would not fit."""
        is_needed = self._is_needed(candidate.name)
        if not is_needed and seconds < SHORTEST_TRY:
            return None
        effort = candidate.effort
        experiment = self._experiment({candidate.name: candidate.at(effort.most if effort else 0)})
        plan = experiment.members[candidate.name]
        call(plan, _check, plan, plan.rows(self.train))
        rows = self.folds.split(plan.rows(self.train), self.folds.used[-1])[0]
        jobs = (len(self.folds.used) + 1.25 * experiment.cv.refit) * len(experiment.seeds)
        predicted = len(self.train[rows.name]) - len(rows) + len(self.test[rows.name])
        passes = effort.most if effort and effort.key == "epochs" else 1
        overhead = 1.1 + PREDICTION_COST * predicted / len(rows) / passes
        allowed = (seconds * candidate.share / jobs - SECONDS_PER_JOB_ROW * (len(rows) + predicted)) / overhead
        if effort is None:
            fits = is_needed or call(plan, extrapolated_seconds, plan, rows, candidate.growth, allowed) < allowed
            return candidate.config if fits else None
        setup, training = call(plan, paced_seconds, plan, rows, experiment.hardware)
        amount = min(int(effort.most * (allowed - setup) / training), effort.most)
        return candidate.at(max(amount, effort.least)) if amount >= effort.least or is_needed else None

    def _fit(self, name: str, member: dict[str, Any], deadline: float, is_new: bool) -> bool:
        """Train fold by fold, and give up as soon as the rest would pass the deadline.

        A member that has fitted before is given up only once the deadline has passed, so that a plan repeats.
        """
        for done, fold in enumerate(() if self._is_needed(name) else self.folds.used[:-1], start=1):
            started = time.monotonic()
            self._train({name: member}, only=fold)
            left = (time.monotonic() - started) * (len(self.folds.used) - done)
            if self.config["cv"]["refit"] and done == 1:  # that call trained two models
                left /= 2
            if time.monotonic() + left * is_new > deadline:
                return False
        self.out_of_fold |= self._train({name: member})[name].out_of_fold
        self.members[name] = member
        return True

    def scores(self, steps: dict[str, Any], names: list[str]) -> list[float]:
        """The out-of-fold scores of some of the members and steps."""
        experiment = self._experiment(self.members, postprocess=steps)
        predictions = cross_fit(experiment, self.train, self.folds, self.out_of_fold)[0] if steps else self.out_of_fold
        task = self.train[self.folds.task]
        return [score(name, predictions[name], task, experiment.metric, self.folds).value for name in names]

    def _train(self, members: dict[str, Any], only: int | None = None) -> dict[str, Any]:
        folds = self.folds if only is None else replace(self.folds, used=(only,))
        with contextlib.redirect_stdout(io.StringIO()):
            return train_members(self._experiment(members), self.train, self.test, folds)

    def _experiment(self, members: dict[str, Any], **sections: Any) -> Experiment:
        return Experiment(self.config | {"members": members} | sections)


def _check(plan: MemberPlan, rows: Task) -> None:
    plan.build().check(rows)
