"""Time, memory and the uncertainty of a score."""

import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Process:
    seconds: float
    cpu_seconds: float
    peak_bytes: float
    output: str


def timed[Returned](function: Callable[[], Returned], repeats: int = 1) -> tuple[float, Returned]:
    """The best of `repeats` calls, or the only one if it takes over half a second."""
    times: list[float] = []
    while len(times) < repeats and min(times, default=0) < 0.5:
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def traced(function: Callable[[], Any]) -> int:
    """The most bytes that Python and NumPy hold during the call, beyond those held before it."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def run_process(command: Sequence[str | Path], folder: Path, status: int = 0) -> Process:
    """Runs the command in `folder`, which also holds its cache. It must end with `status`."""
    stopwatch = [sys.executable, "-P", Path(__file__).with_name("stopwatch.py")]
    environment = os.environ | {"MEDALKIT_CACHE": str(folder / "cache")}
    done = subprocess.run([*stopwatch, *command], cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode != status:
        raise RuntimeError(f"{' '.join(map(str, command))} ended with status {done.returncode}:\n{done.stderr}")
    return Process(*map(float, done.stdout.split()), done.stderr)


def mean_and_interval(values: pd.Series, groups: Any = None) -> tuple[float, float, float]:
    """The mean of one value per row, and its 95% percentile interval from resampling rows or whole groups."""
    sums, counts = values.groupby(values.index if groups is None else groups).agg(["sum", "size"]).to_numpy().T
    draws = np.random.default_rng(0).integers(len(sums), size=(10_000, len(sums)))
    low, high = np.percentile(sums[draws].sum(axis=1) / counts[draws].sum(axis=1), [2.5, 97.5])
    return float(values.mean()), float(low), float(high)
