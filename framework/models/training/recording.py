"""Records a network's forward and backward pass as a CUDA graph, and replays it.

A small network's kernels end sooner than Python can launch the next. A replay launches them all at once.
"""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from framework.models.batch import Batch, Padded
from framework.models.graph import Graph

STEPS_MULTIPLE = 32  # sequences are padded up to this, so that few shapes occur
MOST_RECORDINGS = 16
MOST_MEMORY = 0.25  # of what this process could have; recordings hold a second copy of the activations

Shapes = tuple[torch.Size, ...]


def is_recordable(graph: Graph) -> bool:
    """A replay skips Python, so only layers known to do the same work for every batch of a shape qualify."""
    return all(
        type(layer).__module__.startswith(("torch.nn.", "framework."))
        and not getattr(layer, "branches_on_values", False)
        and not getattr(layer, "own_loss", None)
        for layer in graph.modules()
    )


@dataclass(frozen=True)
class Outcome:
    """A pass's loss, and a gradient for each parameter."""

    loss: Tensor
    gradients: list[Tensor | None]


@dataclass(frozen=True)
class Recording:
    """The kernels read `inputs` and overwrite `outcome`."""

    kernels: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    outcome: Outcome

    def replay(self, inputs: list[Tensor]) -> Outcome:
        for place, tensor in zip(self.inputs, inputs, strict=True):
            place.copy_(tensor)
        self.kernels.replay()
        return self.outcome


class RecordedPasses:
    """The first batch of a shape runs as usual, which lets cuDNN choose its kernels, and the second is recorded.

    A pass that waits for the device cannot be recorded, so the first is watched. `scaled` multiplies the loss for fp16.
    """

    def __init__(self, graph: Graph, scaled: Callable[[Tensor], Tensor]) -> None:
        self.graph, self.scaled, self.parameters = graph, scaled, list(graph.parameters())
        self.seen: set[Shapes] = set()
        self.recordings: dict[Shapes, Recording] = {}
        self.pool = torch.cuda.graph_pool_handle()
        self.waits_for_device = False

    def forward(self, batch: Batch) -> Tensor:
        """Both passes. The loss, like the gradients, is valid until the next call."""
        batch = replace(batch, views=_padded(batch.views), labels=_padded(batch.labels))
        tensors = _tensors(batch)
        shapes = tuple(tensor.shape for tensor in tensors)
        if shapes in self.recordings:
            self.outcome = self.recordings[shapes].replay(tensors)
        elif self.waits_for_device or not self._has_room(batch.weights.device):
            self.outcome = self._run(batch)
        elif shapes in self.seen:
            self.recordings[shapes] = self._record(batch)
            self.outcome = self.recordings[shapes].replay(tensors)
        else:
            self.seen.add(shapes)
            self.outcome = self._run_watched(batch)
        return self.outcome.loss

    def backward(self) -> None:
        """Hands over the gradients that `forward` found, as the optimiser has been zeroed since."""
        for parameter, gradient in zip(self.parameters, self.outcome.gradients, strict=True):
            parameter.grad = gradient

    def _run(self, batch: Batch) -> Outcome:
        for parameter in self.parameters:
            parameter.grad = None
        loss = self.graph.loss(batch)
        with torch.autocast("cuda", enabled=False):
            self.scaled(loss).backward()
        return Outcome(loss.detach(), [parameter.grad for parameter in self.parameters])

    def _run_watched(self, batch: Batch) -> Outcome:
        mode = torch.cuda.get_sync_debug_mode()
        with warnings.catch_warnings(record=True, action="always") as caught:
            torch.cuda.set_sync_debug_mode("warn")
            try:
                outcome = self._run(batch)
            finally:
                torch.cuda.set_sync_debug_mode(mode)
        self.waits_for_device = any("called a synchronizing" in str(warning.message) for warning in caught)
        return outcome

    def _record(self, batch: Batch) -> Recording:
        kernels, batch = torch.cuda.CUDAGraph(), _copied(batch)
        # Another thread may be pinning the next batch.
        with torch.cuda.graph(kernels, self.pool, capture_error_mode="thread_local"):
            outcome = self._run(batch)
        return Recording(kernels, _tensors(batch), outcome)

    def _has_room(self, device: torch.device) -> bool:
        if len(self.recordings) >= MOST_RECORDINGS:
            return False
        held, (free, _) = torch.cuda.memory_reserved(device), torch.cuda.mem_get_info(device)
        return held < MOST_MEMORY * (held + free)


def _padded(parts: Mapping[str, Padded]) -> dict[str, Padded]:
    def longer(values: Tensor) -> Tensor:
        return functional.pad(values, [0, 0] * (values.ndim - 2) + [0, -values.shape[1] % STEPS_MULTIPLE])

    return {
        name: part if part.mask is None else Padded(longer(part.values), longer(part.mask))
        for name, part in parts.items()
    }


def _copied(batch: Batch) -> Batch:
    """With memory of its own for every tensor, since an augmentation may have left views or shared masks."""
    views, labels = (
        {name: Padded(values.clone(), mask if mask is None else mask.clone()) for name, (values, mask) in parts.items()}
        for parts in (batch.views, batch.labels)
    )
    return Batch(views, labels, batch.weights.clone(), batch.groups.clone())


def _tensors(batch: Batch) -> list[Tensor]:
    parts = [*batch.views.values(), *batch.labels.values()]
    return [batch.weights, batch.groups, *(tensor for part in parts for tensor in part if tensor is not None)]
