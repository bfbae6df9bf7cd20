"""TabM (Gorishniy, Kotelnikov and Babenko, 2025) as a member. It trains and predicts as any network does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from framework.data.folds import stopping_rows
from framework.data.task import Target, Task
from framework.data.views import ArrayView
from framework.errors import MedalkitError
from framework.models.batch import Batch
from framework.models.graph import Graph
from framework.models.member import Context, Member
from framework.models.network import Network
from framework.models.sampling import in_batches
from framework.models.tabm_inputs import TabMInputs
from framework.models.tabm_layers import SeparateOutputs, SubModelGraph, SubModels
from framework.models.tabular import check_flat, gather

MATRIX = "matrix"  # the one view that the network reads
FEWEST_AVERAGED_STEPS = 10
ERRORS = {"mse": "mse", "mae": "l1", "huber": "huber"}


@dataclass(kw_only=True)
class TabM(Member):
    """A network for tables: k perceptrons that share most weights, each trained on its own loss, and then averaged.

    Args:
        views: The views that it reads; by default all of them.
        target: The target that it learns; by default the main one.
        epochs: Passes over the training rows, from 1 up. The learning rate falls to 0 over them.
        patience: Stop after so many epochs without gain, and keep the best epoch. Unless the job gives it rows to stop
            on, an eighth of the training rows is set aside.
        k: The number of sub-models, from 1 up.
        width: The units in each hidden layer.
        depth: The number of hidden layers, from 1 up.
        dropout: The share of the hidden units that are dropped in training, from 0 to below 1.
        learning_rate: The highest rate of the schedule.
        weight_decay: AdamW's weight decay, from 0 up.
        batch_size: Rows in a batch, from 1 up.
        embedding_size: How many values stand for a number, or for a category of a column that has many.
        bins: The most pieces in a number's piecewise-linear embedding. With 1, numbers are only standardised.
        loss: For a regression: `mse` aims at the mean, `mae` at the median, and `huber` between them.
        class_weight: `balanced` gives every class the same total weight.
    """

    views: Sequence[str] | None = None
    target: str | None = None
    epochs: int = 15
    patience: int | None = None
    k: int = 8
    width: int = 128
    depth: int = 2
    dropout: float = 0.1
    learning_rate: float = 5e-3
    weight_decay: float = 1e-2
    batch_size: int = 256
    embedding_size: int = 8
    bins: int = 32
    loss: Literal["mse", "mae", "huber"] = "mse"
    class_weight: Literal["balanced"] | None = None

    uses_torch = True

    def check(self, task: Task) -> None:
        for name in ("epochs", "patience", "k", "width", "depth", "batch_size", "embedding_size", "bins"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise MedalkitError(f"{name}={value} must be 1 or more.")
        if not 0 <= self.dropout < 1:
            raise MedalkitError(f"dropout={self.dropout} is a share, from 0 to below 1. Try 0.1.")
        if self.learning_rate <= 0 or self.weight_decay < 0:
            raise MedalkitError("learning_rate must be above 0, and weight_decay 0 or more.")
        target = task.target(self.target or task.main_target)
        target.rules.check_objective(("multiclass", "binary", "regression"), "TabM")
        target.rules.default_head()
        if self.loss != "mse" and target.rules.objective != "regression":
            raise MedalkitError(f"loss={self.loss} is for a regression, but the target is {target.kind}. Remove it.")
        if self.class_weight and target.rules.objective == "regression":
            raise MedalkitError(f"A {target.kind} target has no classes to weigh. Remove class_weight.")
        check_flat(task, self.view_names(task))

    def fit(self, task: Task, context: Context) -> None:
        self.target_, self.views_ = self.target or task.main_target, list(self.view_names(task))
        target = task.target(self.target_)
        self.kind_ = target.kind, target.columns
        training, held = self._split(task, context)
        self.inputs = TabMInputs().fit(gather(training, self.views_), self.bins)
        if not any(self.inputs.layout):
            raise MedalkitError(f"The views {self.views_} hold no value in the training rows. Give TabM others.")
        self.network = self._network()
        if self.patience and held is not None:
            self.network.stop_on(self._encoded(held), self.patience, len(training))
        self.network.fit(self._encoded(training), context)
        self.stopped_at_: int = self.network.stopping.epoch if self.network.stopping else self.epochs
        self.network.stopping = None  # it holds rows, and copies of the weights

    def predict(self, task: Task, context: Context) -> dict[str, pd.DataFrame]:
        return self.network.predict(self._encoded(task), context)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.inputs.save(folder / "inputs")
        self.network.save(folder / "network")

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.inputs = TabMInputs()
        self.inputs.load(folder / "inputs")
        self.network = self._network()
        self.network.load(folder / "network")

    def _split(self, task: Task, context: Context) -> tuple[Task, Task | None]:
        """The rows to train on, and any to stop on."""
        if not self.patience:
            return task, None
        if context.stop_on is not None:
            return task, context.stop_on
        is_held = stopping_rows(task, self.target_, context.seed)
        return task.take(~is_held), task.take(is_held)

    def _encoded(self, task: Task) -> Task:
        return replace(task, views={MATRIX: ArrayView(self.inputs.matrix(gather(task, self.views_)))})

    def _network(self) -> "SubModelNetwork":
        sizes: dict[str, Any] = {"k": self.k, "width": self.width, "depth": self.depth, "size": self.embedding_size}
        options = {"error": ERRORS[self.loss]} if self.loss != "mse" else {}
        options |= {"class_weight": self.class_weight} if self.class_weight else {}
        return SubModelNetwork(
            encoders={MATRIX: partial(SubModels, layout=self.inputs.layout, dropout=self.dropout, **sizes)},
            heads={self.target_: partial(Target(*self.kind_).rules.default_head(), **options)},
            k=self.k,
            epochs=self.epochs,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            bound_inputs=False,
        )


@dataclass(kw_only=True)
class SubModelNetwork(Network):
    """A network whose encoder gives k rows of features for each row, and whose head answers for each of them."""

    k: int
    stopping: Any = None

    def stop_on(self, held: Task, patience: int, training_rows: int) -> None:
        from framework.models.training.stopping import BestAverage  # prediction must work without Lightning

        steps = max(training_rows / self.batch_size, FEWEST_AVERAGED_STEPS)  # the average reaches back one epoch
        self.stopping = BestAverage(1 - 1 / steps, patience, partial(self.error, held))

    def callbacks(self) -> list[Any]:
        return [self.stopping] if self.stopping else []

    def activations(self, batch: Batch) -> dict[str, Tensor]:
        return {name: values.mean(dim=0) for name, values in super().activations(batch).items()}

    @torch.no_grad()
    def error(self, task: Task, device: torch.device) -> float:
        """The loss of the averaged answer, which goes on falling after that of each sub-model has turned."""
        ((name, head),) = self.graph.heads.items()
        read, everything = self.reader(task, device), np.arange(len(task))
        answers = torch.cat([self.activations(batch)[name] for batch in read.each(in_batches(everything, 1024))])
        rules, batch = task.target(name).rules, read(everything)
        if rules.objective == "regression":
            outputs = (answers - head.get_buffer("mean")) / head.get_buffer("scale")
        elif rules.objective == "binary":
            outputs = (answers[:, 1:] if rules.has_positive_class else answers).logit(eps=1e-7)
        else:
            outputs = answers.clamp(min=1e-12).log()
        return float(head.loss(outputs, batch.labels[name], batch.weights))

    def _build(self) -> Graph:
        graph = super()._build()
        for head in graph.heads.values():
            shared = cast(torch.nn.Linear, head.output[-1])
            head.output[-1] = SeparateOutputs(self.k, shared.in_features, shared.out_features)
        return SubModelGraph(graph.encoders, graph.fusion, graph.heads)
