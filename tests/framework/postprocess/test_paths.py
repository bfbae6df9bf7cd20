import numpy as np
import pytest
from scipy import optimize

from framework.postprocess.floor_plan import FloorPlan
from framework.postprocess.paths import fuse_path, geometric_medians, snap_to_grid


@pytest.mark.parametrize("count", [1, 2, 3, 30])
def test_fusing_equals_dense_least_squares(count):
    random = np.random.default_rng(count)
    points, moves = random.normal(size=(count, 2)), random.normal(size=(count - 1, 2))
    a, b = random.uniform(0.1, 2, count), random.uniform(0, 2, count - 1) * (random.random(count - 1) > 0.2)
    roots = np.sqrt(np.append(a, b))[:, None]
    design = np.vstack([np.eye(count), np.diff(np.eye(count), axis=0)])
    expected = np.linalg.lstsq(roots * design, roots * np.vstack([points, moves]))[0]
    np.testing.assert_allclose(fuse_path(points, a, moves, b), expected, atol=1e-10)


def test_snapping_is_strict_and_takes_the_nearest():
    grid, points = np.array([[0.0, 0], [3, 0]]), np.array([[1.0, 0], [2, 0], [0, 2], [9, 9]])
    assert snap_to_grid(points, grid, 2).tolist() == [[0, 0], [3, 0], [0, 2], [9, 9]]
    assert snap_to_grid(points, grid[:0], 2).tolist() == points.tolist()


def test_geometric_medians_match_a_general_optimiser():
    random = np.random.default_rng(0)
    points, weights, groups = random.normal(size=(40, 2)), random.random(40), np.arange(40) % 4
    weights[0] = 20
    found = geometric_medians(points, weights, groups)
    np.testing.assert_allclose(found[0], points[0], atol=1e-4)
    for group, centre in enumerate(found):

        def cost(at, group=group):
            return (weights * np.linalg.norm(points - at, axis=1))[groups == group].sum()

        assert cost(centre) < optimize.minimize(cost, [0, 0], method="Nelder-Mead").fun + 5e-3


def test_clearance_is_signed_and_falls_beyond_the_plan():
    walkable = np.ones((100, 60), bool)
    walkable[50:] = False
    plan = FloorPlan(walkable, 0.1, np.empty((0, 2)))
    points = np.array([[4, 3], [1.5, 3], [7, 3], [-2, 3]])
    np.testing.assert_allclose(plan.clearance(points), [1, 1.5, -2, -2], atol=0.15)
