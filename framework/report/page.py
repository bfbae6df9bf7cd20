"""report.html: one file that needs nothing else, and runs no script."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jinja2

from framework.experiment.experiment import Experiment
from framework.files import write_text
from framework.jobs.schedule import TrainedMember
from framework.lazy_arrays import holds_arrays
from framework.report import ensemble
from framework.report.audit import distance_plot
from framework.report.charts import png_address
from framework.report.console import figure, headline, unscored
from framework.report.mistakes import MOST_CLASSES_SHOWN, Mistakes
from framework.validation.cross_fitting import FittedStep
from framework.validation.scores import Outcome

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_report(
    experiment: Experiment, members: Mapping[str, TrainedMember], steps: Sequence[FittedStep], outcome: Outcome
) -> None:
    environment = jinja2.Environment(loader=jinja2.PackageLoader("framework.report", "."), autoescape=True)
    environment.filters["figure"], environment.tests["finite"] = figure, math.isfinite
    shares = outcome.class_shares()
    if shares is not None and len(shares) > MOST_CLASSES_SHOWN:
        shares = shares.loc[(shares["training"] - shares["predicted"]).abs().nlargest(MOST_CLASSES_SHOWN // 2).index]
    figures = experiment.competition.figures(experiment.data, outcome.tasks, outcome.out_of_fold)
    page = environment.get_template("report.html").render(
        name=outcome.folder.resolve().name,
        headline=headline(outcome),
        outcome=outcome,
        final=outcome.scores[outcome.final],
        seconds=sum(member.seconds for member in members.values()),
        members=len(members),
        scores=ensemble.score_rows(experiment, outcome),
        audit=outcome.audit,
        distances=distance_plot(outcome.audit),
        unscored=" ".join(unscored(outcome.folds)),
        curves=ensemble.learning_curves(outcome.folder, members),
        correlation=ensemble.correlation(outcome, list(members)),
        weights=ensemble.blend_weights(steps),
        importances=ensemble.importances(outcome.folder, members),
        shares=shares,
        figures={title: _png(picture) for title, picture in figures.items()},
        **({} if holds_arrays(outcome.out_of_fold[outcome.final].table) else _mistakes(experiment, outcome)),
    )
    write_text(outcome.folder / "report.html", page)


def _mistakes(experiment: Experiment, outcome: Outcome) -> dict[str, Any]:
    mistakes = Mistakes(outcome)
    return {
        "confusion": mistakes.confusion(),
        "calibration": mistakes.calibration(),
        "residuals": mistakes.residuals(),
        "groups": mistakes.groups(experiment.metric),
        "worst": mistakes.worst_rows(),
    }


def _png(picture: "Figure") -> str:
    buffer = io.BytesIO()
    picture.savefig(buffer, format="png", dpi=110, bbox_inches="tight")
    return png_address(buffer)
