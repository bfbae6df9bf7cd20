"""Encoders, fusion and heads as one torch module."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from framework.models.batch import Batch, Padded
from framework.models.encoders.base import Encoder
from framework.models.fusion import Fusion
from framework.models.heads import Head


class Graph(nn.Module):
    """Parts are registered by position, since a view or target may have any name."""

    def __init__(self, encoders: Mapping[str, Encoder], fusion: Fusion, heads: Mapping[str, Head]) -> None:
        super().__init__()
        self.encoders, self.heads = dict(encoders), dict(heads)
        self.encoder_list = nn.ModuleList(encoders.values())
        self.fusion = fusion
        self.head_list = nn.ModuleList(heads.values())

    def encode(self, batch: Batch) -> Padded:
        return self.fusion({name: encoder(batch.views[name]) for name, encoder in self.encoders.items()})

    def decode(self, features: Padded) -> dict[str, Tensor]:
        """Raw outputs by target, in fp32: bf16 has too few digits for a regression or a confident logit."""
        outputs: dict[str, Tensor] = {}
        with torch.autocast(features.values.device.type, enabled=False):
            for name, head in self.heads.items():
                outputs[name] = head(Padded(features.values.float(), features.mask), outputs)
        return outputs

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self.decode(self.encode(batch))

    def loss(self, batch: Batch) -> Tensor:
        outputs = self(batch)
        losses = [
            self.heads[name].loss_weight * self.heads[name].loss(outputs[name], labels, batch.weights)
            for name, labels in batch.labels.items()
        ]
        return torch.stack(losses).sum()
