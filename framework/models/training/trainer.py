"""Runs Lightning on one network."""

import logging
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import lightning
import numpy as np
import torch

from framework.data.task import Task
from framework.devices import choose_device, choose_precision, describe
from framework.errors import MedalkitError
from framework.models.batch import Batch
from framework.models.inputs import BatchReader
from framework.models.member import Context
from framework.models.network import Network
from framework.models.training.callbacks import EpochCheckpoint, Monitor, MovingAverage
from framework.models.training.distributed import Rank, ranks
from framework.models.training.memory import keep_freed_memory
from framework.models.training.module import TrainingModule
from framework.models.weights import lay_out_channels_last

PRECISIONS = {"fp32": "32-true", "bf16": "bf16-mixed", "fp16": "16-mixed"}


@dataclass
class Epochs:
    """Each epoch's batches. All randomness is seeded by the epoch, so a resumed job repeats an unbroken one.

    Under DDP the processes take whole batches in turn, and the same number of them.
    """

    network: Network
    task: Task
    read: BatchReader
    seed: int
    trainer: lightning.Trainer
    rank: Rank

    def __post_init__(self) -> None:
        self.length = len(self._positions(np.random.default_rng(self.seed)))

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Batch]:
        rng = np.random.default_rng([self.seed, self.trainer.current_epoch])
        torch.manual_seed(int(rng.integers(2**62)) + self.rank.number)
        yield from self.read.each(self._positions(rng))

    def _positions(self, rng: np.random.Generator) -> list[np.ndarray]:
        batches = self.network.sampler.training(self.task, self.network.batch_size, rng)
        return batches[self.rank.number :: self.rank.size][: len(batches) // self.rank.size]


def train(network: Network, task: Task, context: Context) -> None:
    hardware = context.hardware
    device = choose_device(hardware.device, hardware.devices)
    where = describe(device) if hardware.devices == 1 else f"{hardware.devices} {device.type} processes"
    context.announce(f"Networks train on {where} in {choose_precision(device, hardware.precision)}.")
    silent = Context(seed=context.seed, hardware=hardware, scratch=context.scratch)
    with ranks(hardware.devices, device, partial(_fit, network, task, silent, device)) as rank:
        _fit(network, task, context, device, rank)


def _fit(network: Network, task: Task, context: Context, device: torch.device, rank: Rank) -> None:
    if device.type == "cpu":
        keep_freed_memory()
    checkpoint = None if context.scratch is None else context.scratch / "last.ckpt"
    callbacks = [Monitor(context.progress, context.log), *network.callbacks()]
    callbacks += [MovingAverage(network.ema)] if network.ema else []
    callbacks += [EpochCheckpoint(checkpoint)] if checkpoint else []

    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    first = device.index or 0
    trainer = lightning.Trainer(
        accelerator=device.type,
        devices=list(range(first, first + rank.size)) if device.type == "cuda" else rank.size,
        strategy="auto" if rank.size == 1 else "ddp_find_unused_parameters_true",
        precision=PRECISIONS[choose_precision(device, context.hardware.precision)],
        max_epochs=network.epochs,
        accumulate_grad_batches=network.accumulate,
        callbacks=callbacks,
        plugins=[rank],
        logger=False,
        enable_checkpointing=checkpoint is not None,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    own_device = torch.device("cuda", first + rank.number) if device.type == "cuda" else device
    epochs = Epochs(network, task, network.reader(task, own_device), context.seed, trainer, rank)
    if not len(epochs):
        raise MedalkitError(
            f"{len(task)} training rows make no batch. A network needs at least two, and a batch for each device."
        )
    lay_out_channels_last(network.graph)
    resumable = checkpoint if checkpoint and zipfile.is_zipfile(checkpoint) else None
    if checkpoint and checkpoint.exists():
        context.announce("Resuming from a checkpoint." if resumable else f"{checkpoint} is damaged; its job restarts.")
    module = TrainingModule(network, context.hardware).train()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        trainer.fit(module, epochs, ckpt_path=resumable, weights_only=True)
