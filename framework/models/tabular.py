"""Views as one table, and that table as numbers."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from framework.data.reading.limits import check_cells
from framework.data.task import Target, Task
from framework.errors import MedalkitError, listing
from framework.state import Stateful

MOST_ONE_HOT_COLUMNS = 100
REMEDIES = {"sequence": "Derive a `summary` of it", "sparse": "Add a `tfidf` feature step with dense: true"}


def check_flat(task: Task, views: Sequence[str]) -> None:
    for name in views:
        if name in task.views and (remedy := REMEDIES.get(task.views[name].kind)):
            raise MedalkitError(f"This member cannot read the {task.views[name].kind} view {name!r}. {remedy}.")
    width = sum(int(np.prod(task.views[name].shape)) for name in views if name in task.views)
    check_cells(len(task), width, f"The views {listing(views)} as one table")


def gather(task: Task, views: Sequence[str], positions: np.ndarray | None = None) -> pd.DataFrame:
    """The views side by side, arrays flattened to `<view>_0`, `<view>_1`, ..., and missing where a row lacks one."""
    frames, rows = [], np.arange(len(task)) if positions is None else positions
    for name in views:
        view = task.view(name)
        frame, present = view.read(rows), view.present[rows]
        if view.kind != "table":
            frame = pd.DataFrame(frame.reshape(len(rows), int(np.prod(view.shape)))).add_prefix(f"{name}_")
        frames.append(frame if present.all() else frame[present].reindex(frame.index))
    counts = Counter(column for frame in frames for column in frame)
    renamed = [
        frame.set_axis([f"{name}.{column}" if counts[column] > 1 else column for column in frame], axis=1)
        for name, frame in zip(views, frames, strict=True)
    ]
    return pd.concat([pd.DataFrame(index=range(len(rows))), *renamed], axis=1)


def row_weights(task: Task, target: Target, truth: np.ndarray, class_weight: str | None) -> np.ndarray | None:
    """(n,) sample weights times, if balanced, weights that give every class the same total; None if neither."""
    if class_weight is None or not target.has_classes:
        return task.weights
    weights = balanced_weights(truth, len(target.columns))[truth]
    return weights if task.weights is None else weights * task.weights


def balanced_weights(classes: np.ndarray, count: int) -> np.ndarray:
    """(count,) weights inversely proportional to each class's rows, with a mean of 1 over the rows."""
    rows = np.bincount(classes, minlength=count)
    return len(classes) / np.count_nonzero(rows) / np.maximum(rows, 1)


class TableEncoding(Stateful):
    """Vocabularies and fill values from a fold's training rows. A category not seen there counts as missing."""

    def fit(self, frame: pd.DataFrame) -> "TableEncoding":
        self.categories_ = {}
        for name in frame.select_dtypes("category"):
            counts = frame[name].value_counts()
            ranked = sorted(counts[counts > 0].items(), key=lambda pair: (-pair[1], pair[0]))
            self.categories_[name] = [category for category, _ in ranked]
        self.numeric_ = [name for name in frame if name not in self.categories_]
        numbers = frame[self.numeric_]
        self.gappy_ = np.flatnonzero(numbers.isna().any().to_numpy())
        self.fill_ = numbers.mean().fillna(0).to_numpy(dtype=np.float64, copy=True)
        self.fill_[self.gappy_] = numbers.iloc[:, self.gappy_].median().fillna(0)
        return self

    @property
    def names(self) -> list[str]:
        return [*self.numeric_, *self.categories_]

    def ordinal(self, frame: pd.DataFrame) -> np.ndarray:
        """(n, numeric + categorical): categories by rank of frequency, NaN where missing."""
        codes = [np.where(codes < 0, np.nan, codes) for codes in self._codes(frame)]
        return np.column_stack([frame[self.numeric_].to_numpy(dtype=np.float64), *codes])

    def one_hot(self, frame: pd.DataFrame, fill: bool = True) -> np.ndarray:
        """(n, d): numbers, their gaps filled by the median and flagged, then each column's commonest categories."""
        check_cells(len(frame), len(self.one_hot_origins(fill)), "The table with a column per category")
        numbers = frame[self.numeric_].to_numpy(dtype=np.float64)
        gaps = np.isnan(numbers)
        parts = [np.where(gaps, self.fill_, numbers), gaps[:, self.gappy_]] if fill else [numbers]
        for codes, categories in zip(self._codes(frame), self.categories_.values(), strict=True):
            parts.append(codes[:, None] == np.arange(min(len(categories), MOST_ONE_HOT_COLUMNS)))
        return np.hstack(parts)

    def one_hot_origins(self, fill: bool = True) -> list[str]:
        """The column that each of `one_hot`'s comes from."""
        flags = [self.numeric_[number] for number in self.gappy_] if fill else []
        categories = (name for name, known in self.categories_.items() for _ in known[:MOST_ONE_HOT_COLUMNS])
        return [*self.numeric_, *flags, *categories]

    def _codes(self, frame: pd.DataFrame) -> list[np.ndarray]:
        return [frame[name].cat.set_categories(known).cat.codes.to_numpy() for name, known in self.categories_.items()]
