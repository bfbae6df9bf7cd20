"""An image file's values as they were stored, and what a set of such files says about its scale and its bands."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from framework.errors import MedalkitError

VALUES_PER_FILE = 10_000
OUTLYING_SHARE = 0.001  # at each end of the range
NO_DATA = 1e30  # float files mark a gap with the type's largest number
TIFF_BITS, TIFF_PLANES, TIFF_EXTRA_SAMPLES = 258, 284, 338
OTHER_BYTE = {";16B": ";16L", ";16L": ";16B", ";16N": ";16B" if sys.byteorder == "little" else ";16L"}


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError as error:
        raise MedalkitError(f"{path} is too large. {error} Shrink it, or cut it into tiles.") from error
    except (OSError, SyntaxError, ValueError) as error:  # Pillow's decoders raise all three
        raise MedalkitError(f"{path} is not a readable image ({error}). Replace it, or remove its row.") from error


def read_bands(path: Path) -> np.ndarray:
    """(height, width, bands) in the file's own type: grey or three colours, then any other bands."""
    with decoding(path):
        if _needs_tifffile(path):
            return _tiff_bands(path)
        with Image.open(path) as file:
            if not _has_deep_colour(file):
                image = ImageOps.exif_transpose(file)
                if not _is_deep_grey(image):
                    colours = "L" if Image.getmodebase(image.mode) == "L" else "RGB"
                    image = image.convert(colours + "A" * image.has_transparency_data)
                return np.atleast_3d(np.asarray(image))
            high = np.asarray(ImageOps.exif_transpose(file))
        # Pillow keeps the high byte of 16-bit colours. Told the opposite byte order, it keeps the low one.
        with Image.open(path) as file:
            file.tile = [_with_other_byte(tile) for tile in file.tile]
            return high.astype(np.uint16) << 8 | np.asarray(ImageOps.exif_transpose(file))


