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
from framework.data.media import IMAGE_SUFFIXES
from framework.data.views import ArrayView, View
from framework.errors import MedalkitError

FILES_PER_CHUNK = 256


@dataclass(kw_only=True)
class ImageFiles(FilePerRow):
    """Each file decoded once to (channels, size, size) bytes.

    `resize` pads with black to keep the proportions, crops the centre, or stretches. What is transparent is white.
    """

    size: int = 224
    channels: Literal[1, 3] = 3
    resize: Literal["pad", "crop", "stretch"] = "pad"
    suffixes = IMAGE_SUFFIXES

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
        try:
            with Image.open(path) as file:
                file.draft(None, (self.size, self.size))
                image = _eight_bits(ImageOps.exif_transpose(file)).convert("L" if self.channels == 1 else "RGB")
        except Image.DecompressionBombError as error:
            raise MedalkitError(f"{path} is too large. {error} Shrink it, or cut it into tiles.") from error
        except (OSError, SyntaxError, ValueError) as error:  # Pillow's decoders raise all three
            raise MedalkitError(f"{path} is not a readable image ({error}). Replace it, or remove its row.") from error
        return np.atleast_3d(np.asarray(self._resized(image))).transpose(2, 0, 1)

    def _resized(self, image: Image.Image) -> Image.Image:
        size = (self.size, self.size)
        if self.resize == "crop":
            return ImageOps.fit(image, size)
        is_sliver = min(image.size) * self.size < max(image.size)  # padding would leave it under a pixel thick
        return image.resize(size) if self.resize == "stretch" or is_sliver else ImageOps.pad(image, size)


def _eight_bits(image: Image.Image) -> Image.Image:
    """A plain conversion clips deep values to white, and shows whatever colour lies under transparent pixels."""
    if image.mode in ("I", "F"):
        raise ValueError("32 bits a pixel, on an unknown scale; save it with 8 or 16")
    if image.mode.startswith("I;16"):
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image
