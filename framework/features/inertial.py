"""Features of an accelerometer and an orientation sensor, for all of a data set's steps at once.

Arrays hold the steps of every sequence end to end, and `offsets` (sequences + 1,) says where each sequence starts.
Quaternions are (steps, 4), scalar first, and map the sensor's frame to a world whose z axis is up.
A missing reading is NaN, and so is everything that is computed from it.
"""

from collections.abc import Callable, Sequence

import numpy as np

GRAVITY = 9.81
BLOCK_STEPS = 4096


def unit_quaternions(quaternions: np.ndarray) -> np.ndarray:
    """Normalised copies. An all-zero quaternion, which some devices write for a dead sensor, is missing."""
    norms = np.sqrt(np.einsum("ij,ij->i", quaternions, quaternions))
    return quaternions / np.where(norms > 0, norms, np.nan)[:, None]


def rotation_matrices(quaternions: np.ndarray) -> np.ndarray:
    """(steps, 3, 3) from unit quaternions."""
    return _in_blocks(_matrices, (3, 3), quaternions)


def _matrices(quaternions: np.ndarray) -> np.ndarray:
    w, x, y, z = np.ascontiguousarray(quaternions.T)
    halves = [
        [0.5 - y * y - z * z, x * y - w * z, x * z + w * y],
        [x * y + w * z, 0.5 - x * x - z * z, y * z - w * x],
        [x * z - w * y, y * z + w * x, 0.5 - x * x - y * y],
    ]
    return 2 * np.moveaxis(np.array(halves), 2, 0)


def multiply(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The Hamilton product, (..., 4): the rotation `right`, then `left`."""
    a, b, c, d = np.moveaxis(left, -1, 0)
    w, x, y, z = np.moveaxis(right, -1, 0)
    parts = [
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    ]
    return np.stack(parts, axis=-1)


def rotation_6d(matrices: np.ndarray) -> np.ndarray:
    """(steps, 6): R00, R01, R10, R11, R20, R21. Unlike a quaternion it never jumps (Zhou et al., 2019)."""
    return matrices[:, :, :2].reshape(len(matrices), 6)


def linear_acceleration(acceleration: np.ndarray, matrices: np.ndarray, gravity: float = GRAVITY) -> np.ndarray:
    """(steps, 3) in the sensor's frame, without gravity."""
    return _in_blocks(lambda felt, up: felt - gravity * up, (3,), acceleration, matrices[:, 2])


def angular_velocity(quaternions: np.ndarray, offsets: np.ndarray, rate_hz: float) -> np.ndarray:
    """(steps, 3) radians a second about the sensor's axes, from each step to the next; 0 at a sequence's last."""
    turns = _in_blocks(_rotation_vectors, (3,), quaternions, _following(quaternions, offsets))
    return np.multiply(turns, rate_hz, out=turns)


def _rotation_vectors(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    turn = multiply(before * np.array([1, -1, -1, -1], dtype=before.dtype), after)
    sine = magnitude(turn[:, 1:])
    # q and -q are one rotation: taking the short way round makes the files' sign jumps harmless.
    angle = np.copysign(2 * np.arctan2(sine, np.abs(turn[:, :1])), turn[:, :1])
    return turn[:, 1:] * (angle / np.where(sine > 0, sine, 1))


def angular_distance(velocity: np.ndarray, rate_hz: float) -> np.ndarray:
    """(steps, 1) radians turned from each step to the next, given the angular velocity."""
    return magnitude(velocity) / rate_hz


def jerk(acceleration: np.ndarray, offsets: np.ndarray, rate_hz: float) -> np.ndarray:
    """(steps, channels) change per second from each step to the next; 0 at a sequence's last."""
    return (_following(acceleration, offsets) - acceleration) * rate_hz


def direction_change(vectors: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(steps, 1) one minus the cosine between each vector and the next: 0 if it holds or is null, 2 if it reverses."""
    following = _following(vectors, offsets)
    lengths = magnitude(vectors) * magnitude(following)
    return (lengths - np.einsum("ij,ij->i", vectors, following)[:, None]) / np.where(lengths > 0, lengths, 1)


def band_power(
    signal: np.ndarray, offsets: np.ndarray, rate_hz: float, edges_hz: Sequence[float], window: int = 16
) -> np.ndarray:
    """(steps, channels * bands) mean square within each band (low, high], in a Hann window about every step.

    The window's mean is removed first, and a sequence's ends are repeated to fill it.
    """
    frequencies = np.fft.rfftfreq(window, 1 / rate_hz)
    in_band = (frequencies[:, None] > edges_hz[:-1]) & (frequencies[:, None] <= edges_hz[1:])
    if not in_band.any(axis=0).all():
        raise ValueError(
            f"A band between {list(edges_hz)} Hz is empty: {window} steps at {rate_hz} Hz resolve multiples of "
            f"{frequencies[1]:g} Hz up to {frequencies[-1]:g} Hz. Move the edges, or lengthen the window."
        )
    taper = np.hanning(window + 1)[:-1]
    spectrum = np.fft.rfft((np.eye(window) - 1 / window) * taper)
    basis = np.concatenate([spectrum.real, spectrum.imag], axis=1).astype(signal.dtype)
    both_sides = np.where(2 * frequencies < rate_hz, 2, 1) / (window * (taper**2).sum())
    weights = np.tile(in_band * both_sides[:, None], (2, 1)).astype(signal.dtype)

    lengths = np.diff(offsets)
    first, last = np.repeat(offsets[:-1], lengths)[:, None], np.repeat(offsets[1:] - 1, lengths)[:, None]
    around = np.clip(np.arange(len(signal))[:, None] + np.arange(window) - window // 2, first, last)
    return np.concatenate([(channel[around] @ basis) ** 2 @ weights for channel in signal.T], axis=1)


def magnitude(vectors: np.ndarray) -> np.ndarray:
    """(steps, 1) Euclidean lengths."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]


def _in_blocks(function: Callable[..., np.ndarray], shape: tuple[int, ...], *arrays: np.ndarray) -> np.ndarray:
    """Apply a function of single steps to a few at a time, so that its many temporaries stay in the CPU's cache."""
    results = np.empty((len(arrays[0]), *shape), dtype=np.result_type(arrays[0], np.float32))
    for start in range(0, len(results), BLOCK_STEPS):
        block = slice(start, start + BLOCK_STEPS)
        results[block] = function(*(array[block] for array in arrays))
    return results


def _following(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Each step's successor within its sequence; the last step succeeds itself."""
    following = np.roll(values, -1, axis=0)
    last = offsets[1:][np.diff(offsets) > 0] - 1
    following[last] = values[last]
    return following
