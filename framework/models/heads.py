"""Heads: an output layer with its loss and its activation."""

from collections.abc import Callable, Mapping
from typing import ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from framework.data.task import Target
from framework.errors import MedalkitError
from framework.models.batch import Padded
from framework.models.tabular import balanced_weights

ClassWeight = Literal["balanced"] | list[float] | None


class Head(nn.Module):
    """Predicts one target. The network supplies the features' width and the target; the rest are settings.

    A subclass defines `losses` and `activate`, and overrides `forward` to use more than a linear layer.
    """

    supplied_arguments: ClassVar[int] = 2
    accepts: ClassVar[tuple[str, ...]]  # kinds of target

    def __init__(self, in_features: int, out_features: int, dropout: float = 0.0, loss_weight: float = 1.0) -> None:
        super().__init__()
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear(in_features, out_features))
        self.loss_weight = loss_weight

    def adapt(self, truth: np.ndarray) -> None:
        """Set buffers from the fold's training labels, before training."""

    def forward(self, features: Padded, earlier: Mapping[str, Tensor]) -> Tensor:
        """Raw outputs (b, out_features). `earlier` has those of the heads listed before this one, by target."""
        return self.output(features.pooled())

    def losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """(..., out_features) with labels (..., columns), classes one-hot -> (...)"""
        raise NotImplementedError

    def emphasis(self, labels: Tensor) -> Tensor | float:
        """(...) how much each label counts."""
        return 1.0

    def activate(self, outputs: Tensor) -> Tensor:
        """Raw outputs -> probabilities or values (..., columns)."""
        raise NotImplementedError

    def loss(self, outputs: Tensor, labels: Padded, weights: Tensor) -> Tensor:
        """The weighted mean over rows, or over real steps."""
        weights = weights if labels.mask is None else weights[:, None] * labels.mask
        weights = weights * self.emphasis(labels.values)
        return (self.losses(outputs, labels.values) * weights).sum() / weights.sum().clamp(min=1e-12)


class Multiclass(Head):
    """Softmax and cross-entropy. `class_weight` is "balanced", or a number per class."""

    accepts: ClassVar[tuple[str, ...]] = ("multiclass", "binary")
    class_weights: Tensor

    def __init__(
        self,
        in_features: int,
        target: Target,
        dropout: float = 0.0,
        class_weight: ClassWeight = None,
        label_smoothing: float = 0.0,
        loss_weight: float = 1.0,
    ) -> None:
        classes = len(target.columns)
        super().__init__(in_features, self.output_width(classes), dropout, loss_weight)
        self.balanced, self.label_smoothing = class_weight == "balanced", label_smoothing
        weights = class_weight if isinstance(class_weight, list) else [1.0] * classes
        if len(weights) != classes:
            raise MedalkitError(f"class_weight has {len(weights)} numbers, but the target has {classes} classes.")
        self.register_buffer("class_weights", torch.tensor(weights, dtype=torch.float32), persistent=False)

    def output_width(self, classes: int) -> int:
        return classes

    def log_probabilities(self, outputs: Tensor) -> Tensor:
        return outputs.log_softmax(dim=-1)

    def adapt(self, truth: np.ndarray) -> None:
        if self.balanced:
            self.class_weights.copy_(torch.from_numpy(balanced_weights(truth[truth >= 0], len(self.class_weights))))

    def losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        smoothed = labels * (1 - self.label_smoothing) + self.label_smoothing / labels.shape[-1]
        return -(smoothed * self.log_probabilities(outputs)).sum(dim=-1)

    def emphasis(self, labels: Tensor) -> Tensor:
        return (labels * self.class_weights).sum(dim=-1)

    def activate(self, outputs: Tensor) -> Tensor:
        return self.log_probabilities(outputs).exp()


class Binary(Multiclass):
    """One logit for the positive class, with the settings of `multiclass`."""

    accepts = ("binary",)

    def output_width(self, classes: int) -> int:
        return 1

    def log_probabilities(self, outputs: Tensor) -> Tensor:
        return functional.logsigmoid(torch.cat([-outputs, outputs], dim=-1))


class Multilabel(Head):
    """A sigmoid per label. If "balanced", a label's positive rows weigh as much in all as its negative ones."""

    accepts = ("multilabel",)
    positive_weights: Tensor

    def __init__(
        self,
        in_features: int,
        target: Target,
        dropout: float = 0.0,
        class_weight: Literal["balanced"] | None = None,
        loss_weight: float = 1.0,
    ) -> None:
        super().__init__(in_features, len(target.columns), dropout, loss_weight)
        self.balanced = class_weight == "balanced"
        self.register_buffer("positive_weights", torch.ones(len(target.columns)), persistent=False)

    def adapt(self, truth: np.ndarray) -> None:
        if self.balanced:
            positives = truth.sum(axis=0)
            self.positive_weights.copy_(torch.from_numpy((len(truth) - positives).clip(min=1) / positives.clip(min=1)))

    def losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(
            outputs, labels, pos_weight=self.positive_weights, reduction="none"
        ).mean(dim=-1)

    def activate(self, outputs: Tensor) -> Tensor:
        return outputs.sigmoid()


class Regression(Head):
    """Values, learned in units of the training rows' standard deviation."""

    accepts = ("regression",)
    mean: Tensor
    scale: Tensor

    def __init__(
        self,
        in_features: int,
        target: Target,
        dropout: float = 0.0,
        error: Literal["mse", "l1", "huber"] = "mse",
        loss_weight: float = 1.0,
    ) -> None:
        super().__init__(in_features, len(target.columns), dropout, loss_weight)
        self.error = getattr(functional, f"{error}_loss")
        self.register_buffer("mean", torch.zeros(len(target.columns)))
        self.register_buffer("scale", torch.ones(len(target.columns)))

    def adapt(self, truth: np.ndarray) -> None:
        spread = truth.std(axis=0)
        self.mean.copy_(torch.from_numpy(truth.mean(axis=0)))
        self.scale.copy_(torch.from_numpy(np.where(spread > 0, spread, 1)))

    def losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return self.error(outputs, (labels - self.mean) / self.scale, reduction="none").mean(dim=-1)

    def activate(self, outputs: Tensor) -> Tensor:
        return outputs * self.scale + self.mean


USUAL_HEADS: dict[str, Callable[..., Head]] = {
    "multiclass": Multiclass,
    "binary": Binary,
    "multilabel": Multilabel,
    "regression": Regression,
}
