"""A sequence as a one-channel image, for any timm backbone."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional

from framework.components import ExistingFile
from framework.errors import MedalkitError
from framework.models.batch import Padded
from framework.models.encoders.backbone import Backbone
from framework.models.sequences.packing import steps_of
from framework.models.sequences.resampling import sample_at, stretched


class SequenceImage(Backbone):
    """Shows a sequence to a timm backbone as an image of time by channels, and returns features per step.

    Each stage's map is averaged across the channel axis and resampled in time.

    Args:
        size: The image's [height, width], to which time and the channels are resized.
        stages: How many of the backbone's last stages give features.
        steps: How many steps of features it returns for every sequence.
    """

    accepts = ("sequence",)

    def __init__(
        self,
        shape: tuple[int, ...],
        name: str,
        size: Sequence[int] = (256, 128),
        stages: int = 3,
        steps: int = 32,
        pretrained: bool = True,
        weights: ExistingFile | None = None,
        options: dict[str, Any] | None = None,
        fp16: bool = False,
    ) -> None:
        super().__init__((1, *size), name, pretrained, weights, options, fp16)
        if not hasattr(self.model, "forward_intermediates"):
            raise MedalkitError(
                f"timm's {name!r} does not give its stages' maps. Try a ConvNeXt, EfficientNet or ResNet."
            )
        self.size, self.stages, self.steps = tuple(size), stages, steps
        self.out_features = sum(stage["num_chs"] for stage in self.model.feature_info[-stages:])

    def forward(self, view: Padded) -> Padded:
        resampled = sample_at(view.values, stretched(steps_of(view), self.size[0]))
        # Without antialiasing, narrowing would skip most channels.
        narrows = view.values.shape[2] > self.size[1]
        with torch.autocast(resampled.device.type, enabled=False):
            image = functional.interpolate(resampled[:, None], self.size, mode="bilinear", antialias=narrows)
        channels_last = image[:, 0, :, :, None].permute(0, 3, 1, 2)
        features = self._features(self._per_step, channels_last)
        return Padded(features, torch.ones_like(features[..., 0], dtype=torch.bool))

    def _per_step(self, images: torch.Tensor) -> torch.Tensor:
        maps = self.model.forward_intermediates(images, indices=self.stages, intermediates_only=True)
        scales = [functional.interpolate(stage.mean(dim=3).float(), self.steps, mode="linear") for stage in maps]
        return torch.cat(scales, dim=1).mT
