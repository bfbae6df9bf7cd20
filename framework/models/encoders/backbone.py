"""Any timm model as an encoder."""

from typing import Any

import timm
import torch
from torch import Tensor, nn

from framework.components import ExistingFile
from framework.errors import MedalkitError, suggest
from framework.models.batch import Padded
from framework.models.encoders.base import Encoder


class Backbone(Encoder):
    """The pooled features of a timm model, for images in [0, 1], normalised as the model expects.

    It starts from the `weights` file if one is given, else from the published weights if `pretrained`.
    `options` go to `timm.create_model`, such as `drop_path_rate` or `img_size`.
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
    ) -> None:
        super().__init__()
        known = timm.list_pretrained() if "." in name else timm.list_models()
        if ":" not in name and name not in known:
            raise MedalkitError(f"timm has no model {name!r}. {suggest(name, known)}")
        self.name, self.pretrained, self.weights = name, pretrained, weights
        self.options = {"in_chans": shape[0], "num_classes": 0, **(options or {})}
        self.model: Any = timm.create_model(name, pretrained=False, **self.options)
        self.out_features = getattr(self.model, "head_hidden_size", None) or self.model.num_features
        for statistic in ("mean", "std"):
            values = torch.tensor(self.model.pretrained_cfg[statistic])
            values = values if len(values) == shape[0] else values.mean(dim=0, keepdim=True)
            self.register_buffer(statistic, values.view(-1, 1, 1))

    def load_pretrained(self) -> None:
        if not (self.pretrained or self.weights):
            return
        overlay = {"file": self.weights} if self.weights else None
        try:
            self.model = timm.create_model(self.name, pretrained=True, pretrained_cfg_overlay=overlay, **self.options)
        except Exception as error:  # the hub's clients share no base class
            raise MedalkitError(
                f"The weights of {self.name!r} could not be loaded: {error}\n"
                "Give a matching file as `weights`, or set pretrained=false."
            ) from error

    def backbone(self) -> nn.Module:
        return self.model

    def forward(self, view: Padded) -> Padded:
        images = (view.values - self.mean) / self.std
        return Padded(self.model(images.contiguous(memory_format=torch.channels_last)))
