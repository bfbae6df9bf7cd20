"""`experiment=auto`: survey the files, then train the most promising members that fit the budget."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import psutil

from competitions.auto.candidates import Candidates
from competitions.auto.ensemble import Ensemble
from competitions.auto.failures import tolerating
from competitions.auto.finishing import Steps, blending_steps, deciding_steps
from competitions.auto.guesses import AUTO
from competitions.auto.media import MediaFiles, describe
from competitions.auto.patterns import class_constraints
from competitions.auto.representations import Representations, represent
from competitions.auto.scoreboard import choosing_folds
from competitions.auto.survey import Survey
from competitions.auto.training import MOST_USEFUL_CORES, train_until
from framework.components import TARGET, Config
from framework.data.adapters.file_per_row import FIELD
from framework.data.folds import Folds
from framework.data.task import Task, submitted_task
from framework.experiment.checks import check_config
from framework.experiment.data_checks import check_submission_format
from framework.experiment.experiment import Experiment
from framework.experiment.settings import Location
from framework.messages import say
from framework.runs.folds import audited_folds
from framework.runs.planning import Planner
from framework.runs.runner import read_data
from framework.runs.store import writing

LONGEST_START = 8.0  # a process any older has been doing something else, such as running a notebook
SPARE_SHARE, SECONDS_TO_CLOSE = 0.02, 3.0
SECONDS_PER_ROW_TO_CLOSE = 1.6e-5  # checks, stored predictions, the submission and the report
MOST_ROWS_CALIBRATED = 1_000_000
STAND_IN = {"stand_in": {TARGET: "lightgbm"}}


@dataclass(kw_only=True)
class Auto(Planner):
    """Infers the competition, the folds, the members and the steps from the files.

    Args:
        budget_s: The seconds that the whole run may take.
        constraints: "suggest" only reports class constraints that hold and help. "auto" applies them.
        pretrained: Use pretrained models for images and text. With false, nothing is downloaded.
        text: Columns to read as text, whatever they look like.
        categorical: Columns to read as categories.
        ignore: Columns not to read at all.
        folders: Where the training rows' images or sounds lie, and then the test's, if that is in doubt.
    """

    budget_s: float = 240
    constraints: Literal["suggest", "auto"] = "suggest"
    pretrained: bool = True
    text: Sequence[str] = ()
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    folders: Sequence[str | int] = ()

    def survey(self, config: Config) -> Survey:
        overrules = {"text": self.text, "categorical": self.categorical, "ignore": self.ignore}
        survey = Survey(Location(**config["data"]).open(), config, overrules)
        self._settle_files(survey, is_guessed=config["competition"].get("views", AUTO) == AUTO)
        survey.settle_folds(config["cv"])
        return survey

    def _settle_files(self, survey: Survey, is_guessed: bool) -> None:
        """Which folders each view of files is read from, and how."""
        views = survey.competition["views"]
        names = [name for name, view in views.items() if view and view[TARGET] in ("image_files", "audio_files")]
        if is_guessed and names:
            files = MediaFiles(survey.data.path)
            for name in names:
                column = FIELD.findall(views[name]["pattern"])[-1]
                cells = survey.train[column], survey.test[column]
                views[name] = files.settled_view(*cells, column == survey.id, list(map(str, self.folders)))
        for name in names:
            survey.guesses.note(f"{name} files", describe(views[name]))

    def settle(self, config: Config) -> Config:
        survey = self.survey(config)
        say(survey.describe())
        return {**config, "competition": survey.competition, "metric": survey.metric, "cv": survey.cv}

    def plan(self, config: Config) -> Config:
        end = self._end(config["jobs"]["hours"])
        survey = self.survey(config)
        say(survey.describe())
        draft = {**config, "competition": survey.competition, "metric": survey.metric, "cv": survey.cv}
        constraints = class_constraints(survey)
        del survey  # it holds columns as text
        experiment = Experiment.from_config(draft | {"members": config["members"] or STAND_IN})
        check_config(experiment)
        train, test, sample = read_data(experiment)
        task = submitted_task(train)
        check_submission_format(experiment, test[task.name], sample)
        with writing(experiment.folder):
            folds, rows = audited_folds(experiment, train, test)[0], len(task) + len(test[task.name])
            representations = self._represent(draft, task, folds, rows)
            started, experiment = time.monotonic(), Experiment.from_config(draft)
            train, test = experiment.read_tasks()
            closing = SECONDS_TO_CLOSE + (time.monotonic() - started) + SECONDS_PER_ROW_TO_CLOSE * rows
            candidates = Candidates(task := train[task.name], representations, experiment.metric)
            if candidates.searched_views and not folds.choosing:
                folds = replace(folds, choosing=choosing_folds(task, folds))
            ensemble = Ensemble(experiment, train, test, sample, folds)
            members = train_until(end - closing, ensemble, candidates, self.budget_s)
            steps = blending_steps(list(members), ensemble, was_searched=candidates.is_table_alone)
            if len(members) == 1 and len(steps) > 1 and not config["postprocess"]:
                del steps["blend"]  # it would only copy the predictions, which may be large
                if candidates.is_table_alone and rows > MOST_ROWS_CALIBRATED and not constraints:
                    steps = {}  # trees are nearly calibrated, and on so many rows the step takes long
            steps |= self._constraint(constraints, ensemble, steps) or deciding_steps(experiment.metric_config[TARGET])
        cv = draft["cv"] | {"choosing_folds": len(folds.choosing)}
        return draft | {"cv": cv, "members": members, "postprocess": steps | config["postprocess"]}

    def _end(self, hours: float | None) -> float:
        """When the run must be over, by `time.monotonic`. The start of the process counts."""
        age = time.time() - psutil.Process().create_time()
        seconds = min(self.budget_s, 3600 * hours) if hours else self.budget_s
        return time.monotonic() + (1 - SPARE_SHARE) * seconds - (age if age < LONGEST_START else 0)

    def _represent(self, draft: dict[str, Any], task: Task, folds: Folds, rows: int) -> Representations:
        """Add the derived views to the draft, and compute them. One that fails, or cannot be had, is left out."""
        if all(view.kind in ("table", "vector") for view in task.views.values()):  # and torch is slow to import
            return represent(task, folds, {}, rows, 0, False)
        import torch

        from framework.devices import choose_device

        views, hardware = draft["competition"]["views"], Experiment.from_config(draft).hardware
        core_seconds = self.budget_s * min(torch.get_num_threads(), MOST_USEFUL_CORES)
        found = represent(task, folds, views, rows, core_seconds, choose_device(hardware.device).type == "cuda")

        def computes(added: dict[str, Any], consequence: str | None = None) -> bool:
            with tolerating(consequence) as attempt:
                Experiment.from_config(
                    draft | {"competition": draft["competition"] | {"views": views | added}}
                ).read_tasks()
                views.update(added)
            return attempt.error is None

        if found.views and not computes(found.views):  # all at once is quicker, but does not show which one failed
            for name, view in list(found.views.items()):
                if name in found.views and not computes({name: view}, f"Going on without the view {name!r}."):
                    found.drop(name)
        for name, view in found.pretrained.items() if self.pretrained else ():
            if computes({f"{name}_embedding": view}, f"Going on without pretrained features of {name!r}."):
                found.families[name] = [f"{name}_embedding"]
        return found

    def _constraint(self, constraints: Steps, ensemble: Ensemble, steps: Steps) -> Steps:
        """The step for a constraint that helps out of fold, if asked for; otherwise it is only suggested."""
        for description, step in constraints.items():
            constrained = {"constrained": step}
            before, after = ensemble.scores(steps | constrained, [list(steps)[-1], "constrained"])
            helps = after > before if ensemble.experiment.metric.greater_is_better else after < before
            verdict = "Applied." if self.constraints == "auto" else "If the test keeps it too, add constraints=auto."
            verdict = verdict if helps else "No gain."
            say(f"Constraint: {description}. Out of fold {before:.4f} -> {after:.4f}. {verdict}")
            if helps and self.constraints == "auto":
                return constrained
        return {}
