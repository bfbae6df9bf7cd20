"""A walker's motion from the phone's sensors: dead reckoning, and the two sensor datasets of the write-up.

Horizontal vectors are complex (x + iy, east and north) and times are seconds from the start of the trace.
"""

import itertools
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import ndimage, signal
from scipy.spatial.transform import Rotation

RATE = 50  # Hz; faster phones are resampled to it
SAMPLE_SECONDS = 0.1
SENSORS = ("accelerometer", "gyroscope", "magnetic_field", "rotation_vector")
SAMPLE_CHANNELS = 13

_GAIT = signal.butter(2, [0.7, 3.0], "bandpass", fs=RATE, output="sos")
_STRIDE = 0.42  # metres per fourth root of a step's swing in acceleration (Weinberg, 2002); members rescale it
_LONGEST_STEP = 0.8  # seconds
_COMPASS_WINDOW = 60 * RATE  # samples over which the compass corrects the gyroscope


@dataclass(frozen=True)
class Motion:
    """Signals at RATE. Vectors are (n, 3) in the world's frame, except `phone` (n, 9), which is as measured."""

    seconds: np.ndarray
    phone: np.ndarray
    tilt: np.ndarray  # (n, 2) how far the phone's right side and top point upwards
    acceleration: np.ndarray
    turn_rate: np.ndarray
    field: np.ndarray
    bounce: np.ndarray  # the acceleration's magnitude in the band of walking
    cadence: np.ndarray  # steps a second
    speed: np.ndarray
    compass: np.ndarray  # where the top of the phone points, in radians from the x axis
    heading: np.ndarray  # the same from the gyroscope, which steel and wiring do not disturb

    @classmethod
    def from_records(cls, records: dict[str, pl.DataFrame], start: int) -> "Motion | None":
        """None for a trace without a second of acceleration, or without rotation vectors."""
        clocks = {name: (records[name]["time"].to_numpy() - start) / 1000 for name in SENSORS}
        clock = clocks["accelerometer"]
        if not (len(clock) and len(clocks["rotation_vector"]) and clock[-1] - clock[0] > 1):
            return None
        seconds = np.arange(clock[0], clock[-1], 1 / RATE)

        def resampled(name: str) -> np.ndarray:
            if records[name].is_empty():
                return np.zeros((len(seconds), 3))
            # The nearest sample, as a rotation vector changes sign at half a turn and cannot be interpolated.
            nearest = np.interp(seconds, clocks[name], np.arange(len(clocks[name]))).round().astype(int)
            return np.stack([records[name][axis].to_numpy()[nearest] for axis in "xyz"], axis=1).astype(float)

        *measured, vector = map(resampled, SENSORS)
        scalar = np.sqrt(np.maximum(1 - (vector**2).sum(axis=1), 0))
        to_world = Rotation.from_quat(np.column_stack([vector, scalar])).as_matrix()
        acceleration, turn_rate, field = (np.einsum("nij,nj->ni", to_world, sensor) for sensor in measured)

        compass = heading = np.unwrap(np.arctan2(to_world[:, 1, 1], to_world[:, 0, 1]))
        if not records["gyroscope"].is_empty():
            turned = np.cumsum(turn_rate[:, 2]) / RATE
            heading = turned + ndimage.uniform_filter1d(compass - turned, _COMPASS_WINDOW)
        bounce = signal.sosfiltfilt(_GAIT, np.linalg.norm(acceleration, axis=1))
        cadence = _cadence(seconds, bounce)
        swing = ndimage.maximum_filter1d(bounce, RATE // 2 + 2) - ndimage.minimum_filter1d(bounce, RATE // 2 + 2)
        speed = cadence * _STRIDE * swing**0.25
        phone, tilt = np.hstack(measured), to_world[:, 2, :2]
        return cls(seconds, phone, tilt, acceleration, turn_rate, field, bounce, cadence, speed, compass, heading)

    def integral(self, values: np.ndarray, at: np.ndarray) -> np.ndarray:
        """A signal integrated from the first sample up to each of the times `at`."""
        return np.interp(at, self.seconds, np.cumsum(values)) / RATE

    def legs(self, times: np.ndarray, heading: np.ndarray) -> np.ndarray:
        """Dead reckoning: the displacement between consecutive times."""
        return np.diff(self.integral(self.speed * np.exp(1j * heading), times))

    def summary(self, times: np.ndarray) -> dict[str, np.ndarray]:
        """Aggregates for each leg between consecutive times. "Along" and "across" are relative to (dx, dy)."""
        leg, compass_leg = self.legs(times, self.heading), self.legs(times, self.compass)
        direction, duration = np.exp(1j * np.angle(leg)), np.diff(times)
        turns = np.angle(direction[1:] / direction[:-1])
        facing = np.exp(1j * np.interp(times, self.seconds, self.heading))
        columns = {
            "dx": leg.real,
            "dy": leg.imag,
            "compass_dx": compass_leg.real,
            "compass_dy": compass_leg.imag,
            "east": direction.real,
            "north": direction.imag,
            "length": np.abs(leg),
            "length_before": np.append(0, np.abs(leg[:-1])),
            "length_after": np.append(np.abs(leg[1:]), 0),
            "duration": duration,
            "steps": np.diff(self.integral(self.cadence, times)),
            "walked": np.diff(self.integral(self.speed, times)),
            "turn_before": np.append(0, turns),
            "turn_after": np.append(turns, 0),
            "sharpness_before": np.append(0, np.abs(turns)),
            "sharpness_after": np.append(np.abs(turns), 0),
            "facing_at_start": np.angle(facing[:-1] / direction),
            "facing_at_end": np.angle(facing[1:] / direction),
        }
        # A waypoint is marked a little early or late, and the compass has its own opinion.
        inner = np.isin(np.arange(len(times)), [0, len(times) - 1], invert=True)
        variants = {f"shift_{shift}": self.legs(times + shift * inner, self.heading) for shift in (-1, -0.5, 0.5, 1)}
        for name, variant in {"compass": compass_leg, **variants}.items():
            change = (variant - leg) / direction
            columns[f"{name}_along"], columns[f"{name}_across"] = change.real, change.imag
        for name, values in self._gait().items():
            columns[name] = np.diff(self.integral(values, times)) / np.maximum(duration, 1 / RATE)
            columns[f"path_{name}"] = np.full(len(leg), values.mean())
        return columns

    def samples(self, times: np.ndarray) -> list[np.ndarray]:
        """(steps, SAMPLE_CHANNELS) for each leg, every 100 ms and near unit scale.

        The channels are the three sensors, the heading's cosine and sine, and the dead reckoning since the leg began.
        """
        sensors = ndimage.uniform_filter1d(self.phone, round(SAMPLE_SECONDS * RATE), axis=0)
        sensors = (sensors - [0, 0, 9.81, 0, 0, 0, 0, 0, 0]) / np.repeat([3, 1, 40], 3)
        facing = np.exp(1j * self.heading)
        track = np.cumsum(self.speed * facing) / RATE
        legs = []
        for start, end in itertools.pairwise(times):
            clock = np.append(np.arange(start, end, SAMPLE_SECONDS), end)
            rows = np.searchsorted(self.seconds, clock).clip(max=len(self.seconds) - 1)
            moved = (track[rows] - track[rows[0]]) / 2
            channels = [sensors[rows], facing[rows].real, facing[rows].imag, moved.real, moved.imag]
            legs.append(np.column_stack(channels).astype(np.float32))
        return legs

    def _gait(self) -> dict[str, np.ndarray]:
        """Signals that tell the stride, and how far the phone points off the line of walking."""
        surge = (self.acceleration[:, 0] + 1j * self.acceleration[:, 1]) * np.exp(-1j * self.heading)
        forward, sideways = signal.sosfiltfilt(_GAIT, [surge.real, surge.imag])
        analytic = signal.hilbert(self.bounce)
        return {
            "bounce": np.abs(analytic),
            "cadence": self.cadence,
            "speed": self.speed,
            "forward_power": forward**2,
            "sideways_power": sideways**2,
            "skew": forward * sideways,
            "forward_in_phase": forward * analytic.real,
            "sideways_in_phase": sideways * analytic.real,
            "forward_lagging": forward * analytic.imag,
            "sideways_lagging": sideways * analytic.imag,
            "turning": self.turn_rate[:, 2],
            "weaving": np.abs(self.turn_rate[:, 2]),
            "rocking": np.hypot(self.turn_rate[:, 0], self.turn_rate[:, 1]),
            "roll": self.tilt[:, 0],
            "pitch": self.tilt[:, 1],
            "field_horizontal": np.hypot(self.field[:, 0], self.field[:, 1]),
            "field_vertical": self.field[:, 2],
        }


def _cadence(seconds: np.ndarray, bounce: np.ndarray) -> np.ndarray:
    """Steps a second. Each peak of the bounce is a step, spread over the time that it took."""
    peaks = seconds[signal.find_peaks(bounce, height=0.4, prominence=0.8, distance=round(0.28 * RATE))[0]]
    if not len(peaks):
        return np.zeros(len(seconds))
    periods = np.diff(peaks, prepend=peaks[0] - 0.55).clip(max=_LONGEST_STEP)
    knots = np.column_stack([peaks - periods + 1e-3, peaks]).ravel() + 0.15  # the foot lands after the peak
    counts = (np.arange(len(knots)) + 1) // 2
    return np.gradient(np.interp(seconds, knots, counts)) * RATE
