"""What the device records of a performance."""

import numpy as np
from scipy.spatial.transform import Rotation

from competitions.cmi.generator.gestures import BODY
from competitions.cmi.generator.motion import Performance
from competitions.cmi.schema import FARTHEST, GRID, NO_ECHO, RATE_HZ, SENSORS

GRAVITY = 9.81
RANGE_METRES = 0.6
ROOM_CELSIUS, SKIN_CELSIUS = 24.0, 33.0


def _rays() -> np.ndarray:
    """(320, 3) unit directions of the pixels in the sensor's frame, whose y axis runs along the forearm.

    Sensor 1 faces out of the device; 2, 3, 4 and 5 lean towards +y, +x, -y and -x. Grids 3 and 5 are mounted sideways.
    """
    rows, columns = np.meshgrid(*[np.linspace(-0.8, 0.8, GRID)] * 2, indexing="ij")
    upright = np.stack([columns, -rows, np.ones_like(rows)], axis=-1).reshape(-1, 3)
    sideways = np.stack([rows, columns, np.ones_like(rows)], axis=-1).reshape(-1, 3)
    leans = Rotation.from_rotvec([(0, 0, 0), (-100, 0, 0), (0, 100, 0), (100, 0, 0), (0, -100, 0)], degrees=True)
    grids = [upright, upright, sideways, upright, sideways]
    rays = np.concatenate([grid @ lean.T for lean, grid in zip(leans.as_matrix(), grids, strict=True)])
    return (rays / np.linalg.norm(rays, axis=1, keepdims=True)).astype(np.float32)


RAYS = _rays()


def record(performance: Performance) -> np.ndarray:
    """(steps, 332) noiseless readings, in the order of the files' sensor columns."""
    positions, rotations = performance.positions, performance.rotations
    acceleration = np.pad(np.diff(positions, 2, axis=0), ((1, 1), (0, 0)), mode="edge") * RATE_HZ**2
    acc = np.einsum("tij,ti->tj", rotations, acceleration + np.array([0, 0, GRAVITY]))
    rot = Rotation.from_matrix(rotations).as_quat(canonical=True, scalar_first=True)
    metres = _distances(performance)
    nearness = np.clip(1 - metres / RANGE_METRES, 0, 1).reshape(len(metres), SENSORS, -1).mean(axis=2)
    thm = ROOM_CELSIUS + (SKIN_CELSIUS - ROOM_CELSIUS) * nearness
    tof = np.where(metres < RANGE_METRES, metres * (FARTHEST / RANGE_METRES), NO_ECHO)
    return np.concatenate([acc, rot, thm, tof], axis=1, dtype=np.float32)


def add_noise(readings: np.ndarray, warmth: float, rng: np.random.Generator) -> np.ndarray:
    """The readings as a real device rounds and disturbs them, in a room `warmth` degrees above the usual."""
    acc, rot, thm, tof = np.split(readings, [3, 7, 12], axis=1)
    acc = np.round((acc + rng.normal(0, 0.08, acc.shape) + rng.normal(0, 0.08, 3)) * 256) / 256
    rot = np.round(rot * 2**14) / 2**14
    thm = thm + warmth + rng.normal(0, 0.3, SENSORS) + rng.normal(0, 0.1, thm.shape)
    luck = rng.random(tof.shape, dtype=np.float32)
    measured = np.clip(np.round(tof * rng.normal(1, 0.04) + 8 * (luck - 0.5)), 0, FARTHEST)
    tof = np.where((tof == NO_ECHO) | (luck < 0.03), NO_ECHO, measured)
    return np.concatenate([acc, rot, thm, tof], axis=1, dtype=np.float32)


def _distances(performance: Performance) -> np.ndarray:
    """(steps, 320) metres along each ray to the nearest sphere of the body, or infinity."""
    nearest = np.full((len(performance.positions), len(RAYS)), np.inf, dtype=np.float32)
    for centre, (_, radius) in zip(performance.body, BODY, strict=True):
        seen_at = np.einsum("tij,ti->tj", performance.rotations, centre - performance.positions).astype(np.float32)
        along = seen_at @ RAYS.T
        depth = along**2 - (seen_at**2).sum(axis=1, keepdims=True) + radius**2
        entry = np.maximum(along - np.sqrt(np.maximum(depth, 0)), 0)
        nearest = np.minimum(nearest, np.where((depth > 0) & (along > 0), entry, np.inf))
    return nearest
