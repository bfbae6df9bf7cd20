import numpy as np
import pytest
import torch

from competitions.cmi.generator import generate
from framework.config.composition import compose
from framework.data.task import by_name
from framework.experiment.checks import check_config
from framework.experiment.experiment import Experiment
from framework.models.arrival_order import unwrapped
from framework.models.member import Context
from framework.runs.runner import run_experiment

RECIPES = ["second_place", "second_place_base", "fifth_place", "seventh_place", "ensemble"]


def configured(recipe, data_dir, *overrides):
    return compose([f"experiment=cmi/{recipe}", f"data.dir={data_dir}", f"data.cache={data_dir / 'cache'}", *overrides])


def member_and_rows(config, name):
    experiment = Experiment.from_config(config)
    plan = experiment.members[name]
    return unwrapped(plan.build()), plan.rows(by_name(experiment.competition.train(experiment.data)))


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_published_recipe_binds_and_ends_in_gestures(recipe, data_dir):
    experiment = Experiment.from_config(configured(recipe, data_dir))
    check_config(experiment)
    assert experiment.final == ("fifth" if recipe == "fifth_place" else "answer")
    assert all(step.build().causal for step in experiment.steps)


@pytest.mark.parametrize(("name", "parameters"), [("base_imu", 3_459_948), ("base_all", 7_101_852)])
def test_the_base_network_has_the_authors_number_of_parameters(name, parameters, data_dir):
    member, rows = member_and_rows(configured("second_place_base", data_dir), name)
    member.check(rows)
    assert sum(parameter.numel() for parameter in member.graph.parameters()) == parameters


@pytest.mark.slow
@pytest.mark.parametrize("name", ["deep_all", "simple_all", "all_subject", "image_all"])
def test_a_network_takes_a_training_step_at_its_published_size(name, data_dir):
    offline = [f"+size.seventh.{view}.pretrained=false" for view in ("imu", "all")]
    member, rows = member_and_rows(configured("ensemble", data_dir, *offline, f"members.{name}.epochs=1"), name)
    torch.manual_seed(0)
    member.check(rows := rows.take(np.arange(2)))
    stem = next(member.graph.parameters()).detach().clone()
    member.fit(rows, Context(seed=0))
    assert 0 < (next(member.graph.parameters()).detach().cpu() - stem).abs().max() < 0.01


@pytest.mark.slow
def test_every_recipe_learns_generated_data(tmp_path):
    generate(tmp_path, train_subjects=12, test_subjects=1)
    quick = ["size=small", "cv.only=0", "stream.orders=1", f"run.dir={tmp_path / 'run'}"]
    # The recipes name their members alike, so the later runs train nothing.
    for recipe in ["ensemble", "seventh_place", "fifth_place"]:
        outcome = run_experiment(configured(recipe, tmp_path, *quick))
        assert outcome.score > 0.6, recipe  # guessing scores about 0.4
        if recipe == "ensemble":
            assert outcome.score > outcome.scores["second"].value > 0.65
