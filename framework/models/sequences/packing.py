"""A padded batch as the rows of one matrix, on which layers act as if there were no padding."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from framework.errors import MedalkitError
from framework.models.batch import Padded

# Convolution libraries compile a kernel per shape, so few distinct lengths are faster than exact ones.
LENGTH_MULTIPLE = 64


def steps_of(features: Padded) -> Tensor:
    """(batch, time) the mask of features that must have a time axis."""
    if features.mask is None:
        raise MedalkitError("This part needs features per step. Use sequence encoders, and the fusion `per_step`.")
    return features.mask


def packing_for(mask: Tensor, reach: int) -> "Packing":
    """A CPU is held up by arithmetic, and a GPU by shapes that depend on the data."""
    return RealSteps(mask, reach) if mask.device.type == "cpu" else AllSteps(mask, reach)


class Packing(ABC):
    """For the mask (batch, time) of a right-padded batch, and convolutions that look up to `reach` steps each way."""

    def __init__(self, mask: Tensor, reach: int) -> None:
        self.mask = mask
        self._lengths = mask.sum(dim=1, keepdim=True).clamp(min=1)

    @abstractmethod
    def pack(self, values: Tensor) -> Tensor:
        """(batch, time, channels) to (steps, channels)."""

    @abstractmethod
    def unpack(self, rows: Tensor) -> Tensor:
        """(steps, channels) to (batch, time, channels), with zeros in the padding."""

    @abstractmethod
    def masked(self, rows: Tensor) -> Tensor:
        """(steps, channels), with zeros in any padding."""

    @abstractmethod
    def normalize(self, rows: Tensor, norm: nn.BatchNorm1d | nn.BatchNorm2d) -> Tensor:
        """Batch norm of (steps, channels, ...), with the statistics of the real steps."""

    @abstractmethod
    def gated(self, rows: Tensor, gate: nn.Module) -> Tensor:
        """(steps, channels), each times the `gate` of its sequence's mean."""

    def convolve(self, rows: Tensor, convolution: nn.Conv2d) -> Tensor:
        """Apply a bias-free (1, kernel) convolution to each sequence, as if it stood alone between zeros."""
        if convolution.kernel_size == (1, 1):
            return functional.linear(rows, convolution.weight.flatten(1))
        # As channels-last images of height 1, the lines need no transposing on the way in or out.
        convolved = convolution(self._to_lines(rows)[:, None].permute(0, 3, 1, 2))
        return self._from_lines(convolved.permute(0, 2, 3, 1).flatten(0, 2))

    @abstractmethod
    def _to_lines(self, rows: Tensor) -> Tensor:
        """(steps, channels) to (lines, length, channels), with zeros around each sequence."""

    @abstractmethod
    def _from_lines(self, cells: Tensor) -> Tensor:
        """(lines * length, channels) to (steps, channels)."""


class RealSteps(Packing):
    """Drops the padding, so no work is spent on it, and ordinary batch norm is the masked one."""

    def __init__(self, mask: Tensor, reach: int) -> None:
        super().__init__(mask, reach)
        sequence, step = mask.nonzero(as_tuple=True)
        self._cells = sequence * mask.shape[1] + step
        self._slots = torch.arange(len(step), device=mask.device) + reach * sequence
        self._line_length = -(-(len(step) + reach * len(mask)) // LENGTH_MULTIPLE) * LENGTH_MULTIPLE
        self._members = (torch.arange(len(mask), device=mask.device)[:, None] == sequence).float()

    def pack(self, values: Tensor) -> Tensor:
        return values.flatten(0, 1).index_select(0, self._cells)

    def unpack(self, rows: Tensor) -> Tensor:
        return _scattered(rows, self._cells, self.mask.numel()).unflatten(0, self.mask.shape)

    def masked(self, rows: Tensor) -> Tensor:
        return rows

    def normalize(self, rows: Tensor, norm: nn.BatchNorm1d | nn.BatchNorm2d) -> Tensor:
        return norm(rows)

    def gated(self, rows: Tensor, gate: nn.Module) -> Tensor:
        return rows * (self._members.T @ gate(self._members @ rows / self._lengths))

    def convolve(self, rows: Tensor, convolution: nn.Conv2d) -> Tensor:
        """Trains in fp32 by a matrix product, as a convolution's weight gradient is slow there for one long line."""
        reach = convolution.kernel_size[1] // 2
        if not reach or not torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"):
            return super().convolve(rows, convolution)
        around = (self._slots[:, None] + torch.arange(-reach, reach + 1)) % self._line_length  # it ends in zeros
        windows = self._to_lines(rows)[0].index_select(0, around.flatten())
        weights = convolution.weight.permute(0, 2, 3, 1).flatten(1)
        return functional.linear(windows.view(-1, weights.shape[1]), weights)

    def _to_lines(self, rows: Tensor) -> Tensor:
        return _scattered(rows, self._slots, self._line_length)[None]

    def _from_lines(self, cells: Tensor) -> Tensor:
        return cells.index_select(0, self._slots)


class AllSteps(Packing):
    """Keeps the padding and holds it at zero, so that every shape follows from the batch's."""

    def __init__(self, mask: Tensor, reach: int) -> None:
        super().__init__(mask, reach)
        self._real = mask.reshape(-1, 1)
        self._count = mask.sum().clamp(min=1).float()

    def pack(self, values: Tensor) -> Tensor:
        return self.masked(values.flatten(0, 1))

    def unpack(self, rows: Tensor) -> Tensor:
        return self._to_lines(rows)

    def masked(self, rows: Tensor) -> Tensor:
        return rows.where(self._real, 0)

    def normalize(self, rows: Tensor, norm: nn.BatchNorm1d | nn.BatchNorm2d) -> Tensor:
        real = self._real.view(-1, *[1] * (rows.ndim - 1))
        if not norm.training:
            return norm(rows) * real
        axes, count = (0, *range(2, rows.ndim)), self._count * rows[0, 0].numel()
        mean = (rows * real).sum(axes, keepdim=True, dtype=torch.float32) / count
        centred = (rows - mean) * real
        variance = (centred * centred).sum(axes, keepdim=True) / count
        assert norm.running_mean is not None and norm.running_var is not None and norm.momentum is not None
        with torch.no_grad():
            norm.running_mean.lerp_(mean.flatten(), norm.momentum)
            norm.running_var.lerp_(variance.flatten() * (count / (count - 1).clamp(min=1)), norm.momentum)
        scale = norm.weight.view_as(mean) * (variance + norm.eps).rsqrt()
        return (norm.bias.view_as(mean) * real).addcmul(centred, scale)

    def gated(self, rows: Tensor, gate: nn.Module) -> Tensor:
        lines = self._to_lines(rows)
        return (lines * gate(lines.sum(dim=1) / self._lengths)[:, None]).flatten(0, 1)

    def _to_lines(self, rows: Tensor) -> Tensor:
        return rows.unflatten(0, self.mask.shape)

    def _from_lines(self, cells: Tensor) -> Tensor:
        return cells


def _scattered(rows: Tensor, places: Tensor, length: int) -> Tensor:
    return rows.new_zeros(length, rows.shape[1]).index_copy_(0, places, rows)
