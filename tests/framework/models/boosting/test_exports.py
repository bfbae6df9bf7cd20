import subprocess
import sys

import pytest

from framework.cli.main import main
from framework.runs.runner import run_experiment


@pytest.mark.slow
def test_xgboost_and_catboost_export_and_predict_the_same(table_config, table_data, tmp_path):
    run = run_experiment(table_config({name: {"_target_": name, "rounds": 20} for name in ("xgboost", "catboost")}))
    assert main(["export", str(run.folder), str(tmp_path / "out"), "--no-wheels"]) == 0
    subprocess.run([sys.executable, tmp_path / "out/solution.py", table_data, tmp_path / "kaggle.csv"], check=True)
    assert (tmp_path / "kaggle.csv").read_text() == (run.folder / "submission.csv").read_text()
