"""report.html: one file that needs nothing else."""

import base64
import io
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np

from framework.files import write_text
from framework.metrics import confusion
from framework.report.console import SCORE_HEADINGS, figure, headline, score_cells
from framework.runs.scores import Outcome, truth_and_values

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CLASSES_SHOWN = 24


def write_report(outcome: Outcome, figures: Mapping[str, "Figure"]) -> None:
    environment = jinja2.Environment(loader=jinja2.PackageLoader("framework.report", "."), autoescape=True)
    shares = outcome.class_shares()
    page = environment.get_template("report.html").render(
        name=outcome.folder.resolve().name,
        headline=headline(outcome),
        generated=outcome.generated,
        final=outcome.final,
        headings=SCORE_HEADINGS,
        scores=[score_cells(score) for score in outcome.scores.values()],
        extra_scores={name: figure(value) for name, value in outcome.extra_scores.items()},
        confusion=_confusion(outcome),
        shares=None if shares is None or len(shares) > MOST_CLASSES_SHOWN else list(shares.itertuples()),
        figures={title: _png(picture) for title, picture in figures.items()},
    )
    write_text(outcome.folder / "report.html", page)


def _confusion(outcome: Outcome) -> dict[str, Any] | None:
    """Counts by true and predicted class. Among many classes, only those with the most mistakes."""
    final = outcome.out_of_fold[outcome.final]
    task = outcome.tasks[final.task]
    target = task.targets[final.target]
    if not target.has_classes:
        return None
    counts = confusion(*truth_and_values(final, task))
    mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    shown = np.sort(np.argsort(-mistakes, kind="stable")[:MOST_CLASSES_SHOWN])
    shares = counts[shown] / counts[shown].sum(axis=1, keepdims=True).clip(min=1)
    return {
        "classes": [target.columns[number] for number in shown],
        "counts": counts[np.ix_(shown, shown)].tolist(),
        "shares": shares[:, shown].tolist(),
        "all_classes": len(counts),
        "wrong": int(counts.sum() - counts.trace()),
        "rows": int(counts.sum()),
    }


def _png(picture: "Figure") -> str:
    buffer = io.BytesIO()
    picture.savefig(buffer, format="png", dpi=110, bbox_inches="tight")
    return base64.b64encode(buffer.getvalue()).decode()
