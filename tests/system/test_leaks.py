"""No score is flattered by labels that it should not have seen, and the seed fixes the result."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import softmax
from scipy.stats import binom, norm

from competitions.auto import budget as training
from framework.cli.main import main
from framework.components import TARGET, locate, walk
from framework.config.composition import compose, group_options
from framework.conformance import Trial
from framework.conformance.checks import blind_to_validation_labels
from framework.data.folds import Folds
from framework.data.predictions import truth_and_values
from framework.data.task import prediction_table
from framework.errors import MedalkitError
from framework.models.member import Member
from framework.plugins import catalog, installed_plugins
from framework.run_format import read_config
from framework.runs.run_files import RunFiles
from framework.runs.runner import run_experiment

# Chance passes this once in a thousand. Two rows of different folds each train the other's model, which up to doubles
# the variance of an out-of-fold score beside that of a permutation.
MOST_LEAD = norm.isf(1e-3) * np.sqrt(2)

RECIPES = [name for name in group_options("experiment") if name != "auto"]
DEMOS = {name: plugin.demo for name, plugin in installed_plugins().items() if plugin.demo}
SMALL_DATA = {
    "space_signals": {"train_rows": 240, "test_rows": 20},
    "cmi": {"train_subjects": 4, "test_subjects": 1},
    "indoor": {"sites": 1, "paths": 10},
}
TABLE = ["competition.id=id", "competition.target=label", "metric=accuracy"]
OVERRIDES = {
    "cmi": ["stream.orders=1"],
    "indoor/writeup": ["bssids=100"],
    "examples/table": TABLE,
    "examples/leaf": ["competition.target=label"],
}
MOST_EFFORT = {"epochs": 1, "rounds": 10, "max_iter": 10, "n_estimators": 10, "times": 1}


def lead(predictions, task, metric, by_group=False):
    """By how many standard deviations the score beats that of the same predictions for permuted labels."""
    truth, values = truth_and_values(predictions, task)
    units = task.select(predictions.table.index).groups if by_group else np.arange(len(truth))
    _, firsts, codes = np.unique(units, return_index=True, return_inverse=True)
    rng = np.random.default_rng(0)
    by_chance = [metric(truth[rng.permutation(firsts)[codes]], values) for _ in range(100)]
    gain = (metric(truth, values) - np.mean(by_chance)) / max(np.std(by_chance), 1e-6)
    return gain if metric.greater_is_better else -gain


def beyond_chance(trial, train=None, by_group=False):
    """The members and steps that beat chance over all folds."""
    train, experiment = train or trial.tasks[0], trial.experiment
    folds = replace(experiment.cv, only=None).make(next(iter(train.values())))
    leads = {
        name: lead(item, train[item.task], experiment.metric_for(train, item.task, item.target), by_group)
        for name, item in trial.out_of_fold(train, folds).items()
    }
    return {name: value for name, value in leads.items() if not value < MOST_LEAD}


def write_table(folder, by_group=False, rows=300, size=5):
    """Random labels, for each row or each subject. Features tell subjects apart, and the file is sorted by label."""
    rng, subject = np.random.default_rng(0), np.arange(rows + 30) // size
    frame = pd.DataFrame(rng.normal(size=(len(subject), 4))[subject] + rng.normal(0, 0.1, (len(subject), 4)))
    frame = frame.add_prefix("x").assign(id=rng.permutation(len(frame)), subject=[f"S{number}" for number in subject])
    frame["words"] = [f"word{own} word{other}" for own, other in zip(subject, rng.permutation(subject), strict=True)]
    labels = rng.permutation(np.resize(list("abc"), rows // size if by_group else rows))
    train = frame[:rows].assign(label=labels.repeat(size) if by_group else labels).sort_values("label", kind="stable")
    folder.mkdir(parents=True, exist_ok=True)
    train.to_csv(folder / "train.csv", index=False)
    frame[rows:].to_csv(folder / "test.csv", index=False)
    frame[rows:][["id"]].assign(label="a").to_csv(folder / "sample_submission.csv", index=False)
    return folder


def part(target, /, **settings):
    return {TARGET: target, **settings}


def estimator(path, views=("numbers",), features=(), **settings):
    return part("sklearn", estimator=part(f"sklearn.{path}", **settings), views=list(views), features=list(features))


def everything(folder, by_group=False, **cv):
    """Every kind of member, feature step and postprocessor that suits a table, with pseudo-labels."""
    config = compose(["experiment=examples/table", f"data.dir={write_table(folder / 'data', by_group)}", *TABLE])
    views = {
        "table": part("columns", include=["x0", "x1", "subject"]),
        "numbers": part("column_block", prefix="x"),
        "words": part("terms", columns=["words"]),
    }
    scaled = [part("group_scaling", view="numbers", output="own"), part("function", view="own", function="numpy.abs")]
    best = part("sklearn.feature_selection.SelectKBest", k=1)  # which chooses by the labels
    scaled.append(part("transformer", view="numbers", output="best", transformer=best))
    crossed = [
        part("digits", columns=["x0"], places=[1]),
        part("target_encoding", columns=[["x1", "subject"]], keep=True),
    ]
    crossed += [part("neighbour_targets", columns=["x0", "x1"]), part("as_categories", columns=["x1"])]
    arithmetic = [part("arithmetic", formulas=["x0 / x1"]), part("group_aggregates", by=["subject"], columns=["x0"])]
    members = {
        "trees": part("lightgbm", views=["table"], rounds=20, learning_rate=0.3, patience=5)
        | {"features": [part("count_encoding"), part("target_encoding")], "params": {"min_data_in_leaf": 2}},
        "forest": estimator("ensemble.ExtraTreesClassifier", ["numbers", "own", "best"], scaled, n_estimators=5),
        "text": estimator("naive_bayes.MultinomialNB", ["words"], [part("tfidf", view="words")]),
        "network": part("network", encoders={"table": part("mlp", widths=[16])}, epochs=2, learning_rate=0.03),
        "cats": part("catboost", views=["table"], rounds=20, patience=5, features=crossed),
        "extreme": part("xgboost", views=["table"], rounds=20, learning_rate=0.3, patience=5, features=arithmetic),
        "tabm": part("tabm", views=["table"], epochs=2, k=2, width=16, patience=1),
        "undecided": estimator("dummy.DummyClassifier", strategy="uniform"),
    }
    steps = {name: part(name, inputs=list(members)) for name in ("hill_climb", "stacking", "route", "blend")}
    steps |= {name: part(name, inputs=["blend"]) for name in ("thresholds", "cut_points", "soft_equalize")}
    steps["found"] = part("find_constraints", inputs=["blend"], use_best=True, resamples=5)
    steps["marginals"] = part("marginals", inputs=["blend"], capacity="learn", overflow="relax")
    # Where every row is a tie, only the order of the file is left to go by.
    steps["equalize"] = part("equalize", inputs=["undecided"])
    steps["assign"] = part("assign", inputs=["undecided"], capacity=None, proportions="learn")
    steps["online_assign"] = part("online_assign", inputs=["undecided"], group=False, capacity=100 // 3)
    steps["temperature"] = part("temperature", inputs=["blend"])
    return config | {
        "competition": config["competition"] | {"group": "subject", "views": views},
        "members": members,
        "postprocess": steps,
        "validate_every": 1,
        "pseudo_labels": config["pseudo_labels"] | {"members": ["trees"], "teachers": ["forest"], "confidence": 0.5},
        "cv": config["cv"] | {"folds": 3} | cv,
    }


def test_random_labels_score_at_chance(tmp_path):
    assert beyond_chance(Trial(everything(tmp_path, kind="stratified"), tmp_path)) == {}


def test_labels_of_the_group_score_at_chance_only_if_folds_keep_it_whole(tmp_path):
    config = everything(tmp_path, by_group=True)
    assert beyond_chance(Trial(config, tmp_path), by_group=True) == {}
    split = only(config, "forest") | {"cv": config["cv"] | {"kind": "stratified"}}
    assert "forest" in beyond_chance(Trial(split, tmp_path), by_group=True)


def test_no_member_or_step_sees_its_validation_labels(tmp_path):
    blind_to_validation_labels(Trial(everything(tmp_path), tmp_path))


def only(config, member, **steps):
    pseudo = config["pseudo_labels"] | {"members": [], "teachers": None}
    return config | {"members": {member: config["members"][member]}, "postprocess": steps, "pseudo_labels": pseudo}


def test_a_member_that_trains_on_validation_rows_would_be_caught(tmp_path, monkeypatch):
    split = Folds.split
    monkeypatch.setattr(Folds, "split", lambda folds, task, fold: (task, split(folds, task, fold)[1]))
    trial = Trial(only(everything(tmp_path), "forest"), tmp_path)
    assert "forest" in beyond_chance(trial)
    with pytest.raises(MedalkitError, match="'forest' predicts otherwise"):
        blind_to_validation_labels(trial)


def test_a_step_that_is_fitted_on_validation_rows_would_be_caught(tmp_path, monkeypatch):
    split_all = Folds.split_all
    monkeypatch.setattr(Folds, "split_all", lambda folds, tasks, fold: (tasks, split_all(folds, tasks, fold)[1]))
    with pytest.raises(MedalkitError, match="'cooled' predicts otherwise"):
        blind_to_validation_labels(Trial(only(everything(tmp_path), "text", cooled=part("temperature")), tmp_path))


@pytest.mark.slow
def test_every_built_in_member_and_step_is_tried(tmp_path):
    """`extra_encoding` reads no label that is scored, as test_extra_encoding.py shows."""
    configs = [everything(tmp_path), *(compose(settings(recipe, tmp_path)) for recipe in RECIPES)]
    kinds = ("member", "feature step", "postprocessor")
    built_in = {n for n, e in catalog().items() if e.kind in kinds and e.path.startswith(("framework", "competitions"))}
    assert built_in - {node[TARGET] for config in configs for _, node in walk(config)} == {"extra_encoding"}


@dataclass
class RandomFeatures(Member):
    """A true model of the labels on features that are noise, so that its out-of-fold luck is shared between folds."""

    seed: int

    def fit(self, task, context):
        self.weights_ = self.features(task).T @ (np.eye(3)[task.truth()] - 1 / 3) / len(task)

    def predict(self, task, context):
        return {"label": prediction_table(task, "label", softmax(self.features(task) @ self.weights_, axis=1))}

    def features(self, task):
        return np.random.default_rng(self.seed).normal(size=(330, 20))[task.ids.astype(int)]


@pytest.mark.slow
def test_a_blend_of_many_noise_members_stays_within_the_bound_of_chance(tmp_path, monkeypatch):
    """Within the bound, the shared luck leaves a lead of about two; see docs/validation.md."""
    monkeypatch.setitem(sys.modules, "noise", sys.modules[__name__])
    members = {f"m{seed}": part("noise.RandomFeatures", seed=seed) for seed in range(30)}
    config = only(everything(tmp_path, folds=5), "text", mean=part("blend", objective="loss"))
    trial = Trial(config | {"members": members, "run": {"dir": str(tmp_path / "run")}}, tmp_path)
    task = run_experiment(trial.config).tasks[trial.folds.task]
    for preset in ("blend", "stacking"):
        inputs = [f"{tmp_path}/run:{name}" for name in members]
        assert main(["blend", *inputs, f"postprocess={preset}", f"run.dir={tmp_path / preset}"]) == 0
        assert lead(RunFiles(tmp_path / preset).predictions("oof"), task, trial.experiment.metric) < MOST_LEAD


@pytest.mark.slow
def test_tuning_over_noise_scores_at_chance_on_its_holdout(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "noise", sys.modules[__name__])
    data, run = write_table(tmp_path / "data"), tmp_path / "run"
    noise = ["members.trees=null", "+members.m._target_=noise.RandomFeatures", "+members.m.seed=range(0,1000)"]
    words = ["experiment=examples/table", f"data.dir={data}", f"run.dir={run}", "cv.folds=2", *TABLE, *noise]
    assert main(["tune", *words, "--trials", "15"]) == 0
    holdout = json.loads((run / "metrics.json").read_text())["holdout"]
    assert binom.sf(round(holdout["score"] * holdout["rows"]) - 1, holdout["rows"], 1 / 3) > 1e-3


def settings(recipe, data):
    family = recipe.partition("/")[0]
    own = [*(DEMOS[family].overrides if family in DEMOS else ()), *OVERRIDES.get(family, ())]
    return [f"experiment={recipe}", f"data.dir={data}", "cv.folds=2", *own, *OVERRIDES.get(recipe, ())]


def write_example(folder, recipe):
    write_table(folder)
    rng = np.random.default_rng(0)
    if recipe == "examples/leaf":
        (folder / "images").mkdir()
        for number in range(330):
            Image.fromarray(rng.integers(256, size=(8, 8), dtype=np.uint8)).save(folder / f"images/{number}.jpg")
    if recipe == "examples/motion":
        channels = compose(settings(recipe, folder))["competition"]["views"]["vectors"]["columns"]
        for file in folder.iterdir():
            rows = pd.read_csv(file).rename(columns={"id": "sequence_id", "label": "activity"})
            if file.stem != "sample_submission":
                rows = rows.merge(pd.DataFrame({"step": range(16)}), how="cross")
                rows[channels] = rng.normal(size=(len(rows), len(channels))).round(2)
            rows.to_csv(file, index=False)


def shortened(node):
    """The config with a token amount of training. A leak changes the predictions from the first step on."""
    if isinstance(node, dict):
        return {k: min(v, MOST_EFFORT[k]) if k in MOST_EFFORT else shortened(v) for k, v in node.items()}
    return list(map(shortened, node)) if isinstance(node, list) else node


@pytest.fixture(scope="module")
def trial_of(tmp_path_factory):
    """A plugin's recipes share a run folder, so a member that several have trains once."""

    @cache
    def prepared(name):
        (data := (scratch := tmp_path_factory.mktemp("recipes")) / "data").mkdir()
        if name in DEMOS:
            locate(DEMOS[name].generate)(data, **SMALL_DATA.get(name, {}))
        else:
            write_example(data, name)
        return scratch

    def make(recipe):
        scratch = prepared(family if (family := recipe.partition("/")[0]) in DEMOS else recipe)
        config = shortened(compose([*settings(recipe, scratch / "data"), "hardware.device=cpu"]))
        if recipe == "examples/leaf":  # in place of the backbone that would be downloaded
            config["competition"]["views"]["embedding"] = part("column_block", prefix="x")
        return Trial(config, scratch)

    return make


