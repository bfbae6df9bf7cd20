import subprocess
import sys
import time

import pytest

EXPERIMENT = """\
# @package _global_
defaults:
  - /competition: tables
  - /member@members.net: network
  - /member@members.trees: lightgbm
competition: {id: id, target: amount, sample_file: null}
metric: rmse
members:
  net: {encoders: {table: {_target_: mlp}}, epochs: 40, ema: 0.9}
"""


@pytest.mark.slow
def test_the_same_command_finishes_a_killed_run_with_the_same_submission(table_data, tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/mine.yaml").write_text(EXPERIMENT)
    command = [
        sys.executable,
        "-m",
        "framework.cli",
        "run",
        "-cd",
        tmp_path,
        "experiment=mine",
        f"data.dir={table_data}",
    ]
    subprocess.run([*command, f"run.dir={tmp_path}/whole"], check=True)

    killed = subprocess.Popen([*command, f"run.dir={tmp_path}/killed"])
    while len(finished := list(tmp_path.glob("killed/jobs/net/fold*/job.json"))) < 2 and killed.poll() is None:
        time.sleep(0.01)
    killed.kill()
    assert killed.wait() == -9
    stamps = [path.stat().st_mtime_ns for path in finished]
    subprocess.run([*command, f"run.dir={tmp_path}/killed"], check=True)
    assert [path.stat().st_mtime_ns for path in finished] == stamps
    assert (tmp_path / "killed/submission.csv").read_bytes() == (tmp_path / "whole/submission.csv").read_bytes()
