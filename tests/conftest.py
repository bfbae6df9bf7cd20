import os
import signal

os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run in parallel, one per core
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    os.environ["MEDALKIT_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["MEDALKIT_CODE"] = str(tmp_path_factory.mktemp("code"))


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_arrives():
    """A shell starts a background job with SIGINT ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def table_data(tmp_path):
    """A small competition whose `label` follows `x` and `colour`, and whose `amount` is linear in `x`."""
    rng = np.random.default_rng(0)
    rows = 200
    x, colour = rng.normal(size=rows), rng.choice(["red", "green", "blue"], rows)
    frame = pd.DataFrame({"id": [f"{number:03}" for number in range(rows)], "x": x, "noise": rng.normal(size=rows)})
    frame["colour"], frame["subject"] = colour, [f"S{number % 20}" for number in range(rows)]
    frame["label"] = np.where(colour == "red", "NA", np.where(x > 0, "True", "żółw"))
    frame["amount"] = 1000 + 50 * x
    folder = tmp_path / "my data (1)"
    folder.mkdir()
    frame[:150].to_csv(folder / "train.csv", index=False)
    frame[150:].drop(columns=["label", "amount"]).to_csv(folder / "test.csv", index=False)
    frame[150:][["id"]].assign(label="NA")[::-1].to_csv(folder / "sample_submission.csv", index=False)
    frame[150:].to_csv(tmp_path / "answers.csv", index=False)
    return folder


@pytest.fixture
def table_config(table_data, tmp_path):
    """Makes a config for `table_data`; keyword arguments update its sections."""
    from framework.config.composition import compose

    base = compose(
        [
            *("experiment=examples/table", f"data.dir={table_data}", f"run.dir={tmp_path / 'run'}"),
            *("competition.id=id", "competition.target=label", "metric=accuracy", "cv.folds=3"),
        ]
    )
    linear = {
        "_target_": "sklearn",
        "estimator": {"_target_": "sklearn.linear_model.LogisticRegression", "alpha": 0.01},
    }

    def make(members=None, **sections):
        updated = {key: base[key] | new if isinstance(base.get(key), dict) else new for key, new in sections.items()}
        return base | updated | {"members": members or {"linear": linear}}

    return make


@pytest.fixture
def make_task():
    """Makes a task from labels and arrays or frames."""
    from framework.data.task import Target, Task
    from framework.data.views import ArrayView, TableView, View

    def as_view(values):
        if isinstance(values, View):
            return values
        return TableView.from_frame(values) if isinstance(values, pd.DataFrame) else ArrayView(values)

    def make(labels, kind="multiclass", rows=None, roles=None, **views):
        width = labels.max() + 1 if labels.ndim == 1 else labels.shape[1]
        return Task(
            "main",
            pd.DataFrame(rows, index=[f"row{number}" for number in range(len(labels))]),
            {name: as_view(values) for name, values in views.items()},
            {"y": Target(kind, tuple(f"c{number}" for number in range(width)))},
            {"y": ArrayView(labels)},
            **(roles or {}),
        )

    return make
