"""How long Kaggle's API waits for an answer from 5 folds of the base model: python benchmarks/cmi_streaming.py DIR

A DIR that does not exist first gets generated data and a run at published size; run the command again to time it.
That run trains on a few sequences only, as the weights' values do not change the time.
"""

import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

from competitions.cmi.generator import generate
from competitions.cmi.serving import predictor


def prepare(directory):
    from framework.config.composition import compose
    from framework.runs.runner import run_experiment

    generate(directory, train_subjects=5, test_subjects=2)
    (directory / "test.csv").rename(directory / "arrivals.csv")
    for source, target, per_subject in [("train", "train", 2), ("arrivals", "test", 1)]:
        lines = pl.read_csv(directory / f"{source}.csv", infer_schema=False)
        kept = lines.filter(pl.col("sequence_id").rank("dense").over("subject") <= per_subject)
        kept.write_csv(directory / f"{target}.csv")
    paths = [f"data.dir={directory}", f"run.dir={directory / 'run'}"]
    quick = ["cv.folds=5", "cv.kind=grouped", "size.second.epochs=1", "stream.orders=1"]
    run_experiment(compose(["experiment=cmi/second_place_base", *paths, *quick]))


if __name__ == "__main__":
    directory = Path(sys.argv[1])
    if not directory.exists():
        prepare(directory)
        sys.exit()
    predict, waits = predictor(directory / "run", device="cpu"), []
    demographics = pl.read_csv(directory / "test_demographics.csv")
    sequences = pl.read_csv(directory / "arrivals.csv", infer_schema_length=2000).partition_by("sequence_id")
    for sequence in sequences[: int(sys.argv[2]) if sys.argv[2:] else None]:
        subject = demographics.filter(pl.col("subject") == sequence["subject"][0])
        start = time.perf_counter()
        predict(sequence, subject)
        waits.append(1000 * (time.perf_counter() - start))
    median, high, longest = np.percentile(waits, [50, 95, 100])
    print(f"{len(waits)} answers: median {median:.0f} ms, 95th percentile {high:.0f} ms, longest {longest:.0f} ms")
    print(f"{np.mean(np.array(waits) <= 150):.1%} within 150 ms; {sum(waits) / 1000:.0f} s in all, with the updates")
