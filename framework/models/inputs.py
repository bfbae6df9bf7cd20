"""From a task's views and labels to batches of tensors."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from framework.data.task import Target, Task
from framework.data.views import Ragged, View
from framework.devices import read_ahead, sent_to, staged
from framework.models.batch import Batch, Padded
from framework.models.bounds import Bounds, numbers_of
from framework.models.tabular import TableEncoding
from framework.state import Stateful

ON_DEVICE_VALUES = 2**27
MOST_BYTES_ON_GPU = 2**33
VALUES_FOR_STATISTICS = 2**24
CHANNELS_FIRST = ("waveform", "image")


def as_float(values: Tensor) -> Tensor:
    """Bytes are pixels, scaled to [0, 1] only once they are on the device."""
    return values / 255 if values.dtype == torch.uint8 else values


class ViewInput(Stateful):
    """Prepares one view for a network, with statistics from the fold's training rows.

    Tables become one-hot vectors. If standardised, vectors are so per feature, and waveforms and sequences per channel.
    Images and integers are not standardised. Missing values, padding and rows that lack the view are 0.
    With `bound`, floats far beyond the training rows' are pulled in; see `Bounds`.
    """

    limits_: np.ndarray | None = None  # as in a run of format 1

    def fit(self, view: View, bound: bool = True) -> "ViewInput":
        rows = np.flatnonzero(view.present)
        self.table_, self.shape_, self.mean_, self.scale_ = None, view.shape, np.zeros(1), np.ones(1)
        if view.kind == "table":
            frame = view.read(rows)
            self.limits_ = Bounds.fit(numbers_of(frame)).limits if bound else None
            self.table_ = TableEncoding().fit(self._bounded(frame, view.kind)).get_state()
        if view.kind == "image" and view.read(rows[:1]).dtype.kind != "f":
            return self
        stride = math.ceil(view.lengths[rows].sum() * math.prod(view.shape) / VALUES_FOR_STATISTICS)
        sample = _values(view, rows[:: max(stride, 1)])
        if bound and view.kind != "table" and sample.dtype.kind == "f":
            self.limits_ = Bounds.fit(_by_feature(sample, view.kind)).limits
        values = self._numbers(self._bounded(sample, view.kind))
        self.shape_ = values.shape[1:]
        if values.dtype.kind == "f" and view.kind != "image":
            known = np.ma.masked_invalid(values.astype(np.float64))
            axes = (0, 2) if view.kind == "waveform" else 0
            mean, spread = (statistic(axis=axes, keepdims=True).filled(0)[0] for statistic in (known.mean, known.std))
            self.mean_, self.scale_ = mean, np.where(spread > 1e-8 * np.maximum(np.abs(mean), 1e-8), spread, 1)
        return self

    def read(self, view: View, positions: np.ndarray, standardize: bool) -> np.ndarray:
        """Values (b, ...); for sequences, (all their steps, ...)."""
        values = self._scaled(self._numbers(self._bounded(_values(view, positions), view.kind)), standardize)
        if view.absent is not None and (absent := view.absent[positions]).any():
            values[absent.repeat(view.lengths[positions])] = 0
        return values

    def _bounded(self, values: Any, kind: str) -> Any:
        if self.limits_ is None:
            return values
        if kind == "table":
            return Bounds(self.limits_).apply_to_frame(values)
        if kind in CHANNELS_FIRST:
            return np.moveaxis(Bounds(self.limits_).apply(np.moveaxis(values, 1, -1)), -1, 1)
        return Bounds(self.limits_).apply(_by_feature(values, kind)).reshape(values.shape)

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


def _values(view: View, positions: np.ndarray) -> Any:
    return view.read(positions).values if view.kind == "sequence" else view.read(positions)


def _by_feature(values: np.ndarray, kind: str) -> np.ndarray:
    """(samples, features): a channel is one feature in a waveform or an image, and elsewhere each number is."""
    if kind in CHANNELS_FIRST:
        return np.moveaxis(values, 1, -1).reshape(-1, values.shape[1])
    return values.reshape(len(values), math.prod(values.shape[1:]))


class Feed:
    """One view's way to the device. A small view stays there, and a batch then sends only the positions of its rows."""

    def __init__(self, view: View, read: Callable[[View, np.ndarray], np.ndarray], device: torch.device) -> None:
        self.view, self.read, self.device = view, read, device
        self.is_sequence, self.lengths = view.kind == "sequence", view.lengths
        self.starts = self.lengths.cumsum() - self.lengths
        self.whole = self._load() if self._is_small() else None

    def _is_small(self) -> bool:
        if self.device.type != "cuda" or len(self.view) == 1:  # a stream's row should not be read twice
            return self.lengths.sum() * math.prod(self.view.shape) <= ON_DEVICE_VALUES
        first = self.read(self.view, np.arange(len(self.view))[:1])  # a pixel is one byte, and a table may grow wide
        return self.lengths.sum() * math.prod(first.shape[1:]) * first.itemsize <= _bytes_kept_on(self.device)

    def _load(self) -> Tensor:
        values = self.read(self.view, np.arange(len(self.view)))
        if self.is_sequence:  # a last step of zeros, for the padding to point at
            values = np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)])
        return torch.from_numpy(np.ascontiguousarray(values)).to(self.device)

    def prepare(self, positions: np.ndarray) -> Padded:
        """The host's part: values, or their places in `whole`, and for sequences the mask (b, time)."""
        if not self.is_sequence:
            return Padded(staged(self.read(self.view, positions) if self.whole is None else positions, self.device))
        lengths = self.lengths[positions]
        if self.whole is None:
            values, mask = Ragged(self.read(self.view, positions), np.r_[0, lengths.cumsum()]).padded()
        else:
            steps = np.arange(lengths.max(initial=1))
            mask = steps < lengths[:, None]
            values = np.where(mask, self.starts[positions, None] + steps, -1)
        return Padded(staged(values, self.device), staged(mask, self.device))

    def deliver(self, prepared: Padded) -> Padded:
        values = sent_to(prepared.values, self.device)
        mask = None if prepared.mask is None else sent_to(prepared.mask, self.device)
        return Padded(values if self.whole is None else self.whole[values], mask)


