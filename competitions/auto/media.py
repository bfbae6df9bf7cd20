"""Finds the image or sound file of each row, and the settings to read them with."""

from collections import defaultdict
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
import soundfile
from PIL import Image

from framework.components import TARGET
from framework.data.media import SOUND_SUFFIXES, media_files
from framework.errors import MedalkitError

NAMES_TRIED = 200
FILES_INSPECTED = 24
MOST_IMAGE_BYTES = 2 * 2**30
IMAGE_SIDES = (224, 160, 128, 96, 64, 32)


class MediaFiles:
    """The image and sound files below a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.by_name: dict[str, list[str]] = defaultdict(list)  # with and without the suffix -> relative paths
        for path in media_files(folder):
            name = path.rpartition("/")[2]
            for key in (name, name.rpartition(".")[0]):
                self.by_name[key].append(path)

    def view(self, train: pd.Series, test: pd.Series, is_id: bool) -> dict[str, Any] | None:
        """An adapter's config, if these cells name a file for most rows."""
        if not self.by_name or train.nunique() <= len(train) / 2 or not (found := self._pattern(train, "train")):
            return None
        (pattern, paths), column = found, train.name
        if not (in_test := self._pattern(test, "test")):
            if not is_id and train.str.isdecimal().all():
                return None  # numbers that happen to name some files
            raise MedalkitError(
                f"The column {column!r} names the training files ({pattern}), but no file below {self.folder} is "
                f"named like the test's {test.iloc[0]!r}. Add the test's files, or set planner.ignore=[{column}]."
            )
        is_sound = paths[0].lower().endswith(SOUND_SUFFIXES)
        view: dict[str, Any] = {TARGET: "audio_files" if is_sound else "image_files", "pattern": pattern}
        view |= {} if in_test[0] == pattern else {"test_pattern": in_test[0]}
        headers = [_header(self.folder / path, is_sound) for path in paths[:: max(len(paths) // FILES_INSPECTED, 1)]]
        first, second = np.array(headers).T
        return view | (
            _sound_settings(first, second) if is_sound else _image_settings(first, second, len(train) + len(test))
        )

    def _pattern(self, cells: pd.Series, side: str) -> tuple[str, list[str]] | None:
        """The pattern that finds files for most cells, and some of them. A tie goes to a folder named `side`."""
        values = [value for value in cells.iloc[:: max(len(cells) // NAMES_TRIED, 1)] if value]
        found: dict[tuple[str, bool], list[tuple[str, str]]] = defaultdict(list)  # folder, is sound -> (ending, path)
        for value in values:
            for path in self.by_name.get(value.rpartition("/")[2], ()):
                suffix = "." + path.rpartition(".")[2]
                ending = "" if value.endswith(suffix) else suffix
                if path.endswith(cell := value.removeprefix("./") + ending):
                    found[path.removesuffix(cell), suffix.lower() in SOUND_SUFFIXES].append((ending, path))
        best = max(found, key=lambda key: (len(found[key]), side in key[0].lower()), default=None)
        if best is None or len(found[best]) <= len(values) / 2:
            return None
        endings, paths = zip(*found[best], strict=True)
        return f"{best[0]}{{{cells.name}}}{mode(endings)}", list(paths)


def _header(path: Path, is_sound: bool) -> tuple[float, float]:
    """A sound's rate and seconds, or an image's longer side and whether it has colour."""
    try:
        if is_sound:
            return (info := soundfile.info(path)).samplerate, info.duration
        with Image.open(path) as image:
            return max(image.size), Image.getmodebase(image.mode) != "L"
    except (OSError, soundfile.SoundFileError, Image.DecompressionBombError) as error:
        raise MedalkitError(f"{path} cannot be read ({error}). Replace it, or remove its row.") from error


def _sound_settings(rates: np.ndarray, seconds: np.ndarray) -> dict[str, int]:
    hop = 10 if np.median(seconds) < 2 else 20 if np.median(seconds) < 10 else 40
    rate = int(min(np.median(rates), 22050))
    return {"rate": rate, "mels": 40 if rate < 16000 else 64, "hop_ms": hop, "window_ms": max(32, hop)}


def _image_settings(sides: np.ndarray, has_colour: np.ndarray, rows: int) -> dict[str, int]:
    channels = 3 if has_colour.any() else 1
    affordable = [side for side in IMAGE_SIDES if rows * channels * side**2 <= MOST_IMAGE_BYTES]
    return {"size": int(min(np.median(sides), max(affordable, default=32))), "channels": channels}
