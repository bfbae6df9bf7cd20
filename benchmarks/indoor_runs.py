"""Runs and scores of the indoor recipes, shared by several suites."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.bench import Bench
from benchmarks.measure import mean_and_interval
from benchmarks.rows import Row, with_interval
from competitions.indoor.competition import FLOOR_PENALTY, LONG_PATH


def errors(bench: Bench, run: str) -> Row:
    """The official metric, on the test with an interval from resampling paths, and out of fold."""
    truth = pd.read_csv(bench.dataset("indoor") / "solution.csv", index_col=0)[["floor", "x", "y"]]
    miss = pd.read_csv(bench.work / run / "submission.csv", index_col=0).loc[truth.index] - truth
    metres = np.hypot(miss["x"], miss["y"]) + FLOOR_PENALTY * miss["floor"].abs()
    long_paths = f"paths of {LONG_PATH} or more waypoints"
    return {
        "Test error, m": with_interval(*mean_and_interval(metres, metres.index.str.split("_").str[1]), digits=2),
        "Wrong floors": str((miss["floor"] != 0).sum()),
        "Out of fold": f"{bench.score(run):.2f}",
        f"On {long_paths}": f"{bench.metrics(run)['extra_scores'][long_paths]:.2f}",
    }


def derive(source: Path, target: Path, copies: int = 1, keep: float = 1.0) -> Path:
    """Links to the data set, with each site `copies` times under new names and a share of the training paths."""

    def link(new: Path, old: Path) -> None:
        new.parent.mkdir(parents=True, exist_ok=True)
        new.symlink_to(old.resolve())

    files = sorted(source.glob("train/*/*/*.txt"))
    kept = np.random.default_rng(0).permutation(len(files))[: round(keep * len(files))]
    sample, samples = pd.read_csv(source / "sample_submission.csv"), []
    for suffix in ["", *(f"c{copy}" for copy in range(1, copies))]:
        for file in (files[number] for number in kept):
            site, floor = file.parts[-3:-1]
            link(target / "train" / f"{site}{suffix}" / floor / f"{file.stem}{suffix}.txt", file)
        for file in source.glob("test/*.txt"):
            link(target / "test" / f"{file.stem}{suffix}.txt", file)
        for site_folder in source.glob("metadata/*"):
            link(target / "metadata" / f"{site_folder.name}{suffix}", site_folder)
        samples.append(sample.assign(site_path_timestamp=sample.iloc[:, 0].str.replace("_", f"{suffix}_")))
    pd.concat(samples).to_csv(target / "sample_submission.csv", index=False)
    return target
