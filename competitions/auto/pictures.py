"""One sheet of pictures for a survey: a row for the target and the table, and one for each other modality."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
import pyarrow as pa
from matplotlib.figure import Figure

from competitions.auto.blocks import Block, autocorrelation
from competitions.auto.patterns import shifts
from competitions.auto.survey import Survey
from framework.components import TARGET, build
from framework.data.adapters.base import Source, read_views
from framework.data.long_format import LongTable
from framework.data.reading.cells import as_numbers
from framework.data.reading.tables import FrameTable, Table
from framework.data.views import View
from framework.messages import quiet

EXAMPLES = 8
ROWS_FOR_EXAMPLES = 1000
MOST_BARS = 16
BLUE, ORANGE = "#2563c9", "#e08a1e"
STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 9}

Row = tuple[str, Callable[[Any], None]]  # its title, and what draws it on a subfigure


def draw(survey: Survey) -> Figure:
    rows: list[Row] = [("Target and columns", partial(_overview, survey)), *_modalities(survey)]
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(14, 2.7 * len(rows)), layout="constrained")
        for panel, (title, fill) in zip(figure.subfigures(len(rows), squeeze=False).flat, rows, strict=True):
            panel.suptitle(title, x=0.005, ha="left", fontweight="bold", fontsize=11)
            fill(panel)
    return figure


def _modalities(survey: Survey) -> Iterator[Row]:
    captions = survey.train[survey.targets].head(ROWS_FOR_EXAMPLES).agg(" ".join, axis=1)
    # The first row of each class, then the second of each, and so on, among the rows that are quick to reach.
    rows = np.sort(captions.groupby(captions).cumcount().sort_values(kind="stable").index[:EXAMPLES])
    for name, config in survey.competition["views"].items():
        if config and config[TARGET] in ("column_block", "image_files", "audio_files", "steps"):
            view = _example_view(survey, config, rows)
            yield f"Examples of {name}", partial(_examples, view, captions[rows].str[:24].tolist(), config[TARGET])
    for block in survey.blocks:
        if block.settings:
            yield block.describe(), partial(_block, block)
    for name in survey.roles["text"][:2]:
        yield f"Examples of {name}", partial(_texts, captions[rows], survey.train[name][rows])


def _example_view(survey: Survey, config: dict[str, Any], rows: np.ndarray) -> View:
    table, adapter = survey.tables[0], build(config)
    columns = list(dict.fromkeys([*adapter.claims(table), *filter(None, [survey.id, survey.competition.get("step")])]))
    if survey.channels:
        lines = table.text(columns)
        chosen = FrameTable(lines[lines[survey.id].isin(survey.train[survey.id][rows])])
        chosen.comma_is_decimal = table.comma_is_decimal
        examples: Table = LongTable(chosen, str(survey.id), survey.competition["step"])
    else:
        chunks: list[pa.Table] = []
        for chunk in table.chunks(columns):
            if sum(map(len, chunks := [*chunks, chunk])) > rows.max():
                break
        examples = FrameTable(pa.concat_tables(chunks).take(rows))
    examples.comma_is_decimal = table.comma_is_decimal
    with quiet():  # what is fitted to a few examples is not what a run would use
        return read_views({"view": adapter}, Source(examples, survey.data.path), fit=True)["view"]


def _overview(survey: Survey, panel: Any) -> None:
    target, *others = panel.subplots(1, 4, width_ratios=[1.5, 1, 1, 1])
    if not survey.target.rules.has_probabilities:
        target.hist(survey.target.rules.as_numbers(survey.labels)[:, 0], bins=40, color=BLUE)
    else:
        counts = np.bincount(survey.labels) if survey.target.has_classes else survey.labels.sum(axis=0)
        shown = pd.Series(counts, survey.target.columns).nlargest(MOST_BARS)[::-1]
        target.barh(range(len(shown)), shown, tick_label=shown.index.str[:24], color=BLUE)
    target.set_title(f"Training rows by {', '.join(survey.targets)[:40]}")
    gaps = shifts(survey)
    for axes, name in zip(others, [*gaps.index, *[None] * 3], strict=False):
        if name is None:
            axes.set_axis_off()
            continue
        _compare(axes, *survey.cells(name), name in survey.roles["numeric"])
        axes.set_title(f"{name[:30]}: shift {gaps[name]:.2f}")
    if len(gaps):
        others[0].legend(frameon=False)


def _compare(axes: Any, train: pd.Series, test: pd.Series, is_numeric: bool) -> None:
    for offset, (side, cells, colour) in enumerate([("training", train, BLUE), ("test", test, ORANGE)]):
        if is_numeric:
            known = (numbers := as_numbers(cells))[np.isfinite(numbers)]
            axes.hist(known, bins=25, density=len(known) > 0, histtype="step", linewidth=1.5, color=colour, label=side)
        else:
            common = train.value_counts().index[:8]
            shares = cells.value_counts(normalize=True).reindex(common, fill_value=0)
            axes.barh(np.arange(len(common)) + 0.4 * offset, shares, 0.4, color=colour, label=side)
            axes.set_yticks(np.arange(len(common)) + 0.2, common.str[:16])


def _examples(view: View, captions: list[str], adapter: str, panel: Any) -> None:
    for row, axes in enumerate(panel.subplots(1, EXAMPLES)):
        axes.set_axis_off()
        if row >= len(view):
            continue
        values = view.read(np.array([row]))
        if view.kind == "image":
            pixels = values[0, : 3 if view.shape[0] >= 3 else 1].transpose(1, 2, 0)  # a fourth band is not transparency
            axes.imshow(pixels if pixels.dtype == np.uint8 or pixels.shape[2] == 1 else pixels.clip(0, 1), cmap="gray")
        elif adapter == "audio_files":
            axes.imshow(values.values.T, origin="lower", aspect="auto", cmap="magma")
        else:
            axes.plot(values.values if view.kind == "sequence" else values[0].T, linewidth=0.8)
        axes.set_title(captions[row])


def _block(block: Block, panel: Any) -> None:
    lags, spectrum = panel.subplots(1, 2)
    lags.plot(autocorrelation(block.values)[:400], color=BLUE)
    lags.set(title="Autocorrelation", xlabel="columns apart")
    magnitudes = np.abs(np.fft.rfft(block.values - block.values.mean(axis=1, keepdims=True)))
    spectrum.plot(magnitudes.mean(axis=0), color=BLUE)
    spectrum.set(title="Mean spectrum", xlabel="cycles per row")


def _texts(captions: pd.Series, texts: pd.Series, panel: Any) -> None:
    axes = panel.subplots()
    axes.set_axis_off()
    for number, (caption, text) in enumerate(zip(captions, texts, strict=True)):
        axes.text(0, 1 - number / EXAMPLES, caption[:20], va="top", color=BLUE)
        axes.text(0.12, 1 - number / EXAMPLES, " ".join(text.split())[:160], va="top")