def shuffled(task):
    """Labels per step stay with their steps."""
    order = np.random.default_rng(len(task)).permutation(len(task))
    return replace(task, labels={n: v if v.kind == "sequence" else v.take(order) for n, v in task.labels.items()})


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("recipe", [name for name in RECIPES if name != "cmi/ensemble"])  # which only joins the others
def test_a_recipe_scores_at_chance_on_shuffled_labels_and_never_sees_its_validation_labels(recipe, trial_of):
    trial = trial_of(recipe)
    assert beyond_chance(trial, {name: shuffled(task) for name, task in trial.tasks[0].items()}) == {}
    blind_to_validation_labels(trial)


@pytest.mark.slow
def test_a_student_with_a_head_per_step_never_sees_its_validation_labels(trial_of):
    trial = trial_of("cmi/second_place_base")
    config = only(trial.config, "base_acc", answer=part("relabel", target="gesture")) | {"stream": None}
    config["pseudo_labels"] |= {"members": ["base_acc"], "confidence": 0.0}
    blind_to_validation_labels(trial := Trial(config, trial.scratch))
    stages = trial.out_of_fold(trial.tasks[0], trial.folds)
    assert not stages["base_acc"].table.equals(stages["base_acc.first_stage"].table)


@pytest.mark.slow
@pytest.mark.parametrize("plugin", DEMOS)
def test_medalkit_check_passes(plugin, trial_of, monkeypatch):
    monkeypatch.setattr(Trial, "of_plugin", lambda name, *_: trial_of(DEMOS[name].experiment))
    assert main(["check", plugin]) == 0


