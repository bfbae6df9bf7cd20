import numpy as np
import pytest

from competitions.cmi import schema
from competitions.cmi.generator.motion import Style, perform
from competitions.cmi.generator.sensors import record
from competitions.cmi.wear import Correction, Recordings, Wear
from framework.features import inertial

WAYS = [(False, False), (True, False), (False, True), (True, True)]


def performances(count, seed):
    rng = np.random.default_rng(seed)
    pairs = [(gesture, posture) for gesture, postures in schema.RECORDED_IN.items() for posture in postures]
    return [perform(*pairs[i % 51], schema.OPENINGS[i % 2], Style.draw(rng), rng) for i in range(count)]


def sensors(readings):
    return dict(zip(["acc", "rot", "thm", "tof"], np.split(readings, [3, 7, 12], axis=1), strict=True))


def recordings(performed, heading, left, turned):
    parts = [record(p.worn(heading, a, b)) for p, a, b in zip(performed, left, turned, strict=True)]
    readings = sensors(np.concatenate(parts))
    offsets = np.cumsum([0, *map(len, parts)])
    return Recordings(readings["acc"], readings["rot"], offsets, 1.0 - np.array(left), np.zeros(len(parts), bool))


@pytest.mark.parametrize(("left", "turned"), WAYS)
@pytest.mark.parametrize("heading", [120, -35])
def test_a_corrected_recording_equals_a_right_handers_of_the_same_motion(left, turned, heading):
    for performance in performances(4, seed=0):
        expected = sensors(record(performance.worn(heading, False, False)))
        recorded = sensors(record(performance.worn(heading, left, turned)))
        steps = len(recorded["acc"])
        correction = Correction(np.full(steps, turned), np.full(steps, left), heading)
        assert (expected["tof"] > 0).any()
        for name, values in recorded.items():
            np.testing.assert_allclose(getattr(correction, name)(values), expected[name], atol=0.02, err_msg=name)


@pytest.mark.parametrize(("left", "turned", "signs"), [(True, False, [1, -1, -1]), (False, True, [-1, -1, 1])])
def test_angular_velocity_transforms_as_an_axial_vector(left, turned, signs):
    _, rot, offsets, *_ = recordings(performances(1, seed=0), 120, [False], [False])
    changed = Correction(np.full(len(rot), turned), np.full(len(rot), left), 120).rot(rot)
    before, after = (inertial.angular_velocity(values, offsets, 10) for values in (rot, changed))
    np.testing.assert_allclose(after, before * signs, atol=1e-4)


@pytest.fixture(scope="module")
def wear():
    left, turned = np.arange(408) % 5 == 0, np.arange(408) % 41 == 0
    return Wear.fit(recordings(performances(408, seed=1), 70, left, turned))


def test_the_common_heading_is_learnt(wear):
    assert wear.heading_degrees == pytest.approx(70, abs=4)


@pytest.mark.parametrize(("stated", "accuracy"), [(True, 0.95), (False, 0.85)])
def test_each_sequence_of_unseen_subjects_is_recognised_on_its_own(wear, stated, accuracy):
    left, turned = np.random.default_rng(0).random((2, 102)) < 0.5
    unseen = recordings(performances(102, seed=2), 70, left, turned)
    found = wear.correction(unseen if stated else unseen._replace(handedness=np.full(102, np.nan)))
    firsts = unseen.offsets[:-1]
    assert np.mean((found.turned[firsts] == turned) & (found.mirrored[firsts] == left)) >= accuracy


def test_what_is_known_overrules_the_detector(wear):
    upright = recordings(performances(2, seed=3), 70, [False] * 2, [False] * 2)
    found = wear.correction(upright._replace(handedness=np.zeros(2), known_turned=np.ones(2, bool)))
    assert found.turned.all()
    assert found.mirrored.all()
