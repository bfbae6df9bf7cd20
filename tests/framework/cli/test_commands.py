import json
import subprocess
import sys

import pytest
import yaml

from framework.cli.main import main
from framework.config.composition import compose
from framework.config.search_path import group_options
from framework.experiment.checks import check_config
from framework.experiment.experiment import Experiment

FAST = ["run", "experiment=space_signals/fast", "data.dir=."]
OWN_EXPERIMENT = """\
# @package _global_
defaults:
  - /competition: tables
  - /member@members.linear: logistic
competition: {id: id, target: label}
metric: accuracy
cv: {folds: 2}
"""


def modules_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


@pytest.mark.parametrize("experiment", [name for name in group_options("experiment") if name != "auto"])
def test_every_shipped_experiment_binds_to_its_signatures(experiment):
    needed = ["competition.target=y", "metric=rmse"] if experiment == "examples/table" else []
    config = compose([f"experiment={experiment}", "data.dir=.", *needed])
    check_config(Experiment.from_config(config))
    assert config["run"]["dir"] == f"runs/{experiment}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rnu"], "Did you mean 'run'"),
        (["run", "data.dir=."], "Choose an experiment"),
        (FAST[:2], "For generated data, use `medalkit demo`"),
        ([*FAST[:2], "data.dir=nowhere"], "nowhere is not a folder"),
        (FAST, "has no file 'multimodal_train.csv'"),
        (["run", "experiment=space_signals/fats"], "Did you mean 'space_signals/fast'"),
        (["run", "experimnet=space_signals/fast"], "Did you mean 'experiment'"),
        ([*FAST, "sede=1"], "Did you mean 'seed'"),
        ([*FAST, "+sede=1"], "Did you mean 'seed'"),
        ([*FAST, "members.cnn.epohcs=1"], "Did you mean 'members.cnn.epochs'"),
        ([*FAST, "epochs=1"], "Did you mean 'members.cnn.epochs'"),
        ([*FAST, "+members.cnn.epoch=1"], "members.cnn.epoch: Network has no such setting. Did you mean 'epochs'"),
        ([*FAST, "members.cnn.epochs=many"], "Expected int"),
        ([*FAST, "members.cnn.schedule=cosin"], "Did you mean 'cosine'"),
        ([*FAST, "members.cnn._target_=netwrk"], "Did you mean 'network'"),
        ([*FAST, "members.cnn.weights=gone.pt"], "no file gone.pt"),
        ([*FAST, "metric=acuracy"], "Did you mean 'accuracy'"),
        ([*FAST, "cv.kind=groupd"], "Did you mean 'grouped'"),
        ([*FAST, "+postprocess.blend.inputs=[cnn,spectra]"], "Did you mean 'spectrum'"),
        ([*FAST, "-m", "members.cnn.schedule=cosine,onecycle"], "Did you mean 'one_cycle'"),
        (["predict", "."], "is not a run"),
        (["demo", "space"], "no demo named 'space'"),
    ],
)
def test_a_slip_fails_before_any_work_with_a_suggestion(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_all_mistyped_settings_are_reported_at_once(capsys):
    main([*FAST, "+members.cnn.encoders.symbol.width=3", "+members.spectrum.round=3"])
    assert capsys.readouterr().err.count("has no such setting") == 2


def test_a_mistyped_override_imports_nothing_heavy():
    loaded = modules_after(f"from framework.cli.main import main; main({[*FAST, 'sede=1']})")
    assert "hydra" in loaded and not loaded & {"torch", "pandas", "numpy"}


def test_cfg_job_prints_the_composed_config(capsys):
    assert main([*FAST, "seed=7", "--cfg", "job"]) == 0
    assert yaml.safe_load(capsys.readouterr().out)["seed"] == 7


def test_a_sweep_from_the_users_own_config_folder(table_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my conf/experiment").mkdir(parents=True)
    (tmp_path / "my conf/experiment/mine.yaml").write_text(OWN_EXPERIMENT)
    sweep = ["-m", "+members.linear.estimator.1.alpha=1e9,0.1"]
    assert main(["run", "-cd", "my conf", "experiment=mine", f"data.dir={table_data}", *sweep]) == 0
    weak, strong = (json.loads((tmp_path / f"runs/mine/{n}/metrics.json").read_text())["score"] for n in (0, 1))
    assert weak < 0.5 < 0.8 < strong


def test_predict_reproduces_a_network_without_hydra_or_lightning(table_config, table_data, tmp_path):
    from framework.runs.runner import run_experiment

    network = {"_target_": "network", "encoders": {"table": {"_target_": "mlp", "widths": [4]}}, "epochs": 1}
    run_experiment(table_config({"net": network}, competition={"target": "amount", "sample_file": None}, metric="mae"))
    arguments = ["predict", str(tmp_path / "run"), f"data.dir={table_data}", "-o", str(tmp_path / "again.csv")]
    loaded = modules_after(f"from framework.cli.main import main; main({arguments})")
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "run/submission.csv").read_bytes()
    assert "torch" in loaded and not loaded & {"hydra", "omegaconf", "lightning"}
