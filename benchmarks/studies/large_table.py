"""Large table

**Generated data.** `experiment=auto` with `budget_s=600` on a CSV file of 10 million rows, and a test of 1 million.
The 30 columns are 20 measurements, 5 counts, and 5 categories of 4 to 2,000 values. Some cells are missing. *Best
possible* is the AUC of the probabilities that the labels were drawn from.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from benchmarks.bench import Bench
from benchmarks.rows import Row, duration, size
from framework.data.folder import GENERATED_MARKER

TRAINING_ROWS, TEST_ROWS, BUDGET = 10_000_000, 1_000_000, 600
ROWS_AT_A_TIME = 500_000
MEASUREMENTS, COUNT_MEANS, CATEGORY_SIZES = 20, (0.3, 2, 5, 40, 300), (4, 12, 50, 300, 2000)


def some_rows(start: int, count: int) -> tuple[pl.DataFrame, np.ndarray]:
    """Rows with ids from `start`, and the probability of each one's target."""
    rng = np.random.default_rng(start)
    x = rng.normal(size=(MEASUREMENTS, count))
    counts = [rng.poisson(mean, count) for mean in COUNT_MEANS]
    codes = [(values * rng.random(count) ** 2).astype(int) for values in CATEGORY_SIZES]
    is_missing = rng.random(count) < 0.1
    logit = x[0] * x[1] + np.sin(2 * x[2]) + (x[3] > 0.5) + 0.2 * x[4:10].sum(axis=0) + 0.5 * is_missing - 1.5
    logit += 0.3 * (counts[1] - 2) * (codes[0] == 1)
    for values, code in zip(CATEGORY_SIZES, codes, strict=True):
        logit += np.random.default_rng(values).normal(scale=0.3, size=values)[code]
    x[3], x[10] = np.exp(x[3]), np.where(is_missing, np.nan, x[10])
    columns = {
        "id": np.arange(start, start + count),
        **{f"measure_{number}": values.round(5) for number, values in enumerate(x)},
        **{f"count_{number}": values for number, values in enumerate(counts)},
        **{f"kind_{number}": "k" + pl.Series(code).cast(pl.String) for number, code in enumerate(codes)},
        "target": (rng.random(count) < expit(logit)).astype(int),
    }
    return pl.DataFrame(columns, nan_to_null=True), expit(logit)


def generate(folder: Path, training_rows: int, test_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Write the competition's files, and return the test's labels and their probabilities."""
    folder.mkdir(parents=True)
    (folder / GENERATED_MARKER).touch()
    with (folder / "train.csv").open("wb") as file:
        for start in range(0, training_rows, ROWS_AT_A_TIME):
            frame, _ = some_rows(start, min(ROWS_AT_A_TIME, training_rows - start))
            frame.write_csv(file, include_header=start == 0)
    test, probabilities = some_rows(training_rows, test_rows)
    test.drop("target").write_csv(folder / "test.csv")
    test.select("id", target=0.5).write_csv(folder / "sample_submission.csv")
    return test["target"].to_numpy(), probabilities


def rows(bench: Bench) -> Iterator[Row]:
    labels, probabilities = generate(bench.work / "data", TRAINING_ROWS, TEST_ROWS)
    process = bench.medalkit(
        "run", "experiment=auto", "data.dir=data", "metric=auc", f"budget_s={BUDGET}", "run.dir=run"
    )
    print(process.output)
    submitted = pl.read_csv(bench.work / "run/submission.csv")["target"].to_numpy()
    yield {
        "File": size((bench.work / "data/train.csv").stat().st_size),
        "Time": duration(process.seconds),
        "Peak memory": size(process.peak_bytes),
        "Out-of-fold AUC (generated data)": f"{bench.score('run'):.4f}",
        "Test AUC (generated data)": f"{roc_auc_score(labels, submitted):.4f}",
        "Best possible": f"{roc_auc_score(labels, probabilities):.4f}",
    }
