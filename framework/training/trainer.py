"""Runs Lightning on one network."""

import logging
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass

import lightning
import numpy as np
import torch
from lightning.pytorch.plugins.environments import LightningEnvironment

from framework.data.task import Task
from framework.errors import MedalkitError
from framework.models.batch import Batch
from framework.models.devices import choose_device, choose_precision, describe
from framework.models.inputs import BatchReader
from framework.models.member import Context
from framework.models.network import Network
from framework.models.weights import lay_out_channels_last
from framework.training.callbacks import EpochCheckpoint, Monitor, moving_average
from framework.training.memory import keep_freed_memory
from framework.training.module import TrainingModule

PRECISIONS = {"fp32": "32-true", "bf16": "bf16-mixed", "fp16": "16-mixed"}


@dataclass
class Epochs:
    """Each epoch's batches. All randomness is seeded by the epoch, so a resumed job repeats an unbroken one."""

    network: Network
    task: Task
    read: BatchReader
    seed: int
    trainer: lightning.Trainer

    def __post_init__(self) -> None:
        self.length = len(self._positions(np.random.default_rng(self.seed)))

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Batch]:
        rng = np.random.default_rng([self.seed, self.trainer.current_epoch])
        torch.manual_seed(int(rng.integers(2**62)))
        yield from map(self.read, self._positions(rng))

    def _positions(self, rng: np.random.Generator) -> list[np.ndarray]:
        return self.network.sampler.training(self.task, self.network.batch_size, rng)


def train(network: Network, task: Task, context: Context) -> None:
    device = choose_device(context.hardware.device)
    precision = choose_precision(device, context.hardware.precision)
    context.announce(f"Networks train on {describe(device)} in {precision}.")
    if device.type == "cpu":
        keep_freed_memory()
    checkpoint = None if context.scratch is None else context.scratch / "last.ckpt"
    callbacks = [Monitor(context.progress)]
    callbacks += [moving_average(network.ema)] if network.ema else []
    callbacks += [EpochCheckpoint(checkpoint)] if checkpoint else []

    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    trainer = lightning.Trainer(
        accelerator=device.type,
        devices=[device.index or 0] if device.type == "cuda" else 1,
        precision=PRECISIONS[precision],
        max_epochs=network.epochs,
        accumulate_grad_batches=network.accumulate,
        callbacks=callbacks,
        plugins=[LightningEnvironment()],  # one process, even inside a SLURM job
        logger=False,
        enable_checkpointing=checkpoint is not None,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    epochs = Epochs(network, task, network.reader(task, device), context.seed, trainer)
    if not len(epochs):
        raise MedalkitError(f"{len(task)} training rows make no batch. A network needs at least two.")
    lay_out_channels_last(network.graph)
    resumable = checkpoint if checkpoint and zipfile.is_zipfile(checkpoint) else None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        trainer.fit(TrainingModule(network).train(), epochs, ckpt_path=resumable, weights_only=True)
