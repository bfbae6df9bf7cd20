"""One experiment from its files to its submission."""

from collections.abc import Mapping

from framework.data.folds import Folds
from framework.data.task import Task
from framework.report.console import print_outcome
from framework.report.page import write_report
from framework.runs.checks import check_config, check_data
from framework.runs.experiment import Config, Experiment, by_name
from framework.runs.inference import make_submission
from framework.runs.members import TrainedMember, predicts_test, train_members
from framework.runs.planning import planned
from framework.runs.postprocessing import FittedStep, Named, apply_steps, cross_fit
from framework.runs.replay import check_stream, replay
from framework.runs.scores import Outcome, Score, score
from framework.runs.store import store, stored_folds, writing
from framework.runs.stream import LiveMember, Stream


def run_experiment(config: Config) -> Outcome:
    """Train whatever is not yet in the run folder, and write its submission, scores and report."""
    experiment = Experiment(planned(config))
    check_config(experiment)
    competition, data = experiment.competition, experiment.data
    train, test = by_name(competition.train(data)), by_name(competition.test(data))
    submitted = next(iter(train))
    sample = competition.sample(data, test[submitted])
    with writing(experiment.folder):
        folds = stored_folds(experiment.folder, experiment.cv, train[submitted])
        check_data(experiment, train, test, sample, folds)
        if experiment.is_streamed:
            check_stream(experiment, train)
        members = train_members(experiment, train, test, folds)
        out_of_fold, steps = cross_fit(
            experiment, train, folds, {name: item for m in members.values() for name, item in m.out_of_fold.items()}
        )
        scores = _scores(experiment, train, folds, out_of_fold, _notes(experiment, members, steps))
        if experiment.is_streamed:
            for name, replayed in replay(experiment, train, folds, members, steps, out_of_fold).items():
                out_of_fold[name], scores[name] = replayed.predictions, replayed.mean(scores[name].note)
        test_predictions = _predict_test(experiment, members, steps, test)
        outcome = Outcome(
            folder=experiment.folder,
            final=experiment.final,
            submission=make_submission(experiment, test_predictions, test, sample),
            scores=scores,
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


def _predict_test(
    experiment: Experiment, members: Mapping[str, TrainedMember], steps: list[FittedStep], test: Mapping[str, Task]
) -> Named:
    predictions = {name: item for member in members.values() for name, item in member.test.items()}
    if not experiment.is_streamed:
        return apply_steps(experiment, steps, test, predictions)
    live = {
        name: LiveMember(experiment, name, [job for job in m.jobs if predicts_test(experiment, job)], m.targets)
        for name, m in members.items()
    }
    # A stream runs a member only on the rows that are routed to it, so the members' own predictions are the fuller.
    return Stream(experiment, live, steps).answer(next(iter(test.values()))) | predictions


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
