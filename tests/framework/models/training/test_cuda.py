"""Recorded passes, and the rest that differs on CUDA. What needs such a device is skipped without one."""

from functools import partial

import numpy as np
import pytest
import timm
import torch

from framework.data.adapters.base import Source
from framework.data.views import ArrayView, SequenceView
from framework.features import frozen
from framework.models import inputs
from framework.models.encoders.cnn import SmallCNN
from framework.models.encoders.mlp import MLP
from framework.models.encoders.ranking import Ranking
from framework.models.encoders.strided_cnn import StridedCNN
from framework.models.member import Context, Hardware
from framework.models.network import Network
from framework.models.sequences.network import SequenceNetwork
from framework.models.sequences.packing import AllSteps
from framework.models.sequences.stems import GridStems, Stems
from framework.models.training import callbacks, recording
from framework.models.training.module import TrainingModule

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
ROWS = 100
NETWORKS = {
    "mlp": (Network, "vector", partial(MLP, widths=[8], dropout=0.0)),
    "cnn": (Network, "image", partial(SmallCNN, widths=[8])),
    "strided": (Network, "steps", partial(StridedCNN, channels=[8], kernels=[3])),
    "stems": (SequenceNetwork, "steps", partial(Stems, stem=[[8, 3]], merge=[[8, 5]], dropout=0.0)),
    "grids": (SequenceNetwork, "steps", partial(GridStems, side=2, grid=[[4, 3]], dropout=0.0, grid_dropout=0.0)),
}


@pytest.fixture
def task(make_task):
    rng = np.random.default_rng(0)
    labels, lengths = np.arange(ROWS) % 3, rng.integers(5, 90, ROWS)
    steps = rng.normal(labels.repeat(lengths)[:, None], size=(lengths.sum(), 8))
    return make_task(
        labels,
        vector=rng.normal(2 * labels[:, None], size=(ROWS, 4)),
        image=rng.normal(labels[:, None, None, None], size=(ROWS, 3, 8, 8)),
        steps=SequenceView(steps, np.r_[0, lengths.cumsum()]),
        ids=rng.integers(1, 9, (ROWS, 4)),
    )


@pytest.fixture
def replays(monkeypatch):
    """The graphs that were replayed, once for each time."""
    calls, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: (calls.append(id(graph)), replay(graph)))
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    return calls


def probabilities(task, name, device="cuda", precision="fp32", context=None, **settings):
    kind, view, encoder = NETWORKS[name]
    defaults = {"encoders": {view: encoder}, "epochs": 4, "batch_size": 16, "optimizer": "sgd", "learning_rate": 0.02}
    network = kind(**defaults | {"clip_norm": 5.0, "ema": 0.5} | settings)
    context = Context(hardware=Hardware(device=device, precision=precision, cuda_graphs=True), **context or {})
    network.fit(task, context)
    return network.predict(task, context)["y"].to_numpy()


@needs_cuda
@pytest.mark.parametrize("name", NETWORKS)
def test_replayed_passes_learn_what_the_cpu_learns(task, name, replays):
    np.testing.assert_allclose(probabilities(task, name), probabilities(task, name, "cpu"), atol=2e-3)
    assert len(replays) > 14 and len(set(replays)) > 1


@needs_cuda
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize("name", ["cnn", "grids"])
def test_replays_change_nothing_under_mixed_precision(task, name, precision, replays, monkeypatch):
    replayed = probabilities(task, name, precision=precision, epochs=10)
    assert replays and (replayed.argmax(axis=1) == task.truth("y")).mean() > 0.9
    monkeypatch.setattr(recording, "MOST_RECORDINGS", 0)
    np.testing.assert_allclose(replayed, probabilities(task, name, precision=precision, epochs=10), atol=0.02)


