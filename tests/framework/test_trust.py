"""A teammate's run, edited to leave a marker file if anything that it chooses is executed."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
import yaml
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from framework.cli.main import main
from framework.components import build, check_names
from framework.errors import MedalkitError
from framework.export.kaggle import Destination
from framework.files import record_sizes
from framework.models.estimator_files import load_estimators
from framework.runs.runner import run_experiment

TRAP = "open('marker', 'w').close()\nfrom framework.models.boosting.lightgbm import LightGBM as Trees\n"
ESCAPE = "\x1b]0;title\x07[red]"


@pytest.fixture
def run(table_config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry not in ("", str(tmp_path))])
    run_experiment(table_config({"trees": {"_target_": "lightgbm", "rounds": 2}}, cv={"folds": 2}))
    yield tmp_path / "run"
    assert not (tmp_path / "marker").exists()


def edit(path, change):
    contents = yaml.safe_load(path.read_text(encoding="utf-8"))
    change(contents)
    path.write_text(json.dumps(contents))


def refusal(capsys, *words):
    assert main(list(map(str, words))) == 2
    return capsys.readouterr().err


def test_predict_constructs_only_components_and_estimators(run, capsys):
    for node, reason in [
        ({"_target_": "logging.FileHandler", "filename": "marker"}, "cannot name logging.FileHandler"),
        ({"_target_": "framework.files.Path"}, "neither a medalkit component"),
        ({"_target_": "numpy.memmap", "filename": "marker", "mode": "w+", "shape": 1}, "neither a medalkit component"),
        ({"_target_": "pytest.__main__.Anything"}, "cannot name"),
        ({"_target_": "function", "function": "pickle.loads"}, "cannot name pickle.loads"),
        ({"_target_": "function", "function": "framework.files.os.system"}, "cannot call"),
        ({"_target_": "function", "function": "pandas.read_pickle"}, "cannot call"),
    ]:
        edit(run / "result/config.yaml", lambda config, node=node: config["members"]["trees"].update(features=[node]))
        assert reason in refusal(capsys, "predict", run) and reason in refusal(capsys, "export", run, "out")


def test_configs_still_take_ufuncs_kernels_and_splitters():
    check_names({"_target_": "function", "function": "numpy.log1p"})
    assert build({"_target_": "sklearn.gaussian_process.kernels.RBF", "length_scale": 2}).length_scale == 2
    assert build({"_target_": "sklearn.model_selection.KFold", "n_splits": 3}).get_n_splits() == 3


def test_nothing_is_imported_from_the_run_or_the_working_folder(run, capsys):
    edit(run / "result/config.yaml", lambda config: config["members"]["trees"].update(_target_="trap.Trees"))
    for folder in (run, run.parent):
        (folder / "trap.py").write_text(TRAP)
        sys.path.insert(0, str(folder))  # as in a notebook that was started there
        assert "a stored run imports nothing from" in refusal(capsys, "predict", run)


def test_python_m_does_not_import_from_the_working_folder(run):
    (run.parent / "yaml.py").write_text(TRAP)
    environment = os.environ | {"PYTHONPATH": ""}
    subprocess.run([sys.executable, "-m", "framework.cli", "runs", run], check=True, env=environment)


def test_listing_and_blending_evaluate_no_tag_interpolation_or_target(run, capsys, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cret")
    (run.parent / "trap.py").write_text(TRAP)
    sys.path.insert(0, str(run.parent))
    config = run / "result/config.yaml"
    edit(config, lambda config: config["competition"].update(test_file="${oc.env:TOKEN}"))
    assert main(["blend", "run", "run.dir=out"]) == main(["runs", "run", "out"]) == 0
    assert "s3cret" not in capsys.readouterr().out + Path("out/config.yaml").read_text()
    edit(config, lambda config: config["cv"].update(_target_="trap.Trees"))
    assert "cv: It takes no _target_" in refusal(capsys, "blend", "run", "run.dir=out")
    config.write_text("run: !!python/object/apply:os.mkdir [marker]")
    assert "config.yaml is damaged" in refusal(capsys, "blend", "run", "run.dir=out")


def test_stored_state_cannot_replace_a_setting(run):
    for folder in run.glob("jobs/trees/*/model"):
        edit(folder / "state.json", lambda state: state["dict"].append(["predict", "not a method"]))
        (folder / "sizes.json").unlink()
        record_sizes(folder)
    assert main(["predict", "run"]) == 0


@pytest.mark.parametrize("function", [pd.read_pickle, np.load, np.memmap, np.testing.runstring])
def test_an_estimators_file_cannot_hold_a_librarys_other_functions(tmp_path, function):
    skops.io.dump([make_pipeline(FunctionTransformer(function))], tmp_path / "models.skops")
    with pytest.raises(MedalkitError, match=function.__name__):
        load_estimators(tmp_path / "models.skops", [FunctionTransformer()])


def test_stored_paths_cannot_leave_the_run(run, capsys):
    shutil.copytree(run, "other")
    job = next(run.glob("jobs/trees/*")).relative_to(run)
    for path in (f"../other/{job}", f"{run.parent}/other/{job}", f"{run}/{job}"):
        edit(run / "result/manifest.json", lambda m, path=path: m["members"]["trees"]["jobs"][0].update(path=path))
        for words in (["predict", "run"], ["blend", "run", "run.dir=out"], ["export", "run", "export"]):
            assert "lies outside it" in refusal(capsys, *words)


def test_an_export_fetches_no_library_and_writes_no_table_that_the_run_chooses(run, table_data, capsys):
    test = table_data / "test.csv"
    before = test.read_bytes()
    edit(run / "result/config.yaml", lambda config: config["competition"].update(test_file=str(test)))
    assert "outside data.dir" in refusal(capsys, "export", "run", "out", "--no-wheels") and test.read_bytes() == before
    edit(next(run.glob("jobs/trees/*/job.json")), lambda job: job.update(versions={"anything": "1.0"}))
    assert "asks for anything 1.0" in refusal(capsys, "export", "run", "out", "--no-wheels")


def test_names_and_labels_stay_text_on_the_terminal_and_in_the_report(table_config, table_data, tmp_path, capsys):
    text = f"<img src=x>{ESCAPE}"
    for name in ("train.csv", "test.csv"):
        table = pd.read_csv(table_data / name, dtype=str, keep_default_na=False)
        table = table.replace({"żółw": text, "S1": text, "red": text}).rename(
            columns={"x": text, "subject": f"{text}s"}
        )
        table.to_csv(table_data / name, index=False)
    run = tmp_path / "runs" / text
    members = table_config()["members"] | {"trees": {"_target_": "lightgbm", "rounds": 2}}
    run_experiment(table_config(members, competition={"group": f"{text}s"}, run={"dir": str(run)}))
    shutil.copytree(run, tmp_path / "runs/copy")
    edit(run / "metrics.json", lambda metrics: metrics.update(metric=text))
    assert main(["runs", str(run), str(tmp_path / "runs/copy")]) == 0 and main(["predict", f"{run}x"]) == 2
    printed, page = "".join(capsys.readouterr()), (run / "report.html").read_text(encoding="utf-8")
    assert "\x1b" not in printed and printed.count(r"\x1b]0;title\x07[red]") > 4
    assert "<img src=x" not in page and page.count("&lt;img src=x&gt;") > 8


def test_names_stay_text_in_the_notebook(tmp_path):
    name = "'\"))\nopen('marker', 'w') #{0}"
    Destination("ada", "data", name).write(tmp_path, gpu=False)
    source = json.loads((tmp_path / "notebook.ipynb").read_text())["cells"][0]["source"]
    assert ast.parse(source).body[-1].value.args[0].args[0].value == name