def auto(data, run, *overrides):
    words = [f"data.dir={data}", f"run.dir={run}", "budget_s=12", "planner.pretrained=false", "hardware.device=cpu"]
    return compose(["experiment=auto", "metric=accuracy", "planner.ignore=[words]", *words, *overrides])


@pytest.mark.slow
@pytest.mark.parametrize("dated", [False, True])
def test_auto_finds_the_group_and_scores_its_labels_at_chance(tmp_path, dated):
    data = write_table(tmp_path / "data", by_group=True)
    for year, file in enumerate(["train.csv", "test.csv"] * dated, start=2020):
        rows = pd.read_csv(data / file)
        rows.assign(day=pd.Timestamp(year, 1, 1) + pd.to_timedelta(rows["id"], "D")).to_csv(data / file, index=False)
    trial = Trial(auto(data, tmp_path / "run", "constraints=auto"), tmp_path)
    assert trial.experiment.components.competition["group"] == "subject"
    assert beyond_chance(trial, by_group=True) == {}
    blind_to_validation_labels(trial)


@pytest.mark.slow
def test_auto_repeats_its_plan_whatever_the_clock_says(tmp_path, monkeypatch):
    data, same = write_table(tmp_path / "data"), [f"data.cache={tmp_path}/cache", "budget_s=60", "cv.folds=2"]
    first = run_experiment(auto(data, tmp_path / "first", *same))
    monkeypatch.setattr(training.BudgetedTraining, "_queue_trial", lambda *_: pytest.fail("A member was sized again."))
    elsewhere = run_experiment(auto(data, tmp_path / "second", *same))
    monkeypatch.setattr("competitions.auto.ensemble.SECONDS_PER_MEMBER", 1e6)  # every deadline has passed
    late = run_experiment(auto(data, tmp_path / "first", *same))
    assert len(first.scores) > 4 and list(first.scores) == list(elsewhere.scores) == list(late.scores)
    assert all(first.test[first.final].table.equals(run.test[run.final].table) for run in (elsewhere, late))


