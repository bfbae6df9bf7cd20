"""Proves that an export reproduces its run, and measures how long it takes."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from framework.errors import MedalkitError, listing
from framework.export.larger_test import write_larger_test
from framework.files import read_json
from framework.runs.inference import StoredRun
from framework.runs.result import Result
from framework.state import read_state

TOLERANCE = 1e-4
KAGGLE_SECONDS = 9 * 3600


@dataclass(frozen=True)
class Verification:
    """`difference` is the largest between the run's predictions and the export's. Times are this machine's."""

    rows: int
    difference: float
    larger_rows: int
    start_seconds: float
    seconds_per_row: float

    def seconds_for(self, rows: int) -> float:
        return self.start_seconds + rows * self.seconds_per_row

    @property
    def most_rows(self) -> int:
        return int((KAGGLE_SECONDS - self.start_seconds) / self.seconds_per_row)


def verify(export: Path, run: StoredRun, python: str) -> Verification:
    data, stored = run.experiment.data, Result(run.folder)
    with tempfile.TemporaryDirectory() as name:
        results = Path(name)
        write_larger_test([leaf.experiment.competition for leaf in run.trained_runs()], data, results / "larger")
        script = Path(__file__).with_name("rehearsal.py")
        arguments = [script, export.resolve(), data.path.resolve(), results / "larger", results]
        process = subprocess.run(
            [python, "-I", "-B", *map(str, arguments)],
            cwd=results,
            env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(results / "no-weights")},
            capture_output=True,
            text=True,
            check=False,
        )
        if process.returncode:
            doubled = "The second of its two tests holds every row twice, under new ids and groups."
            raise MedalkitError(f"The export failed in a fresh, offline process. {doubled}\n{process.stderr[-3000:]}")
        tables, timing = read_state(results / "predictions"), read_json(results / "timing.json")
        # A stream runs a member only on the rows that are routed to it, so only the answers can be compared.
        names = [stored.manifest["final"]] if run.is_streamed else tables.keys() & stored.manifest["predictions"].keys()
        difference = max(_difference(name, stored.predictions("test", name).table, tables[name]) for name in names)
        rows = _check_submission(run.folder / "submission.csv", results / "submission.csv")
    return Verification(rows, difference, **timing)


def _difference(name: str, expected: pd.DataFrame, found: pd.DataFrame) -> float:
    if set(expected.index) != set(found.index):
        raise MedalkitError(
            "The test files have other rows than the run predicted. Run it again, which retrains nothing."
        )
    gaps = np.abs(expected.to_numpy(dtype=float) - found.loc[expected.index, expected.columns].to_numpy(dtype=float))
    if (wrong := ~(gaps <= TOLERANCE).all(axis=1)).any():
        raise MedalkitError(
            f"The export's {name!r} differs from the run's by up to {gaps.max():.2g}, at the ids "
            f"{listing(expected.index[wrong], most=3)}. If the code or the test files have changed, run it again first."
        )
    return float(gaps.max(initial=0))


def _check_submission(expected: Path, found: Path) -> int:
    """Labels must be the same, and numbers close. Returns the number of rows."""
    ours, theirs = (pd.read_csv(path, dtype=str, keep_default_na=False) for path in (expected, found))
    if ours.shape != theirs.shape:
        raise MedalkitError(
            f"The export's submission has another shape than {expected}. Run the experiment again first."
        )
    numbers = [table.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float) for table in (ours, theirs)]
    agrees = (ours.to_numpy() == theirs.to_numpy()) | (np.abs(numbers[0] - numbers[1]) <= TOLERANCE)
    if not agrees.all():
        ids = listing(ours.iloc[~agrees.all(axis=1), 0], most=3)
        raise MedalkitError(f"The export's submission differs from {expected} at the ids {ids}. Run it again first.")
    return len(ours)
