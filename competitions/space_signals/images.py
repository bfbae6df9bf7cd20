"""Views of the card-suit images, which are (rows, 3, height, width) in [0, 1]."""

import numpy as np
from scipy import ndimage

from framework.data.adapters.base import Derived

WHITE = 254.5 / 255
DARK = 0.4
NEIGHBOURS = np.array([[[[1, 4, 1], [4, 0, 4], [1, 4, 1]]]], dtype=np.float32)


class RestoredSymbol(Derived):
    """The symbol as ink on a background of 0, with salt filled in from its neighbours."""

    def transform(self, values: np.ndarray) -> np.ndarray:
        filled = fill_salt(values)
        border = np.concatenate([filled[..., 0, :], filled[..., -1, :], filled[..., 0], filled[..., -1]], axis=2)
        background = np.median(border, axis=2)[..., None, None]
        return 1 - filled / background.clip(min=0.05)


def fill_salt(images: np.ndarray) -> np.ndarray:
    """Replace each white pixel by the mean of its neighbours that are not white. One with none is background."""
    is_white = (images >= WHITE).all(axis=1, keepdims=True)
    known = (~is_white).astype(np.float32)
    support = ndimage.convolve(known, NEIGHBOURS, mode="mirror")
    mean = ndimage.convolve(images * known, NEIGHBOURS, mode="mirror") / support.clip(min=1)
    return np.where(is_white & (support > 0), mean, images)


class SuitColour(Derived):
    """Two features: how much redder than green and blue the image is, and how many of its pixels are dark."""

    def transform(self, values: np.ndarray) -> np.ndarray:
        redness = (values[:, 0] - values[:, 1:].mean(axis=1)).mean(axis=(1, 2))
        return np.column_stack([redness, (values.max(axis=1) < DARK).sum(axis=(1, 2))]).astype(np.float32)


class MedianFilter(Derived):
    """The median of each 3 x 3 neighbourhood."""

    def transform(self, values: np.ndarray) -> np.ndarray:
        return ndimage.median_filter(values, size=(1, 1, 3, 3))
