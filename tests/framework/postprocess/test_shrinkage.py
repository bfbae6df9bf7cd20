import numpy as np
import pytest

from framework.postprocess import fit_blend_weights


@pytest.mark.parametrize("shrinkage", [0, 40, 1e4])
def test_shrunk_weights_are_those_that_brute_force_finds(shrinkage):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=200)
    first, second = truth + rng.normal(0, 0.3, 200), truth + rng.normal(0, 0.9, 200)
    shares = np.linspace(0, 1, 2001)
    errors = np.square(shares[:, None] * first + (1 - shares[:, None]) * second - truth).sum(axis=1)
    totals = errors / np.square(first - truth).mean() + shrinkage * (shares**2 + (1 - shares) ** 2)
    weights = fit_blend_weights([first, second], truth, mean="probability", shrinkage=shrinkage)
    assert weights[0] == pytest.approx(shares[totals.argmin()], abs=1e-3)
