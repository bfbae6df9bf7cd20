import numpy as np
import polars as pl
import pytest
from scipy.spatial.transform import Rotation

from competitions.cmi import schema
from competitions.cmi.generator import generate


@pytest.fixture(scope="module")
def train(data_dir):
    return pl.read_csv(data_dir / "train.csv", infer_schema_length=2000)


def test_the_files_have_kaggles_columns(data_dir, train):
    assert train.shape[1] == 341
    assert train.columns[8:17] == ["gesture", *schema.ACC, *schema.ROT, "thm_1"]
    assert set(train.select(schema.SIGNALS).dtypes) == {pl.Float64}
    test = pl.read_csv(data_dir / "test.csv", infer_schema=False)
    assert test.columns == ["row_id", "sequence_id", "sequence_counter", "subject", *train.columns[9:]]
    assert 0.4 < test["tof_1_v0"].is_null().mean() < 0.6
    assert pl.read_csv(data_dir / "test_demographics.csv")["handedness"].null_count() == 1


def test_a_subject_records_each_of_102_classes_at_most_once(train):
    firsts = train.filter(pl.col("sequence_counter") == 0)
    assert len(schema.COMPOSITES) == 102
    assert not firsts.select("subject", "orientation", "gesture", "behavior").is_duplicated().any()
    assert sorted(firsts["subject"].value_counts()["count"]) == [97, 102, 102, 102]
    names = map(schema.composite_name, firsts["orientation"], firsts["gesture"], firsts["behavior"])
    assert set(names) == set(schema.COMPOSITES.index)


def test_phases_come_in_order(train):
    for steps in train.partition_by("sequence_id"):
        behaviors = steps["behavior"].rle().struct.field("value")
        assert behaviors[0] in schema.OPENINGS
        assert behaviors[1:].to_list() == ["Hand at target location", "Performs gesture"]


def test_the_quaternion_turns_the_acceleration_into_gravity(train):
    alive = train.drop_nulls("rot_w")
    assert alive["rot_w"].min() >= 0
    world = Rotation.from_quat(alive.select(schema.ROT).to_numpy(), scalar_first=True).apply(
        alive.select(schema.ACC).to_numpy(writable=True)
    )
    np.testing.assert_allclose(world.mean(axis=0), [0, 0, 9.81], atol=0.1)


def test_a_seed_fixes_the_files(tmp_path):
    for name in "ab":
        generate(tmp_path / name, 1, 1, seed=5)
    assert (tmp_path / "a/test.csv").read_bytes() == (tmp_path / "b/test.csv").read_bytes()
