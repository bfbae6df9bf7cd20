"""The stored results: an entry for each set, entrant and budget. They hold no data and no predictions."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.arena.scoring import METRICS, answers_digest, read_cells, scored
from benchmarks.arena.sets import SETS, SHUFFLED
from benchmarks.bench import hardware
from framework.files import write_text

RESULTS_FILE = Path(__file__).parents[1] / "results/arena.json"
VALIDATION_FILE, COST_FILE = "validation.json", "cost.txt"
STEPS_PER_DEVIATION = 1000  # resampled scores are stored as whole steps from the test score


class Key(NamedTuple):
    set: str
    entrant: str
    budget: int


@dataclass(frozen=True, eq=False)
class Entry:
    """`resampled` has the test score on each resample, and `chance` is a constant's score on the training rows."""

    test: float
    out_of_fold: float
    chance: float
    training_rows: int
    test_rows: int
    seconds: float
    peak_bytes: float
    version: str
    hardware: str
    answers: str
    resampled: np.ndarray


Results = dict[Key, Entry | None]  # None for a run that failed


def read_results(file: Path = RESULTS_FILE) -> Results:
    results: Results = {}
    for name, fields in json.loads(file.read_bytes()).items() if file.exists() else ():
        data_set, entrant, budget = name.split("/")
        results[Key(data_set, entrant, int(budget))] = fields and _unpacked(**fields)
    return results


def store(key: Key, entry: Entry | None, file: Path = RESULTS_FILE) -> None:
    """Add or replace one entry, and leave the others' lines as they are."""
    stored = json.loads(file.read_bytes()) if file.exists() else {}
    stored["/".join(map(str, key))] = entry and _packed(entry)
    lines = (f"{json.dumps(name)}: {json.dumps(stored[name])}" for name in sorted(stored))
    write_text(file, "{\n" + ",\n".join(lines) + "\n}\n")


def store_finished(data: Path, key: Key, finished: Path, file: Path = RESULTS_FILE) -> Entry:
    """Score a finished run on the set `data / key.set`, and store its entry.

    The folder `finished` holds submission.csv; validation.json, with `out_of_fold` and `version`; and cost.txt, with
    the seconds, CPU seconds and peak bytes as benchmarks/stopwatch.py prints them.
    """
    folder, metric = data / key.set, METRICS[SETS[key.set].metric]
    test, resampled = scored(folder, finished / "submission.csv", metric, key.entrant == SHUFFLED)
    validation = json.loads((finished / VALIDATION_FILE).read_bytes())
    seconds, _, peak_bytes = map(float, (finished / COST_FILE).read_text().split())
    train, target = labelled_rows(folder)
    entry = Entry(
        test=test,
        out_of_fold=validation["out_of_fold"],
        chance=float(metric.chance(train[target])),
        training_rows=len(train),
        test_rows=len(read_cells(finished / "submission.csv")),
        seconds=round(seconds, 2),
        peak_bytes=peak_bytes,
        version=validation["version"],
        hardware=hardware(),
        answers=answers_digest(folder),
        resampled=resampled,
    )
    store(key, entry, file)
    return entry


def labelled_rows(folder: Path) -> tuple[pd.DataFrame, str]:
    """The training table as text, and its one column that the test lacks."""
    train = read_cells(folder / "train.csv")
    (target,) = train.columns.difference(pd.read_csv(folder / "test.csv", nrows=0).columns)
    return train, target


def _packed(entry: Entry) -> dict[str, Any]:
    deviations = entry.resampled - entry.test
    step = float(np.sqrt(np.mean(deviations**2))) / STEPS_PER_DEVIATION or 1.0
    return asdict(entry) | {"resampled": " ".join(str(round(value / step)) for value in deviations), "step": step}


def _unpacked(resampled: str, step: float, **fields: Any) -> Entry:
    return Entry(**fields, resampled=fields["test"] + step * np.array(resampled.split(), dtype=float))
