"""Weight averaging, progress, and checkpoints that a killed job resumes from."""

import signal
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.utilities.exceptions import SIGTERMException
from torch import Tensor

from framework.errors import MedalkitError
from framework.files import atomic

SECONDS_BETWEEN_CHECKPOINTS = 20.0


class MovingAverage(Callback):
    """An exponential average of the weights, whose decay warms up, so that a short run forgets its random start.

    Lightning's own keeps its count of updates in a tensor, and so waits for the device at every step.
    """

    def __init__(self, decay: float) -> None:
        self.decay, self.steps = decay, 0
        self.averages: list[Tensor] = []

    def state_dict(self) -> dict[str, Any]:
        return {"steps": self.steps, "averages": self.averages}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.steps, self.averages = state["steps"], state["averages"]

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.averages = [average.to(module.device) for average in self.averages]

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        if trainer.global_step == self.steps:  # the batch was only accumulated
            return
        if self.averages:
            kept = min(self.decay, (1 + self.steps) / (10 + self.steps))
            torch._foreach_lerp_(self.averages, _weights(module), 1 - kept)
        else:
            self.averages = [weight.clone() for weight in _weights(module)]
        self.steps = trainer.global_step

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        torch._foreach_copy_(_weights(module), self.averages)


def _weights(module: LightningModule) -> list[Tensor]:
    return [tensor.detach() for tensor in (*module.parameters(), *module.buffers()) if tensor.is_floating_point()]


class Monitor(Callback):
    """Reports progress and each epoch's mean loss, and stops a run whose loss is no longer a number."""

    def __init__(self, progress: Callable[[float], None], log: Callable[[dict[str, float], int], None]) -> None:
        self.progress, self.log_epoch = progress, log
        self.losses: list[Tensor] = []  # read once an epoch, since reading waits for the device
        self.history: list[dict[str, float]] = []

    def state_dict(self) -> dict[str, Any]:
        return {"history": self.history}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.history = state["history"]

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        for epoch, figures in enumerate(self.history, start=1):
            self.log_epoch(figures, epoch)
        module.train()

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, index: int
    ) -> None:
        self.losses.append(outputs["loss"].detach())
        self.progress((trainer.current_epoch + (index + 1) / trainer.num_training_batches) / trainer.max_epochs)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        losses, self.losses = torch.stack(self.losses).float().cpu() * trainer.accumulate_grad_batches, []
        if not torch.isfinite(losses[-1]):  # fp16 recovers from an earlier overflow by skipping its step
            raise MedalkitError(
                f"The loss became {float(losses[-1])} in epoch {trainer.current_epoch + 1}. "
                "Lower learning_rate, set clip_norm, or try hardware.precision=fp32."
            )
        rate = trainer.optimizers[0].param_groups[0]["lr"]
        self.history.append({"loss": float(losses[losses.isfinite()].mean()), "learning_rate": float(rate)})
        self.log_epoch(self.history[-1], trainer.current_epoch + 1)
        module.train()  # a validation score for the curve leaves it in evaluation mode

    def on_exception(self, trainer: Trainer, module: LightningModule, exception: BaseException) -> None:
        if isinstance(exception, SIGTERMException):
            exception.code = 128 + signal.SIGTERM  # Lightning would exit with 0, as if the run had finished


class EpochCheckpoint(Checkpoint):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.saved_at = time.monotonic()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        is_due = trainer.strategy.broadcast(time.monotonic() - self.saved_at >= SECONDS_BETWEEN_CHECKPOINTS)
        if is_due and trainer.current_epoch + 1 < trainer.max_epochs:
            # Every process of DDP takes part, and only the first writes.
            with atomic(self.path) if trainer.is_global_zero else nullcontext(self.path) as draft:
                trainer.save_checkpoint(draft, weights_only=False)
            self.saved_at = time.monotonic()
