"""The one LightningModule."""

from typing import Any

import lightning
import torch
from torch import Tensor

from framework.models.batch import Batch
from framework.models.graph import Graph
from framework.models.network import Network
from framework.training.optimization import make_optimizer, make_schedule


def _loss(graph: Graph, batch: Batch) -> Tensor:
    return graph.loss(batch)


class TrainingModule(lightning.LightningModule):
    """Trains any graph of encoders, fusion and heads by a network's settings."""

    def __init__(self, network: Network, compiled: bool) -> None:
        super().__init__()
        self.graph = network.graph
        self.settings = network
        # A function, not the module, so that the weights keep their names and can be copied for averaging.
        self.loss_of = torch.compile(_loss) if compiled else _loss

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, dataloader_idx: int) -> Batch:
        """Batches arrive on the device, so only augmentation is left: here, before mixed precision begins."""
        for augmentation in self.settings.augment:
            batch = augmentation(batch)
        return batch

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        return self.loss_of(self.graph, batch)

    def configure_optimizers(self) -> dict[str, Any]:
        optimizer = make_optimizer(self.graph, self.settings)
        schedule = make_schedule(optimizer, self.settings, int(self.trainer.estimated_stepping_batches))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        """Lightning's own clipping refuses fused optimisers, whose gradients may still carry the fp16 scale."""
        if self.settings.clip_norm is not None:
            scaler = getattr(self.trainer.precision_plugin, "scaler", None)
            scale = 1.0 if scaler is None else scaler.get_scale()
            torch.nn.utils.clip_grad_norm_(self.graph.parameters(), self.settings.clip_norm * scale)
