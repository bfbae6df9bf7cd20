"""Runs jobs side by side, each with its own share of the GPUs and the cores."""

import os
import shutil
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Any

from framework.components import TARGET, Config, locate_class, parameters, walk
from framework.errors import MedalkitError
from framework.experiment.settings import Scheduling
from framework.jobs.execution import Execution, MemberData
from framework.jobs.job import Job, Tables
from framework.jobs.pools import Pool, Processes
from framework.messages import say
from framework.models.member import Hardware
from framework.processes import starting_workers, worker_pool
from framework.threads import available_cores, thread_limits

SMALL_JOBS_PER_GPU = 4
GPU_VARIABLE = "CUDA_VISIBLE_DEVICES"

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
    gpus = _visible_gpus() if hardware.device in ("auto", "cuda") and shutil.which("nvidia-smi") else []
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
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    gpu_of = {worker_pool(1, environment): environment.get(GPU_VARIABLE) for environment in environments}
    idle, waiting = list(gpu_of), deque(executions)
    running: dict[Future, tuple[Any, Execution, bool]] = {}

    def shares_gpu(worker: Any) -> bool:
        return gpu_of[worker] is not None and list(gpu_of.values()).count(gpu_of[worker]) > 1

    try:
        while waiting or running:
            while idle and waiting:
                worker, execution = idle.pop(), waiting.popleft()
                with starting_workers():
                    future = worker.submit(execution.run, data[execution.job.member], run)
                running[future] = worker, execution, shares_gpu(worker)
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                (worker, execution, had_company), error = running.pop(future), future.exception()
                if isinstance(error, TerminatedWorkerError):
                    raise MedalkitError(
                        f"{execution.job}: Its process died, perhaps for lack of memory. Finished work is kept; "
                        "repeat the command, with fewer jobs.workers if it happens again."
                    ) from error
                was_crowded_out = had_company and "out of memory" in str(error)  # torch's class would load torch
                if was_crowded_out and shares_gpu(worker):
                    worker.shutdown(kill_workers=True)
                    del gpu_of[worker]
                else:
                    idle.append(worker)
                if was_crowded_out:
                    say(f"{execution.job}: The GPU's memory ran out, so it starts again with fewer jobs beside it.")
                    waiting.appendleft(execution)
                else:
                    yield execution.job, future.result()
    finally:
        for worker in gpu_of:
            worker.shutdown(kill_workers=True)
