"""Layers that work on packed steps."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from framework.errors import MedalkitError
from framework.models.sequences.packing import Packing

# One (width, kernel) pair per layer.
Layers = Sequence[Sequence[int]]


class ByteDropout(nn.Dropout):
    """Dropout that on a CPU spends one random byte on an element, so `p` is rounded to 256ths.

    torch's own draws a whole number for each, which there costs more than the convolution before it.
    """

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not 0 < self.p < 1 or values.device.type != "cpu":
            return super().forward(values)
        words = torch.empty(values.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.uint8).as_strided(values.shape, torch.empty_like(values, device="meta").stride())
        dropped = min(round(256 * self.p), 255)
        return values * draws.ge_(dropped).to(values.dtype).mul_(256 / (256 - dropped))


class SEBlock(nn.Module):
    """Two convolutions over time, squeeze-and-excitation (Hu et al., 2018) and a projected shortcut."""

    def __init__(self, in_features: int, width: int, kernel: int, dropout: float, reduction: int = 8) -> None:
        super().__init__()
        self.first, self.first_norm = _convolution(in_features, width, kernel), nn.BatchNorm1d(width)
        self.second, self.second_norm = _convolution(width, width, kernel), nn.BatchNorm1d(width)
        self.shortcut, self.shortcut_norm = _convolution(in_features, width, 1), nn.BatchNorm1d(width)
        squeezed = max(width // reduction, 1)
        self.gate = nn.Sequential(
            nn.Linear(width, squeezed, bias=False), nn.ReLU(), nn.Linear(squeezed, width, bias=False), nn.Sigmoid()
        )
        self.dropout = ByteDropout(dropout)

    def forward(self, rows: Tensor, packing: Packing) -> Tensor:
        hidden = packing.normalize(packing.convolve(rows, self.first), self.first_norm).relu_()
        hidden = packing.normalize(packing.convolve(hidden, self.second), self.second_norm)
        shortcut = packing.normalize(packing.convolve(rows, self.shortcut), self.shortcut_norm)
        return self.dropout((packing.gated(hidden, self.gate) + shortcut).relu_())


class SEStack(nn.Module):
    """SE blocks in a row; none at all passes its input through."""

    def __init__(self, in_features: int, layers: Layers, dropout: float) -> None:
        super().__init__()
        widths = [in_features, *(width for width, _ in layers)]
        self.blocks = nn.ModuleList(
            SEBlock(before, width, kernel, dropout) for before, (width, kernel) in zip(widths, layers, strict=False)
        )
        self.out_features = widths[-1]
        self.reach = max((kernel // 2 for _, kernel in layers), default=0)

    def forward(self, rows: Tensor, packing: Packing) -> Tensor:
        for block in self.blocks:
            rows = block(rows, packing)
        return rows


class GridNet(nn.Module):
    """A 2D CNN and a spatial mean: (frames, side * side) row-major pixels to (frames, out_features).

    `shrink` first averages that many pixels each way.
    """

    def __init__(self, side: int, layers: Layers, dropout: float, shrink: int = 1) -> None:
        super().__init__()
        self.side, self.shrink = side, shrink
        self.layers, self.out_features = nn.Sequential(), 1
        for width, kernel in layers:
            self.layers.append(nn.Conv2d(self.out_features, width, kernel, padding=kernel // 2, bias=False))
            self.layers.extend([nn.BatchNorm2d(width), nn.ReLU(inplace=True), ByteDropout(dropout)])
            self.out_features = width

    def forward(self, frames: Tensor, packing: Packing) -> Tensor:
        if self.training:
            maps = self._grids(frames)
            for layer in self.layers:
                maps = packing.normalize(maps, layer) if isinstance(layer, nn.BatchNorm2d) else layer(maps)
            return _spatial_mean(maps)
        # A range sensor often sees nothing, and one blank frame can stand for them all.
        filled = frames.any(dim=1)
        encoded = _spatial_mean(self.layers(self._grids(functional.pad(frames[filled], (0, 0, 1, 0)))))
        return packing.masked(encoded[filled.cumsum(dim=0) * filled])

    def _grids(self, frames: Tensor) -> Tensor:
        grids = functional.avg_pool2d(frames.reshape(-1, 1, self.side, self.side), self.shrink)
        return grids[:, 0, :, :, None].permute(0, 3, 1, 2)


def _spatial_mean(maps: Tensor) -> Tensor:
    """Keeps the gradient channels-last, which a mean over the image's own axes would not."""
    return maps.permute(0, 2, 3, 1).flatten(1, 2).mean(dim=1)


def _convolution(in_features: int, width: int, kernel: int) -> nn.Conv2d:
    if kernel % 2 == 0:
        raise MedalkitError(f"A kernel of {kernel} steps has no centre. Use an odd size, such as {kernel + 1}.")
    return nn.Conv2d(in_features, width, (1, kernel), padding=(0, kernel // 2), bias=False)