class BatchReader:
    """Serves any rows of a task as a batch. `inputs` gives each view's preparation, and whether to standardise it."""

    def __init__(
        self, task: Task, inputs: Mapping[str, tuple[ViewInput, bool]], targets: Sequence[str], device: torch.device
    ) -> None:
        self.device, self.targets = device, task.targets
        self.views = {
            name: Feed(task.view(name), partial(prepare.read, standardize=standardize), device)
            for name, (prepare, standardize) in inputs.items()
        }
        self.labels = {name: Feed(task.labels[name], _read_labels, device) for name in targets}
        weights = np.ones(len(task)) if task.weights is None else task.weights
        groups = np.arange(len(task)) if task.groups is None else pd.factorize(task.groups)[0]
        self.weights, self.groups = (torch.tensor(array).to(device) for array in (weights.astype(np.float32), groups))

    def __call__(self, positions: np.ndarray) -> Batch:
        return self._deliver(*self._prepare(positions))

    def each(self, batches: Sequence[np.ndarray]) -> Iterator[Batch]:
        """The batches in turn. Those of a view that an accelerator does not keep are read ahead."""
        if self.device.type == "cpu" or all(feed.whole is not None for feed in self.views.values()):
            return map(self, batches)
        return (self._deliver(*prepared) for prepared in read_ahead(self._prepare, batches))

    def _prepare(self, positions: np.ndarray) -> tuple[Tensor, dict[Feed, Padded]]:
        feeds = [*self.views.values(), *self.labels.values()]
        return staged(positions, self.device), {feed: feed.prepare(positions) for feed in feeds}

    def _deliver(self, positions: Tensor, prepared: dict[Feed, Padded]) -> Batch:
        positions, sent = sent_to(positions, self.device), {feed: feed.deliver(part) for feed, part in prepared.items()}
        return Batch(
            views={name: Padded(as_float(sent[feed].values), sent[feed].mask) for name, feed in self.views.items()},
            labels={name: _one_hot(sent[feed], self.targets[name]) for name, feed in self.labels.items()},
            weights=self.weights[positions],
            groups=self.groups[positions],
        )


def _bytes_kept_on(gpu: torch.device) -> int:
    """The most that one view may keep there. It passes through the host's memory, perhaps in several processes."""
    return min(torch.cuda.mem_get_info(gpu)[0] // 8, MOST_BYTES_ON_GPU)


def _read_labels(view: View, positions: np.ndarray) -> np.ndarray:
    values = _values(view, positions)
    return values.astype(np.float32 if values.dtype.kind == "f" else np.int64)


def _one_hot(labels: Padded, target: Target) -> Padded:
    """An unknown class, -1, is all zeros, and so adds no loss."""
    classes = torch.arange(len(target.columns), device=labels.values.device)
    values = labels.values[..., None] == classes if target.has_classes else labels.values
    return Padded(values.float(), labels.mask)
