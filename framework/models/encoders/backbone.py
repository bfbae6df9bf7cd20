"""Any timm model as an encoder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from framework.components import ExistingFile
from framework.errors import MedalkitError
from framework.models.batch import Padded
from framework.models.encoders.base import Encoder
from framework.models.encoders.timm_models import architecture, pretrained_model, sized_model


class Backbone(Encoder):
    """Encodes images (b, channels, height, width) with any timm model. It normalises them as the model expects.

    Images run from 0 to 1, and may have any size. ViT, DeiT, BEiT, EVA and Swin are built for that size, rounded up
    to whole patches. If another model cannot take the size, images are scaled to the next one that it can.

    Args:
        name: The model's name in timm, such as `resnet18`, or `hf-hub:OWNER/MODEL`, or `local-dir:FOLDER`.
        pretrained: Whether to download the published weights and start from them.
        weights: A file of weights to start from instead, whatever `pretrained` says.
        options: Further arguments for `timm.create_model`, such as `drop_path_rate` or `img_size`.
        fp16: Whether it predicts in fp16 on CUDA, which keeps three digits. A batch that overflows is redone in fp32.
    """

    accepts = ("image",)
    mean: Tensor
    std: Tensor

    def __init__(
        self,
        shape: tuple[int, ...],
        name: str,
        pretrained: bool = True,
        weights: ExistingFile | None = None,
        options: dict[str, Any] | None = None,
        fp16: bool = False,
    ) -> None:
        super().__init__()
        self.name, self.pretrained, self.weights, self.fp16 = name, pretrained, weights, fp16
        self.architecture, published = architecture(name)
        if len(shape) != 3:
            raise MedalkitError(f"timm encodes images, not a view of shape {shape}. Try mlp or small_cnn.")
        self.given_options = published | {"in_chans": shape[0], "num_classes": 0} | (options or {})
        self.model, self.options, self.input_size = sized_model(
            self.architecture, self.given_options, (shape[1], shape[2])
        )
        self.out_features = getattr(self.model, "head_hidden_size", None) or self.model.num_features
        for statistic in ("mean", "std"):
            values = torch.tensor(self.model.pretrained_cfg[statistic])
            values = values if len(values) == shape[0] else values.mean(dim=0, keepdim=True)
            self.register_buffer(statistic, values.view(-1, 1, 1))

    def load_pretrained(self) -> None:
        if not (self.pretrained or self.weights):
            return
        try:
            self.model = pretrained_model(
                self.model, self.architecture, self.options, Path(self.weights) if self.weights else None
            )
        except Exception as error:  # the hub's clients share no base class
            raise MedalkitError(
                f"The weights of {self.name!r} could not be loaded: {error}\n"
                "Give a matching file as `weights`, or set pretrained=false."
            ) from error

    def offline_settings(self) -> dict[str, Any]:
        return {"name": self.architecture, "options": self.given_options} if "pretrained_cfg" in self.options else {}

    def backbone(self) -> nn.Module:
        return self.model

    def forward(self, view: Padded) -> Padded:
        images = (view.values - self.mean) / self.std
        if self.input_size not in (None, images.shape[2:]):
            shrinks = any(side > wanted for side, wanted in zip(images.shape[2:], self.input_size or (), strict=True))
            images = nn.functional.interpolate(images, self.input_size, mode="bilinear", antialias=shrinks)
        return Padded(self._features(self.model, images.contiguous(memory_format=torch.channels_last)))

    def _features(self, encode: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
        if self.fp16 and images.is_cuda and not self.training:
            with torch.autocast("cuda", torch.float16):
                features = encode(images)
            if features.isfinite().all():
                return features.float()
        return encode(images)