def split_bands(bands: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The grey or the three colours, and the other bands."""
    colours = 3 if bands.shape[2] >= 3 else 1
    return bands[..., :colours], bands[..., colours:]


def full_scale(values: np.ndarray) -> float:
    """The value of an opaque pixel."""
    return float(np.iinfo(values.dtype).max) if values.dtype.kind in "iu" else 1.0


def side_and_colour(path: Path) -> tuple[int, bool]:
    """The longer side, and whether the image has colour."""
    with decoding(path):
        if _needs_tifffile(path):
            height, width, bands = _tiff_bands(path).shape
            return max(height, width), bands >= 3
        with Image.open(path) as image:
            return max(image.size), Image.getmodebase(image.mode) != "L"


@dataclass(frozen=True)
class Levels:
    """How a set of files is read. The defaults suit ordinary pictures.

    `span` has the values that become 0 and 1 in files of more than 8 bits. `extra_bands` counts the bands after the
    colours that hold measurements and not transparency. With `as_floats`, values are not rounded to bytes.
    """

    span: tuple[float, float] | None = None
    extra_bands: int = 0
    as_floats: bool = False

    @classmethod
    def of(cls, paths: Sequence[Path]) -> "Levels":
        samples = [_some_pixels(path) for path in paths if not _is_plain(path)]
        extra_bands = _extra_bands(samples, plain_files=len(paths) - len(samples))
        deep = [sample for sample in samples if sample.dtype != np.uint8]
        if not deep:  # the defaults would have Pillow read every file
            return cls((0.0, 255.0) if any(map(_needs_tifffile, paths)) else None, extra_bands)
        values = np.concatenate([(sample if extra_bands else split_bands(sample)[0]).ravel() for sample in deep])
        values = values[np.abs(values.astype(np.float64)) < NO_DATA]
        if 2 * len(deep) > len(paths):
            return cls(_usual_span(values), extra_bands, as_floats=True)
        # Among pictures of 8 bits, white must mean the same in the deeper ones.
        highest = float(values.max(initial=1))
        white = highest if values.dtype.kind == "f" else 2.0 ** int(highest).bit_length() - 1
        return cls((0.0, white), extra_bands)

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """As float32, mostly from 0 to 1. A gap is 0. Values beyond the span keep their order, but are drawn in."""
        low, high = (0, 255) if values.dtype == np.uint8 else self.span or (0, full_scale(values))
        wide = values.astype(np.float64)
        unit = (np.where(np.abs(wide) < NO_DATA, wide, low) - low) / (high - low)
        beyond = unit - (inside := unit.clip(0, 1))
        return (inside + np.sign(beyond) * np.log1p(10 * np.abs(beyond)) / 10).astype(np.float32)

    def describe(self) -> str:
        parts = [f"values from {self.span[0]:.6g} to {self.span[1]:.6g} become 0 to 1"] if self.span else []
        if self.extra_bands:
            parts.append(f"{self.extra_bands} more band{'s' * (self.extra_bands > 1)} kept as data, not transparency")
        return "; ".join(parts)


def _usual_span(values: np.ndarray) -> tuple[float, float]:
    """The lowest and the highest value are set aside if others remain: they are often a fill, or saturation."""
    if not len(values):
        return 0.0, 1.0
    lowest, highest = float(values.min()), float(values.max())
    inner = values[(values > lowest) & (values < highest)].astype(np.float64)
    low, high = np.quantile(inner, [OUTLYING_SHARE, 1 - OUTLYING_SHARE]).tolist() if len(inner) else (0, 0)
    if low < high:
        return low, high
    return (lowest, highest) if lowest < highest else (lowest - 1, lowest + 1)


def _extra_bands(samples: list[np.ndarray], plain_files: int) -> int:
    """Transparency is one band, in which most of what shows is wholly opaque. A measurement takes any value."""
    count, opaque, partial, hides_detail = 0, float(plain_files), 0.0, False
    for colours, others in map(split_bands, samples):
        count = max(count, others.shape[2])
        if not others.size:
            opaque += 1
            continue
        is_opaque = others == full_scale(others)
        opaque += is_opaque.mean()
        partial += ((others != 0) & ~is_opaque).mean()
        hides_detail |= bool((colours != colours[0]).any())
    is_transparency = count == 1 and (opaque > partial or not (partial or hides_detail))
    return 0 if is_transparency else count


def _some_pixels(path: Path) -> np.ndarray:
    """(pixels, 1, bands)"""
    bands = read_bands(path)
    pixels = bands.reshape(-1, 1, bands.shape[2])
    count = VALUES_PER_FILE // bands.shape[2]
    return pixels if len(pixels) <= count else pixels[np.random.default_rng(0).integers(len(pixels), size=count)]


def _is_plain(path: Path) -> bool:
    """Whether the header shows bytes of grey or colour and nothing more."""
    with decoding(path):
        if _needs_tifffile(path):
            return False
        with Image.open(path) as file:
            return not (_is_deep_grey(file) or _has_deep_colour(file) or file.has_transparency_data)


def _is_deep_grey(image: Image.Image) -> bool:
    return image.mode[0] in "IF"


def _raw_mode(tile: tuple) -> str:
    arguments = tile[3]
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def _has_deep_colour(file: ImageFile) -> bool:
    raw_mode = _raw_mode(file.tile[0]) if file.tile else ""
    return raw_mode.startswith("RGB") and raw_mode[-4:] in OTHER_BYTE


def _with_other_byte[Tile: tuple](tile: Tile) -> Tile:
    raw_mode = _raw_mode(tile)[:-4] + OTHER_BYTE[_raw_mode(tile)[-4:]]
    parts = (*tile[:3], (raw_mode, *tile[3][1:]) if isinstance(tile[3], tuple) else raw_mode)
    return tuple.__new__(type(tile), parts)  # a named tuple from Pillow 11 on


def _needs_tifffile(path: Path) -> bool:
    """Pillow knows only the layouts of pictures. It refuses other TIFFs, drops their bands, or misreads them."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return False
    try:
        with Image.open(path) as file:
            tags = getattr(file, "tag_v2", {})
            has_deep_planes = tags.get(TIFF_PLANES) == 2 and tags.get(TIFF_BITS, ())[1:2] > (8,)
            return has_deep_planes or 0 in tags.get(TIFF_EXTRA_SAMPLES, ())
    except UnidentifiedImageError:
        return True


def _tiff_bands(path: Path) -> np.ndarray:
    import tifffile

    with tifffile.TiffFile(path) as file:
        if not file.pages:
            raise ValueError("it holds no image")
        page = file.pages.first
        values = page.asarray()
    return np.moveaxis(values, page.axes.index("S"), -1) if "S" in page.axes else np.atleast_3d(values)
