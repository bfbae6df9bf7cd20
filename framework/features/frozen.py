"""Features from a pretrained backbone that is never trained, so that every fold shares one pass."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from framework.components import ExistingFile
from framework.data.adapters.base import Derived, Source
from framework.data.views import ArrayView, View
from framework.devices import adapter_device, read_ahead, sent_to, staged
from framework.errors import MedalkitError
from framework.models.batch import Padded
from framework.models.encoders.backbone import Backbone
from framework.models.inputs import as_float

PIXELS_PER_BATCH, PIXELS_PER_CUDA_BATCH = 2**20, 2**22
VALUES_PER_CUDA_CHUNK = 2**26
NO_SETTINGS: Mapping[str, Any] = {}


@dataclass(kw_only=True)
class FrozenBackbone(Derived):
    """Turns an image view into vectors (rows, features) with a pretrained timm model, which is not trained further.

    The images pass through the model once for all folds. The run keeps the weights, and so predicts offline.

    Args:
        name: The model's name in timm, such as `resnet18`, or `hf-hub:OWNER/MODEL`, or `local-dir:FOLDER`.
        weights: A file of weights to use instead of downloading the published ones.
        size: The height and the width that images are first scaled to. By default they keep their size.
        turns: Over how many quarter turns of each image the features are averaged, from 1 to 4.
        device: Where the model runs: `cpu`, `cuda`, `cuda:N` or `mps`. With `auto` it follows `hardware.device`.
        fp16: Whether it runs in fp16 on CUDA, which keeps three digits. A batch that overflows is redone in fp32.
    """

    name: str
    weights: ExistingFile | None = None
    size: int | None = None
    turns: int = 1
    device: str = "auto"
    fp16: bool = False

    offline_settings_ = NO_SETTINGS  # for a run that stored none

    def fit(self, source: Source) -> None:
        backbone = self._build(source)
        backbone.load_pretrained()
        self.offline_settings_ = backbone.offline_settings()
        self.tensors_ = {name: tensor.numpy() for name, tensor in backbone.state_dict().items()}

    def read(self, source: Source) -> View:
        self._backbone = self._build(source)
        self._backbone.load_state_dict({name: torch.tensor(array) for name, array in self.tensors_.items()})
        self._backbone.eval().to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if self._device.type != "cuda":
            return super().read(source)
        view = self.origin(source)
        rows, size = np.arange(len(view)), max(VALUES_PER_CUDA_CHUNK // math.prod(view.shape), 1)
        chunks = read_ahead(view.read, [rows[start : start + size] for start in rows[::size]])
        return ArrayView(source.cache.collect(map(self.transform, chunks)), absent=view.absent)

    @torch.inference_mode()
    def transform(self, values: np.ndarray) -> np.ndarray:
        """(rows, channels, height, width) -> (rows, features)"""
        pixels = self.size**2 if self.size else values.shape[2] * values.shape[3]
        most = PIXELS_PER_CUDA_BATCH if self._device.type == "cuda" else PIXELS_PER_BATCH
        batches = sent_to(staged(values, self._device), self._device).split(max(most // pixels, 1))
        return torch.cat([self._features(as_float(batch)) for batch in batches]).cpu().numpy()

    def _features(self, images: torch.Tensor) -> torch.Tensor:
        if self.size:
            images = torch.nn.functional.interpolate(images, (self.size, self.size), mode="bilinear", antialias=True)
        features = [self._backbone(Padded(images.rot90(turn, (2, 3)))).values for turn in range(self.turns)]
        return torch.stack(features).mean(dim=0)

    def _build(self, source: Source) -> Backbone:
        self._device, view = adapter_device(self.device, source.device), self.origin(source)
        if view.kind != "image":
            raise MedalkitError(f"A frozen backbone reads images, but {self.source!r} is a {view.kind} view.")
        shape = (view.shape[0], self.size, self.size) if self.size else view.shape
        settings: dict[str, Any] = {"name": self.name, **self.offline_settings_}
        return Backbone(shape, weights=self.weights, fp16=self.fp16, **settings)
