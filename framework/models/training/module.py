"""The one LightningModule."""

from typing import Any

import lightning
import torch
from torch import Tensor
from torch.nn.utils import clip_grads_with_norm_, get_total_norm

from framework.models.batch import Batch
from framework.models.graph import Graph
from framework.models.member import Hardware
from framework.models.network import Network
from framework.models.training.optimization import make_optimizer, make_schedule
from framework.models.training.recording import RecordedPasses, is_recordable


def _loss(graph: Graph, batch: Batch) -> Tensor:
    return graph.loss(batch)


class TrainingModule(lightning.LightningModule):
    """Trains any graph of encoders, fusion and heads by a network's settings."""

    def __init__(self, network: Network, hardware: Hardware) -> None:
        super().__init__()
        self.graph = network.graph
        self.settings = network
        # A function, not the module, so that the weights keep their names and can be copied for averaging.
        self.loss_of = torch.compile(_loss) if hardware.compile else _loss
        wants_recording = hardware.cuda_graphs and not hardware.compile
        self.may_record = wants_recording and network.accumulate == 1 and is_recordable(self.graph)
        self.recorded: RecordedPasses | None = None

    def on_train_start(self) -> None:
        self.scaler = getattr(self.trainer.precision_plugin, "scaler", None)
        if self.may_record and self.device.type == "cuda" and self.trainer.world_size == 1:
            self.recorded = RecordedPasses(self.graph, self.scaler.scale if self.scaler else lambda loss: loss)

    def on_train_end(self) -> None:
        self.recorded = None  # frees its memory for the next job
        self.graph.zero_grad()

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, dataloader_idx: int) -> Batch:
        """Batches arrive on the device, so only augmentation is left: here, before mixed precision begins."""
        for augmentation in self.settings.augment:
            batch = augmentation(batch)
        return batch

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        return self.recorded.forward(batch) if self.recorded else self.loss_of(self.graph, batch)

    def backward(self, loss: Tensor) -> None:
        (self.recorded or loss).backward()

    def configure_optimizers(self) -> dict[str, Any]:
        optimizer = make_optimizer(self.graph, self.settings)
        schedule = make_schedule(optimizer, self.settings, int(self.trainer.estimated_stepping_batches))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        """Lightning's own clipping refuses fused optimisers, whose gradients may still carry the fp16 scale."""
        if self.settings.clip_norm is not None:
            parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
            norm = get_total_norm([parameter.grad for parameter in parameters if parameter.grad is not None])
            if self.scaler:  # reading its scale as a number would wait for the device
                norm = norm / self.scaler.scale(torch.ones_like(norm))
            clip_grads_with_norm_(parameters, self.settings.clip_norm, norm)
