"""Searches config keys with Optuna (Akiba et al., 2019). A trial that trails after a fold goes no further.

The search never sees the rows of the run's last fold, so that fold's score is one that no choice has flattered.
"""

import gc
import math
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import TrialState

from framework.components import Config
from framework.data.folds import Folds
from framework.data.scorer import Scorer
from framework.errors import NO_ROOM, MedalkitError, about, printable
from framework.experiment.checks import check_config
from framework.experiment.experiment import Experiment
from framework.fingerprints import digest
from framework.jobs.schedule import train_members
from framework.messages import quiet, say
from framework.runs.folds import audited_folds, stored_folds
from framework.runs.runner import Tasks, check_run, read_data, validate
from framework.runs.store import writing
from framework.validation.bootstrap import Bootstrap, interval
from framework.validation.scores import Outcome

JOURNAL = "tuning.log"
RESAMPLES, MOST_ROWS = 400, 20_000
STARTUP_TRIALS = 5  # these finish unpruned, to be compared with
MOST_DEATHS = 2  # one may be the end of a session; another in the same fold is taken for the trial's doing
NOT_PART_OF_A_STUDY = ("run", "data", "jobs", "tracker", "validate_every")

Configure = Callable[[Mapping[str, Any]], Config]
Space = Mapping[str, BaseDistribution]


@dataclass(frozen=True)
class Holdout:
    """The finished run's score on the fold that the search never saw, with its 95% interval."""

    fold: int
    rows: int
    score: float
    low: float
    high: float

    @classmethod
    def of(cls, experiment: Experiment, outcome: Outcome) -> "Holdout":
        task, fold = outcome.tasks[outcome.folds.task], outcome.folds.used[-1]
        final = outcome.out_of_fold[outcome.final].within(task.take(outcome.folds.of(task) == fold))
        scorer, score = Scorer(experiment.metric, final, task), outcome.scores[outcome.final].folds[-1]
        deviations = Bootstrap(outcome.folds.units(scorer.task), RESAMPLES, MOST_ROWS).deviations(scorer)
        return cls(fold, len(scorer.task), score, *interval(score, deviations))


def tune(configure: Configure, space: Space, trials: int) -> optuna.Study:
    """Bring the study in the run folder up to `trials`. `configure` makes a config from values for the space's keys.

    Trials share the run's jobs, so a member that a trial leaves alone is trained only once for the search.
    """
    if (config := configure({})).get("planner"):
        raise MedalkitError("A planner chooses its own settings. Run it first, and tune the config that it wrote.")
    check_config(base := Experiment.from_config(config))
    deadline = time.monotonic() + 3600 * (base.jobs.hours or math.inf)
    train, test, _ = read_data(base)
    # Trials are comparable only on the same labels, settings and space; any change to those starts another study.
    settings = {key: value for key, value in config.items() if key not in NOT_PART_OF_A_STUDY}
    name = digest(settings, space, [task.fingerprint() for task in train.values()])
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with writing(base.folder):
        outer = audited_folds(base, train, test)[0]
        with about("The search splits the rows outside the last fold again"):
            _searching(base).cv.make(_searched_rows(train, outer)[outer.task], outer.guide)
        study = optuna.create_study(
            storage=(storage := _journal(base.folder / JOURNAL)),
            study_name=name,
            direction="maximize" if base.metric.greater_is_better else "minimize",
            pruner=optuna.pruners.MedianPruner(STARTUP_TRIALS),
            load_if_exists=True,
        )
        for interrupted in study.get_trials(states=[TrialState.RUNNING]):  # which may not have drawn its values yet
            study.sampler = optuna.samplers.TPESampler(seed=base.seed + interrupted.number)
            key = storage.get_trial_id_from_study_id_trial_number(
                storage.get_study_id_from_name(name), interrupted.number
            )
            _attempt(study, optuna.Trial(study, key), space, configure, outer)
        while (count := len(study.trials)) < trials and time.monotonic() < deadline:
            study.sampler = optuna.samplers.TPESampler(seed=base.seed + count)  # the same, resumed or not
            _attempt(study, study.ask(), space, configure, outer)
    if not study.get_trials(states=[TrialState.COMPLETE]):
        errors = dict.fromkeys(trial.user_attrs["error"] for trial in study.trials if "error" in trial.user_attrs)
        advice = "No trial finished. Check the ranges to search, or mend the cause and ask for more --trials."
        raise MedalkitError("\n".join([advice, *list(errors)[-3:]]))
    return study


