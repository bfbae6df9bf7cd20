"""What the training paths say about one floor. Positions here are complex: x + iy."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse, spatial

from competitions.indoor.fingerprints import narrow

_RANGE = 12.0  # metres over which fingerprints decorrelate
_NOISE = 0.05  # variance of one scan, and again of what a path's scans share, against 1 for the field
_MEMORY = 10.0  # seconds over which they share it
_NEIGHBOURS = 300
_RIDGE = 1.0  # fingerprints are whitened in the directions where their summed squares exceed this


def pairs(points: np.ndarray) -> np.ndarray:
    """Complex positions as (..., 2)."""
    return np.stack([points.real, points.imag], axis=-1)


class RadioMatch(NamedTuple):
    similarity: np.ndarray  # (points, scans) cosine between a scan and the fingerprint expected at a point
    variance: np.ndarray  # (points,) of that expectation: near 0 on a training path, 1 far from any
    novelty: np.ndarray  # (scans,) cosine distance to the most alike training scan


@dataclass(frozen=True)
class Survey:
    """The training waypoints in walking order, and the training scans."""

    waypoints: np.ndarray  # (n,)
    waypoint_paths: np.ndarray  # (n,)
    scans: np.ndarray  # (m,)
    scan_paths: np.ndarray  # (m,)
    scan_seconds: np.ndarray  # (m,)
    fingerprints: sparse.csr_array  # (m, transmitters)

    def without(self, path: int) -> "Survey":
        """The survey as a training path must see it, for it to stand in for a test path."""
        points, scans = self.waypoint_paths != path, np.flatnonzero(self.scan_paths != path)
        return Survey(
            self.waypoints[points],
            self.waypoint_paths[points],
            self.scans[scans],
            self.scan_paths[scans],
            self.scan_seconds[scans],
            self.fingerprints[scans],
        )

    def legs(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each walked leg starts and ends."""
        same_path = self.waypoint_paths[1:] == self.waypoint_paths[:-1]
        return self.waypoints[:-1][same_path], self.waypoints[1:][same_path]

    def match(self, fingerprints: sparse.csr_array, points: np.ndarray, around: np.ndarray) -> RadioMatch:
        """Compare scans with a radio map: a Gaussian process on the training scans nearest to `around`."""
        near = np.argsort(np.abs(self.scans[:, None] - around).min(axis=1), kind="stable")[:_NEIGHBOURS]
        scans, paths, seconds = self.scans[near], self.scan_paths[near], self.scan_seconds[near]
        identity = np.eye(len(near), dtype=np.float32)
        shared = (paths[:, None] == paths) * np.exp(-np.abs(seconds[:, None] - seconds).astype(np.float32) / _MEMORY)
        root = _inverse_root(_matern(scans, scans) + _NOISE * (shared + identity))
        loadings = _matern(points, scans) @ root.T
        mixture = loadings @ root  # the fingerprint expected at each point, as weights on the training scans
        mixture += (1 - mixture.sum(axis=1, keepdims=True)) / len(near)

        # The cosine is taken under (Y'Y + ridge)^-1, so that what all the scans Y here share, or one router repeats
        # under five names, counts once. Woodbury's identity turns that into products between scans.
        known = self.fingerprints[near]
        transmitters = np.unique(known.indices)
        known, queries = (narrow(rows, transmitters).toarray() for rows in (known, fingerprints))
        cosines = known @ queries.T
        root = _inverse_root(known @ known.T + _RIDGE * identity)
        expected, observed = mixture @ root.T, root @ cosines
        expected_norms = _squares(mixture) - _RIDGE * _squares(expected)
        observed_norms = (1 - _squares(observed.T)) / _RIDGE
        similarity = expected @ observed / np.sqrt(np.outer(expected_norms.clip(1e-6), observed_norms.clip(1e-6)))
        return RadioMatch(similarity.clip(max=1), 1 - _squares(loadings), 1 - cosines.max(axis=0))


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    """R such that R'R is the inverse of the matrix."""
    return linalg.lapack.strtri(np.linalg.cholesky(matrix), lower=True)[0]


def _matern(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    distance = spatial.distance.cdist(pairs(a), pairs(b)).astype(np.float32) / _RANGE
    return (1 + distance) * np.exp(-distance)