@needs_cuda
def test_a_resumed_job_draws_the_same_dropout_as_an_unbroken_one(task, tmp_path, monkeypatch):
    monkeypatch.setattr(callbacks, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    fit = partial(probabilities, task, "mlp", encoders={"vector": partial(MLP, widths=[8], dropout=0.5)})

    def crash(share):
        if share > 0.6:
            raise RuntimeError("killed")

    with pytest.raises(RuntimeError, match="killed"):
        fit(context={"scratch": tmp_path, "progress": crash})
    np.testing.assert_allclose(fit(context={"scratch": tmp_path}), fit(), atol=1e-5)


@needs_cuda
def test_prefetched_batches_equal_those_kept_on_the_device(task, replays, monkeypatch):
    kept = probabilities(task, "stems")
    monkeypatch.setattr(inputs, "MOST_BYTES_ON_GPU", 0)
    np.testing.assert_allclose(probabilities(task, "stems"), kept, atol=1e-3)


@needs_cuda
def test_a_pass_that_waits_for_the_device_is_not_recorded(task, replays, monkeypatch):
    usual, forward = probabilities(task, "mlp"), MLP.forward
    monkeypatch.setattr(MLP, "forward", lambda mlp, view: forward(mlp, view) if view.values.any() else None)
    replays.clear()
    np.testing.assert_allclose(probabilities(task, "mlp"), usual, atol=1e-4)
    assert not replays


@needs_cuda
def test_averaging_and_clipping_in_fp16_do_not_wait_for_the_device(task):
    def watch_part_of_the_last_epoch(share):
        torch.cuda.set_sync_debug_mode("error" if 0.8 < share < 0.95 else "default")

    try:
        found = probabilities(task, "cnn", precision="fp16", context={"progress": watch_part_of_the_last_epoch})
    finally:
        torch.cuda.set_sync_debug_mode("default")
    np.testing.assert_allclose(found, probabilities(task, "cnn", "cpu"), atol=0.05)


@needs_cuda
@pytest.mark.parametrize("scale", [1, 1e6], ids=["in fp16", "overflowing"])
def test_frozen_features_are_those_of_the_cpu(scale, tmp_path, monkeypatch):
    torch.save(timm.create_model("test_resnet").state_dict(), tmp_path / "weights.pth")
    images = scale * np.random.default_rng(0).random((50, 3, 32, 32), dtype=np.float32)
    monkeypatch.setattr(frozen, "VALUES_PER_CUDA_CHUNK", images[:7].size)

    def features(device):
        adapter = frozen.FrozenBackbone(source="image", name="test_resnet", weights=str(tmp_path / "weights.pth"))
        adapter.fp16 = True
        adapter.fit(source := Source(None, views={"image": ArrayView(images)}, device=device))
        return adapter.read(source).read()

    expected = features("cpu")
    np.testing.assert_allclose(features("cuda"), expected, atol=5e-3 * np.abs(expected).max())


@pytest.mark.parametrize("name", ["cnn", "strided", "grids"])
def test_padding_and_handing_over_gradients_change_nothing(task, name, monkeypatch):
    def start_as_on_cuda(module):
        module.scaler, module.recorded = None, recording.RecordedPasses(module.graph, lambda loss: loss)

    usual = probabilities(task, name, "cpu", epochs=1)
    monkeypatch.setattr(TrainingModule, "on_train_start", start_as_on_cuda)
    monkeypatch.setattr(recording.RecordedPasses, "_has_room", lambda *_: False)
    monkeypatch.setattr(torch.cuda, "graph_pool_handle", lambda: None)
    monkeypatch.setattr("framework.models.sequences.packing.RealSteps", AllSteps)
    np.testing.assert_allclose(probabilities(task, name, "cpu", epochs=1), usual, atol=1e-4)


class OwnEncoder(MLP):
    pass


@pytest.mark.parametrize(
    ("view", "encoder", "expected"),
    [("vector", MLP, True), ("vector", OwnEncoder, False), ("ids", partial(Ranking, vocabulary=9), False)],
)
def test_only_known_layers_are_recorded(task, view, encoder, expected):
    network = Network(encoders={view: encoder})
    network.check(task)
    assert recording.is_recordable(network.graph) == expected
    network.graph.heads["y"].own_loss = "my_losses.focal"
    assert not recording.is_recordable(network.graph)
