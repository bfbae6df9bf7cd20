"""What a suite is given."""

import json
import os
import platform
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

from benchmarks.measure import Process, mean_and_interval, run_process
from benchmarks.rows import with_interval


class Skipped(Exception):
    """Something that the suite needs is absent. The message follows "Skipped, as"."""


class Bench:
    def __init__(self, work: Path, data: Path | None, script: Path | None) -> None:
        self.work = work  # an empty folder, removed afterwards
        self.hardware = hardware()
        self._data, self._script = data, script

    def dataset(self, name: str) -> Path:
        if self._data is None or not (self._data / name).is_dir():
            raise Skipped(f"`--data` gave no `{name}`")
        return self._data / name

    def script(self) -> Path:
        if self._script is None or not self._script.is_file():
            raise Skipped("`--script` gave no file")
        return self._script

    def medalkit(self, *words: str | Path, status: int = 0) -> Process:
        """A whole process, in `work`."""
        return run_process([Path(sys.executable).with_name("medalkit"), *words], self.work, status)

    def metrics(self, run: str) -> dict[str, Any]:
        return json.loads((self.work / run / "metrics.json").read_bytes())

    def score(self, run: str, name: str | None = None) -> float:
        """The out-of-fold score of a member or step of a run in `work`, by default the final one."""
        return self.metrics(run)["scores"][name]["value"] if name else self.metrics(run)["score"]

    def test_score(self, run: str, data: Path, metric: str) -> str:
        """The `accuracy` or `log_loss` of a finished run's submission, with its interval over rows."""
        answers = pd.read_csv(data / "solution.csv", index_col=0)
        given = pd.read_csv(self.work / run / "submission.csv", index_col=0).loc[answers.index, answers.columns]
        if metric == "accuracy":
            return with_interval(*mean_and_interval((given == answers).all(axis=1)))
        losses = -np.log(((given * answers).sum(axis=1) / given.sum(axis=1)).clip(lower=1e-15))
        return with_interval(*mean_and_interval(losses), digits=4)


def hardware() -> str:
    details = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    model = re.search(r"model name\s*: (.*)", details)
    name = (model[1] if model else platform.machine()) + " with AVX-512 bf16" * ("avx512_bf16" in details)
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return f"{cores} cores of {name}, {psutil.virtual_memory().total / 2**30:.0f} GiB"
