"""What a set of images is like, judged without labels."""

import numpy as np
from scipy import ndimage
from sklearn.ensemble import ExtraTreesClassifier

from framework.data.views import View
from framework.features.images import WHITE, border, fill_salt, unit_range

IMAGES_INSPECTED = 600
THUMBNAIL = 12


def some_images(view: View) -> np.ndarray:
    rows = np.flatnonzero(view.present)
    count = min(IMAGES_INSPECTED, 2**24 // int(np.prod(view.shape)))
    return unit_range(view.read(rows[:: max(len(rows) // count, 1)]))


def damage(images: np.ndarray) -> dict[str, bool]:
    """Whether there is salt noise, and whether a plain, light background changes shade from image to image."""
    images = images[:200]
    grey = images.mean(axis=1)
    is_speck = (images >= WHITE).all(axis=1) & (ndimage.median_filter(grey, size=(1, 3, 3)) < 0.85)
    is_isolated = ndimage.uniform_filter((grey > 0.9).astype(np.float32), size=(1, 3, 3)) < 0.25
    salt = bool((is_speck & is_isolated).mean() > 0.005)
    edges = border(fill_salt(images) if salt else images).mean(axis=1)
    shades = np.median(edges, axis=1)
    is_plain = np.quantile(np.abs(edges - shades[:, None]), 0.9) < 0.03
    return {"salt": salt, "background": bool(is_plain and shades.min() > 0.2 and shades.std() > 0.05)}


def symmetries(images: np.ndarray) -> dict[str, bool]:
    """Whether mirrored and turned copies pass for originals, so that they can serve as more training rows."""
    rows, columns = (np.linspace(0, side - 1, THUMBNAIL).round().astype(int) for side in images.shape[2:])
    blur = max(images.shape[2] // THUMBNAIL, 1) | 1
    small = ndimage.uniform_filter(images.mean(axis=1), size=(1, blur, blur))[:, rows][:, :, columns]
    is_copy = np.arange(len(small)) % 2 == 1

    def passes(copies: np.ndarray) -> bool:
        features = np.where(is_copy[:, None, None], copies, small).reshape(len(small), -1)
        forest = ExtraTreesClassifier(60, min_samples_leaf=3, bootstrap=True, oob_score=True, random_state=0)
        return bool(forest.fit(features, is_copy).oob_score_ < 0.6)

    is_square = images.shape[2] == images.shape[3]
    return {"mirror": passes(small[:, :, ::-1]), "turn": is_square and passes(np.rot90(small, axes=(1, 2)))}
