"""An imaginary mall: blocks of shops between corridors, its transmitters, and walks through it."""

import itertools
from dataclasses import dataclass

import numpy as np

WIDTH, HEIGHT = 70.0, 48.0
_COLUMNS, _ROWS = (4.0, 35.0, 66.0), (4.0, 24.0, 44.0)  # the corridors' centre lines
_HALF_CORRIDOR = 3.5
_STEPS_A_SECOND = 1.8
SHOPS = [
    (left + _HALF_CORRIDOR, bottom + _HALF_CORRIDOR, right - _HALF_CORRIDOR, top - _HALF_CORRIDOR)
    for left, right in itertools.pairwise(_COLUMNS)
    for bottom, top in itertools.pairwise(_ROWS)
]


@dataclass(frozen=True)
class Stroll:
    """A walk with its sensors at 50 Hz. Positions are complex, and times in ms from its start."""

    waypoints: np.ndarray
    waypoint_times: np.ndarray
    times: np.ndarray
    sensors: dict[str, np.ndarray]  # (samples, 3) by record type

    def position(self, time: np.ndarray) -> np.ndarray:
        return np.interp(time, self.waypoint_times, self.waypoints)


class Mall:
    def __init__(self, floors: int, random: np.random.Generator) -> None:
        self.random = random
        self.marks = [self._marks() for _ in range(floors)]
        self.transmitters = random.uniform(0, WIDTH, 30 * floors) + 1j * random.uniform(0, HEIGHT, 30 * floors)
        self.transmitter_floors = np.arange(30 * floors) % floors
        self.ripples = random.normal(0, 0.25, (30 * floors, 2)) @ [1, 1j]

    def _marks(self) -> np.ndarray:
        """The spots where surveyors mark waypoints."""
        along_rows = [x + 1j * y for y in _ROWS for x in np.linspace(_COLUMNS[0], _COLUMNS[-1], 9)]
        along_columns = [x + 1j * y for x in _COLUMNS for y in np.linspace(_ROWS[0], _ROWS[-1], 7)]
        marks = np.unique(np.round(along_rows + along_columns, 3))
        return (marks + self.random.uniform(-1, 1, (len(marks), 2)) @ [1, 1j]).round(3)

    def strengths(self, floor: int, position: complex) -> np.ndarray:
        """dBm of every transmitter: path loss, the slabs in between, a standing pattern and noise."""
        loss = 26 * np.log10(np.abs(self.transmitters - position) + 2) + 18 * np.abs(self.transmitter_floors - floor)
        pattern = 3 * np.sin((self.ripples.conj() * position).real)
        return np.round(-32 - loss + pattern + self.random.normal(0, 3, len(loss))).astype(int)

    def stroll(self, floor: int, legs: int, start: complex | None = None) -> Stroll:
        random, marks = self.random, self.marks[floor]
        route = [random.choice(marks) if start is None else start]
        for _ in range(legs):
            distance = np.abs(marks - route[-1])
            in_reach = np.argsort(distance)[1 : max(3, np.count_nonzero(distance < 9.2))]
            route.append(random.choice([mark for mark in marks[in_reach] if mark not in route[-2:]]))
        moves = np.diff(route)
        pace = random.uniform(1.0, 1.4)
        durations = np.abs(moves) / pace * random.normal(1, 0.05, legs)
        waypoint_times = np.round(10 + 1000 * np.append(0, np.cumsum(durations))).astype(int)
        times = np.arange(100, waypoint_times[-1] + 300, 20)

        leg = np.searchsorted(waypoint_times[1:-1], times)
        facing = np.unwrap(np.angle(moves))[leg] + random.normal(0, 0.06, legs)[leg]
        yaw = np.convolve(np.pad(facing, 12, mode="edge"), np.ones(25) / 25, "valid") - np.pi / 2
        compass = yaw + 0.15 * np.sin(times / 2500 + random.uniform(0, 7))  # steel nearby
        bounce = 2.4 * (pace / 1.2) ** 4 * np.sin(2 * np.pi * _STEPS_A_SECOND * times / 1000)
        north, flat = 33j * np.exp(-1j * compass), np.zeros(len(times))
        signals = {
            "ACCELEROMETER": ([flat, 0.3 * bounce, 9.81 + bounce], 0.15),
            "GYROSCOPE": ([flat, flat, np.gradient(yaw) * 50], 0.02),
            "MAGNETIC_FIELD": ([north.real, north.imag, flat - 35], 0.5),
            "ROTATION_VECTOR": ([flat, flat, np.sin(np.angle(np.exp(1j * compass)) / 2)], 0.0001),
        }
        sensors = {name: random.normal(np.transpose(axes), noise) for name, (axes, noise) in signals.items()}
        return Stroll(np.array(route), waypoint_times, times, sensors)
