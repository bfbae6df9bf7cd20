"""The places where each waypoint of a path may lie, and the moves between them. Positions are complex."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from competitions.indoor.survey import pairs
from framework.postprocess.floor_plan import FloorPlan

_RADIUS_PER_SPREAD = 2.6
_RADIUS_LIMITS = (16.0, 45.0)  # metres
_FINEST_SPACING = 1.3  # metres between generated waypoints
_SPACINGS_PER_RADIUS = 24  # a wider search gets a coarser grid, which bounds the work per waypoint
_SUCCESSORS = 12
_REACH = 12  # spreads by which a move may miss the measured leg
_CLOSE_REACH = 4  # within this, any move to or from a known waypoint is kept


@dataclass(frozen=True)
class Link:
    """The near end of the training path that the same phone recorded just before or after."""

    position: complex
    gap: float  # seconds


@dataclass(frozen=True)
class Walk:
    """All that is known of a path without its labels."""

    guess: np.ndarray  # (n,) a first estimate of each waypoint
    guess_spread: float  # the typical error of its wifi positions
    legs: np.ndarray  # (n - 1,)
    leg_spreads: np.ndarray  # (n - 1, 2) typical errors along and across each leg
    scan_progress: np.ndarray  # (m,) 2.5 is halfway from the third waypoint to the fourth
    fingerprints: sparse.csr_array  # (m, transmitters)
    before: Link | None = None
    after: Link | None = None

    @property
    def radius(self) -> float:
        """How far from the guess to look. Where training paths are sparse, wifi is unsure and this grows."""
        return float(np.clip(_RADIUS_PER_SPREAD * self.guess_spread, *_RADIUS_LIMITS))

    @property
    def spacing(self) -> float:
        return max(_FINEST_SPACING, self.radius / _SPACINGS_PER_RADIUS)


@dataclass(frozen=True)
class Candidates:
    points: np.ndarray  # (nodes,) in order of waypoint
    slot: np.ndarray  # (nodes,) that waypoint
    known: np.ndarray  # (nodes,) which of the known waypoints it is, or -1 if generated
    source: np.ndarray  # (edges,)
    target: np.ndarray  # (edges,)

    def of(self, slot: int) -> np.ndarray:
        return np.arange(*np.searchsorted(self.slot, [slot, slot + 1]))


def find_candidates(walk: Walk, known: np.ndarray, plan: FloorPlan | None) -> Candidates:
    """The known waypoints near each guess, a grid over the walkable floor there, and last the guess itself."""
    reach = np.arange(-np.ceil(walk.radius / walk.spacing), np.ceil(walk.radius / walk.spacing) + 1)
    disc = (reach[:, None] + 1j * reach).ravel()
    disc = disc[np.abs(disc) * walk.spacing < walk.radius]
    points, numbers = [], []
    for guess in walk.guess:
        near = np.flatnonzero(np.abs(known - guess) < walk.radius)
        generated = (np.round(guess / walk.spacing) + disc) * walk.spacing
        if plan is not None:
            generated = generated[plan.clearance(pairs(generated)) > 0]
        points.append(np.concatenate([known[near], generated, [guess]]))
        numbers.append(np.append(near, np.full(len(generated) + 1, -1)))

    firsts = np.cumsum([0, *map(len, points)])
    moves = [np.empty((0, 2), np.intp)]
    for step, (leg, spreads) in enumerate(zip(walk.legs, walk.leg_spreads, strict=True)):
        unturn = np.exp(-1j * np.angle(leg))
        arrivals, targets = (pairs(places * unturn) / spreads for places in (points[step] + leg, points[step + 1]))
        allowed = _allowed_moves(arrivals, targets, numbers[step] >= 0, numbers[step + 1] >= 0)
        moves.append(np.argwhere(allowed) + firsts[step : step + 2])
    slot = np.repeat(np.arange(len(points)), np.diff(firsts))
    source, target = np.concatenate(moves).T
    return Candidates(np.concatenate(points), slot, np.concatenate(numbers), source, target)


def _allowed_moves(
    arrivals: np.ndarray, targets: np.ndarray, from_known: np.ndarray, to_known: np.ndarray
) -> np.ndarray:
    """(sources, targets), given where the measured leg leads from each source. Distances are in spreads."""
    allowed = np.zeros((len(arrivals), len(targets) + 1), bool)  # the tree names a missing neighbour len(targets)
    nearest = KDTree(targets).query(arrivals, _SUCCESSORS, distance_upper_bound=_REACH)[1]
    np.put_along_axis(allowed, nearest, True, axis=1)
    allowed = allowed[:, :-1]
    misses = np.linalg.norm(arrivals[from_known, None] - targets, axis=-1)
    allowed[from_known] |= misses < np.where(to_known, _REACH, _CLOSE_REACH)
    allowed[:, to_known] |= np.linalg.norm(arrivals[:, None] - targets[to_known], axis=-1) < _CLOSE_REACH
    allowed[-1, -1] = True  # from guess to guess, so that some chain always exists
    return allowed
