"""Test accuracy of a finished motion run, before and after assignment: python benchmarks/motion.py DIR RUN

The interval resamples whole subjects, since one subject's sequences succeed and fail together.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import bootstrap

if __name__ == "__main__":
    directory, run = map(Path, sys.argv[1:])
    truth = pd.read_csv(directory / "solution.csv", index_col="sequence_id")["activity"]
    subjects = pd.read_csv(directory / "test.csv").groupby("sequence_id")["subject"].first()
    for name in ("network", "blend", "assign"):
        answers = pd.read_parquet(run / "result" / "test" / f"{name}.parquet").idxmax(axis=1)
        right = answers.loc[truth.index] == truth
        by_subject = right.groupby(subjects).mean().to_numpy()
        low, high = bootstrap([by_subject], np.mean, method="percentile", random_state=0).confidence_interval
        print(f"{name}: {right.mean():.3f} (95% interval {low:.3f} to {high:.3f}) on {len(right)} sequences")
