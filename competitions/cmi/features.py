"""From the sensors' readings to the channels that the networks read."""

import numpy as np

from competitions.cmi.schema import FARTHEST, GRID, RATE_HZ, SENSORS
from framework.features import inertial

# The 7th place's highest band, 5 to 10 Hz, lies above the Nyquist frequency of a 10 Hz recording.
BAND_EDGES_HZ = [0, 1, 2.5, 5]
FAULTY_BELOW_CELSIUS = 20


def imu_channels(acc: np.ndarray, rot: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(steps, 36). The first 15 are the 2nd place's; channels 3 to 20 are NaN where the rotation is missing."""
    rot = inertial.unit_quaternions(rot)
    matrices = inertial.rotation_matrices(rot)
    velocity = inertial.angular_velocity(rot, offsets, RATE_HZ)
    linear = inertial.linear_acceleration(acc, matrices)
    jerk = inertial.jerk(acc, offsets, RATE_HZ)
    channels = [
        acc,  # 0
        inertial.rotation_6d(matrices),  # 3
        velocity,  # 9
        linear,  # 12
        rot,  # 15
        inertial.angular_distance(velocity, RATE_HZ),  # 19
        inertial.magnitude(linear),  # 20
        inertial.magnitude(acc),  # 21
        jerk,  # 22
        inertial.magnitude(jerk),  # 25
        np.log(inertial.band_power(acc, offsets, RATE_HZ, BAND_EDGES_HZ) + 1e-3),  # 26
        inertial.direction_change(acc, offsets),  # 35
    ]
    return np.concatenate(channels, axis=1, dtype=np.float32)


def temperatures(thm: np.ndarray) -> np.ndarray:
    return np.where(thm >= FAULTY_BELOW_CELSIUS, thm, np.nan)


def closeness(tof: np.ndarray) -> np.ndarray:
    """Bytes from 255, touching, to 1, farthest. No echo and a dead sensor are 0: nothing is near."""
    return np.where(tof >= 0, FARTHEST + 1 - np.minimum(tof, FARTHEST), 0).astype(np.uint8)


def _neighbouring_pixels() -> np.ndarray:
    one, two, three, four, five = np.arange(SENSORS * GRID * GRID).reshape(SENSORS, GRID, GRID)
    return np.array([two, one, three.T, five.T, four]).ravel()


# The 7th place's order of sensors, 2 1 3 5 4, with the two sideways grids transposed so that all rows run one way.
NEIGHBOURING_PIXELS = _neighbouring_pixels()
