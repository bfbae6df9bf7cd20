"""Runs an indoor recipe from raw files with an empty cache, and reports its time, memory and errors.

python benchmarks/indoor.py DIR WORK [--recipe best] [--sites 10] [--keep 0.25] [--score] [KEY=VALUE ...]
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from competitions.indoor.competition import FLOOR_PENALTY


def derive(source: Path, target: Path, copies: int, keep: float) -> None:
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


def score(solution: Path, submission: Path) -> str:
    """The official metric, with a 95% interval from resampling whole paths."""
    truth = pd.read_csv(solution, index_col=0)
    miss = pd.read_csv(submission, index_col=0).loc[truth.index] - truth[["floor", "x", "y"]]
    errors = np.hypot(miss["x"], miss["y"]) + FLOOR_PENALTY * miss["floor"].abs()
    sums, counts = errors.groupby(errors.index.str.split("_").str[1]).agg(["sum", "size"]).to_numpy().T
    draws = np.random.default_rng(0).integers(len(sums), size=(10_000, len(sums)))
    low, high = np.percentile(sums[draws].sum(axis=1) / counts[draws].sum(axis=1), [2.5, 97.5])
    return f"test error {errors.mean():.2f} m ({low:.2f} to {high:.2f}), {(miss['floor'] != 0).sum()} wrong floors"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--recipe", default="best")
    parser.add_argument("--sites", type=int, default=1, help="copies of each site")
    parser.add_argument("--keep", type=float, default=1.0, help="share of the training paths")
    parser.add_argument("--score", action="store_true", help="score the submission against DIR/solution.csv")
    arguments, overrides = parser.parse_known_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    work = Path(tempfile.mkdtemp(prefix=f"{arguments.recipe}-", dir=arguments.work))
    derive(arguments.data, work / "data", arguments.sites, arguments.keep)

    command = [Path(sys.executable).with_name("medalkit"), "run", f"experiment=indoor/{arguments.recipe}", *overrides]
    folders = [f"data.dir={work / 'data'}", f"run.dir={work / 'run'}"]
    start = time.perf_counter()
    subprocess.run([*command, *folders], check=True, env=os.environ | {"MEDALKIT_CACHE": str(work / "cache")})
    seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{seconds:.0f} s ({usage.ru_utime + usage.ru_stime:.0f} s of CPU), peak memory {peak / 1e9:.2f} GB")
    if arguments.score:
        print(score(arguments.data / "solution.csv", work / "run" / "submission.csv"))


if __name__ == "__main__":
    main()
