"""`experiment=auto`: survey the files, then train the most promising members that fit the budget."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import psutil

from competitions.auto.budget import BudgetedTraining
from competitions.auto.candidate import Candidate
from competitions.auto.candidates import Candidates
from competitions.auto.ensemble import Ensemble
from competitions.auto.failures import tolerating
from competitions.auto.families import Table
from competitions.auto.finishing import Steps, blending_steps, deciding_steps
from competitions.auto.guesses import AUTO
from competitions.auto.media import MediaFiles, describe
from competitions.auto.notes import Notes
from competitions.auto.patterns import class_constraints
from competitions.auto.representations import Representations, represent
from competitions.auto.scoreboard import choosing_folds
from competitions.auto.search import Search
from competitions.auto.survey import Survey
from competitions.auto.table_inputs import TableInputs
from competitions.auto.table_search import TableSearch
from competitions.auto.timing import width_of
from competitions.auto.workers import first_pool, search_pool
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
from framework.threads import available_cores

LONGEST_START = 8.0  # a process any older has been doing something else, such as running a notebook
SPARE_SHARE, SECONDS_TO_CLOSE = 0.02, 2.0
SECONDS_PER_ROW_TO_CLOSE = 1.6e-5  # checks, stored predictions, the submission and the report
MOST_USEFUL_CORES = 8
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
        age = time.time() - psutil.Process().create_time()
        end = (
            time.monotonic()
            + min(self.budget_s, 3600 * (config["jobs"]["hours"] or math.inf))
            - (age if age < LONGEST_START else 0)
        )
        survey = self.survey(config)
        say(survey.describe())
        draft = {**config, "competition": survey.competition, "metric": survey.metric, "cv": survey.cv}
        experiment = Experiment.from_config(draft | {"members": config["members"] or STAND_IN})
        check_config(experiment)
        train, test, sample = read_data(experiment)
        task = submitted_task(train)
        check_submission_format(experiment, test[task.name], sample)
        with writing(experiment.folder):
            folds = audited_folds(experiment, train, test)[0]
            rows = len(task) + len(survey.test)
            representations = self._represent(draft, task, folds, rows)
            started = time.monotonic()
            experiment = Experiment.from_config(draft)
            train, test = experiment.read_tasks()
            closing = SECONDS_TO_CLOSE + (time.monotonic() - started) + SECONDS_PER_ROW_TO_CLOSE * rows
            candidates = Candidates(task := train[task.name], representations, experiment.metric)
            if candidates.searched_views and not folds.choosing:
                folds = replace(folds, choosing=choosing_folds(task, folds))
            ensemble = Ensemble(experiment, train, test, sample, folds)
            notes = Notes(experiment, self.budget_s, task.fingerprint(), rows)
            _train(
                ensemble, self._search(ensemble, candidates, notes), notes, end - SPARE_SHARE * self.budget_s - closing
            )
            members = {name: ensemble.members[name] for name in notes.records if name in ensemble.members}
            steps = blending_steps(list(members), task, experiment.metric)
            if len(members) == 1 and len(steps) > 1 and not config["postprocess"]:
                del steps["blend"]  # it would only copy the predictions, which may be large
            steps |= self._constraint(survey, ensemble, steps) or deciding_steps(experiment.metric_config[TARGET])
        cv = draft["cv"] | {"choosing_folds": len(folds.choosing)}
        return draft | {"cv": cv, "members": members, "postprocess": steps | config["postprocess"]}

    def _search(self, ensemble: Ensemble, candidates: Candidates, notes: Notes) -> Search:
        own = {name: member for name, member in ensemble.experiment.components.members.items() if member}
        for name in list(notes.failures):
            if name in own:  # its code may have been mended
                del notes.failures[name]
            else:
                say(f"{name}: left out, as before. {notes.failures[name]}")
        listed = [Candidate(name, -2, dict(member), origin={"is_own": True}) for name, member in own.items()]
        listed += candidates.ranked()
        if not (views := candidates.searched_views):
            return Search(listed, notes)
        outputs = 1 if candidates.target.rules.has_positive_class else candidates.outputs
        task, inputs = ensemble.task, TableInputs(ensemble.task, views, outputs)
        core_seconds = self.budget_s * min(available_cores(), MOST_USEFUL_CORES)
        table = Table(views, len(task), width_of(task, views), outputs, inputs.codes, core_seconds, candidates.metric)
        return TableSearch(listed, notes, table, inputs, ensemble.scoreboard, candidates.is_table_alone)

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

    def _constraint(self, survey: Survey, ensemble: Ensemble, steps: Steps) -> Steps:
        """The step for a constraint that helps out of fold, if asked for; otherwise it is only suggested."""
        for description, step in class_constraints(survey).items():
            constrained = {"constrained": step}
            before, after = ensemble.scores(steps | constrained, [list(steps)[-1], "constrained"])
            helps = after > before if ensemble.experiment.metric.greater_is_better else after < before
            verdict = "Applied." if self.constraints == "auto" else "If the test keeps it too, add constraints=auto."
            verdict = verdict if helps else "No gain."
            say(f"Constraint: {description}. Out of fold {before:.4f} -> {after:.4f}. {verdict}")
            if helps and self.constraints == "auto":
                return constrained
        return {}


def _train(ensemble: Ensemble, search: Search, notes: Notes, end: float) -> None:
    experiment, training = ensemble.experiment, BudgetedTraining(ensemble, search, notes)
    experiment.jobs.check(experiment.hardware.devices)
    with first_pool(experiment, notes.has_died) as pool:
        training.cover_the_test(pool, end)
    try:
        with search_pool(experiment, ensemble.task, end - time.monotonic(), notes.has_died) as pool:
            training.spend(pool, end)
    except KeyboardInterrupt:
        say(f"Stopped. Finishing with the {len(ensemble.members)} members so far; the same command goes on from here.")
