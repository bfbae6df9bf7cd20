"""The evidence for and against each candidate place and move, as the features of a lattice."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from competitions.indoor.candidates import Candidates, Walk, find_candidates
from competitions.indoor.survey import Survey, pairs
from framework.postprocess.chains import Lattice
from framework.postprocess.floor_plan import FloorPlan

# Fitting starts from these weights and is pulled back to them, which matters on a site with few paths.
# They are rounded from fits on the training paths of the organisers' first sample site.
PLACE_WEIGHTS = {
    "near_guess": 0.5,
    "known": 4.2,
    "known_at_end": 0.5,
    "cell_area": 1.3,
    "beside_known": -1.8,
    "near_known": -0.3,
    "beside_track": -1.6,
    "near_track": -0.4,
    "against_wall": -1.1,
    "near_wall": 0.4,
    "near_corner": 1.6,
    "at_link": 1.5,
    "near_link": 1.9,
    "radio_log_match": 1.0,
    "radio_match": 0.6,
    "unsurveyed": 0.55,
    "unsurveyed_squared": -0.5,
    "unsurveyed_and_novel": 0.3,
    "unsurveyed_and_matching": -0.5,
    "novel_and_matching": 0.2,
}
MOVE_WEIGHTS = {
    "fit": 3.5,
    "fit_along": 0.2,
    "fit_across": -0.4,
    "overshoot": 0.1,
    "standing": -0.5,
    "wall_depth": -0.9,
    "through_wall": -1.1,
    "along_wall": 0.8,
    "along_axis": 0.7,
    "between_known": 0.5,
    "walked_before": 0.5,
    "skips_known": -0.9,
    "on_track": -1.4,
    "length_on_track": -0.8,
}
PRIOR = np.array([*PLACE_WEIGHTS.values(), *MOVE_WEIGHTS.values()])

_CELL = 0.4  # metres, in the rasters of distances
_WAYPOINTS_PER_RADIO_MAP = 8
_ALONG_MOVE = np.array([1, 2, 3, 4, 5], np.float32)[:, None] / 6

Features = dict[str, np.ndarray]


def build_lattice(walk: Walk, survey: Survey, plan: FloorPlan | None) -> tuple[Lattice, np.ndarray]:
    """The path's lattice, and the position of each of its nodes."""
    known = np.unique(survey.waypoints.round(2))
    found = find_candidates(walk, known, plan)
    near = _Surroundings(found.points, known, survey, plan)
    places = _place_features(walk, found, near, plan) | _radio_features(walk, found, survey)
    moves = _move_features(walk, found, near) | _habit_features(walk, found, known, survey)

    def matrix(features: Features, names: dict[str, float], rows: int) -> np.ndarray:
        return np.array([features.get(name, np.zeros(rows)) for name in names], np.float32).T

    features = matrix(places, PLACE_WEIGHTS, len(found.points)), matrix(moves, MOVE_WEIGHTS, len(found.source))
    return Lattice(np.arange(len(walk.guess)), found.slot, found.source, found.target, *features), found.points


class _Surroundings:
    """Flat rasters around the candidates: distances to the known waypoints, the training paths and the walls."""

    def __init__(self, points: np.ndarray, known: np.ndarray, survey: Survey, plan: FloorPlan | None) -> None:
        self.low = np.floor((pairs(points).min(axis=0) - 3) / _CELL) * _CELL
        self.high = pairs(points).max(axis=0) + 3
        self.shape = ((self.high - self.low) / _CELL).astype(int) + 1
        starts, ends = survey.legs()
        self.to_known = self._distances(known)
        self.to_track = self._distances((starts + (ends - starts) * np.linspace(0, 1, 40)[:, None]).ravel())
        self.to_wall = None
        if plan is not None:
            centres = self.low + (np.indices(tuple(self.shape)).reshape(2, -1).T + 0.5) * _CELL
            self.to_wall = plan.clearance(centres).astype(np.float32)

    def cells(self, points: np.ndarray) -> np.ndarray:
        x, y = (points.real - self.low[0]) / _CELL, (points.imag - self.low[1]) / _CELL
        return x.astype(np.intp) * self.shape[1] + y.astype(np.intp)

    def _distances(self, marks: np.ndarray) -> np.ndarray:
        empty = np.ones(self.shape.prod(), bool)
        empty[self.cells(marks[((pairs(marks) > self.low) & (pairs(marks) < self.high)).all(axis=1)])] = False
        if empty.all():
            return np.full(len(empty), np.inf, np.float32)
        return ndimage.distance_transform_edt(empty.reshape(self.shape), _CELL).astype(np.float32).ravel()


