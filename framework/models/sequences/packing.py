"""A padded batch without its padding."""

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


class Packing:
    """Holds the real steps of a right-padded batch as the rows of one (steps, channels) matrix.

    Ordinary batch norm and dropout on that matrix are the masked ones, and no work is spent on padding.
    `reach` is how many steps the widest convolution looks to either side.
    """

    def __init__(self, mask: Tensor, reach: int) -> None:
        self.mask = mask
        sequence, step = mask.nonzero(as_tuple=True)
        self._cells = sequence * mask.shape[1] + step
        self._slots = torch.arange(len(step), device=mask.device) + reach * sequence
        self._line_length = -(-(len(step) + reach * len(mask)) // LENGTH_MULTIPLE) * LENGTH_MULTIPLE
        self._members = (torch.arange(len(mask), device=mask.device)[:, None] == sequence).float()
        self._lengths = mask.sum(dim=1, keepdim=True).clamp(min=1)

    def pack(self, values: Tensor) -> Tensor:
        """(batch, time, channels) to (steps, channels)."""
        return values.flatten(0, 1).index_select(0, self._cells)

    def unpack(self, rows: Tensor) -> Tensor:
        """(steps, channels) to (batch, time, channels), with zeros in the padding."""
        return _scattered(rows, self._cells, self.mask.numel()).unflatten(0, self.mask.shape)

    def convolve(self, rows: Tensor, convolution: nn.Conv2d) -> Tensor:
        """Apply a bias-free (1, kernel) convolution to each sequence, as if it stood alone between zeros."""
        if convolution.kernel_size == (1, 1):
            return functional.linear(rows, convolution.weight.flatten(1))
        line = _scattered(rows, self._slots, self._line_length)
        # As a channels-last image of height 1, the line needs no transposing on the way in or out.
        convolved = convolution(line[None, None].permute(0, 3, 1, 2))
        return convolved.permute(0, 2, 3, 1).flatten(0, 2).index_select(0, self._slots)

    def mean(self, rows: Tensor) -> Tensor:
        """(steps, channels) to each sequence's mean, (batch, channels)."""
        return self._members @ rows / self._lengths

    def spread(self, per_sequence: Tensor) -> Tensor:
        """(batch, channels) to (steps, channels)."""
        return self._members.T @ per_sequence


def _scattered(rows: Tensor, places: Tensor, length: int) -> Tensor:
    return rows.new_zeros(length, rows.shape[1]).index_copy_(0, places, rows)
