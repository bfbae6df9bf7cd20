import json
import os
import pydoc
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import framework
from framework.cli.main import main
from framework.errors import MedalkitError

TWO_FOLDS = {"cv.folds": 2}
SCRIPT = """
import numpy as np, pandas as pd, framework
from sklearn.linear_model import LinearRegression

POWER = 2

def squares(frame):
    return frame.assign(square=frame["x"] ** POWER)

def worst_error(truth, predicted):
    return np.abs(truth - predicted).max()

metric = {"_target_": worst_error, "greater_is_better": False}
train, test = pd.read_csv("data/train.csv"), pd.read_csv("data/test.csv")
framework.fit(train, test, metric=metric, members=LinearRegression(), features=squares, run_dir="run")
"""


def fit(train, test, **options):
    return framework.fit(train, test, **{"run_dir": "run", "settings": TWO_FOLDS} | options)


def jobs(member):
    return {path.name: path.stat().st_mtime_ns for path in Path("run/jobs", member).iterdir()}


def write_files(frames, target):
    Path("data").mkdir()
    for name, frame, columns in zip(("train", "test"), frames, ([target], []), strict=True):
        frame[["colour", "x", *columns]].rename_axis("id").to_csv(f"data/{name}.csv")


def python(*words, **environment):
    return subprocess.run([sys.executable, *words], env=os.environ | environment, capture_output=True, text=True)


def test_importing_the_package_loads_no_library_and_help_names_every_option():
    check = "import framework, sys; assert not {'numpy', 'pandas', 'torch', 'hydra'} & set(sys.modules)"
    assert python("-c", check).returncode == 0
    text = pydoc.render_doc(framework.fit)
    assert all(f"  {name}: " in text for name in framework.fit.__annotations__ if name != "return")
    assert {"fit", "load", "Run"} <= set(dir(framework))


def test_frames_give_the_command_lines_submission_in_their_own_types(frames, capsys):
    train, test = (frame.drop(columns="big") for frame in frames)
    run = fit(train, test, target="y", members={"trees": {"_target_": "lightgbm", "rounds": 10}})
    write_files(frames, "y")
    words = ["experiment=examples/table", "data.dir=data", "run.dir=line", "competition.id=id", "competition.target=y"]
    words += ["competition.sample_file=null", "metric=rmse", "cv.folds=2", "~members"]
    assert main(["run", *words, "+members={trees:{_target_:lightgbm,rounds:10}}"]) == 0
    assert Path("line/submission.csv").read_text() == Path("run/submission.csv").read_text()

    assert run.submission["id"].tolist() == test.index.tolist()
    errors = run.out_of_fold.set_index("id")["y"] - train["y"]
    assert run.score == pytest.approx(np.sqrt(np.mean(errors**2))) == run.scores.loc["trees", "score"]
    pd.testing.assert_frame_equal(framework.load("line").submission, run.submission)
    shutil.move("run", "moved")
    pd.testing.assert_frame_equal(
        framework.load("moved").predict(test[::-1]), run.submission[::-1].reset_index(drop=True)
    )
    assert "<iframe" in run._repr_html_() and "Out-of-fold rmse" in run._repr_html_()


