"""Searches config keys with Optuna (Akiba et al., 2019). A trial that trails after a fold goes no further."""

import io
import math
import time
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

from framework.errors import MedalkitError
from framework.fingerprints import digest
from framework.runs.checks import check_config
from framework.runs.experiment import Config, Experiment
from framework.runs.members import train_members
from framework.runs.runner import checked_folds, read_data, validate
from framework.runs.store import writing
from framework.runs.workers import JobSettings

JOURNAL = "tuning.log"
STARTUP_TRIALS = 5  # these finish unpruned, to be compared with
NOT_PART_OF_A_STUDY = ("run", "data", "jobs", "tracker", "validate_every")

Configure = Callable[[Mapping[str, Any]], Config]
Space = Mapping[str, BaseDistribution]


def tune(configure: Configure, space: Space, trials: int) -> optuna.Study:
    """Bring the study in the run folder up to `trials`. `configure` makes a config from values for the space's keys.

    Trials share the run's jobs, so a member that a trial leaves alone is trained only once.
    """
    base = Experiment(configure({}))
    if base.config.get("planner"):
        raise MedalkitError("A planner chooses its own settings. Run it first, and tune the config that it wrote.")
    check_config(base)
    hours = JobSettings.of(base).hours
    deadline = time.monotonic() + 3600 * (hours or math.inf)
    train, _, _ = read_data(base)
    # Trials are comparable only on the same labels, settings and space; any change to those starts another study.
    settings = {key: value for key, value in base.config.items() if key not in NOT_PART_OF_A_STUDY}
    name = digest(settings, space, [task.fingerprint() for task in train.values()])
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with writing(base.folder):
        study = optuna.create_study(
            storage=JournalStorage(JournalFileBackend(str(base.folder / JOURNAL))),
            study_name=name,
            direction="maximize" if base.metric.greater_is_better else "minimize",
            pruner=optuna.pruners.MedianPruner(STARTUP_TRIALS),
            load_if_exists=True,
        )
        for interrupted in study.get_trials(states=[TrialState.RUNNING]):
            _attempt(study, optuna.Trial(study, interrupted._trial_id), space, configure)
        while (count := len(study.trials)) < trials and time.monotonic() < deadline:
            study.sampler = optuna.samplers.TPESampler(seed=base.config["seed"] + count)  # the same, resumed or not
            _attempt(study, study.ask(), space, configure)
    if not study.get_trials(states=[TrialState.COMPLETE]):
        raise MedalkitError("No trial finished; their errors are above. Check the ranges to search.")
    return study


def _attempt(study: optuna.Study, trial: optuna.Trial, space: Space, configure: Configure) -> None:
    values = {key: _suggest(trial, key, distribution) for key, distribution in space.items()}
    try:
        with redirect_stdout(io.StringIO()):
            remark = _judge(study, trial, Experiment(configure(values)))
    except ValueError as error:  # settings that a member refuses, or with which it diverges
        study.tell(trial, state=TrialState.FAIL)
        remark = f"failed ({error})"
    print(f"Trial {trial.number}: {remark}  {' '.join(f'{key}={value}' for key, value in values.items())}", flush=True)


def _suggest(trial: optuna.Trial, key: str, distribution: BaseDistribution) -> Any:
    if isinstance(distribution, CategoricalDistribution):
        return trial.suggest_categorical(key, distribution.choices)
    suggest: Any = trial.suggest_int if isinstance(distribution, IntDistribution) else trial.suggest_float
    return suggest(key, **vars(distribution))


def _judge(study: optuna.Study, trial: optuna.Trial, experiment: Experiment) -> str:
    """Train one more fold at a time, and score the folds so far together, as the finished run will score all."""
    check_config(experiment)
    train, test, sample = read_data(experiment)
    folds = checked_folds(experiment, train, test, sample)
    config = {**experiment.config, "cv": experiment.config["cv"] | {"refit": False}, "tracker": "csv"}
    config["jobs"] = config["jobs"] | {"hours": None}  # the limit is on starting trials
    for count in range(1, len(folds.used) + 1):
        so_far, is_last = replace(folds, used=folds.used[:count]), count == len(folds.used)
        stage = Experiment(config if is_last else config | {"stream": None})  # a stream is replayed only once
        vars(stage)["competition"] = experiment.competition  # which has read the data
        score = validate(stage, train, so_far, train_members(stage, train, test, so_far))[2][stage.final].value
        if count not in study.trials[trial.number].intermediate_values:
            trial.report(score, count)
        if not is_last and math.isfinite(score) and trial.should_prune():
            study.tell(trial, state=TrialState.PRUNED)
            return f"pruned at {score:.5f} after {count} of {len(folds.used)} folds"
    if not math.isfinite(score):
        raise MedalkitError("its score is not a number")
    study.tell(trial, score)
    return f"{score:.5f}" + (" (best so far)" if study.best_trial.number == trial.number else "")
