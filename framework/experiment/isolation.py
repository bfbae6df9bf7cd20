"""Keeps torch and the libraries that clash with it in separate processes."""

import sys
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import chdir
from pathlib import Path
from typing import Any

from framework.components import TARGET, locate, walk
from framework.errors import MedalkitError
from framework.experiment.plans import MemberPlan
from framework.processes import starting_workers, worker_pool
from framework.threads import CLASHING_LIBRARIES, is_clashing_library_loaded

LIBRARIES_CLASH = sys.platform == "darwin"

_workers: dict[bool, Any] = {}  # by whether they run torch


def is_isolated(plan: MemberPlan) -> bool:
    """Reading the settings of an XGBoost member imports XGBoost here, and then the networks must leave too."""
    if not LIBRARIES_CLASH:
        return False
    return _clashes(plan) or (plan.model.uses_torch and is_clashing_library_loaded())


def call[Returned](plan: MemberPlan, function: Callable[..., Returned], *arguments: Any) -> Returned:
    """Call a function that uses the member: here, or in a process that loads only its side's libraries."""
    return call_apart(plan, function, *arguments) if is_isolated(plan) else function(*arguments)


def _clashes(plan: MemberPlan) -> bool:
    """Whether the member says so, or any part of it, such as a step of a pipeline, comes from such a library."""
    classes = (cls for _, node in walk(plan.config) for cls in getattr(locate(node[TARGET]), "__mro__", ()))
    return plan.model.clashes_with_torch or any(cls.__module__.split(".")[0] in CLASHING_LIBRARIES for cls in classes)


def call_apart[Returned](plan: MemberPlan, function: Callable[..., Returned], *arguments: Any) -> Returned:
    side = plan.model.uses_torch
    if side not in _workers:
        _workers[side] = worker_pool(1, {})
    try:
        with starting_workers():
            future = _workers[side].submit(_call_in, Path.cwd(), function, *arguments)
        return future.result()
    except BrokenExecutor as error:
        del _workers[side]
        raise MedalkitError("Its process died, perhaps for lack of memory. Finished work is kept.") from error
    except KeyboardInterrupt:  # which the worker ignores
        _workers.pop(side).shutdown(kill_workers=True)
        raise


def _call_in[Returned](folder: Path, function: Callable[..., Returned], *arguments: Any) -> Returned:
    with chdir(folder):  # the worker may have started before the caller moved
        return function(*arguments)