@pytest.mark.slow
def test_the_same_seed_gives_the_same_bits_in_another_process(trial_of, tmp_path):
    mixed = everything(tmp_path) | {"run": {"dir": str(tmp_path / "mixed")}}
    planned = auto(tmp_path / "data", tmp_path / "auto")
    planned["members"] = {"forest": estimator("ensemble.ExtraTreesClassifier", ["table"], min_samples_leaf=3, n_jobs=4)}
    runs = [run_experiment(config).folder for config in (mixed, planned)]
    runs += [trial_of(demo.experiment).outcome.folder for demo in DEMOS.values()]
    configs = [read_config(run) | {"run": {"dir": str(tmp_path / str(number))}} for number, run in enumerate(runs)]
    configs = [config | {"data": config["data"] | {"cache": str(tmp_path / "empty cache")}} for config in configs]
    script = "import json, sys, framework.runs.runner as r; [r.run_experiment(c) for c in json.load(sys.stdin)]"
    hashing = {"PYTHONHASHSEED": "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"}
    subprocess.run(
        [sys.executable, "-c", script], input=json.dumps(configs).encode(), env=os.environ | hashing, check=True
    )
    for number, run in enumerate(runs):
        again = tmp_path / str(number)
        assert (run / "submission.csv").read_bytes() == (again / "submission.csv").read_bytes(), run
        for file in [*run.glob("result/oof/*"), *run.glob("result/test/*")]:
            assert pd.read_parquet(file).equals(pd.read_parquet(again / file.relative_to(run))), file
