"""Runs jobs on Ray. Data goes out and job folders come back through Ray itself, so no disk has to be shared."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from framework.data.cache import MappedArray
from framework.files import atomic
from framework.runs.work import MemberData, Work
from framework.runs.workers import Finished

RETRIES = 3  # after a worker or its node has died


def run_on_ray(
    works: Sequence[Work], data: Mapping[str, MemberData], run: Path, address: str | None, threads: int
) -> Finished:
    with _connected(address) as ray:
        # Between local processes a cached array travels as its file's name, which another machine could not open.
        ray.util.register_serializer(MappedArray, serializer=np.asarray, deserializer=np.asarray)
        shared = {name: ray.put(data[name]) for name in {work.job.member for work in works}}
        has_gpus = ray.cluster_resources().get("GPU", 0) > 0
        remote, running = ray.remote(num_cpus=threads, max_retries=RETRIES)(_job_files), {}
        for work in works:
            gpus = int(has_gpus and work.plan.model.uses_torch and work.hardware.device != "cpu")
            running[remote.options(num_gpus=gpus, name=str(work.job)).remote(work, shared[work.job.member])] = work
        while running:
            (ready,), _ = ray.wait(list(running))
            work = running.pop(ready)
            try:
                files = ray.get(ready)
            except ray.exceptions.RayTaskError as error:
                raise error.cause from error
            with atomic(run / work.job.path) as draft:
                for name, contents in files.items():
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    (draft / name).write_bytes(contents)
            yield work.job, work.run(data[work.job.member], run)


def _job_files(work: Work, data: MemberData) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as run:
        work.run(data, Path(run))
        folder = Path(run) / work.job.path
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def starting_privately() -> Iterator[None]:
    """A cluster that this process starts in this block listens on loopback, and contacts nothing else."""
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Even with the dashboard and usage reports off, Ray starts their server, which probes cloud metadata addresses.
    with (
        patch("ray._private.node.Node.start_api_server"),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
    ):
        yield


@contextmanager
def _connected(address: str | None) -> Iterator[Any]:
    """Ray, on the connection that the caller already has, or on a new one."""
    import ray

    if ray.is_initialized():
        yield ray
        return
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    with starting_privately() if address == "local" else nullcontext():
        connection = ray.init(address, include_dashboard=False, logging_level="WARNING")
    with connection:
        yield ray
