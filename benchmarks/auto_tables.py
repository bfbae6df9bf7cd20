"""Scores `experiment=auto` beside a tuned LightGBM on ordinary tables, on the same held-out third.

python benchmarks/auto_tables.py [BUDGET_S]

LightGBM gets a random search of 20 settings by 5-fold cross-validation with early stopping, and is then refitted.
Three tables are scikit-learn's bundled ones; the messy ones are generated.
"""

import contextlib
import io
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn import datasets, metrics
from sklearn.model_selection import ParameterSampler, train_test_split

from framework.config.composition import compose
from framework.runs.runner import run_experiment

SEARCH = {
    "learning_rate": [0.03, 0.1],
    "num_leaves": [4, 8, 16, 31],
    "min_data_in_leaf": [3, 10, 30],
    "feature_fraction": [0.3, 0.6, 1.0],
    "lambda_l2": [0, 1, 10],
}


def messy(rows: int = 6000) -> tuple[pd.DataFrame, np.ndarray]:
    """Interactions, a skewed column, informative gaps, 80 categories, and noise."""
    rng = np.random.default_rng(0)
    x, town = rng.normal(size=(rows, 10)), rng.integers(80, size=rows)
    is_missing = rng.random(rows) < 0.2
    signal = x[:, 0] * x[:, 1] + 2 * (x[:, 2] > 0.5) + np.sin(2 * x[:, 3]) + rng.normal(size=80)[town] + is_missing
    frame = pd.DataFrame(x).add_prefix("x").assign(x3=np.exp(3 * x[:, 3]), x4=np.where(is_missing, np.nan, x[:, 4]))
    return frame.assign(town=pd.Categorical([f"town{n}" for n in town])), signal + rng.normal(size=rows)


def tables() -> Iterator[tuple[str, pd.DataFrame, np.ndarray, str]]:
    for name, metric in (("breast_cancer", "log_loss"), ("wine", "log_loss"), ("diabetes", "rmse")):
        frame, target = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield name, frame.set_axis([f"c{n}_" for n in range(frame.shape[1])], axis=1), target.to_numpy(), metric
    frame, signal = messy()
    yield "messy classes (generated)", frame, (signal > 1).astype(int), "log_loss"
    yield "messy values (generated)", frame, signal, "rmse"


def tuned_lightgbm(train: pd.DataFrame, labels: np.ndarray, test: pd.DataFrame, metric: str) -> np.ndarray:
    classes = 1 if metric == "rmse" or labels.max() == 1 else labels.max() + 1
    objective = "l2" if metric == "rmse" else "binary" if classes == 1 else "multiclass"
    trials = []
    for settings in ParameterSampler(SEARCH, 20, random_state=0):
        params = settings | {"objective": objective, "num_class": classes, "verbosity": -1}
        stop = [lightgbm.early_stopping(30, verbose=False)]
        history = lightgbm.cv(
            params, lightgbm.Dataset(train, labels), 2000, stratified=metric != "rmse", callbacks=stop
        )
        losses = next(iter(history.values()))
        trials.append((losses[-1], len(losses), params))
    _, rounds, params = min(trials, key=lambda trial: trial[0])
    return lightgbm.train(params, lightgbm.Dataset(train, labels), rounds).predict(test)


def auto(train: pd.DataFrame, labels: np.ndarray, test: pd.DataFrame, metric: str, budget: str) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        train.assign(target=labels).to_csv(Path(folder, "train.csv"), index=False)
        test.to_csv(Path(folder, "test.csv"), index=False)
        columns = ["target"] if metric == "rmse" else list(map(str, range(labels.max() + 1)))
        sample = pd.DataFrame({"id": range(len(test)), **dict.fromkeys(columns, 0.5)})
        sample.to_csv(Path(folder, "sample_submission.csv"), index=False)
        paths = [f"data.dir={folder}", f"data.cache={folder}/cache", f"run.dir={folder}/run"]
        outcome = run_experiment(compose(["experiment=auto", f"metric={metric}", f"budget_s={budget}", *paths]))
        return outcome.submission[columns].to_numpy()


if __name__ == "__main__":
    for name, frame, target, metric in tables():
        train, test, labels, answers = train_test_split(frame, target, test_size=1 / 3, random_state=0)
        scorer = metrics.root_mean_squared_error if metric == "rmse" else metrics.log_loss
        start = time.perf_counter()
        theirs = scorer(answers, tuned_lightgbm(train, labels, test, metric))
        middle = time.perf_counter()
        ours = scorer(answers, auto(train, labels, test, metric, (sys.argv[1:] or ["120"])[0]))
        seconds = middle - start, time.perf_counter() - middle
        print(
            f"{name}, {metric}: LightGBM {theirs:.4f} in {seconds[0]:.0f} s, auto {ours:.4f} in {seconds[1]:.0f} s",
            flush=True,
        )