@pytest.mark.slow
def test_odd_types_come_back_as_they_went_in():
    rng = np.random.default_rng(0)
    x = rng.choice([-3, 3], 60) + rng.random(60)
    frame = pd.DataFrame(
        {
            0: x,
            1: pd.Categorical(rng.choice([5, 7], 60)),
            2: pd.array(rng.choice([1, 4, None], 60), "Int64"),
            3: pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 99, 60), "D"),
            4: pd.cut(rng.normal(size=60), 2),
            5: pd.Series([1, "one", None] * 20, dtype=object).to_numpy(),
            6: pd.to_timedelta(rng.integers(0, 9, 60), "s"),
            9: pd.Categorical(np.where(x > 0, 10, 20), [20, 10, 30]),
        },
        pd.Index([f"{number:03}" for number in rng.permutation(60)], name="key"),
    )
    picker = make_column_transformer(("passthrough", [0]), (OneHotEncoder(), [1]))
    run = fit(frame[:45], frame[45:], target=9, members=make_pipeline(picker, LogisticRegression(alpha=1e-4)))
    pd.testing.assert_frame_equal(run.submission, frame[45:][[9]].reset_index())
    pd.testing.assert_frame_equal(run.predict(frame[:2]), frame[:2][[9]].reset_index())
    assert list(run.out_of_fold) == ["key", 10, 20]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "yy"}, "no column 'yy'. Did you mean 'y'"),
        ({"test": None}, "Give the test frame too"),
        ({"test": np.zeros((2, 2))}, "test must be a pandas or polars DataFrame"),
        ({"members": None, "features": abs}, "features go before your own members"),
        ({"budget_s": 5}, "yours all train"),
        ({"settings": {"cv.fold": 2}}, "Did you mean 'folds'"),
        ({"settings": {"competition.target": "y"}}, "both as an argument and in settings"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(frames, options, message):
    with pytest.raises(MedalkitError, match=message):
        framework.fit(**{"train": frames[0], "test": frames[1], "target": "y", "members": Ridge()} | options)
    assert not Path("runs").exists()


class Centred(TransformerMixin, BaseEstimator):
    def fit(self, frame, y=None):
        self.means_, self.by_colour_ = frame[["x"]].mean(), frame.groupby("colour", observed=True)[["x"]].mean()
        self.columns_ = frame.columns
        return self

    def transform(self, frame):
        assert self.columns_.equals(frame.columns) and sorted(self.by_colour_.index) == ["blue", "red"]
        return (frame[["x"]] - self.means_).assign(red=frame["colour"] == "red")


@pytest.mark.slow
def test_polars_frames_and_a_transformer_that_keeps_frames(frames):
    train, test = (pl.from_pandas(frame.drop(columns="big")) for frame in frames)
    run = fit(train, test.drop("y"), members=make_pipeline(Centred(), LinearRegression()))
    answers = run.predict(test)
    assert answers["id"].tolist() == list(range(20)) and np.allclose(answers["y"], test["y"], atol=1e-5)


@pytest.mark.slow
def test_only_what_has_changed_retrains_and_an_earlier_run_keeps_its_models(frames):
    train, test = (frame.drop(columns="big") for frame in frames)

    def with_power(power):
        curved = {"estimator": LinearRegression(), "features": lambda frame: frame.assign(x=frame["x"] ** power)}
        return fit(train, test, target="y", members={"plain": Ridge(100), "curved": curved})

    first, before = with_power(1), (jobs("plain"), jobs("curved"))
    assert with_power(1).score == first.score and (jobs("plain"), jobs("curved")) == before
    loaded = framework.load("run")
    assert with_power(2).score > first.score
    assert jobs("plain") == before[0] and len(jobs("curved")) == 4
    pd.testing.assert_frame_equal(first.predict(test), first.submission)
    with pytest.raises(MedalkitError, match="has replaced the result"):
        loaded.predict(test)


@pytest.mark.slow
def test_other_data_never_overwrites_a_run(frames):
    train, test = (frame.drop(columns="big") for frame in frames)
    other = train.assign(y=-train["y"])
    runs = [fit(rows, test, target="y", members=Ridge(), run_dir=None) for rows in (train, other, train)]
    assert runs[0].folder == runs[2].folder != runs[1].folder
    for rows in (train, other):
        fit(rows, test, target="y", members=Ridge())
    pd.testing.assert_frame_equal(framework.load("run/earlier-1").predict(test), runs[0].submission)


@pytest.mark.slow
def test_what_cannot_be_stored_is_said_before_training(frames, capsys):
    train, test = (frame.drop(columns="big") for frame in frames)
    bonus = pd.Series({"red": 2.0, "blue": 0.0})
    features = lambda frame: frame[["x"]].assign(bonus=frame["colour"].map(bonus).astype(float))  # noqa: E731
    run = fit(train, test, target="y", members=LinearRegression(), features=features)
    said = capsys.readouterr().out
    assert said.index("The Series 'bonus' cannot be stored") < said.index("fold 0")
    assert np.allclose(run.predict(test)["y"], test["y"], atol=1e-5)
    assert "could not be stored with the run" in python("-m", "framework.cli", "predict", "run").stderr


@pytest.mark.slow
def test_a_scripts_functions_predict_blend_and_export_but_not_for_a_stranger(frames, tmp_path):
    write_files([frame.assign(y=frame["x"] ** 2) for frame in frames], "y")
    Path("script.py").write_text(SCRIPT)
    assert (result := python("script.py")).returncode == 0, result.stderr
    Path("script.py").unlink()
    check = (
        "import framework, sys; framework.load('run').predict('data'); print({'hydra', 'lightning'} & {*sys.modules})"
    )
    stranger = {"MEDALKIT_CODE": str(tmp_path / "empty")}
    assert python("-c", check, PYTHONPATH="run/code", **stranger).stdout == "set()\n"
    assert main(["runs", "run"]) == main(["predict", "run"]) == main(["export", "run", "out", "--no-wheels"]) == 0
    assert python("out/solution.py", "data", "kaggle.csv", **stranger).returncode == 0
    assert np.allclose(pd.read_csv("kaggle.csv")["y"], frames[1]["x"] ** 2, atol=1e-5)
    assert "never imports by itself" in python("-m", "framework.cli", "predict", "run", **stranger).stderr
    other = framework.fit("data", members=Ridge(), run_dir="other")
    assert main(["blend", "other", "run", "run.dir=both", "metric=rmse"]) == 0
    both = framework.load("both")
    assert both.score < other.score
    pd.testing.assert_frame_equal(both.predict(pd.read_csv("data/test.csv")), both.submission)


@pytest.mark.slow
def test_auto_on_frames_gives_the_command_lines_submission(frames):
    write_files(frames, "big")
    train, test = (pd.read_csv(f"data/{name}.csv") for name in ("train", "test"))
    run = fit(train, test, metric="auc", budget_s=900)
    words = ["experiment=auto", "data.dir=data", "metric=auc", "budget_s=900", "cv.folds=2", "run.dir=line"]
    assert main(["run", *words]) == 0
    assert Path("line/submission.csv").read_text() == Path("run/submission.csv").read_text()
    assert run.score == json.loads(Path("line/metrics.json").read_text())["score"] > 0.95
