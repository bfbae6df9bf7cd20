import json
import os
import subprocess
import sys
import textwrap

import pandas as pd
import pytest

from framework.errors import MedalkitError
from framework.experiment.settings import Scheduling
from framework.jobs import backends
from framework.runs.runner import run_experiment

MEMBERS = {
    "trees": {"_target_": "lightgbm", "rounds": 10, "params": {"feature_fraction": 0.7}},
    "net": {"_target_": "network", "encoders": {"table": {"_target_": "mlp", "widths": [8]}}, "epochs": 2},
}

TWO_NODES = """
import json, sys, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from framework.jobs.cluster import starting_privately
from framework.runs.runner import run_experiment

config, marks = json.loads(sys.argv[1]), Path(sys.argv[2])
with starting_privately():
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 80 * 2**20, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    try:
        config["jobs"] |= {"backend": "ray", "address": cluster.address}
        run = ThreadPoolExecutor().submit(run_experiment, config)
        while not (any(marks.iterdir()) or run.done()):  # so that the run attaches to the node that survives
            time.sleep(0.05)
        victim = cluster.add_node(**node)
        while not ((marks / victim.node_id).exists() or run.done()):
            time.sleep(0.05)
        cluster.remove_node(victim, allow_graceful=False)
        (marks / "killed").touch()
        run.result()
    finally:
        cluster.shutdown()
"""

STALLING_MEMBER = """
import os, time
from pathlib import Path

import ray

from framework.models.boosting.lightgbm import LightGBM


class Stalling(LightGBM):
    def fit(self, task, context):
        marks, patience = Path(os.environ["MARKS"]), time.time() + 120
        (marks / ray.get_runtime_context().get_node_id()).touch()
        while not (marks / "killed").exists() and time.time() < patience:
            time.sleep(0.05)
        super().fit(task, context)
"""


def environments(gpus=(), jobs=99, **settings):
    defaults = {"backend": "local", "workers": "auto", "threads": None, "address": None, "hours": None}
    found = backends.environments(Scheduling(**defaults | settings), jobs, gpus)
    return [(int(variables["OMP_NUM_THREADS"]), variables.get("CUDA_VISIBLE_DEVICES")) for variables in found]


def test_workers_share_the_cores_and_take_a_gpu_each(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    assert environments() == [(1, None)] * 8
    assert environments(threads=3) == [(3, None)] * 2
    assert environments(workers=3) == [(2, None)] * 3
    assert environments(jobs=2) == [(4, None)] * 2
    assert environments(["2", "5"]) == [(4, "2"), (4, "5")]


@pytest.mark.parametrize(
    ("sections", "reason"),
    [
        ({"jobs": {"workers": 0}}, "must be above 0"),
        ({"jobs": {"backend": "rey"}}, "Did you mean 'ray'"),
        ({"jobs": {"workers": 2}, "hardware": {"devices": 2}}, "needs serial jobs"),
    ],
)
def test_bad_settings_are_refused(table_config, sections, reason):
    with pytest.raises(MedalkitError, match=reason):
        run_experiment(table_config({"trees": MEMBERS["trees"]}, **sections))


def assert_same_predictions(run, serial):
    for side, predictions in (("oof", serial.out_of_fold), ("test", serial.test)):
        for name, item in predictions.items():
            pd.testing.assert_frame_equal(
                pd.read_parquet(run / f"result/{side}/{name}.parquet"),
                item.table,
                check_exact=True,
                check_index_type=False,
            )


@pytest.mark.slow
def test_parallel_jobs_predict_as_serial_ones(table_config, tmp_path):
    serial = run_experiment(table_config(MEMBERS, seeds=2, run={"dir": str(tmp_path / "serial")}))
    run_experiment(table_config(MEMBERS, seeds=2, jobs={"workers": 2}))
    assert_same_predictions(tmp_path / "run", serial)


@pytest.mark.slow
def test_a_workers_error_names_its_job(table_config):
    with pytest.raises(MedalkitError, match=r"trees, fold \d, seed 0: The time in jobs\.hours is up"):
        run_experiment(table_config({"trees": MEMBERS["trees"]}, jobs={"workers": 2, "hours": 1e-9}))


@pytest.mark.slow
def test_two_ray_nodes_predict_as_a_serial_run_though_one_is_killed(table_config, tmp_path):
    serial = run_experiment(table_config(MEMBERS, run={"dir": str(tmp_path / "serial")}))
    config = table_config(MEMBERS | {"trees": MEMBERS["trees"] | {"_target_": "stalling.Stalling"}})
    (marks := tmp_path / "marks").mkdir()
    (tmp_path / "stalling.py").write_text(textwrap.dedent(STALLING_MEMBER))
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "MARKS": str(marks), "RAY_worker_niceness": "0"}
    subprocess.run(
        [sys.executable, "-c", TWO_NODES, json.dumps(config), marks], env=environment, check=True, timeout=300
    )
    assert len(list(marks.iterdir())) == 3  # both nodes started a job, and one was killed
    assert_same_predictions(tmp_path / "run", serial)


@pytest.mark.slow
def test_without_an_address_ray_runs_on_this_machine(table_config, tmp_path):
    members = {"trees": MEMBERS["trees"]}
    serial = run_experiment(table_config(members, run={"dir": str(tmp_path / "serial")}))
    script = (
        "import json, sys; from framework.runs.runner import run_experiment; run_experiment(json.loads(sys.argv[1]))"
    )
    config = json.dumps(table_config(members, jobs={"backend": "ray"}))
    environment = os.environ | {"RAY_ADDRESS": "", "RAY_worker_niceness": "0"}
    subprocess.run([sys.executable, "-c", script, config], env=environment, check=True, timeout=300)
    assert_same_predictions(tmp_path / "run", serial)


@pytest.mark.slow
def test_a_sweep_runs_through_submitit(table_data, tmp_path):
    words = ["experiment=examples/table", f"data.dir={table_data}", "competition.id=id", "competition.target=label"]
    words += ["metric=accuracy", "cv.folds=2", "run.dir=sweep", "-m", "members.trees.rounds=1,30"]
    command = [sys.executable, "-m", "framework.cli", "run", *words, "hydra/launcher=submitit_local"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=300)
    scores = [json.loads((tmp_path / f"sweep/{number}/metrics.json").read_text())["score"] for number in range(2)]
    assert scores[0] < scores[1] and (tmp_path / "sweep/.submitit").is_dir()
