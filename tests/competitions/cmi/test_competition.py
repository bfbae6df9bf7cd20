import numpy as np
import polars as pl
import pytest

from competitions.cmi import features, schema
from competitions.cmi.competition import CMI
from framework.data.cache import Cache
from framework.data.folder import DataFolder
from framework.errors import MedalkitError


@pytest.fixture(scope="module")
def lines(data_dir):
    """The first sequences of train.csv, as text."""
    lines = pl.read_csv(data_dir / "train.csv", infer_schema=False, n_rows=4000)
    return lines.filter(pl.col("sequence_id") != lines["sequence_id"][-1])


@pytest.fixture
def read(data_dir, tmp_path):
    def read(lines, competition=None):
        lines.write_csv(tmp_path / "train.csv")
        (tmp_path / "train_demographics.csv").write_bytes((data_dir / "train_demographics.csv").read_bytes())
        return (competition or CMI()).train(DataFolder(tmp_path, Cache(tmp_path / "cache")))[0]

    return read


def test_labels_are_those_of_the_file(lines, read):
    task, firsts = read(lines), lines.filter(pl.col("sequence_counter") == "0")
    names = {name: np.array(target.columns) for name, target in task.targets.items()}
    assert task.ids.tolist() == firsts["sequence_id"].to_list()
    assert task.rows.to_dict("list") == {"subject": firsts["subject"].to_list()}
    assert names["gesture"][task.truth()].tolist() == firsts["gesture"].to_list()
    assert (schema.COMPOSITES["opening"].iloc[task.truth("composite")] == firsts["behavior"].to_list()).all()
    assert (
        (names["scored"][task.truth("scored")] == "non_target") == (firsts["sequence_type"] != "Target").to_numpy()
    ).all()
    assert names["behavior"][task.truth("behavior").values].tolist() == lines["behavior"].to_list()
    assert ((task.truth("phase").values == 2) == (lines["phase"] == "Gesture").to_numpy()).all()


def test_the_order_of_lines_does_not_matter(lines, read):
    ordered, shuffled = read(lines), read(lines.sample(fraction=1, shuffle=True, seed=0))
    found = shuffled.select(ordered.ids)
    np.testing.assert_allclose(found.view("all").read().values, ordered.view("all").read().values, atol=1e-3)
    np.testing.assert_array_equal(found.truth("phase").values, ordered.truth("phase").values)


def test_features_need_no_training_column_and_no_other_sequence(lines, read, data_dir):
    competition = CMI()
    task, demographics = read(lines, competition), pl.read_csv(data_dir / "train_demographics.csv")
    for row, sequence in enumerate(lines.partition_by("sequence_id")[:8]):
        alone = competition.from_frames(sequence.select(schema.TEST_COLUMNS), demographics)
        assert alone.view("all").shape == (361,)
        np.testing.assert_allclose(
            alone.view("all").read().values, task.take([row]).view("all").read().values, atol=1e-3
        )


@pytest.mark.parametrize(
    ("dead", "lacking"),
    [(schema.ROT, ["rot"]), (schema.THM + schema.TOF, ["thm", "tof", "all"]), (["thm_5", *schema.TOF[256:]], [])],
)
def test_a_sequence_lacks_the_sensors_that_are_mostly_dead(lines, read, dead, lacking):
    task = read(lines.drop_nulls("rot_w").with_columns(pl.lit(None).alias(name) for name in dead))
    assert [name for name, view in task.views.items() if not view.present.all()] == lacking
    missing = np.isnan(task.view("imu").read().values).all(axis=0)
    assert np.flatnonzero(missing).tolist() == (list(range(3, 21)) if "rot" in lacking else [])


def test_no_echo_is_farther_than_any_reading():
    assert features.closeness(np.array([0, 100, 254, -1, np.nan])).tolist() == [255, 155, 1, 0, 0]
    assert (features.NEIGHBOURING_PIXELS[::64] // 64 + 1).tolist() == [2, 1, 3, 5, 4]


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("gesture", "Cheek - Pinch skin", "data row 1, column 'gesture'.*Did you mean 'Cheek - pinch skin'"),
        ("behavior", "Performs gesture", "none of the competition's 102"),
        ("acc_x", "fast", "column 'acc_x'"),
    ],
)
def test_bad_cells_are_named(lines, read, column, value, message):
    with pytest.raises(MedalkitError, match=message):
        read(lines.with_columns(pl.lit(value).alias(column)))


def test_a_spreadsheets_copy_reads_like_the_file(lines, read, tmp_path):
    few = lines.filter(pl.col("sequence_id").is_in(lines["sequence_id"].unique(maintain_order=True)[:8].to_list()))
    clean = read(few)
    text = few.select(reversed(few.columns)).rename(str.upper).write_csv(separator=";").replace(".", ",")
    (tmp_path / "train.csv").write_text(f"Export\n\n{text}", encoding="utf-8-sig", newline="\r\n")
    (copy,) = CMI().train(DataFolder(tmp_path, Cache(tmp_path / "cache")))
    np.testing.assert_array_equal(copy.view("all").read().values, clean.view("all").read().values)
    assert copy.rows.equals(clean.rows) and (copy.truth() == clean.truth()).all()


def test_a_subject_spelt_two_ways_is_named(lines, read):
    is_first = pl.col("sequence_id") == lines["sequence_id"][0]
    subject = pl.when(is_first).then(pl.lit("subj_1")).otherwise(pl.lit("SUBJ_1"))
    with pytest.raises(MedalkitError, match="column 'subject' differs from the group 'subj_1'"):
        read(lines.with_columns(subject=subject))
