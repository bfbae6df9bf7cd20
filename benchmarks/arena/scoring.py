"""Scores a finished submission without medalkit. Nothing else in the arena reads the test's answers."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import rankdata

RESAMPLES = 400
ANSWERS_FILE = "solution.csv"


@dataclass(frozen=True)
class Metric:
    """`score` takes true and submitted cells, both (rows, columns). `chance` is the best score of a constant."""

    score: Callable[[np.ndarray, np.ndarray], float]
    chance: Callable[[pd.Series], float]
    sign: int  # 1 if greater is better, and otherwise -1
    cells: type = float


def _auc(truth: np.ndarray, given: np.ndarray) -> float:
    is_positive = truth[:, 0] == 1
    positives, negatives = is_positive.sum(), (~is_positive).sum()
    return (rankdata(given[:, 0])[is_positive].mean() - (positives + 1) / 2) / negatives


def _log_loss(truth: np.ndarray, given: np.ndarray) -> float:
    return -np.log((given / given.sum(axis=1, keepdims=True))[truth == 1].clip(1e-15, 1)).mean()


def _quadratic_kappa(truth: np.ndarray, given: np.ndarray) -> float:
    true, said = np.unique([truth[:, 0], given[:, 0]], return_inverse=True)[1].reshape(2, -1)
    return 1 - np.mean((true - said) ** 2) / (true.var() + said.var() + (true.mean() - said.mean()) ** 2)


def _entropy(labels: pd.Series) -> float:
    shares = labels.value_counts(normalize=True)
    return -shares @ np.log(shares)


METRICS = {
    "accuracy": Metric(lambda y, p: np.mean(y == p), lambda y: y.value_counts(normalize=True).max(), 1, str),
    "auc": Metric(_auc, lambda _: 0.5, 1),
    "log_loss": Metric(_log_loss, _entropy, -1),
    "quadratic_kappa": Metric(_quadratic_kappa, lambda _: 0.0, 1),
    "rmse": Metric(lambda y, p: np.sqrt(np.mean((y - p) ** 2)), lambda y: y.astype(float).std(ddof=0), -1),
}


def read_cells(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def answers_digest(folder: Path) -> str:
    """Resamples are paired only between entries that were scored on the same answers."""
    return hashlib.sha256((folder / ANSWERS_FILE).read_bytes()).hexdigest()[:12]


def scored(folder: Path, submission: Path, metric: Metric, shuffled: bool = False) -> tuple[float, np.ndarray]:
    """The submission's score, and (RESAMPLES,) its scores on resamples of the rows, which are the same for all.

    With `shuffled`, the answers are put in a random order first.
    """
    answers, given = read_cells(folder / ANSWERS_FILE), read_cells(submission)
    if list(given) != list(answers) or not given.iloc[:, 0].equals(answers.iloc[:, 0]):
        raise ValueError(f"The columns or ids of {submission} differ from those of {folder / ANSWERS_FILE}.")
    truth, cells = (frame.iloc[:, 1:].to_numpy().astype(metric.cells) for frame in (answers, given))
    if shuffled:
        truth = np.random.default_rng(1).permutation(truth)
    rng = np.random.RandomState(0)  # unlike a Generator, it is promised to draw alike in every version of NumPy
    resamples = (rng.randint(len(truth), size=len(truth), dtype=np.int64) for _ in range(RESAMPLES))
    return float(metric.score(truth, cells)), np.array([metric.score(truth[rows], cells[rows]) for rows in resamples])
