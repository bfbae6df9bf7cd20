"""Augmentations that change a sequence's values and leave its timing alone."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from framework.devices import sent_to
from framework.errors import MedalkitError, suggest
from framework.features.augmentation import Augmentation
from framework.models.batch import Batch, Padded
from framework.models.sequences.resampling import smooth_noise


@dataclass(kw_only=True)
class SignalAugmentation(Augmentation):
    """An augmentation of the values of sequences (b, time, channels). A subclass writes `change`.

    Args:
        view: The sequence view to change. By default, all of them.
        channels: [start, stop] of the channels to change, counted from 0 and without `stop`. By default, all.
    """

    view: str | None = None
    channels: Sequence[int] | None = None

    @abstractmethod
    def change(self, values: Tensor, mask: Tensor, groups: Tensor) -> Tensor:
        """(b, time, channels) -> the same"""

    def __call__(self, batch: Batch) -> Batch:
        masks = {name: view.mask for name, view in batch.views.items() if view.mask is not None}
        if not masks or self.view not in (None, *masks):
            raise MedalkitError(f"{type(self).__name__} needs a sequence view. {suggest(self.view or '', masks)}")
        changed = {}
        for name in [self.view] if self.view else masks:
            values, mask = batch.views[name].values, masks[name]
            start, stop = self.channels or (0, values.shape[2])
            if not 0 <= start < stop <= values.shape[2]:
                raise MedalkitError(f"channels={self.channels} must lie within the {values.shape[2]} of {name!r}.")
            part = self.change(values[..., start:stop], mask, batch.groups) * mask[..., None]
            changed[name] = Padded(values.slice_scatter(part, dim=2, start=start, end=stop), mask)
        return batch.with_views(changed)


@dataclass(kw_only=True)
class Jitter(SignalAugmentation):
    """Adds white noise to sequences.

    Args:
        sigma: The standard deviation of the noise. The values are already standardised, unless the encoder says not.
    """

    sigma: float = 0.05

    def change(self, values: Tensor, mask: Tensor, groups: Tensor) -> Tensor:
        return values + self.sigma * torch.randn_like(values)


@dataclass(kw_only=True)
class Scale(SignalAugmentation):
    """Multiplies each channel of each sequence by a random factor near 1.

    Args:
        sigma: The standard deviation of that factor.
    """

    sigma: float = 0.1

    def change(self, values: Tensor, mask: Tensor, groups: Tensor) -> Tensor:
        return values * (1 + self.sigma * torch.randn_like(values[:, :1]))


@dataclass(kw_only=True)
class MagnitudeWarp(SignalAugmentation):
    """Multiplies each channel by a factor that drifts slowly around 1 (Um et al., 2017).

    Args:
        sigma: The standard deviation of the factor at each knot.
        knots: At how many evenly spaced steps the factor is drawn. Straight lines join them.
    """

    sigma: float = 0.1
    knots: int = 4

    def change(self, values: Tensor, mask: Tensor, groups: Tensor) -> Tensor:
        return values * (1 + self.sigma * smooth_noise(mask, self.knots, values.shape[2]))


@dataclass(kw_only=True)
class DropChannels(SignalAugmentation):
    """Sets the chosen channels of some sequences to 0, all together, as if their sensor were dead.

    Args:
        probability: The chance that this happens to a sequence, from 0 to 1.
    """

    probability: float = 0.1

    def change(self, values: Tensor, mask: Tensor, groups: Tensor) -> Tensor:
        return values * (torch.rand_like(values[:, :1, :1]) >= self.probability)


@dataclass(kw_only=True)
class RotateVectors(SignalAugmentation):
    """Turns each three channels (x, y, z) of a sequence, as if the device had been worn at another angle.

    The channels must keep their own units, so give their encoder `standardize: false`.

    Args:
        degrees: Three numbers: the standard deviation of the turn about the x, the y and the z axis.
        per_group: Whether the rows of one group, such as a person, get the same turn within a batch.
    """

    degrees: Sequence[float] = (10.0, 10.0, 10.0)
    per_group: bool = False

    def change(self, values: Tensor, mask: Tensor, groups: Tensor) -> Tensor:
        if values.shape[2] % 3 or len(self.degrees) != 3:
            raise MedalkitError(f"rotate_vectors needs 3 degrees, and channels in threes, not {values.shape[2]}.")
        angles = torch.randn(len(values), 1, 3) * torch.tensor(self.degrees) * (math.pi / 180)
        turns = sent_to(torch.linalg.cross(angles, torch.eye(3)[None]).matrix_exp().to(values.dtype), values.device)
        if self.per_group:
            turns = turns[groups.unique(return_inverse=True)[1]]
        return (values.reshape(len(values), -1, 3) @ turns).reshape(values.shape)
