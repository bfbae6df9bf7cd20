"""Runs jobs on Ray. Data goes out and job folders come back through Ray itself, so no disk has to be shared."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, as_completed
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from packaging.specifiers import SpecifierSet

from framework.data.cache import MappedArray
from framework.errors import MedalkitError
from framework.files import atomic
from framework.jobs.backends import Finished
from framework.jobs.execution import Execution, MemberData
from framework.jobs.pools import Pool, wants_gpu

RETRIES = 3  # after a worker or its node has died
# Before widening this, and the ray extra, search the new source for who contacts cloud metadata addresses.
KNOWN_VERSIONS = ">=2.40,<2.62"


class Cluster(Pool):
    """Ray at an address, where each piece of work has so many threads. Its size is that of the cluster now."""

    def __init__(self, address: str | None, threads: int) -> None:
        self._connection = ExitStack()
        self._ray, self._threads = self._connection.enter_context(_connected(address)), threads
        # Between local processes a cached array travels as its file's name, which another machine could not open.
        self._ray.util.register_serializer(MappedArray, serializer=np.asarray, deserializer=np.asarray)
        resources = self._ray.cluster_resources()
        self.size, self._has_gpus = max(int(resources.get("CPU", 0) // threads), 1), resources.get("GPU", 0) > 0
        self._references: dict[Future, Any] = {}
        self._jobs: dict[Future, tuple[Execution, MemberData, Path]] = {}
        self._shared: tuple[MemberData | None, Any] = None, None  # a member's jobs come together, and share its data

    def submit(self, function: Callable[..., Any], *arguments: Any, uses_gpu: bool = False) -> Future:
        remote = self._ray.remote(num_cpus=self._threads, max_retries=RETRIES)(_call)
        reference = remote.options(num_gpus=int(self._has_gpus and uses_gpu)).remote(function, *arguments)
        self._references[future := reference.future()] = reference
        return future

    def train(self, execution: Execution, data: MemberData, run: Path) -> Future:
        if self._shared[0] is not data:
            self._shared = data, self._ray.put(data)
        uses_gpu = wants_gpu(execution.plan, execution.hardware)
        self._jobs[future := self.submit(_job_files, execution, self._shared[1], uses_gpu=uses_gpu)] = (
            execution,
            data,
            run,
        )
        return future

    def result(self, future: Future) -> Any:
        reference, job = self._references.pop(future), self._jobs.pop(future, None)
        try:
            returned = self._ray.get(reference)
        except self._ray.exceptions.RayTaskError as error:
            raise error.cause from error
        if job is None:
            return returned
        execution, data, run = job
        with atomic(run / execution.job.path) as draft:
            for name, contents in returned.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(contents)
        return execution.run(data, run)

    def close(self) -> None:
        with self._connection:
            for reference in self._references.values():
                self._ray.cancel(reference, force=True)


def run_on_ray(
    executions: Sequence[Execution], data: Mapping[str, MemberData], run: Path, address: str | None, threads: int
) -> Finished:
    """All are submitted at once, so that a cluster that scales sees the whole demand."""
    with Cluster(address, threads) as cluster:
        jobs = {cluster.train(item, data[item.job.member], run): item.job for item in executions}
        for future in as_completed(jobs):
            yield jobs[future], cluster.result(future)


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def _job_files(execution: Execution, data: MemberData) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as run:
        execution.run(data, Path(run))
        folder = Path(run) / execution.job.path
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def starting_privately() -> Iterator[None]:
    """A cluster that this process starts in this block listens on loopback, and contacts nothing else.

    Ray has no setting for that, so its internals are replaced. Where they may have changed, no cluster starts.
    """
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    refusal = MedalkitError(
        f"medalkit cannot keep Ray {ray.__version__} from contacting cloud metadata addresses, so it starts no "
        f"cluster. Install 'ray{KNOWN_VERSIONS}', start a cluster yourself and set jobs.address, or use jobs.workers."
    )
    if ray.__version__ not in SpecifierSet(KNOWN_VERSIONS, prereleases=False):
        raise refusal
    patches: list[Any] = [
        # Even with the dashboard and usage reports off, Ray starts their server, which probes the addresses.
        patch("ray._private.node.Node.start_api_server"),
        patch("ray._private.services.start_api_server", side_effect=refusal),
        # It also asks Google's about any device that it takes for a TPU.
        patch("ray._private.accelerators.tpu._get_tpu_metadata", return_value=None),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
    ]
    with ExitStack() as stack:
        try:
            for replacement in patches:
                stack.enter_context(replacement)
        except (AttributeError, ImportError) as error:
            raise refusal from error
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
        try:
            connection = ray.init(address, include_dashboard=False, logging_level="WARNING")
        except getattr(ray.exceptions, "AuthenticationError", ()) as error:  # older versions have no tokens
            raise MedalkitError(
                f"The Ray cluster at {address} and this machine must have the same token. Set RAY_AUTH_MODE as on "
                f"its head node, and RAY_AUTH_TOKEN to what `ray get-auth-token` prints there. Ray said: {error}"
            ) from error
    with connection:
        yield ray
