"""Inertial features beside a row-by-row loop over SciPy rotations: python benchmarks/cmi_inertial.py [STEPS...]"""

import sys
import time
from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from framework.features import inertial

RATE_HZ = 10


def row_by_row(acc, quaternions, offsets):
    features = np.zeros((len(acc), 12))
    for start, stop in pairwise(offsets):
        rotations = [Rotation.from_quat(row, scalar_first=True) for row in quaternions[start:stop]]
        for step, rotation in enumerate(rotations, start):
            features[step, :6] = rotation.as_matrix()[:, :2].ravel()
            features[step, 9:] = acc[step] - rotation.apply([0, 0, inertial.GRAVITY], inverse=True)
        for step, (now, following) in enumerate(pairwise(rotations), start):
            features[step, 6:9] = RATE_HZ * (now.inv() * following).as_rotvec()
    return features


def all_at_once(acc, quaternions, offsets):
    quaternions = inertial.unit_quaternions(quaternions)
    matrices = inertial.rotation_matrices(quaternions)
    velocity = inertial.angular_velocity(quaternions, offsets, RATE_HZ)
    return np.hstack([inertial.rotation_6d(matrices), velocity, inertial.linear_acceleration(acc, matrices)])


def timed(function, *inputs):
    start = time.perf_counter()
    return function(*inputs), time.perf_counter() - start


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for steps in map(int, sys.argv[1:] or [70, 7_000, 575_000]):
        inputs = rng.normal(size=(steps, 3)), rng.normal(size=(steps, 4)), np.r_[0:steps:70, steps]
        for function in (row_by_row, all_at_once):
            function(inputs[0][:5], inputs[1][:5], np.array([0, 5]))
        (expected, slow), (found, fast) = timed(row_by_row, *inputs), timed(all_at_once, *inputs)
        again = timed(all_at_once, *inputs)[1]  # the first call also pays for fresh memory
        print(
            f"{steps:>7,} steps: loop {slow:.4f} s, medalkit {fast:.5f} s, {slow / fast:.0f}x, "
            f"and {slow / again:.0f}x when repeated; largest difference {np.abs(found - expected).max():.1e}"
        )
