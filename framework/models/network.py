"""A neural network as a member. It trains under Lightning, and predicts in plain torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import safetensors.torch
import torch
from torch import Tensor

from framework.components import ExistingFile, FunctionPath
from framework.data.kinds.base import check_stored_kind
from framework.data.task import Target, Task, prediction_table
from framework.devices import choose_device
from framework.errors import MedalkitError
from framework.fingerprints import digest
from framework.models.batch import Batch, BatchTransform
from framework.models.encoders.base import Encoder
from framework.models.fusion import Concat, Fusion
from framework.models.graph import Graph
from framework.models.heads import Head
from framework.models.inputs import BatchReader, ViewInput
from framework.models.member import Context, Learner
from framework.models.sampling import Sampler
from framework.models.weights import lay_out_channels_last, load_matching

WEIGHTS_FILE = "weights.safetensors"


@dataclass(kw_only=True)
class Network(Learner):
    """A neural network: an encoder per view, a fusion, and a head per target.

    Args:
        encoders: An encoder for each view that it reads, by the view's name.
        fusion: What joins the encoders' outputs.
        heads: A head for each target, by the target's name; by default the usual one for the main target.
        loss: The dotted name of your own `function(outputs, labels)`, as the first head's loss.
        augment: Augmentations of each training batch, in order.
        tta: Augmentations whose variants are averaged in prediction.
        sampler: What forms the batches.
        epochs: Passes over the training rows, from 1 up.
        batch_size: Rows in a batch, from 1 up.
        optimizer: `adamw`, `adam` or `sgd`.
        learning_rate: The highest rate of the schedule.
        backbone_learning_rate: The rate of pretrained backbones; by default the same.
        weight_decay: The optimizer's weight decay, from 0 up.
        schedule: `one_cycle`, `cosine` or `constant`.
        warmup: The share of the steps in which the rate rises or, from 1 up, their number.
        ema: The decay, between 0 and 1, of a running average that replaces the weights at the end.
        accumulate: How many batches make one step, from 1 up.
        clip_norm: The largest norm of a step's gradient; by default there is no limit.
        weights: A file of weights to start from, such as another job's.
        bound_inputs: Whether numbers far beyond the training rows' are pulled in, so that none makes a wild answer.
    """

    encoders: Mapping[str, Callable[..., Encoder]]
    fusion: Callable[..., Fusion] = Concat
    heads: Mapping[str, Callable[..., Head]] | None = None
    loss: FunctionPath | None = None
    augment: Sequence[BatchTransform] = ()
    tta: Sequence[BatchTransform] = ()
    sampler: Sampler = field(default_factory=Sampler)
    epochs: int = 20
    batch_size: int = 64
    optimizer: Literal["adamw", "adam", "sgd"] = "adamw"
    learning_rate: float = 1e-3
    backbone_learning_rate: float | None = None
    weight_decay: float = 1e-2
    schedule: Literal["one_cycle", "cosine", "constant"] = "cosine"
    warmup: float = 0.1
    ema: float | None = None
    accumulate: int = 1
    clip_norm: float | None = None
    weights: ExistingFile | None = None
    bound_inputs: bool = True

    uses_torch = True

    def view_names(self, task: Task) -> list[str]:
        return list(self.encoders)

    def check(self, task: Task) -> None:
        for name in ("epochs", "batch_size", "accumulate"):
            if getattr(self, name) < 1:
                raise MedalkitError(f"{name}={getattr(self, name)} must be 1 or more.")
        if self.ema is not None and not 0 < self.ema < 1:
            raise MedalkitError(f"ema={self.ema} is a decay, between 0 and 1. Try 0.99.")
        for name in self.heads or ():
            task.target(name)
        if self.encoders.keys() <= task.views.keys():  # a view from a feature step has no shape yet
            self._rehearse(task.take(np.flatnonzero(task.has(self.encoders))[:2]))

    def fit(self, task: Task, context: Context) -> None:
        from framework.models.training.trainer import train  # prediction must work without Lightning

        torch.manual_seed(context.seed)
        self._prepare(task)
        for encoder in self.graph.encoders.values():
            if not self.weights:
                encoder.load_pretrained()
        if self.weights:
            context.announce(load_matching(self.graph, Path(self.weights)))
        for name, head in self.graph.heads.items():
            truth = task.truth(name)
            head.adapt(truth.values if task.labels[name].kind == "sequence" else truth)
        train(self, task, context)

    @torch.no_grad()  # inference mode would leave weights that it moves to a device unfit for `update`
    def predict(self, task: Task, context: Context) -> dict[str, pd.DataFrame]:
        read = self.reader(task.unlabelled(), self._ready_to_predict(context))
        batches = self.sampler.prediction(task, self.batch_size)
        parts = [self.activations(batch) for batch in read.each(batches)]
        order = np.argsort(np.concatenate(batches))
        return {
            name: prediction_table(task, name, torch.cat([part[name] for part in parts]).cpu().numpy()[order])
            for name, values in parts[0].items()
            if values.ndim == 2  # a head with an output per step only helps the others
        }

    def update(self, task: Task, learning_rate: float, context: Context) -> None:
        """One step of a new Adam in training mode, on the rows as prediction sees them."""
        device = choose_device(context.hardware.device)
        batch = self.variants(self.reader(task, device)(np.arange(len(task))))[0]
        optimizer = torch.optim.Adam(self.graph.train().to(device).parameters(), learning_rate)
        # Dropout is seeded by the rows, so that a stream repeats, and the caller's random state is left alone.
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            torch.manual_seed(int(digest([labels.read() for labels in task.labels.values()]), 16))
            self.graph.loss(batch).backward()
        optimizer.step()
        optimizer.zero_grad()

    def callbacks(self) -> list[Any]:
        """Lightning callbacks that a subclass adds to its training."""
        return []

    def variants(self, batch: Batch) -> list[Batch]:
        """Every combination of the test-time variants."""
        variants = [batch]
        for augmentation in self.tta:
            variants = [variant for earlier in variants for variant in augmentation.variants(earlier)]
        return variants

    def activations(self, batch: Batch) -> dict[str, Tensor]:
        """Probabilities or values by target, averaged over the test-time variants."""
        outputs = [self.graph(variant) for variant in self.variants(batch)]
        return {
            name: torch.stack([head.activate(output[name]) for output in outputs]).mean(dim=0)
            for name, head in self.graph.heads.items()
        }

    def reader(self, task: Task, device: torch.device) -> BatchReader:
        inputs = {name: (self.inputs[name], encoder.standardize) for name, encoder in self.graph.encoders.items()}
        return BatchReader(task, inputs, [name for name in self.graph.heads if name in task.labels], device)

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {
            "inputs_": {name: item.get_state() for name, item in self.inputs.items()},
            "offline_settings_": {name: encoder.offline_settings() for name, encoder in self.graph.encoders.items()},
        }

    def save(self, folder: Path) -> None:
        super().save(folder)
        tensors = {name: tensor.cpu().contiguous().clone() for name, tensor in self.graph.state_dict().items()}
        safetensors.torch.save_file(tensors, folder / WEIGHTS_FILE)

    def load(self, folder: Path) -> None:
        super().load(folder)
        for kind, _ in vars(self)["targets_"].values():
            check_stored_kind(kind, folder)
        self.inputs = {name: ViewInput() for name in self.encoders}
        for name, state in vars(self).pop("inputs_").items():
            self.inputs[name].set_state(state)
        for name, stored in vars(self).pop("offline_settings_", {}).items():
            if stored:  # only these two, since the config's other settings have been checked for code
                offline = partial(self.encoders[name], name=stored["name"], options=stored["options"])
                self.encoders = {**self.encoders, name: offline}
        self._assemble()
        self.graph.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS_FILE))
        lay_out_channels_last(self.graph)

    def _ready_to_predict(self, context: Context) -> torch.device:
        """Walking every layer takes as long as predicting one row, so it is done only when something must change."""
        device = choose_device(context.hardware.device)
        place = next(self.graph.parameters()).device
        if self.graph.training or place.type != device.type or device.index not in (None, place.index):
            self.graph.eval().to(device)
        return device

    def _prepare(self, task: Task) -> None:
        self.inputs = {name: ViewInput().fit(task.view(name), self.bound_inputs) for name in self.encoders}
        targets = {name: task.target(name) for name in self.heads or [task.main_target]}
        self.targets_ = {name: (target.kind, target.columns) for name, target in targets.items()}
        self._assemble()
        for name, encoder in self.graph.encoders.items():
            if (kind := task.view(name).kind) not in encoder.accepts:
                raise MedalkitError(f"{type(encoder).__name__} cannot encode the {kind} view {name!r}. Choose another.")
        for name, head in self.graph.heads.items():
            if not targets[name].rules.is_among(head.accepts):
                raise MedalkitError(
                    f"The target {name!r} is {targets[name].kind}, which a {type(head).__name__} head cannot predict."
                )

    def _assemble(self) -> None:
        self.graph = self._build()
        if self.loss:
            if (first := next(iter(self.graph.heads.values()))).own_loss:
                raise MedalkitError("The network and its first head both set a loss. Remove one.")
            first.own_loss = self.loss

    def _build(self) -> Graph:
        encoders = {name: make(self.inputs[name].shape_) for name, make in self.encoders.items()}
        fusion = self.fusion({name: encoder.out_features for name, encoder in encoders.items()})
        heads = self.heads or {name: Target(*target).rules.default_head() for name, target in self.targets_.items()}
        return Graph(
            encoders,
            fusion,
            {name: make(fusion.out_features, Target(*self.targets_[name])) for name, make in heads.items()},
        )

    @torch.no_grad()
    def _rehearse(self, task: Task) -> None:
        """Send a few rows through every part, so that parts which do not fit together fail before any training."""
        self._prepare(task)
        self.graph.eval()
        batch = augmented = self.reader(task, torch.device("cpu"))(np.arange(len(task)))
        for augmentation in self.augment:
            augmented = augmentation(augmented)
        self.graph.loss(augmented)
        for augmentation in self.tta:
            augmentation.variants(batch)
