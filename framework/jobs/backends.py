"""Runs jobs side by side, each with its own share of the GPUs and the cores."""

import os
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path

from framework.components import TARGET, Config, locate_class, parameters, walk
from framework.errors import MedalkitError
from framework.experiment.settings import Scheduling
from framework.jobs.execution import Execution, MemberData
from framework.jobs.job import Job, Tables
from framework.jobs.pools import GPU_VARIABLE, CrowdedOut, Pool, Processes, WorkerDied
from framework.messages import say
from framework.models.boosting.gpu import cuda_devices
from framework.models.member import Hardware
from framework.threads import available_cores, thread_limits

SMALL_JOBS_PER_GPU = 4

Finished = Iterator[tuple[Job, tuple[Tables, Tables]]]


def run_elsewhere(
    settings: Scheduling, executions: Sequence[Execution], data: Mapping[str, MemberData], run: Path
) -> Finished:
    """The jobs with their predictions, in the order that they finish."""
    if executions and settings.backend == "ray":
        from framework.jobs.cluster import run_on_ray

        yield from run_on_ray(executions, data, run, settings.address, settings.threads or 1)
    elif executions:
        gpus = _gpus(executions)
        are_small = bool(gpus) and not any(backbones(execution.plan.config) for execution in executions)
        yield from _run_in_processes(executions, data, run, environments(settings, len(executions), gpus, are_small))


def open_pool(settings: Scheduling, hardware: Hardware) -> Pool:
    """Workers for members of any kind, as many as the settings ask for."""
    if settings.backend == "ray":
        from framework.jobs.cluster import Cluster

        return Cluster(settings.address, settings.threads or 1)
    gpus = _visible_gpus() if hardware.device in ("auto", "cuda") and cuda_devices() else []
    return Processes(environments(settings, sys.maxsize, gpus, are_small=True))


def environments(settings: Scheduling, jobs: int, gpus: Sequence[str], are_small: bool = False) -> list[dict[str, str]]:
    """Each worker's environment variables, which its libraries read as they load.

    A small network leaves its GPU idle while Python prepares the next step, so several share one if cores allow.
    """
    cores = available_cores()
    wanted = max(cores // (settings.threads or 1), 1)
    if gpus:
        wanted = len(gpus) * (min(max(wanted // len(gpus), 1), SMALL_JOBS_PER_GPU) if are_small else 1)
    count = min(wanted if settings.workers == "auto" else settings.workers, jobs)
    limits = thread_limits(settings.threads or max(cores // count, 1))
    return [limits | ({GPU_VARIABLE: gpus[slot % len(gpus)]} if gpus else {}) for slot in range(count)]


def backbones(config: Config) -> list[Config]:
    """The components that can start from published weights."""
    return [node for _, node in walk(config) if "pretrained" in parameters(locate_class(node[TARGET]))]


def _gpus(executions: Sequence[Execution]) -> list[str]:
    """The CUDA devices to share out, as CUDA_VISIBLE_DEVICES names them."""
    if executions[0].hardware.device not in ("auto", "cuda") or not any(
        execution.plan.model.uses_torch for execution in executions
    ):
        return []
    return _visible_gpus()


def _visible_gpus() -> list[str]:
    from framework.devices import usable_gpus  # other members must run without torch

    visible = os.environ.get(GPU_VARIABLE)
    return [visible.split(",")[number] if visible else str(number) for number in usable_gpus()]


def _run_in_processes(
    executions: Sequence[Execution], data: Mapping[str, MemberData], run: Path, environments: list[dict[str, str]]
) -> Finished:
    waiting = deque(executions)
    running: dict[Future, Execution] = {}
    with Processes(environments) as pool:
        while waiting or running:
            while waiting and len(running) < pool.size:
                execution = waiting.popleft()
                running[pool.train(execution, data[execution.job.member], run)] = execution
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                execution = running.pop(future)
                try:
                    yield execution.job, pool.result(future)
                except CrowdedOut as error:
                    say(f"{execution.job}: {error}")
                    waiting.appendleft(execution)
                except WorkerDied as error:
                    advice = "Finished work is kept; repeat the command, with fewer jobs.workers if it happens again."
                    raise MedalkitError(f"{execution.job}: {error} {advice}") from error
