import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import log_loss

from framework.cli.main import main
from framework.errors import MedalkitError
from framework.models.member import Context, Hardware
from framework.models.tabm import TabM
from framework.models.tabm_inputs import TabMInputs, bin_edges
from framework.models.tabm_layers import PiecewiseLinear
from framework.runs.runner import run_experiment

CPU = Hardware(device="cpu", precision="fp32")
SMALL = {"k": 3, "width": 32, "epochs": 10, "batch_size": 64, "learning_rate": 0.03, "bins": 8}


def fitted(task, stop_on=None, **settings):
    member = TabM(**SMALL | settings)
    member.check(task)
    member.fit(task, Context(hardware=CPU, stop_on=stop_on))
    return member


def answers(member, task):
    return member.predict(task.unlabelled(), Context(hardware=CPU))["y"].to_numpy()


def problem(kind, rows=400):
    """The labels follow a number that is far from 0, whether a cell is missing, and a column of 30 categories."""
    rng = np.random.default_rng(0)
    x, shop, gap = rng.choice([-1, 1], rows) * rng.uniform(0.3, 1, rows), rng.integers(30, size=rows), rng.random(rows)
    frame = pd.DataFrame({"x": 1e12 + x, "shop": [f"s{number}" for number in shop], "colour": "red", "empty": np.nan})
    frame["gappy"] = np.where(gap < 0.3, np.nan, 5.0)
    labels = {
        "multiclass": np.where(gap < 0.3, 2, x > 0),
        "binary": shop % 2,
        "multilabel": np.column_stack([x > 0, gap < 0.3]).astype(float),
        "regression": np.column_stack([1000 + x, gap < 0.3]),
    }
    return labels[kind], frame


@pytest.mark.parametrize("kind", ["multiclass", "binary", "multilabel", "regression"])
def test_it_learns_and_predicts_the_same_after_loading_in_any_order(make_task, tmp_path, kind):
    labels, frame = problem(kind)
    task = make_task(labels, kind, table=frame)
    member, loaded = fitted(task.take(np.arange(300)), patience=10), TabM(**SMALL)
    predicted = answers(member, task.take(np.arange(300, 400)))
    truth = np.eye(labels.max() + 1)[labels] if labels.ndim == 1 else labels
    assert np.abs(predicted - truth[300:]).mean() < 0.1
    member.save(tmp_path)
    loaded.load(tmp_path)
    reversed_rows = make_task(labels[:299:-1], kind, table=frame[:299:-1])
    np.testing.assert_allclose(answers(loaded, reversed_rows)[::-1], predicted, rtol=1e-4, atol=1e-4)
    assert np.isfinite(answers(loaded, make_task(labels, kind, table=frame.assign(shop="new", x=1e300)))).all()


def test_weights_move_the_prior_and_mae_aims_at_the_median(make_task):
    labels, table = np.arange(256) % 4 // 3, pd.DataFrame({"x": np.arange(256) // 128})
    weighted = make_task(labels, "binary", {"w": np.where(labels, 12.0, 1.0)}, {"weight": "w"}, table=table)
    assert answers(fitted(weighted), weighted)[:, 1].mean() == pytest.approx(0.8, abs=0.05)
    amounts = make_task(100.0 * labels[:, None], "regression", table=table)
    assert answers(fitted(amounts), amounts).mean() == pytest.approx(25, abs=3)
    assert answers(fitted(amounts, loss="mae"), amounts).mean() == pytest.approx(0, abs=3)


def test_each_sub_model_has_its_own_loss_and_their_probabilities_are_averaged(make_task):
    labels, frame = problem("multiclass", 60)
    member = fitted(task := make_task(labels, table=frame), epochs=1)
    predicted, graph = answers(member, task), member.network.graph
    batch = member.network.reader(member._encoded(task), torch.device("cpu"))(np.arange(60))
    each = graph(batch)["y"].softmax(dim=-1).detach().numpy()
    np.testing.assert_allclose(predicted, each.mean(axis=0), atol=1e-6)
    assert graph.loss(batch).item() == pytest.approx(np.mean([log_loss(labels, one) for one in each]), rel=1e-5)
    assert member.network.error(member._encoded(task), torch.device("cpu")) == pytest.approx(
        log_loss(labels, predicted), rel=1e-5
    )


def test_patience_keeps_the_best_epoch_by_the_rows_that_it_is_given(make_task):
    labels, frame = problem("binary")
    task, opposite = make_task(labels, "binary", table=frame), make_task(1 - labels, "binary", table=frame)
    first, later = (fitted(task, opposite, patience=patience) for patience in (1, 4))
    assert first.stopped_at_ == later.stopped_at_ == 1
    np.testing.assert_array_equal(answers(first, task), answers(later, task))
    assert fitted(task, task, patience=2).stopped_at_ >= 5


def test_the_embedding_of_a_number_is_linear_between_the_edges():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"many": rng.normal(size=200), "few": rng.integers(4, size=200).astype(float)})
    inputs = TabMInputs().fit(frame, 6)
    layer, places = PiecewiseLinear(inputs.layout.bins, 1), torch.from_numpy(inputs.matrix(frame)[:, :2])
    torch.nn.init.normal_(layer.bends)
    embedded = layer(places, torch.zeros_like(places)).detach().numpy()
    for found, name, edges, bends in zip(embedded.T, frame, inputs.edges_, layer.bends.detach().numpy(), strict=True):
        expected = np.interp(frame[name], edges, np.r_[0, bends[: len(edges) - 1, 0].cumsum()])
        np.testing.assert_allclose(found - found.mean(), expected - expected.mean(), atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_edges_span_the_values_and_a_column_of_mostly_zeros_keeps_its_bins(seed):
    rng = np.random.default_rng(seed)
    values = rng.exponential(size=3000) * (rng.random(3000) < 0.1)
    edges = bin_edges(values, 16)
    assert (edges[0], edges[-1]) == (0, values.max()) and (np.diff(edges) > 0).all() and 14 <= len(edges) <= 17


@pytest.mark.parametrize("settings", [{"k": 0}, {"patience": 0}, {"dropout": 1.0}, {"loss": "mae"}])
def test_unsuitable_settings_are_refused_by_name(make_task, settings):
    with pytest.raises(MedalkitError, match=f"{next(iter(settings))}="):
        TabM(**settings).check(make_task(np.arange(4) % 2, "binary", x=np.eye(4)))


@pytest.mark.slow
def test_a_run_predicts_without_lightning_and_exports(table_config, table_data, tmp_path):
    run_experiment(table_config({"tabm": {"_target_": "tabm", **SMALL, "patience": 3}}))
    folder, script = tmp_path / "run", "import framework, sys; framework.load(sys.argv[1]).predict(sys.argv[2]); "
    script += "assert 'lightning' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, folder, table_data], check=True)
    assert main(["export", str(folder), str(tmp_path / "out"), "--no-wheels"]) == 0
    subprocess.run([sys.executable, tmp_path / "out/solution.py", table_data, tmp_path / "kaggle.csv"], check=True)
    assert (tmp_path / "kaggle.csv").read_text() == (folder / "submission.csv").read_text()
