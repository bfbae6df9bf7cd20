"""From a task's views and labels to batches of tensors."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from framework.data.task import Target, Task
from framework.data.views import View
from framework.models.batch import Batch, Padded
from framework.models.tabular import TableEncoding
from framework.state import Stateful

ON_DEVICE_VALUES = 2**27
VALUES_FOR_STATISTICS = 2**24

Fetch = Callable[[np.ndarray], Padded]


def as_float(values: Tensor) -> Tensor:
    """Bytes are pixels, scaled to [0, 1] only once they are on the device."""
    return values / 255 if values.dtype == torch.uint8 else values


class ViewInput(Stateful):
    """Prepares one view for a network, with statistics from the fold's training rows.

    Tables become one-hot vectors. If standardised, vectors are so per feature, and waveforms and sequences per channel.
    Images and integers are left alone. Missing values, padding and rows that lack the view are 0.
    """

    def fit(self, view: View) -> "ViewInput":
        rows = np.flatnonzero(view.present)
        self.table_ = TableEncoding().fit(view.read(rows)).get_state() if view.kind == "table" else None
        self.shape_, self.mean_, self.scale_ = view.shape, np.zeros(1), np.ones(1)
        if view.kind == "image":
            return self
        stride = math.ceil(view.lengths[rows].sum() * math.prod(view.shape) / VALUES_FOR_STATISTICS)
        sample = view.read(rows[:: max(stride, 1)])
        values = sample.values if view.kind == "sequence" else self._numbers(sample)
        self.shape_ = values.shape[1:]
        if values.dtype.kind == "f":
            known = np.ma.masked_invalid(values.astype(np.float64))
            axes = (0, 2) if view.kind == "waveform" else 0
            mean, spread = (statistic(axis=axes, keepdims=True).filled(0)[0] for statistic in (known.mean, known.std))
            self.mean_, self.scale_ = mean, np.where(spread > 1e-8 * np.maximum(np.abs(mean), 1e-8), spread, 1)
        return self

    def read(self, view: View, positions: np.ndarray, standardize: bool) -> tuple[np.ndarray, np.ndarray | None]:
        """Values (b, ...) and, for sequences, the mask (b, time)."""
        values, mask = view.read(positions), None
        if view.kind == "sequence":
            values, mask = values._replace(values=self._scaled(values.values, standardize)).padded()
        else:
            values = self._scaled(self._numbers(values), standardize)
        if view.absent is not None:
            values[view.absent[positions]] = 0
        return values, mask

    def _numbers(self, values: np.ndarray | pd.DataFrame) -> np.ndarray:
        if self.table_ is None:
            return values
        encoding = TableEncoding()
        encoding.set_state(self.table_)
        return encoding.one_hot(values)

    def _scaled(self, values: np.ndarray, standardize: bool) -> np.ndarray:
        if values.dtype.kind != "f":
            return values if values.dtype == np.uint8 else values.astype(np.int64)
        if standardize:
            values = (values - self.mean_.astype(values.dtype)) / self.scale_.astype(values.dtype)
        values[~np.isfinite(values)] = 0
        return values.astype(np.float32, copy=False)


class BatchReader:
    """Serves any rows of a task as a batch. Small views stay on the device; others are read as they are needed.

    `inputs` gives each view's preparation, and whether to standardise it.
    """

    def __init__(
        self, task: Task, inputs: Mapping[str, tuple[ViewInput, bool]], targets: Sequence[str], device: torch.device
    ) -> None:
        self.device = device
        self.views = {
            name: self._fetcher(task.view(name), partial(prepare.read, standardize=standardize))
            for name, (prepare, standardize) in inputs.items()
        }
        self.labels = {name: (self._fetcher(task.labels[name], _read_labels), task.target(name)) for name in targets}
        weights = np.ones(len(task)) if task.weights is None else task.weights
        groups = np.arange(len(task)) if task.groups is None else pd.factorize(task.groups)[0]
        self.weights, self.groups = self._move(weights.astype(np.float32)), self._move(groups)

    def __call__(self, positions: np.ndarray) -> Batch:
        views = {name: fetch(positions) for name, fetch in self.views.items()}
        return Batch(
            views={name: Padded(as_float(values), mask) for name, (values, mask) in views.items()},
            labels={name: _one_hot(fetch(positions), target) for name, (fetch, target) in self.labels.items()},
            weights=self.weights[positions],
            groups=self.groups[positions],
        )

    def _fetcher(self, view: View, read: Callable[..., tuple[np.ndarray, np.ndarray | None]]) -> Fetch:
        def fetch(positions: np.ndarray) -> Padded:
            values, mask = read(view, positions)
            return Padded(self._move(values), None if mask is None else self._move(mask))

        if view.kind == "sequence" or len(view) * math.prod(view.shape) > ON_DEVICE_VALUES:
            return fetch
        whole = fetch(np.arange(len(view))).values
        return lambda positions: Padded(whole[positions])

    def _move(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.device)


def _read_labels(view: View, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    labels = view.read(positions)
    values, mask = labels.padded() if view.kind == "sequence" else (labels, None)
    return values.astype(np.float32 if values.dtype.kind == "f" else np.int64), mask


def _one_hot(labels: Padded, target: Target) -> Padded:
    values = functional.one_hot(labels.values, len(target.columns)) if target.has_classes else labels.values
    return Padded(values.float(), labels.mask)
