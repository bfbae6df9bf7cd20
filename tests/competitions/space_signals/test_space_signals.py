import json

import numpy as np
import pandas as pd
import pytest
import torch

from competitions.space_signals.generator import generate
from framework.cli.main import main
from framework.config.composition import compose
from framework.features.images import Restored
from framework.models.batch import Padded
from framework.models.encoders.cnn import SmallCNN
from framework.runs.runner import run_experiment


def test_the_generator_writes_the_real_format(tmp_path):
    generate(tmp_path, train_rows=33, test_rows=4)
    train, test = (pd.read_csv(tmp_path / name) for name in ("multimodal_train.csv", "multimodal_test_data.csv"))
    assert list(test) == [f"primary_{n}" for n in range(4800)] + [f"modulation_{n}" for n in range(128)]
    assert list(train) == [*test, "label"] and np.bincount(train["label"]).tolist() == [14, 10, 6, 3]


def test_restoring_undoes_salt_and_a_dark_background():
    clean = np.ones((1, 3, 20, 20), dtype=np.float32)
    clean[..., 5:15, 5:15] = np.array([0.8, 0.1, 0.1])[:, None, None]
    damaged = clean * 0.6
    damaged[..., [0, 2, 9, 12], [7, 2, 9, 7]] = 1
    np.testing.assert_allclose(Restored(source="").transform(damaged), 1 - clean, atol=1e-6)


def test_the_cnn_computes_the_published_order_of_layers():
    encoder, images = SmallCNN((3, 40, 40)), torch.rand(4, 3, 40, 40)
    convolutions = [layer for layer in encoder.layers if isinstance(layer, torch.nn.Conv2d)]
    assert [layer.out_channels for layer in convolutions] == [32, 32, 64, 64, 128, 128]
    values = images
    for number, layer in enumerate(convolutions):
        biased = layer(values) + torch.rand(layer.out_channels, 1, 1)
        values = torch.nn.functional.batch_norm(biased, None, None, training=True).relu()
        values = torch.nn.functional.max_pool2d(values, 2) if number % 2 else values
    torch.testing.assert_close(encoder(Padded(images)).values, values.mean(dim=(2, 3)), atol=1e-3, rtol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("recipe", "rows"), [("writeup", 3), ("ablation", 12)])
def test_a_recipe_runs_and_scores_each_of_its_rows(tmp_path, recipe, rows):
    generate(tmp_path, train_rows=220, test_rows=8)
    overrides = [f"data.dir={tmp_path}", f"run.dir={tmp_path}/run", "cv.folds=2", "members.cnn.epochs=1"]
    outcome = run_experiment(compose([f"experiment=space_signals/{recipe}", *overrides]))
    assert len(outcome.scores) == rows and outcome.scores["spectrum"].value > 0.7
    assert list(outcome.submission) == ["id", "label"] and outcome.submission["id"].tolist() == list("01234567")


@pytest.mark.slow
def test_the_demo_solves_its_task_and_says_that_it_is_generated(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo", "debug=one_fold"]) == 0
    run = tmp_path / "runs/demo/space_signals"
    metrics = json.loads((run / "metrics.json").read_text())
    assert metrics["score"] > 0.95 and metrics["generated_data"]
    assert "on generated data" in capsys.readouterr().out and "on generated data" in (run / "report.html").read_text()
