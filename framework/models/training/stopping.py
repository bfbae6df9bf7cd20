"""Stops a training that no longer gains."""

import math
from collections.abc import Callable
from typing import Any

import torch
from lightning import LightningModule, Trainer
from torch import Tensor

from framework.models.training.callbacks import MovingAverage, _weights


class BestAverage(MovingAverage):
    """Judges the average of the weights after each epoch, and ends with the best one.

    The weights themselves jump about while the rate is high, so their error would stop the training by chance.
    """

    def __init__(self, decay: float, patience: int, error: Callable[[torch.device], float]) -> None:
        super().__init__(decay)
        self.patience, self.error = patience, error
        self.least, self.epoch = math.inf, 0
        self.best: list[Tensor] = []

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"least": self.least, "epoch": self.epoch, "best": self.best}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.least, self.epoch, self.best = state["least"], state["epoch"], state["best"]

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        weights, done = _weights(module), trainer.current_epoch + 1
        latest = [weight.clone() for weight in weights]
        torch._foreach_copy_(weights, self.averages)
        module.eval()
        error = trainer.strategy.broadcast(self.error(module.device))
        module.train()
        torch._foreach_copy_(weights, latest)
        if error < self.least or not self.best:
            self.least, self.epoch, self.best = error, done, [average.clone() for average in self.averages]
        trainer.should_stop = done - self.epoch >= self.patience

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.averages = [weight.to(module.device) for weight in self.best]
        super().on_train_end(trainer, module)
