"""The report's panels about where the final predictions go wrong, out of fold."""

import math
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from framework.data.predictions import truth_and_values
from framework.data.scorer import Scorer
from framework.data.views import View
from framework.metrics import Metric, confusion
from framework.report.charts import Plot, thumbnail, traces
from framework.validation.scores import Outcome

MOST_CLASSES_SHOWN = 24
MOST_GROUPS_SCORED, GROUPS_SHOWN = 2000, 20
WORST_ROWS, MOST_VIEWS_DRAWN, MOST_CELLS_SHOWN = 8, 3, 6
DRAWN_KINDS = ("image", "waveform", "sequence", "table", "vector")  # the most telling first
MOST_DOTS, MOST_RESIDUAL_PLOTS = 1500, 3
CALIBRATION_BINS, FEWEST_IN_A_BIN = 10, 5


class Mistakes:
    """`values` are the final predictions. Where those are decided labels, `soft` are the last probabilities before."""

    def __init__(self, outcome: Outcome) -> None:
        self.final = final = outcome.out_of_fold[outcome.final]
        self.task = outcome.tasks[final.task].select(final.table.index)
        self.target = self.task.target(final.target)
        self.rules = self.target.rules
        self.truth, self.values = truth_and_values(final, self.task)
        self.soft_name, self.soft = outcome.final, self.values
        for name, item in reversed(outcome.out_of_fold.items() if self.rules.has_probabilities else {}.items()):
            if (item.task, item.target) == (final.task, final.target):
                values = item.table[list(self.target.columns)].reindex(final.table.index).to_numpy()
                if np.isfinite(values).all() and ((values > 0) & (values < 1)).any():
                    self.soft_name, self.soft = name, values
                    break

    def confusion(self) -> dict[str, Any] | None:
        """Counts by true and predicted class. Among many classes, only those with the most mistakes."""
        if not self.target.has_classes:
            return None
        counts = confusion(self.truth, self.values)
        mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
        shown = np.sort(np.argsort(-mistakes, kind="stable")[:MOST_CLASSES_SHOWN])
        if len(counts) > MOST_CLASSES_SHOWN and mistakes.any():
            shown = shown[mistakes[shown] > 0]
        shares = counts[shown] / counts[shown].sum(axis=1, keepdims=True).clip(min=1)
        return {
            "classes": [self.target.columns[number] for number in shown],
            "counts": counts[np.ix_(shown, shown)].tolist(),
            "shares": shares[:, shown].tolist(),
            "all_classes": len(counts),
            "wrong": int(counts.sum() - counts.trace()),
            "rows": int(counts.sum()),
        }

    def calibration(self) -> dict[str, Any] | None:
        """How often a claim comes true, by its probability: the likeliest class, or else each positive label."""
        if not self.rules.has_probabilities:
            return None
        claimed, happened = self.rules.claims(self.truth, self.soft)
        claims = pd.DataFrame({"claimed": claimed, "happened": happened.astype(float)})
        bins = claims.groupby((claimed * CALIBRATION_BINS).astype(int).clip(0, CALIBRATION_BINS - 1))
        means, sizes = bins.mean(), bins.size()
        shown = means[sizes >= FEWEST_IN_A_BIN]
        plot = Plot("predicted probability", "share that came true").add("line", "guide", [0, 1], [0, 1])
        for kind in ("line", "dots"):
            plot.add(kind, "c0 large", shown["claimed"], shown["happened"])
        return {
            "plot": plot,
            "name": self.soft_name,
            "error": (means["claimed"] - means["happened"]).abs() @ sizes / len(claims),
        }

    def residuals(self) -> dict[str, Plot]:
        plots, rows = {}, slice(None, None, math.ceil(len(self.truth) / MOST_DOTS))
        for number, name in enumerate(self.target.columns[:MOST_RESIDUAL_PLOTS] if self.rules.has_amounts else ()):
            predicted, true = self.values[rows, number], self.truth[rows, number]
            plot = Plot(f"predicted {name}", "true minus predicted").add(
                "dots", "c0 faint", predicted, true - predicted
            )
            plots[name] = plot.add("line", "guide", [predicted.min(), predicted.max()], [0, 0])
        return plots

    def groups(self, metric: Metric) -> dict[str, Any] | None:
        """The worst groups' scores. Among very many groups, only the largest are scored."""
        if self.task.groups is None:
            return None
        members = pd.Series(self.task.groups).groupby(self.task.groups).indices
        largest = sorted(members, key=lambda name: -len(members[name]))[:MOST_GROUPS_SCORED]
        scorer = Scorer(metric, self.final, self.task)
        scores = pd.Series({name: scorer(members[name]) for name in largest})
        worst = scores.dropna().sort_values(ascending=metric.greater_is_better, kind="stable")[:GROUPS_SHOWN]
        rows = [(name, len(members[name]), value) for name, value in worst.items()]
        return {
            "column": self.task.group,
            "rows": rows,
            "scored": len(scores),
            "count": len(members),
            "top": scores.abs().max() or 1,
        }

    def worst_rows(self) -> list[dict[str, Any]]:
        badness = self.rules.badness(self.truth, self.values, self.soft)
        return [self._row(row) for row in pd.Series(badness).nlargest(WORST_ROWS).index if badness[row] > 0]

    def _row(self, row: int) -> dict[str, Any]:
        true, predicted = self.rules.describe(self.truth[row], self.values[row], self.soft[row])
        views = [
            (name, view) for name, view in self.task.views.items() if view.present[row] and view.kind in DRAWN_KINDS
        ]
        views.sort(key=lambda pair: DRAWN_KINDS.index(pair[1].kind))
        drawings = {name: _drawing(view, row) for name, view in views[:MOST_VIEWS_DRAWN]}
        return {"id": self.task.ids[row], "true": true, "predicted": predicted, "drawings": drawings}


def _drawing(view: View, row: int) -> Markup:
    values = view.read(np.array([row]))
    if view.kind == "image":
        return thumbnail(values[0])
    if view.kind == "table":
        cells = {
            name: f"{v:.4g}" if isinstance(v, float) else v for name, v in values.iloc[0, :MOST_CELLS_SHOWN].items()
        }
        return Markup("<dl>{}</dl>").format(
            Markup().join(Markup("<dt>{}</dt><dd>{}</dd>").format(*c) for c in cells.items())
        )
    if view.kind == "sequence":
        return traces(values.values.reshape(len(values.values), math.prod(view.shape)).T[:3])
    return traces(values[0] if view.kind == "waveform" else values.reshape(1, -1))
