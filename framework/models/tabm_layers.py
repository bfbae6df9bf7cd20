"""TabM's layers, in the form that its authors call TabM-mini."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from framework.models.batch import Batch, Padded
from framework.models.encoders.base import Encoder
from framework.models.graph import Graph
from framework.models.tabm_inputs import Layout


class PiecewiseLinear(nn.Module):
    """Embeds each number as a line plus a learned bend in every bin (Gorishniy, Rubachev and Babenko, 2022)."""

    starts: Tensor
    centres: Tensor

    def __init__(self, bins: list[int], size: int) -> None:
        super().__init__()
        starts, counts = torch.arange(max(bins, default=0)).float(), torch.tensor(bins).view(-1, 1, 1)
        self.register_buffer("starts", starts, persistent=False)
        # A ramp is centred on about its mean, which makes the first steps count. One past the last bin stays 0.
        self.register_buffer("centres", (1 - (starts + 0.5) / counts).clamp(min=0), persistent=False)
        self.slopes = nn.Parameter(torch.empty(len(bins), 1, size).uniform_(-1, 1) * size**-0.5)
        self.bends = nn.Parameter(torch.zeros(len(bins), len(starts), size))

    def forward(self, places: Tensor, values: Tensor) -> Tensor:
        """Both (b, numbers) -> (b, numbers * size)"""
        ramps = (places.T.contiguous()[..., None] - self.starts).clamp_(0, 1).sub_(self.centres)
        return (values.T[..., None] * self.slopes + ramps @ self.bends).transpose(0, 1).flatten(1)


class SubModels(Encoder):
    """k perceptrons that share their layers. Each scales the embedded columns in its own way."""

    standardize = False
    offsets: Tensor

    def __init__(
        self, shape: tuple[int, ...], layout: Layout, k: int, width: int, depth: int, dropout: float, size: int
    ) -> None:
        super().__init__()
        numbers, categories = len(layout.bins), len(layout.categories)
        self.parts, self.dropout, self.out_features = [numbers, numbers, layout.plain, categories], dropout, width
        self.numbers = PiecewiseLinear(layout.bins, size)
        self.categories = nn.Parameter(0.05 * torch.randn(sum(layout.categories), size))
        self.register_buffer("offsets", torch.tensor([0, *layout.categories]).cumsum(0)[:-1], persistent=False)
        spans = torch.tensor([size] * numbers + [1] * layout.plain + [size] * categories)
        self.scales = nn.Parameter(torch.randn(k, 1, len(spans)).repeat_interleave(spans, dim=-1))
        inputs = [int(spans.sum())] + [width] * (depth - 1)
        self.layers = nn.ModuleList(nn.Linear(count, width) for count in inputs)

    def forward(self, view: Padded) -> Padded:
        """(b, columns of the layout) -> (k, b, width)"""
        places, values, plain, codes = view.values.split(self.parts, dim=1)
        parts = [self.numbers(places, values), plain] if self.parts[0] else [plain]
        if self.parts[-1]:
            parts.append(functional.embedding(codes.long() + self.offsets, self.categories).flatten(1))
        hidden = torch.cat(parts, dim=1) * self.scales
        for layer in self.layers:
            hidden = layer(hidden).relu()
            if self.training and self.dropout:  # one mask for all k, as drawing it takes a CPU longer than the layer
                hidden = hidden * functional.dropout(hidden.new_ones(hidden.shape[1:]), self.dropout)
        return Padded(hidden)


class SeparateOutputs(nn.Module):
    """An output layer for each sub-model."""

    def __init__(self, k: int, width: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(k, width, outputs).uniform_(-1, 1) * width**-0.5)
        self.bias = nn.Parameter(torch.zeros(k, 1, outputs))

    def forward(self, hidden: Tensor) -> Tensor:
        """(k, b, width) -> (k, b, outputs)"""
        return torch.baddbmm(self.bias, hidden, self.weight)


class SubModelGraph(Graph):
    """Its one head gives (k, b, outputs)."""

    def encode(self, batch: Batch) -> Padded:
        ((name, encoder),) = self.encoders.items()
        return encoder(batch.views[name])

    def loss(self, batch: Batch) -> Tensor:
        """The mean of the sub-models' own losses. The loss of their mean would let them lean on each other."""
        ((name, outputs),) = self(batch).items()
        labels = batch.labels[name].values.expand(len(outputs), -1, -1)
        return self.heads[name].loss(outputs, Padded(labels), batch.weights.expand(len(outputs), -1))
