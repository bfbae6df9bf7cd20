"""Sound files of any length and sample rate, one per row."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import soundfile
from scipy import fft, signal

from framework.data.adapters.base import Source
from framework.data.adapters.files import FilePerRow
from framework.data.media import SOUND_SUFFIXES
from framework.data.views import SequenceView, View
from framework.errors import MedalkitError

FILES_PER_CHUNK = 64
SILENCE = 1e-8


@dataclass(kw_only=True)
class AudioFiles(FilePerRow):
    """Each file as a sequence of log-mel frames (steps, mels), from the mean of its channels at `rate` Hz.

    Frames are `window_ms` long and `hop_ms` apart. Only the first `max_seconds` of a file are read.
    """

    rate: int = 16000
    mels: int = 64
    window_ms: float = 32.0
    hop_ms: float = 10.0
    max_seconds: float = 30.0
    suffixes = SOUND_SUFFIXES

    def read(self, source: Source) -> View:
        paths, lengths = self.paths(source), [0]

        def spectrograms() -> Iterator[np.ndarray]:
            with ThreadPoolExecutor() as pool:
                for start in range(0, len(paths), FILES_PER_CHUNK):
                    for frames in pool.map(self.spectrogram, paths[start : start + FILES_PER_CHUNK]):
                        lengths.append(len(frames))
                        yield frames

        values = source.cache.collect(spectrograms())
        return SequenceView(values, np.cumsum(lengths), absent=np.array([not path for path in paths]))

    def spectrogram(self, path: Path | None) -> np.ndarray:
        """(steps, mels); a file shorter than a frame is padded with silence."""
        window, hop = len(self._window), round(self.rate * self.hop_ms / 1000)
        samples = np.zeros(0, dtype=np.float32) if path is None else self._samples(path)
        samples = np.pad(samples, (0, max(window - len(samples), 0)))
        frames = np.lib.stride_tricks.sliding_window_view(samples, window)[::hop]
        power = np.abs(fft.rfft(frames * self._window)) ** 2
        return np.log(power @ self._filters + SILENCE).astype(np.float32)

    def _samples(self, path: Path) -> np.ndarray:
        try:
            with soundfile.SoundFile(path) as file:
                samples = file.read(round(self.max_seconds * file.samplerate), "float32", always_2d=True).mean(axis=1)
                rate = file.samplerate
        except soundfile.SoundFileError as error:
            raise MedalkitError(f"{path} is not readable sound ({error}). Save it as WAV, FLAC, Ogg or MP3.") from error
        if not np.isfinite(samples).all():
            raise MedalkitError(f"{path} has samples that are NaN or infinite. Replace it, or remove its row.")
        return signal.resample_poly(samples, self.rate, rate).astype(np.float32) if len(samples) else samples

    @cached_property
    def _window(self) -> np.ndarray:
        return signal.get_window("hann", round(self.rate * self.window_ms / 1000)).astype(np.float32)

    @cached_property
    def _filters(self) -> np.ndarray:
        """(frequencies, mels) triangles, evenly spaced on the HTK mel scale."""
        corners = 700 * (np.geomspace(1, 1 + self.rate / 2 / 700, self.mels + 2) - 1)
        hertz = fft.rfftfreq(len(self._window), 1 / self.rate)
        triangles = [np.interp(hertz, corners[band : band + 3], [0, 1, 0]) for band in range(self.mels)]
        return np.column_stack(triangles).astype(np.float32)
