"""One experiment from its files to its submission."""

from collections.abc import Mapping

from framework.data.folds import Folds
from framework.data.task import Task
from framework.report.console import print_outcome
from framework.report.page import write_report
from framework.runs.checks import check_config, check_data
from framework.runs.experiment import Config, Experiment, by_name
from framework.runs.inference import make_submission
from framework.runs.members import TrainedMember, train_members
from framework.runs.postprocessing import FittedStep, Named, apply_steps, cross_fit
from framework.runs.scores import Outcome, Score, score
from framework.runs.store import store, stored_folds, writing


def run_experiment(config: Config) -> Outcome:
    """Train whatever is not yet in the run folder, and write its submission, scores and report."""
    experiment = Experiment(config)
    check_config(experiment)
    competition, data = experiment.competition, experiment.data
    train, test = by_name(competition.train(data)), by_name(competition.test(data))
    submitted = next(iter(train))
    sample = competition.sample(data, test[submitted])
    with writing(experiment.folder):
        folds = stored_folds(experiment.folder, experiment.cv, train[submitted])
        check_data(experiment, train, test, sample, folds)
        members = train_members(experiment, train, test, folds)
        out_of_fold, steps = cross_fit(
            experiment, train, folds, {name: item for m in members.values() for name, item in m.out_of_fold.items()}
        )
        test_predictions = apply_steps(
            experiment, steps, test, {name: item for m in members.values() for name, item in m.test.items()}
        )
        outcome = Outcome(
            folder=experiment.folder,
            final=experiment.final,
            submission=make_submission(experiment, test_predictions, test, sample),
            scores=_scores(experiment, train, folds, out_of_fold, _notes(experiment, members, steps)),
            extra_scores=competition.extra_scores(train[submitted], out_of_fold[experiment.final], experiment.metric),
            tasks=train,
            out_of_fold=out_of_fold,
            test=test_predictions,
            generated=data.is_generated,
        )
        store(experiment, folds, members, steps, outcome)
        write_report(outcome, competition.figures(data, train, out_of_fold))
    print_outcome(outcome)
    return outcome


def _notes(experiment: Experiment, members: Mapping[str, TrainedMember], steps: list[FittedStep]) -> dict[str, str]:
    seconds = {name: sum(job.seconds(experiment.folder) for job in member.jobs) for name, member in members.items()}
    notes = {name: f"trained in {total:,.0f} s" for name, total in seconds.items()}
    return notes | {fitted.name: fitted.step.summary() for fitted in steps}


def _scores(
    experiment: Experiment, train: Mapping[str, Task], folds: Folds, out_of_fold: Named, notes: Mapping[str, str]
) -> dict[str, Score]:
    scores = {}
    for name, item in out_of_fold.items():
        metric = experiment.metric_for(train, item.task, item.target)
        scores[name] = score(name, item, train[item.task], metric, folds, notes.get(name, ""))
    return scores
