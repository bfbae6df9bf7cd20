import inspect
import subprocess
import sys
import textwrap

import pytest

from framework.components import locate
from framework.plugins import catalog

PARTS = """
from dataclasses import dataclass

import numpy as np
from torch import nn

from framework.data.adapters.base import Adapter
from framework.data.table_competition import TableCompetition
from framework.data.task import prediction_table
from framework.data.views import ArrayView
from framework.metrics import Metric
from framework.models.batch import Padded
from framework.models.encoders.base import Encoder
from framework.models.heads import Multiclass
from framework.models.member import Member
from framework.steps.base import Postprocessor


class Pond(TableCompetition):
    metric = "misses"


class Sign(Adapter):
    def read(self, source):
        return ArrayView(np.sign(source.table.matrix(["x"])))


class Prior(Member):
    def fit(self, task, context):
        self.shares_ = np.bincount(task.truth()) / len(task)

    def predict(self, task, context):
        return {"label": prediction_table(task, "label", np.tile(self.shares_, (len(task), 1)))}


class Wide(Encoder):
    def __init__(self, shape, width: int = 4):
        super().__init__()
        self.layer, self.out_features = nn.Linear(shape[0], width), width

    def forward(self, view):
        return Padded(self.layer(view.values))


class Squared(Multiclass):
    def losses(self, outputs, labels):
        return (outputs.softmax(-1) - labels).square().sum(-1)


class Misses(Metric):
    greater_is_better = False

    def __call__(self, truth, predicted):
        return float((predicted.argmax(1) != truth).sum())


@dataclass
class Always(Postprocessor):
    label: str

    def apply(self, evidence):
        chosen = np.array(evidence.target.columns) == self.label
        return evidence.answer(np.tile(chosen, (len(evidence.task), 1)))
"""
PLUGIN = """
from framework.plugins import Plugin
plugin = Plugin({"metric": {"misses": "pond.parts.Misses", "accuracy": "pond.parts.Misses"}}, conf="pond.conf")
"""
EXPERIMENT = """\
# @package _global_
defaults:
  - /member@members.net: network
competition:
  _target_: pond.parts.Pond
  id: id
  target: label
  views: {sign: {_target_: pond.parts.Sign}}
members:
  net:
    encoders: {sign: {_target_: pond.parts.Wide, width: 3}}
    heads: {label: {_target_: pond.parts.Squared}}
    epochs: 1
  prior: {_target_: pond.parts.Prior}
postprocess:
  blend: {_target_: blend}
  always: {_target_: pond.parts.Always, label: żółw}
cv: {folds: 2}
"""


@pytest.mark.parametrize("name", catalog())
def test_every_listed_component_is_a_documented_class(name):
    component = locate(name)
    assert inspect.isclass(component)
    assert not inspect.isabstract(component)
    assert component.__doc__


def test_a_users_package_supplies_every_contract_beside_a_broken_plugin(tmp_path, table_data, monkeypatch):
    files = {
        "pond/__init__.py": PLUGIN,
        "pond/parts.py": PARTS,
        "pond/conf/__init__.py": "",
        "pond/conf/experiment/pond/all.yaml": EXPERIMENT,
        "pond-1.dist-info/METADATA": "Name: pond\nVersion: 1\n",
        "pond-1.dist-info/entry_points.txt": "[medalkit.plugins]\npond = pond:plugin\nbroken = nowhere:plugin\n",
    }
    for name, text in files.items():
        (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "site" / name).write_text(textwrap.dedent(text), encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))

    def medalkit(*arguments):
        result = subprocess.run([sys.executable, "-m", "framework.cli", *arguments], capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result

    listed = medalkit("list")
    assert "pond/all" in listed.stdout and "misses" in listed.stdout
    assert "'broken' is left out" in listed.stderr and "'accuracy' belongs to the plugin 'core'" in listed.stderr
    output = medalkit("run", "experiment=pond/all", f"data.dir={table_data}", f"run.dir={tmp_path / 'run'}").stdout
    others = 150 - (table_data / "train.csv").read_text(encoding="utf-8").count("żółw")
    assert f"Out-of-fold misses: {others}.0000" in output
    assert (tmp_path / "run/submission.csv").read_text(encoding="utf-8").count("żółw") == 50
