"""Weight averaging, progress, and checkpoints that a killed job resumes from."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, WeightAveraging
from torch import Tensor

from framework.errors import MedalkitError
from framework.files import atomic

SECONDS_BETWEEN_CHECKPOINTS = 20.0


def moving_average(decay: float) -> Callback:
    """An exponential average whose decay warms up, so that a short run forgets its random start."""

    @torch.no_grad()
    def update(averages: list[Tensor], current: list[Tensor], updates: Tensor) -> None:
        if averages[0].is_floating_point():
            count = int(updates)
            torch._foreach_lerp_(averages, current, 1 - min(decay, (1 + count) / (10 + count)))
        else:
            torch._foreach_copy_(averages, current)

    return WeightAveraging(multi_avg_fn=update)


class Monitor(Callback):
    """Reports progress, and stops a run whose loss is no longer a number."""

    def __init__(self, progress: Callable[[float], None]) -> None:
        self.progress = progress

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, index: int
    ) -> None:
        self.loss = outputs["loss"]  # read once an epoch, since reading waits for the device
        self.progress((trainer.current_epoch + (index + 1) / trainer.num_training_batches) / trainer.max_epochs)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if not torch.isfinite(self.loss):
            raise MedalkitError(
                f"The loss became {float(self.loss)} in epoch {trainer.current_epoch + 1}. "
                "Lower learning_rate, set clip_norm, or try hardware.precision=fp32."
            )


class EpochCheckpoint(Checkpoint):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.saved_at = time.monotonic()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        is_due = time.monotonic() - self.saved_at >= SECONDS_BETWEEN_CHECKPOINTS
        if is_due and trainer.current_epoch + 1 < trainer.max_epochs:
            with atomic(self.path) as draft:
                trainer.save_checkpoint(draft, weights_only=False)
            self.saved_at = time.monotonic()
