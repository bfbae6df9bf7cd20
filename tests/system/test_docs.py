"""Follows each page of the manual from top to bottom, on small generated data."""

import functools
import os
import pkgutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from framework.cli import run as run_command
from framework.components import walk
from framework.config import composition
from framework.errors import MedalkitError
from tests.system.manual_reader import Reader, forget_plugins

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
HOST_VARIABLES = ("RAY_ADDRESS", "MLFLOW_TRACKING_URI")
AT_MOST = {"epochs": 1, "rounds": 20, "max_iter": 20, "times": 1, "budget_s": 4}
GENERATORS = {
    "space_signals": ("competitions.space_signals.generator.generate", {"train_rows": 120, "test_rows": 24}),
    "cmi": ("competitions.cmi.generator.generate", {"train_subjects": 2, "test_subjects": 1}),
    "indoor": ("competitions.indoor.generator.generate", {"sites": 1, "paths": 12}),
}


def write_motion(folder):
    """Sequences in MotionSense's columns: 4 + 1 subjects, each with 8 of two activities."""
    rng, rows = np.random.default_rng(0), np.arange(5 * 16 * 32)
    channels = [f"{name}.{axis}" for name in ("gravity", "rotationRate", "userAcceleration") for axis in "xyz"]
    frame = pd.DataFrame({"sequence_id": rows // 32, "step": rows % 32, "subject": rows // 512})
    frame[channels] = rng.normal(size=(len(rows), 9))
    frame["activity"] = np.where(frame.sequence_id % 2, "walk", "sit")
    test = frame[frame.subject == 4]
    frame[frame.subject < 4].to_csv(folder / "train.csv", index=False)
    test.drop(columns="activity").to_csv(folder / "test.csv", index=False)
    test[["sequence_id", "activity"]].drop_duplicates().to_csv(folder / "sample_submission.csv", index=False)


@pytest.fixture(scope="module")
def data_for(tmp_path_factory):
    """The folder of small data for a family of experiments. The demos' generators shrink with it."""
    writers = {"examples/motion": write_motion}
    with pytest.MonkeyPatch.context() as patch:
        for name, (path, sizes) in GENERATORS.items():
            writers[name] = functools.partial(pkgutil.resolve_name(path), **sizes)
            patch.setattr(path, writers[name])

        @functools.cache
        def folder_of(family):
            writers[family](folder := tmp_path_factory.mktemp("data"))
            return folder

        yield lambda experiment: next((folder_of(name) for name in writers if experiment.startswith(name)), None)


def shrunk(config):
    for _, node in walk(config):
        node.update({key: min(node[key], most) for key, most in AT_MOST.items() if node.get(key)})
        if "pretrained" in node:
            node["pretrained"] = False
    if config["cv"]["only"] is None:
        config["cv"]["folds"] = 2
    if config["stream"]:
        config["stream"]["orders"] = 1
    return config


@pytest.fixture
def reader(table_data, data_for, tmp_path, monkeypatch, capsys):
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for variable in HOST_VARIABLES:
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    resolve = composition.resolve
    for module in (composition, run_command):
        monkeypatch.setattr(module, "resolve", lambda composed: shrunk(resolve(composed)))
    yield Reader(table_data, data_for, monkeypatch, capsys)
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__") if module else "").startswith(f"{folder}{os.sep}"):
            del sys.modules[name]
    forget_plugins()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_reader_can_follow(page, reader):
    reader.follow(page.read_text(encoding="utf-8"))
    if page.stem == "tutorial":
        assert Path("submission.csv").read_text() == Path("runs/both/submission.csv").read_text()
    print(*(f"Not run: {item}" for item in reader.left_out), sep="\n")  # pytest -rP shows these


@pytest.mark.parametrize(
    "block",
    [
        "```sh\nmedalkit run experiment=examples/table data.dir=DIR cv.fold=3\n```",
        "```sh\nmedalkit run experiment=indoor/best data.dir=DIR leek=false  # not tested: slow\n```",
        "```sh\nmedalkit export RUN out --usr me  # not tested: slow\n```",
        "```sh\nwhoami\n```",
        "```yaml\npostprocess:\n  assign: {_target_: assign, capacty: 1}\n```",
        "```python\nprint(1 + 1)\n```\n\n```text\n3\n```",
        "```\nmedalkit list\n```",
    ],
)
def test_a_wrong_block_is_noticed(block, reader):
    with pytest.raises((AssertionError, MedalkitError, SystemExit)):
        reader.follow(block)
