import numpy as np
import polars as pl
import pytest

from competitions.indoor.motion import Motion


def walk(rate, yaw, bounce=2.0, compass_error=0.0):
    """Twenty seconds at two steps a second, the phone flat and turned by `yaw` from north."""
    seconds = np.arange(0, 20, 1 / rate)
    flat = np.zeros(len(seconds))
    upward = {
        "accelerometer": 9.81 + bounce * np.sin(4 * np.pi * seconds),
        "gyroscope": flat,
        "magnetic_field": flat,
        "rotation_vector": np.sin((yaw + compass_error * np.sin(seconds * np.pi / 5)) / 2),
    }
    time = (1000 * seconds).round().astype(int)
    records = {name: pl.DataFrame({"time": time, "x": flat, "y": flat, "z": z}) for name, z in upward.items()}
    return Motion.from_records(records, 0)


@pytest.mark.parametrize("rate", [50, 100])
@pytest.mark.parametrize(("yaw", "direction"), [(0, 1j), (np.pi / 2, -1), (-np.pi / 2, 1), (np.pi, -1j)])
def test_steps_and_direction_of_a_straight_walk(rate, yaw, direction):
    leg = walk(rate, yaw).summary(np.array([5.0, 15.0]))
    assert leg["steps"] == pytest.approx(20, abs=0.2)
    assert leg["dx"] + 1j * leg["dy"] == pytest.approx(direction * 20 * 0.42 * 4**0.25, rel=0.03)


def test_standing_still_goes_nowhere():
    assert walk(50, 0, bounce=0).summary(np.array([0.0, 19.0]))["length"] == 0


def test_the_gyroscope_ignores_a_wandering_compass():
    leg = walk(50, 0, compass_error=0.4).summary(np.array([5.0, 10.0]))
    assert abs(leg["dx"]) < 0.2 < 1 < abs(leg["compass_dx"])
