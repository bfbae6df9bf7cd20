"""Auto beside tuned LightGBM

Ordinary tables, scored on the same held-out third; lower is better. LightGBM gets a random search of 20 settings by
5-fold cross-validation with early stopping, and is then refitted. `auto` gets `budget_s=120`. The first three tables
come with scikit-learn.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn import datasets, metrics
from sklearn.model_selection import ParameterSampler, train_test_split

from benchmarks.bench import Bench
from benchmarks.rows import Row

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
    yield "messy classes (generated data)", frame, (signal > 1).astype(int), "log_loss"
    yield "messy values (generated data)", frame, signal, "rmse"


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


def auto(bench: Bench, train: pd.DataFrame, labels: np.ndarray, test: pd.DataFrame, metric: str) -> np.ndarray:
    folder = Path(tempfile.mkdtemp(dir=bench.work))
    train.assign(target=labels).to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)
    columns = ["target"] if metric == "rmse" else list(map(str, range(labels.max() + 1)))
    sample = pd.DataFrame({"id": range(len(test)), **dict.fromkeys(columns, 0.5)})
    sample.to_csv(folder / "sample_submission.csv", index=False)
    paths = [f"data.dir={folder}", f"run.dir={folder}-run"]
    bench.medalkit("run", "experiment=auto", f"metric={metric}", "budget_s=120", *paths)
    return pd.read_csv(f"{folder}-run/submission.csv")[columns].to_numpy()


def rows(bench: Bench) -> Iterator[Row]:
    for name, frame, target, metric in tables():
        train, test, labels, answers = train_test_split(frame, target, test_size=1 / 3, random_state=0)
        scorer = metrics.root_mean_squared_error if metric == "rmse" else metrics.log_loss
        yield {
            "Table": f"{name}, {metric}",
            "Tuned LightGBM": f"{scorer(answers, tuned_lightgbm(train, labels, test, metric)):.3f}",
            "`auto`": f"{scorer(answers, auto(bench, train, labels, test, metric)):.3f}",
        }
