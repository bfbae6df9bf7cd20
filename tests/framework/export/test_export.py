import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.export_cases import STAND_IN_API
from competitions.cmi.generator import generate as generate_cmi
from competitions.indoor.generator import generate as generate_indoor
from competitions.space_signals.generator import generate as generate_signals
from framework.cli.main import main
from framework.config.composition import compose
from framework.runs.inference import Predictor
from framework.runs.runner import run_experiment

TREES = {"_target_": "lightgbm", "rounds": 10}
PLUGIN = {
    "pond/__init__.py": "from framework.plugins import Plugin\nplugin = Plugin({'member': {'pike': 'pond.fish.Pike'}})",
    "pond/fish.py": "from framework.models.boosting.lightgbm import LightGBM\nclass Pike(LightGBM): pass",
    "pond-1.dist-info/METADATA": "Name: pond\nVersion: 1",
    "pond-1.dist-info/entry_points.txt": "[medalkit.plugins]\npond = pond:plugin",
    "my_features.py": "def double(frame):\n    from my_helper import FACTOR\n    return frame[['x']] * FACTOR",
    "my_helper.py": "FACTOR = 2",
    "secrets.txt": "not for Kaggle",
}
ATOMS = """
import numpy as np

from framework.data.adapters.base import Adapter
from framework.data.views import ArrayView


class Atoms(Adapter):
    def read(self, source):
        folder = source.folder / ("train" if source.is_training else "test")
        texts = [(folder / name / "geometry.xyz").read_text() for name in source.table.text(["id"])["id"]]
        return ArrayView(np.array([[text.count("atom")] for text in texts], dtype=np.float32))
"""


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def exported(run="run"):
    assert main(["export", run, "out", "--no-wheels", "--user", "ada", "--competition", "contest"]) == 0
    facts = json.loads(Path("out/export.json").read_bytes())
    assert facts["verification"]["larger_rows"] == 2 * facts["verification"]["rows"]
    return facts


def run_notebook(tmp_path, data):
    """With the inputs mounted as on Kaggle, and nothing on the path but the installed libraries."""
    (tmp_path / "input/competitions").mkdir(parents=True)
    (dataset,) = json.loads((tmp_path / "out/kernel-metadata.json").read_bytes())["dataset_sources"]
    (mount := tmp_path / "input/datasets" / dataset).parent.mkdir(parents=True)
    mount.symlink_to(tmp_path / "out")
    (tmp_path / "input/competitions/contest").symlink_to(data)
    source = json.loads((tmp_path / "out/notebook.ipynb").read_text())["cells"][0]["source"]
    subprocess.run([sys.executable, "-I", "-c", source.replace("/kaggle/input", str(tmp_path / "input"))], check=True)


def test_the_manuals_resume_recipe_stops_when_there_is_nothing_to_copy(tmp_path):
    page = (Path(__file__).parents[3] / "docs/kaggle.md").read_text(encoding="utf-8")
    (recipe,) = (block for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "copytree" in block)
    recipe = recipe.replace("/kaggle/", f"{tmp_path.as_posix()}/")
    with pytest.raises(FileNotFoundError):
        exec(recipe, {})
    (earlier := tmp_path / "input/notebooks/YOU/MY-NOTEBOOK/run").mkdir(parents=True)
    (earlier / "run.json").write_text("{}")
    (earlier / "run.json").chmod(0o444)
    exec(recipe, {})
    assert (tmp_path / "working/run/run.json").stat().st_mode & 0o200


def test_a_folder_with_other_files_is_not_replaced(table_config, tmp_path, capsys):
    run_experiment(table_config({"trees": TREES}))
    assert main(["export", "run", str(tmp_path)]) == 2 and "would be lost" in capsys.readouterr().err


@pytest.mark.slow
def test_a_users_plugin_and_a_blend_export_and_a_stale_run_does_not(table_config, table_data, tmp_path):
    for name, text in PLUGIN.items():
        (tmp_path / "mine" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "mine" / name).write_text(text)

    def medalkit(*words):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "mine")}
        return subprocess.run(
            [sys.executable, "-m", "framework.cli", *words],
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )

    words = ["experiment=examples/table", f"data.dir={table_data}", "competition.id=id", "competition.target=label"]
    words += ["metric=accuracy", "cv.folds=3", "members.trees._target_=pike", "members.trees.rounds=10", "run.dir=own"]
    assert (
        medalkit("run", *words, "++members.trees.features=[{_target_:function,function:my_features.double}]").stderr
        == ""
    )
    run_experiment(table_config())
    assert main(["blend", "own", "run", "run.dir=both"]) == 0
    assert medalkit("export", "both", "out", "--no-wheels", "--competition", "contest").stderr == ""
    copied = {path.name for path in (tmp_path / "out/code").iterdir() if path.suffix != ".dist-info"}
    assert copied == {"framework", "pond", "my_features.py", "my_helper.py"}
    assert not list((tmp_path / "out").rglob("rows")) and not (tmp_path / "out/code/framework/models/training").exists()
    (tmp_path / "mine/my_helper.py").write_text("FACTOR = -20")
    assert "differs from the run's" in medalkit("export", "both", "out", "--no-wheels").stderr
    run_notebook(tmp_path, table_data)
    assert (tmp_path / "submission.csv").read_text() == (tmp_path / "both/submission.csv").read_text()


