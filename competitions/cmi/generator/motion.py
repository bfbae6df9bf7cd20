"""A subject's habits, and the path of the wrist through one recording."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from competitions.cmi.generator.gestures import BODY, GESTURES, POSTURES, RAISED, REST, Gesture, Pose
from competitions.cmi.schema import OPENINGS, RATE_HZ

COMMON_HEADING = 120.0
# One standard deviation of a pose: metres along x, y, z, then degrees of swing, elevation and twist.
POSE_SPREAD = np.array([0.022, 0.022, 0.022, 9.0, 6.0, 9.0])


@dataclass(frozen=True)
class Style:
    """What sets one subject's recordings apart from another's."""

    stance: np.ndarray
    habits: dict[str, np.ndarray]
    strap_degrees: float
    heading_degrees: float
    tempo: float
    vigour: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Style":
        return cls(
            stance=rng.normal(0, POSE_SPREAD),
            habits={name: rng.normal(0, 0.5 * POSE_SPREAD) for name in GESTURES},
            strap_degrees=rng.normal(0, 8),
            heading_degrees=rng.normal(COMMON_HEADING, 8),
            tempo=rng.lognormal(0, 0.15),
            vigour=rng.lognormal(0, 0.35),
        )


@dataclass(frozen=True)
class Performance:
    """The sensor's path in a room whose z axis is up, and the body that it passes."""

    positions: np.ndarray  # (steps, 3)
    rotations: np.ndarray  # (steps, 3, 3), sensor to room
    body: np.ndarray  # (spheres, 3)
    phase_lengths: tuple[int, int, int]

    def moved(self, room: np.ndarray, sensor: np.ndarray) -> "Performance":
        """The same performance after a (3, 3) change of the room's axes and one of the sensor's."""
        return replace(
            self, positions=self.positions @ room.T, rotations=room @ self.rotations @ sensor, body=self.body @ room.T
        )

    def worn(self, heading_degrees: float, left_handed: bool, upside_down: bool) -> "Performance":
        """As performed facing `heading_degrees`, with either hand, and with the device either way round."""
        hand = np.diag([-1.0 if left_handed else 1.0, 1.0, 1.0])
        strap = np.diag([-1.0, -1.0, 1.0]) if upside_down else np.eye(3)
        return self.moved(_rotation("z", heading_degrees - 90) @ hand, hand @ strap)


def perform(gesture: str, posture: str, opening: str, style: Style, rng: np.random.Generator) -> Performance:
    """One recording by a right-hander who faces along y. `posture` is a key of POSTURES."""
    relaxes = opening == OPENINGS[0]
    move = int(np.clip(rng.lognormal(*((np.log(15), 0.4) if relaxes else (np.log(28), 0.78))), 10, 450))
    pause = int(np.clip(rng.lognormal(np.log(8), 0.9), 2, 190))
    act = int(np.clip(rng.normal(32, 3), 20, 60))
    steps = np.arange(move + pause + act)

    def held(pose: Pose, spread: float) -> np.ndarray:
        return np.concatenate(pose) + style.stance + rng.normal(0, spread * POSE_SPREAD)

    rest, target = held(REST, 1.5), held(GESTURES[gesture].pose, 0.7) + style.habits[gesture]
    reach = min(rng.uniform(8, 13) / style.tempo, 0.6 * move if relaxes else move)
    poses = rest + np.outer(_ease((steps - move + reach) / reach), target - rest)
    raised = rng.uniform(0.15, 0.7) if relaxes else rng.uniform(0, 0.2)
    poses += np.outer(1 - _ease(steps / min(0.5 * move, 8)), raised * (held(RAISED, 1.5) - rest))
    poses += _wander(rng, len(steps), 6, hertz=0.5) * 0.12 * POSE_SPREAD

    swing = _swing(GESTURES[gesture], act, style, rng)
    swing = np.concatenate([np.zeros((move + pause, 6)), swing])
    arm = Rotation.from_euler("ZXY", poses[:, 3:], degrees=True)
    positions = poses[:, :3] + arm.apply(swing[:, :3] / 1000)
    rotations = (arm * Rotation.from_rotvec(swing[:, 3:], degrees=True)).as_matrix()
    upright = Performance(positions, rotations, np.array([centre for centre, _ in BODY]), (move, pause, act))
    lean = _rotation("xyz", rng.normal([*POSTURES[posture], 0], 4))
    return upright.moved(lean, _rotation("y", style.strap_degrees))


def _swing(gesture: Gesture, steps: int, style: Style, rng: np.random.Generator) -> np.ndarray:
    """(steps, 6) departures from the held pose: millimetres along, then degrees about, the sensor's axes."""
    hertz = gesture.hertz * style.tempo * rng.lognormal(0, 0.2)
    angle = 2 * np.pi * np.cumsum(hertz * (1 + 0.15 * _wander(rng, steps, 1, hertz=0.5)), axis=0) / RATE_HZ
    if gesture.wave == "wander":
        wave = _wander(rng, steps, 6, hertz)
    else:
        wave = np.sin(angle) if gesture.wave == "swing" else 2 * np.sin(angle / 2) ** 6
    size = np.array([*gesture.travel, *gesture.turn]) * style.vigour * rng.lognormal(0, 0.45, 6)
    return wave * size * _ease(np.arange(1, steps + 1) / 3)[:, None]


def _wander(rng: np.random.Generator, steps: int, channels: int, hertz: float) -> np.ndarray:
    """Smooth noise of about unit variance, with little power above `hertz`."""
    width = RATE_HZ / (2 * np.pi * hertz)
    return gaussian_filter1d(rng.normal(size=(steps, channels)), width, axis=0) * np.sqrt(2 * np.sqrt(np.pi) * width)


def _ease(progress: np.ndarray) -> np.ndarray:
    """The minimum-jerk profile of a reach."""
    progress = np.clip(progress, 0, 1)
    return progress**3 * (10 - 15 * progress + 6 * progress**2)


def _rotation(axes: str, degrees: float | np.ndarray) -> np.ndarray:
    return Rotation.from_euler(axes, degrees, degrees=True).as_matrix()
