"""Where the wrist goes for each gesture and how it moves there. The numbers are invented.

Body frame of a right-hander, in metres from the centre of the head: x to the right, y forwards, z up.
"""

from typing import Literal, NamedTuple

Triple = tuple[float, float, float]


class Pose(NamedTuple):
    position: Triple
    # Degrees: the forearm's swing to the left of forwards, its elevation, and its twist about itself.
    angles: Triple


class Gesture(NamedTuple):
    pose: Pose
    wave: Literal["swing", "tug", "wander"]
    hertz: float
    # Amplitudes along and about the sensor's axes, in millimetres and in degrees.
    travel: Triple
    turn: Triple


REST = Pose((0.20, 0.25, -0.55), (15, -10, 10))
RAISED = Pose((0.16, 0.22, -0.22), (30, 45, 70))

# Spheres that the sensors can see, as (centre, radius): head, chest, belly and lap.
BODY = [((0, 0, 0), 0.10), ((0, -0.02, -0.30), 0.17), ((0, 0, -0.52), 0.16), ((0.08, 0.30, -0.78), 0.17)]

GESTURES = {
    "Above ear - pull hair": Gesture(Pose((0.17, 0.04, -0.04), (105, 62, 100)), "tug", 1.0, (3, 8, 12), (4, 3, 1)),
    "Cheek - pinch skin": Gesture(Pose((0.10, 0.12, -0.13), (60, 62, 115)), "tug", 1.3, (1, 3, 4), (1, 3, 1)),
    "Eyebrow - pull hair": Gesture(Pose((0.07, 0.16, -0.06), (55, 68, 125)), "tug", 1.1, (2, 5, 7), (3, 2, 1)),
    "Eyelash - pull hair": Gesture(Pose((0.06, 0.17, -0.09), (50, 62, 130)), "tug", 1.0, (1, 3, 5), (2, 1, 1)),
    "Forehead - pull hairline": Gesture(Pose((0.06, 0.16, 0.01), (65, 54, 135)), "tug", 1.0, (3, 9, 10), (4, 2, 1)),
    "Forehead - scratch": Gesture(Pose((0.06, 0.16, -0.02), (65, 56, 135)), "swing", 2.6, (2, 2, 1), (1, 1, 1)),
    "Neck - pinch skin": Gesture(Pose((0.09, 0.14, -0.20), (75, 50, 120)), "tug", 1.3, (1, 3, 4), (1, 3, 1)),
    "Neck - scratch": Gesture(Pose((0.10, 0.13, -0.19), (80, 52, 115)), "swing", 2.4, (1, 3, 1), (1, 1, 1)),
    "Text on phone": Gesture(Pose((0.10, 0.28, -0.30), (35, 30, 105)), "wander", 2.5, (1, 1, 1), (1, 1, 1)),
    "Pull air toward your face": Gesture(Pose((0.08, 0.26, -0.14), (50, 55, 135)), "swing", 1.4, (3, 6, 22), (9, 3, 2)),
    "Wave hello": Gesture(Pose((0.28, 0.20, -0.10), (10, 65, 20)), "swing", 1.9, (22, 3, 3), (2, 6, 10)),
    "Write name in air": Gesture(Pose((0.18, 0.36, -0.16), (20, 40, 45)), "wander", 1.2, (22, 6, 22), (5, 3, 5)),
    "Drink from bottle/cup": Gesture(Pose((0.08, 0.22, -0.15), (55, 48, 95)), "swing", 0.3, (25, 40, 20), (4, 18, 8)),
    "Feel around in tray and pull out an object": Gesture(
        Pose((0.15, 0.42, -0.45), (10, -5, 10)), "wander", 1.0, (20, 20, 10), (4, 7, 4)
    ),
    "Glasses on/off": Gesture(Pose((0.13, 0.13, -0.08), (70, 62, 105)), "swing", 0.45, (10, 25, 40), (9, 4, 3)),
    "Pinch knee/leg skin": Gesture(Pose((0.12, 0.30, -0.56), (10, -20, 20)), "tug", 1.3, (1, 3, 4), (1, 3, 1)),
    "Scratch knee/leg skin": Gesture(Pose((0.12, 0.32, -0.56), (10, -22, 15)), "swing", 2.4, (1, 5, 1), (1, 1, 1)),
    "Write name on leg": Gesture(Pose((0.13, 0.28, -0.55), (15, -15, 35)), "wander", 1.3, (7, 7, 2), (2, 2, 3)),
}

# Degrees about the body's x and y axes that take it from upright into each orientation.
POSTURES = {"A": (0, 0), "B": (-35, -20), "C": (80, 0), "D": (0, -80)}
