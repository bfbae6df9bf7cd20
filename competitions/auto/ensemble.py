"""The members that have been trained so far, and what it will cost to finish the run with them."""

from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from competitions.auto.candidate import Config
from competitions.auto.failures import tolerating
from competitions.auto.scoreboard import Scoreboard
from framework.data.folds import Folds
from framework.data.reading.limits import MEMORY_SHARE, memory_limit
from framework.data.reading.tables import write_table
from framework.data.task import Predictions, Task
from framework.errors import MedalkitError
from framework.experiment.experiment import Experiment
from framework.jobs.schedule import TrainedMember
from framework.messages import say
from framework.runs.inference import make_submission
from framework.steps.sampling import MOST_FITTED_VALUES
from framework.validation.cross_fitting import cross_fit
from framework.validation.scores import score

SECONDS_PER_MEMBER = 0.2
SECONDS_PER_FITTED_VALUE = 5e-7
SECONDS_PER_STORED_VALUE = 5e-8
TABLES_AT_THE_END = 4  # beside the members' predictions: those of the steps, and their working copies


@dataclass
class Ensemble:
    """`experiment` has the user's own members. `members` gathers the configs of all that have been trained."""

    experiment: Experiment
    train: dict[str, Task]
    test: dict[str, Task]
    sample: pd.DataFrame
    folds: Folds
    members: dict[str, Config] = field(default_factory=dict)
    out_of_fold: dict[str, Predictions] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.task = self.train[self.folds.task]
        self.scoreboard = Scoreboard(self.task, self.folds, self.experiment.metric)
        self._submitted_loss: float | None = None

    def add(self, name: str, config: Config, trained: TrainedMember) -> None:
        for item in [*trained.out_of_fold.values(), *trained.test.values()]:
            target = self.train[item.task].targets[item.target]
            if target.has_classes and (item.table[list(target.columns)].to_numpy() < 0).any():  # no step could use them
                raise MedalkitError("It predicts negative probabilities.")
        self.out_of_fold |= trained.out_of_fold
        self.members[name] = config
        if (own := trained.out_of_fold[name]).target == self.task.main_target and own.task == self.task.name:
            self.scoreboard.add(name, own.table)
        seeds = f", {config['seeds']} seeds" if config.get("seeds") else ""
        say(f"{name}: {self.scores({}, [name])[0]:.4f} in {trained.seconds:.1f} s{seeds}")
        self._submit_for_now(name, trained)

    def remove(self, name: str) -> None:
        self.members.pop(name, None)
        self.out_of_fold = {key: item for key, item in self.out_of_fold.items() if key.partition(".")[0] != name}
        self.scoreboard.remove(name)

    def _submit_for_now(self, name: str, trained: TrainedMember) -> None:
        """Until the run has a result, its submission is the best member's, so that even a killed run leaves one."""
        board, path = self.scoreboard, self.experiment.folder / "submission.csv"
        loss = board.loss(board.predicted[name]) if name in board.predicted else float("inf")
        is_first = self._submitted_loss is None
        if path.with_name("result").exists() or (self._submitted_loss is not None and loss >= self._submitted_loss):
            return
        with tolerating():  # a member that covers only some rows makes none
            alone = self.experiment_of({name: self.members[name]}, {})
            submission = make_submission(alone, trained.test, self.test, self.sample)
            write_table(path, submission)
            self._submitted_loss = loss
            if is_first:
                say(f"A first submission is in {path}. Ctrl-C finishes the run with the members so far.")

    def closing_seconds(self, more: int) -> float:
        """What blending, scoring and storing will take, with so many more members."""
        out_of_fold, test = self._predicted_values()
        fitting = SECONDS_PER_FITTED_VALUE * min(out_of_fold, MOST_FITTED_VALUES)
        each = SECONDS_PER_MEMBER + (fitting + SECONDS_PER_STORED_VALUE * (out_of_fold + test)) * len(self.folds.used)
        return each * (len(self.members) + more)

    def has_room(self) -> bool:
        """For one more member. Each one's predictions are held to the end, and a step copies them once."""
        tables = 2 * (len(self.members) + 1) + TABLES_AT_THE_END
        return 8 * tables * sum(self._predicted_values()) < MEMORY_SHARE * memory_limit()

    def _predicted_values(self) -> tuple[int, int]:
        """How many one member has out of fold, and for the test."""
        outputs = len(self.task.targets[self.task.main_target].columns)
        return len(self.task) * outputs, len(self.test[self.task.name]) * outputs

    def scores(self, steps: dict[str, Any], names: list[str]) -> list[float]:
        """The out-of-fold scores of some of the members and steps."""
        experiment = self.experiment_of(self.members, steps)
        predictions = cross_fit(experiment, self.train, self.folds, self.out_of_fold)[0] if steps else self.out_of_fold
        return [score(name, predictions[name], self.task, self.experiment.metric, self.folds).value for name in names]

    def choosing_loss(self, step: Config) -> float:
        """Of a step that is cross-fitted within the choosing folds."""
        board, folds = self.scoreboard, replace(self.folds, used=self.folds.choosing, forward=False)
        experiment = self.experiment_of(self.members, {"tried": step})
        return board.loss(
            cross_fit(experiment, {board.task.name: board.task}, folds, self.out_of_fold)[0]["tried"].table
        )

    def experiment_of(self, members: dict[str, Any], steps: dict[str, Any] | None = None) -> Experiment:
        parts = self.experiment.components
        postprocess = parts.postprocess if steps is None else steps
        varied = replace(self.experiment, components=replace(parts, members=members, postprocess=postprocess))
        vars(varied)["competition"] = self.experiment.competition  # it has learned what the files mean
        return varied