def _within(distance: np.ndarray, scale: float) -> np.ndarray:
    """1 at no distance, fading to 0 past `scale`."""
    return np.exp(-np.square(distance / scale))


def _place_features(walk: Walk, found: Candidates, near: _Surroundings, plan: FloorPlan | None) -> Features:
    """Surveyors reuse waypoints, and put new ones by shops' corners, away from the old ones."""
    is_known, cells, last = found.known >= 0, near.cells(found.points), len(walk.guess) - 1
    generated = {
        "cell_area": np.log(walk.spacing**2),
        "beside_known": _within(near.to_known[cells], 1.5),
        "near_known": _within(near.to_known[cells], 4),
        "beside_track": _within(near.to_track[cells], 1),
        "near_track": _within(near.to_track[cells], 3),
    }
    if plan is not None and near.to_wall is not None:
        generated["against_wall"] = _within(near.to_wall[cells].clip(min=0), 0.4)
        generated["near_wall"] = _within(near.to_wall[cells].clip(min=0), 2.5)
        generated["near_corner"] = _within(KDTree(plan.corners).query(pairs(found.points))[0], 2)
    at_link, near_link = np.zeros((2, len(found.points)))
    for link, slot in ((walk.before, 0), (walk.after, last)):
        if link is not None:
            nodes, gap = found.of(slot), max(link.gap, 0)
            distance = np.abs(found.points[nodes] - link.position)
            at_link[nodes] += (distance < 0.1) * np.exp(-gap / 15)
            near_link[nodes] -= np.log1p(np.square(distance / (3 + 0.4 * gap)))
    return {name: ~is_known * values for name, values in generated.items()} | {
        "near_guess": -np.log1p(np.square(2 * np.abs(found.points - walk.guess[found.slot]) / walk.radius)),
        "known": is_known,
        "known_at_end": is_known & np.isin(found.slot, [0, last]),
        "at_link": at_link,
        "near_link": near_link,
    }