def _journal(path: Path) -> JournalStorage:
    """A killed search leaves its lock, and perhaps half a line. The caller holds the run's own lock."""
    path.with_name(f"{path.name}.lock").unlink(missing_ok=True)
    if path.exists():
        os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
    return JournalStorage(JournalFileBackend(str(path), JournalFileOpenLock(str(path))))  # not a symlink


def _attempt(study: optuna.Study, trial: optuna.Trial, space: Space, configure: Configure, outer: Folds) -> None:
    """Whatever goes wrong costs this trial only, except Ctrl-C and a full disk, after which it resumes."""
    values = {key: _suggest(trial, key, distribution) for key, distribution in space.items()}
    deaths = trial.user_attrs.get("deaths", 0)
    try:
        if deaths >= MOST_DEATHS:
            raise MedalkitError(f"the process died {deaths} times in it, perhaps for lack of memory")
        trial.set_user_attr("deaths", deaths + 1)  # beforehand, since a process that dies cannot note it
        with quiet():
            remark = _judge(study, trial, _searching(Experiment.from_config(configure(values))), outer)
    except (Exception, KeyboardInterrupt) as error:
        if isinstance(error, KeyboardInterrupt) or (isinstance(error, OSError) and error.errno in NO_ROOM):
            with suppress(OSError):
                trial.set_user_attr("deaths", 0)
            raise
        reason = str(error) if isinstance(error, MedalkitError) else f"{type(error).__name__}: {error}"
        trial.set_user_attr("error", reason.strip())
        study.tell(trial, state=TrialState.FAIL)
        remark = f"failed ({printable(reason.strip())})"
    if remark.startswith("failed"):
        gc.collect()  # the traceback and the trainer form cycles, which would hold GPU memory in the next trial
    say(f"Trial {trial.number}: {remark}  {' '.join(f'{key}={value}' for key, value in values.items())}")


def _suggest(trial: optuna.Trial, key: str, distribution: BaseDistribution) -> Any:
    if isinstance(distribution, CategoricalDistribution):
        return trial.suggest_categorical(key, distribution.choices)
    suggest: Any = trial.suggest_int if isinstance(distribution, IntDistribution) else trial.suggest_float
    return suggest(key, **vars(distribution))


def _searched_rows(train: Tasks, outer: Folds) -> Tasks:
    return outer.split_all(train, outer.used[-1])[0]


def _searching(experiment: Experiment) -> Experiment:
    """The experiment as a trial runs it: with one fold fewer, no refit, and no limit on time but on starting."""
    cv = experiment.cv
    only = None if cv.only is None else 0
    inner = replace(cv, folds=max(cv.folds - 1, 2), only=only, refit=False, choosing_folds=0)
    return replace(experiment, cv=inner, jobs=replace(experiment.jobs, hours=None), tracker="csv")


def _judge(study: optuna.Study, trial: optuna.Trial, experiment: Experiment, outer: Folds) -> str:
    """Train one more fold at a time, and score the folds so far together, as the finished run will score all."""
    check_config(experiment)
    every_row, test, sample = read_data(experiment)
    train = _searched_rows(every_row, outer)
    folds = stored_folds(experiment.folder, experiment.cv, train[outer.task], outer.guide)
    check_run(experiment, train, test, sample, folds)
    for count in range(1, len(folds.used) + 1):
        so_far, is_last = replace(folds, used=folds.used[:count]), count == len(folds.used)
        stage = replace(experiment, stream=experiment.stream if is_last else None)  # it is replayed only once
        vars(stage)["competition"] = experiment.competition  # which has read the data
        score = validate(stage, train, so_far, train_members(stage, train, test, so_far))[2][stage.final].value
        if count not in study.trials[trial.number].intermediate_values:
            trial.report(score, count)
            trial.set_user_attr("deaths", 1)  # it has got further, so only this attempt counts
        if not is_last and math.isfinite(score) and trial.should_prune():
            study.tell(trial, state=TrialState.PRUNED)
            return f"pruned at {score:.5f} after {count} of {len(folds.used)} folds"
    if not math.isfinite(score):
        raise MedalkitError("its score is not a number")
    study.tell(trial, score)
    return f"{score:.5f}" + (" (best so far)" if study.best_trial.number == trial.number else "")
