import numpy as np
import pandas as pd
import pytest

from competitions.indoor.fingerprints import fingerprints, nearest
from competitions.indoor.leg_members import CorrectedReckoning, DeadReckoning
from competitions.indoor.wifi_members import FloorVote, WifiNeighbours
from competitions.indoor.wifi_views import BssidRanking, RssiMatrix
from framework.data.task import Task
from framework.data.views import SequenceView
from framework.models.member import Context


def scans(*readings):
    def view(rows):
        values = np.array([reading for row in rows for reading in row], np.int32).reshape(-1, 3)
        return SequenceView(values, np.cumsum([0, *map(len, rows)]))

    rows = pd.DataFrame(index=[str(number) for number in range(len(readings))])
    return Task("scans", rows, {"wifi": view(readings), "beacons": view([[]] * len(readings))})


def test_matrix_and_ranking_use_fresh_readings_and_the_training_vocabulary():
    train = scans([(7, -40, 0), (9, -50, 0), (5, -60, 10_001)], [(9, -45, 10_000)])
    test = scans([(5, -30, 0), (7, -41, 0), (9, -52, 0), (7, -70, 0)], [(7, -35, 20_000)])
    matrix, ranking = RssiMatrix(min_readings=1), BssidRanking(min_readings=1, length=3)
    for step in (matrix, ranking):
        step.fit(train, Context())
    assert matrix.transform(test).read().tolist() == [[-52, -41], [-120, -120]]
    assert ranking.transform(test).read().tolist() == [[2, 1, 0], [0, 0, 0]]


def test_fingerprint_distances_in_closed_form():
    known = fingerprints(scans([(1, -65, 0), (2, -55, 0), (1, -90, 0)], [(3, -50, 0)], [(1, -99, 0)]))
    rows, distances = nearest(fingerprints(scans([(1, -55, 0), (8, -65, 0)])), known, 5)
    np.testing.assert_allclose(distances[0][np.argsort(rows[0])], [1 - 0.6 * 0.8, 1, 1], atol=1e-6)


@pytest.fixture
def held_out(sides, tmp_path):
    def predict(make, name):
        task = sides[0][name]
        held = pd.factorize(task.groups)[0] % 4 == 0
        fitted, loaded = make(), make()
        fitted.fit(task.take(~held), Context())
        fitted.save(tmp_path)
        loaded.load(tmp_path)
        ((target, table),) = loaded.predict(task.take(held).unlabelled(), Context()).items()
        pd.testing.assert_frame_equal(table, fitted.predict(task.take(held).unlabelled(), Context())[target])
        return table, task.take(held).truth(target)

    return predict


def test_the_floor_vote_is_right(held_out):
    table, truth = held_out(FloorVote, "scans")
    assert (table.to_numpy().argmax(axis=1) == truth).all()


def test_neighbours_are_near_and_know_when_they_are_not(held_out):
    table, truth = held_out(WifiNeighbours, "scans")
    errors = np.linalg.norm(table[["x", "y"]] - truth, axis=1)
    assert errors.mean() < 5
    assert np.corrcoef(errors, table["spread"])[0, 1] > 0.3


@pytest.mark.parametrize("make", [DeadReckoning, CorrectedReckoning])
def test_legs_are_reckoned(held_out, make):
    table, truth = held_out(make, "legs")
    assert np.abs(table[["dx", "dy"]] - truth).mean(axis=None) < 0.5
    if make is CorrectedReckoning:
        assert 0.5 < np.linalg.norm(table[["dx", "dy"]] - truth, axis=1).mean() / table["spread"].mean() < 2
