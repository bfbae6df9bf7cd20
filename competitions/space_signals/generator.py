"""Generated data in the task's format, following the write-up's description of the real data."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage

from competitions.space_signals.competition import TEST_FILE, TRAIN_FILE

SIDE = 40
MODULATION_STEPS = 128
CLASS_SHARES = np.array([700, 500, 300, 150]) / 1650
SPADE, HEART, CLUB, DIAMOND = range(4)
INK = np.array([[20, 20, 20], [215, 30, 35]] * 2)
FREQUENCIES = ((3.0, 0.3), (7.5, 0.8), (4.0, 0.3), (9.5, 0.8))  # cycles per signal: mean and spread


def generate(folder: Path, train_rows: int = 1650, test_rows: int = 660, seed: int = 0) -> None:
    """Write the two CSV files."""
    rng = np.random.default_rng(seed)
    _table(train_rows, rng).to_csv(folder / TRAIN_FILE, index=False)
    _table(test_rows, rng).drop(columns="label").to_csv(folder / TEST_FILE, index=False)


def _table(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    labels = rng.permutation(np.searchsorted(CLASS_SHARES.cumsum(), (np.arange(rows) + 0.5) / rows)).tolist()
    images = pd.DataFrame(np.stack([_image(label, rng).ravel() for label in labels])).add_prefix("primary_")
    signals = pd.DataFrame(np.stack([_modulation(label, rng) for label in labels])).add_prefix("modulation_")
    return pd.concat([images, signals, pd.Series(labels, name="label")], axis=1)


def _suit(label: int, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Which points lie inside the symbol, which spans about -1 to 1 with y upwards."""

    def disc(centre_x: float, centre_y: float, radius: float) -> np.ndarray:
        return np.hypot(np.abs(x) - centre_x, y - centre_y) < radius

    stem = (y > -1.05) & (np.abs(x) < -0.3 * y)
    if label == DIAMOND:
        return np.abs(x) / 0.7 + np.abs(y) < 1
    if label == CLUB:
        return disc(0, 0.52, 0.42) | disc(0.5, -0.15, 0.42) | disc(0, 0, 0.25) | stem
    if label == HEART:
        return disc(0.43, 0.4, 0.5) | ((y < 0.2) & (np.abs(x) < 0.74 * (y + 1)))
    return disc(0.38, -0.2, 0.42) | ((y > -0.05) & (np.abs(x) < 0.74 * (1 - y))) | stem


def _image(label: int, rng: np.random.Generator) -> np.ndarray:
    """(height, width, 3) whole numbers from 1 to 255."""
    down, across = np.mgrid[:SIDE, :SIDE] - SIDE / 2 + rng.uniform(-4, 4, (2, 1, 1))
    points = (across - 1j * down) * np.exp(2j * np.pi * rng.random()) / rng.uniform(6.5, 14)
    cover = ndimage.gaussian_filter(_suit(label, points.real, points.imag).astype(float), rng.uniform(0.4, 2.2))
    image = (255 + cover[..., None] * (INK[label] - 255)) * rng.choice([1, rng.uniform(0.45, 1)])
    image[rng.random((SIDE, SIDE)) < rng.choice([0, rng.uniform(0.05, 0.3)])] = 255
    return image.round().clip(1, 255).astype(np.uint8)


def _modulation(label: int, rng: np.random.Generator) -> np.ndarray:
    cycles = rng.normal(*FREQUENCIES[label]) * np.arange(MODULATION_STEPS) / MODULATION_STEPS
    return (np.sin(2 * np.pi * (cycles + rng.random())) + rng.normal(0, 0.9, MODULATION_STEPS)).round(4)
