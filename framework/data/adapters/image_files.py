"""Image files of any size, one per row."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image, ImageOps

from framework.data.adapters.base import Source
from framework.data.adapters.files import FilePerRow
from framework.data.views import ArrayView, View
from framework.errors import MedalkitError

FILES_PER_CHUNK = 256


@dataclass(kw_only=True)
class ImageFiles(FilePerRow):
    """Each file decoded once to (channels, size, size) bytes.

    `resize` pads with black to keep the proportions, crops the centre, or stretches.
    """

    size: int = 224
    channels: Literal[1, 3] = 3
    resize: Literal["pad", "crop", "stretch"] = "pad"

    def read(self, source: Source) -> View:
        paths = self.paths(source)
        return ArrayView(source.cache.collect(self._decode_all(paths)), absent=np.array([not path for path in paths]))

    def _decode_all(self, paths: list[Path | None]) -> Iterator[np.ndarray]:
        with ThreadPoolExecutor() as pool:
            for start in range(0, len(paths), FILES_PER_CHUNK):
                yield np.stack(list(pool.map(self._decode, paths[start : start + FILES_PER_CHUNK])))

    def _decode(self, path: Path | None) -> np.ndarray:
        if path is None:
            return np.zeros((self.channels, self.size, self.size), dtype=np.uint8)
        size = (self.size, self.size)
        try:
            with Image.open(path) as file:
                file.draft(None, size)
                image = ImageOps.exif_transpose(file)
                if image.mode.startswith("I;16"):  # a plain conversion clips 16-bit values to white
                    image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
                image = image.convert("L" if self.channels == 1 else "RGB")
        except (OSError, Image.DecompressionBombError) as error:
            raise MedalkitError(f"{path} is not a readable image ({error}). Replace it, or remove its row.") from error
        resized = {"pad": ImageOps.pad, "crop": ImageOps.fit, "stretch": Image.Image.resize}[self.resize](image, size)  # type: ignore[operator]
        return np.atleast_3d(resized).transpose(2, 0, 1)