def _radio_features(walk: Walk, found: Candidates, survey: Survey) -> Features:
    """Each scan speaks for its nearest waypoint, from where dead reckoning puts it relative to that."""
    if not (len(walk.scan_progress) and len(survey.scans)):
        return {}
    steps, owner = np.arange(len(walk.guess)), walk.scan_progress.round().astype(int)
    track = np.append(0, np.cumsum(walk.legs))
    offset = np.interp(walk.scan_progress, steps, track) - track[owner]
    parts = []
    for stretch in np.array_split(steps, -(-len(steps) // _WAYPOINTS_PER_RADIO_MAP)):
        if len(scans := np.flatnonzero(np.isin(owner, stretch))):
            scan, node = np.nonzero(owner[scans, None] == found.slot)
            grid, corners, shares = _interpolation(found.points[node] + offset[scans][scan], 1.5 * walk.spacing)
            match = survey.match(walk.fingerprints[scans], grid, walk.guess[stretch])
            similarity = (match.similarity[corners, scan] * shares).sum(axis=0)
            parts.append((node, similarity, (match.variance[corners] * shares).sum(axis=0), match.novelty[scan]))
    node, similarity, variance, novelty = map(np.concatenate, zip(*parts, strict=True))
    unsurveyed, novel = np.log(variance.clip(min=0) + 0.05) + 2, np.log(novelty.clip(min=0) + 0.02) + 1.5
    terms = {
        "radio_log_match": -np.log(1.01 - similarity),
        "radio_match": 3 * similarity,
        "unsurveyed": unsurveyed,
        "unsurveyed_squared": unsurveyed**2 / 2,
        "unsurveyed_and_novel": unsurveyed * novel,
        "unsurveyed_and_matching": unsurveyed * similarity,
        "novel_and_matching": novel * similarity,
    }
    weight = 3 / np.sqrt(len(owner))  # a path's scans share their errors, so twice as many say less than twice as much
    return {name: weight * np.bincount(node, values, len(found.points)) for name, values in terms.items()}


def _interpolation(points: np.ndarray, spacing: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The few grid points that surround many points, and each point's four of them (4, n) with bilinear shares."""
    cell, (x, y) = np.divmod(pairs(points).T / spacing, 1)
    low = cell.min(axis=1)
    column, row = (cell - low[:, None]).astype(np.intp)
    height = row.max() + 2
    corners = column * height + row + np.array([0, 1, height, height + 1])[:, None]
    used = np.bincount(corners.ravel()) > 0
    column, row = np.divmod(np.flatnonzero(used), height)
    shares = np.array([(1 - x) * (1 - y), (1 - x) * y, x * (1 - y), x * y])
    return (column + low[0] + 1j * (row + low[1])) * spacing, (np.cumsum(used) - 1)[corners], shares


def _move_features(walk: Walk, found: Candidates, near: _Surroundings) -> Features:
    """Agreement with the measured leg, with heavy tails, and what the move passes on its way."""
    step, points = found.slot[found.source], found.points.astype(np.complex64)
    move = points[found.target] - points[found.source]
    miss = (move - walk.legs[step]) * np.exp(-1j * np.angle(walk.legs))[step]
    along, across = (pairs(miss) / walk.leg_spreads[step]).T.astype(np.float32)
    cells = near.cells(points[found.source] + move * _ALONG_MOVE)
    on_track = _within(near.to_track, 0.7)[cells].mean(axis=0)
    features = {
        "fit": -np.log1p((along**2 + across**2) / 8),
        "fit_along": -np.log1p(along**2 / 4),
        "fit_across": -np.log1p(across**2 / 4),
        "overshoot": along.clip(-5, 5) / 3,
        "standing": _within(np.abs(move), 1.5),
        "skips_known": _within(near.to_known[cells[1:-1]].min(axis=0), 1) * np.minimum(np.abs(move) / 6, 1) ** 2,
        "on_track": on_track,
        "length_on_track": on_track * np.abs(walk.legs)[step] / 6,
    }
    if near.to_wall is not None:
        clearance = near.to_wall[cells]
        features["wall_depth"] = (-clearance.min(axis=0)).clip(0, 2)
        features["through_wall"] = clearance.min(axis=0) < -0.3
        features["along_wall"] = np.exp(-np.ptp(clearance, axis=0) / 0.7)
    return features


def _habit_features(walk: Walk, found: Candidates, known: np.ndarray, survey: Survey) -> Features:
    """Whether training paths made the same move, or run the same way nearby."""
    starts, ends = survey.legs()
    first, second = np.searchsorted(known, starts.round(2)), np.searchsorted(known, ends.round(2))
    walked = np.zeros((len(known) + 1, len(known) + 1), bool)
    walked[first, second] = walked[second, first] = True
    source, target = found.known[found.source], found.known[found.target]

    # Four times an angle is the same for directions at right angles, so its mean finds the building's axes.
    weights = np.exp(-np.abs((starts + ends) / 2 - walk.guess[:, None]) / 10) * np.abs(ends - starts)
    axes = weights @ np.exp(4j * np.angle(ends - starts)) / (weights.sum(axis=1) + 5)
    step, move = found.slot[found.source], (found.points[found.target] - found.points[found.source])
    off_axis = 4 * np.angle(move.astype(np.complex64)) - np.angle(axes).astype(np.float32)[step]
    return {
        "between_known": (source >= 0) & (target >= 0),
        "walked_before": walked[source, target],
        "along_axis": np.abs(axes)[step] * np.exp(8 * (np.cos(off_axis) - 1)),
    }
