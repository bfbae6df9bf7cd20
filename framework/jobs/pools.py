"""Places where work is carried out: this process, or workers that stay alive from one job to the next."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from framework.errors import MedalkitError
from framework.experiment.plans import MemberPlan
from framework.jobs.execution import Execution, MemberData
from framework.models.member import Hardware
from framework.processes import starting_workers, worker_pool

GPU_VARIABLE = "CUDA_VISIBLE_DEVICES"


class CrowdedOut(MedalkitError):
    """Work ran out of memory on a GPU that it shared. The pool has shrunk, so it is worth starting again."""


class WorkerDied(MedalkitError):
    """A worker's process ended in the middle of its work."""


def wants_gpu(plan: MemberPlan, hardware: Hardware) -> bool:
    return plan.model.uses_torch and hardware.device != "cpu"


class Pool(ABC):
    """Takes `size` pieces of work at a time. Leaving its `with` block ends those that are under way."""

    size = 1

    @abstractmethod
    def submit(self, function: Callable[..., Any], *arguments: Any, uses_gpu: bool = False) -> Future:
        """Start a call. Once the future is done, pass it to `result`."""

    def train(self, execution: Execution, data: MemberData, run: Path) -> Future:
        """Start a job, whose result is its predictions."""
        return self.submit(execution.run, data, run)

    def result(self, future: Future) -> Any:
        """What the work returned. If it failed, its error is raised here."""
        return future.result()

    def close(self) -> None:  # noqa: B027
        """End the work that is under way."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class ThisProcess(Pool):
    """Does the work at once, so nothing can end it but the work itself."""

    def submit(self, function: Callable[..., Any], *arguments: Any, uses_gpu: bool = False) -> Future:
        future: Future = Future()
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future


@dataclass(eq=False)
class _Worker:
    environment: Mapping[str, str]
    executor: Any


class Processes(Pool):
    """A worker for each set of environment variables. One that dies costs only its own work, and is replaced."""

    def __init__(self, environments: Sequence[Mapping[str, str]]) -> None:
        self._workers = [_Worker(environment, worker_pool(1, environment)) for environment in environments]
        self._idle, self.size = list(self._workers), len(self._workers)
        self._busy: dict[Future, tuple[_Worker, bool]] = {}  # and whether it shared its GPU as it started

    def submit(self, function: Callable[..., Any], *arguments: Any, uses_gpu: bool = False) -> Future:
        worker = self._idle[-1]
        with starting_workers():
            future = worker.executor.submit(function, *arguments)
            self._busy[future] = self._idle.pop(), self._shares_gpu(worker)
        return future

    def result(self, future: Future) -> Any:
        (worker, had_company), error = self._busy.pop(future), future.exception()
        self._idle.append(worker)
        if isinstance(error, BrokenExecutor):
            worker.executor.shutdown(kill_workers=True)
            worker.executor = worker_pool(1, worker.environment)
            raise WorkerDied("Its process died, perhaps for lack of memory.") from error
        if had_company and "out of memory" in str(error):  # asking for torch's class would load torch
            if self._shares_gpu(worker):
                self._retire(worker)
            raise CrowdedOut("The GPU's memory ran out, so it starts again with fewer jobs beside it.") from error
        return future.result()

    def close(self) -> None:
        for worker in self._workers:
            worker.executor.shutdown(kill_workers=True)

    def _shares_gpu(self, worker: _Worker) -> bool:
        gpu = worker.environment.get(GPU_VARIABLE)
        return gpu is not None and sum(other.environment.get(GPU_VARIABLE) == gpu for other in self._workers) > 1

    def _retire(self, worker: _Worker) -> None:
        worker.executor.shutdown(kill_workers=True)
        self._idle.remove(worker)
        self._workers.remove(worker)
        self.size -= 1
