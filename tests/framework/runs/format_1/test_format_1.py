"""A run that the first release stored. If this fails, users' runs no longer open: fix the code, not the archive."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from framework.cli.main import main
from framework.runs.inference import StoredRun
from framework.runs.result import Result

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture(autouse=True)
def unpacked(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("run.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)


def assert_close(found, expected):
    pd.testing.assert_frame_equal(found, expected, atol=1e-5, check_index_type=False, check_column_type=False)


def read(path):
    return pd.read_csv(path, dtype={"id": str})


def test_every_member_and_step_predicts_what_it_did():
    predictions, _ = StoredRun("run").answers()
    assert list(predictions) == ["net", "trees", "linear", "blend", "temperature"]
    for name, item in predictions.items():
        assert_close(item.table, Result(Path("run")).predictions("test", name).table)
    assert main(["predict", "run", "data.dir=data"]) == 0
    assert_close(read("submission.csv"), read("run/submission.csv"))


def test_it_is_listed_and_blended_and_the_blend_predicts(capsys):
    assert main(["blend", "run", "run:trees", "run.dir=blend"]) == main(["predict", "blend"]) == 0
    assert_close(read("submission.csv"), read("blend/submission.csv"))
    assert main(["runs", "run", "blend"]) == 0
    assert f"{json.loads(Path('run/metrics.json').read_bytes())['score']:.5f}" in capsys.readouterr().out
