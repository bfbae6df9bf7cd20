"""Joins the encoders' features."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import torch
from torch import nn

from framework.models.batch import Padded
from framework.models.encoders.mlp import dense_layers


class Fusion(nn.Module):
    """Features by view -> the features that the heads read. The network supplies each view's width first."""

    supplied_arguments: ClassVar[int] = 1
    out_features: int

    def forward(self, encoded: Mapping[str, Padded]) -> Padded:
        raise NotImplementedError


class Concat(Fusion):
    """The views' features side by side, sequences averaged over time, then optional dense layers."""

    def __init__(self, in_features: Mapping[str, int], widths: Sequence[int] = (), dropout: float = 0.1) -> None:
        super().__init__()
        self.layers = dense_layers(sum(in_features.values()), widths, dropout, batch_norm=False)
        self.out_features = [sum(in_features.values()), *widths][-1]

    def forward(self, encoded: Mapping[str, Padded]) -> Padded:
        return Padded(self.layers(torch.cat([features.pooled() for features in encoded.values()], dim=1)))