@pytest.mark.slow
def test_space_signals_exports(tmp_path):
    (tmp_path / "data").mkdir()
    generate_signals(tmp_path / "data", train_rows=60, test_rows=10)
    small = ["cv.folds=2", "members.cnn.epochs=1", "members.spectrum.estimator.max_iter=2"]
    run_experiment(compose(["experiment=space_signals/writeup", "data.dir=data", "run.dir=run", *small]))
    assert "scikit-learn" in exported()["libraries"]
    assert len(list((tmp_path / "out/run/jobs").glob("*/*"))) == 2  # only the refits


@pytest.mark.slow
def test_indoor_exports(tmp_path):
    generate_indoor(tmp_path / "data", sites=1, paths=8)
    run_experiment(compose(["experiment=indoor/best", "data.dir=data", "run.dir=run", "cv.folds=2"]))
    assert exported()["server"] is None


@pytest.mark.slow
def test_cmi_exports_as_an_inference_server(tmp_path):
    generate_cmi(tmp_path / "data", train_subjects=4, test_subjects=1)
    words = [
        "experiment=cmi/second_place_base",
        "data.dir=data",
        "run.dir=run",
        "size=small",
        "cv.folds=2",
        "cv.only=0",
    ]
    config = compose([*words, "stream.orders=1"])
    outcome = run_experiment(
        config | {"members": {name: node | {"epochs": 1} for name, node in config["members"].items()}}
    )
    verification = exported()["verification"]
    assert verification["rows"] == 102 and verification["timed_rows"] >= 3 * 32
    assert main(["blend", "run", "run", "run.dir=both"]) == 0
    stream, (task,) = (blend := Predictor("both")).stream(), blend.read_test().values()
    answers = [stream.answer(task.take(np.array([row])))["blend"].table.iloc[0].idxmax() for row in range(5)]
    assert answers == outcome.submission["gesture"][:5].tolist()
    (tmp_path / "data/kaggle_evaluation").mkdir()
    (tmp_path / "data/kaggle_evaluation/cmi_inference_server.py").write_text(STAND_IN_API)
    run_notebook(tmp_path, tmp_path / "data")
    assert pd.read_parquet("submission.parquet")["gesture"].tolist() == outcome.submission["gesture"].tolist()


@pytest.mark.slow
def test_auto_exports(table_data):
    settings = ["competition.target=label", "metric=accuracy", "budget_s=10", "planner.pretrained=false"]
    run_experiment(compose(["experiment=auto", f"data.dir={table_data}", "run.dir=run", *settings]))
    assert exported()["verification"]["rows"] == 50


@pytest.mark.slow
def test_a_users_files_in_a_folder_per_row_export_from_a_public_test_of_three_rows(tmp_path, table_config, monkeypatch):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/my_atoms.py").write_text(ATOMS)
    monkeypatch.syspath_prepend(tmp_path / "mine")
    rows = pd.DataFrame({"id": [*range(30), 0, 1, 2], "atoms": np.arange(33) % 7 + 1})
    for number, (name, atoms) in enumerate(rows.itertuples(index=False)):
        (folder := tmp_path / f"data/{'train' if number < 30 else 'test'}/{name}").mkdir(parents=True)
        (folder / "geometry.xyz").write_text("atom 0 0 0\n" * atoms)
    rows[:30].assign(label=rows["atoms"] > 3)[["id", "label"]].to_csv("data/train.csv", index=False)
    rows[30:][["id"]].to_csv("data/test.csv", index=False)
    competition = {"sample_file": None, "views": {"atoms": {"_target_": "my_atoms.Atoms"}}}
    run_experiment(table_config(competition=competition, data={"dir": "data"}))
    verification = exported()["verification"]
    assert verification["rows"] == 3 and verification["timed_rows"] > 100
    assert not json.loads(Path("out/kernel-metadata.json").read_bytes())["enable_gpu"]
