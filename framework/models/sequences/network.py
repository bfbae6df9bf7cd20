"""A network that reads steps, pools them, and may then look across its group's rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from framework.data.task import Target, Task, prediction_table
from framework.errors import MedalkitError
from framework.models.batch import Batch, Padded
from framework.models.encoders.base import Encoder
from framework.models.fusion import Fusion
from framework.models.graph import Graph
from framework.models.heads import Head
from framework.models.member import Context
from framework.models.network import Network
from framework.models.sampling import Sampler
from framework.models.sequences.context import GroupContext
from framework.models.sequences.heads import StepClasses
from framework.models.sequences.pooling import PerStep, Pooling
from framework.models.sequences.sampling import ByGroup, ByLength


class SequenceGraph(Graph):
    """encoders -> fusion -> per-step heads -> pooling -> context -> the other heads"""

    def __init__(
        self,
        encoders: Mapping[str, Encoder],
        fusion: Fusion,
        heads: Mapping[str, Head],
        pooling: Pooling,
        context: GroupContext | None,
    ) -> None:
        super().__init__(encoders, fusion, heads)
        self.pooling, self.context = pooling, context

    def embed(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """Each row on its own: its embedding (b, features), and the per-step heads' outputs."""
        values, mask = self.encode(batch)
        with torch.autocast(values.device.type, enabled=False):
            features = Padded(values.float(), mask)
            outputs = {name: head(features, {}) for name, head in self.heads.items() if isinstance(head, StepClasses)}
            return self.pooling(features, outputs), outputs

    def conclude(self, embeddings: Tensor) -> dict[str, Tensor]:
        outputs: dict[str, Tensor] = {}
        for name, head in self.heads.items():
            if not isinstance(head, StepClasses):
                outputs[name] = head(Padded(embeddings), outputs)
        return outputs

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        embeddings, outputs = self.embed(batch)
        with torch.autocast(embeddings.device.type, enabled=False):
            return outputs | self.conclude(self.context(embeddings, batch.groups) if self.context else embeddings)


@dataclass(kw_only=True)
class SequenceNetwork(Network):
    """A `network` that reads steps, pools them, and may then look across the rows of a group.

    Args:
        fusion: Joins the views: `per_step` at each step, or `concat` after pooling each.
        pooling: Turns the steps into one embedding: their mean by default, `phase_attention` or `with_timeline`.
        context: `group_context` lets a row see others of its group, and needs the sampler `by_group`. Null does not.
        look_ahead: Whether the context also sees later rows when it predicts. In a stream it never does.
        sampler: Makes the batches: `by_length` or `by_group`.
    """

    fusion: Callable[..., Fusion] = PerStep
    pooling: Callable[..., Pooling] = Pooling
    context: Callable[..., GroupContext] | None = None
    look_ahead: bool = True
    sampler: Sampler = field(default_factory=ByLength)

    @property
    def keeps_history(self) -> bool:
        return self.context is not None

    def check(self, task: Task) -> None:
        if self.context and (task.group is None or not isinstance(self.sampler, ByGroup)):
            raise MedalkitError(
                "A context learns from whole groups. Set competition.group, and the sampler `by_group`."
            )
        super().check(task)

    @torch.no_grad()
    def predict(self, task: Task, context: Context) -> dict[str, pd.DataFrame]:
        graph = self.graph
        if not isinstance(graph, SequenceGraph) or graph.context is None:
            return super().predict(task, context)
        if task.groups is None:
            raise MedalkitError("This member looks across a group's rows, so the test needs the group's column too.")
        read = self.reader(task.unlabelled(), self._ready_to_predict(context))
        batches = self.sampler.prediction(task, self.batch_size)
        parts = [
            torch.stack([graph.embed(one)[0] for one in self.variants(batch)]).mean(0) for batch in read.each(batches)
        ]
        embeddings = torch.cat(parts)[np.argsort(np.concatenate(batches))]
        if self.look_ahead and context.memory is None:
            related = graph.context(embeddings, read.groups)
        else:
            history = {} if context.memory is None else context.memory.setdefault("embeddings", {})
            newest = []
            for group, embedding in zip(task.groups, embeddings.split(1), strict=True):
                history[group] = torch.cat([history[group], embedding]) if group in history else embedding
                newest.append(graph.context.newest(history[group]))
            related = torch.stack(newest)
        return {
            name: prediction_table(task, name, graph.heads[name].activate(outputs).cpu().numpy())
            for name, outputs in graph.conclude(related).items()
        }

    def _build(self) -> Graph:
        encoders = {name: make(self.inputs[name].shape_) for name, make in self.encoders.items()}
        fusion = self.fusion({name: encoder.out_features for name, encoder in encoders.items()})
        makers = self.heads or {name: Target(*target).rules.default_head() for name, target in self.targets_.items()}
        targets = {name: Target(*self.targets_[name]) for name in makers}
        per_step = [name for name, make in makers.items() if _is_per_step(make)]
        pooling = self.pooling(fusion.out_features, {name: len(targets[name].columns) for name in per_step})
        heads = {
            name: make(fusion.out_features if name in per_step else pooling.out_features, targets[name])
            for name, make in makers.items()
        }
        return SequenceGraph(encoders, fusion, heads, pooling, self.context and self.context(pooling.out_features))


def _is_per_step(make_head: Any) -> bool:
    """For a head's class, or that class with its settings bound."""
    return issubclass(getattr(make_head, "func", make_head), StepClasses)
