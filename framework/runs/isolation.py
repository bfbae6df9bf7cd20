"""Keeps libraries that clash with torch out of its process."""

import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from framework.processes import serve
from framework.runs.experiment import MemberPlan

Result = TypeVar("Result")

# On macOS, torch and LightGBM each bring a copy of OpenMP, and a process that loads both crashes.
LIBRARIES_CLASH = sys.platform == "darwin"


def is_isolated(plan: MemberPlan) -> bool:
    return LIBRARIES_CLASH and plan.model.clashes_with_torch


def call(plan: MemberPlan, function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a function that uses the member: here, or in a process that never imports torch."""
    if not is_isolated(plan):
        return function(*arguments)
    from joblib.externals.loky import get_reusable_executor

    executor = get_reusable_executor(max_workers=1, initializer=serve, initargs=(os.getpid(),))
    return executor.submit(function, *arguments).result()
