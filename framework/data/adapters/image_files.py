"""Image files of any size, one per row."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image, ImageOps

from framework.data.adapters.base import Adapter, Source
from framework.data.tables import Table
from framework.data.views import ArrayView, View
from framework.errors import MedalkitError

FIELD = re.compile(r"\{([^{}]+)\}")
FILES_PER_CHUNK = 256


@dataclass(kw_only=True)
class ImageFiles(Adapter):
    """The files named by a pattern such as `images/{id}.jpg`, decoded once to (channels, size, size) bytes.

    `resize` pads with black to keep the proportions, crops the centre, or stretches. A row lacks the view if a cell in
    its pattern is empty or, when the images are `optional`, if its file is missing.
    """

    pattern: str
    size: int = 224
    channels: Literal[1, 3] = 3
    resize: Literal["pad", "crop", "stretch"] = "pad"
    optional: bool = False

    def claims(self, table: Table) -> list[str]:
        if not (columns := list(dict.fromkeys(FIELD.findall(self.pattern)))):
            raise MedalkitError(f"The pattern {self.pattern!r} names no column. Write it like 'images/{{id}}.jpg'.")
        return columns

    def files(self, source: Source) -> list[Path]:
        return [path for path in self._paths(source) if path]

    def read(self, source: Source) -> View:
        paths = self._paths(source)
        missing = [path for path in paths if path and not path.is_file()]
        if missing and (not self.optional or len(missing) == len(paths)):
            raise MedalkitError(
                f"{source.table.origin} names {len(missing):,} image files that do not exist, such as {missing[0]}. "
                "Correct the pattern or add them; set optional=true if some rows have no image."
            )
        paths = [path if path and path.is_file() else None for path in paths]
        return ArrayView(source.cache.collect(self._decode_all(paths)), absent=np.array([not path for path in paths]))

    def _paths(self, source: Source) -> list[Path | None]:
        def path(cells: dict[str, str]) -> Path:
            return source.folder / FIELD.sub(lambda match: cells[match[1]], self.pattern)

        rows = source.table.text(self.claims(source.table)).to_dict("records")
        return [path(cells) if all(cells.values()) else None for cells in rows]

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
