"""Repairs to a path of predicted points."""

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree


def fuse_path(points: np.ndarray, point_weights: np.ndarray, moves: np.ndarray, move_weights: np.ndarray) -> np.ndarray:
    """The path X that minimises sum a_i |X_i - points_i|^2 + sum b_i |X_(i+1) - X_i - moves_i|^2.

    Points are (n, d) with weights a (n,), and moves (n - 1, d) with weights b (n - 1,). A move of weight 0 separates
    two paths, so many are solved in one call. The system is tridiagonal, which makes the cost linear.
    """
    if len(points) < 2:
        return np.array(points, dtype=float)
    bands = np.zeros((2, len(points)))
    bands[0, 1:] = -move_weights
    bands[1] = point_weights + np.append(0, move_weights) + np.append(move_weights, 0)
    pulls = np.pad(move_weights[:, None] * moves, [(1, 1), (0, 0)])
    return linalg.solveh_banded(bands, point_weights[:, None] * points - np.diff(pulls, axis=0))


def snap_to_grid(points: np.ndarray, grid: np.ndarray, threshold: float) -> np.ndarray:
    """Move each of the points (n, d) to the nearest grid point (m, d), if that is strictly closer than `threshold`."""
    if not len(grid):
        return np.array(points, dtype=float)
    distance, nearest = KDTree(grid).query(points)
    return np.where((distance < threshold)[:, None], grid[nearest], points)


def geometric_medians(points: np.ndarray, weights: np.ndarray, groups: np.ndarray, rounds: int = 30) -> np.ndarray:
    """For each group 0, 1, ..., the place with the least weighted sum of distances to its points (n, d).

    It is the best answer under a mean distance: it lands on a point that holds over half the weight, and lies between
    the points when the weight is spread. Weiszfeld's iteration, from the mean.
    """

    def means(pull: np.ndarray) -> np.ndarray:
        return np.stack([np.bincount(groups, pull * axis) for axis in points.T], 1) / np.bincount(groups, pull)[:, None]

    centres = means(weights)
    for _ in range(rounds):
        centres = means(weights / np.maximum(np.linalg.norm(points - centres[groups], axis=1), 1e-6))
    return centres
