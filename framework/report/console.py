"""The tables that a run prints at its end."""

import math

from rich import box
from rich.table import Table

from framework.data.folds import Folds
from framework.errors import printable
from framework.messages import console, say
from framework.validation.audit.comparison import Audit
from framework.validation.scores import Outcome, Score

MOST_CLASSES_PRINTED = 20
SCORE_HEADINGS = ("Member or step", "Metric", "Out of fold", "Fold s.d.", "Notes")


def figure(value: float) -> str:
    return f"{value:,.4f}" if math.isfinite(value) else "-"


def score_cells(score: Score) -> tuple[str, ...]:
    coverage = f"on {score.rows:,} of {score.possible:,} rows" if score.rows < score.possible else ""
    notes = "; ".join(filter(None, [coverage, score.note]))
    return score.name, score.metric, figure(score.value), figure(score.spread), notes


def headline(outcome: Outcome) -> str:
    label = " (on generated data)" if outcome.generated else ""
    return f"Out-of-fold {outcome.scores[outcome.final].metric}{label}: {figure(outcome.score)}"


def unscored(folds: Folds) -> list[str]:
    """Why some folds are in no score."""
    chosen_by = [str(fold) for fold in folds.choosing if fold in folds.used and fold not in folds.scored]
    subject = f"Folds {' and '.join(chosen_by)} are" if len(chosen_by) > 1 else f"Fold {''.join(chosen_by)} is"
    return [
        *["The first fold is in no score, since nothing comes before it to fit the steps on."] * folds.warm_up,
        *[f"{subject} in no score, since features and members were chosen on those rows."] * bool(chosen_by),
    ]


def print_audit(audit: Audit) -> None:
    lines = [*audit.reasons, *(f"The folds differ from the test. {mismatch}" for mismatch in audit.mismatches)]
    for line in lines:
        say(line)


def print_outcome(outcome: Outcome) -> None:
    out = console()
    scores = Table(*SCORE_HEADINGS, box=box.SIMPLE_HEAD, title="Generated data" if outcome.generated else None)
    for column in scores.columns:
        column.overflow = "fold"
    for score in outcome.scores.values():
        scores.add_row(*map(printable, score_cells(score)), style="bold" if score.name == outcome.final else None)
    out.print(scores)
    shares = outcome.class_shares()
    if shares is not None and len(shares) <= MOST_CLASSES_PRINTED:
        table = Table("Class", "Training share", "Predicted test share", box=box.SIMPLE_HEAD)
        for name, training, predicted in shares.itertuples():
            table.add_row(printable(name), f"{training:.1%}", f"{predicted:.1%}")
        out.print(table)
    lines = [
        *(f"{name}: {figure(value)}" for name, value in outcome.extra_scores.items()),
        *unscored(outcome.folds),
        headline(outcome) + ", on folds that differ from the test" * bool(outcome.audit.mismatches),
        f"Submission: {outcome.folder / 'submission.csv'}",
        f"Report: {outcome.folder / 'report.html'}",
    ]
    out.print(printable("\n".join(lines)), soft_wrap=True)
