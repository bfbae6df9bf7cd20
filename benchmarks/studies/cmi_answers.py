"""CMI answers

**Generated data.** How long Kaggle's API waits for 5 folds of the 2nd place's base model at published size, with half
of the sequences IMU-only. The networks train on a few sequences only, as their weights do not change the time. Every
32nd answer also waits for the pseudo-label updates. The encoder skips ToF grids without any echo, 38% of the generated
ones, so answers may be slower on real data.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from benchmarks.bench import Bench
from benchmarks.measure import timed
from benchmarks.rows import Row, duration
from competitions.cmi.generator import generate
from competitions.cmi.serving import predictor


def rows(bench: Bench) -> Iterator[Row]:
    data = bench.work / "data"
    generate(data, train_subjects=5, test_subjects=2)
    sequences = pl.read_csv(data / "test.csv", infer_schema_length=2000).partition_by("sequence_id")
    for name, per_subject in [("train.csv", 2), ("test.csv", 1)]:
        lines = pl.read_csv(data / name, infer_schema=False)
        lines.filter(pl.col("sequence_id").rank("dense").over("subject") <= per_subject).write_csv(data / name)
    quick = ["cv.folds=5", "cv.kind=grouped", "size.second.epochs=1", "stream.orders=1"]
    bench.medalkit("run", "experiment=cmi/second_place_base", f"data.dir={data}", "run.dir=run", *quick)

    predict, waits = predictor(bench.work / "run", device="cpu"), []
    demographics = pl.read_csv(data / "test_demographics.csv")
    for sequence in sequences:
        subject = demographics.filter(pl.col("subject") == sequence["subject"][0])
        waits.append(timed(partial(predict, sequence, subject))[0])
    yield {
        "Answers": str(len(waits)),
        "Median": duration(np.median(waits)),
        "Within 150 ms": f"{np.mean(np.array(waits) <= 0.15):.1%}",
        "Longest": duration(max(waits)),
    }
