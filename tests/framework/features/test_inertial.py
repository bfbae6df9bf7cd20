import numpy as np
import pytest
from scipy.signal import periodogram
from scipy.spatial.transform import Rotation

from framework.features import inertial

OFFSETS = np.array([0, 7, 7, 8, 30])


@pytest.fixture(params=range(3))
def rotations(request, monkeypatch):
    monkeypatch.setattr(inertial, "BLOCK_STEPS", 4 + 20 * request.param)
    return Rotation.random(30, np.random.default_rng(request.param))


def with_sign_jumps(rotations):
    signs = np.random.default_rng(0).choice([-1, 1], (len(rotations), 1))
    return rotations.as_quat(scalar_first=True) * signs


def test_matrices_and_6d_agree_with_scipy(rotations):
    matrices = inertial.rotation_matrices(inertial.unit_quaternions(3 * with_sign_jumps(rotations)))
    np.testing.assert_allclose(matrices, rotations.as_matrix(), atol=1e-12)
    np.testing.assert_allclose(inertial.rotation_6d(matrices)[:, 0::2], rotations.apply([1, 0, 0]), atol=1e-12)
    np.testing.assert_allclose(inertial.rotation_6d(matrices)[:, 1::2], rotations.apply([0, 1, 0]), atol=1e-12)


def test_a_sensor_at_rest_has_no_linear_acceleration(rotations):
    felt = rotations.inv().apply([0, 0, 9.81])
    np.testing.assert_allclose(inertial.linear_acceleration(felt, rotations.as_matrix()), 0, atol=1e-12)


def test_angular_velocity_agrees_with_scipy_and_stops_at_sequence_ends(rotations):
    expected = np.vstack([(rotations[:-1].inv() * rotations[1:]).as_rotvec(), np.zeros(3)])
    expected[[6, 7]] = 0
    velocity = inertial.angular_velocity(with_sign_jumps(rotations), OFFSETS, rate_hz=10)
    np.testing.assert_allclose(velocity, 10 * expected, atol=1e-9)
    np.testing.assert_allclose(
        inertial.angular_distance(velocity, 10)[:, 0], np.linalg.norm(expected, axis=1), atol=1e-9
    )


def test_a_steady_spin_is_measured_about_the_sensors_own_axis():
    spin = Rotation.from_euler("x", 70, degrees=True) * Rotation.from_rotvec(np.outer(np.arange(50) / 20, [0, 3, 0]))
    velocity = inertial.angular_velocity(spin.as_quat(canonical=True, scalar_first=True), np.array([0, 50]), 20)
    np.testing.assert_allclose(velocity[:-1], [[0, 3, 0]] * 49, atol=1e-9)


@pytest.mark.parametrize("dead", [0.0, np.nan])
def test_a_dead_reading_is_missing_in_what_depends_on_it(rotations, dead):
    quaternions = with_sign_jumps(rotations)
    quaternions[12] = dead
    velocity = inertial.angular_velocity(inertial.unit_quaternions(quaternions), OFFSETS, 10)
    assert np.flatnonzero(np.isnan(velocity).any(axis=1)).tolist() == [11, 12]


def test_jerk_and_direction_change_in_closed_form():
    vectors = np.array([[1.0, 0], [2, 0], [0, 3], [0, -1], [0, 0], [5, 5]])
    offsets = np.array([0, 5, 6])
    np.testing.assert_allclose(inertial.jerk(vectors, offsets, 10)[:, 0], [10, -20, 0, 0, 0, 0])
    np.testing.assert_allclose(inertial.direction_change(vectors, offsets)[:, 0], [0, 1, 2, 0, 0, 0], atol=1e-12)


def test_band_power_agrees_with_a_periodogram_and_ignores_other_sequences():
    signal = np.random.default_rng(0).normal(5, 1, (30, 2))
    power = inertial.band_power(signal, OFFSETS, 10, [0, 1, 2.5, 5])
    hertz, density = periodogram(signal[10:26, 1], 10, "hann")
    expected = [density[(hertz > low) & (hertz <= high)].sum() * hertz[1] for low, high in [(0, 1), (1, 2.5), (2.5, 5)]]
    np.testing.assert_allclose(power[18, 3:], expected)
    np.testing.assert_allclose(power[8:], inertial.band_power(signal[8:], np.array([0, 22]), 10, [0, 1, 2.5, 5]))


def test_a_band_above_nyquist_is_refused():
    with pytest.raises(ValueError, match="up to 5 Hz"):
        inertial.band_power(np.zeros((30, 1)), OFFSETS, 10, [0, 5, 10])
