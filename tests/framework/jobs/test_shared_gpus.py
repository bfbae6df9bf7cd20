"""The GPUs here are made up, and threads stand in for the workers."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import torch

from framework.experiment.settings import Scheduling
from framework.jobs import backends, pools


@pytest.mark.parametrize(
    ("cores", "are_small", "expected"), [(16, False, "25"), (16, True, "25252525"), (5, True, "2525"), (1, True, "25")]
)
def test_small_networks_share_a_gpu_as_far_as_the_cores_go(cores, are_small, expected, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", str(cores))
    found = backends.environments(Scheduling(workers="auto"), 99, ["2", "5"], are_small)
    assert "".join(variables["CUDA_VISIBLE_DEVICES"] for variables in found) == expected


def test_a_network_is_small_unless_it_has_a_backbone():
    mlp, timm = {"_target_": "mlp"}, {"_target_": "timm", "name": "resnet18"}
    assert backends.backbones({"_target_": "network", "encoders": {"table": mlp, "image": timm}}) == [timm]


def finished_jobs(monkeypatch, room):
    """Six jobs for four workers on one GPU, whose memory holds `room` workers."""
    alive = []

    class Worker(ThreadPoolExecutor):
        def __init__(self, size, environment):
            super().__init__(size)
            alive.append(self)

        def shutdown(self, kill_workers):
            super().shutdown()
            alive.remove(self)

    def run(data, folder):
        if len(alive) > room:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(pools, "worker_pool", Worker)
    executions = [SimpleNamespace(job=SimpleNamespace(member="net", fold=fold), run=run) for fold in range(6)]
    finished = backends._run_in_processes(executions, {"net": None}, None, [{"CUDA_VISIBLE_DEVICES": "0"}] * 4)
    return sorted(job.fold for job, _ in finished)


@pytest.mark.parametrize("room", [1, 3])
def test_a_job_that_is_crowded_out_starts_again(room, monkeypatch):
    assert finished_jobs(monkeypatch, room) == list(range(6))


def test_a_job_that_does_not_fit_alone_fails(monkeypatch):
    with pytest.raises(torch.OutOfMemoryError):
        finished_jobs(monkeypatch, room=0)
