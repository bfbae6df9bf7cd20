"""Where the search trains: small fits side by side, since threads speed them up little, and large ones in turn."""

from dataclasses import replace

from competitions.auto.timing import width_of
from framework.data.reading.limits import memory_limit
from framework.data.task import Task
from framework.experiment.experiment import Experiment
from framework.experiment.settings import Scheduling
from framework.jobs.backends import open_pool
from framework.jobs.pools import Pool, ThisProcess
from framework.threads import available_cores

VALUES_PER_THREAD = 20_000_000  # a fit on so many keeps one more thread busy
BYTES_PER_WORKER, BYTES_PER_VALUE = 1.5e9, 60
MOST_WORKERS = 16
SECONDS_TO_START = 6.0


def first_pool(experiment: Experiment, has_died: bool) -> Pool:
    """For the members that must train. This process is quickest to start, unless one of them has killed it before."""
    if has_died and experiment.hardware.devices == 1:
        return open_pool(Scheduling(threads=available_cores()), experiment.hardware)
    return ThisProcess()


def search_pool(experiment: Experiment, task: Task, seconds: float, has_died: bool) -> Pool:
    """The user's own `jobs` settings, or else as many workers as the cores, the memory and the time make useful."""
    if experiment.jobs.is_parallel:
        return open_pool(experiment.jobs, experiment.hardware)
    values = len(task) * width_of(task, [name for name, view in task.views.items() if view.kind == "table"])
    by_cores = available_cores() // (1 + values // VALUES_PER_THREAD)
    by_memory = int(memory_limit() / 2 // (BYTES_PER_WORKER + BYTES_PER_VALUE * values))
    workers = min(by_cores, by_memory, MOST_WORKERS)
    if workers < 2 or seconds < SECONDS_TO_START or experiment.hardware.devices > 1:
        return first_pool(experiment, has_died)
    return open_pool(replace(experiment.jobs, workers=workers), experiment.hardware)
