"""Scores a finished submission against a file of answers, with a 95% bootstrap interval over rows.

python benchmarks/score_submission.py SUBMISSION ANSWERS accuracy|log_loss
"""

import sys

import numpy as np
import pandas as pd
from scipy.stats import bootstrap

if __name__ == "__main__":
    submission, answers = (pd.read_csv(path, index_col=0) for path in sys.argv[1:3])
    submission = submission.loc[answers.index, answers.columns]
    if sys.argv[3] == "accuracy":
        by_row = (submission == answers).all(axis=1).astype(float)
    else:
        by_row = -np.log(((submission * answers).sum(axis=1) / submission.sum(axis=1)).clip(lower=1e-15))
    low, high = bootstrap([by_row], np.mean, method="percentile", random_state=0).confidence_interval
    print(f"{sys.argv[3]} {by_row.mean():.4f} ({low:.4f} to {high:.4f}) on {len(by_row)} rows")
