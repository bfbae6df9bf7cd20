"""Places where work is carried out: this process, or workers that stay alive from one job to the next."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Future
from pathlib import Path
from typing import Any, Self

from framework.errors import MedalkitError
from framework.experiment.plans import MemberPlan
from framework.jobs.execution import Execution, MemberData
from framework.models.member import Hardware
from framework.processes import starting_workers, worker_pool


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


class Processes(Pool):
    """A worker for each set of environment variables. One that dies costs only its own work, and is replaced."""

    def __init__(self, environments: Sequence[Mapping[str, str]]) -> None:
        self.size = len(environments)
        self._idle = [(worker_pool(1, environment), environment) for environment in environments]
        self._busy: dict[Future, tuple[Any, Mapping[str, str]]] = {}

    def submit(self, function: Callable[..., Any], *arguments: Any, uses_gpu: bool = False) -> Future:
        with starting_workers():
            future = self._idle[-1][0].submit(function, *arguments)
            self._busy[future] = self._idle.pop()
        return future

    def result(self, future: Future) -> Any:
        worker, environment = self._busy.pop(future)
        if isinstance(future.exception(), BrokenExecutor):
            worker.shutdown(kill_workers=True)
            self._idle.append((worker_pool(1, environment), environment))
            raise WorkerDied("Its process died, perhaps for lack of memory.") from future.exception()
        self._idle.append((worker, environment))
        return future.result()

    def close(self) -> None:
        for worker, _ in [*self._idle, *self._busy.values()]:
            worker.shutdown(kill_workers=True)
